// gmem: global memory through a buffer descriptor. Past its size, reads give zeros and writes are dropped.
#pragma once
#include "memory/access.hpp"
#include "memory/atomics.hpp"
#include "memory/lds_copy.hpp"

namespace opus {

// Members whose names start with an underscore take their offsets in bytes.
template <typename Element> struct gmem : impl::access<gmem<Element>, __remove_cvref(Element)> {
    using base = impl::access<gmem, __remove_cvref(Element)>;
    using T = __remove_cvref(Element);
    using scalar_type = typename impl::traits<T>::element;
    template <index_t vec = 1> using vector_type = vector_t<scalar_type, vec * impl::traits<T>::length>;

    template <typename Size = unsigned>
    OPUS_INLINE OPUS_D gmem(const void* pointer, Size bytes = ~0u, unsigned config = OPUS_RAW_BUFFER_CONFIG)
        : cached_rsrc(opus::make_buffer_rsrc(pointer, bytes, config)) {
#if OPUS_HAS_ASYNC_LOAD_LDS
        raw_ptr = static_cast<const char*>(pointer);
        raw_size = impl::buffer_reach(bytes);
#endif
    }

    template <index_t vec = 1, index_t aux = 0>
    OPUS_INLINE OPUS_D vector_type<vec> _load(impl::offset_t v_os, impl::offset_t s_os = 0, number<aux> = {}) const {
        OPUS_CHECK_REACH(v_os, s_os);
        constexpr index_t bytes = base::template bytes_of<vec>;
        if constexpr (bytes == sizeof(vector_type<vec>) && bytes == impl::widest(impl::load_widths, bytes) &&
                      bytes != 12) {
            return __builtin_bit_cast(vector_type<vec>, impl::buffer_load<bytes, aux>(cached_rsrc, v_os, s_os));
        } else {
            vector_type<vec> value{};
            impl::load_bytes<bytes, aux>(reinterpret_cast<char*>(&value), cached_rsrc, v_os, s_os);
            return value;
        }
    }

    template <index_t vec = 1, typename V, index_t aux = 0>
    OPUS_INLINE OPUS_D void _store(const V& value, impl::offset_t v_os, impl::offset_t s_os = 0,
                                   number<aux> = {}) const {
        OPUS_CHECK_REACH(v_os, s_os);
        constexpr index_t bytes = base::template bytes_of<vec>;
        if constexpr (!base::template fits<vec, V>()) {
        } else if constexpr (bytes == sizeof(V) && bytes == impl::widest(impl::store_widths, bytes) && bytes != 12) {
            impl::store_word<bytes, aux>(__builtin_bit_cast(impl::word<bytes>, value), cached_rsrc, v_os, s_os);
        } else {
            impl::store_bytes<bytes, aux>(reinterpret_cast<const char*>(&value), cached_rsrc, v_os, s_os);
        }
    }

    // Starts a copy to LDS, which s_waitcnt_vmcnt waits for. `to` is the wave's address, or each lane's own place
    // behind it. `i_os` counts bytes, and moves both ends.
    template <index_t vec = 1, index_t i_os = 0, index_t aux = 0>
    OPUS_INLINE OPUS_D void async_load(void* to, impl::offset_t v_os, impl::offset_t s_os = 0, number<i_os> = {},
                                       number<aux> = {}) const {
        _async_load<vec, i_os, aux>(impl::lds_pointer<void>(impl::lds_address(to)), v_os * sizeof(T), s_os * sizeof(T));
    }

    template <index_t vec = 1, index_t i_os = 0, index_t aux = 0>
    OPUS_INLINE OPUS_D void _async_load(OPUS_LDS_ADDR void* to, impl::offset_t v_os, impl::offset_t s_os = 0,
                                        number<i_os> = {}, number<aux> = {}) const {
        constexpr index_t bytes = base::template bytes_of<vec>;
        unsigned address = reinterpret_cast<__UINTPTR_TYPE__>(to);
        if constexpr (!impl::hardware_places_lanes<bytes>) address += impl::step_to_lane<bytes>(address);
        else if constexpr (OPUS_CHECKED) impl::step_to_lane<bytes>(address);
        copy_to_lds<vec, i_os, aux>(address, v_os, s_os);
        if constexpr (copies_through_registers<vec>) finish_copies<vec>();
    }

    template <index_t vec = 1, typename From, typename To, index_t i_os = 0, index_t aux = 0,
              impl::if_layout<From> = true>
    OPUS_INLINE OPUS_D void async_load(void* lds, const From& from, const To& to, impl::offset_t s_os = 0,
                                       number<i_os> = {}, number<aux> = {}) const {
        async_load_if<vec, impl::every_issue, From, To, i_os, aux>({}, lds, from, to, s_os);
    }

    // An issue that `wanted` turns down writes zeros where its data would have gone.
    template <index_t vec = 1, typename Predicate, typename From, typename To, index_t i_os = 0, index_t aux = 0>
    OPUS_D void async_load_if(const Predicate& wanted, void* lds, const From& from, const To& to,
                              impl::offset_t s_os = 0, number<i_os> = {}, number<aux> = {}) const {
        using all = impl::issues_of<vec, From>;
        static_assert(impl::issues_of<vec, To>::count >= all::count,
                      "async_load: the LDS layout has fewer elements than the global one");
        constexpr index_t bytes = base::template bytes_of<vec>, bits = base::element_bits;
        constexpr bool always = __is_same(Predicate, impl::every_issue), placed = impl::hardware_places_lanes<bytes>;
        if constexpr (bits < 8) impl::require_whole_bytes<vec, bits>(from);
        if constexpr (!impl::has_unit_stride<vec, From>()) impl::require_unit_stride<vec>(from);
        if constexpr (!impl::has_unit_stride<vec, To>()) impl::require_unit_stride<vec>(to);
        const impl::offset_t from_origin = impl::issue_origin(from), to_origin = impl::issue_origin(to);
        bool passed[all::count];
        if constexpr (!always) impl::predicate_for<vec, all>::test(wanted, passed);

        unsigned step = 0;
        if constexpr (!placed)
            step = impl::step_to_lane<bytes>(impl::lds_address(lds) + impl::issue_offset<vec, bits>(to, to_origin, 0));
        OPUS_UNROLL for (index_t i = 0; i < all::count; ++i) {
            unsigned address = impl::lds_address(lds) + impl::issue_offset<vec, bits>(to, to_origin, i);
            if constexpr (OPUS_CHECKED) impl::step_to_lane<bytes>(address);
            if constexpr (placed && !always) address = __builtin_amdgcn_readfirstlane(address);  // lane 0 may not pass
            if (always || __builtin_expect(passed[i], 1)) {
                copy_to_lds<vec, i_os, aux>(address + step, impl::issue_offset<vec, bits>(from, from_origin, i),
                                            s_os * sizeof(T));
            } else if constexpr (!always) {
                address += i_os + (placed ? opus::lane_id() * bytes : step);
                impl::lds_write<bytes>(impl::lds_pointer<char>(address), vector_type<vec>{});
            }
        }
        if constexpr (copies_through_registers<vec>) finish_copies<vec>();
        else if constexpr (!always) opus::s_wait_dscnt<0 * vec>();
    }

    // Adds each element atomically, and returns the old ones. 16-bit floats go in aligned pairs.
    template <index_t vec = 1, index_t i_os = 0, typename V, index_t aux = 0>
    OPUS_INLINE OPUS_D vector_type<vec> atomic_add(const V& addend, impl::offset_t v_os, impl::offset_t s_os = 0,
                                                   number<i_os> = {}, number<aux> = {}) const {
        return _atomic_add<vec, i_os * index_t(sizeof(T)), V, aux>(addend, v_os * sizeof(T), s_os * sizeof(T));
    }

    template <index_t vec = 1, index_t i_os = 0, typename V, index_t aux = 0>
    OPUS_D vector_type<vec> _atomic_add(const V& addend, impl::offset_t v_os, impl::offset_t s_os = 0,
                                        number<i_os> = {}, number<aux> = {}) const {
        constexpr index_t length = vec * base::vector_size, together = sizeof(scalar_type) == 2 ? 2 : 1;
        constexpr bool half = is_any_of_v<scalar_type, bf16_t, _Float16, __fp16>;
        static_assert(__is_same(typename impl::traits<V>::element, scalar_type) && impl::traits<V>::length == length,
                      "atomic_add: the value must be vec elements of the buffer's type");
        constexpr bool supported = half ? length % 2 == 0 : sizeof(scalar_type) == 4 || sizeof(scalar_type) == 8;
        OPUS_REQUIRE(supported,
                     "atomic_add on " OPUS_ARCH_NAME " takes 32-bit and 64-bit numbers, and fp16 or bf16 in pairs");
        OPUS_CHECK_REACH(v_os + i_os, s_os);
        if constexpr (supported) {
            vector_t<scalar_type, together> parts[length / together];
            impl::split_tile(addend, parts);
            OPUS_UNROLL for (index_t i = 0; i < length / together; ++i) {
                parts[i] = impl::atomic_add<aux>(parts[i], cached_rsrc, v_os + i_os + i * sizeof(parts[i]), s_os);
            }
            vector_type<vec> old{};
            __builtin_memcpy(&old, parts, base::template bytes_of<vec>);
            return old;
        } else {
            return {};
        }
    }

    template <index_t vec = 1, typename V, typename Layout, index_t aux = 0, impl::if_layout<Layout> = true>
    OPUS_D void atomic_add(const V& addend, const Layout& u, impl::offset_t s_os = 0, number<aux> = {}) const {
        constexpr index_t count = impl::issues_of<vec, Layout>::count;
        impl::require_unit_stride<vec>(u);
        const impl::offset_t origin = impl::issue_origin(u);
        vector_type<vec> parts[count];
        impl::split_tile(addend, parts);
        OPUS_UNROLL for (index_t i = 0; i < count; ++i)
            atomic_add<vec, 0, vector_type<vec>, aux>(parts[i], impl::issue_offset<vec>(u, origin, i), s_os);
    }

    __amdgpu_buffer_rsrc_t cached_rsrc;
#if OPUS_HAS_ASYNC_LOAD_LDS
    const char* raw_ptr;  // loads to LDS take an address, not the descriptor
    unsigned raw_size;
#endif

private:
    template <index_t vec>
    static constexpr bool copies_through_registers =
        !OPUS_HAS_ASYNC_LOAD_LDS && !impl::hardware_places_lanes<base::template bytes_of<vec>>;

    // Such a copy ends in an LDS write, which a wait for loads does not cover. And the compiler may issue its load
    // ahead of earlier copies, so that a counted wait would miss those.
    template <index_t vec> OPUS_INLINE OPUS_D static void finish_copies() {
        opus::s_wait_asynccnt<0 * vec>();
        opus::s_wait_dscnt<0 * vec>();
    }

    template <index_t vec, index_t i_os, index_t aux>
    OPUS_INLINE OPUS_D void copy_to_lds(unsigned to, impl::offset_t v_os, impl::offset_t s_os) const {
        constexpr index_t bytes = base::template bytes_of<vec>;
        // What does not fit the instruction's immediate is added to both addresses.
        constexpr index_t immediate = i_os >= 0 && i_os <= impl::largest_lds_copy_shift(bytes) ? i_os : 0,
                          rest = i_os - immediate;
        OPUS_CHECK_REACH(v_os + i_os, s_os);
#if OPUS_HAS_ASYNC_LOAD_LDS
        impl::async_copy<bytes, immediate, 0>(raw_ptr, raw_size, unsigned(v_os) + rest, s_os, to + rest);
#else
        if constexpr (impl::hardware_places_lanes<bytes>) {
            impl::buffer_load_to_lds(cached_rsrc, impl::lds_pointer<void>(to + rest), bytes, v_os + rest, s_os,
                                     immediate, aux);
        } else {
            impl::lds_write<bytes>(impl::lds_pointer<char>(to + i_os), _load<vec, aux>(v_os + i_os, s_os));
        }
#endif
    }
};

// `bytes` bounds every access. Offsets have 32 bits, so a buffer reaches at most 4 GiB from `pointer`.
template <typename T, typename Size = unsigned>
OPUS_INLINE OPUS_D gmem<T> make_gmem(const T* pointer, Size bytes = ~0u, unsigned config = OPUS_RAW_BUFFER_CONFIG) {
    return {pointer, bytes, config};
}

}  // namespace opus
