// Loops whose index is a compile-time constant.
#pragma once
#include "core/tuple.hpp"

namespace opus {
namespace impl {

constexpr int product(const int* values, int from, int to) {
    int result = 1;
    while (from < to) result *= values[from++];
    return result;
}

// Which of a run of calls returned true. As bools they would be returned packed in a register.
template <int count> struct verdicts {
    int passed[count];
};

// One argument of a run of calls: call P gets number<Start + P / Repeat % Extent * Step>.
template <typename... Argument> struct column;
template <typename Calls, int Repeat, int Extent, int Start = 0, int Step = 1> struct counting;
template <int... P, int Repeat, int Extent, int Start, int Step>
struct counting<indices<int, P...>, Repeat, Extent, Start, Step> {
    using type = column<number<Start + P / Repeat % Extent * Step>...>;
};

// Calls a function once for each row of its columns. `test` keeps what each call returns. With the arguments worked
// out once, and up to four columns spelled out, a call costs no instantiation but the user's own.
// Every call is forced inline, so that LLVM optimises the bodies once, where it sees what they capture.
template <typename Calls, typename... Column> struct calls;
#define OPUS_CALLS(...)                                                                                        \
    template <typename F> [[gnu::flatten]] OPUS_INLINE static constexpr void run(F& body) {                    \
        (void(body(__VA_ARGS__)), ...);                                                                        \
    }                                                                                                          \
    template <typename F> [[gnu::flatten]] OPUS_INLINE static constexpr verdicts<sizeof...(P)> test(F& body) { \
        return {static_cast<bool>(body(__VA_ARGS__))...};                                                      \
    }
template <int... P, typename... A> struct calls<indices<int, P...>, column<A...>> {
    OPUS_CALLS(A{})
};
template <int... P, typename... A, typename... B> struct calls<indices<int, P...>, column<A...>, column<B...>> {
    OPUS_CALLS(A{}, B{})
};
template <int... P, typename... A, typename... B, typename... C>
struct calls<indices<int, P...>, column<A...>, column<B...>, column<C...>> {
    OPUS_CALLS(A{}, B{}, C{})
};
template <int... P, typename... A, typename... B, typename... C, typename... D>
struct calls<indices<int, P...>, column<A...>, column<B...>, column<C...>, column<D...>> {
    OPUS_CALLS(A{}, B{}, C{}, D{})
};
#undef OPUS_CALLS

template <int P, typename... Argument> __type_pack_element<P, Argument...> row_of(column<Argument...>*);
template <int... P, typename... Column> struct calls<indices<int, P...>, Column...> {
    template <int Row, typename F> OPUS_INLINE static constexpr auto one(F& body) {
        return body(decltype(impl::row_of<Row>(static_cast<Column*>(nullptr))){}...);
    }
    template <typename F> OPUS_INLINE static constexpr void run(F& body) { (void(one<P>(body)), ...); }
    template <typename F> OPUS_INLINE static constexpr verdicts<sizeof...(P)> test(F& body) {
        return {static_cast<bool>(one<P>(body))...};
    }
};

template <int Count, int Start = 0, int Step = 1> struct steps {
    static_assert(Count >= 0, "static_for: the count must not be negative");
    using points = iota<(Count < 0 ? 0 : Count)>;
    using type = calls<points, typename counting<points, 1, Count + 1, Start, Step>::type>;
};

// The points of a box, with the last axis running fastest.
template <typename Axes, int... Extent> struct box_points;
template <int... Axis, int... Extent> struct box_points<indices<int, Axis...>, Extent...> {
    static constexpr int rank = sizeof...(Extent), extents[rank + 1] = {Extent...};
    using points = iota<(1 * ... * Extent)>;
    using type = calls<points, typename counting<points, product(extents, Axis + 1, rank), Extent>::type...>;
};
template <int... Extent> using box = typename box_points<iota<sizeof...(Extent)>, Extent...>::type;

}  // namespace impl

// Calls body(number<0>{}) to body(number<Count - 1>{}).
template <int Count, typename F> OPUS_INLINE constexpr void static_for(F body) { impl::steps<Count>::type::run(body); }

// The bounds are [end], [start, end] or [start, end, step]. If all are constants, so is the index.
template <typename F, typename First, typename... Rest>
OPUS_INLINE constexpr void static_for(F body, First first, Rest... rest) {
    if constexpr (impl::is_constant<First> && (impl::is_constant<Rest> && ...)) {
        using bounds = impl::range<First::value, Rest::value...>;
        impl::steps<bounds::count, bounds::start, bounds::step>::type::run(body);
    } else {
        constexpr int given = 1 + sizeof...(Rest);
        static_assert(given <= 3, "static_for: the bounds are [end], [start, end] or [start, end, step]");
        const int bounds[] = {0, static_cast<int>(first), static_cast<int>(rest)..., 1};
        const int *from = bounds + (given > 1), end = from[1], step = from[2];
        for (int i = from[0]; step > 0 ? i < end : i > end; i += step) body(i);
    }
}

// Nested static_for: calls body(i, j, ...) with the last index running fastest.
template <int... Extent, typename F> OPUS_INLINE constexpr void static_ford(F body) { impl::box<Extent...>::run(body); }
template <int... Extent, typename F> OPUS_INLINE constexpr void static_ford(seq<Extent...>, F body) {
    impl::box<Extent...>::run(body);
}
template <int... Extent, typename F> OPUS_INLINE constexpr void static_ford(const tuple<number<Extent>...>&, F body) {
    impl::box<Extent...>::run(body);
}

}  // namespace opus
