// Functions that the hardware lacks, or has only for a narrow range. They need no device library.
#pragma once
#include "tile/elementwise.hpp"

namespace opus::tiles {
namespace detail {

// From the constant term up. Each below is the minimax fit over its range.
template <typename... More> OPUS_TILE_D float polynomial([[maybe_unused]] float x, float first, More... more) {
    if constexpr (sizeof...(More) == 0) return first;
    else return __builtin_fmaf(detail::polynomial(x, more...), x, first);
}

// These are templates so that only a kernel that uses one pays for compiling it.
template <typename Float> OPUS_TILE_D float tanh_of(Float x) {
    const float size = __builtin_fabsf(x), square = x * x;
    const float terms = polynomial(square, -0.3333328f, 0.1333141f, -0.053737137f, 0.0206308f, -0.0056957686f);
    const float near = __builtin_fmaf(size * square, terms, size);
    const float far = __builtin_fmaf(-2, fast::rcp(fast::exp2(size * 2.88539008f) + 1), 1);
    return __builtin_copysignf(size < 0.625f ? near : far, x);
}

template <typename Float> OPUS_TILE_D float erf_of(Float x) {
    const float size = __builtin_fabsf(x);
    const float terms =
        polynomial(x * x, 0.12837915f, -0.376125f, 0.11281878f, -0.02676862f, 0.004995919f, -0.00060041493f);
    // The logarithm of 1 - erf is fitted up to 4, and only falls from there on.
    const float logarithm = size * polynomial(size, -1.6283009f, -0.91630733f, -0.15330546f, 0.034315098f,
                                              -0.0052712974f, 0.00046982078f, -1.6623042e-05f);
    return __builtin_copysignf(size < 0.92f ? __builtin_fmaf(size, terms, size) : 1 - fast::exp2(logarithm), x);
}

// So many quarter turns, and a rest of at most 0.9 radians either way.
struct angle {
    int quarters;
    float rest;
};
inline constexpr float largest_near_angle = 0x1p20f;

// Subtracts a multiple of pi/2, which is taken as the sum of three floats.
template <typename Float> OPUS_TILE_D angle near_angle(Float x) {
    OPUS_KEEP_ROUNDING
    const float quarters = __builtin_rintf(x * 0.636619772f);
    float rest = __builtin_fmaf(quarters, -0x1.921fb6p0f, x);
    rest = __builtin_fmaf(quarters, 0x1.777a5cp-25f, rest);
    return {opus::cast<int>(quarters), __builtin_fmaf(quarters, 0x1.ee59dap-50f, rest)};
}

// A float times 29 bits of 1/(2 pi) is exact as a double, so each such product can drop its whole turns.
template <typename Float> OPUS_TILE_D angle far_angle(Float x) {
    OPUS_KEEP_ROUNDING
    double parts[] = {0x145f306dp-31,  0x19391054p-60, 0x14fe13abp-89, 0x1d1f534dp-118,
                      0x1b81b6c5p-147, 0x5664f10p-176, 0x1c820ff2p-205};
    double turns = 0;
    OPUS_UNROLL for (double& part : parts) {
        part *= x;
        part -= __builtin_rint(part);
        turns += part;
    }
    // Summed again without the quarters, a small rest keeps all its digits.
    const double quarters = __builtin_rint(4 * turns);
    double rest = quarters / -4;
    OPUS_UNROLL for (const double part : parts) rest += part;
    return {opus::cast<int>(float(quarters)), float(rest * 6.283185307179586)};
}

// The cosine is the sine of an angle that is a quarter turn further on.
template <bool Cosine, bool MayBeFar> OPUS_TILE_D float sine_of(float x) {
    const float size = __builtin_fabsf(x);
    const auto [turned, rest] = MayBeFar && size > largest_near_angle ? far_angle(size) : near_angle(size);
    const unsigned quarters = unsigned(turned) + Cosine;
    const float square = rest * rest;
    const float sine =
        __builtin_fmaf(rest * square, polynomial(square, -0.16666639f, 0.008331293f, -0.00019412012f), rest);
    const float cosine = polynomial(square, 1, -0.5f, 0.04166662f, -0.0013886187f, 2.4318833e-05f);
    const unsigned sign = (quarters << 30 ^ (Cosine ? 0 : __builtin_bit_cast(unsigned, x))) & 1u << 31;
    return __builtin_bit_cast(float, __builtin_bit_cast(unsigned, quarters & 1 ? cosine : sine) ^ sign);
}

OPUS_TILE_D unsigned size_bits(float x) { return __builtin_bit_cast(unsigned, __builtin_fabsf(x)); }

// A far angle is rare, so its code stands once for a whole tile.
template <bool Cosine, typename X> OPUS_TILE_D X sines(const X& angles) {
    if constexpr (is_tile<X>) {
        unsigned largest = 0;  // as bits, since a signalling NaN would reset a maximum of floats
        OPUS_UNROLL for (const float x : angles.values) largest = opus::max(largest, size_bits(x));
        if (__builtin_expect(largest > size_bits(largest_near_angle), false))
            return map_rolled(angles, [](int, float x) OPUS_INLINE { return sine_of<Cosine, true>(x); });
    }
    return tiles::map([](float x) OPUS_INLINE { return sine_of<Cosine, !is_tile<X>>(x); }, angles);
}

// 2 to the y log2(x), for an x that is not negative. The exponent magnifies the logarithm's error, so that is carried
// as two floats.
template <typename Float> OPUS_TILE_D float power_of_size(Float x, float y) {
    OPUS_KEEP_ROUNDING
    const float fraction = __builtin_amdgcn_frexp_mantf(x);
    const bool is_low = fraction < 0.70710678f;
    const float m = is_low ? 2 * fraction : fraction, whole = __builtin_amdgcn_frexp_expf(x) - is_low;

    // log2(m) is 2 atanh(s) / ln 2, where s = (m - 1) / (m + 1).
    constexpr float factor = 0x1.715476p1f, factor_low = 0x1.4ae0cp-25f;
    const float inverse = fast::rcp(m + 1), s = (m - 1) * inverse, square = s * s;
    const float s_low = __builtin_fmaf(-s, m - 1, __builtin_fmaf(-2, s, m - 1)) * inverse;
    const float first = factor * s, terms = polynomial(square, 0.9617967f, 0.5770788f, 0.41192725f, 0.33649084f);
    float others = __builtin_fmaf(factor_low, s, __builtin_fmaf(factor, s, -first));
    others = __builtin_fmaf(__builtin_fmaf(factor, square, factor), s_low, others);
    others = __builtin_fmaf(s * square, terms, others);
    const float rough = whole + first, rough_low = whole - rough + first + others;
    const float logarithm = rough + rough_low, logarithm_low = rough - logarithm + rough_low;

    const bool is_ordinary = x > 0 && x < __FLT_MAX__ * 2.0;
    const float exponent = y * (is_ordinary ? logarithm : fast::log2(x)), shift = __builtin_rintf(exponent);
    const float exponent_low = __builtin_fmaf(y, logarithm_low, __builtin_fmaf(y, logarithm, -exponent));
    const float scaled = __builtin_ldexpf(fast::exp2(exponent - shift + exponent_low), opus::cast<int>(shift));
    return x == 1 || y == 0 ? 1 : __builtin_fabsf(exponent) < 200 ? scaled : fast::exp2(exponent);
}

template <typename T, typename N> OPUS_TILE_D T power_by_squaring(T x, N n) {
    // Unsigned, so that an integer may wrap.
    using Product = impl::choose<__is_integral(T), impl::choose<sizeof(T) == 8, unsigned long long, unsigned>, T>;
    using Count = impl::choose<sizeof(N) == 8, unsigned long long, unsigned>;
    Product result = 1, factor = x;
    if constexpr (__is_integral(T))
        OPUS_EXPECT(n >= 0, "tiles::pow: an integer has no negative power; convert it to a float");
    else if (n < 0) factor = 1 / x;
    for (Count left = n < 0 ? 0 - Count(n) : n; left; left /= 2, factor *= factor) result *= left & 1 ? factor : 1;
    return result;
}

template <typename A, typename B> OPUS_TILE_D auto power_of(A base, B exponent) {
    if constexpr (__is_integral(B) && !__is_same(A, float)) {
        return power_by_squaring<decltype(base * exponent)>(base, +exponent);
    } else {
        static_assert(!__is_same(A, double) && !__is_same(B, double),
                      "tiles::pow: fp64 can be raised only to an integer; convert it to fp32");
        const float x = base, y = exponent, size = power_of_size(__builtin_fabsf(x), y);
        const bool is_whole = __builtin_truncf(y) == y;
        bool is_odd = is_whole && __builtin_truncf(y / 2) != y / 2;
        if constexpr (__is_integral(B)) is_odd = exponent & 1;
        if (x < 0 && x >= -__FLT_MAX__ && !is_whole) return __builtin_nanf("");
        return is_odd ? __builtin_copysignf(size, x) : size;
    }
}

}  // namespace detail

// In fp32, over its whole range.
template <typename X> OPUS_TILE_D auto tanh(const X& x) {
    return detail::map_transcendental([](float a) OPUS_INLINE { return detail::tanh_of(a); }, tiles::convert<float>(x));
}
template <typename X> OPUS_TILE_D auto erf(const X& x) {
    return detail::map_transcendental([](float a) OPUS_INLINE { return detail::erf_of(a); }, tiles::convert<float>(x));
}
// 1 / (1 + exp(-x)), by the approximations of opus::fast.
template <typename X> OPUS_TILE_D auto sigmoid(const X& x) {
    return tiles::rcp(1 + tiles::exp(-tiles::convert<float>(x)));
}
template <typename X> OPUS_TILE_D auto sin(const X& x) { return detail::sines<false>(tiles::convert<float>(x)); }
template <typename X> OPUS_TILE_D auto cos(const X& x) { return detail::sines<true>(tiles::convert<float>(x)); }

// As C's pow in fp32, but an integer raised to an integer is one, and wraps.
template <typename A, typename B> OPUS_TILE_D auto pow(const A& x, const B& y) {
    return detail::map_transcendental([](auto a, auto b) OPUS_INLINE { return detail::power_of(a, b); },
                                      detail::widen(x), detail::widen(y));
}

// To a whole number of the type in which x is computed. `round` takes a tie to the even one, as NumPy does.
#define OPUS_TILE_ROUNDING(name, builtin)                        \
    template <typename X> OPUS_TILE_D auto name(const X& x) {    \
        const auto rounded = [](auto a) {                        \
            if constexpr (__is_integral(decltype(a))) return +a; \
            else return builtin(a);                              \
        };                                                       \
        return tiles::map(rounded, detail::widen(x));            \
    }
OPUS_TILE_ROUNDING(floor, __builtin_elementwise_floor)
OPUS_TILE_ROUNDING(ceil, __builtin_elementwise_ceil)
OPUS_TILE_ROUNDING(trunc, __builtin_elementwise_trunc)
OPUS_TILE_ROUNDING(round, __builtin_elementwise_roundeven)
#undef OPUS_TILE_ROUNDING

// For an integer that meets a u64_t, where a negative one would pass for a large one.
template <typename X> OPUS_TILE_D auto as_unsigned(const X& x) {
    const auto checked = [](long long a) OPUS_INLINE {
        OPUS_EXPECT(a >= 0, "tiles: a number beside a u64 must not be negative; convert one of the two");
        return u64_t(a);
    };
    return tiles::map(checked, detail::widen(x));
}

// The same bits, as another type of the same width.
template <typename To, typename X> OPUS_TILE_D auto bitcast(const X& x) {
    using From = typename detail::operand<X>::element;
    static_assert(impl::bits_of<To> == impl::bits_of<From> && !__is_same(To, bool),
                  "tiles::bitcast: the result is a number type of the same width");
    if constexpr (detail::is_tile<X>) return detail::relabel<tile<To, typename X::layout>>(x);
    else return __builtin_bit_cast(To, x);
}

}  // namespace opus::tiles
