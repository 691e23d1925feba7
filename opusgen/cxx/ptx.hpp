// PTX instructions with NVIDIA's results, for kernels ported from CUDA. Each half of a wave of 64 is one warp.
#pragma once

#include "convert.hpp"
#include "matrix.hpp"
#include "wave.hpp"

#include "ptx/registers.hpp"
#include "ptx/bits.hpp"
#include "ptx/shuffles.hpp"
#include "ptx/votes.hpp"
#include "ptx/control.hpp"
#include "ptx/math.hpp"
#include "ptx/conversions.hpp"
#include "ptx/fragments.hpp"
#include "ptx/mma.hpp"
