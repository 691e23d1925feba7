// Where in memory each of a layout's issues lies.
#pragma once
#include "layout/issues.hpp"

namespace opus {
namespace impl {

// Where each issue starts. Its elements lie `step` apart, a stride of type Step; as number<1> it is left unset.
template <int count, typename Step> struct places {
    offset_t origin;
    offset_t distance[count];
    int step;

    // Summed only where it is used, so that it holds no register before then. `unit` is an element's bytes.
    OPUS_INLINE constexpr offset_t at(int issue, wrapping_offset_t unit) const {
        return unit * (origin + distance[issue]);
    }
};

// The type of the stride within an issue.
template <int vec, typename Layout, bool has_neighbours = vec != 1 && OPUS_IS(Layout, layout)> struct step_of {
    using type = number<1>;
};
template <int vec, typename Layout> struct step_of<vec, Layout, true> {
    using stride = typename Layout::geometry::last_stride;
    using type = choose<constant_value<stride> == 1, number<1>, stride>;
};

// How far an element lies from a thread's first.
template <typename Layout> OPUS_INLINE constexpr int steps_to(const Layout& u, unsigned element) {
    if constexpr (__is_same(held_in<Layout>, tuple<>)) return 0;
    else return Layout::geometry::distance(u, element, issues<1, held_in<Layout>>::count);
}

// A layout of the user's own kind is asked for each offset.
template <typename Layout> OPUS_INLINE constexpr offset_t own_offset(const Layout& u, int element) {
    using grid = grid_of<1, Layout>;
    return u(opus::flat_to_coords(element, make_index_seq<grid::size()>{}, grid{}));
}

// Along the last axis, elements narrower than a byte take up this many bytes fewer than their number.
template <int vec, int Bits, typename Layout> OPUS_INLINE constexpr int bytes_saved(unsigned element) {
    constexpr int row = issues<vec, held_in<Layout>>::row;
    static_assert(row == vec || vec * Bits % 8 == 0,
                  "with a layout, vec elements narrower than a byte must fill whole bytes: 2 of 4 bits, or 4 of 6");
    const unsigned column = element % row;
    return column - column * Bits / 8;
}

// A base of the layouts that know what their offsets count, where a value is narrower than a byte.
struct counts_values {};
struct counts_bytes {};

template <int Bits> OPUS_INLINE constexpr offset_t values_to_bytes(offset_t values) {
    constexpr int group = 8 >> __builtin_ctz(Bits);  // the fewest values that fill whole bytes
    OPUS_EXPECT(values % group == 0 && values == int(values),
                "a layout that counts sub-byte values: each issue must start at a whole byte, within 2^31 values");
    return (values >> __builtin_ctz(group)) * (group * Bits / 8);
}

// Offsets count elements, or bytes in a memory whose elements have fewer than 8 Bits. The origin is worked out once,
// which keeps LLVM from mixing each issue's part into its products.
template <int vec, int Bits = 0, typename Layout>
OPUS_INLINE constexpr auto place_issues(const Layout& u, int shift = 0) {
    using is = typename traits<Layout>::is;
    if constexpr (__is_same(is, kind::shifted_layout)) {
        return impl::place_issues<vec, Bits>(static_cast<const typename Layout::base&>(u),
                                             shift + traits<Layout>::shift);
    } else if constexpr (__is_same(is, kind::adapted_layout)) {
        return u.template place_issues<vec, Bits>(shift);
    } else {
        constexpr int count = issues<vec, held_in<Layout>>::count;
        using Step = typename step_of<vec, Layout>::type;
        places<count, Step> all{};
        if constexpr (__is_same(is, kind::linear_layout))
            all.origin = Layout::geometry::origin(u) + offset_t(u.linear_offset);
        else if constexpr (__is_same(is, kind::plain_layout)) all.origin = Layout::geometry::origin(u);
        if constexpr (!__is_same(Step, number<1>)) all.step = impl::steps_to(u, 1);

        OPUS_UNROLL for (int i = 0; i < count; ++i) {
            offset_t to = shift;
            if constexpr (__is_same(is, kind::cached_layout)) to += u.template issue_offset<vec>(i);
            else if constexpr (__is_same(is, kind::other)) to += impl::own_offset(u, i * vec);
            else if constexpr (count > 1) to += Layout::geometry::distance(u, i * vec, count * vec);
            if constexpr (Bits % 8 && !__is_same(is, kind::other)) to -= bytes_saved<vec, Bits, Layout>(i * vec);
            all.distance[i] = to;
        }
        return all;
    }
}

}  // namespace impl

template <int vec, typename Layout> inline constexpr auto layout_to_offsets(const Layout& u) {
    const auto all = impl::place_issues<vec>(u);
    constexpr int count = impl::issues<vec, impl::held_in<Layout>>::count;
    int offsets[count]{};
    OPUS_UNROLL for (int i = 0; i < count; ++i) offsets[i] = all.at(i, 1);
    return __builtin_bit_cast(array<int, count>, offsets);
}

// The offsets with every run-time value taken as 0.
template <typename Layout, int vec>
inline constexpr auto layout_imm_offsets_v = opus::layout_to_offsets<vec>(Layout({}, {}, {}));

}  // namespace opus
