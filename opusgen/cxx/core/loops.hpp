// Loops whose index is a compile-time constant.
#pragma once
#include "core/tuple.hpp"

namespace opus {
namespace impl {

constexpr index_t product(const index_t* values, index_t from, index_t to) {
    index_t result = 1;
    while (from < to) result *= values[from++];
    return result;
}

// Which of a run of calls returned true. As bools they would be returned packed in a register.
template <index_t count> struct verdicts {
    int passed[count];
};

// One argument of a run of calls: call P gets number<Start + P / Repeat % Extent * Step>.
template <typename... Argument> struct column;
template <typename Calls, index_t Repeat, index_t Extent, index_t Start = 0, index_t Step = 1> struct counting;
template <index_t... P, index_t Repeat, index_t Extent, index_t Start, index_t Step>
struct counting<indices<index_t, P...>, Repeat, Extent, Start, Step> {
    using type = column<number<Start + P / Repeat % Extent * Step>...>;
};

// Calls a function once for each row of its columns. `test` keeps what each call returns. With the arguments worked
// out once, and up to four columns spelled out, a call costs no instantiation but the user's own.
// Flattening spares LLVM optimising each copy of the body on its own before it inlines it.
template <typename Calls, typename... Column> struct calls;
#define OPUS_CALLS(...)                                                                       \
    template <typename F> [[gnu::flatten]] static inline constexpr void run(F& body) {        \
        (void(body(__VA_ARGS__)), ...);                                                       \
    }                                                                                         \
    template <typename F> OPUS_INLINE static constexpr verdicts<sizeof...(P)> test(F& body) { \
        return {static_cast<bool>(body(__VA_ARGS__))...};                                     \
    }
template <index_t... P, typename... A> struct calls<indices<index_t, P...>, column<A...>> {
    OPUS_CALLS(A{})
};
template <index_t... P, typename... A, typename... B> struct calls<indices<index_t, P...>, column<A...>, column<B...>> {
    OPUS_CALLS(A{}, B{})
};
template <index_t... P, typename... A, typename... B, typename... C>
struct calls<indices<index_t, P...>, column<A...>, column<B...>, column<C...>> {
    OPUS_CALLS(A{}, B{}, C{})
};
template <index_t... P, typename... A, typename... B, typename... C, typename... D>
struct calls<indices<index_t, P...>, column<A...>, column<B...>, column<C...>, column<D...>> {
    OPUS_CALLS(A{}, B{}, C{}, D{})
};
#undef OPUS_CALLS

template <index_t P, typename... Argument> __type_pack_element<P, Argument...> row_of(column<Argument...>*);
template <index_t... P, typename... Column> struct calls<indices<index_t, P...>, Column...> {
    template <index_t Row, typename F> OPUS_INLINE static constexpr auto one(F& body) {
        return body(decltype(impl::row_of<Row>(static_cast<Column*>(nullptr))){}...);
    }
    template <typename F> static inline constexpr void run(F& body) { (void(one<P>(body)), ...); }
    template <typename F> OPUS_INLINE static constexpr verdicts<sizeof...(P)> test(F& body) {
        return {static_cast<bool>(one<P>(body))...};
    }
};

template <index_t Count, index_t Start = 0, index_t Step = 1> struct steps {
    static_assert(Count >= 0, "static_for: the count must not be negative");
    using points = iota<(Count < 0 ? 0 : Count)>;
    using type = calls<points, typename counting<points, 1, Count + 1, Start, Step>::type>;
};

// The points of a box, with the last axis running fastest.
template <typename Axes, index_t... Extent> struct box_points;
template <index_t... Axis, index_t... Extent> struct box_points<indices<index_t, Axis...>, Extent...> {
    static constexpr index_t rank = sizeof...(Extent), extents[rank + 1] = {Extent...};
    using points = iota<(1 * ... * Extent)>;
    using type = calls<points, typename counting<points, product(extents, Axis + 1, rank), Extent>::type...>;
};
template <index_t... Extent> using box = typename box_points<iota<sizeof...(Extent)>, Extent...>::type;

}  // namespace impl

// Calls body(number<0>{}) to body(number<Count - 1>{}).
template <index_t Count, typename F> OPUS_INLINE constexpr void static_for(F body) {
    impl::steps<Count>::type::run(body);
}

// The bounds are [end], [start, end] or [start, end, step]. If all are constants, so is the index.
template <typename F, typename First, typename... Rest>
OPUS_INLINE constexpr void static_for(F body, First first, Rest... rest) {
    if constexpr (impl::is_constant<First> && (impl::is_constant<Rest> && ...)) {
        using bounds = impl::range<First::value, Rest::value...>;
        impl::steps<bounds::count, bounds::start, bounds::step>::type::run(body);
    } else {
        constexpr index_t given = 1 + sizeof...(Rest);
        static_assert(given <= 3, "static_for: the bounds are [end], [start, end] or [start, end, step]");
        const index_t bounds[] = {0, static_cast<index_t>(first), static_cast<index_t>(rest)..., 1};
        const index_t *from = bounds + (given > 1), end = from[1], step = from[2];
        for (index_t i = from[0]; step > 0 ? i < end : i > end; i += step) body(i);
    }
}

// Nested static_for: calls body(i, j, ...) with the last index running fastest.
template <index_t... Extent, typename F> OPUS_INLINE constexpr void static_ford(F body) {
    impl::box<Extent...>::run(body);
}
template <index_t... Extent, typename F> OPUS_INLINE constexpr void static_ford(seq<Extent...>, F body) {
    impl::box<Extent...>::run(body);
}
template <index_t... Extent, typename F>
OPUS_INLINE constexpr void static_ford(const tuple<number<Extent>...>&, F body) {
    impl::box<Extent...>::run(body);
}

}  // namespace opus
