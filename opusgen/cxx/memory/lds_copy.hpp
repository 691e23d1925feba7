// Copies from a buffer to LDS. On every arch, lane i's bytes land right behind lane i - 1's.
#pragma once
#include "memory/instructions.hpp"

namespace opus::impl {

// Clang takes a declared device function as convergent, which its builtin is not, and then never merges two calls.
#if __has_attribute(noconvergent)
__attribute__((noconvergent))
#endif
OPUS_D_EXTERN void buffer_load_to_lds(__amdgpu_buffer_rsrc_t, OPUS_LDS_ADDR void* to, int bytes, int lane_offset,
                                      int wave_offset, int shift, int aux) __asm("llvm.amdgcn.raw.ptr.buffer.load.lds");

// Whether the hardware takes one LDS address for the wave, and adds each lane's place itself.
template <index_t bytes>
inline constexpr bool hardware_places_lanes = bytes < 32 && (load_to_lds_widths >> (bytes & 31) & 1);

// The contract: lane 0 is active, and the lanes give either one address or each its own place behind lane 0's.
// This is what a lane must add to the address that it gave.
template <index_t bytes> OPUS_INLINE OPUS_D unsigned step_to_lane(unsigned given) {
    const unsigned first = __builtin_amdgcn_readfirstlane(given), place = opus::lane_id() * bytes;
    const bool shared = __builtin_amdgcn_ballot_w64(given != first) == 0;
    if (OPUS_CHECKED && (!(__builtin_amdgcn_ballot_w64(true) & 1) || (!shared && given != first + place)))
        __builtin_trap();
    return shared ? place : 0;
}

#if OPUS_HAS_ASYNC_LOAD_LDS
// These loads know no bounds, so a lane that is out of range reads from here. That keeps the count of loads.
alignas(16) inline constexpr char zero_bytes[16] = {};

template <index_t bytes, index_t shift, index_t aux>
OPUS_INLINE OPUS_D void async_copy(const char* base, unsigned size, unsigned offset, unsigned wave_offset,
                                   unsigned to) {
    constexpr index_t width = widest(async_load_widths, bytes);
    // As in a buffer load, `wave_offset` does not bring a lane with a negative offset back into range.
    const unsigned start = __builtin_elementwise_add_sat(offset + shift, wave_offset);
    if (__builtin_constant_p(size) && size == ~0u) {
        impl::async_load_to_lds<width, shift, aux>(base + (offset + wave_offset), to);
    } else if (const bool inside = size >= width && start <= size - width; width <= 4 || inside || start >= size) {
        impl::async_load_to_lds<width, 0, aux>(inside ? base + start : zero_bytes, to + shift);
    } else {
        // The buffer ends within this piece. A buffer load would check it dword by dword.
        _Pragma("nounroll") for (unsigned at = 0; at < width; at += 4) {
            impl::async_load_to_lds<4, 0, aux>(size - start >= at + 4 ? base + start + at : zero_bytes,
                                               to + shift + at);
        }
    }
    if constexpr (width < bytes)
        impl::async_copy<bytes - width, shift, aux>(base, size, offset + width, wave_offset, to + width);
}
#endif

}  // namespace opus::impl
