// Wave primitives that work on every arch: votes, shuffles, reductions, scheduling, fences and fast math.
#pragma once

#include "opus.hpp"

#include "wave/votes.hpp"
#include "wave/shuffles.hpp"
#include "wave/reductions.hpp"
#include "wave/memory.hpp"
#include "wave/workgroup.hpp"
#include "wave/scheduling.hpp"
#include "wave/math.hpp"
