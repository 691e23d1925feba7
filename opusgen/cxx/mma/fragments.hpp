// How an operand is dealt out to lanes (p dims) and to the registers of a lane (y dims), and the layouts that follow.
#pragma once
#include "mma/operand_layouts.hpp"
#include "mma/rows.hpp"

#if OPUS_MMA_ODD_LANES
#include "mma/odd_lanes.hpp"
#endif

namespace opus::impl::mma {

// A fragment has a `shape` and its `dim`. Unless `hoisted` is 0, that dim of the shape comes second in the registers.
template <typename Shape, typename Dim> struct fragment {
    using shape = Shape;
    using dim = Dim;
    static constexpr int hoisted = 0;
};

template <index_t cached_vec, int hoisted, typename Shape, typename Stride, typename Coord>
OPUS_INLINE constexpr auto make_hoisted(Shape shape, const Stride& stride, const Coord& coord) {
    decltype(hoisting<hoisted>(typename Shape::positions{})) order{};
    auto u = opus::make_layout<cached_vec>(impl::select(shape, order), impl::select(stride, order),
                                           impl::select(coord, order));
    return __builtin_bit_cast(hoisted_layout<decltype(u), hoisted>, u);
}

struct dense {};  // in place of strides

// From the strides of the rows and the columns, and a coordinate for each p dim. Without those, all dims stay open.
template <index_t cached_vec, typename Fragment, int quirk, typename Unit = void, typename Stride = dense,
          typename Coord = nothing>
OPUS_INLINE OPUS_D constexpr auto operand_layout(const Stride& stride = {}, const Coord& coord = {}) {
    typename Fragment::shape shape{};
    typename Fragment::dim dim{};
    if constexpr (!__is_same(Unit, void)) {
        auto u = mma::operand_layout<cached_vec, Fragment, quirk>(stride, coord);
        return __builtin_bit_cast(sub_byte_layout<decltype(u), Unit>, u);
    } else if constexpr (__is_same(Stride, dense)) {
        const auto row = opus::get<decltype(opus::get<0>(dim))::size() - 1>(opus::packed_shape_to_stride(shape));
        return mma::operand_layout<cached_vec, Fragment, quirk>(opus::make_tuple(row, number<1>{}), coord);
    } else if constexpr (__is_same(Coord, nothing)) {
#if OPUS_MMA_ODD_LANES
        OPUS_REQUIRE(quirk <= wrapped, "the rows of this wmma's C on " OPUS_ARCH_NAME
                                       " do not follow its lanes in "
                                       "order; give layout_c or partition_layout_c the lane's coordinates");
#endif
        return opus::make_layout<cached_vec>(shape, opus::unfold_x_stride(dim, shape, stride));
    } else if constexpr (!is_tuple_v<Stride>) {
        return mma::operand_layout<cached_vec, Fragment, quirk>(opus::make_tuple(stride, coord));
#if OPUS_MMA_ODD_LANES
    } else if constexpr (quirk != 0) {
        return mma::operand_layout<cached_vec, Fragment, 0>(
            stride,
            mma::in_order<quirk>(opus::pickup_shape(shape, dim, p_dim{}), coord, iota<traits<Coord>::length>{}));
#endif
    } else {
        const auto strides = opus::unfold_x_stride(dim, shape, stride);
        const auto place = opus::unfold_p_coord(dim, coord);
        if constexpr (!Fragment::hoisted) return opus::make_layout<cached_vec>(shape, strides, place);
        else return mma::make_hoisted<cached_vec, Fragment::hoisted>(shape, strides, place);
    }
}

// The extents that a fragment has in `Dim`, which is y_dim or p_dim.
template <typename Fragment, typename Dim> constexpr auto extents_in() {
    return opus::pickup_shape(typename Fragment::shape{}, typename Fragment::dim{}, Dim{});
}

// The members that an adaptor has for operand X, whose fragment comes last. `inside` leads to this namespace.
#define OPUS_IMPL_LAYOUT_API(X, inside, quirk, Unit, ...)                                                            \
    static constexpr auto y_shape_##X() { return inside::extents_in<__VA_ARGS__, opus::y_dim>(); }                   \
    static constexpr auto p_shape_##X() { return inside::extents_in<__VA_ARGS__, opus::p_dim>(); }                   \
    template <int cached_vec = 0> static constexpr auto y_layout_##X() {                                             \
        return opus::make_layout<cached_vec>(y_shape_##X());                                                         \
    }                                                                                                                \
    template <int cached_vec = 0, typename... Ts>                                                                    \
    OPUS_INLINE OPUS_D static constexpr auto layout_##X(const Ts&... given) {                                        \
        return inside::operand_layout<cached_vec, __VA_ARGS__, quirk, Unit>(given...);                               \
    }                                                                                                                \
    template <int cached_vec = 0, typename Coord> OPUS_D static constexpr auto layout_##X##_packed(const Coord& p) { \
        return inside::operand_layout<cached_vec, __VA_ARGS__, quirk, Unit>({}, p);                                  \
    }
#define OPUS_IMPL_SHAPE_API                                                           \
    template <typename S, typename D> static constexpr auto y_shape(S shape, D dim) { \
        return opus::pickup_shape(shape, dim, opus::y_dim{});                         \
    }                                                                                 \
    template <typename S, typename D> static constexpr auto p_shape(S shape, D dim) { \
        return opus::pickup_shape(shape, dim, opus::p_dim{});                         \
    }

// For an adaptor of one's own, which defines shape_a, shape_b and shape_c, and dim_a, dim_b and dim_c.
#define OPUS_ADAPTOR_LAYOUT_API_DEFINE_FOR(X)         \
    static constexpr int quirk_##X = 0;               \
    using unit_##X = void;                            \
    OPUS_IMPL_LAYOUT_API(X, opus::impl::mma, 0, void, \
                         opus::impl::mma::fragment<decltype(shape_##X()), decltype(dim_##X())>)
#define OPUS_ADAPTOR_LAYOUT_API_DEFINE                                                              \
    OPUS_IMPL_SHAPE_API OPUS_ADAPTOR_LAYOUT_API_DEFINE_FOR(a) OPUS_ADAPTOR_LAYOUT_API_DEFINE_FOR(b) \
        OPUS_ADAPTOR_LAYOUT_API_DEFINE_FOR(c)

#if OPUS_MMA_ODD_LANES
#define OPUS_QUIRK_(X) Base::quirk_##X
#else
#define OPUS_QUIRK_(X) 0
#endif
#define OPUS_OPERAND_(X, Fragment)                                       \
    static constexpr typename Fragment::shape shape_##X() { return {}; } \
    static constexpr typename Fragment::dim dim_##X() { return {}; }     \
    OPUS_IMPL_LAYOUT_API(X, mma, OPUS_QUIRK_(X), typename Base::unit_##X, Fragment)

template <typename Base, typename A = typename Base::fragment_a, typename B = typename Base::fragment_b,
          typename C = typename Base::fragment_c>
struct with_layouts : Base {
    OPUS_IMPL_SHAPE_API
    OPUS_OPERAND_(a, A)
    OPUS_OPERAND_(b, B)
    OPUS_OPERAND_(c, C)
};

#undef OPUS_QUIRK_
#undef OPUS_OPERAND_

}  // namespace opus::impl::mma

namespace opus {

// (mma[, strides of rows and columns[, p coordinates]]). The packed forms take the coordinates alone.
#define OPUS_PARTITION_(name)                                                           \
    template <int cached_vec = 0, typename MMA, typename... Ts>                         \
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
