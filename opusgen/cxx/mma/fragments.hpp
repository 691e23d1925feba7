// How an operand is dealt out to lanes (p dims) and to the registers of a lane (y dims), and the layouts that follow.
#pragma once
#include "layout/layout.hpp"

namespace opus::impl::mma {

// Where a shape and its dims do not say all. Positions count the shape's dims, and -1 is none.
//   wrapped   lanes repeat the data, so this coordinate counts modulo its extent
//   reversed  this coordinate's bits count from the top down
//   hoisted   in the registers this dim comes second, though the shape has it further back
template <int wrapped_ = -1, int reversed_ = -1, int hoisted_ = -1> struct quirks {
    static constexpr int wrapped = wrapped_, reversed = reversed_, hoisted = hoisted_;
};

template <index_t extent, typename Dim> struct part;
template <typename... Parts> struct axis;

template <typename Rows, typename Columns, typename Quirks> struct fragment;
template <index_t... row, typename... RowDim, index_t... column, typename... ColumnDim, typename Quirks>
struct fragment<axis<part<row, RowDim>...>, axis<part<column, ColumnDim>...>, Quirks> {
    using shape = tuple<number<row>..., number<column>...>;
    using dim = tuple<tuple<RowDim...>, tuple<ColumnDim...>>;
    using quirk = Quirks;
};

// The dim of the shape that stands at `position` once `hoisted` has moved forward.
template <typename Int> constexpr int before_hoisting(Int position, int hoisted) {
    return position == 0 || position > hoisted ? position : position == 1 ? hoisted : position - 1;
}

template <typename Quirks, int position, index_t extent, typename X>
OPUS_INLINE OPUS_D constexpr auto lane_coordinate(X x) {
    if constexpr (position == Quirks::wrapped) return index_t(x) & (extent - 1);
    else if constexpr (position == Quirks::reversed)
        return index_t(__builtin_bitreverse32(index_t(x)) >> __builtin_clz(extent - 1));
    else return x;
}

template <index_t cached_vec, typename Quirks, index_t... extent, typename Stride, typename Coord, index_t... position>
OPUS_INLINE OPUS_D constexpr auto quirky_layout(tuple<number<extent>...>, const Stride& stride, const Coord& coord,
                                                seq<position...>) {
    constexpr index_t extents[] = {extent...}, from[] = {before_hoisting(position, Quirks::hoisted)...};
    return opus::make_layout<cached_vec>(
        tuple<number<extents[from[position]]>...>{}, opus::make_tuple(opus::get<from[position]>(stride)...),
        opus::make_tuple(
            lane_coordinate<Quirks, from[position], extents[from[position]]>(opus::get<from[position]>(coord))...));
}

template <typename Shape, typename Dim> struct packed;
template <index_t... extent, typename... RowDim, typename ColumnDims>
struct packed<tuple<number<extent>...>, tuple<tuple<RowDim...>, ColumnDims>> {
    OPUS_H_D static constexpr index_t columns() {
        index_t product = 1, position = 0;
        return ((product *= position++ < index_t(sizeof...(RowDim)) ? 1 : extent), ...), product;
    }
    using stride = tuple<number<columns()>, number<1>>;
};

// With every coordinate still open.
template <index_t cached_vec, typename Shape, typename Dim, typename Quirks,
          typename Stride = typename packed<Shape, Dim>::stride>
OPUS_INLINE OPUS_D constexpr auto operand_layout(const Stride& stride = {}) {
    OPUS_REQUIRE(Quirks::reversed < 0, "the rows of this wmma's C on " OPUS_ARCH_NAME
                                       " do not follow its lanes in "
                                       "order; give layout_c or partition_layout_c the lane's coordinates");
    return opus::make_layout<cached_vec>(Shape{}, opus::unfold_x_stride(Dim{}, Shape{}, stride));
}

// From the strides of the rows and the columns, and a coordinate for each p dim.
template <index_t cached_vec, typename Shape, typename Dim, typename Quirks, typename Stride, typename Coord>
OPUS_INLINE OPUS_D constexpr auto operand_layout(const Stride& stride, const Coord& coord) {
    if constexpr (!is_tuple_v<Stride>)
        return mma::operand_layout<cached_vec, Shape, Dim, Quirks>(opus::make_tuple(stride, coord));
    else if constexpr (__is_same(Quirks, quirks<>))
        return opus::make_layout<cached_vec>(Shape{}, opus::unfold_x_stride(Dim{}, Shape{}, stride),
                                             opus::unfold_p_coord(Dim{}, coord));
    else
        return mma::quirky_layout<cached_vec, Quirks>(Shape{}, opus::unfold_x_stride(Dim{}, Shape{}, stride),
                                                      opus::unfold_p_coord(Dim{}, coord),
                                                      make_index_seq<Shape::size()>{});
}

}  // namespace opus::impl::mma

