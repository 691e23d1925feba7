// Loads and stores by element offset and by layout, for any memory that can do them by byte offset.
#pragma once
#include "layout/issues.hpp"
#include "memory/tile_parts.hpp"

namespace opus::impl {

template <typename Layout> using if_layout = std::enable_if_t<is_layout<Layout>::value, bool>;

// The predicate of an access that has none.
struct every_issue {};

// Whether the `vec` elements of an issue are known to be neighbours in memory.
template <index_t vec, typename Layout> constexpr bool has_unit_stride() {
    if constexpr (vec == 1 || traits<Layout>::is != kind::layout) return true;
    else return Layout::geometry::last_stride == 1;
}
template <typename Layout> OPUS_INLINE OPUS_D index_t last_stride(const Layout& u) {
    return Layout::geometry::distance(OPUS_STRIDE_OF(u, Layout), 1);
}

// For operations that move an issue as one block, and so cannot gather.
template <index_t vec, typename Layout> OPUS_INLINE OPUS_D void require_unit_stride(const Layout& u) {
    if constexpr (!has_unit_stride<vec, Layout>()) {
        static_assert(!is_constant<tuple_element_t<Layout::geometry::last_open, typename Layout::Stride>>,
                      "with vec above 1, async_load, tr_load, atomic_add and elements narrower than a byte need "
                      "stride 1 on the layout's last open dimension");
        if (impl::last_stride(u) != 1) __builtin_trap();
    }
}

// An offset cannot point into a byte, so each issue of narrow elements must start on one.
template <index_t vec, index_t bits, typename Layout> OPUS_INLINE OPUS_D auto require_whole_bytes(const Layout& u) {
    static_assert(traits<Layout>::is != kind::layout || issues_of<vec, Layout>::row == vec || vec * bits % 8 == 0,
                  "with a layout, vec elements narrower than a byte must fill whole bytes: 2 of 4 bits, or 4 of 6");
    impl::require_unit_stride<vec>(u);
}

// Offsets count Elements, which may be vectors; for a type narrower than a byte they count bytes. `v_os` may differ
// from lane to lane, and `s_os` must not. `aux` is the instruction's cache policy.
template <typename Memory, typename Element> struct access {
    using T = Element;
    using scalar_type = typename traits<T>::element;
    static constexpr index_t vector_size = traits<T>::length;
    template <index_t vec = 1> using vector_type = vector_t<scalar_type, vec * vector_size>;

    template <index_t vec = 1, index_t aux = 0>
    OPUS_INLINE OPUS_D vector_type<vec> load(offset_t v_os, offset_t s_os = 0, number<aux> = {}) const {
        return static_cast<const Memory*>(this)->template _load<vec, aux>(v_os * sizeof(T), s_os * sizeof(T));
    }

    // A scalar fills all `vec` elements.
    template <index_t vec = 1, typename V, index_t aux = 0>
    OPUS_INLINE OPUS_D void store(const V& value, offset_t v_os, offset_t s_os = 0, number<aux> = {}) const {
        static_assert(__is_same(typename traits<V>::element, scalar_type),
                      "store: the value's element type must be the memory's; cast it first");
        const auto& self = *static_cast<const Memory*>(this);
        if constexpr (traits<V>::is == kind::other) {
            self.template _store<vec, vector_type<vec>, aux>(opus::make_repeated_vector<vec * vector_size>(value),
                                                             v_os * sizeof(T), s_os * sizeof(T));
        } else {
            self.template _store<vec, V, aux>(value, v_os * sizeof(T), s_os * sizeof(T));
        }
    }

    template <index_t vec = 1, typename Layout, index_t aux = 0, if_layout<Layout> = true>
    OPUS_INLINE OPUS_D auto load(const Layout& u, offset_t s_os = 0, number<aux> = {}) const {
        return load_if<vec, every_issue, Layout, aux>({}, u, s_os);
    }

    template <index_t vec = 1, typename V, typename Layout, index_t aux = 0, if_layout<Layout> = true>
    OPUS_INLINE OPUS_D void store(const V& value, const Layout& u, offset_t s_os = 0, number<aux> = {}) const {
        store_if<vec, every_issue, V, Layout, aux>({}, value, u, s_os);
    }

    // `wanted` gets each issue's open coordinates, as numbers. An issue that it turns down reads as zeros.
    // Expecting issues to pass keeps them in line, under the EXEC mask, with no branch around each.
    template <index_t vec = 1, typename Predicate, typename Layout, index_t aux = 0>
    OPUS_D auto load_if(const Predicate& wanted, const Layout& u, offset_t s_os = 0, number<aux> = {}) const {
        using all = issues_of<vec, Layout>;
        constexpr bool always = __is_same(Predicate, every_issue);
        if constexpr (element_bits < 8) impl::require_whole_bytes<vec, element_bits>(u);
        const offset_t origin = impl::issue_origin(u);
        bool passed[all::count];
        if constexpr (!always) predicate_for<vec, all>::test(wanted, passed);

        // Bytes leave the branch as dwords, or each load would be waited for and repacked inside it.
        using carrier = choose<!always && bits_of<scalar_type> <= 8 && is_dwords<vector_type<vec>>,
                               vector_t<int, (sizeof(vector_type<vec>) + 3) / 4>, vector_type<vec>>;
        vector_type<vec> parts[all::count];
        OPUS_UNROLL for (index_t i = 0; i < all::count; ++i) {
            const offset_t at = impl::issue_offset<vec, element_bits>(u, origin, i);
            carrier part{};
            if (always || __builtin_expect(passed[i], 1)) {
                if constexpr (has_unit_stride<vec, Layout>()) {
                    const auto& self = *static_cast<const Memory*>(this);
                    part = __builtin_bit_cast(carrier, (self.template _load<vec, aux>(at, s_os * sizeof(T))));
                } else {
                    part = __builtin_bit_cast(carrier, (gather<vec, aux>(at, impl::last_stride(u), s_os)));
                }
            }
            parts[i] = __builtin_bit_cast(vector_type<vec>, part);
        }
        return impl::join_parts<tile_of<scalar_type, vec * vector_size, all::count>>(parts);
    }

    template <index_t vec = 1, typename Predicate, typename V, typename Layout, index_t aux = 0>
    OPUS_D void store_if(const Predicate& wanted, const V& value, const Layout& u, offset_t s_os = 0,
                         number<aux> = {}) const {
        using all = issues_of<vec, Layout>;
        constexpr bool always = __is_same(Predicate, every_issue);
        if constexpr (element_bits < 8) impl::require_whole_bytes<vec, element_bits>(u);
        const offset_t origin = impl::issue_origin(u);
        bool passed[all::count];
        if constexpr (!always) predicate_for<vec, all>::test(wanted, passed);

        vector_type<vec> parts[all::count];
        impl::split_tile(value, parts);
        OPUS_UNROLL for (index_t i = 0; i < all::count; ++i) {
            const offset_t at = impl::issue_offset<vec, element_bits>(u, origin, i);
            if (!always && __builtin_expect(!passed[i], 0)) continue;
            if constexpr (has_unit_stride<vec, Layout>()) {
                static_cast<const Memory*>(this)->template _store<vec, vector_type<vec>, aux>(parts[i], at,
                                                                                              s_os * sizeof(T));
            } else {
                scatter<vec, aux>(parts[i], at, impl::last_stride(u), s_os);
            }
        }
    }

protected:
    static constexpr index_t element_bits = bits_of<T>;
    template <index_t vec> static constexpr index_t count_bytes() {
        static_assert(!__is_same(scalar_type, bool), "a vector of bool holds bits, not bytes; make the memory of u8_t");
        static_assert(vec == 1 || element_bits == vector_size * bits_of<scalar_type>,
                      "these elements are padded, as vectors of 3 are; use vec 1, or a memory of their scalars");
        return (vec * vector_size * bits_of<scalar_type> + 7) / 8;
    }
    template <index_t vec> static constexpr index_t bytes_of = count_bytes<vec>();

    template <index_t vec, typename V> static constexpr bool fits() {
        static_assert(traits<V>::length == vec * vector_size,
                      "store: the value's size must be vec times that of the memory's element");
        static_assert(vec * vector_size == 1 || vec * vector_size * bits_of<scalar_type> % 8 == 0,
                      "store: these elements end within a byte, whose other bits would be lost; store whole bytes");
        return traits<V>::length == vec * vector_size;
    }

private:
    // An issue whose stride is not known to be 1. `at` counts bytes.
    template <index_t vec, index_t aux>
    OPUS_D vector_type<vec> gather(offset_t at, index_t stride, offset_t s_os) const {
        const auto& self = *static_cast<const Memory*>(this);
        if (stride == 1) return self.template _load<vec, aux>(at, s_os * sizeof(T));
        vector_type<1> elements[vec];
        OPUS_UNROLL for (index_t i = 0; i < vec; ++i) {
            elements[i] = self.template _load<1, aux>(at + i * stride * sizeof(T), s_os * sizeof(T));
        }
        return impl::join_parts<vector_type<vec>>(elements);
    }
    template <index_t vec, index_t aux>
    OPUS_D void scatter(const vector_type<vec>& part, offset_t at, index_t stride, offset_t s_os) const {
        const auto& self = *static_cast<const Memory*>(this);
        if (stride == 1) return self.template _store<vec, vector_type<vec>, aux>(part, at, s_os * sizeof(T));
        vector_type<1> elements[vec];
        impl::split_tile(part, elements);
        OPUS_UNROLL for (index_t i = 0; i < vec; ++i)
            self.template _store<1, vector_type<1>, aux>(elements[i], at + i * stride * sizeof(T), s_os * sizeof(T));
    }
};

}  // namespace opus::impl
