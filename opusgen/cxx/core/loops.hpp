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

template <index_t Start, index_t Step, typename F, index_t... I>
constexpr void unroll([[maybe_unused]] F& body, indices<index_t, I...>) {
    (static_cast<void>(body(number<Start + I * Step>{})), ...);
}

// The points of a box, numbered with the last axis running fastest.
template <typename Axes, index_t... Extent> struct box_points;
template <index_t... Axis, index_t... Extent> struct box_points<indices<index_t, Axis...>, Extent...> {
    static constexpr index_t rank = sizeof...(Extent), count = (1 * ... * Extent);
    static constexpr index_t extents[rank + 1] = {Extent...};
    static constexpr index_t strides[rank + 1] = {product(extents, Axis + 1, rank)...};

    template <index_t Point, typename F> OPUS_INLINE static constexpr void visit(F& body) {
        body(number<Point / strides[Axis] % Extent>{}...);
    }
    template <typename F, index_t... P>
    static constexpr void visit_all([[maybe_unused]] F& body, indices<index_t, P...>) {
        // Two axes are the common case, and need no function for each point.
        if constexpr (rank == 2) (static_cast<void>(body(number<P / extents[1]>{}, number<P % extents[1]>{})), ...);
        else (visit<P>(body), ...);
    }
};
template <index_t... Extent> using box = box_points<iota<sizeof...(Extent)>, Extent...>;

}  // namespace impl

// Calls body(number<0>{}) to body(number<Count - 1>{}).
template <index_t Count, typename F> OPUS_INLINE constexpr void static_for(F body) {
    static_assert(Count >= 0, "static_for: the count must not be negative");
    impl::unroll<0, 1>(body, impl::iota<(Count < 0 ? 0 : Count)>{});
}

// The bounds are [end], [start, end] or [start, end, step]. If all are constants, so is the index.
template <typename F, typename First, typename... Rest> constexpr void static_for(F body, First first, Rest... rest) {
    if constexpr (impl::is_constant<First> && (impl::is_constant<Rest> && ...)) {
        using bounds = impl::range<First::value, Rest::value...>;
        impl::unroll<bounds::start, bounds::step>(body, impl::iota<bounds::count>{});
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
    impl::box<Extent...>::visit_all(body, impl::iota<(1 * ... * Extent)>{});
}
template <index_t... Extent, typename F> OPUS_INLINE constexpr void static_ford(seq<Extent...>, F body) {
    impl::box<Extent...>::visit_all(body, impl::iota<(1 * ... * Extent)>{});
}
template <index_t... Extent, typename F>
OPUS_INLINE constexpr void static_ford(const tuple<number<Extent>...>&, F body) {
    impl::box<Extent...>::visit_all(body, impl::iota<(1 * ... * Extent)>{});
}

}  // namespace opus
