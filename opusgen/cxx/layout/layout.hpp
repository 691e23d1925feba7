// A layout maps coordinates to an offset. It has a shape, strides, and a coordinate whose underscores stay open.
#pragma once
#include "layout/dims.hpp"
#include "layout/geometry.hpp"

namespace opus {

// The strides and the coordinate of layout `u`, of type L, without instantiating a function.
#define OPUS_STRIDE_OF(u, L) OPUS_ELEMENT(u, 1, typename L::Stride)
#define OPUS_COORD_OF(u, L)                                                               \
    __builtin_choose_expr(__is_empty(typename L::Coord), typename L::geometry::coord_t{}, \
                          OPUS_LEAF(u, 2, typename L::Coord))

namespace impl {
template <typename Layout, typename... Y, index_t... I>
OPUS_INLINE constexpr auto call_unpacked(const Layout& u, const tuple<Y...>& y, indices<index_t, I...>) {
    return u(OPUS_ELEMENT(y, I, Y)...);
}

// A layout with no open axis takes any coordinates and ignores them: a predicate passes it zeros.
template <typename Geometry, index_t given> struct coordinates {
    static_assert(
        Geometry::open_rank == 0 || given == Geometry::open_rank,
        "a layout takes one coordinate for each open dimension: each underscore, or each axis if it has no coord");
    static constexpr bool apply = Geometry::open_rank != 0 && given == Geometry::open_rank;
};
}  // namespace impl

template <typename Shape_, typename Stride_, typename Coord_ = false_type>
struct layout : tuple<__remove_cvref(Shape_), __remove_cvref(Stride_), __remove_cvref(Coord_)> {
    using Shape = __remove_cvref(Shape_);
    using Stride = __remove_cvref(Stride_);
    using Coord = __remove_cvref(Coord_);
    using base = tuple<Shape, Stride, Coord>;
    static constexpr bool has_coord = !__is_same(Coord, false_type);
    static constexpr index_t rank = impl::traits<Shape>::length;
    static_assert(impl::traits<Stride>::length == rank, "a layout needs one stride for each extent of its shape");
    static_assert(!has_coord || impl::traits<Coord>::length == rank,
                  "a layout's coord needs one entry for each extent of its shape");
    using geometry = impl::geometry_for<Shape, Stride, Coord>;
    static constexpr index_t coord_rank = has_coord ? rank - geometry::open_rank : rank;

    OPUS_INLINE constexpr layout(const Shape& shape, const Stride& stride, const Coord& coord = {})
        : base(shape, stride, coord) {}

    // shape() is the whole tuple, and shape<I>() one extent.
#define OPUS_PART(name, position)                                                              \
    template <int... I> constexpr decltype(auto) name() { return get<position, I...>(*this); } \
    template <int... I> constexpr decltype(auto) name() const { return get<position, I...>(*this); }
    OPUS_PART(shape, 0)
    OPUS_PART(stride, 1)
    OPUS_PART(coord, 2)
#undef OPUS_PART

    // The offset at these open coordinates: a number<> if everything is constant.
    template <typename... Y> OPUS_INLINE constexpr auto operator()(Y... y) const {
        constexpr index_t width = has_coord ? (0 + ... + impl::issue_width<Y>) : 0, scale = width ? width : 1;
        constexpr bool is_fixed = __is_empty(Stride) && __is_empty(Coord);
        if constexpr ((false || ... || (impl::traits<Y>::is == impl::kind::tuple))) {
            return impl::call_unpacked(*this, y..., impl::iota<impl::traits<Y>::length>{}...);
        } else if constexpr (!impl::coordinates<geometry, sizeof...(Y)>::apply) {
            if constexpr (is_fixed) return number<geometry::origin({}, {})>{};
            else return origin();
        } else if constexpr (is_fixed && (__is_empty(Y) && ...)) {
            return number<geometry::template constant_offset<scale, Y...>>{};
        } else {
            return offset_at<scale>(OPUS_INTEGER(Y, y)...);
        }
    }

