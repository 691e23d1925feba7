// Rounding fp32 to bf16 without a convert instruction.
#pragma once
#include "numbers/software.hpp"

// The mode of a cast from fp32 to bf16 that names none.
#ifndef OPUS_FP32_to_BF16_DEFAULT
#define OPUS_FP32_to_BF16_DEFAULT 0
#endif

namespace opus::impl {

namespace bf16_mode {
inline constexpr int nearest_even = 0, truncate = 2, nearest_even_too = 3, nearest_away = 4;
}

inline constexpr int default_bf16_mode = OPUS_HAS_BF16_DEFAULT_ALWAYS_ROUNDS ? 0 : OPUS_FP32_to_BF16_DEFAULT;

template <int Mode> OPUS_H_D constexpr unsigned short round_to_bf16(float x, float, u32_t) {
    const u32_t bits = __builtin_bit_cast(u32_t, x);
    if constexpr (Mode == bf16_mode::truncate) return bits >> 16;
    const u32_t half = Mode == bf16_mode::nearest_even   ? 0x7fff + (bits >> 16 & 1)
                       : Mode == bf16_mode::nearest_away ? 0x8000
                                                         : 0;
    return (__builtin_isnan(x) ? bits | 0x400000 : bits + half) >> 16;
}

#if OPUS_DEVICE_PASS
// Rounds to nearest even two values at a time, in seven packed instructions and with no compare.
template <index_t N> OPUS_H_D lanes<unsigned short, N> round_pairs_to_bf16(lanes<float, N> x) {
    using pair = lanes<unsigned short, 2>;
    using signed_pair = lanes<short, 2>;
    // A quiet NaN shows in its upper half. Results of arithmetic are quiet already, and cost nothing here.
    const auto bits = __builtin_bit_cast(lanes<u32_t, N>, __builtin_elementwise_canonicalize(x));
    lanes<u32_t, N / 2> rounded{};
    _Pragma("unroll") for (index_t i = 0; i < N / 2; ++i) {
        const u32_t kept = __builtin_amdgcn_perm(bits[2 * i + 1], bits[2 * i], 0x07060302);
        const u32_t dropped = __builtin_amdgcn_perm(bits[2 * i + 1], bits[2 * i], 0x05040100);
        // An odd result tips a tie past the half.
        const pair excess =
            __builtin_elementwise_sub_sat(pair(__builtin_bit_cast(pair, dropped | (kept & 0x10001))), pair(0x8000));
        const auto carry = __builtin_bit_cast(signed_pair, __builtin_elementwise_min(excess, pair(1)));
        // The signed sum holds the NaN 0x7fff in place, and the unsigned maximum the NaN 0xffff.
        const signed_pair sum = __builtin_elementwise_add_sat(__builtin_bit_cast(signed_pair, kept), carry);
        rounded[i] = __builtin_bit_cast(
            u32_t, __builtin_elementwise_max(__builtin_bit_cast(pair, sum), __builtin_bit_cast(pair, kept)));
    }
    return __builtin_bit_cast(lanes<unsigned short, N>, rounded);
}
#endif

}  // namespace opus::impl
