// shfl.sync, for any trivially copyable value.
#pragma once
#include "ptx/registers.hpp"

namespace opus::impl::warp {

// Unlike the shuffles of wave.hpp, PTX lets a lane read one that has exited, and ignore what it gets.
template <typename T> OPUS_INLINE OPUS_D T from(T value, int lane) { return opus::shfl(value, lane, 32); }

// The operands of a shuffle, taken apart. `limit` is the lowest source of a shuffle up, and the highest of the others.
struct route {
    int lane, step, segment_mask, limit;

    OPUS_INLINE OPUS_D route(unsigned b, unsigned c)
        : lane(ptx::laneid()),
          step(b & 31),
          segment_mask(c >> 8 & 31),
          limit((lane & segment_mask) | (c & 31 & ~segment_mask)) {}

    template <typename T> OPUS_INLINE OPUS_D T read(T value, int source, bool in_range, bool& p) const {
        p = in_range;
        return warp::from(value, in_range ? source : lane);
    }
};

// A reduction's steps are constants once its loop is unrolled, and then need no ds_bpermute.
template <int Step = 1, typename T> OPUS_INLINE OPUS_D T from_partner(T value, int step) {
    if constexpr (Step == 32) return warp::from(value, ptx::laneid() ^ step);
    else if (__builtin_constant_p(step) && step == Step) return each_word<xor_word<Step>>(value);
    else return warp::from_partner<2 * Step>(value, step);
}

}  // namespace opus::impl::warp

// `c` is the segment mask << 8, plus the clamp. `p` says whether the source was in range; if not, a lane gets its own
// value. PTX leaves a source outside the member mask undefined, so the mask cannot change a result.
namespace opus::ptx {

template <typename T> OPUS_INLINE OPUS_D T shfl_sync_up(bool& p, T a, unsigned b, unsigned c, unsigned) {
    const impl::warp::route way(b, c);
    return way.read(a, way.lane - way.step, way.lane - way.step >= way.limit, p);
}

template <typename T> OPUS_INLINE OPUS_D T shfl_sync_down(bool& p, T a, unsigned b, unsigned c, unsigned) {
    const impl::warp::route way(b, c);
    return way.read(a, way.lane + way.step, way.lane + way.step <= way.limit, p);
}

template <typename T> OPUS_INLINE OPUS_D T shfl_sync_bfly(bool& p, T a, unsigned b, unsigned c, unsigned) {
    const impl::warp::route way(b, c);
    const T partner = impl::warp::from_partner(a, way.step);
    p = (way.lane ^ way.step) <= way.limit;
    return p ? partner : a;
}

template <typename T> OPUS_INLINE OPUS_D T shfl_sync_idx(bool& p, T a, unsigned b, unsigned c, unsigned) {
    const impl::warp::route way(b, c);
    const int source = (way.lane & way.segment_mask) | (way.step & ~way.segment_mask);
    return way.read(a, source, source <= way.limit, p);
}

template <typename T> OPUS_INLINE OPUS_D T shfl_sync_up(T a, unsigned b, unsigned c, unsigned membermask) {
    bool p;
    return ptx::shfl_sync_up(p, a, b, c, membermask);
}
template <typename T> OPUS_INLINE OPUS_D T shfl_sync_down(T a, unsigned b, unsigned c, unsigned membermask) {
    bool p;
    return ptx::shfl_sync_down(p, a, b, c, membermask);
}
template <typename T> OPUS_INLINE OPUS_D T shfl_sync_bfly(T a, unsigned b, unsigned c, unsigned membermask) {
    bool p;
    return ptx::shfl_sync_bfly(p, a, b, c, membermask);
}
template <typename T> OPUS_INLINE OPUS_D T shfl_sync_idx(T a, unsigned b, unsigned c, unsigned membermask) {
    bool p;
    return ptx::shfl_sync_idx(p, a, b, c, membermask);
}

}  // namespace opus::ptx
