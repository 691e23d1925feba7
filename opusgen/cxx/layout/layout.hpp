// A layout maps coordinates to an offset. It has a shape, strides, and a coordinate whose underscores stay open.
#pragma once
#include "layout/dims.hpp"
#include "layout/geometry.hpp"

namespace opus {

namespace impl {
template <typename Layout, typename Tuple, int... I>
OPUS_INLINE constexpr auto call_unpacked(const Layout& u, const Tuple& y, indices<int, I...>) {
    return u(get<I>(y)...);
}

// The bytes of a layout_linear or a layout_cached, as an aggregate: filling that instantiates no constructor.
template <typename Leaves, typename Offset = int> struct with_offset {
    [[no_unique_address]] Leaves leaves;
    Offset offset;
};
}  // namespace impl

// The coordinates `y` of a call, of types Y, as built-in integers that count elements.
#define OPUS_COORDINATES __builtin_choose_expr(__is_empty(Y), +impl::coordinate<Y, !__is_same(Coord, false_type)>, y)...

template <typename Shape_, typename Stride_, typename Coord_ = false_type>
struct layout : tuple<__remove_cvref(Shape_), __remove_cvref(Stride_), __remove_cvref(Coord_)> {
    using Shape = __remove_cvref(Shape_);
    using Stride = __remove_cvref(Stride_);
    using Coord = __remove_cvref(Coord_);
    using base = tuple<Shape, Stride, Coord>;
    using open = impl::opening<Shape, Coord>;
    using axes = typename Shape::positions;
    static_assert(__is_same(typename Stride::positions, axes),
                  "a layout needs one stride for each extent of its shape");
    static_assert(__is_same(typename open::coord::positions, axes),
                  "a layout's coord needs one entry for each extent of its shape");
    using geometry = impl::geometry<base, typename open::coord, axes, typename open::axes, typename open::shape,
                                    impl::types_at<Stride, typename open::axes>>;
    static constexpr int rank = Shape::size(), coord_rank = rank - impl::count_of<underscore, Coord>;

    OPUS_INLINE constexpr layout(const Shape& shape, const Stride& stride, const Coord& coord = {})
        : base(shape, stride, coord) {}

    // shape() is the whole tuple, and shape<I>() one extent.
    template <int... I> constexpr decltype(auto) shape() { return get<0, I...>(*this); }
    template <int... I> constexpr decltype(auto) shape() const { return get<0, I...>(*this); }
    template <int... I> constexpr decltype(auto) stride() { return get<1, I...>(*this); }
    template <int... I> constexpr decltype(auto) stride() const { return get<1, I...>(*this); }
    template <int... I> constexpr decltype(auto) coord() { return get<2, I...>(*this); }
    template <int... I> constexpr decltype(auto) coord() const { return get<2, I...>(*this); }

