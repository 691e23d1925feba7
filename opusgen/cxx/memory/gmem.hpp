// gmem: global memory through a buffer descriptor. Past its size, reads give zeros and writes are dropped.
#pragma once
#include "memory/access.hpp"
#include "memory/atomics.hpp"
#include "memory/lds_copy.hpp"

namespace opus {

// Members whose names start with an underscore take their offsets in bytes.
template <typename Element> struct gmem : impl::access<gmem<Element>, __remove_cvref(Element)> {
    using T = __remove_cvref(Element);

    template <typename Size = unsigned>
    OPUS_INLINE OPUS_D gmem(const void* pointer, Size bytes = ~0u, unsigned config = OPUS_RAW_BUFFER_CONFIG)
        : cached_rsrc(
              __builtin_amdgcn_make_buffer_rsrc(const_cast<void*>(pointer), 0, impl::buffer_reach(bytes), config)) {
#if OPUS_CHECKED
        checked_size = impl::size_as_meant(bytes);
#endif
#if OPUS_HAS_ASYNC_LOAD_LDS
        raw_ptr = static_cast<const char*>(pointer);
        raw_size = impl::buffer_reach(bytes);
#endif
    }

    template <int vec = 1, int aux = 0>
    OPUS_INLINE OPUS_D auto _load(impl::offset_t v_os, impl::offset_t s_os = 0, number<aux> = {}) const {
        using V = impl::run_t<T, vec>;
        constexpr int bytes = impl::run<T, vec>::bytes;
        OPUS_EXPECT_IN_REACH(*this, v_os, s_os, bytes);
        if constexpr (bytes == sizeof(V) && __builtin_popcount(bytes) == 1 &&
                      impl::is_width<impl::load_widths, bytes>) {
            return __builtin_bit_cast(V, (impl::buffer_load<bytes, aux>(cached_rsrc, v_os, s_os)));
        } else {
            V value{};
            impl::load_bytes<bytes, aux>(reinterpret_cast<char*>(&value), cached_rsrc, v_os, s_os);
            return value;
        }
    }

    template <int vec = 1, typename V, int aux = 0>
    OPUS_INLINE OPUS_D void _store(const V& value, impl::offset_t v_os, impl::offset_t s_os = 0,
                                   number<aux> = {}) const {
        constexpr int bytes = impl::run<T, vec>::bytes;
        OPUS_EXPECT_IN_REACH(*this, v_os, s_os, bytes);
        if constexpr (!impl::stores<V, impl::run<T, vec>>::fits) {
        } else if constexpr (bytes == sizeof(V) && __builtin_popcount(bytes) == 1 &&
                             impl::is_width<impl::store_widths, bytes>) {
            impl::store_word<bytes, aux>(__builtin_bit_cast(impl::word<bytes>, value), cached_rsrc, v_os, s_os);
        } else {
            impl::store_bytes<bytes, aux>(reinterpret_cast<const char*>(&value), cached_rsrc, v_os, s_os);
        }
    }

    // Starts a copy to LDS, which s_waitcnt_vmcnt waits for. `to` is the wave's address, or each lane's own place
    // behind it. `i_os` counts bytes, and moves both ends.
    template <int vec = 1, int i_os = 0, int aux = 0>
    OPUS_INLINE OPUS_D void async_load(void* to, impl::offset_t v_os, impl::offset_t s_os = 0, number<i_os> = {},
                                       number<aux> = {}) const {
        _async_load<vec, i_os, aux>(impl::lds_pointer<void>(impl::lds_address(to)), v_os * sizeof(T), s_os * sizeof(T));
    }

    template <int vec = 1, int i_os = 0, int aux = 0>
    OPUS_INLINE OPUS_D void _async_load(OPUS_LDS_ADDR void* to, impl::offset_t v_os, impl::offset_t s_os = 0,
                                        number<i_os> = {}, number<aux> = {}) const {
        impl::start_copy<vec, i_os, aux>(*this, reinterpret_cast<__UINTPTR_TYPE__>(to), v_os, s_os);
    }

    template <int vec = 1, typename From, typename To, int i_os = 0, int aux = 0,
              typename = typename impl::if_layout<From>::type>
    OPUS_D void async_load(void* lds, const From& from, const To& to, impl::offset_t s_os = 0, number<i_os> = {},
                           number<aux> = {}) const {
        if constexpr (__is_base_of(impl::counts_values, From)) s_os = impl::in_memory_units<T>(s_os);
        impl::copy_issues<vec, i_os, aux, false>(*this, lds, impl::place_issues<vec, impl::bits_of<T>>(from),
                                                 impl::place_issues<vec, impl::bits_of<T>>(to), s_os);
    }

    // An issue that `wanted` turns down writes zeros where its data would have gone.
    template <int vec = 1, typename Predicate, typename From, typename To, int i_os = 0, int aux = 0>
    OPUS_D void async_load_if(const Predicate& wanted, void* lds, const From& from, const To& to,
                              impl::offset_t s_os = 0, number<i_os> = {}, number<aux> = {}) const {
        if constexpr (__is_base_of(impl::counts_values, From)) s_os = impl::in_memory_units<T>(s_os);
        impl::copy_issues<vec, i_os, aux, true>(*this, lds, impl::place_issues<vec, impl::bits_of<T>>(from),
                                                impl::place_issues<vec, impl::bits_of<T>>(to), s_os,
                                                impl::predicate_for<vec, From>::test(wanted).passed);
    }

    // Adds each element atomically, and returns the old ones. 16-bit floats go in aligned pairs.
    template <int vec = 1, int i_os = 0, typename V, int aux = 0>
    OPUS_INLINE OPUS_D auto atomic_add(const V& addend, impl::offset_t v_os, impl::offset_t s_os = 0, number<i_os> = {},
                                       number<aux> = {}) const {
        return impl::add_run<impl::run<T, vec>, aux>(addend, *this, (v_os + i_os) * sizeof(T), s_os * sizeof(T));
    }

    template <int vec = 1, int i_os = 0, typename V, int aux = 0>
    OPUS_INLINE OPUS_D auto _atomic_add(const V& addend, impl::offset_t v_os, impl::offset_t s_os = 0,
                                        number<i_os> = {}, number<aux> = {}) const {
        return impl::add_run<impl::run<T, vec>, aux>(addend, *this, v_os + i_os, s_os);
    }

    // AMD's name for adding a pair of 16-bit floats.
    template <typename Pair> OPUS_D Pair _atomic_pk_add_cas(const Pair& addend, int v_os, int s_os, int aux) const {
        OPUS_ENFORCE(aux == 0, "_atomic_pk_add_cas takes no cache policy; give one to atomic_add");
        return _atomic_add<4 / sizeof(T)>(addend, v_os, s_os);
    }

    template <int vec = 1, typename V, typename Layout, int aux = 0, typename = typename impl::if_layout<Layout>::type>
    OPUS_D void atomic_add(const V& addend, const Layout& u, impl::offset_t s_os = 0, number<aux> = {}) const {
        impl::add_issues<impl::run<T, vec>, aux>(addend, *this, impl::place_issues<vec>(u), sizeof(T),
                                                 s_os * sizeof(T));
    }

    __amdgpu_buffer_rsrc_t cached_rsrc;
#if OPUS_HAS_ASYNC_LOAD_LDS
    const char* raw_ptr;  // loads to LDS take an address, not the descriptor
    unsigned raw_size;
#endif
#if OPUS_CHECKED
    impl::offset_t checked_size;
#endif
};

// `bytes` bounds every access. Offsets have 32 bits, so a buffer reaches at most 4 GiB from `pointer`.
template <typename T, typename Size = unsigned>
OPUS_INLINE OPUS_D gmem<T> make_gmem(const T* pointer, Size bytes = ~0u, unsigned config = OPUS_RAW_BUFFER_CONFIG) {
    return {pointer, bytes, config};
}

}  // namespace opus
