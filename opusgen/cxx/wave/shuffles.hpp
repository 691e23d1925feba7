// Shuffles of any trivially copyable value within groups of a power of two lanes. The source lane must be active.
// A pattern given as a template argument gets the cheapest instruction; one given at run time takes ds_bpermute.
#pragma once
#include "wave/exchanges.hpp"

#define OPUS_EXPECT_SOURCE(source, width)                                                                        \
    OPUS_EXPECT(impl::is_group_width(width), "a shuffle's width must be a power of two, at most the wave size"); \
    OPUS_EXPECT(impl::is_active(source),                                                                         \
                "a shuffle's source lane must be active; give it the width of the lanes that take part")

namespace opus::wave {

// The value of lane `source` of the caller's group.
template <typename T> OPUS_INLINE OPUS_D T shuffle(T value, int source, int width = impl::wave_lanes) {
    OPUS_EXPECT_SOURCE((lane_id() & -width) | (source & (width - 1)), width);
    return opus::shfl(value, source, width);
}
template <int Source, int Width = impl::wave_lanes, typename T>
OPUS_INLINE OPUS_D T shuffle(T value, number<Source> = {}, number<Width> = {}) {
    OPUS_REQUIRE_WIDTH("wave::shuffle", Width);
    OPUS_EXPECT_SOURCE((lane_id() & -Width) | (Source & (Width - 1)), Width);
    return impl::each_word<impl::broadcast_word<Source&(Width - 1), Width>>(value);
}

// The value of lane (own ^ mask), or the caller's own if that lane is outside its group.
template <typename T> OPUS_INLINE OPUS_D T shuffle_xor(T value, int mask, int width = impl::wave_lanes) {
    const int source = lane_id() ^ (unsigned(mask) < unsigned(width) ? mask : 0);
    OPUS_EXPECT_SOURCE(source, width);
    return impl::each_word<impl::from_lane>(value, source, width);
}
template <int Mask, typename T> OPUS_INLINE OPUS_D T shuffle_xor(T value, number<Mask> = {}) {
    static_assert(Mask >= 0 && Mask < impl::wave_lanes,
                  "wave::shuffle_xor: the mask must be less than the wave size on " OPUS_ARCH_NAME);
    OPUS_EXPECT_SOURCE(lane_id() ^ Mask, impl::wave_lanes);
    return impl::each_word<impl::xor_word<Mask>>(value);
}

// Values move up: each lane gets that of the lane `distance` below it. The lowest of each group keep their own.
template <typename T> OPUS_INLINE OPUS_D T shuffle_up(T value, int distance, int width = impl::wave_lanes) {
    OPUS_EXPECT_SOURCE(impl::shifted_lane(lane_id(), -distance, width), width);
    return impl::each_word<impl::word_at_shift>(value, -distance, width);
}
template <int Distance, int Width = impl::wave_lanes, typename T>
OPUS_INLINE OPUS_D T shuffle_up(T value, number<Distance> = {}, number<Width> = {}) {
    OPUS_REQUIRE_WIDTH("wave::shuffle_up", Width);
    OPUS_EXPECT_SOURCE(impl::shifted_lane(lane_id(), -Distance, Width), Width);
    return impl::each_word<impl::shifted_word<-Distance, Width>>(value);
}

// Values move down: each lane gets that of the lane `distance` above it. The highest of each group keep their own.
template <typename T> OPUS_INLINE OPUS_D T shuffle_down(T value, int distance, int width = impl::wave_lanes) {
    OPUS_EXPECT_SOURCE(impl::shifted_lane(lane_id(), distance, width), width);
    return impl::each_word<impl::word_at_shift>(value, distance, width);
}
template <int Distance, int Width = impl::wave_lanes, typename T>
OPUS_INLINE OPUS_D T shuffle_down(T value, number<Distance> = {}, number<Width> = {}) {
    OPUS_REQUIRE_WIDTH("wave::shuffle_down", Width);
    OPUS_EXPECT_SOURCE(impl::shifted_lane(lane_id(), Distance, Width), Width);
    return impl::each_word<impl::shifted_word<Distance, Width>>(value);
}

}  // namespace opus::wave

#undef OPUS_EXPECT_SOURCE
