// Layouts that know what their offsets count, or in which order the registers hold their elements.
#pragma once
#include "layout/cached.hpp"

namespace opus::impl {

// Keeps the kind `Self` when an offset is added.
template <typename Layout, typename Self> struct adapted : Layout {
    using Layout::Layout;
    OPUS_INLINE constexpr Self operator+(int offset) const {
        return __builtin_bit_cast(Self, Layout::operator+(offset));
    }
};

// The layout of an operand narrower than a byte. `Unit` is counts_values, or the counts_bytes of AMD's fp4 layouts.
template <typename Layout, typename Unit>
struct sub_byte_layout : adapted<Layout, sub_byte_layout<Layout, Unit>>, Unit {
    using sub_byte_layout::adapted::adapted;

    template <int vec, int Bits> OPUS_INLINE constexpr auto place_issues(int shift) const {
        constexpr bool values = __is_same(Unit, counts_values);
        static_assert(values || Bits == 0 || Bits == 8,
                      "the fp4 layouts of an mfma_ or wmma_ adaptor count bytes, with room for one for each value; to "
                      "load or store values, use matrix::by_value_adaptor or its _swap_ab form, from opus/matrix.hpp");
        static_assert(!values || Bits != 8,
                      "this layout counts values narrower than a byte; make the memory of their type, such as fp4_t");
        auto all = impl::place_issues<vec>(static_cast<const Layout&>(*this), shift);
        if constexpr (values && Bits % 8) {
            static_assert(vec * Bits % 8 == 0, "vec values must fill whole bytes: 2 of 4 bits, or 4 of 6");
            all.origin = values_to_bytes<Bits>(all.origin);
            OPUS_UNROLL for (offset_t& distance : all.distance) distance = values_to_bytes<Bits>(distance);
        }
        return all;
    }
};

// Positions that bring `axis` to the second place, and those that put it back.
template <int axis, int... i> indices<int, (i == 1 ? axis : i - (i > 1 && i <= axis))...> hoisting(indices<int, i...>);
template <int axis, int... i> indices<int, (i == axis ? 1 : i + (i > 0 && i < axis))...> lowering(indices<int, i...>);

// The registers of a tile hold `axis` of its shape second, and so does `Layout`. Issues follow the registers, while
// coordinates and extents keep the order of the shape.
template <typename Layout, int axis> struct hoisted_layout : adapted<Layout, hoisted_layout<Layout, axis>> {
    using hoisted_layout::adapted::adapted;
    using order = decltype(lowering<axis>(typename Layout::axes{}));
    using Shape = types_at<typename Layout::Shape, order>;
    using Stride = types_at<typename Layout::Stride, order>;
    using Coord = types_at<typename Layout::Coord, order>;
    static constexpr int open_axis = set_bits_below(positions_of<underscore, Coord>, axis);

    template <int... I> constexpr auto shape() const { return part<0, I...>(); }
    template <int... I> constexpr auto stride() const { return part<1, I...>(); }
    template <int... I> constexpr auto coord() const { return part<2, I...>(); }

    template <typename... Y> OPUS_INLINE constexpr auto operator()(Y... y) const {
        if constexpr ((OPUS_IS(Y, tuple) || ...)) return impl::call_unpacked(*this, y..., typename Y::positions{}...);
        else return at(opus::make_tuple(y...), decltype(hoisting<open_axis>(iota<sizeof...(Y)>{})){});
    }

    template <int vec, int Bits> OPUS_INLINE constexpr auto place_issues(int shift) const {
        return impl::place_issues<vec, Bits>(static_cast<const Layout&>(*this), shift);
    }

private:
    template <int which, int... I> constexpr auto part() const {
        return get<0, I...>(opus::make_tuple(impl::select(get<which>(*this), order{})));
    }

    template <typename... Y, int... i> OPUS_INLINE constexpr auto at(tuple<Y...> y, indices<int, i...>) const {
        if constexpr (OPUS_IS(Layout, cached_layout)) {
            // On its own it would take the last coordinate as a number of issues.
            const int element = impl::issue_at<1>(static_cast<held_in<Layout>*>(nullptr),
                                                  get<i>(y) * issue_width<__type_pack_element<i, Y...>, 1>...);
            return this->template issue_offset<1>(element);
        } else {
            return Layout::operator()(get<i>(y)...);
        }
    }
};

template <typename L, typename Unit>
struct traits<sub_byte_layout<L, Unit>> : layout_traits<kind::adapted_layout, sub_byte_layout<L, Unit>> {};
template <typename L, int axis>
struct traits<hoisted_layout<L, axis>> : layout_traits<kind::adapted_layout, hoisted_layout<L, axis>> {};

template <int vec, typename L, typename Unit>
struct predicate_for<vec, sub_byte_layout<L, Unit>> : predicate_for<vec, L> {};
template <int vec, typename L, int axis> struct predicate_for<vec, hoisted_layout<L, axis>> {
    template <typename F> OPUS_INLINE static constexpr auto test(F& wanted) {
        const auto in_shape_order = [&](auto... y) {
            using order = decltype(lowering<hoisted_layout<L, axis>::open_axis>(iota<sizeof...(y)>{}));
            return impl::call_unpacked(wanted, opus::make_tuple(y...), order{});
        };
        return predicate_for<vec, L>::test(in_shape_order);
    }
};

}  // namespace opus::impl
