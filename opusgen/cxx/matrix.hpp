// Every matrix instruction, with the place of each element of its operands, and a selector that picks among them.
#pragma once
#include "opus.hpp"

#include "matrix/layout.hpp"
#include "matrix/operand.hpp"
#include "matrix/modifiers.hpp"
#include "matrix/instruction.hpp"
#include "matrix/warp_gemm.hpp"
#include "matrix/sparse.hpp"
#include "matrix/adaptors.hpp"
