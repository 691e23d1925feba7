// Adaptors for make_mfma, make_wmma and make_tiled_mma whose layouts count the values of an fp4 operand, not its bytes.
#pragma once

namespace opus::matrix {

struct by_value_adaptor : impl::mma::adaptor<false, true> {};
struct by_value_adaptor_swap_ab : impl::mma::adaptor<true, true> {};

// A layout of one's own, with offsets that count values of T even if those are narrower than a byte.
template <typename T, typename Layout> OPUS_INLINE constexpr auto by_value(const Layout& u) {
    if constexpr (sizeof_bits_v<T> >= 8 || __is_base_of(impl::counts_values, Layout)) return u;
    else return __builtin_bit_cast(impl::sub_byte_layout<Layout, impl::counts_values>, u);
}

}  // namespace opus::matrix
