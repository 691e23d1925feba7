// Global memory and LDS.
#pragma once
#if OPUS_HIP
#include "memory/gmem.hpp"
#include "memory/smem.hpp"
#include "memory/free_functions.hpp"
#endif
