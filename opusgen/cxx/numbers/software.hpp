// Conversions of one value, derived from its format. All take a scale and a draw, so that convert_each can run any.
#pragma once
#include "numbers/registers.hpp"

namespace opus::impl {

inline constexpr u32_t fp32_sign = 0x80000000, fp32_infinity = 0x7f800000, fp32_nan = 0x7fc00000;

// A float of at most 8 bits, as fp32.
template <dtype_id From> OPUS_H_D constexpr float decode(u8_t code, float = 0, u32_t = 0) {
    constexpr format from = format_of<From>;
    constexpr u32_t top = (1u << (from.bits - from.is_signed)) - 1;
    const u32_t magnitude = code & top;
    u32_t bits = (magnitude << (23 - from.mantissa)) + ((127u - from.bias) << 23);
    if constexpr (from.mantissa == 0) {
        if (magnitude == 0) bits = 1u << 22;
    } else if (magnitude < 1u << from.mantissa) {
        bits = __builtin_bit_cast(u32_t, magnitude * float(from.smallest_normal / (1 << from.mantissa)));
    }
    if (from.special == specials::fnuz ? code == top + 1 : magnitude > from.max_code) bits = fp32_nan;
    if (from.special == specials::ieee && magnitude == from.max_code + 1) bits = fp32_infinity;
    return __builtin_bit_cast(float, from.is_signed ? bits | u32_t(code) >> (from.bits - 1) << 31 : bits);
}

// The nearest float of at most 8 bits, ties to even. Past the largest lies NaN or infinity, if the format has one.
template <dtype_id To> OPUS_H_D constexpr u8_t encode(float x, float, u32_t) {
    constexpr format to = format_of<To>;
    constexpr int dropped = 23 - to.mantissa;
    constexpr u32_t rebias = (127u - to.bias) << 23, overflow = to.max_code + (to.special != specials::none);
    const u32_t bits = __builtin_bit_cast(u32_t, x), magnitude = bits & ~fp32_sign;
    const u32_t bounded = magnitude < (overflow << dropped) + rebias ? magnitude : (overflow << dropped) + rebias;
    if constexpr (to.mantissa == 0) {
        return bounded <= 1u << 22 ? 0 : (bounded + (1u << 22)) >> 23;
    } else {
        // Adding a power of two whose last place is the format's makes the adder round, subnormals included.
        constexpr u32_t lowest_binade = rebias + (1u << 23);
        const u32_t binade = (bounded > lowest_binade ? bounded : lowest_binade) & fp32_infinity;
        const float sum = __builtin_bit_cast(float, bounded) + __builtin_bit_cast(float, binade + (dropped << 23));
        u32_t code = (__builtin_bit_cast(u32_t, sum) + ((binade - lowest_binade) >> dropped)) & 0xff;
        if (to.special == specials::ieee && magnitude > fp32_infinity) code |= 1u << (to.mantissa - 1);
        const bool keeps_sign = to.is_signed && (to.special != specials::fnuz || code != 0);
        return keeps_sign ? code | bits >> 31 << (to.bits - 1) : code;
    }
}

// Scales x, and brings it into the range of To.
template <dtype_id To, unsigned Form, typename Real> OPUS_H_D constexpr Real adjust(Real x, float scale, u32_t) {
    if constexpr (Form & (form::scale_up | form::scale_down)) {
        // As in hardware, only the exponent counts. 254 - 255 wraps to NaN's own code.
        const u8_t exponent = __builtin_bit_cast(u32_t, scale) >> 23;
        x *= decode<dtype::e8m0_>(Form & form::scale_up ? exponent : 254 - exponent);
    }
    if constexpr (Form & form::saturate) {
        constexpr Real highest = format_of<To>.largest, lowest = format_of<To>.is_signed ? -highest : 0;
        x = x > highest ? highest : x < lowest ? lowest : x;
    }
    if constexpr (Form & form::check_sign) {
        const u32_t bits = __builtin_bit_cast(u32_t, x);
        x = __builtin_bit_cast(float, bits > fp32_sign ? fp32_nan : bits & ~fp32_sign);
    }
    return x;
}

// One of x's two neighbours in To, as fp32. As in hardware, the draw's top bits are added below the last place.
template <dtype_id To> OPUS_H_D float round_stochastically(float x, float, u32_t draw) {
    constexpr format to = format_of<To>;
    constexpr int dropped = to.exponent ? 23 - to.mantissa : 23, lowest = (to.mantissa != 0) - to.bias;
    const int exponent = int(__builtin_bit_cast(u32_t, x) >> 23 & 0xff) - 127;
    if (exponent == 128 || (!to.exponent && exponent >= 23)) return x;
    const int last_place = to.exponent ? (exponent > lowest ? exponent : lowest) - to.mantissa : 0;
    const float steps = __builtin_ldexpf(__builtin_fabsf(x), -last_place), whole = __builtin_floorf(steps);
    const u32_t carry = (u32_t((steps - whole) * (1 << dropped)) + (draw >> (32 - dropped))) >> dropped;
    return __builtin_copysignf(__builtin_ldexpf(whole + carry, last_place), x);
}

// x as fp32, cut short, with the last bit set if anything was lost.
template <typename T> OPUS_H_D constexpr float round_to_odd(T x, float, u32_t) {
    if constexpr (__is_same(T, double)) {
        const float nearest = static_cast<float>(x);
        const bool too_far = x < 0 ? nearest < x : nearest > x;
        return __builtin_bit_cast(float, (__builtin_bit_cast(u32_t, nearest) - too_far) | (nearest != x));
    } else {
        using bits_t = integer<8 * sizeof(T)>;
        const bits_t magnitude = x > 0 ? bits_t(x) : 0 - bits_t(x);
        const bits_t lost = magnitude >> 24 ? bits_t(~0ull >> __builtin_clzll(magnitude >> 24)) : 0;
        const float rounded = static_cast<float>((magnitude | ((magnitude & lost) + lost)) & ~lost);
        return x > 0 || x == 0 ? rounded : -rounded;
    }
}

// Truncates, saturates, and turns NaN into 0.
template <dtype_id To, typename Real> OPUS_H_D constexpr cell<To> to_integer(Real x, float, u32_t) {
    constexpr format to = format_of<To>;
    constexpr Real past_highest = Real(to.max_code / 2 + 1) * 2, lowest = to.is_signed ? -past_highest : 0;
    if (x >= past_highest) return to.max_code;
    return static_cast<cell<To>>(x > lowest ? x : x <= lowest ? lowest : 0);
}

// The same in one instruction. C++ leaves a value out of range undefined, so the compiler must not see x.
template <dtype_id To> OPUS_H_D cell<To> to_integer_in_hardware(float x, float, u32_t) {
    asm("" : "+v"(x));
    return static_cast<cell<To>>(x);
}

// From one integer type to another. It wraps unless asked to saturate.
template <dtype_id To, dtype_id From, bool Saturate> OPUS_H_D constexpr cell<To> resize(cell<From> x, float, u32_t) {
    constexpr format to = format_of<To>, from = format_of<From>;
    using value_t = integer < from.bits<32 ? 32 : from.bits, from.is_signed>;
    value_t value = x;
    if constexpr (from.bits < 8) value = value_t(u32_t(x) << (32 - from.bits)) >> (32 - from.bits);
    if constexpr (Saturate && from.is_signed && (!to.is_signed || to.bits < from.bits)) {
        constexpr value_t lowest = to.is_signed ? -value_t(to.max_code) - 1 : 0;
        value = value < lowest ? lowest : value;
    }
    if constexpr (Saturate && to.max_code < from.max_code) value = value > value_t(to.max_code) ? to.max_code : value;
    return static_cast<cell<To>>(to.bits < 8 ? value & ((1 << to.bits % 8) - 1) : value);
}

}  // namespace opus::impl
