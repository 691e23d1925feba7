// Number types, their limits, and conversions between them.
#pragma once
#include "numbers/limits.hpp"
#include "numbers/min_max.hpp"
#include "numbers/named_casts.hpp"
