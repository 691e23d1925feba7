// Compile-time integers, and what kind of thing a type is.
#pragma once
#include "core/config.hpp"

namespace opus {

// The header itself spells int, since each mention of an alias costs a lookup.
using index_t = int;
using long_index_t = long long;

using std::is_same;
using std::is_same_v;
using std::remove_cv;
using std::remove_cv_t;
using std::remove_reference;
using std::remove_reference_t;
template <typename T> using remove_cvref_t = __remove_cvref(T);
template <typename T> struct remove_cvref {
    using type = __remove_cvref(T);
};

template <typename T, typename... Choices> inline constexpr bool is_any_of_v = (__is_same(T, Choices) || ...);
template <typename T, typename... Choices> constexpr bool is_any_of() noexcept { return is_any_of_v<T, Choices...>; }

template <int N> struct number : std::integral_constant<int, N> {};
template <bool B> struct bool_constant : std::bool_constant<B> {};
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

// A coordinate that is left open.
struct underscore {};
inline constexpr underscore _{};
template <typename T> struct is_underscore : bool_constant<__is_same(T, underscore)> {};
template <typename T> inline constexpr bool is_underscore_v = is_underscore<T>::value;

namespace impl {

// Types, not constants: clang compares those several times faster.
namespace kind {
struct other {};
struct container {};
struct seq : container {};
struct tuple : container {};
struct array : container {};
struct vector : container {};
struct layout {};
struct plain_layout : layout {};
struct linear_layout : layout {};
struct cached_layout : layout {};
struct shifted_layout : layout {};
struct adapted_layout : layout {};  // places its own issues
}  // namespace kind
#define OPUS_IS(T, what) __is_base_of(impl::kind::what, typename impl::traits<T>::is)

// One instantiation answers every question about a type. Each container specialises it.
template <typename T> struct traits {
    using is = kind::other;
    using element = T;
    static constexpr int length = 1;
};
template <typename Kind, int Length, typename Element> struct traits_are {
    using is = Kind;
    using element = Element;
    static constexpr int length = Length;
};
template <typename T> using traits_of = traits<__remove_cvref(T)>;

template <typename T> inline constexpr bool is_constant = false;
template <int N> inline constexpr bool is_constant<number<N>> = true;
template <bool B> inline constexpr bool is_constant<bool_constant<B>> = true;
template <typename T, T V> inline constexpr bool is_constant<std::integral_constant<T, V>> = true;

// A constant's value without a call to its conversion operator, and 0 for any other type.
template <typename T> inline constexpr int constant_value = 0;
template <int N> inline constexpr int constant_value<number<N>> = N;
template <bool B> inline constexpr int constant_value<bool_constant<B>> = B;
template <typename T, T V> inline constexpr T constant_value<std::integral_constant<T, V>> = V;

// `value`, of type T, as a built-in integer. The plus sign matters: where the first choice names a constexpr
// variable, clang reads that variable whatever the condition.
#define OPUS_INTEGER(T, value) __builtin_choose_expr(__is_empty(T), +impl::constant_value<T>, value)

// iota<3> is indices<int, 0, 1, 2>. It is cheaper to instantiate than a seq.
template <typename, int...> struct indices {};
template <int N> struct counted {  // the builtin would count again at each use
    using type = __make_integer_seq<indices, int, N>;
};
template <int N> using iota = typename counted<N>::type;

template <bool condition, typename Then, typename Else> using choose = __type_pack_element<condition, Else, Then>;

}  // namespace impl

template <typename T> struct is_constant : bool_constant<impl::is_constant<T>> {};
template <typename T> inline constexpr bool is_constant_v = is_constant<__remove_cvref(T)>::value;

template <typename T> struct is_dtype;  // defined with the number types
template <typename T> inline constexpr bool is_dtype_v = is_dtype<__remove_cvref(T)>::value;

// A scalar or a seq counts as one element of its own type.
template <typename T> struct vector_traits {
    using dtype = typename impl::traits_of<T>::element;
    static constexpr int size() { return OPUS_IS(__remove_cvref(T), seq) ? 1 : impl::traits_of<T>::length; }
};
template <typename T, typename = void> struct get_value_type {
    using type = typename impl::traits_of<T>::element;
};
template <typename T, typename R = void> using get_value_t = typename get_value_type<T, R>::type;

template <typename C, typename = typename impl::traits_of<C>::is::container> OPUS_INLINE constexpr int size() {
    return impl::traits_of<C>::length;
}
template <typename C, typename = typename impl::traits_of<C>::is::container> OPUS_INLINE constexpr int size(C&&) {
    return impl::traits_of<C>::length;
}

}  // namespace opus
