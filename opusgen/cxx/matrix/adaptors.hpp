// Adaptors for make_mfma, make_wmma and make_tiled_mma whose layouts count the values of an fp4 operand, not its bytes.
#pragma once

namespace opus::matrix {

struct by_value_adaptor : impl::mma::adaptor<false, true> {};
struct by_value_adaptor_swap_ab : impl::mma::adaptor<true, true> {};

}  // namespace opus::matrix
