// The descriptor that buffer instructions take, and the cache policy of their atomics.
#pragma once
#include "core/target.hpp"
#include "device/refusal.hpp"
#include "tables/buffer.hpp"

namespace opus {

// A raw buffer: addressed in bytes, reading zeros and dropping writes past its size.
#if defined(OPUS_RAW_BUFFER_REFUSED)
// Were it constexpr, its mention in a default argument would instantiate it.
template <typename Lazy = void> OPUS_H_D unsigned buffer_default_config() {
    OPUS_REQUIRE(impl::never<Lazy>,
                 "make_gmem, make_buffer_rsrc: no source gives the buffer resource of " OPUS_ARCH_NAME
                 "; use pointers, or pass the resource's last dword yourself");
    return 0;
}
#else
constexpr unsigned buffer_default_config() { return OPUS_RAW_BUFFER_CONFIG; }
#endif

namespace impl {
// Offsets have 32 bits, so a larger size means all that they reach.
template <typename Size> OPUS_INLINE OPUS_D unsigned buffer_reach(Size size) {
    if constexpr (sizeof(Size) > 4) {
        // The compiler can often settle these compares, as for `int * sizeof(T)`. At run time they would leave the
        // scalar unit, so then bits are tested, and for the same reason not bit 63.
        const long long bytes = size;
        const bool past_4_gib = bytes >= 1ll << 32, past_8_gib = bytes >= 1ll << 33;
        const unsigned high = bytes >> 32;
        if (__builtin_constant_p(past_4_gib)) return past_4_gib ? ~0u : size;
        if (__builtin_constant_p(past_8_gib)) return past_8_gib ? ~0u : unsigned(size) | -(high & 1);
        if (high & 0x7fffffff) return ~0u;
    }
    return size;
}

#if OPUS_CHECKED
// A constant -1 is a way to write "no bound".
template <typename Size> OPUS_INLINE OPUS_D long long size_as_meant(Size size) {
    const long long bytes = size;
    return __builtin_constant_p(bytes) && bytes == -1 ? ~0u : bytes;
}
#endif
}  // namespace impl

template <typename Size = unsigned>
OPUS_INLINE OPUS_D __amdgpu_buffer_rsrc_t make_buffer_rsrc(const void* base, Size bytes = ~0u,
                                                           unsigned config = OPUS_RAW_BUFFER_CONFIG) {
    OPUS_EXPECT(impl::size_as_meant(bytes) >= 0, "a buffer's size must not be negative");
    return __builtin_amdgcn_make_buffer_rsrc(const_cast<void*>(base), 0, impl::buffer_reach(bytes), config);
}

template <typename Lazy = void>
constexpr int make_atomic_cpol(atomic_scope scope = atomic_scope::dev, bool returning = true, bool non_temporal = false,
                               bool cascade = false) {
    OPUS_REQUIRE(OPUS_HAS_CACHE_SCOPE_BITS || impl::never<Lazy>, OPUS_LACKS("make_atomic_cpol", CACHE_SCOPE_BITS));
    return int(scope) << impl::atomic_lsb::scope | returning << impl::atomic_lsb::returning |
           non_temporal << impl::atomic_lsb::non_temporal | cascade << impl::atomic_lsb::cascade;
}

}  // namespace opus
