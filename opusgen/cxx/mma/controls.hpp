// The arguments that follow a matrix instruction's operands: scales, and constants that end up in its encoding.
#pragma once
#include "core/traits.hpp"

namespace opus::impl::mma {

// All constants of one call travel in one word, and these are its fields. Those of B lie 16 bits above those of A.
using controls = unsigned long long;
// clang-format off
constexpr controls
    format_a = 0xf,     scale_format_a = 0x30,     scale_select_a = 0xc0,     reuse_a = 0x100,
    format_b = 0xf0000, scale_format_b = 0x300000, scale_select_b = 0xc00000, reuse_b = 0x1000000,
    cbsz = 0x7'00000000, abid = 0xf0'00000000, blgp = 0x700'00000000,
    mod_c = 0x3000'00000000, opsel = 0x4000'00000000, clamp = 0x8000'00000000,
    out_of_range = 0x10000'00000000;  // no instruction takes this
// clang-format on

template <typename W> constexpr int field(W word, W which) { return int((word & which) / (which & -which)); }

template <typename W> constexpr W setting(W which, int value) {
    return value < 0 || value > field(which, which) ? out_of_range : value * (which & -which);
}

template <typename W> constexpr W with_a_and_b_swapped(W word) {
    return word >> 32 << 32 | (word & 0xffff) << 16 | (word >> 16 & 0xffff);
}

// A control given by name. opus/matrix.hpp has the names, and `modifiers_fit` says which go with an operation.
template <controls word> struct modifier {};
template <controls word, int bits_a, int bits_b, int steps> struct modifiers_fit;

template <typename X> constexpr controls word_in = 0;
template <controls word> constexpr controls word_in<modifier<word>> = word;
template <typename... Xs> constexpr controls word_of = (word_in<Xs> | ... | 0);

// Whether the arguments after A and B begin with C. Scales and numbers convert to an integer, and C does not.
template <typename First = int, typename...>
constexpr bool begins_with_c = !__is_convertible(First, long) && !__is_empty(First);

// Numbers are cbsz, abid and blgp, or, after two scales, the scales' selectors.
template <bool swapped, typename X0, typename X1, typename... Xs> struct call {
    // 0 without scales, and -1 if they are not two integers of one size. One of the two may be a number.
    static constexpr int scale_bytes =
        __is_empty(X0) && __is_empty(X1)                     ? 0
        : __is_floating_point(X0) || __is_floating_point(X1) ? -1
        : __is_convertible(X0, long) && __is_convertible(X1, long) && (sizeof(X0) == 8) == (sizeof(X1) == 8)
            ? sizeof(X0) == 8 ? 8 : 4
            : -1;

    template <typename... Ys> static constexpr controls read() {
        const controls order[] = {cbsz, abid, blgp, 0, scale_select_a, scale_select_b, 0};
        const controls* next = order + (scale_bytes ? 4 : 0);
        controls word = word_of<Ys...>;
        ((word |= !__is_convertible(Ys, long) && __is_empty(Ys) ? 0
                  : is_constant<Ys> && *next                    ? setting(*next++, constant_value<Ys>)
                                                                : out_of_range),
         ...);
        return swapped ? with_a_and_b_swapped(word) : word;
    }
    static constexpr controls word =
        read<choose<!scale_bytes, X0, modifier<0>>, choose<!scale_bytes, X1, modifier<0>>, Xs...>();
};

// Of a scale that is a scalar register or an inline constant, a wmma reads only the low byte, for every block of k.
// A byte too large to be inline needs no help: the compiler moves it to a vector register.
template <typename S> OPUS_INLINE OPUS_D S in_vector_register(S scale) {
#if OPUS_DEVICE_PASS
    if (!(sizeof(S) == 4 && __builtin_constant_p(scale) && scale > 64 && scale < 256)) asm("" : "+v"(scale));
#endif
    return scale;
}

// Hardware and compiler take two scales that are a constant zero as no scales at all.
template <typename S> OPUS_INLINE OPUS_D bool are_constant_zeros(S a, S b) {
    return __builtin_constant_p(a | b) && !(a | b);
}

}  // namespace opus::impl::mma
