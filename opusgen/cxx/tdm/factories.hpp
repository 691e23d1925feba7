// Making tdm windows, and the free functions on them.
#pragma once
#include "layout/layout.hpp"
#include "tdm/window.hpp"

namespace opus {
namespace impl {

// make_tdm takes either a window type or the window's own template arguments.
template <typename... Arguments> struct tdm_named;
template <typename Window> struct tdm_named<Window> {
    using type = Window;
};
template <typename Element, typename TileShape, typename... Policies>
struct tdm_named<Element, TileShape, Policies...> {
    using type = tdm<Element, TileShape, Policies...>;
};

// A layout lists its contiguous dimension last, a window first.
template <typename Window, typename Layout, int... Outer>
OPUS_D void place_window(Window& window, unsigned lds_address, const void* tensor, const Layout& u,
                         indices<int, Outer...>) {
    constexpr int last = sizeof...(Outer);
    using step_t = __remove_cvref(decltype(u.template stride<last>()));
    static_assert(!is_constant<step_t> || constant_value<step_t> == 1, "make_tdm: the layout's last stride must be 1");
    if constexpr (!is_constant<step_t>) {
        OPUS_ENFORCE(u.template stride<last>() == 1, "make_tdm: the layout's last stride must be 1");
    }
    const unsigned extents[] = {unsigned(u.template shape<last>()), unsigned(u.template shape<last - 1 - Outer>())...};
    const unsigned long long strides[] = {static_cast<unsigned long long>(u.template stride<last - 1 - Outer>())...};
    using unshifted = typename traits<Layout>::element;
    static_assert(!OPUS_IS(unshifted, cached_layout), "make_tdm takes no cached layout; use make_layout's default");
    long long offset = traits<Layout>::shift;
    if constexpr (OPUS_IS(unshifted, linear_layout)) offset += u.linear_offset;
    tensor = static_cast<const typename Window::data_type*>(tensor) + offset;
    if constexpr (__is_same(typename Layout::Coord, false_type)) {
        window.make_from_layout(lds_address, tensor, extents, strides, {});
    } else {
        static_assert(Layout::coord_rank == Layout::rank,
                      "make_tdm: the origin needs a coordinate in place of each underscore");
        window.make_from_layout(
            lds_address, tensor, extents, strides,
            {unsigned(u.template coord<last>()), unsigned(u.template coord<last - 1 - Outer>())...});
    }
}

}  // namespace impl

// A window at (origin0, origin1) in a matrix of extent1 rows, each of extent0 elements.
template <typename... Window>
OPUS_D auto make_tdm(unsigned lds_address, const void* tensor, unsigned extent0, unsigned extent1,
                     unsigned long long row_stride, unsigned origin0 = 0, unsigned origin1 = 0) {
    typename impl::tdm_named<Window...>::type window;
    window.make(lds_address, tensor, extent0, extent1, row_stride, origin0, origin1);
    return window;
}

// A window in the tensor that a layout describes, at the layout's coordinates or else at its start.
template <typename... Window, typename Layout>
OPUS_D auto make_tdm(unsigned lds_address, const void* tensor, const Layout& u) {
    typename impl::tdm_named<Window...>::type window;
    static_assert(Layout::rank == window.ndim, "make_tdm: the layout and the tile must have the same rank");
    impl::place_window(window, lds_address, tensor, u, impl::iota<Layout::rank - 1>{});
    return window;
}

// `from` is an offset into LDS, or a descriptor.
template <typename... Window, typename From = unsigned>
OPUS_INLINE OPUS_D void async_load(const tdm<Window...>& window, const From& from = 0) {
    window.async_load(from);
}
template <typename... Window, typename From = unsigned>
OPUS_INLINE OPUS_D void async_store(const tdm<Window...>& window, const From& from = 0) {
    window.async_store(from);
}
template <typename... Window>
OPUS_INLINE OPUS_D auto make_descriptor(const tdm<Window...>& window, unsigned lds_offset = 0) {
    return window.make_descriptor(lds_offset);
}

}  // namespace opus
