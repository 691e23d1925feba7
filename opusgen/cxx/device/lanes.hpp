// Moving values between the lanes of a wave. opus/wave.hpp builds on this.
#pragma once
#include "device/ids.hpp"
#include "tables/dpp.hpp"

#if OPUS_DEVICE_PASS && OPUS_WAVE_SIZE == 32
#define OPUS_BALLOT __builtin_amdgcn_ballot_w32
#else
#define OPUS_BALLOT __builtin_amdgcn_ballot_w64
#endif

namespace opus {
namespace impl {

#if OPUS_HAS_BPERMUTE_HALVES && OPUS_WAVE_SIZE == 64
#if OPUS_HAS_PERMLANE64
OPUS_D_EXTERN int llvm_set_inactive(int, int) __asm("llvm.amdgcn.set.inactive.i32");
OPUS_D_EXTERN int llvm_whole_wave(int) __asm("llvm.amdgcn.strict.wwm.i32");

// The value passes through the lane opposite its source, which may be inactive, so all lanes take part.
OPUS_D int from_other_half(int word, int lane, bool) {
    const int swapped = __builtin_amdgcn_permlane64(llvm_set_inactive(word, 0));
    return llvm_whole_wave(__builtin_amdgcn_ds_bpermute(llvm_set_inactive(lane << 2, 0), swapped));
}
#else
// Only a scalar register spans both halves, so this takes a turn for each source lane.
OPUS_D int from_other_half(int word, int lane, bool wanted) {
    int result = 0;
    for (unsigned long long waiting = OPUS_BALLOT(wanted); waiting;) {
        const int source = __builtin_amdgcn_readlane(lane, __builtin_ctzll(waiting));
        const int found = __builtin_amdgcn_readlane(word, source);
        result = lane == source ? found : result;
        waiting &= ~OPUS_BALLOT(lane == source);
    }
    return result;
}
#endif

OPUS_D int from_lane(int word, int lane, int width) {
    const int near = __builtin_amdgcn_ds_bpermute(lane << 2, word);
    if (width <= 32) return near;
    const bool crosses = (lane ^ lane_id()) & 32;
    const int far = from_other_half(word, lane, crosses);
    return crosses ? far : near;
}
#else
// `lane` lies in the caller's group of `width` lanes.
OPUS_INLINE OPUS_D int from_lane(int word, int lane, int) { return __builtin_amdgcn_ds_bpermute(lane << 2, word); }
#endif

// Applies Move(register, args...) to each register of a value.
template <auto Move, typename T, typename... Args> OPUS_INLINE OPUS_D T each_word(T value, Args... args) {
    static_assert(__is_trivially_copyable(T), "only a trivially copyable value can move between lanes");
    if constexpr (sizeof(T) == 4) {
        return __builtin_bit_cast(T, Move(__builtin_bit_cast(int, value), args...));
    } else {
        int words[(sizeof(T) + 3) / 4] = {};
        __builtin_memcpy(words, &value, sizeof(T));
        _Pragma("unroll") for (int& word : words) word = Move(word, args...);
        __builtin_memcpy(static_cast<void*>(&value), words, sizeof(T));
        return value;
    }
}

}  // namespace impl

// The value that lane `source` of the caller's group holds. `width` is a power of two.
template <typename T> OPUS_INLINE OPUS_D T shfl(T value, int source, int width = impl::target_wave_size.value) {
    OPUS_EXPECT(width >= 1 && width <= impl::target_wave_size.value && !(width & (width - 1)),
                "a shuffle's width must be a power of two, at most the wave size");
    // The instruction itself wraps a lane around the wave.
    const bool wraps = width >= impl::target_wave_size.value && !(OPUS_HAS_BPERMUTE_HALVES && width == 64);
    return impl::each_word<impl::from_lane>(value, wraps ? source : (lane_id() & -width) | (source & (width - 1)),
                                            width);
}

OPUS_D int warp_all(int predicate) { return OPUS_BALLOT(!predicate) == 0; }

#define OPUS_REQUIRE_DPP(name)                                                                         \
    static_assert(sizeof(T) == 4, name " moves 4 bytes; the shuffles of opus/wave.hpp take any size"); \
    OPUS_REQUIRE(impl::is_dpp_control<Control>, name ": " OPUS_ARCH_NAME                               \
                                                     " has no such DPP control; the shuffles of "      \
                                                     "opus/wave.hpp work on every arch")

template <typename T, int Control, int Rows = 0xf, int Banks = 0xf, bool ZeroIfAbsent = true>
OPUS_INLINE
OPUS_D T mov_dpp(T value, number<Control>, number<Rows> = {}, number<Banks> = {}, bool_constant<ZeroIfAbsent> = {}) {
    OPUS_REQUIRE_DPP("mov_dpp");
    const int word = __builtin_bit_cast(int, value);
    return __builtin_bit_cast(T, __builtin_amdgcn_mov_dpp(word, Control, Rows, Banks, ZeroIfAbsent));
}

// Lanes that the masks leave out get `old`.
template <typename Old, typename T, int Control, int Rows = 0xf, int Banks = 0xf, bool ZeroIfAbsent = true>
OPUS_INLINE OPUS_D T upd_dpp(const Old& old, T value, number<Control>, number<Rows> = {}, number<Banks> = {},
                             bool_constant<ZeroIfAbsent> = {}) {
    OPUS_REQUIRE_DPP("upd_dpp");
    const int kept = __builtin_bit_cast(int, old), word = __builtin_bit_cast(int, value);
    return __builtin_bit_cast(T, __builtin_amdgcn_update_dpp(kept, word, Control, Rows, Banks, ZeroIfAbsent));
}
#undef OPUS_REQUIRE_DPP

}  // namespace opus
