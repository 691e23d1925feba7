// Matrices held in a workgroup's registers or LDS, and operations on them that work on every arch.
#pragma once
#include "convert.hpp"
#include "matrix.hpp"
#include "wave.hpp"

#include "tile/layouts.hpp"
#include "tile/registers.hpp"
#include "tile/elementwise.hpp"
#include "tile/global.hpp"
#include "tile/shared.hpp"
#include "tile/access.hpp"
#include "tile/atomics.hpp"
#include "tile/fetch.hpp"
#include "tile/retile.hpp"
#include "tile/slices.hpp"
#include "tile/reduce.hpp"
#include "tile/product.hpp"
#include "tile/print.hpp"
