// tuple: values of mixed types, of which the empty ones, such as number<N>, take no room.
#pragma once
#include "core/seq.hpp"

namespace opus {

template <typename... T> struct tuple;

namespace impl {

// Every empty element is stored as `nothing`, so tuples that differ only in their constants share their bases.
struct nothing {};
template <typename T> struct stored {  // an alias would be worked out again at each use
    using type = __type_pack_element<__is_empty(T) || __is_void(T), T, nothing>;
};

template <int I, typename Stored> struct leaf {
    Stored value{};
};
template <int I> struct leaf<I, nothing> {
    [[no_unique_address]] nothing value;
};

// An aggregate, so that filling it instantiates no function.
template <typename Positions, typename... Stored> struct leaves;
template <int... I, typename... Stored> struct leaves<indices<int, I...>, Stored...> : leaf<I, Stored>... {
    using base = leaves;
    using positions = indices<int, I...>;
    static constexpr int size() { return sizeof...(I); }
};

// Position I of tuple `t`, whose type there is T: as stored, and as a built-in integer. Layout code reads elements this
// way because get<I> would instantiate a function for each. An empty T is never read, so there `t` may be `nothing`.
#define OPUS_LEAF(t, I, T) ((const impl::leaf<I, typename impl::stored<T>::type>&)(t)).value
#define OPUS_INTEGER_AT(t, I, T) OPUS_INTEGER(T, OPUS_LEAF(t, I, T))
// What a tuple stores for `value`, of type T.
#define OPUS_STORED(T, value) __builtin_choose_expr(__is_empty(T), impl::nothing{}, value)

template <typename... T> struct traits<tuple<T...>> {
    using is = kind::tuple;
    using element = __type_pack_element<0, T..., void>;
    static constexpr int length = sizeof...(T);
};

template <typename Leaves, typename... T, typename... U> OPUS_INLINE constexpr Leaves store_all(U&&... elements) {
    return {{static_cast<typename stored<T>::type>(OPUS_STORED(T, static_cast<U&&>(elements)))}...};
}

// A tuple of these can be made by a bit cast, without a constructor. That of a _BitInt(8) would not be constant.
template <typename T> inline constexpr bool is_index = __is_empty(T) || (__is_integral(T) && sizeof(T) > 1);

}  // namespace impl

template <typename... T> struct tuple : impl::leaves<impl::iota<sizeof...(T)>, typename impl::stored<T>::type...> {
    tuple() = default;
    // With two parameters named, a copy passes over this constructor without deducing anything.
    template <typename A, typename B, typename... Rest, typename = char[sizeof...(Rest) + 2 == sizeof...(T) ? 1 : -1]>
    OPUS_INLINE constexpr tuple(A&& a, B&& b, Rest&&... rest)
        : tuple::leaves(impl::store_all<typename tuple::leaves, T...>(static_cast<A&&>(a), static_cast<B&&>(b),
                                                                      static_cast<Rest&&>(rest)...)) {}
};
template <typename T> struct tuple<T> : impl::leaves<impl::iota<1>, typename impl::stored<T>::type> {
    tuple() = default;
    // With the builtin __remove_cvref here, clang 19 lets a copy through.
    template <typename U, std::enable_if_t<!__is_same(typename remove_cvref<U>::type, tuple), bool> = true>
    OPUS_INLINE constexpr tuple(U&& element)
        : tuple::leaves(impl::store_all<typename tuple::leaves, T>(static_cast<U&&>(element))) {}
};
template <typename T> tuple(const T&) -> tuple<T>;
template <typename A, typename B, typename... Rest>
tuple(A&&, B&&, Rest&&...) -> tuple<__remove_cvref(A), __remove_cvref(B), __remove_cvref(Rest)...>;

// A number<> argument brings std::make_tuple into the lookup. Naming the first element makes this the better match.
template <typename First, typename... Rest> OPUS_INLINE constexpr auto make_tuple(First&& first, Rest&&... rest) {
    using first_t = __remove_cvref(First);
    using result = tuple<first_t, __remove_cvref(Rest)...>;
    if constexpr (__is_empty(result)) {
        return result{};
    } else if constexpr (impl::is_index<first_t> && (impl::is_index<__remove_cvref(Rest)> && ...)) {
        return __builtin_bit_cast(result, (typename result::base{{OPUS_STORED(first_t, first)},
                                                                 {OPUS_STORED(__remove_cvref(Rest), rest)}...}));
    } else {
        return result(static_cast<First&&>(first), static_cast<Rest&&>(rest)...);
    }
}
template <typename... None> constexpr tuple<None...> make_tuple() { return {}; }

template <typename T> struct is_tuple : bool_constant<OPUS_IS(T, tuple)> {};
template <typename T> inline constexpr bool is_tuple_v = is_tuple<__remove_cvref(T)>::value;

template <typename T> struct is_static_tuple : bool_constant<is_constant_v<T> || __is_same(T, underscore)> {};
template <typename... T> struct is_static_tuple<tuple<T...>> : bool_constant<(is_static_tuple<T>::value && ...)> {};
template <typename T> inline constexpr bool is_static_tuple_v = is_static_tuple<__remove_cvref(T)>::value;

template <int I, typename Tuple> struct tuple_element;
template <int I, typename... T> struct tuple_element<I, tuple<T...>> {
    using type = __type_pack_element<I, T...>;
};
template <int I, typename Tuple> using tuple_element_t = typename tuple_element<I, Tuple>::type;

// An empty element comes back by value, any other by reference.
#define OPUS_TUPLE_GET(constness, reference)                                                                           \
    template <int I, typename... T> OPUS_INLINE constexpr decltype(auto) get(constness tuple<T...> reference t) {      \
        static_assert(unsigned(I) < sizeof...(T), "get: the index is out of range for this tuple");                    \
        using element = __type_pack_element<(I < 0 ? 0 : I), T..., impl::nothing>;                                     \
        if constexpr (__is_empty(element)) return element{};                                                           \
        else return static_cast<constness element reference>(static_cast<constness impl::leaf<I, element>&>(t).value); \
    }
OPUS_TUPLE_GET(const, &)
OPUS_TUPLE_GET(, &)
OPUS_TUPLE_GET(, &&)
#undef OPUS_TUPLE_GET

// get<1, 2>(t) is get<2>(get<1>(t)).
template <int Outer, int Inner, int... Deeper, typename C> OPUS_INLINE constexpr decltype(auto) get(C&& container) {
    if constexpr (__is_reference(decltype(get<Outer>(static_cast<C&&>(container))))) {
        return get<Inner, Deeper...>(get<Outer>(static_cast<C&&>(container)));
    } else {
        auto copy = get<Inner, Deeper...>(get<Outer>(container));  // a reference would outlive its temporary
        return copy;
    }
}

}  // namespace opus

// Structured bindings.
template <typename... T> struct std::tuple_size<opus::tuple<T...>> : std::integral_constant<size_t, sizeof...(T)> {};
template <std::size_t I, typename... T> struct std::tuple_element<I, opus::tuple<T...>> {
    using type = __type_pack_element<I, T...>;
};
