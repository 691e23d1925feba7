// A thread's place in its wave, workgroup, cluster and grid.
#pragma once
#include "core/target.hpp"
#include "core/traits.hpp"
#include "device/refusal.hpp"

namespace opus {

OPUS_D index_t thread_id_x() { return __builtin_amdgcn_workitem_id_x(); }
OPUS_D index_t thread_id_y() { return __builtin_amdgcn_workitem_id_y(); }
OPUS_D index_t thread_id_z() { return __builtin_amdgcn_workitem_id_z(); }
OPUS_D index_t block_id_x() { return __builtin_amdgcn_workgroup_id_x(); }
OPUS_D index_t block_id_y() { return __builtin_amdgcn_workgroup_id_y(); }
OPUS_D index_t block_id_z() { return __builtin_amdgcn_workgroup_id_z(); }
OPUS_D index_t block_size_x() { return __builtin_amdgcn_workgroup_size_x(); }
OPUS_D index_t block_size_y() { return __builtin_amdgcn_workgroup_size_y(); }
OPUS_D index_t block_size_z() { return __builtin_amdgcn_workgroup_size_z(); }
// In threads, unlike HIP's gridDim.
OPUS_D index_t grid_size_x() { return __builtin_amdgcn_grid_size_x(); }
OPUS_D index_t grid_size_y() { return __builtin_amdgcn_grid_size_y(); }
OPUS_D index_t grid_size_z() { return __builtin_amdgcn_grid_size_z(); }

#if OPUS_CLANG_NAMED_BARRIERS && (OPUS_HAS_CLUSTERS || !OPUS_DEVICE_PASS)
OPUS_D index_t cluster_id_x() { return __builtin_amdgcn_cluster_id_x(); }
OPUS_D index_t cluster_id_y() { return __builtin_amdgcn_cluster_id_y(); }
OPUS_D index_t cluster_id_z() { return __builtin_amdgcn_cluster_id_z(); }
OPUS_D index_t cluster_workgroup_id_x() { return __builtin_amdgcn_cluster_workgroup_id_x(); }
OPUS_D index_t cluster_workgroup_id_y() { return __builtin_amdgcn_cluster_workgroup_id_y(); }
OPUS_D index_t cluster_workgroup_id_z() { return __builtin_amdgcn_cluster_workgroup_id_z(); }
OPUS_D index_t cluster_workgroup_flat_id() { return __builtin_amdgcn_cluster_workgroup_flat_id(); }
#else
// Without clusters, each workgroup is a cluster of its own.
OPUS_D index_t cluster_id_x() { return block_id_x(); }
OPUS_D index_t cluster_id_y() { return block_id_y(); }
OPUS_D index_t cluster_id_z() { return block_id_z(); }
OPUS_D index_t cluster_workgroup_id_x() { return 0; }
OPUS_D index_t cluster_workgroup_id_y() { return 0; }
OPUS_D index_t cluster_workgroup_id_z() { return 0; }
OPUS_D index_t cluster_workgroup_flat_id() { return 0; }
#endif

OPUS_D unsigned lane_id() {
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
