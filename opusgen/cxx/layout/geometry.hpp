// The arithmetic behind every layout, as folds over its axes: one function for each question, none for each axis.
#pragma once
#include "core/tuple_algebra.hpp"

namespace opus::impl {

// Offsets wrap at 32 bits, as the hardware's do. The checked build widens them so that it can see that happen.
using offset_t = choose<OPUS_CHECKED != 0, long_index_t, index_t>;
using wrapping_offset_t = choose<OPUS_CHECKED != 0, unsigned long long, unsigned>;

// The last coordinate that a predicate gets, where a row takes several issues. Its value counts issues of Width
// elements, and a layout called with it knows to scale it.
template <index_t Issue, index_t Width> struct issue_index : number<Issue> {};
template <index_t Issue, index_t Width> inline constexpr bool is_constant<issue_index<Issue, Width>> = true;
template <index_t Issue, index_t Width> inline constexpr index_t constant_value<issue_index<Issue, Width>> = Issue;
template <typename T> inline constexpr index_t issue_width = 0;
template <index_t Issue, index_t Width> inline constexpr index_t issue_width<issue_index<Issue, Width>> = Width;

// N, S and C are the types of each axis's extent, stride and fixed coordinate. Open lists the axes that a call gives
// coordinates for, and OpenS their strides' types.
template <typename Shape, typename Stride, typename Coord, typename Axes, typename OpenAxes,
          typename = types_at<Stride, OpenAxes>>
struct geometry;
template <typename... N, typename... S, typename... C, index_t... Axis, index_t... Open, typename... OpenS>
struct geometry<tuple<N...>, tuple<S...>, tuple<C...>, indices<index_t, Axis...>, indices<index_t, Open...>,
                tuple<OpenS...>> {
    using stride_t = tuple<S...>;
    using coord_t = tuple<C...>;
    static constexpr index_t open_rank = sizeof...(Open),
                             last_open = 63 - __builtin_clzll((1ull | ... | (1ull << Open)));
    // Of the last open axis. 0 if it is not a constant, or if there is no such axis.
    static constexpr index_t last_stride = constant_value<__type_pack_element<open_rank, void, OpenS...>>;

    template <index_t last_scale, typename... Y>
    static constexpr index_t constant_offset =
        (0 + ... + (constant_value<S> * constant_value<C>)) +
        (0 + ... + (constant_value<OpenS> * constant_value<Y> * (Open == last_open ? last_scale : 1)));

    OPUS_INLINE static constexpr auto origin(const stride_t& stride, const coord_t& coord) {
        return (0 + ... + (OPUS_INTEGER_AT(stride, Axis, S) * OPUS_INTEGER_AT(coord, Axis, C)));
    }

    template <index_t last_scale, typename... Y>
    OPUS_INLINE static constexpr auto displacement(const stride_t& stride, Y... y) {
        return (0 + ... + (OPUS_INTEGER_AT(stride, Open, OpenS) * (y * (Open == last_open ? last_scale : 1))));
    }

    // A thread's elements are numbered along the open axes, the last running fastest. These give their extents, and
    // how far apart neighbours along each are in that numbering.
    static constexpr index_t extents[] = {(__is_same(C, underscore) ? constant_value<N> : 1)..., 1};
    template <index_t axis> static constexpr index_t extent = extents[axis];
    template <index_t axis> static constexpr index_t span = product(extents, axis + 1, sizeof...(N));
    using open_shape = tuple<__type_pack_element<Open, N...>...>;

    template <index_t last_scale, typename... Y> OPUS_INLINE static constexpr index_t element_at(Y... y) {
        return (0 + ... + (index_t(y) * (Open == last_open ? last_scale : span<Open>)));
    }

    // How far an element lies from the origin: the part that constant strides give, and the rest. Along the last axis
    // an element counts Bits / 8.
#define OPUS_STEPS index_t(element / span<Open> % extent<Open> * (Open == last_open ? Bits : 8) / 8)
    static constexpr bool has_variable_stride = !(__is_empty(OpenS) && ...);
    template <index_t Bits = 8> OPUS_INLINE static constexpr index_t constant_distance(unsigned element) {
        return (0 + ... + (constant_value<OpenS> * OPUS_STEPS));
    }
    template <index_t Bits = 8>
    OPUS_INLINE static constexpr auto variable_distance(const stride_t& stride, unsigned element) {
        return (0 + ... +
                __builtin_choose_expr(__is_empty(OpenS), 0, OPUS_INTEGER_AT(stride, Open, OpenS) * OPUS_STEPS));
    }
#undef OPUS_STEPS
    template <index_t Bits = 8>
    OPUS_INLINE static constexpr index_t distance(const stride_t& stride, unsigned element) {
        return variable_distance<Bits>(stride, element) + constant_distance<Bits>(element);
    }
};

// A layout without a coordinate leaves every axis open.
template <typename Shape, typename Coord> struct full_coord {
    using type = Coord;
};
template <typename... N> struct full_coord<tuple<N...>, false_type> {
    using type = tuple<choose<true, underscore, N>...>;
};

template <typename Shape, typename Stride, typename Coord, typename Full = typename full_coord<Shape, Coord>::type>
using geometry_for =
    geometry<Shape, Stride, Full, iota<traits<Shape>::length>, typename set_bits<positions_of<underscore, Full>>::type>;

}  // namespace opus::impl
