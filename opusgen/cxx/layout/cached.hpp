// A layout that keeps each issue's offset, where the user may change it, to swizzle for one.
#pragma once
#include "layout/places.hpp"

namespace opus {
namespace impl {

// Which of a thread's issues of `vec` lies at these coordinates, the last of which counts issues.
template <int vec, typename... N, typename... Y> OPUS_INLINE constexpr int issue_at(tuple<N...>*, Y... y) {
    int element = 0, last = 0;
    ((element = (element + last) * constant_value<N>, last = y), ...);
    return unsigned(element) / vec + last;
}

template <typename Y, int otherwise> inline constexpr int issue_width = otherwise;
template <int Issue, int Width, int otherwise>
inline constexpr int issue_width<issue_index<Issue, Width>, otherwise> = Width;

}  // namespace impl

template <int Vec, typename Layout> struct layout_cached : remove_cvref_t<Layout> {
    using base = __remove_cvref(Layout);
    using held = typename base::open::held;
    static constexpr int cached_vec = Vec, num_issues = impl::issues<Vec, held>::count;
    static constexpr auto issue_space_vec = opus::layout_to_vectorized_issue_space<Vec, base>();

    OPUS_INLINE constexpr explicit layout_cached(const base& u) : base(u), offsets(opus::layout_to_offsets<Vec>(u)) {}
    template <typename Extents = typename base::Shape, typename Steps = typename base::Stride>
    constexpr layout_cached(const Extents& shape, const Steps& stride, const typename base::Coord& coord = {})
        : layout_cached(base(shape, stride, coord)) {}

    // The last coordinate counts issues, not elements.
    template <typename... Y> OPUS_INLINE constexpr int operator()(Y... y) const {
        if constexpr ((OPUS_IS(Y, tuple) || ...)) {
            return impl::call_unpacked(*this, y..., typename Y::positions{}...);
        } else if constexpr (sizeof...(Y) && __is_same(impl::iota<sizeof...(Y)>, typename held::positions)) {
            using Last = __type_pack_element<sizeof...(Y), void, Y...>;
            constexpr int vec = impl::issue_width<Last, Vec>;
            static_assert(
                impl::constant_value<Last> * vec < impl::issues<Vec, held>::row,
                "a cached layout's last coordinate counts vectors of cached_vec, and this one is out of range");
            return issue_offset<vec>(impl::issue_at<vec>(static_cast<held*>(nullptr), OPUS_INTEGER(Y, y)...));
        } else {
            static_assert(!__is_same(typename base::Coord, false_type) || impl::never<Y...>,
                          "a cached layout needs a coord whose underscores mark what to cache");
            void(base::operator()(y...));  // refuses the wrong number of coordinates
            return offsets.content[0];
        }
    }

    // An issue of another width is found from the cached one that holds its first element.
    template <int vec> OPUS_INLINE constexpr int issue_offset(unsigned issue) const {
        if constexpr (vec == Vec) return offsets.content[issue];
        else return offsets.content[issue * vec / Vec] + impl::steps_to(*this, issue * vec % Vec);
    }

    inline constexpr void inc(int offset) {
        OPUS_UNROLL for (int i = 0; i < num_issues; ++i) offsets.content[i] += offset;
    }
    OPUS_INLINE constexpr layout_cached& operator+=(int offset) {
        inc(offset);
        return *this;
    }
    OPUS_INLINE constexpr layout_cached operator+(int offset) const {
        auto moved = __builtin_bit_cast(layout_cached, *this);
        moved.inc(offset);
        return __builtin_bit_cast(layout_cached, moved);
    }

    array<int, num_issues> offsets;
};

}  // namespace opus