    // The offset at these open coordinates, or at a tuple of them: a number<> if everything is constant.
    template <typename... Y> OPUS_INLINE constexpr auto operator()(Y... y) const {
        if constexpr ((OPUS_IS(Y, tuple) || ...)) {
            return impl::call_unpacked(*this, y..., typename Y::positions{}...);
        } else if constexpr (__is_empty(Stride) && __is_empty(Coord) && (__is_empty(Y) && ...)) {
            return number<geometry::offset({}, impl::coordinate<Y, !__is_same(Coord, false_type)>...)>{};
        } else {
            return geometry::offset(*this, OPUS_COORDINATES);
        }
    }
};

// A shape or strides spelled as a seq become a tuple.
template <int... N, typename S, typename C> struct layout<seq<N...>, S, C> : layout<tuple<number<N>...>, S, C> {
    constexpr layout(seq<N...>, const S& stride, const C& coord = {})
        : layout<tuple<number<N>...>, S, C>({}, stride, coord) {}
};
template <typename... N, int... S, typename C>
struct layout<tuple<N...>, seq<S...>, C> : layout<tuple<N...>, tuple<number<S>...>, C> {
    constexpr layout(const tuple<N...>& shape, seq<S...>, const C& coord = {})
        : layout<tuple<N...>, tuple<number<S>...>, C>(shape, {}, coord) {}
};

// A layout plus an offset that can move at run time.
template <typename Layout> struct layout_linear : remove_cvref_t<Layout> {
    using base = __remove_cvref(Layout);
    using Coord = typename base::Coord;

    OPUS_INLINE constexpr explicit layout_linear(const base& u) : base(u) {}
    template <typename Extents = typename base::Shape, typename Steps = typename base::Stride>
    constexpr layout_linear(const Extents& shape, const Steps& stride, const typename base::Coord& coord = {})
        : base(shape, stride, coord) {}

    template <typename... Y> OPUS_INLINE constexpr auto operator()(Y... y) const {
        if constexpr ((OPUS_IS(Y, tuple) || ...)) return impl::call_unpacked(*this, y..., typename Y::positions{}...);
        else return linear_offset + base::geometry::offset(*this, OPUS_COORDINATES);
    }

    OPUS_INLINE constexpr void inc(int offset) { linear_offset += offset; }
    OPUS_INLINE constexpr layout_linear& operator+=(int offset) {
        linear_offset += offset;
        return *this;
    }
    // A bit cast is a copy that needs no copy constructor, of which each base and member would have its own.
    OPUS_INLINE constexpr layout_linear operator+(int offset) const {
        auto moved = __builtin_bit_cast(layout_linear, *this);
        moved.linear_offset += offset;
        return __builtin_bit_cast(layout_linear, moved);
    }

    int linear_offset = 0;
};
#undef OPUS_COORDINATES

// What `layout + number<N>{}` gives. With the offset in the type, tr_load can make it an instruction's immediate.
template <typename Layout, int N> struct layout_shifted : remove_cvref_t<Layout> {
    using base = __remove_cvref(Layout);

    OPUS_INLINE constexpr layout_shifted(const base& u) : base(u) {}
    template <typename Extents = typename base::Shape, typename Steps = typename base::Stride>
    constexpr layout_shifted(const Extents& shape, const Steps& stride, const typename base::Coord& coord = {})
        : base(shape, stride, coord) {}

    template <typename... Y> OPUS_INLINE constexpr auto operator()(Y... y) const { return base::operator()(y...) + N; }

    OPUS_INLINE constexpr layout_shifted& operator+=(int offset) {
        base::inc(offset);
        return *this;
    }
    OPUS_INLINE constexpr layout_shifted operator+(int offset) const { return base::operator+(offset); }
};

template <int cached_vec, typename Layout> struct layout_cached;
template <int vec, typename Layout> inline constexpr auto layout_to_offsets(const Layout& u);

namespace impl {
template <typename Kind, typename Unshifted, int Shift = 0> struct layout_traits : traits_are<Kind, 1, Unshifted> {
    static constexpr int shift = Shift;
};
template <typename N, typename S, typename C>
struct traits<layout<N, S, C>> : layout_traits<kind::plain_layout, layout<N, S, C>> {};
template <typename L> struct traits<layout_linear<L>> : layout_traits<kind::linear_layout, layout_linear<L>> {};
template <int vec, typename L>
struct traits<layout_cached<vec, L>> : layout_traits<kind::cached_layout, layout_cached<vec, L>> {};
template <typename L, int N>
struct traits<layout_shifted<L, N>> : layout_traits<kind::shifted_layout, __remove_cvref(L), N> {};
}  // namespace impl

template <typename T> struct is_layout : bool_constant<OPUS_IS(T, layout)> {};
template <typename T> inline constexpr bool is_layout_v = is_layout<__remove_cvref(T)>::value;

template <typename Layout> struct layout_shift_traits : number<0> {
    using base = Layout;
};
template <typename Layout, int N> struct layout_shift_traits<layout_shifted<Layout, N>> : number<N> {
    using base = __remove_cvref(Layout);
};

template <typename Layout, int N, int shift = impl::traits<Layout>::shift>
OPUS_INLINE constexpr auto operator+(const Layout& u, number<N>) {
    using shifted = layout_shifted<typename impl::traits<Layout>::element, shift + N>;
    return __builtin_bit_cast(__type_pack_element<N == 0, shifted, Layout>, u);
}

// cached_vec picks the kind: below 0 a plain layout, 0 a layout_linear, above 0 a layout_cached for that width.
template <int cached_vec = 0, typename Shape, typename Stride, typename Coord = false_type,
          typename = typename impl::traits<Shape>::is::container>
OPUS_INLINE constexpr auto make_layout(const Shape& shape, const Stride& stride, const Coord& coord = {}) {
    if constexpr (OPUS_IS(Shape, tuple) && OPUS_IS(Stride, tuple) &&
                  (__is_same(Coord, false_type) || OPUS_IS(Coord, tuple))) {
        using plain = layout<Shape, Stride, Coord>;
        using leaves = typename plain::leaves;
        const impl::with_offset<leaves> u{{{OPUS_STORED(Shape, shape)},
                                           {OPUS_STORED(Stride, __builtin_bit_cast(Stride, stride))},
                                           {OPUS_STORED(Coord, __builtin_bit_cast(Coord, coord))}},
                                          0};
        if constexpr (cached_vec == 0) {
            return __builtin_bit_cast(layout_linear<plain>, u);
        } else if constexpr (cached_vec < 0) {
            return __builtin_bit_cast(plain, u.leaves);
        } else {
            using cached = layout_cached<cached_vec, plain>;
            const impl::with_offset<leaves, decltype(cached::offsets)> both{
                __builtin_bit_cast(leaves, u.leaves),
                opus::layout_to_offsets<cached_vec>(__builtin_bit_cast(plain, u.leaves))};
            return __builtin_bit_cast(cached, both);
        }
    } else if constexpr (OPUS_IS(Stride, container) && (__is_same(Coord, false_type) || OPUS_IS(Coord, container))) {
        return opus::make_layout<cached_vec>(impl::as_tuple(shape), impl::as_tuple(stride), impl::as_tuple(coord));
    } else {
        static_assert(impl::never<Stride>, "make_layout: the strides and the coord must be tuples");
    }
}

// A dense layout, with or without a coordinate.
template <int cached_vec = 0, typename Shape, typename Coord = false_type>
OPUS_INLINE constexpr auto make_layout_packed(const Shape& shape, const Coord& coord = {}) {
    return opus::make_layout<cached_vec>(shape, opus::packed_shape_to_stride(shape), coord);
}

// A dense layout, from its shape or from the extents one by one.
template <int cached_vec = 0, typename First, typename... Rest,
          typename = char[sizeof...(Rest) && OPUS_IS(First, container) ? -1 : 1]>
constexpr auto make_layout(const First& first, const Rest&... rest) {
    if constexpr (OPUS_IS(First, container)) return opus::make_layout_packed<cached_vec>(first);
    else return opus::make_layout_packed<cached_vec>(opus::make_tuple(first, rest...));
}

// One thread's part of a tensor whose layout is `whole`.
template <int cached_vec = 0, typename Layout, typename Dims, typename Shape, typename Coord>
constexpr auto partition_layout(const Layout& whole, const Dims& dims, const Shape& shape, const Coord& p_coord) {
    return opus::make_layout<cached_vec>(shape, opus::unfold_x_stride(dims, shape, whole.stride()),
                                         opus::unfold_p_coord(dims, p_coord));
}

template <typename Layout, typename Coord> constexpr auto coord_to_linear(const Layout& u, const Coord& coord) {
    return opus::embed(u.stride(), coord);
}

}  // namespace opus