#define OPUS_IMPL_LAYOUT_API(X, ...)                                                                                \
    using quirks_##X = __VA_ARGS__;                                                                                 \
    OPUS_INLINE OPUS_D static constexpr auto y_shape_##X() {                                                        \
        return opus::pickup_shape(shape_##X(), dim_##X(), opus::y_dim{});                                           \
    }                                                                                                               \
    OPUS_INLINE OPUS_D static constexpr auto p_shape_##X() {                                                        \
        return opus::pickup_shape(shape_##X(), dim_##X(), opus::p_dim{});                                           \
    }                                                                                                               \
    template <opus::index_t cached_vec = 0> OPUS_INLINE OPUS_D static constexpr auto y_layout_##X() {               \
        return opus::make_layout<cached_vec>(y_shape_##X());                                                        \
    }                                                                                                               \
    template <opus::index_t cached_vec = 0, typename... Ts>                                                         \
    OPUS_INLINE OPUS_D static constexpr auto layout_##X(const Ts&... given) {                                       \
        return opus::impl::mma::operand_layout<cached_vec, decltype(shape_##X()), decltype(dim_##X()), quirks_##X>( \
            given...);                                                                                              \
    }                                                                                                               \
    template <opus::index_t cached_vec = 0, typename Coord>                                                         \
    OPUS_INLINE OPUS_D static constexpr auto layout_##X##_packed(const Coord& coord) {                              \
        using shape = decltype(shape_##X());                                                                        \
        using dim = decltype(dim_##X());                                                                            \
        return opus::impl::mma::operand_layout<cached_vec, shape, dim, quirks_##X>(                                 \
            typename opus::impl::mma::packed<shape, dim>::stride{}, coord);                                         \
    }
#define OPUS_IMPL_SHAPE_API                                                                                  \
    template <typename S, typename D> OPUS_INLINE OPUS_D static constexpr auto y_shape(const S&, const D&) { \
        return opus::pickup_shape(S{}, D{}, opus::y_dim{});                                                  \
    }                                                                                                        \
    template <typename S, typename D> OPUS_INLINE OPUS_D static constexpr auto p_shape(const S&, const D&) { \
        return opus::pickup_shape(S{}, D{}, opus::p_dim{});                                                  \
    }

// For an adaptor of one's own, which defines shape_a, shape_b and shape_c, and dim_a, dim_b and dim_c.
#define OPUS_ADAPTOR_LAYOUT_API_DEFINE_FOR(X) OPUS_IMPL_LAYOUT_API(X, opus::impl::mma::quirks<>)
#define OPUS_ADAPTOR_LAYOUT_API_DEFINE                                                              \
    OPUS_IMPL_SHAPE_API OPUS_ADAPTOR_LAYOUT_API_DEFINE_FOR(a) OPUS_ADAPTOR_LAYOUT_API_DEFINE_FOR(b) \
        OPUS_ADAPTOR_LAYOUT_API_DEFINE_FOR(c)

namespace opus::impl::mma {

#define OPUS_OPERAND_(X)                                                                              \
    OPUS_INLINE OPUS_D static constexpr typename Base::fragment_##X::shape shape_##X() { return {}; } \
    OPUS_INLINE OPUS_D static constexpr typename Base::fragment_##X::dim dim_##X() { return {}; }     \
    OPUS_IMPL_LAYOUT_API(X, typename Base::fragment_##X::quirk)

template <typename Base> struct with_layouts : Base {
    OPUS_IMPL_SHAPE_API
    OPUS_OPERAND_(a)
    OPUS_OPERAND_(b)
    OPUS_OPERAND_(c)
};

#undef OPUS_OPERAND_

}  // namespace opus::impl::mma

namespace opus {

// (mma[, strides of rows and columns[, p coordinates]]). The packed forms take the coordinates alone.
#define OPUS_PARTITION_(name)                                                           \
    template <index_t cached_vec = 0, typename MMA, typename... Ts>                     \
    OPUS_INLINE OPUS_D constexpr auto partition_##name(MMA&& mma, const Ts&... given) { \
        return mma.template name<cached_vec>(given...);                                 \
    }
OPUS_PARTITION_(layout_a)
OPUS_PARTITION_(layout_b)
OPUS_PARTITION_(layout_c)
OPUS_PARTITION_(layout_a_packed)
OPUS_PARTITION_(layout_b_packed)
OPUS_PARTITION_(layout_c_packed)
#undef OPUS_PARTITION_

}  // namespace opus
