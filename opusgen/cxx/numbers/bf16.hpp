// Rounding fp32 to bf16 without a convert instruction.
#pragma once
#include "numbers/software.hpp"

// The mode of a cast from fp32 to bf16 that names none.
#ifndef OPUS_FP32_to_BF16_DEFAULT
#define OPUS_FP32_to_BF16_DEFAULT 0
#endif

namespace opus::impl {

// Mode 1 truncates but keeps NaN.
namespace bf16_mode {
inline constexpr int nearest_even = 0, truncate = 2, nearest_even_too = 3, nearest_away = 4;
inline constexpr int unnamed = OPUS_HAS_BF16_DEFAULT_ALWAYS_ROUNDS ? nearest_even : OPUS_FP32_to_BF16_DEFAULT;
static_assert(unsigned(unnamed) <= nearest_away, "OPUS_FP32_to_BF16_DEFAULT must be 0, 1, 2, 3 or 4");
}  // namespace bf16_mode

template <int Mode> constexpr unsigned short round_to_bf16(float x, settings) {
    const u32_t bits = __builtin_bit_cast(u32_t, x);
    const u32_t half =
        Mode == bf16_mode::nearest_even ? 0x7fff + (bits >> 16 & 1) : (Mode == bf16_mode::nearest_away) << 15;
    return (Mode != bf16_mode::truncate && x != x ? bits | 0x400000 : bits + half) >> 16;
}

#if OPUS_DEVICE_PASS && !OPUS_HAS_CVT_PK_BF16
// Rounds to nearest even two values at a time, in seven packed instructions and with no compare.
template <typename Out, index_t N> OPUS_H_D Out round_pairs_to_bf16(lanes<float, N> x) {
    using pair = lanes<unsigned short, 2>;
    using signed_pair = lanes<short, 2>;
    lanes<u32_t, N / 2> rounded{};
#pragma unroll
    for (index_t i = 0; i < N / 2; ++i) {
        // A quiet NaN shows in its upper half. Results of arithmetic are quiet already, and cost nothing here.
        const u32_t low = __builtin_bit_cast(u32_t, __builtin_canonicalizef(x[2 * i]));
        const u32_t high = __builtin_bit_cast(u32_t, __builtin_canonicalizef(x[2 * i + 1]));
        const u32_t kept = __builtin_amdgcn_perm(high, low, 0x07060302);
        const u32_t dropped = __builtin_amdgcn_perm(high, low, 0x05040100);
        // An odd result tips a tie past the half.
        const auto rest = __builtin_bit_cast(pair, dropped | (kept & 0x10001));
        const auto carry = __builtin_bit_cast(signed_pair, __builtin_elementwise_sub_sat(rest, pair(1)) >> 15);
        // The signed sum holds the NaN 0x7fff in place, and the unsigned maximum the NaN 0xffff.
        const auto sum =
            __builtin_bit_cast(pair, __builtin_elementwise_add_sat(__builtin_bit_cast(signed_pair, kept), carry));
        rounded[i] = __builtin_bit_cast(u32_t, __builtin_elementwise_max(sum, __builtin_bit_cast(pair, kept)));
    }
    return __builtin_bit_cast(Out, rounded);
}
#endif

}  // namespace opus::impl
