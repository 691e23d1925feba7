// Rounding fp32 to bf16.
#pragma once
#include "numbers/software.hpp"

// The mode of a cast from fp32 to bf16 that names none.
#ifndef OPUS_FP32_to_BF16_DEFAULT
#define OPUS_FP32_to_BF16_DEFAULT 0
#endif

namespace opus::impl {

// Mode 1 truncates but keeps NaN.
namespace bf16_mode {
inline constexpr int nearest_even = 0, truncate = 2, nearest_even_too = 3, nearest_away = 4,
                     unnamed = OPUS_HAS_BF16_DEFAULT_ALWAYS_ROUNDS ? 0 : OPUS_FP32_to_BF16_DEFAULT;
static_assert(unsigned(unnamed) <= 4, "OPUS_FP32_to_BF16_DEFAULT must be 0, 1, 2, 3 or 4");
}  // namespace bf16_mode

#if OPUS_DEVICE_PASS && !OPUS_HAS_CVT_PK_BF16
// Rounds to nearest even two values at a time, in seven packed instructions and with no compare.
template <typename Out, int N, typename In> OPUS_H_D Out round_pairs_to_bf16(In x) {
    using pair = unsigned short __attribute__((ext_vector_type(2)));
    lanes<u32_t, N / 2> rounded{};
#pragma unroll
    for (int i = 0; i < N / 2; ++i) {
        // A quiet NaN shows in its upper half. Results of arithmetic are quiet already, and cost nothing here.
        const auto low = __builtin_bit_cast(u32_t, __builtin_canonicalizef(x[2 * i]));
        const auto high = __builtin_bit_cast(u32_t, __builtin_canonicalizef(x[2 * i + 1]));
        const u32_t kept = __builtin_amdgcn_perm(high, low, 0x07060302);
        // An odd result tips a tie past the half.
        const pair rest = __builtin_bit_cast(pair, __builtin_amdgcn_perm(high, low, 0x05040100) | (kept & 0x10001));
        const pair carry = __builtin_elementwise_sub_sat(rest, pair(1)) >> 15;
        // The signed sum holds the NaN 0x7fff in place, and the unsigned maximum the NaN 0xffff.
        const i16x2_t sum =
            __builtin_elementwise_add_sat(__builtin_bit_cast(i16x2_t, kept), __builtin_bit_cast(i16x2_t, carry));
        rounded[i] = __builtin_bit_cast(
            u32_t, __builtin_elementwise_max(__builtin_bit_cast(pair, sum), __builtin_bit_cast(pair, kept)));
    }
    return __builtin_bit_cast(Out, rounded);
}
#endif

#if OPUS_HAS_PACKED_BF16
// Clang would fuse an FMA that made x with its cast into v_fma_mixlo_bf16, and read its fp16 operands as fp32.
template <int N, typename In> OPUS_INLINE OPUS_H_D In unfused(In x) {
    if constexpr (N == 0) {
        x = unseen(x);
    } else if constexpr (N % 8) {
        OPUS_UNROLL for (int i = 0; i < N; ++i) x[i] = unseen(x[i]);
    } else {
        // Each asm hampers the scheduler, so one covers eight values.
        OPUS_UNROLL for (int first = 0; first < N; first += 8) {
            fp32x8_t piece;
            for (int i = 0; i < 8; ++i) piece[i] = x[first + i];
            piece = unseen(piece);
            for (int i = 0; i < 8; ++i) x[first + i] = piece[i];
        }
    }
    return x;
}
#endif

// N floats, or a scalar if N is 0, as the bf16 bits of an Out.
template <typename Out, int Mode, int N, typename In> OPUS_INLINE constexpr Out to_bf16(In x) {
    OPUS_KEEP_ROUNDING
    constexpr bool to_even = Mode == bf16_mode::nearest_even || Mode == bf16_mode::nearest_even_too;
    if constexpr (N != 0 && Mode == bf16_mode::truncate) {
        return __builtin_bit_cast(
            Out, __builtin_convertvector(__builtin_bit_cast(lanes<u32_t, N>, x) >> 16, lanes<unsigned short, N>));
#if OPUS_HAS_CVT_PK_BF16
    } else if constexpr (to_even) {
#if OPUS_HAS_PACKED_BF16
        if (!__builtin_is_constant_evaluated()) x = unfused<N>(x);
#endif
        if constexpr (N == 0) return __builtin_bit_cast(Out, OPUS_ROUNDED(N, true, static_cast<__bf16>(x)));
        else return __builtin_bit_cast(Out, OPUS_ROUNDED(N, true, __builtin_convertvector(x, lanes<__bf16, N>)));
#elif OPUS_DEVICE_PASS
    } else if constexpr (N != 0 && N % 2 == 0 && to_even) {
        return round_pairs_to_bf16<Out, N>(x);
#endif
    } else if constexpr (N == 0) {
        const auto bits = __builtin_bit_cast(u32_t, x);
        const u32_t half = to_even ? 0x7fff + (bits >> 16 & 1) : Mode == bf16_mode::nearest_away ? 0x8000 : 0;
        const unsigned short code = (Mode != bf16_mode::truncate && x != x ? bits | 0x400000 : bits + half) >> 16;
        return __builtin_bit_cast(Out, code);
    } else {
        lanes<unsigned short, N> codes{};
#pragma unroll
        for (int i = 0; i < N; ++i) codes[i] = to_bf16<unsigned short, Mode, 0>(x[i]);
        return __builtin_bit_cast(Out, codes);
    }
}

}  // namespace opus::impl
