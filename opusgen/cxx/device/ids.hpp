// A thread's place in its wave, workgroup, cluster and grid.
#pragma once
#include "core/target.hpp"
#include "core/traits.hpp"
#include "device/refusal.hpp"

namespace opus {

#define OPUS_XYZ(name, builtin)                                                    \
    OPUS_INLINE OPUS_D int name##_x() { return __builtin_amdgcn_##builtin##_x(); } \
    OPUS_INLINE OPUS_D int name##_y() { return __builtin_amdgcn_##builtin##_y(); } \
    OPUS_INLINE OPUS_D int name##_z() { return __builtin_amdgcn_##builtin##_z(); }
OPUS_XYZ(thread_id, workitem_id)
OPUS_XYZ(block_id, workgroup_id)
OPUS_XYZ(block_size, workgroup_size)
OPUS_XYZ(grid_size, grid_size)  // in threads, unlike HIP's gridDim

#if OPUS_CLANG_NAMED_BARRIERS && (OPUS_HAS_CLUSTERS || !OPUS_DEVICE_PASS)
OPUS_XYZ(cluster_id, cluster_id)
OPUS_XYZ(cluster_workgroup_id, cluster_workgroup_id)
OPUS_D int cluster_workgroup_flat_id() { return __builtin_amdgcn_cluster_workgroup_flat_id(); }
#else
// Without clusters, each workgroup is a cluster of its own.
OPUS_XYZ(cluster_id, workgroup_id)
OPUS_D int cluster_workgroup_id_x() { return 0; }
OPUS_D int cluster_workgroup_id_y() { return 0; }
OPUS_D int cluster_workgroup_id_z() { return 0; }
OPUS_D int cluster_workgroup_flat_id() { return 0; }
#endif
#undef OPUS_XYZ

OPUS_INLINE OPUS_D unsigned lane_id() {
#if OPUS_DEVICE_PASS && OPUS_WAVE_SIZE == 32
    return __builtin_amdgcn_mbcnt_lo(~0u, 0);
#else
    return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
#endif
}

namespace impl {
OPUS_D unsigned flat_thread_id() {
    return (thread_id_z() * block_size_y() + thread_id_y()) * block_size_x() + thread_id_x();
}
#if OPUS_HAS_IDS_IN_TTMP
OPUS_D_EXTERN unsigned llvm_wave_id() __asm("llvm.amdgcn.wave.id");
#endif
}  // namespace impl

// The same in all lanes, and held in a scalar register.
OPUS_D unsigned waveid_in_workgroup() {
#if OPUS_HAS_IDS_IN_TTMP
    return impl::llvm_wave_id();
#else
    return __builtin_amdgcn_readfirstlane(impl::flat_thread_id() / impl::target_wave_size.value);
#endif
}

}  // namespace opus
