// Values that a whole wave shares.
#pragma once

namespace opus::impl {

inline constexpr int wave_lanes = target_wave_size.value;

OPUS_D_EXTERN int llvm_writelane(int value, int lane, int old) __asm("llvm.amdgcn.writelane.i32");
OPUS_INLINE OPUS_D int word_of_first_lane(int word) { return __builtin_amdgcn_readfirstlane(word); }
OPUS_INLINE OPUS_D int word_of_lane(int word, int lane) { return __builtin_amdgcn_readlane(word, lane); }

}  // namespace opus::impl

namespace opus::wave {

// Bit i stands for lane i. In a wave of 32 the high half is 0, and costs nothing.
using lane_mask = unsigned long long;

OPUS_INLINE OPUS_D lane_mask ballot(bool predicate) { return OPUS_BALLOT(predicate); }
OPUS_INLINE OPUS_D lane_mask active_lanes() { return OPUS_BALLOT(true); }
OPUS_INLINE OPUS_D bool any(bool predicate) { return OPUS_BALLOT(predicate) != 0; }
OPUS_INLINE OPUS_D bool all(bool predicate) { return OPUS_BALLOT(!predicate) == 0; }
OPUS_INLINE OPUS_D int count(bool predicate) { return __builtin_popcountll(OPUS_BALLOT(predicate)); }

// How many of `lanes` lie below the caller's.
OPUS_INLINE OPUS_D int rank(lane_mask lanes) {
    const unsigned low = __builtin_amdgcn_mbcnt_lo(unsigned(lanes), 0);
    return impl::wave_lanes == 32 ? low : __builtin_amdgcn_mbcnt_hi(unsigned(lanes >> 32), low);
}

// True in the first active lane alone.
OPUS_INLINE OPUS_D bool elect() { return rank(active_lanes()) == 0; }

// The first active lane's value, in scalar registers.
template <typename T> OPUS_INLINE OPUS_D T uniform(T value) { return impl::each_word<impl::word_of_first_lane>(value); }

// `lane` must be the same in all lanes; shuffle() takes one that differs.
template <typename T> OPUS_INLINE OPUS_D T read_lane(T value, int lane) {
    if (OPUS_CHECKED && (unsigned(lane) >= impl::wave_lanes || lane != uniform(lane))) __builtin_trap();
    return impl::each_word<impl::word_of_lane>(value, lane);
}

// `value` in that one lane and `others` in the rest. `value` and `lane` must be the same in all lanes.
template <typename T> OPUS_INLINE OPUS_D T write_lane(T others, T value, int lane) {
    static_assert(__is_trivially_copyable(T), "only a trivially copyable value can move between lanes");
    if (OPUS_CHECKED && (unsigned(lane) >= impl::wave_lanes || lane != uniform(lane))) __builtin_trap();
    constexpr int length = (sizeof(T) + 3) / 4;
    int words[length] = {}, written[length] = {};
    __builtin_memcpy(words, &others, sizeof(T));
    __builtin_memcpy(written, &value, sizeof(T));
    _Pragma("unroll") for (int i = 0; i < length; ++i) words[i] = impl::llvm_writelane(written[i], lane, words[i]);
    __builtin_memcpy(static_cast<void*>(&others), words, sizeof(T));
    return others;
}

}  // namespace opus::wave
