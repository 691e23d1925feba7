// Saturating and stochastic casts, and the scales of MX blocks.
#pragma once
#include "opus.hpp"

namespace opus {
namespace impl {

template <unsigned Flag> struct request {
    u32_t seed;
};
template <unsigned Flag> inline constexpr unsigned requested<request<Flag>> = Flag;

// `rest`, with those of the requests that make a difference between these types.
template <dtype_id To, dtype_id From, unsigned Asked, bool NamesMode> constexpr unsigned granted(unsigned rest) {
    constexpr format to = formats[To], from = formats[From];
    constexpr bool draws = Asked & form::stochastic;
    static_assert(!draws || (to.bits < 32 && !NamesMode),
                  "a stochastic cast needs a result narrower than 32 bits, and no other rounding mode");
    const bool always_saturates = to.exponent ? !to.specials : from.exponent != 0;
    if (!always_saturates) rest |= Asked & form::saturate;
    constexpr unsigned direction = Asked & (form::round_down | form::round_up);
    static_assert(!direction || (To == e8m0_ && !draws && !(direction & (direction - 1))),
                  "round_up and round_down are for an e8m0_t result, and exclude each other and stochastic");
    if (To != From) rest |= direction;
    if (draws) rest %= form::mode;  // in place of the default mode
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

// The power of two at or beside x, which is not negative. As a scale, anything up to 2^-127 is 2^-127.
template <bool Up> inline constexpr float power_of_two_beside(float x) {
    const u32_t bits = __builtin_bit_cast(u32_t, x);
    const bool rises = Up && bits > 1 << 22 && bits < fp32_infinity;
    return __builtin_bit_cast(float, (rises ? bits + (1 << 23) - 1 : bits) & fp32_infinity);
}

template <dtype_id To, unsigned Step, typename Real>
inline constexpr Real adjust_as_requested(Real x, [[maybe_unused]] settings with) {
    if constexpr (Step == form::stochastic) {
        return round_stochastically<To>(x, with.seed);
    } else if constexpr (Step == form::round_down || Step == form::round_up) {
        return power_of_two_beside<Step == form::round_up>(x);
    } else if constexpr (To == fp32_ && __FINITE_MATH_ONLY__) {
        // A finite value may have overflowed on its way here, which -ffast-math would not believe.
        u32_t bits = __builtin_bit_cast(u32_t, x);
        if (!__builtin_is_constant_evaluated()) bits = unseen(bits);
        return __builtin_bit_cast(float, bits - ((bits & ~fp32_sign) == fp32_infinity));
    } else {
        constexpr Real highest = formats[To].largest, lowest = formats[To].is_signed ? -highest : 0;
        return x > highest ? highest : x < lowest ? lowest : x;
    }
}

}  // namespace impl

// As cast, but a value out of range, infinity included, gives the nearest finite one. NaN stays NaN.
template <typename D, typename S, typename... Option>
OPUS_INLINE constexpr auto saturating_cast(S source, Option... options) OPUS_CHECK_SCALE(options) {
    return opus::cast<D>(source, impl::request<impl::form::saturate>{}, options...);
}

// An option of either cast: stochastic{seed} rounds up or down at random, so that the mean is exact. Give it 32 fresh
// random bits each time.
using stochastic = impl::request<impl::form::stochastic>;

// Options for an e8m0_t result: the power of two at or above the value, or at or below it.
using round_up = impl::request<impl::form::round_up>;
using round_down = impl::request<impl::form::round_down>;

// The scale of an MX block of Elements, from its values or their largest magnitude. It is NaN if one is not finite.
//   round_up    the smallest scale under which every value is in range
//   round_down  that of the OCP MX specification, under which the largest may not be: use saturating_cast
template <typename Element, typename Values, typename Rule = round_up>
inline constexpr e8m0_t block_scale(const Values& values, Rule = {}) {
    constexpr impl::format format = impl::formats[impl::dtype_of<Element>];
    static_assert(format.exponent && format.is_signed && format.bits <= 8,
                  "block_scale takes the type of the block's elements: fp8, bf8, fp6, bf6 or fp4");
    static_assert(is_any_of_v<Rule, round_up, round_down>, "block_scale's rule is round_up{} or round_down{}");

    // Magnitudes order as their bits do, with NaN on top.
    const auto magnitude = [](float x) { return __builtin_bit_cast(u32_t, x) & ~impl::fp32_sign; };
    const auto wide = opus::cast<float>(values);
    u32_t largest = 0;
    if constexpr (is_dtype_v<Values>) {
        largest = magnitude(wide);
    } else {
        OPUS_UNROLL for (int i = 0; i < impl::traits<Values>::length; ++i) {
            if (magnitude(wide[i]) > largest) largest = magnitude(wide[i]);
        }
    }
    if (largest >= impl::fp32_infinity) return numeric_limits<e8m0_t>::quiet_nan();

    constexpr u32_t fraction = (1 << 23) - 1;
    const u32_t limit = magnitude(finfo<Element>::max());
    const bool overflows = __is_same(Rule, round_up) && (largest & fraction) > (limit & fraction);
    const int code = int(largest >> 23) - int(limit >> 23) + overflows + impl::formats[impl::e8m0_].bias;
    return {{u8_t(code > 0 ? code : 0)}};
}

}  // namespace opus
