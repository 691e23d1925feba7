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

#define OPUS_XYZ(name) \
    xyz { unsigned(name##_x()), unsigned(name##_y()), unsigned(name##_z()) }
OPUS_INLINE OPUS_D xyz tid() { return OPUS_XYZ(thread_id); }
OPUS_INLINE OPUS_D xyz ntid() { return OPUS_XYZ(block_size); }
OPUS_INLINE OPUS_D xyz ctaid() { return OPUS_XYZ(block_id); }
OPUS_INLINE OPUS_D xyz nctaid() {
    const xyz threads = OPUS_XYZ(grid_size), block = ntid();
    return {threads.x / block.x, threads.y / block.y, threads.z / block.z};
}
#undef OPUS_XYZ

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