    OPUS_INLINE constexpr auto origin() const {
        return geometry::origin(OPUS_STRIDE_OF(*this, layout), OPUS_COORD_OF(*this, layout));
    }
    template <index_t last_scale, typename... Y> OPUS_INLINE constexpr auto offset_at(Y... y) const {
        return origin() + geometry::template displacement<last_scale>(OPUS_STRIDE_OF(*this, layout), y...);
    }
};

// A layout plus an offset that can move at run time.
template <typename Layout> struct layout_linear : remove_cvref_t<Layout> {
    using base = __remove_cvref(Layout);

    OPUS_INLINE constexpr explicit layout_linear(const base& u) : base(u) {}
    constexpr layout_linear(const typename base::Shape& shape, const typename base::Stride& stride,
                            const typename base::Coord& coord = {})
        : base(shape, stride, coord) {}

    template <typename... Y> OPUS_INLINE constexpr auto operator()(Y... y) const {
        // The first branch is the second's common case, without a further instantiation for each call.
        if constexpr (sizeof...(Y) == base::geometry::open_rank &&
                      ((impl::is_constant<Y> && !impl::issue_width<Y>) && ...)) {
            return linear_offset + base::template offset_at<1>(impl::constant_value<Y>...);
        } else {
            const auto offset = base::operator()(y...);
            return linear_offset + OPUS_INTEGER(__remove_cv(decltype(offset)), offset);
        }
    }

    OPUS_INLINE constexpr void inc(index_t offset) { linear_offset += offset; }
    OPUS_INLINE constexpr layout_linear& operator+=(index_t offset) {
        linear_offset += offset;
        return *this;
    }
    OPUS_INLINE constexpr layout_linear operator+(index_t offset) const {
        layout_linear moved = *this;
        moved.linear_offset += offset;
        return moved;
    }

    index_t linear_offset = 0;
};

// What `layout + number<N>{}` gives. With the offset in the type, tr_load can make it an instruction's immediate.
template <typename Layout, index_t N> struct layout_shifted : remove_cvref_t<Layout> {
    using base = __remove_cvref(Layout);

    OPUS_INLINE constexpr layout_shifted(const base& u) : base(u) {}
    constexpr layout_shifted(const typename base::Shape& shape, const typename base::Stride& stride,
                             const typename base::Coord& coord = {})
        : base(shape, stride, coord) {}

    template <typename... Y> OPUS_INLINE constexpr auto operator()(Y... y) const { return base::operator()(y...) + N; }

    OPUS_INLINE constexpr layout_shifted& operator+=(index_t offset) {
        base::inc(offset);
        return *this;
    }
    OPUS_INLINE constexpr layout_shifted operator+(index_t offset) const { return base::operator+(offset); }
};

template <index_t cached_vec, typename Layout> struct layout_cached;

namespace impl {
// `caching` is make_layout's cached_vec.
template <typename Unshifted, index_t Caching, index_t Shift> struct layout_traits {
    static constexpr int is = kind::layout;
    static constexpr index_t length = 1, caching = Caching, shift = Shift;
    using element = Unshifted;
};
template <typename N, typename S, typename C> struct traits<layout<N, S, C>> : layout_traits<layout<N, S, C>, -1, 0> {};
template <typename L> struct traits<layout_linear<L>> : layout_traits<layout_linear<L>, 0, 0> {};
template <index_t vec, typename L>
struct traits<layout_cached<vec, L>> : layout_traits<layout_cached<vec, L>, vec, 0> {};
template <typename L, index_t N>
struct traits<layout_shifted<L, N>> : layout_traits<__remove_cvref(L), traits_of<L>::caching, N> {};
}  // namespace impl

template <typename T> struct is_layout : bool_constant<impl::traits<T>::is == impl::kind::layout> {};
template <typename T> inline constexpr bool is_layout_v = is_layout<__remove_cvref(T)>::value;

template <typename Layout> struct layout_shift_traits {
    using base = typename impl::traits<Layout>::element;
    static constexpr index_t value = impl::traits<Layout>::shift;
};

template <typename Layout, index_t N, index_t shift = impl::traits<Layout>::shift>
OPUS_INLINE constexpr auto operator+(const Layout& u, number<N>) {
    using unshifted = typename impl::traits<Layout>::element;
    if constexpr (N == 0) return u;
    else return layout_shifted<unshifted, shift + N>(static_cast<const unshifted&>(u));
}

// cached_vec picks the kind: below 0 a plain layout, 0 a layout_linear, above 0 a layout_cached for that width.
template <index_t cached_vec = 0, typename Shape, typename Stride, typename Coord = false_type,
          std::enable_if_t<impl::traits<Shape>::is != impl::kind::other, bool> = true>
OPUS_INLINE constexpr auto make_layout(const Shape& shape, const Stride& stride, const Coord& coord = {}) {
    namespace kind = impl::kind;
    using impl::traits;
    static_assert(
        traits<Stride>::is != kind::other && (traits<Coord>::is != kind::other || __is_same(Coord, false_type)),
        "make_layout: the strides and the coord must be tuples");
    if constexpr (traits<Shape>::is == kind::tuple && traits<Stride>::is <= kind::tuple &&
                  traits<Stride>::is != kind::seq &&
                  (traits<Coord>::is == kind::tuple || traits<Coord>::is == kind::other)) {
        using plain = layout<Shape, Stride, Coord>;
        const auto u = __builtin_bit_cast(
            plain, (typename plain::leaves{
                       {OPUS_STORED(Shape, shape)}, {OPUS_STORED(Stride, stride)}, {OPUS_STORED(Coord, coord)}}));
        if constexpr (cached_vec < 0) return u;
        else if constexpr (cached_vec == 0) return layout_linear<plain>(u);
        else return layout_cached<cached_vec, plain>(u);
    } else {
        return opus::make_layout<cached_vec>(impl::as_tuple(shape), impl::as_tuple(stride), impl::as_tuple(coord));
    }
}

// A dense layout, with or without a coordinate.
template <index_t cached_vec = 0, typename Shape, typename Coord = false_type>
OPUS_INLINE constexpr auto make_layout_packed(const Shape& shape, const Coord& coord = {}) {
    return opus::make_layout<cached_vec>(shape, opus::packed_shape_to_stride(shape), coord);
}

// A dense layout, from its shape or from the extents one by one.
template <index_t cached_vec = 0, typename First, typename... Rest,
          std::enable_if_t<sizeof...(Rest) == 0 || impl::traits<First>::is == impl::kind::other, bool> = true>
constexpr auto make_layout(const First& first, const Rest&... rest) {
    if constexpr (impl::traits<First>::is == impl::kind::other)
        return opus::make_layout_packed<cached_vec>(opus::make_tuple(first, rest...));
    else return opus::make_layout_packed<cached_vec>(first);
}

// One thread's part of a tensor whose layout is `whole`.
template <index_t cached_vec = 0, typename Layout, typename Dims, typename Shape, typename Coord>
constexpr auto partition_layout(const Layout& whole, const Dims& dims, const Shape& shape, const Coord& p_coord) {
    return opus::make_layout<cached_vec>(shape, opus::unfold_x_stride(dims, shape, whole.stride()),
                                         opus::unfold_p_coord(dims, p_coord));
}

template <typename Layout, typename Coord> constexpr auto coord_to_linear(const Layout& u, const Coord& coord) {
    return opus::embed(u.stride(), coord);
}

}  // namespace opus
