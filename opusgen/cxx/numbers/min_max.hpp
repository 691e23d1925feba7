// Minimum, maximum and median, by value.
#pragma once
#include "numbers/cast.hpp"

namespace opus {
namespace impl {
// True where C++ would compare codes, or not at all. Such types are compared as fp32, which holds them exactly.
template <typename T, typename Element = typename traits<T>::element>
inline constexpr bool is_held_as_code =
    formats[dtype_of<Element>].exponent ? !__is_floating_point(Element) : packed_width<Element> != 0;
template <typename T> inline constexpr bool adds_codes<T, std::enable_if_t<!__is_class(T)>> = is_held_as_code<T>;

template <typename Element, typename Real> OPUS_INLINE constexpr Element from_real(Real value) {
    if constexpr (is_held_as_code<Element>) return opus::cast<Element>(value);
    else return static_cast<Element>(value);
}

// As for fp32, a NaN loses to a number.
template <bool Largest, typename T> OPUS_INLINE OPUS_D T extreme_code(T a, T b) {
    const auto x = +opus::cast<float>(a), y = +opus::cast<float>(b);
    return __builtin_bit_cast(T, opus::cast<typename traits<T>::element>((Largest ? x > y : x < y) || y != y ? x : y));
}
}  // namespace impl

template <typename T> OPUS_INLINE OPUS_D T max(const T& a, const T& b) {
    if constexpr (__is_same(T, float)) return __builtin_fmaxf(a, b);
    else if constexpr (impl::is_held_as_code<T>) return impl::extreme_code<true>(a, b);
    else return a > b ? a : b;
}

template <typename T> OPUS_INLINE OPUS_D T min(const T& a, const T& b) {
    if constexpr (__is_same(T, float)) return __builtin_fminf(a, b);
    else if constexpr (impl::is_held_as_code<T>) return impl::extreme_code<false>(a, b);
    else return a > b ? b : a;
}

template <typename T> OPUS_INLINE OPUS_D T med3(const T& a, const T& b, const T& c) {
    if constexpr (__is_same(T, float)) return __builtin_amdgcn_fmed3f(a, b, c);
    else if constexpr (impl::dtype_of<T> == impl::fp16_) return __builtin_amdgcn_fmed3h(a, b, c);
    else return opus::min(opus::max(a, b), opus::max(opus::min(a, b), c));
}

}  // namespace opus
