// A thread reaches its elements of a layout in issues of `vec` neighbours along the last open axis.
#pragma once
#include "layout/layout.hpp"

namespace opus {
namespace impl {

// The extents of the open axes. A layout that has none, or has no coordinate, is a single element.
template <typename Layout,
          typename Geometry = geometry_for<typename Layout::Shape, typename Layout::Stride, typename Layout::Coord>,
          bool single = __is_same(typename Layout::Coord, false_type) || Geometry::open_rank == 0>
struct issue_space_of {
    using type = typename Geometry::open_shape;
};
template <typename Layout, typename Geometry> struct issue_space_of<Layout, Geometry, true> {
    using type = tuple_array<number<1>, traits<typename Layout::Shape>::length>;
};

template <index_t vec, typename Space, typename = iota<traits<Space>::length>> struct issues;
template <index_t vec, typename... N, index_t... Axis> struct issues<vec, tuple<N...>, indices<index_t, Axis...>> {
    static_assert((is_constant<N> && ...), "a layout's open dimensions need compile-time extents, such as 8_I");
    static constexpr index_t last = sizeof...(N) - 1, row = constant_value<__type_pack_element<last, N...>>;
    static_assert(vec > 0 && row % vec == 0, "vec must divide the layout's last open dimension");
    static constexpr index_t count = (1 * ... * constant_value<N>) / vec;
    using space = tuple<number<constant_value<N> / (Axis == last ? vec : 1)>...>;
};
template <index_t vec, typename Layout> using issues_of = issues<vec, typename issue_space_of<Layout>::type>;

// The calls that a predicate gets, one for each issue.
template <index_t vec, typename Column> struct widened;
template <index_t vec, index_t... Issue> struct widened<vec, column<number<Issue>...>> {
    using type = column<issue_index<Issue, vec>...>;
};
template <index_t vec, typename Space, typename = iota<traits<Space>::length>> struct predicate_calls;
template <index_t vec, index_t... Extent, index_t... Axis>
struct predicate_calls<vec, tuple<number<Extent>...>, indices<index_t, Axis...>> {
    static constexpr index_t rank = sizeof...(Extent), extents[rank] = {Extent...};
    using points = iota<(1 * ... * Extent)>;
    template <typename Column, bool scaled>
    using argument = typename choose<scaled, widened<vec, Column>, remove_cvref<Column>>::type;
    using type = calls<points, argument<typename counting<points, product(extents, Axis + 1, rank), Extent>::type,
                                        Axis == rank - 1 && Extent != 1>...>;
};
template <index_t vec, typename Issues>
using predicate_for = typename predicate_calls<vec, typename Issues::space>::type;

}  // namespace impl

template <typename Layout> constexpr auto layout_to_issue_space() {
    return typename impl::issue_space_of<__remove_cvref(Layout)>::type{};
}
template <typename Space, int vec = 1> constexpr auto vectorize_issue_space(Space, number<vec> = {}) {
    return typename impl::issues<vec, Space>::space{};
}
template <index_t vec, typename Layout> constexpr auto layout_to_vectorized_issue_space() {
    return typename impl::issues_of<vec, __remove_cvref(Layout)>::space{};
}

template <typename Layout, index_t vec = 1> struct layout_load_traits {
    static constexpr typename impl::issue_space_of<__remove_cvref(Layout)>::type issue_space{};
    static constexpr typename impl::issues_of<vec, __remove_cvref(Layout)>::space issue_space_vec{};
    static constexpr number<impl::issues_of<vec, __remove_cvref(Layout)>::count> r_elem{};
};

// The coordinates of point `flat` of a box whose last axis runs fastest.
template <index_t... Axis, index_t... Extent>
constexpr auto flat_to_coords(index_t flat, seq<Axis...>, tuple<number<Extent>...>) {
    constexpr index_t extents[] = {Extent...};
    return opus::make_tuple(flat / impl::product(extents, Axis + 1, sizeof...(Extent)) % Extent...);
}

namespace impl {

// What all issues of a layout share. Worked out once, it keeps LLVM from mixing each issue's part into its products.
template <typename Layout> OPUS_INLINE constexpr offset_t issue_origin(const Layout& u) {
    if constexpr (traits<Layout>::is != kind::layout) return 0;
    else if constexpr (traits<Layout>::caching > 0) return 0;
    else if constexpr (traits<Layout>::caching == 0) return u.origin() + offset_t(u.linear_offset);
    else return u.origin();
}

// An issue's offset; given the Bits of an element, in bytes. It is a sum that ends in its constant part, which can
// then become the instruction's immediate.
template <index_t vec, index_t Bits = 8, typename Layout>
OPUS_INLINE constexpr offset_t issue_offset(const Layout& u, offset_t origin, index_t issue) {
    using known = traits<Layout>;
    constexpr index_t narrow = Bits < 8 ? Bits : 8;
    constexpr wrapping_offset_t unit = Bits / narrow;
    if constexpr (known::is != kind::layout) {  // the user's own kind of layout
        using space = typename issue_space_of<Layout>::type;
        return unit * u(opus::flat_to_coords(issue * vec, make_index_seq<space::size()>{}, space{}));
    } else if constexpr (known::caching == vec && narrow == 8) {
        return unit * u.offsets.content[issue] + unit * known::shift;
    } else if constexpr (known::caching > 0) {
        return unit * u.template element_offset<narrow>(issue * vec) + unit * known::shift;
    } else {
        using geometry = typename Layout::geometry;
        offset_t variable = origin, constant = known::shift;
        if constexpr (Layout::has_coord) {
            constant += geometry::template constant_distance<narrow>(issue * vec);
            if constexpr (geometry::has_variable_stride)
                variable += geometry::template variable_distance<narrow>(OPUS_STRIDE_OF(u, Layout), issue * vec);
        }
        return unit * variable + unit * constant;
    }
}

template <index_t vec, index_t count, typename Layout>
constexpr void issue_offsets(const Layout& u, index_t (&offsets)[count]) {
    const offset_t origin = impl::issue_origin(u);
    OPUS_UNROLL for (index_t i = 0; i < count; ++i) offsets[i] = impl::issue_offset<vec>(u, origin, i);
}

}  // namespace impl

template <index_t vec, typename Layout> OPUS_INLINE constexpr auto layout_to_offsets(const Layout& u) {
    array<index_t, impl::issues_of<vec, Layout>::count> offsets;
    impl::issue_offsets<vec>(u, offsets.content);
    return offsets;
}

// The offsets with every run-time value taken as 0.
template <typename Layout, index_t vec>
inline constexpr auto layout_imm_offsets_v = opus::layout_to_offsets<vec>(Layout({}, {}, {}));

// A layout that keeps each issue's offset, where the user may change it, to swizzle for one.
template <index_t Vec, typename Layout> struct layout_cached : remove_cvref_t<Layout> {
    using base = __remove_cvref(Layout);
    static constexpr index_t cached_vec = Vec, num_issues = impl::issues_of<Vec, base>::count;
    static constexpr typename impl::issues_of<Vec, base>::space issue_space_vec{};

    OPUS_INLINE constexpr explicit layout_cached(const base& u) : base(u), offsets{} {
        impl::issue_offsets<Vec>(u, offsets.content);
    }
    constexpr layout_cached(const typename base::Shape& shape, const typename base::Stride& stride,
                            const typename base::Coord& coord = {})
        : layout_cached(base(shape, stride, coord)) {}

    // The last coordinate counts issues, not elements.
    template <typename... Y> OPUS_INLINE constexpr index_t operator()(Y... y) const {
        constexpr index_t width = (0 + ... + impl::issue_width<Y>),
                          last = impl::constant_value<__type_pack_element<sizeof...(Y), void, Y...>>;
        if constexpr (!(impl::is_constant<Y> && ...) && (false || ... || (impl::traits<Y>::is == impl::kind::tuple))) {
            return impl::call_unpacked(*this, y..., impl::iota<impl::traits<Y>::length>{}...);
        } else if constexpr (!base::has_coord || !impl::coordinates<typename base::geometry, sizeof...(Y)>::apply) {
            static_assert(base::has_coord || impl::never<Y...>,
                          "a cached layout needs a coord whose underscores mark what to cache");
            return offsets.content[0];
        } else {
            static_assert(
                last * (width ? width : Vec) < impl::issues_of<Vec, base>::row,
                "a cached layout's last coordinate counts vectors of cached_vec, and this one is out of range");
            return element_offset(base::geometry::template element_at<(width ? width : Vec)>(OPUS_INTEGER(Y, y)...));
        }
    }

    // The offset of any one element, from that of the cached issue which holds it.
    template <index_t Bits = 8> OPUS_INLINE constexpr index_t element_offset(unsigned element) const {
        using geometry = typename base::geometry;
        if constexpr (!base::has_coord) {
            return offsets.content[0];
        } else {
            return offsets.content[element / Vec] +
                   geometry::template distance<Bits>(OPUS_STRIDE_OF(*this, base), element) -
                   geometry::distance(OPUS_STRIDE_OF(*this, base), element / Vec * Vec);
        }
    }

    constexpr void inc(index_t offset) {
        OPUS_UNROLL for (index_t i = 0; i < num_issues; ++i) offsets.content[i] += offset;
    }
    OPUS_INLINE constexpr layout_cached& operator+=(index_t offset) {
        inc(offset);
        return *this;
    }
    OPUS_INLINE constexpr layout_cached operator+(index_t offset) const {
        layout_cached moved = *this;
        moved.inc(offset);
        return moved;
    }

    array<index_t, num_issues> offsets;
};

}  // namespace opus
