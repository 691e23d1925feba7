// Joining, flattening, mapping and reducing tuples. Where a result is all constants, only its type is computed.
#pragma once
#include "core/loops.hpp"
#include "core/vector.hpp"

namespace opus {
namespace impl {

// Joins tuple types without instantiating any of them.
template <typename... Tuples> struct joined {
    using type = tuple<>;
};
template <typename... A> struct joined<tuple<A...>> {
    using type = tuple<A...>;
};
template <typename... A, typename... B> struct joined<tuple<A...>, tuple<B...>> {
    using type = tuple<A..., B...>;
};
template <typename... A, typename... B, typename... C, typename... Rest>
struct joined<tuple<A...>, tuple<B...>, tuple<C...>, Rest...> : joined<tuple<A..., B..., C...>, Rest...> {};

template <typename T> struct flattened {
    using type = tuple<T>;
};
template <typename... T> struct flattened<tuple<T...>> : joined<typename flattened<T>::type...> {};

// Of parts of the given lengths laid end to end: the part that holds a position, where a part starts, and where the
// part that holds a position ends.
constexpr int part_holding(const int* lengths, int position) {
    int part = 0;
    while (position >= lengths[part]) position -= lengths[part++];
    return part;
}
constexpr int part_start(const int* lengths, int part) {
    int start = 0;
    while (part > 0) start += lengths[--part];
    return start;
}
constexpr int part_end(const int* lengths, int position) {
    int end = 0;
    while (end <= position) end += *lengths++;
    return end;
}

template <typename... Part, int... I>
OPUS_INLINE constexpr auto join(const tuple<const Part&...>& parts, indices<int, I...>) {
    constexpr int lengths[] = {traits<Part>::length...};
    return opus::make_tuple(
        get<I - part_start(lengths, part_holding(lengths, I))>(get<part_holding(lengths, I)>(parts))...);
}

// The positions of a mask's set bits. Tuples with the same pattern share the instantiation.
using position_mask = unsigned long long;
constexpr int nth_set_bit(position_mask mask, int n) {
    while (n-- > 0) mask &= mask - 1;
    return __builtin_ctzll(mask);
}
constexpr int set_bits_below(position_mask mask, int position) {
    return __builtin_popcountll(mask & ((1ull << position) - 1));
}
template <position_mask Mask, typename = iota<__builtin_popcountll(Mask)>> struct set_bits;
template <position_mask Mask, int... N> struct set_bits<Mask, indices<int, N...>> {
    using type = indices<int, nth_set_bit(Mask, N)...>;
};

// A mask of the positions at which a tuple holds a Target.
template <typename Target, typename Tuple, typename = iota<traits<Tuple>::length>>
inline constexpr position_mask positions_of = 0;
template <typename Target, typename... T, int... I>
inline constexpr position_mask positions_of<Target, tuple<T...>, indices<int, I...>> =
    (0ull | ... | (position_mask(__is_same(T, Target)) << I));

template <typename Target, typename Tuple> inline constexpr int count_of = 0;
template <typename Target, typename... T>
inline constexpr int count_of<Target, tuple<T...>> = (0 + ... + __is_same(T, Target));

template <typename Tuple, typename Positions> struct selection;
template <typename... T, int... I> struct selection<tuple<T...>, indices<int, I...>> {
    using type = tuple<__type_pack_element<I, T...>...>;
};
template <typename Tuple, typename Positions> using types_at = typename selection<Tuple, Positions>::type;

// The elements at Start + I * Step.
template <int Start = 0, int Step = 1, typename... T, int... I>
OPUS_INLINE constexpr auto select(const tuple<T...>& t, indices<int, I...>) {
    if constexpr ((__is_empty(__type_pack_element<Start + I * Step, T...>) && ...)) {
        return tuple<__type_pack_element<Start + I * Step, T...>...>{};
    } else {
        return opus::make_tuple(get<Start + I * Step>(t)...);
    }
}

template <typename T, typename Positions> struct repeated;
template <typename T, int... I> struct repeated<T, indices<int, I...>> {
    using type = tuple<__type_pack_element<0 * I, T>...>;
};
template <typename T, int... I> OPUS_INLINE constexpr auto repeat(const T& element, indices<int, I...>) {
    return opus::make_tuple((static_cast<void>(I), element)...);
}

template <bool with_index, typename F, typename C, int... I>
inline constexpr auto transform(F& map, const C& container, indices<int, I...>) {
    if constexpr (with_index) return opus::make_tuple(map(get<I>(container), number<I>{})...);
    else return opus::make_tuple(map(get<I>(container))...);
}

template <typename Op, int I, typename Tuple, typename Partial>
OPUS_INLINE constexpr auto reduce_from(const Tuple& t, const Partial& partial) {
    if constexpr (I == traits<Tuple>::length) return opus::make_tuple(partial);
    else return impl::reduce_from<Op, I + 1>(t, Op{}(partial, get<I>(t)));
}

}  // namespace impl

template <int... Values> OPUS_INLINE constexpr tuple<number<Values>...> to_tuple(seq<Values...>) { return {}; }
template <typename... T> OPUS_INLINE constexpr tuple<T...> to_tuple(const tuple<T...>& t) { return t; }
template <int... Values> constexpr tuple<number<Values>...> seq_to_tuple(seq<Values...>) { return {}; }

template <int N, typename T> OPUS_INLINE constexpr auto make_repeated_tuple(const T& element) {
    return impl::repeat(element, impl::iota<N>{});
}
template <typename T, int N> OPUS_INLINE constexpr auto make_repeated_tuple(const T& element, number<N>) {
    return impl::repeat(element, impl::iota<N>{});
}
template <typename T, int N> using tuple_array = typename impl::repeated<__remove_cvref(T), impl::iota<N>>::type;

template <typename... Part> OPUS_INLINE constexpr auto concat_tuple(const Part&... parts) {
    if constexpr (sizeof...(Part) == 1) {
        return (parts, ...);
    } else if constexpr (((OPUS_IS(Part, tuple) && __is_empty(Part)) && ...)) {
        return typename impl::joined<Part...>::type{};
    } else {
        return impl::join(tuple<const Part&...>(parts...), impl::iota<(0 + ... + impl::traits<Part>::length)>{});
    }
}

// Every level of nested tuples, laid out in a row. Anything else becomes a tuple of itself.
template <typename C, int... I> constexpr auto explode_tuple(const C& container, seq<I...> chosen);
template <typename T> OPUS_INLINE constexpr auto explode_tuple(const T& t) {
    if constexpr (__is_empty(T)) return typename impl::flattened<T>::type{};
    else if constexpr (OPUS_IS(T, tuple)) return opus::explode_tuple(t, make_index_seq<T::size()>{});
    else return opus::make_tuple(t);
}
template <typename C, int... I> constexpr auto explode_tuple(const C& container, seq<I...>) {
    return opus::concat_tuple(opus::explode_tuple(get<I>(container))...);
}

// As explode_tuple, but a seq, an array or a vector gives its elements.
template <typename C> OPUS_INLINE constexpr auto flatten_tuple(const C& container) {
    if constexpr (OPUS_IS(C, tuple) && __is_empty(C)) return typename impl::flattened<C>::type{};
    else return opus::explode_tuple(container, make_index_seq<impl::traits<C>::length>{});
}
template <typename C, typename Chosen> constexpr auto flatten_tuple_general(const C& container, Chosen chosen) {
    return opus::explode_tuple(container, chosen);
}

// f(element), and f(element, number<position>{}).
template <typename F, typename C> OPUS_INLINE constexpr auto transform_tuple(F f, const C& container) {
    return impl::transform<false>(f, container, impl::iota<impl::traits<C>::length>{});
}
template <typename F, typename C> OPUS_INLINE constexpr auto transform_tuple_with_idx(F f, const C& container) {
    return impl::transform<true>(f, container, impl::iota<impl::traits<C>::length>{});
}

// Joins group by group: ((a, b), (c)) and ((x), (y)) give ((a, b, x), (c, y)).
template <typename... Outer, typename... Inner>
constexpr auto embed_nested_tuple(const tuple<Outer...>& outer, const tuple<Inner...>& inner) {
    static_assert(sizeof...(Outer) == sizeof...(Inner), "embed_nested_tuple: both need the same number of groups");
    if constexpr (__is_empty(tuple<Outer...>) && __is_empty(tuple<Inner...>)) {
        return tuple<decltype(opus::concat_tuple(Outer{}, Inner{}))...>{};
    } else {
        const auto join = [&](const auto& group, auto i) { return opus::concat_tuple(group, get<i.value>(inner)); };
        return opus::transform_tuple_with_idx(join, outer);
    }
}

template <typename Target, typename Tuple> constexpr int tuple_count() {
    return impl::count_of<__remove_cvref(Target), __remove_cvref(Tuple)>;
}
template <typename Target, typename Tuple> constexpr int tuple_count(const Tuple&) {
    return impl::count_of<__remove_cvref(Target), Tuple>;
}

// The result is a tuple of one value, or of none if the input has none.
template <typename Op, typename... T> OPUS_INLINE constexpr auto reduce_tuple(const tuple<T...>& t) {
    if constexpr (sizeof...(T) < 2) return t;
    else return impl::reduce_from<Op, 1>(t, get<0>(t));
}
template <typename... T> OPUS_INLINE constexpr auto reduce_tuple_sum(const tuple<T...>& t) {
    if constexpr (sizeof...(T) > 1 && (impl::is_constant<T> && ...)) return tuple<number<(... + T::value)>>{};
    else return opus::reduce_tuple<plus>(t);
}
template <typename... T> OPUS_INLINE constexpr auto reduce_tuple_mul(const tuple<T...>& t) {
    if constexpr (sizeof...(T) > 0 && (impl::is_constant<T> && ...)) return tuple<number<(... * T::value)>>{};
    else return opus::reduce_tuple<multiplies>(t);
}

// The dot product, over the chosen positions or over all.
template <typename X, typename Y, int... I> OPUS_INLINE constexpr auto embed(const X& x, const Y& y, seq<I...>) {
    return (... + (get<I>(x) * get<I>(y)));
}
template <typename X, typename Y> OPUS_INLINE constexpr auto embed(const X& x, const Y& y) {
    static_assert(impl::traits<X>::length == impl::traits<Y>::length, "embed: both need the same size");
    return opus::embed(x, y, make_index_seq<impl::traits<X>::length>{});
}
template <typename... X, typename... Y> OPUS_INLINE constexpr auto embed(const tuple<X...>& x, const tuple<Y...>& y) {
    static_assert(sizeof...(X) == sizeof...(Y), "embed: both need the same size");
    if constexpr ((impl::is_constant<X> && ...) && (impl::is_constant<Y> && ...))
        return number<(0 + ... + (X::value * Y::value))>{};
    else return opus::embed(x, y, make_index_seq<sizeof...(X)>{});
}

// Fills the underscores in order: (1, _, 3, _) and (2, 4) give (1, 2, 3, 4).
template <typename... T, typename Fill>
constexpr auto merge_peepholed_tuple(const tuple<T...>& holed, const Fill& fill) {
    constexpr impl::position_mask holes = impl::positions_of<underscore, tuple<T...>>;
    static_assert(impl::traits<Fill>::length >= __builtin_popcountll(holes),
                  "merge_peepholed_tuple: give a coordinate for each underscore");
    const auto merge = [&](const auto& element, auto i) {
        if constexpr (holes >> i.value & 1) return get<impl::set_bits_below(holes, i.value)>(fill);
        else return element;
    };
    return opus::transform_tuple_with_idx(merge, holed);
}

}  // namespace opus
