// How an operand is dealt out to lanes (p dims) and to the registers of a lane (y dims), and the layouts that follow.
#pragma once
#include "matrix/amd/operand_layouts.hpp"
#include "matrix/issue.hpp"

namespace opus::impl::mma {

// A fragment has a `shape` and its `dim`. Unless `hoisted` is 0, that dim of the shape comes second in the registers.
template <typename Shape, typename Dim> struct fragment {
    using shape = Shape;
    using dim = Dim;
    static constexpr int hoisted = 0;
};

// How the last p dim of an axis, which numbers groups of lanes, takes its coordinate.
constexpr int unchecked = 0, bounded = 1;  // as it is
constexpr int wrapped = 2;                 // modulo its extent, since lanes repeat the data
constexpr int reversed = 3;                // with its bits from the top down

// What a shape and its dims cannot say of an operand. A `Unit` is what the offsets of a sub-byte one count.
template <int group_order = unchecked, bool groups_are_rows = false, typename Unit = void> struct quirks {};

#if OPUS_MMA_ODD_LANES || OPUS_CHECKED
template <int order, int extent, typename X> OPUS_INLINE constexpr auto group_coordinate(X x) {
    if constexpr (order == unchecked || __is_same(X, underscore)) {
        return x;
    } else if constexpr (order == wrapped) {
        return int(x) & (extent - 1);
    } else {
        OPUS_EXPECT(int(x) < extent,
                    "layout_c: lane must be below the wave size, and lane / grpn_c comes last with "
                    "swap_ab and before the remainder without");
        if constexpr (order == bounded) return x;
        else return int(__builtin_bitreverse32(int(x)) >> __builtin_clz(extent - 1));
    }
}

template <int order, int group, int... extent, typename Coord, int... i>
OPUS_INLINE constexpr auto with_group_in_order(tuple<number<extent>...>, const Coord& coord, indices<int, i...>) {
    constexpr int extents[] = {extent...};
    return opus::make_tuple(group_coordinate<i == group ? order : unchecked, extents[group]>(opus::get<i>(coord))...);
}
#endif

template <int cached_vec, int hoisted, typename Shape, typename Stride, typename Coord>
OPUS_INLINE constexpr auto make_hoisted(Shape shape, const Stride& stride, const Coord& coord) {
    decltype(hoisting<hoisted>(typename Shape::positions{})) order{};
    auto u = opus::make_layout<cached_vec>(impl::select(shape, order), impl::select(stride, order),
                                           impl::select(coord, order));
    return __builtin_bit_cast(hoisted_layout<decltype(u), hoisted>, u);
}

struct packed {};  // in place of strides

// From the strides of the rows and the columns, and a coordinate for each p dim. Without those, all dims stay open.
template <int cached_vec, typename Fragment, int order, bool in_rows, typename Unit, typename Stride = packed,
          typename Coord = nothing>
OPUS_INLINE OPUS_D constexpr auto operand_layout(quirks<order, in_rows, Unit> odd, const Stride& stride = {},
                                                 const Coord& coord = {}) {
    typename Fragment::shape shape{};
    typename Fragment::dim dim{};
    if constexpr (!__is_same(Unit, void)) {
        auto u = mma::operand_layout<cached_vec, Fragment>(quirks<order, in_rows>{}, stride, coord);
        return __builtin_bit_cast(sub_byte_layout<decltype(u), Unit>, u);
    } else if constexpr (__is_same(Stride, packed)) {
        const auto row = opus::get<decltype(opus::get<0>(dim))::size() - 1>(opus::packed_shape_to_stride(shape));
        return mma::operand_layout<cached_vec, Fragment>(odd, opus::make_tuple(row, number<1>{}), coord);
    } else if constexpr (__is_same(Coord, nothing)) {
        OPUS_REQUIRE(order != reversed, "the rows of this wmma's C on " OPUS_ARCH_NAME
                                        " do not follow its lanes in "
                                        "order; give layout_c or partition_layout_c the lane's coordinates");
        return opus::make_layout<cached_vec>(shape, opus::unfold_x_stride(dim, shape, stride));
    } else if constexpr (!is_tuple_v<Stride>) {
        return mma::operand_layout<cached_vec, Fragment>(odd, opus::make_tuple(stride, coord));
#if OPUS_MMA_ODD_LANES || OPUS_CHECKED
    } else if constexpr (order > bounded || (order == bounded && OPUS_CHECKED)) {
        constexpr int count = traits<Coord>::length;
        constexpr int group = (in_rows ? count_of<p_dim, decltype(opus::get<0>(dim))> : count) - 1;
        return mma::operand_layout<cached_vec, Fragment>(
            quirks<>{}, stride,
            mma::with_group_in_order<order, group>(opus::pickup_shape(shape, dim, p_dim{}), coord, iota<count>{}));
#endif
    } else {
        if constexpr (order == bounded) {
            OPUS_EXPECT(true, "tells the harness that a checked build has a rule here");
        }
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

// The members that an adaptor has for operand X, whose fragment comes last.
#define OPUS_IMPL_LAYOUT_API(X, Quirks, ...)                                                                \
    static constexpr auto y_shape_##X() { return opus::impl::mma::extents_in<__VA_ARGS__, opus::y_dim>(); } \
    static constexpr auto p_shape_##X() { return opus::impl::mma::extents_in<__VA_ARGS__, opus::p_dim>(); } \
    template <int cached_vec = 0> static constexpr auto y_layout_##X() {                                    \
        return opus::make_layout<cached_vec>(y_shape_##X());                                                \
    }                                                                                                       \
    template <int cached_vec = 0, typename... Ts>                                                           \
    OPUS_INLINE OPUS_D static constexpr auto layout_##X(const Ts&... given) {                               \
        return opus::impl::mma::operand_layout<cached_vec, __VA_ARGS__>(Quirks{}, given...);                \
    }                                                                                                       \
    template <int cached_vec = 0, typename Coord>                                                           \
    OPUS_INLINE OPUS_D static constexpr auto layout_##X##_packed(const Coord& p) {                          \
        return opus::impl::mma::operand_layout<cached_vec, __VA_ARGS__>(Quirks{}, {}, p);                   \
    }
#define OPUS_IMPL_SHAPE_API                                                           \
    template <typename S, typename D> static constexpr auto y_shape(S shape, D dim) { \
        return opus::pickup_shape(shape, dim, opus::y_dim{});                         \
    }                                                                                 \
    template <typename S, typename D> static constexpr auto p_shape(S shape, D dim) { \
        return opus::pickup_shape(shape, dim, opus::p_dim{});                         \
    }

// For an adaptor of one's own, which defines shape_a, shape_b and shape_c, and dim_a, dim_b and dim_c.
#define OPUS_ADAPTOR_LAYOUT_API_DEFINE_FOR(X)     \
    using quirks_##X = opus::impl::mma::quirks<>; \
    OPUS_IMPL_LAYOUT_API(X, quirks_##X, opus::impl::mma::fragment<decltype(shape_##X()), decltype(dim_##X())>)
#define OPUS_ADAPTOR_LAYOUT_API_DEFINE                                                              \
    OPUS_IMPL_SHAPE_API OPUS_ADAPTOR_LAYOUT_API_DEFINE_FOR(a) OPUS_ADAPTOR_LAYOUT_API_DEFINE_FOR(b) \
        OPUS_ADAPTOR_LAYOUT_API_DEFINE_FOR(c)

template <typename Base> struct with_layouts : Base {
    static constexpr typename Base::fragment_a::shape shape_a() { return {}; }
    static constexpr typename Base::fragment_b::shape shape_b() { return {}; }
    static constexpr typename Base::fragment_c::shape shape_c() { return {}; }
    static constexpr typename Base::fragment_a::dim dim_a() { return {}; }
    static constexpr typename Base::fragment_b::dim dim_b() { return {}; }
    static constexpr typename Base::fragment_c::dim dim_c() { return {}; }
    OPUS_IMPL_SHAPE_API
    OPUS_IMPL_LAYOUT_API(a, typename Base::quirks_a, typename Base::fragment_a)
    OPUS_IMPL_LAYOUT_API(b, typename Base::quirks_b, typename Base::fragment_b)
    OPUS_IMPL_LAYOUT_API(c, typename Base::quirks_c, typename Base::fragment_c)
};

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
