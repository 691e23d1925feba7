// Every matrix instruction, with the place of each element of its operands, and a selector that picks among them.
#pragma once
#include "opus.hpp"

// A call reads only some of its arguments, and the rows of a table leave out the members that are 0.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wunused-parameter"
#pragma clang diagnostic ignored "-Wunused-variable"
#pragma clang diagnostic ignored "-Wc99-designator"
#pragma clang diagnostic ignored "-Wmissing-braces"
#pragma clang diagnostic ignored "-Wmissing-field-initializers"

#include "matrix/warp_gemm.hpp"
#include "matrix/sparse.hpp"
#include "matrix/adaptors.hpp"

#pragma clang diagnostic pop
