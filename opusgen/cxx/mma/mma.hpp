// Dense matrix instructions, the layouts of their operands, and tiles of them.
#pragma once
#include "mma/instructions.hpp"
#include "tables/mma_aliases.hpp"
#include "mma/adaptors.hpp"
#include "mma/tiled.hpp"
