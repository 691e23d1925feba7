// A thread reaches its elements of a layout in issues of `vec` neighbours along the last open axis. This part counts
// the issues and gives their coordinates.
#pragma once
#include "layout/layout.hpp"

namespace opus {
namespace impl {

// The extents of what one thread holds. A single element has none.
template <typename Layout> using held_in = typename opening<typename Layout::Shape, typename Layout::Coord>::held;

template <int vec, typename Held> struct issues;
template <int vec, typename... Extent> struct issues<vec, tuple<Extent...>> {
    static_assert((is_constant<Extent> && ...), "a layout's open dimensions need compile-time extents, such as 8_I");
    using last_extent = __type_pack_element<sizeof...(Extent), number<1>, Extent...>;
    static constexpr int row = constant_value<last_extent>, elements = (1 * ... * constant_value<Extent>);
    static_assert(vec > 0 && row % vec == 0, "vec must divide the layout's last open dimension");
    static constexpr int count = vec > 0 ? elements / vec : 0;
};

// The issues as a grid: what is held, with the last axis divided by vec.
template <int vec, typename Held, int rank, typename Axes = typename Held::positions> struct issue_grid;
template <int vec, typename... Extent, int rank, int... Axis>
struct issue_grid<vec, tuple<Extent...>, rank, indices<int, Axis...>> {
    static constexpr int last = sizeof...(Extent) - 1, issues_in_row = issues<vec, tuple<Extent...>>::row / vec;
    using shape = tuple<number<(Axis == last ? issues_in_row : constant_value<Extent>)>...>;
};
// The one issue of a single element has a coordinate for each of the layout's `rank` axes.
template <int vec, int rank> struct issue_grid<vec, tuple<>, rank, iota<0>> {
    using shape = tuple_array<number<issues<vec, tuple<>>::count>, rank>;
};
template <int vec, typename Layout>
using grid_of = typename issue_grid<vec, held_in<Layout>, traits<typename Layout::Shape>::length>::shape;

// One coordinate of a predicate's calls. Where it `counts_issues`, each number also carries their width.
template <bool counts_issues, int vec, typename Column> struct coordinates {
    using type = Column;
};
template <int vec, int... Issue> struct coordinates<true, vec, column<number<Issue>...>> {
    using type = column<issue_index<Issue, vec>...>;
};

// A predicate is called once for each point of the grid.
template <int vec, typename Grid, typename = typename Grid::positions> struct predicate_calls;
template <int vec, int... Extent, int... Axis>
struct predicate_calls<vec, tuple<number<Extent>...>, indices<int, Axis...>> {
    static constexpr int rank = sizeof...(Extent), extents[rank] = {Extent...};
    using points = iota<(1 * ... * Extent)>;
    template <int axis, int extent>
    using along = typename coordinates<axis == rank - 1 && extent != 1, vec,
                                       typename counting<points, product(extents, axis + 1, rank), extent>::type>::type;
    using type = calls<points, along<Axis, Extent>...>;
};
template <int vec, typename Layout> struct predicate_for : predicate_calls<vec, grid_of<vec, Layout>>::type {};
template <int vec, typename L, int N> struct predicate_for<vec, layout_shifted<L, N>> : predicate_for<vec, L> {};

}  // namespace impl

template <int vec, typename Layout> constexpr auto layout_to_vectorized_issue_space() {
    return impl::grid_of<vec, __remove_cvref(Layout)>{};
}
template <typename Layout> constexpr auto layout_to_issue_space() {
    return opus::layout_to_vectorized_issue_space<1, Layout>();
}
template <typename Space, int vec = 1> constexpr auto vectorize_issue_space(Space, number<vec> = {}) {
    return typename impl::issue_grid<vec, Space, 0>::shape{};
}

template <typename Layout, int vec = 1> struct layout_load_traits {
    static constexpr auto issue_space = opus::layout_to_issue_space<Layout>();
    static constexpr auto issue_space_vec = opus::layout_to_vectorized_issue_space<vec, Layout>();
    static constexpr number<impl::issues<vec, impl::held_in<__remove_cvref(Layout)>>::count> r_elem{};
};

// The coordinates of point `flat` of a box whose last axis runs fastest.
template <int... Axis, int... Extent> constexpr auto flat_to_coords(int flat, seq<Axis...>, tuple<number<Extent>...>) {
    constexpr int extents[] = {Extent...};
    return opus::make_tuple(flat / impl::product(extents, Axis + 1, sizeof...(Extent)) % Extent...);
}

}  // namespace opus
