// Splitting a tensor's axes into finer ones, each spread over threads (p_dim) or held within a thread (y_dim).
// `dims` has a group of these tags for each axis of the tensor; `shape` has an extent for each tag.
#pragma once
#include "core/tuple_algebra.hpp"

namespace opus {

struct p_dim {};
struct y_dim {};

namespace impl {

// A seq, an array or a vector as a tuple.
template <typename C> constexpr auto as_tuple(const C& container) {
    if constexpr (OPUS_IS(C, tuple) || OPUS_IS(C, other)) return container;
    else if constexpr (OPUS_IS(C, seq)) return opus::to_tuple(container);
    else return opus::flatten_tuple(container);
}

// A shape whose axes fall into groups of the given lengths. Within a group they are packed.
template <typename Shape, typename Axes, int... Length> struct grouping;
template <typename... N, int... Axis, int... Length> struct grouping<tuple<N...>, indices<int, Axis...>, Length...> {
    static_assert(sizeof...(N) == (0 + ... + Length), "the shape needs one extent for each p_dim and y_dim");
    static constexpr int lengths[] = {Length..., __INT_MAX__}, extents[] = {constant_value<N>..., 1};
    using groups = indices<int, part_holding(lengths, Axis)...>;
    using factors = indices<int, product(extents, Axis + 1, part_end(lengths, Axis))...>;

    // For a shape with extents known only at run time.
    template <typename X> static constexpr auto strides(const tuple<N...>& shape, const X& x_stride) {
        return opus::make_tuple(get<0>(opus::reduce_tuple_mul(
            opus::concat_tuple(impl::select<Axis + 1>(shape, iota<part_end(lengths, Axis) - Axis - 1>{}),
                               opus::make_tuple(get<part_holding(lengths, Axis)>(x_stride)))))...);
    }
};

// Fine axis by fine axis: the stride of tensor axis Group, whose type is X, times a constant Factor.
template <typename Stride, typename Groups, typename Factors, typename = types_at<Stride, Groups>> struct scaling;
template <typename Stride, int... Group, int... Factor, typename... X>
struct scaling<Stride, indices<int, Group...>, indices<int, Factor...>, tuple<X...>> {
    using type =
        tuple<choose<__is_empty(X), number<Factor * constant_value<X>>, decltype(1 * OPUS_INTEGER(X, X{}))>...>;

    OPUS_INLINE static constexpr type of(const Stride& x_stride) {
        return __builtin_bit_cast(
            type, (typename type::base{{OPUS_STORED(X, Factor * OPUS_INTEGER_AT(x_stride, Group, X))}...}));
    }
};

// Fine axis by fine axis: a p_dim takes coordinate Source, whose type is C. A y_dim reads position 0 and drops it.
template <position_mask Spread, typename Axes> struct spread_sources;
template <position_mask Spread, int... Axis> struct spread_sources<Spread, indices<int, Axis...>> {
    using type = indices<int, (Spread >> Axis & 1 ? set_bits_below(Spread, Axis) : 0)...>;
};
template <typename Coord, typename Tags, typename Sources, typename = types_at<Coord, Sources>> struct spreading;
template <typename Coord, typename... Tag, int... Source, typename... C>
struct spreading<Coord, tuple<Tag...>, indices<int, Source...>, tuple<C...>> {
    using type = tuple<choose<__is_same(Tag, p_dim), C, underscore>...>;

