// Values that a whole wave shares.
#pragma once
#include "wave/lane_mask.hpp"

namespace opus::impl {

OPUS_D_EXTERN int llvm_writelane(int value, int lane, int old) __asm("llvm.amdgcn.writelane.i32");
OPUS_INLINE OPUS_D int word_of_first_lane(int word) { return __builtin_amdgcn_readfirstlane(word); }
OPUS_INLINE OPUS_D int word_of_lane(int word, int lane) { return __builtin_amdgcn_readlane(word, lane); }

// What the rules of waves ask.
OPUS_INLINE OPUS_D bool is_active(unsigned lane) {
    return (lane < wave_lanes) & OPUS_BALLOT(true) >> lane % wave_lanes;
}
OPUS_INLINE OPUS_D bool is_whole_wave() { return __builtin_popcountll(OPUS_BALLOT(true)) == wave_lanes; }
template <typename T> OPUS_INLINE OPUS_D bool is_uniform(T value) {
    // The padding of a struct or a vector of 3 may differ.
    if constexpr (!__has_unique_object_representations(T) && !__is_arithmetic(T)) return true;
    int words[(sizeof(T) + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof(T));
    bool differs = false;
    OPUS_UNROLL for (const int word : words) differs |= word != word_of_first_lane(word);
    return !OPUS_BALLOT(differs);
}

}  // namespace opus::impl

namespace opus::wave {

OPUS_INLINE OPUS_D lane_mask ballot(bool predicate) { return OPUS_BALLOT(predicate); }
OPUS_INLINE OPUS_D lane_mask active_lanes() { return OPUS_BALLOT(true); }
OPUS_INLINE OPUS_D bool any(bool predicate) { return OPUS_BALLOT(predicate) != 0; }
OPUS_INLINE OPUS_D bool all(bool predicate) { return OPUS_BALLOT(!predicate) == 0; }
OPUS_INLINE OPUS_D int count(bool predicate) { return __builtin_popcountll(OPUS_BALLOT(predicate)); }

// How many of `lanes` lie below the caller's.
OPUS_INLINE OPUS_D int rank(lane_mask lanes) {
    const unsigned low = __builtin_amdgcn_mbcnt_lo(unsigned(lanes.bits), 0);
    return impl::wave_lanes == 32 ? low : __builtin_amdgcn_mbcnt_hi(unsigned(lanes.bits >> 32), low);
}

// True in the first active lane alone.
OPUS_INLINE OPUS_D bool elect() { return rank(active_lanes()) == 0; }

// The first active lane's value, in scalar registers.
template <typename T> OPUS_INLINE OPUS_D T uniform(T value) { return impl::each_word<impl::word_of_first_lane>(value); }

// `lane` must be the same in all lanes; shuffle() takes one that differs.
template <typename T> OPUS_INLINE OPUS_D T read_lane(T value, int lane) {
    OPUS_EXPECT(impl::is_uniform(lane),
                "wave::read_lane: `lane` must be the same in all lanes; wave::shuffle takes one that differs");
    OPUS_EXPECT(impl::is_active(lane), "wave::read_lane: `lane` must be an active lane of the wave");
    return impl::each_word<impl::word_of_lane>(value, lane);
}

// `value` in that one lane and `others` in the rest. `value` and `lane` must be the same in all lanes.
template <typename T> OPUS_INLINE OPUS_D T write_lane(T others, T value, int lane) {
    static_assert(__is_trivially_copyable(T), "only a trivially copyable value can move between lanes");
    OPUS_EXPECT(impl::is_uniform(lane) && impl::is_uniform(value),
                "wave::write_lane: `value` and `lane` must be the same in all lanes");
    OPUS_EXPECT(unsigned(lane) < impl::wave_lanes, "wave::write_lane: `lane` must be less than the wave size");
    constexpr int length = (sizeof(T) + 3) / 4;
    int words[length] = {}, written[length] = {};
    __builtin_memcpy(words, &others, sizeof(T));
    __builtin_memcpy(written, &value, sizeof(T));
    OPUS_UNROLL for (int i = 0; i < length; ++i) words[i] = impl::llvm_writelane(written[i], lane, words[i]);
    __builtin_memcpy(static_cast<void*>(&others), words, sizeof(T));
    return others;
}

}  // namespace opus::wave
