// The hardware's approximate functions, and arithmetic on pairs.
#pragma once
#include "wave/reductions.hpp"

namespace opus::impl {
template <typename T> inline constexpr bool is_half = __is_same(T, _Float16) || __is_same(T, __fp16);
}

// For fp32, fp16 and their vectors. Each is good to about one ulp, and treats fp32 subnormals as zero.
namespace opus::fast {

#define OPUS_FAST(name, of_float, of_half)                                                              \
    template <typename T> OPUS_INLINE OPUS_D T name(T x) {                                              \
        if constexpr (impl::is_native_vector<T>) {                                                      \
            OPUS_UNROLL for (int i = 0; i < impl::traits<T>::length; ++i) x[i] = fast::name(x[i]);      \
            return x;                                                                                   \
        } else if constexpr (impl::is_half<T>) {                                                        \
            return static_cast<T>(of_half(static_cast<_Float16>(x)));                                   \
        } else {                                                                                        \
            static_assert(__is_same(T, float), "fast::" #name " takes fp32, fp16 or a vector of them"); \
            return of_float(x);                                                                         \
        }                                                                                               \
    }
OPUS_FAST(exp2, __builtin_amdgcn_exp2f, __builtin_exp2f16)
OPUS_FAST(log2, __builtin_amdgcn_logf, __builtin_log2f16)
OPUS_FAST(rcp, __builtin_amdgcn_rcpf, __builtin_amdgcn_rcph)
OPUS_FAST(rsqrt, __builtin_amdgcn_rsqf, __builtin_amdgcn_rsqh)
OPUS_FAST(sqrt, __builtin_amdgcn_sqrtf, __builtin_amdgcn_sqrth)
#undef OPUS_FAST

// Scaling the argument adds an error of up to |x| ulps.
template <typename T> OPUS_INLINE OPUS_D float exp(T x) {
    return __builtin_amdgcn_exp2f(impl::with_value_of<float>(x) * 1.44269504f);
}
template <typename T> OPUS_INLINE OPUS_D float log(T x) {
    return __builtin_amdgcn_logf(impl::with_value_of<float>(x)) * 0.693147181f;
}

// One instruction each, for 32-bit numbers.
template <typename T> OPUS_INLINE OPUS_D T max3(T a, T b, T c) { return opus::max(opus::max(a, b), c); }
template <typename T> OPUS_INLINE OPUS_D T min3(T a, T b, T c) { return opus::min(opus::min(a, b), c); }
template <typename T> OPUS_INLINE OPUS_D T clamp(T x, T lowest, T highest) { return opus::med3(x, lowest, highest); }

// Byte i of the result is the byte of high:low that byte i of `selector` numbers, 0 to 7.
OPUS_INLINE OPUS_D unsigned pick_bytes(unsigned high, unsigned low, unsigned selector) {
    return __builtin_amdgcn_perm(high, low, selector);
}

}  // namespace opus::fast

namespace opus::impl {

// Clang 22 and 23 read an inline bf16 constant from the half in which the hardware has zero. A register is safe.
OPUS_INLINE OPUS_D int not_inline(int pair) { return __builtin_constant_p(pair) ? anchored(pair) : pair; }

// The vector type in which the arch computes on V.
template <typename V, typename Element = typename traits<V>::element> struct packed_math {
    static_assert(is_native_vector<V> && (is_half<Element> || is_any_of_v<Element, float, bf16_t>),
                  "opus::packed takes vectors of fp32, fp16 or bf16");
    static constexpr bool widens = __is_same(Element, bf16_t) && !OPUS_HAS_PACKED_BF16;
    using type = vector_t<choose<widens, float, choose<is_half<Element>, _Float16, Element>>, traits<V>::length>;

    OPUS_INLINE OPUS_D static type in(V value) {
        if constexpr (widens) return opus::cast<float>(value);
        else if constexpr (__is_same(Element, bf16_t)) return each_word<not_inline>(value);
        else return __builtin_bit_cast(type, value);
    }
    OPUS_INLINE OPUS_D static V out(type value) {
        if constexpr (widens) return opus::cast<bf16_t>(value);
        else return __builtin_bit_cast(V, value);
    }
#if __has_builtin(__builtin_elementwise_maxnum)  // clang 23 warns of the older names
    OPUS_INLINE OPUS_D static type max(type a, type b) { return __builtin_elementwise_maxnum(a, b); }
    OPUS_INLINE OPUS_D static type min(type a, type b) { return __builtin_elementwise_minnum(a, b); }
#else
    OPUS_INLINE OPUS_D static type max(type a, type b) { return __builtin_elementwise_max(a, b); }
    OPUS_INLINE OPUS_D static type min(type a, type b) { return __builtin_elementwise_min(a, b); }
#endif
};

}  // namespace opus::impl

// Two elements an instruction where the arch has that, else one at a time; bf16 then goes through fp32.
namespace opus::packed {

template <typename V, typename Math = impl::packed_math<V>> OPUS_INLINE OPUS_D V add(V a, V b) {
    return Math::out(Math::in(a) + Math::in(b));
}
template <typename V, typename Math = impl::packed_math<V>> OPUS_INLINE OPUS_D V sub(V a, V b) {
    return Math::out(Math::in(a)-Math::in(b));
}
template <typename V, typename Math = impl::packed_math<V>> OPUS_INLINE OPUS_D V mul(V a, V b) {
    return Math::out(Math::in(a)*Math::in(b));
}
template <typename V, typename Math = impl::packed_math<V>> OPUS_INLINE OPUS_D V max(V a, V b) {
    return Math::out(Math::max(Math::in(a), Math::in(b)));
}
template <typename V, typename Math = impl::packed_math<V>> OPUS_INLINE OPUS_D V min(V a, V b) {
    return Math::out(Math::min(Math::in(a), Math::in(b)));
}

// a * b + c, without rounding the product.
template <typename V, typename Math = impl::packed_math<V>> OPUS_INLINE OPUS_D V fma(V a, V b, V c) {
    return Math::out(__builtin_elementwise_fma(Math::in(a), Math::in(b), Math::in(c)));
}

}  // namespace opus::packed
