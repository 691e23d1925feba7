// A thread reaches its elements of a layout in issues of `vec` neighbours along the last open axis.
#pragma once
#include "layout/layout.hpp"

namespace opus {
namespace impl {

// The issues that cover what a thread holds, given as its extents.
template <index_t vec, typename Held> struct issues;
template <index_t vec, typename... N> struct issues<vec, tuple<N...>> {
    static_assert((is_constant<N> && ...), "a layout's open dimensions need compile-time extents, such as 8_I");
    static constexpr index_t row = constant_value<__type_pack_element<sizeof...(N), number<1>, N...>>;
    static_assert(vec > 0 && row % vec == 0, "vec must divide the layout's last open dimension");
    static constexpr index_t count = (1 * ... * constant_value<N>) / (vec + !vec);
};
template <typename Layout> using held_in = typename opening<typename Layout::Shape, typename Layout::Coord>::held;

// The same as a grid, whose last axis counts issues. That of a single element has a 1 for each axis of the layout.
template <index_t vec, typename Held, typename Axes, typename HeldAxes = typename Held::positions> struct issue_grid;
template <index_t vec, typename... N, typename Axes, index_t... Axis>
struct issue_grid<vec, tuple<N...>, Axes, indices<index_t, Axis...>> {
    static constexpr index_t row = issues<vec, tuple<N...>>::row;
    using shape = tuple<number<(Axis + 1 == sizeof...(N) ? row / vec : constant_value<N>)>...>;
};
template <index_t vec, index_t... Axis> struct issue_grid<vec, tuple<>, indices<index_t, Axis...>, iota<0>> {
    using shape = tuple<number<issues<vec, tuple<>>::count + 0 * Axis>...>;
};
template <index_t vec, typename Layout>
using grid_of = typename issue_grid<vec, held_in<Layout>, typename Layout::Shape::positions>::shape;

// The calls that a predicate gets, one for each issue.
template <index_t vec, typename Column> struct widened;
template <index_t vec, index_t... Issue> struct widened<vec, column<number<Issue>...>> {
    using type = column<issue_index<Issue, vec>...>;
};
template <index_t vec, typename Grid, typename = typename Grid::positions> struct predicate_calls;
template <index_t vec, index_t... Extent, index_t... Axis>
struct predicate_calls<vec, tuple<number<Extent>...>, indices<index_t, Axis...>> {
    static constexpr index_t rank = sizeof...(Extent), extents[rank] = {Extent...};
    using points = iota<(1 * ... * Extent)>;
    template <typename Column, bool scaled>
    using argument = typename __type_pack_element<scaled, remove_cvref<Column>, widened<vec, Column>>::type;
    using type = calls<points, argument<typename counting<points, product(extents, Axis + 1, rank), Extent>::type,
                                        Axis == rank - 1 && Extent != 1>...>;
};
template <index_t vec, typename Layout> struct predicate_for : predicate_calls<vec, grid_of<vec, Layout>>::type {};
template <index_t vec, typename L, index_t N>
struct predicate_for<vec, layout_shifted<L, N>> : predicate_for<vec, L> {};

}  // namespace impl

template <index_t vec, typename Layout> constexpr auto layout_to_vectorized_issue_space() {
    return impl::grid_of<vec, __remove_cvref(Layout)>{};
}
template <typename Layout> constexpr auto layout_to_issue_space() {
    return opus::layout_to_vectorized_issue_space<1, Layout>();
}
template <typename Space, int vec = 1> constexpr auto vectorize_issue_space(Space, number<vec> = {}) {
    return typename impl::issue_grid<vec, Space, void>::shape{};
}

template <typename Layout, index_t vec = 1> struct layout_load_traits {
    static constexpr auto issue_space = opus::layout_to_issue_space<Layout>();
    static constexpr auto issue_space_vec = opus::layout_to_vectorized_issue_space<vec, Layout>();
    static constexpr number<impl::issues<vec, impl::held_in<__remove_cvref(Layout)>>::count> r_elem{};
};

// The coordinates of point `flat` of a box whose last axis runs fastest.
template <index_t... Axis, index_t... Extent>
constexpr auto flat_to_coords(index_t flat, seq<Axis...>, tuple<number<Extent>...>) {
    constexpr index_t extents[] = {Extent...};
    return opus::make_tuple(flat / impl::product(extents, Axis + 1, sizeof...(Extent)) % Extent...);
}

namespace impl {

// Where each issue starts. Its elements lie `step` apart, a stride of type Step; as number<1> it is left unset.
template <index_t count, typename Step> struct places {
    offset_t origin;
    offset_t distance[count];
    index_t step;

    // Summed only where it is used, so that it holds no register before then. `unit` is an element's bytes.
    OPUS_INLINE constexpr offset_t at(index_t issue, wrapping_offset_t unit) const {
        return unit * (origin + distance[issue]);
    }
};

template <index_t vec, typename Layout, bool = vec != 1 && OPUS_IS(Layout, layout)> struct step_of {
    using type = number<1>;
};
template <index_t vec, typename Layout> struct step_of<vec, Layout, true> {
    using stride = typename Layout::geometry::last_stride;
    using type = __type_pack_element<constant_value<stride> == 1, stride, number<1>>;
};

// How far an element lies from a thread's first.
template <typename Layout> OPUS_INLINE constexpr index_t steps_to(const Layout& u, unsigned element) {
    if constexpr (__is_same(held_in<Layout>, tuple<>)) return 0;
    else return Layout::geometry::distance(u, element, issues<1, held_in<Layout>>::count);
}

// A layout of the user's own kind is asked for each offset.
template <typename Layout> OPUS_INLINE constexpr offset_t own_offset(const Layout& u, index_t element) {
    using grid = grid_of<1, Layout>;
    return u(opus::flat_to_coords(element, make_index_seq<grid::size()>{}, grid{}));
}

// Along the last axis, elements narrower than a byte take up this many bytes fewer than their number.
template <index_t vec, index_t Bits, typename Layout> OPUS_INLINE constexpr index_t bytes_saved(unsigned element) {
    constexpr index_t row = issues<vec, held_in<Layout>>::row;
    static_assert(row == vec || vec * Bits % 8 == 0,
                  "with a layout, vec elements narrower than a byte must fill whole bytes: 2 of 4 bits, or 4 of 6");
    return element % row - element % row * Bits / 8;
}

// A base of the layouts that know what their offsets count, where a value is narrower than a byte.
struct counts_values {};
struct counts_bytes {};

template <index_t Bits> OPUS_INLINE constexpr offset_t values_to_bytes(offset_t values) {
    constexpr index_t group = 8 / (Bits & -Bits);  // the fewest values that fill whole bytes
    OPUS_EXPECT(values % group == 0 && values == index_t(values),
                "a layout that counts sub-byte values: each issue must start at a whole byte, within 2^31 values");
    return (values >> __builtin_ctz(group)) * (group * Bits / 8);
}

// Offsets count elements, or bytes in a memory whose elements have fewer than 8 Bits. The origin is worked out once,
// which keeps LLVM from mixing each issue's part into its products.
template <index_t vec, index_t Bits = 0, typename Layout>
OPUS_INLINE constexpr auto place_issues(const Layout& u, index_t shift = 0) {
    using is = typename traits<Layout>::is;
    if constexpr (__is_same(is, kind::shifted_layout)) {
        return impl::place_issues<vec, Bits>(static_cast<const typename Layout::base&>(u),
                                             shift + traits<Layout>::shift);
    } else if constexpr (__is_same(is, kind::adapted_layout)) {
        return u.template place_issues<vec, Bits>(shift);
    } else {
        constexpr index_t count = issues<vec, held_in<Layout>>::count;
        using Step = typename step_of<vec, Layout>::type;
        places<count, Step> all{};
        if constexpr (__is_same(is, kind::linear_layout))
            all.origin = Layout::geometry::origin(u) + offset_t(u.linear_offset);
        else if constexpr (__is_same(is, kind::plain_layout)) all.origin = Layout::geometry::origin(u);
        if constexpr (!__is_same(Step, number<1>)) all.step = impl::steps_to(u, 1);

        OPUS_UNROLL for (index_t i = 0; i < count; ++i) {
            offset_t to = shift;
            if constexpr (__is_same(is, kind::cached_layout)) to += u.template issue_offset<vec>(i);
            else if constexpr (__is_same(is, kind::other)) to += impl::own_offset(u, i * vec);
            else if constexpr (count > 1) to += Layout::geometry::distance(u, i * vec, count * vec);
            if constexpr (Bits % 8 && !__is_same(is, kind::other)) to -= bytes_saved<vec, Bits, Layout>(i * vec);
            all.distance[i] = to;
        }
        return all;
    }
}

template <index_t count, typename Step> OPUS_INLINE constexpr auto offsets_of(const places<count, Step>& all) {
    array<index_t, count> offsets;
    OPUS_UNROLL for (index_t i = 0; i < count; ++i) offsets.content[i] = all.at(i, 1);
    return offsets;
}

}  // namespace impl

template <index_t vec, typename Layout> inline constexpr auto layout_to_offsets(const Layout& u) {
    return impl::offsets_of(impl::place_issues<vec>(u));
}

// The offsets with every run-time value taken as 0.
template <typename Layout, index_t vec>
inline constexpr auto layout_imm_offsets_v = opus::layout_to_offsets<vec>(Layout({}, {}, {}));

}  // namespace opus
