// Conversions of one value, derived from its format. Those that take `settings` can be run by convert_each.
#pragma once
#include "numbers/registers.hpp"

namespace opus::impl {

inline constexpr u32_t fp32_sign = 0x80000000, fp32_infinity = 0x7f800000, fp32_nan = 0x7fc00000;

// A float of at most 8 bits, as fp32.
template <dtype_id From> inline constexpr float decode(u8_t code) {
    constexpr format from = formats[From];
    const u32_t top = (1u << (from.bits - from.is_signed)) - 1, magnitude = code & top;
    u32_t bits = (magnitude << (23 - from.mantissa)) + ((127u - from.bias) << 23);
    if (magnitude < 1u << from.mantissa) {
        constexpr float step = from.smallest_normal / (1 << from.mantissa);
        bits = __builtin_bit_cast(u32_t, from.mantissa ? magnitude * step : step);
    }
    if (from.specials == minus_zero ? code == top + 1 : magnitude > from.max_code) bits = fp32_nan;
    if (from.specials == top_exponent && magnitude == from.max_code + 1) bits = fp32_infinity;
    return __builtin_bit_cast(float, from.is_signed ? bits | u32_t(code) >> (from.bits - 1) << 31 : bits);
}

// The nearest float of at most 8 bits, ties to even. Past the largest lies NaN or infinity, if the format has one.
template <dtype_id To> inline constexpr u8_t encode(float x) {
    constexpr format to = formats[To];
    constexpr u32_t dropped = 23 - to.mantissa, rebias = (127u - to.bias) << 23, lowest_binade = rebias + (1 << 23);
    constexpr u32_t overflow = ((to.max_code + (to.specials != 0)) << dropped) + rebias;
    const u32_t bits = __builtin_bit_cast(u32_t, x), magnitude = bits & ~fp32_sign;
    const u32_t bounded = magnitude < overflow ? magnitude : overflow;
    if constexpr (to.mantissa == 0) return bounded <= 1 << 22 ? 0 : (bounded + (1 << 22)) >> 23;
    // Adding a power of two whose last place is the format's makes the adder round, subnormals included.
    const u32_t binade = (bounded > lowest_binade ? bounded : lowest_binade) & fp32_infinity;
    const float sum = __builtin_bit_cast(float, bounded) + __builtin_bit_cast(float, binade + (dropped << 23));
    u32_t code = (__builtin_bit_cast(u32_t, sum) + ((binade - lowest_binade) >> dropped)) & 0xff;
    if (to.specials == top_exponent && magnitude > fp32_infinity) code |= 1u << to.mantissa >> 1;
    return to.is_signed && (to.specials != minus_zero || code) ? code | bits >> 31 << (to.bits - 1) : code;
}

// The steps that only opus/convert.hpp asks for. It defines this.
template <dtype_id To, unsigned Step, typename Real> inline constexpr Real adjust_as_requested(Real x, settings with);

// Does what one flag of a form asks, before x is rounded to To. With `Scale` fixed, every include would pay for decode.
template <dtype_id To, unsigned Step, typename Real, dtype_id Scale = e8m0_>
inline constexpr Real adjust(Real x, settings with) {
    if constexpr (Step <= form::scale_down) {
        // As in hardware, only the exponent counts. 254 - 255 wraps to NaN's own code.
        const u8_t exponent = __builtin_bit_cast(u32_t, with.scale) >> 23;
        const Real scaled = x * decode<Scale>(Step == form::scale_up ? exponent : 254 - exponent);
        // Clang turns a product that becomes fp16 into an FMA with +0, which would lose the sign of -0.
        return To == fp16_ ? __builtin_copysignf(scaled, x) : scaled;
    } else if constexpr (Step == form::check_sign) {
        return x < 0 ? __builtin_bit_cast(float, fp32_nan) : __builtin_fabsf(x);
    } else {
        return adjust_as_requested<To, Step>(x, with);
    }
}

// x as fp32, cut short, with the last bit set if anything was lost.
template <typename T> inline constexpr float round_to_odd(T x) {
    OPUS_KEEP_ROUNDING
    if constexpr (__is_integral(T)) {
        using bits_t = integer<8 * sizeof(T)>;
        const bits_t magnitude = x > 0 ? x : 0 - bits_t(x);
        const bits_t lost = magnitude >> 24 ? ~0ull >> __builtin_clzll(magnitude >> 24) : 0;
        const float rounded = (magnitude | ((magnitude & lost) + lost)) & ~lost;
        return x > 0 || !x ? rounded : -rounded;
    } else {
        const float nearest = x;
        const bool too_far = x < 0 ? nearest < x : nearest > x;
        return __builtin_bit_cast(float, (__builtin_bit_cast(u32_t, nearest) - too_far) | (nearest != x));
    }
}

// A value that the compiler cannot see, and so can neither fold nor fuse with its maker.
template <typename T> OPUS_INLINE OPUS_H_D T unseen(T x) {
#if OPUS_DEVICE_PASS
    asm("" : "+v"(x));
#endif
    return x;
}

// OPUS_ROUNDED hides N floats, or a scalar if N is 0, that were just narrowed. Under -ffast-math, LLVM negates such
// a value by making its conversions anew, without OPUS_KEEP_ROUNDING, so that x - float(half(x)) would be 0.
#if OPUS_DEVICE_PASS && __FINITE_MATH_ONLY__
template <int N, typename T> OPUS_INLINE constexpr T stay_rounded(T x, bool narrowed = true) {
    if (!narrowed || __builtin_is_constant_evaluated()) return x;
    if constexpr (N == 0) {
        return __builtin_bit_cast(T, unseen(__builtin_bit_cast(integer<8 * sizeof(T)>, x)));
    } else if constexpr (sizeof(T) == N * sizeof(x[0]) && sizeof(T) >= 4) {
        auto dwords = __builtin_bit_cast(lanes<u32_t, sizeof(T) / 4>, x);
        OPUS_UNROLL for (unsigned i = 0; i < sizeof(T) / 4; ++i) dwords[i] = unseen(dwords[i]);
        return __builtin_bit_cast(T, dwords);
    } else {
        OPUS_UNROLL for (int i = 0; i < N; ++i) x[i] = stay_rounded<0>(x[i]);
        return x;
    }
}
#define OPUS_ROUNDED(N, narrowed, ...) ::opus::impl::stay_rounded<N>(__VA_ARGS__, narrowed)
#else
#define OPUS_ROUNDED(N, narrowed, ...) __VA_ARGS__
#endif

#if OPUS_DEVICE_PASS && OPUS_CLANG_SATURATES_FLOATS
OPUS_D_EXTERN int llvm_to_i32(float) __asm("llvm.fptosi.sat.i32.f32");
OPUS_D_EXTERN int llvm_to_u32(float) __asm("llvm.fptoui.sat.i32.f32");
#endif

// Truncates, saturates, and turns NaN into 0.
template <typename Int, typename Real> inline constexpr Int to_integer(Real x) {
    constexpr bool is_signed = Int(-1) < 0;
    if constexpr (OPUS_DEVICE_PASS && sizeof(Int) == 4 && sizeof(Real) == 4) {
#if OPUS_DEVICE_PASS && OPUS_CLANG_SATURATES_FLOATS
        if (!__builtin_is_constant_evaluated()) return is_signed ? llvm_to_i32(x) : llvm_to_u32(x);
#else
        // The instruction does all that, where C++ leaves the result undefined.
        if (!__builtin_is_constant_evaluated()) return unseen(x);
#endif
    }
    constexpr Int highest = ~0ull >> (64 - 8 * sizeof(Int) + is_signed);
    constexpr Real past_highest = Real(highest / 2 + 1) * 2, lowest = is_signed ? -past_highest : 0;
    return x >= past_highest ? highest : Int(x > lowest ? x : x <= lowest ? lowest : 0);
}

// From one integer type to another. It wraps unless asked to saturate.
template <dtype_id To, dtype_id From, bool Saturate, typename T> constexpr long long resize(T x) {
    constexpr format to = formats[To], from = formats[From];
    constexpr __int128_t sign = from.bits < 8 && from.is_signed ? from.max_code + 1 : 0, highest = to.max_code,
                         lowest = to.is_signed ? ~highest : 0;
    const auto value = (x ^ sign) - sign;
    const auto kept = Saturate && value < lowest ? lowest : Saturate && value > highest ? highest : value;
    return to.bits < 8 ? kept & (highest - lowest) : kept;
}

}  // namespace opus::impl
