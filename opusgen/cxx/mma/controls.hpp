// The arguments that follow a matrix instruction's operands: scales, and constants that end up in its encoding.
#pragma once
#include "numbers/dtypes.hpp"
#include "tables/mma_codes.hpp"

namespace opus::impl::mma {

constexpr controls setting(controls which, int value) {
    const controls bits = value * (which & -which);
    return value < 0 || bits > which ? out_of_range : bits;
}

template <typename W> constexpr W with_a_and_b_swapped(W word) {
    return word >> 32 << 32 | (word & 0xffff) << 16 | (word >> 16 & 0xffff);
}

// A control given by name. opus/matrix.hpp has the names, and `modifiers_fit` says which go with an operation.
template <controls word> struct modifier {};
using no_modifier = modifier<0>;
template <controls word, typename A, typename B, int steps> struct modifiers_fit;

// A named modifier's word, or a number marked by the top bit. Anything else is out of range.
template <typename X>
constexpr controls code_of = is_constant<X> ? 1ull << 63 | unsigned(constant_value<X>) : out_of_range;
template <controls word> constexpr controls code_of<modifier<word>> = word;

// Numbers are cbsz, abid and blgp, or, after two scales, the scales' selectors.
template <typename W, int count> constexpr W read_controls(const W (&codes)[count], bool scaled, bool swapped) {
    const W order[] = {cbsz, abid, blgp, 0, scale_select_a, scale_select_b, 0}, *next = order + 4 * scaled;
    W word = 0;
    for (int i = 2 * scaled; i < count; ++i)
        word |= !(codes[i] >> 63) ? codes[i] : *next ? setting(*next++, int(codes[i])) : out_of_range;
    return swapped ? with_a_and_b_swapped(word) : word;
}

// Tells scales, numbers and modifiers from C, which a call may leave out.
#define OPUS_IS_CONTROL(X) (__is_convertible(X, long) || __is_empty(X))

// The size of two scales: 0 without scales, and -1 if they are not integers of one size. One may be a number.
template <typename X>
constexpr int scale_size = !__is_convertible(X, long) || __is_floating_point(X) ? -1 : 4 << (sizeof(X) == 8);
template <typename X0, typename X1>
constexpr int scale_bytes_of = __is_empty(X0) && __is_empty(X1)   ? 0
                               : scale_size<X0> == scale_size<X1> ? scale_size<X0>
                                                                  : -1;

}  // namespace opus::impl::mma
