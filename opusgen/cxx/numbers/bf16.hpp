// Rounding fp32 to bf16.
#pragma once
#include "numbers/software.hpp"

// The mode of a cast from fp32 to bf16 that names none.
#ifndef OPUS_FP32_to_BF16_DEFAULT
#define OPUS_FP32_to_BF16_DEFAULT 0
#endif

namespace opus::impl {

namespace bf16_mode {
inline constexpr int nearest_even = 0, truncate_but_nan = 1, truncate = 2, nearest_even_too = 3, nearest_away = 4,
                     unnamed = OPUS_HAS_BF16_DEFAULT_ALWAYS_ROUNDS ? 0 : OPUS_FP32_to_BF16_DEFAULT;
static_assert(unsigned(unnamed) <= 4, "OPUS_FP32_to_BF16_DEFAULT must be 0, 1, 2, 3 or 4");
}  // namespace bf16_mode

// The bits of a float whose upper half is x, rounded.
template <int Mode> OPUS_INLINE constexpr u32_t round_upper_half(float x) {
    const auto bits = __builtin_bit_cast(u32_t, x);
    const u32_t half = Mode == bf16_mode::nearest_away ? 0x8000 : Mode == bf16_mode::truncate_but_nan ? 0 : 0x7fff;
    const u32_t sum = bits + half + (half == 0x7fff ? bits >> 16 & 1 : 0);  // an odd result tips a tie past the half
#if OPUS_DEVICE_PASS && !__FINITE_MATH_ONLY__
    // The sum is wrong only for a NaN. The last step of the division x / 1 puts that back in a single instruction.
    if (!__builtin_constant_p(x))
        return __builtin_bit_cast(u32_t, __builtin_amdgcn_div_fixupf(__builtin_bit_cast(float, sum), 1, x));
#endif
    return x != x ? fp32_nan | bits : sum;
}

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
    if constexpr (Mode == bf16_mode::truncate) {
        if constexpr (N == 0) return __builtin_bit_cast(Out, (unsigned short)(__builtin_bit_cast(u32_t, x) >> 16));
        else
            return __builtin_bit_cast(
                Out, __builtin_convertvector(__builtin_bit_cast(lanes<u32_t, N>, x) >> 16, lanes<unsigned short, N>));
#if OPUS_HAS_CVT_PK_BF16
    } else if constexpr (Mode == bf16_mode::nearest_even || Mode == bf16_mode::nearest_even_too) {
#if OPUS_HAS_PACKED_BF16
        if (!__builtin_is_constant_evaluated()) x = unfused<N>(x);
#endif
        if constexpr (N == 0) return __builtin_bit_cast(Out, OPUS_ROUNDED(N, true, static_cast<__bf16>(x)));
        else return __builtin_bit_cast(Out, OPUS_ROUNDED(N, true, __builtin_convertvector(x, lanes<__bf16, N>)));
#endif
    } else if constexpr (N == 0) {
        return __builtin_bit_cast(Out, (unsigned short)(round_upper_half<Mode>(x) >> 16));
    } else {
        lanes<u32_t, N> rounded{};
        OPUS_UNROLL for (int i = 0; i < N; ++i) rounded[i] = round_upper_half<Mode>(x[i]);
        return to_bf16<Out, bf16_mode::truncate, N>(rounded);
    }
}

}  // namespace opus::impl
