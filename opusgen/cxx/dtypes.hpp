// The 16-bit types alone, for host code that includes nothing else of opus.
#pragma once

#include "tables/half_types.hpp"