    OPUS_INLINE static constexpr type of(const Coord& coord) {
        return __builtin_bit_cast(type, (typename type::base{{__builtin_choose_expr(
                                            __is_same(Tag, p_dim), OPUS_LEAF(coord, Source, C), nothing{})}...}));
    }
};

template <typename Shape, typename Axes> struct packed_strides;
template <typename... N, int... Axis> struct packed_strides<tuple<N...>, indices<int, Axis...>> {
    static constexpr int extents[] = {constant_value<N>..., 1};
    using type = tuple<number<product(extents, Axis + 1, sizeof...(N))>...>;
};

template <typename Shape, int... Length, int... Group>
constexpr auto regroup(const Shape& shape, indices<int, Length...>, indices<int, Group...>) {
    static_assert(Shape::size() == (0 + ... + Length), "unflatten_shape: the shape needs one extent for each dim");
    constexpr int lengths[] = {Length..., 0};
    return opus::make_tuple(impl::select<part_start(lengths, Group)>(shape, iota<Length>{})...);
}

}  // namespace impl

// The strides of a dense tensor whose last axis runs fastest: (4, 8, 16) gives (128, 16, 1).
template <typename Shape> OPUS_INLINE constexpr auto packed_shape_to_stride(const Shape& shape) {
    constexpr int rank = impl::traits<Shape>::length;
    if constexpr (!OPUS_IS(Shape, tuple)) {
        static_assert(!OPUS_IS(Shape, other), "a shape must be a tuple or a seq");
        return opus::packed_shape_to_stride(impl::as_tuple(shape));
    } else if constexpr (__is_empty(Shape)) {
        return typename impl::packed_strides<Shape, impl::iota<rank>>::type{};
    } else {
        return impl::grouping<Shape, impl::iota<rank>, rank>::strides(shape, tuple<number<1>>{});
    }
}

// A stride for each fine axis, from a stride for each axis of the tensor.
template <typename... Group, typename Shape, typename Stride>
OPUS_INLINE constexpr auto unfold_x_stride(const tuple<Group...>& dims, const Shape& shape, const Stride& x_stride) {
    static_assert(impl::traits<Stride>::length == sizeof...(Group),
                  "unfold_x_stride: give one stride for each group of dims");
    if constexpr (OPUS_IS(Shape, seq) || !OPUS_IS(Stride, tuple)) {
        return opus::unfold_x_stride(dims, impl::as_tuple(shape), opus::explode_tuple(impl::as_tuple(x_stride)));
    } else {
        using axes = impl::grouping<Shape, impl::iota<impl::traits<Shape>::length>, impl::traits<Group>::length...>;
        if constexpr (!__is_empty(Shape)) {
            return axes::strides(shape, x_stride);
        } else {
            using scaled = impl::scaling<Stride, typename axes::groups, typename axes::factors>;
            if constexpr (__is_empty(Stride)) return typename scaled::type{};
            else return scaled::of(x_stride);
        }
    }
}

// Puts a thread's coordinates at the p_dims and leaves the y_dims open: ((p, y), (y, p)) and (a, b) give (a, _, _, b).
template <typename Dims, typename Coord>
OPUS_INLINE constexpr auto unfold_p_coord(const Dims& dims, const Coord& coord) {
    using tags = typename impl::flattened<Dims>::type;
    constexpr impl::position_mask spread = impl::positions_of<p_dim, tags>;
    if constexpr (__builtin_popcountll(spread) != impl::traits<Coord>::length) {
        static_assert(impl::never<Coord>, "unfold_p_coord: give one coordinate for each p_dim");
    } else if constexpr (!OPUS_IS(Coord, tuple)) {
        return opus::unfold_p_coord(dims, opus::explode_tuple(impl::as_tuple(coord)));
    } else if constexpr (spread == 0) {
        return opus::make_repeated_tuple<impl::traits<tags>::length>(_);
    } else {
        using sources = typename impl::spread_sources<spread, impl::iota<impl::traits<tags>::length>>::type;
        return impl::spreading<Coord, tags, sources>::of(coord);
    }
}

// The extents whose tag is a Target.
template <typename Shape, typename Dims, typename Target>
OPUS_INLINE constexpr auto pickup_shape(const Shape& shape, const Dims& dims, Target target) {
    using tags = typename impl::flattened<Dims>::type;
    static_assert(impl::traits<Shape>::length == impl::traits<tags>::length,
                  "pickup_shape: the shape needs one extent for each dim");
    if constexpr (OPUS_IS(Shape, seq)) return opus::pickup_shape(opus::to_tuple(shape), dims, target);
    else return impl::select(shape, typename impl::set_bits<impl::positions_of<Target, tags>>::type{});
}

// Groups a shape as `dims` is grouped.
template <typename Shape, typename... Group>
constexpr auto unflatten_shape(const Shape& shape, const tuple<Group...>&) {
    return impl::regroup(impl::as_tuple(shape), impl::indices<int, impl::traits<Group>::length...>{},
                         impl::iota<sizeof...(Group)>{});
}

}  // namespace opus
