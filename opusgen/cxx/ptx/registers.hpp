// Special registers, and the warp's place in its wave.
#pragma once

namespace opus::impl::warp {

// The wave's lane at which the caller's warp begins.
OPUS_INLINE OPUS_D unsigned first_lane() { return wave_lanes == 32 ? 0 : lane_id() & 32; }

// The caller's warp's share of a wave's lanes.
OPUS_INLINE OPUS_D unsigned share_of(wave::lane_mask lanes) { return unsigned(lanes >> first_lane()); }

}  // namespace opus::impl::warp

namespace opus::ptx {

struct xyz {
    unsigned x, y, z;
};

OPUS_INLINE OPUS_D xyz tid() { return {unsigned(thread_id_x()), unsigned(thread_id_y()), unsigned(thread_id_z())}; }
OPUS_INLINE OPUS_D xyz ntid() { return {unsigned(block_size_x()), unsigned(block_size_y()), unsigned(block_size_z())}; }
OPUS_INLINE OPUS_D xyz ctaid() { return {unsigned(block_id_x()), unsigned(block_id_y()), unsigned(block_id_z())}; }
OPUS_INLINE OPUS_D xyz nctaid() {
    const xyz block = ntid();
    return {grid_size_x() / block.x, grid_size_y() / block.y, grid_size_z() / block.z};
}

inline constexpr int warp_size = 32;

OPUS_INLINE OPUS_D unsigned laneid() { return lane_id() % warp_size; }
OPUS_INLINE OPUS_D unsigned warpid() { return impl::flat_thread_id() / warp_size; }

OPUS_INLINE OPUS_D unsigned lanemask_eq() { return 1u << laneid(); }
OPUS_INLINE OPUS_D unsigned lanemask_ge() { return ~0u << laneid(); }
OPUS_INLINE OPUS_D unsigned lanemask_gt() { return ~1u << laneid(); }
OPUS_INLINE OPUS_D unsigned lanemask_lt() { return ~lanemask_ge(); }
OPUS_INLINE OPUS_D unsigned lanemask_le() { return ~lanemask_gt(); }

OPUS_INLINE OPUS_D unsigned activemask() { return impl::warp::share_of(wave::active_lanes()); }

}  // namespace opus::ptx
