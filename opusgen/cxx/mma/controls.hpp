// The arguments that follow a matrix instruction's operands: scales, and constants that end up in its encoding.
#pragma once
#include "core/traits.hpp"

namespace opus::impl::mma {

// All constants of one call travel in one word, and these are its fields. Those of B lie 16 bits above those of A.
// Constants here are plain integers, since each operator on an enum costs the compiler an overload resolution.
using controls = unsigned long long;
inline constexpr controls format_a = 0xf, scale_format_a = 0x30, scale_select_a = 0xc0, reuse_a = 0x100;
inline constexpr controls format_b = format_a << 16, scale_format_b = scale_format_a << 16;
inline constexpr controls scale_select_b = scale_select_a << 16, reuse_b = reuse_a << 16;
inline constexpr controls cbsz = 7ull << 32, abid = 15ull << 36, blgp = 7ull << 40;
inline constexpr controls mod_c = 3ull << 44, opsel = 1ull << 46, clamp = 1ull << 47;
inline constexpr controls out_of_range = 1ull << 63;  // no instruction takes this

OPUS_H_D constexpr int field(controls word, controls which) { return int((word & which) >> __builtin_ctzll(which)); }

OPUS_H_D constexpr controls setting(controls which, int value) {
    return value < 0 || value > field(which, which) ? out_of_range : controls(value) << __builtin_ctzll(which);
}

OPUS_H_D constexpr controls with_a_and_b_swapped(controls word) {
    return word >> 32 << 32 | (word & 0xffff) << 16 | (word >> 16 & 0xffff);
}

// Only 4-bit operands may have scales other than e8m0, and two of them must agree.
OPUS_H_D constexpr bool scale_types_fit(controls word, int bits_a, int bits_b) {
    const int a = field(word, scale_format_a), b = field(word, scale_format_b);
    return bits_a == 4 && bits_b == 4 ? a == b : (!a || bits_a == 4) && (!b || bits_b == 4);
}

// Hardware and compiler take two scales that are a constant zero as no scales at all.
template <typename S> OPUS_INLINE OPUS_D bool are_constant_zeros(S a, S b) {
    return __builtin_constant_p(a | b) && !(a | b);
}

// Of a scale that is a scalar register or an inline constant, a wmma reads only the low byte, for every block of k.
// A byte too large to be inline needs no help: the compiler moves it to a vector register.
template <typename S> OPUS_INLINE OPUS_D S in_vector_register(S scale) {
#if OPUS_DEVICE_PASS
    if (!(sizeof(S) == 4 && __builtin_constant_p(scale) && scale > 64 && scale < 256)) asm("" : "+v"(scale));
#endif
    return scale;
}

template <typename S> OPUS_INLINE OPUS_D void keep_scales_whole(S& a, S& b) {
    if (!are_constant_zeros(a, b)) a = in_vector_register(a), b = in_vector_register(b);
}

// A control given by name. opus/matrix.hpp has the names.
template <controls word> struct modifier {};

struct argument {
    static constexpr int named = 0, positional = 1, scale = 2;
    int kind;
    controls value;  // a word, a number, or a scale's size in bytes
};
template <typename X> inline constexpr argument argument_of{argument::scale, sizeof(X) > 4 ? 8 : 4};
template <index_t value> inline constexpr argument argument_of<number<value>>{argument::positional, controls(value)};
template <controls word> inline constexpr argument argument_of<modifier<word>>{argument::named, word};

template <typename... Xs>
inline constexpr controls word_of =
    (controls{} | ... | (argument_of<Xs>.kind == argument::named ? argument_of<Xs>.value : 0));

struct call {
    controls word;
    int scale_bytes;  // 0 without scales, -1 if they are not two of one size
};

// Numbers are cbsz, abid and blgp, or, after two scales, the scales' selectors. `given` holds at least two.
OPUS_H_D constexpr call read_arguments(const argument* given, int count, bool swapped) {
    call found{0, 0};
    const bool first = given[0].kind == argument::scale, second = given[1].kind == argument::scale;
    if (first || second) {
        const bool pair = first && second ? given[0].value == given[1].value : given[first].kind != argument::named;
        found.scale_bytes = pair ? int(given[second].value) : -1;
    }
    const controls order[] = {cbsz, abid, blgp, out_of_range, scale_select_a, scale_select_b, out_of_range};
    int next = found.scale_bytes ? 4 : 0;
    for (int i = found.scale_bytes ? 2 : 0; i < count; ++i) {
        if (given[i].kind == argument::named) found.word |= given[i].value;
        else if (given[i].kind == argument::scale || order[next] == out_of_range) found.word |= out_of_range;
        else found.word |= setting(order[next++], int(given[i].value));
    }
    if (swapped) found.word = with_a_and_b_swapped(found.word);
    return found;
}

template <typename... Xs> inline constexpr argument arguments_of[] = {argument_of<Xs>...};
template <bool swapped, typename... Xs>
inline constexpr call call_of = read_arguments(arguments_of<Xs...>, sizeof...(Xs), swapped);

// Whether the arguments after A and B begin with C. Scales and numbers convert to an integer, and C does not.
template <typename... Rest> inline constexpr bool begins_with_c = false;
template <typename First, typename... Rest>
inline constexpr bool begins_with_c<First, Rest...> = !__is_convertible(First, long);
template <controls word, typename... Rest> inline constexpr bool begins_with_c<modifier<word>, Rest...> = false;

}  // namespace opus::impl::mma
