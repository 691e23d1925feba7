// Saturating and stochastic casts.
#pragma once
#include "opus.hpp"

namespace opus {
namespace impl {

template <unsigned Flag> struct request {
    u32_t seed;
};
template <unsigned Flag> inline constexpr unsigned requested<request<Flag>> = Flag;

// `Asked` holds form::mode if the cast names a rounding mode.
template <dtype_id To, dtype_id From, unsigned Asked> constexpr unsigned granted(unsigned rest) {
    constexpr format to = formats[To], from = formats[From];
    constexpr bool draws = Asked & form::stochastic;
    static_assert(!draws || (to.bits < 32 && Asked < form::mode),
                  "a stochastic cast needs a result narrower than 32 bits, and no other rounding mode");
    if (to.exponent ? to.specials : !from.exponent) rest |= Asked & form::saturate;
    if (draws) rest %= form::mode;
    return draws && To != From && (to.exponent || from.exponent) ? rest | form::stochastic : rest;
}

// One of x's two neighbours in To, as fp32. As in hardware, the draw's top bits are added below the last place.
template <dtype_id To> OPUS_H_D float round_stochastically(float x, u32_t draw) {
    constexpr format to = formats[To];
    constexpr int dropped = to.exponent ? 23 - to.mantissa : 23, lowest = (to.mantissa != 0) - to.bias;
    const int exponent = int(__builtin_bit_cast(u32_t, x) >> 23 & 0xff) - 127;
    if (exponent >= (to.exponent ? 128 : 23)) return x;
    const int last_place = to.exponent ? (exponent > lowest ? exponent : lowest) - to.mantissa : 0;
    const float steps = __builtin_ldexpf(__builtin_fabsf(x), -last_place), whole = __builtin_floorf(steps);
    const u32_t carry = (u32_t((steps - whole) * (1 << dropped)) + (draw >> (32 - dropped))) >> dropped;
    return __builtin_copysignf(__builtin_ldexpf(whole + carry, last_place), x);
}

template <dtype_id To, unsigned Step, typename Real>
inline constexpr Real adjust_as_requested(Real x, [[maybe_unused]] settings with) {
    if constexpr (Step == form::stochastic) {
        return round_stochastically<To>(x, with.seed);
    } else {
        constexpr Real highest = formats[To].largest, lowest = formats[To].is_signed ? -highest : 0;
        return x > highest ? highest : x < lowest ? lowest : x;
    }
}

}  // namespace impl

// As cast, but a value out of range, infinity included, gives the nearest finite one. NaN stays NaN.
template <typename D, typename S, typename... Option>
OPUS_INLINE constexpr auto saturating_cast(S source, Option... options) {
    return opus::cast<D>(source, impl::request<impl::form::saturate>{}, options...);
}

// An option of either cast: stochastic{seed} rounds up or down at random, so that the mean is exact. Give it 32 fresh
// random bits each time.
using stochastic = impl::request<impl::form::stochastic>;

}  // namespace opus
