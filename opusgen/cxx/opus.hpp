// opus: containers, layouts, number types, memory access and matrix instructions for AMD GPU kernels.
#pragma once

#include "core/target.hpp"
