// Saturating and stochastic casts.
#pragma once
#include "opus.hpp"

namespace opus {

// As cast, but a value out of range, infinity included, gives the nearest finite one. NaN stays NaN.
template <typename D, typename S, typename... Option>
OPUS_INLINE constexpr auto saturating_cast(S source, Option... options) {
    return opus::cast<D>(source, impl::request<impl::form::saturate>{}, options...);
}

// An option of either cast: stochastic{seed} rounds up or down at random, so that the mean is exact. Give it 32 fresh
// random bits each time.
using stochastic = impl::request<impl::form::stochastic>;

// One of x's two neighbours in To, as fp32. As in hardware, the draw's top bits are added below the last place.
template <impl::dtype_id To> OPUS_H_D float impl::round_stochastically(float x, settings with) {
    constexpr format to = formats[To];
    constexpr int dropped = to.exponent ? 23 - to.mantissa : 23, lowest = (to.mantissa != 0) - to.bias;
    const int exponent = int(__builtin_bit_cast(u32_t, x) >> 23 & 0xff) - 127;
    if (exponent >= (to.exponent ? 128 : 23)) return x;
    const int last_place = to.exponent ? (exponent > lowest ? exponent : lowest) - to.mantissa : 0;
    const float steps = __builtin_ldexpf(__builtin_fabsf(x), -last_place), whole = __builtin_floorf(steps);
    const u32_t carry = (u32_t((steps - whole) * (1 << dropped)) + (with.seed >> (32 - dropped))) >> dropped;
    return __builtin_copysignf(__builtin_ldexpf(whole + carry, last_place), x);
}

}  // namespace opus
