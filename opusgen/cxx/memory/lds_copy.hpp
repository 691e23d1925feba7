// Copies from a buffer to LDS. On every arch, lane i's bytes land right behind lane i - 1's.
#pragma once
#include "memory/access.hpp"

namespace opus::impl {

// Clang takes a declared device function as convergent, which its builtin is not, and then never merges two calls.
#if __has_attribute(noconvergent)
__attribute__((noconvergent))
#endif
OPUS_D_EXTERN void buffer_load_to_lds(__amdgpu_buffer_rsrc_t, OPUS_LDS_ADDR void* to, int bytes, int lane_offset,
                                      int wave_offset, int shift, int aux) __asm("llvm.amdgcn.raw.ptr.buffer.load.lds");

// Whether the hardware takes one LDS address for the wave, and adds each lane's place itself.
template <int bytes> inline constexpr bool hardware_places_lanes = is_width<load_to_lds_widths, bytes>;

// The lanes give either one address or each its own place. This is what a lane must add to the address that it gave.
template <int bytes> OPUS_INLINE OPUS_D unsigned step_to_lane(unsigned given) {
    const unsigned first = __builtin_amdgcn_readfirstlane(given), place = opus::lane_id() * bytes;
    return __builtin_amdgcn_ballot_w64(given != first) == 0 ? place : 0;
}

#if OPUS_CHECKED
OPUS_INLINE OPUS_D void expect_lane_order(unsigned given, unsigned bytes) {
    const unsigned first = __builtin_amdgcn_readfirstlane(given);
    const bool shared = __builtin_amdgcn_ballot_w64(given != first) == 0;
    OPUS_EXPECT(__builtin_amdgcn_ballot_w64(true) & 1, "async_load: lane 0 must be active");
    OPUS_EXPECT(
        shared || given == first + opus::lane_id() * bytes,
        "async_load cannot scatter: the lanes must give one LDS address, or each its own place behind lane 0's");
}
#endif

// Loads through a pointer know no bounds, so a lane that is out of range reads from here. That keeps their count.
alignas(16) inline constexpr char zero_bytes[16] = {};

#if OPUS_HAS_ASYNC_LOAD_LDS
template <int bytes, int shift, int aux>
OPUS_INLINE OPUS_D void async_copy(const char* base, unsigned size, unsigned offset, unsigned wave_offset,
                                   unsigned to) {
    constexpr int width = widest(async_load_widths, bytes);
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

template <int vec, int i_os, int aux, typename Memory>
OPUS_INLINE OPUS_D void copy_to_lds(const Memory& memory, unsigned to, offset_t v_os, offset_t s_os) {
    constexpr int bytes = run<typename Memory::T, vec>::bytes;
    // What does not fit the instruction's immediate is added to both addresses.
    constexpr int immediate = i_os > 0 && i_os <= largest_lds_copy_shift(bytes) ? i_os : 0, rest = i_os - immediate;
    OPUS_EXPECT_IN_REACH(memory, v_os + i_os, s_os, bytes);
#if OPUS_HAS_ASYNC_LOAD_LDS
    impl::async_copy<bytes, immediate, 0>(memory.raw_ptr, memory.raw_size, unsigned(v_os) + rest, s_os, to + rest);
#else
    if constexpr (hardware_places_lanes<bytes>)
        impl::buffer_load_to_lds(memory.cached_rsrc, lds_pointer<void>(to + rest), bytes, v_os + rest, s_os, immediate,
                                 aux);
    else impl::lds_write<bytes>(lds_pointer<char>(to + i_os), memory.template _load<vec, aux>(v_os + i_os, s_os));
#endif
}

// A copy through registers ends in an LDS write, which a wait for loads does not cover. And the compiler may issue its
// load ahead of earlier copies, so that a counted wait would miss those. Zeros are written the same way.
template <bool through_registers, bool zeros> OPUS_INLINE OPUS_D void finish_copies() {
    if constexpr (through_registers) opus::s_wait_asynccnt<none_left<zeros>>();
    if constexpr (through_registers || zeros) opus::s_wait_dscnt<none_left<zeros>>();
}

template <int vec, int i_os, int aux, typename Memory>
OPUS_INLINE OPUS_D void start_copy(const Memory& memory, unsigned to, offset_t v_os, offset_t s_os) {
    constexpr int bytes = run<typename Memory::T, vec>::bytes;
    constexpr bool placed = hardware_places_lanes<bytes>;
#if OPUS_CHECKED
    expect_lane_order(to, bytes);
#endif
    if constexpr (!placed) to += step_to_lane<bytes>(to);
    impl::copy_to_lds<vec, i_os, aux>(memory, to, v_os, s_os);
    finish_copies<!placed && !OPUS_HAS_ASYNC_LOAD_LDS, false>();
}

template <int vec, int i_os, int aux, bool tested, typename Memory, int count, typename FromStep, int room,
          typename ToStep>
OPUS_INLINE OPUS_D void copy_issues(const Memory& memory, void* lds, const places<count, FromStep>& from,
                                    const places<room, ToStep>& to, offset_t s_os, const int* passed = nullptr) {
    static_assert(room >= count, "async_load: the LDS layout has fewer elements than the global one");
    using T = typename Memory::T;
    constexpr int bytes = run<T, vec>::bytes;
    constexpr bool placed = hardware_places_lanes<bytes>;
    impl::require_neighbours<FromStep>(from.step);
    impl::require_neighbours<ToStep>(to.step);

    unsigned step = 0;
    if constexpr (!placed) step = step_to_lane<bytes>(lds_address(lds) + to.at(0, sizeof(T)));
    const unsigned own_place = placed && tested ? opus::lane_id() * bytes : step;
    OPUS_UNROLL for (int i = 0; i < count; ++i) {
        unsigned address = lds_address(lds) + to.at(i, sizeof(T));
#if OPUS_CHECKED
        expect_lane_order(address, bytes);
#endif
        if constexpr (placed && tested) address = __builtin_amdgcn_readfirstlane(address);  // lane 0 may not pass
        if (!tested || passed[i]) {
            impl::copy_to_lds<vec, i_os, aux>(memory, address + step, from.at(i, sizeof(T)), s_os * sizeof(T));
        } else if constexpr (tested) {
            impl::lds_write<bytes>(lds_pointer<char>(address + i_os + own_place), run_t<T, vec>{});
        }
    }
    finish_copies<!placed && !OPUS_HAS_ASYNC_LOAD_LDS, tested>();
}

}  // namespace opus::impl
