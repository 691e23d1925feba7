// Barriers within a workgroup, within a cluster and between workgroups.
#pragma once
#include "device/ids.hpp"

namespace opus {

// The barrier alone, for kernels that count their own waits. It makes no write visible.
OPUS_D void sync_threads_unfenced() { __builtin_amdgcn_s_barrier(); }

// __syncthreads: every thread then sees what the workgroup wrote before. Async copies need their own wait first.
OPUS_INLINE OPUS_D void sync_threads() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
OPUS_D void sync_workgroup() { sync_threads(); }

// Every wave of the cluster must call it.
OPUS_D void sync_cluster() {
#if OPUS_HAS_CLUSTERS
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "cluster");
    __builtin_amdgcn_s_cluster_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "cluster");
#else
    sync_threads();
#endif
}

#if OPUS_CLANG_NAMED_BARRIERS && (OPUS_HAS_NAMED_BARRIER || !OPUS_DEVICE_PASS)
#define OPUS_NAMED_BARRIER(id) __attribute__((shared)) __amdgpu_named_workgroup_barrier_t __nbar_##id;
OPUS_D void s_barrier_init_ptr(__amdgpu_named_workgroup_barrier_t* barrier, unsigned waves) {
    __builtin_amdgcn_s_barrier_init(barrier, waves);
}
OPUS_D void s_barrier_join_ptr(__amdgpu_named_workgroup_barrier_t* barrier) {
    __builtin_amdgcn_s_barrier_join(barrier);
}
#else
#define OPUS_NAMED_BARRIER(id) [[maybe_unused]] __attribute__((shared)) char __nbar_##id;
OPUS_REFUSED(s_barrier_init_ptr, OPUS_LACKS("s_barrier_init_ptr", NAMED_BARRIER) "; sync_threads works everywhere")
OPUS_REFUSED(s_barrier_join_ptr, OPUS_LACKS("s_barrier_join_ptr", NAMED_BARRIER) "; sync_threads works everywhere")
#endif

// Declares __nbar_1 to __nbar_15.
// clang-format off
#define DECLARE_NAMED_BARRIERS()                                                                                  \
    OPUS_NAMED_BARRIER(1) OPUS_NAMED_BARRIER(2) OPUS_NAMED_BARRIER(3) OPUS_NAMED_BARRIER(4) OPUS_NAMED_BARRIER(5) \
    OPUS_NAMED_BARRIER(6) OPUS_NAMED_BARRIER(7) OPUS_NAMED_BARRIER(8) OPUS_NAMED_BARRIER(9) OPUS_NAMED_BARRIER(10) \
    OPUS_NAMED_BARRIER(11) OPUS_NAMED_BARRIER(12) OPUS_NAMED_BARRIER(13) OPUS_NAMED_BARRIER(14) OPUS_NAMED_BARRIER(15)
// clang-format on

// Counters in global memory, by which workgroups wait for each other. All threads of a workgroup make each call.
// What a workgroup wrote before inc() is visible to one that has waited for that increment.
struct workgroup_barrier {
    unsigned* base_ptr;

    OPUS_D workgroup_barrier(unsigned* counters) : base_ptr(counters) {}
    OPUS_D unsigned ld(unsigned which = 0) const { return __atomic_load_n(base_ptr + which, __ATOMIC_RELAXED); }

    OPUS_D void wait_eq(unsigned count, unsigned which = 0) const { wait_within(count, count, which); }
    // Waits as long as the counter is less than `count`.
    OPUS_D void wait_lt(unsigned count, unsigned which = 0) const { wait_within(count, ~0u, which); }

    OPUS_D void inc(unsigned which = 0) const {
        sync_threads();
        if (leads()) __atomic_fetch_add(base_ptr + which, 1u, __ATOMIC_RELEASE);
    }

private:
    OPUS_D static bool leads() { return (thread_id_x() | thread_id_y() | thread_id_z()) == 0; }

    OPUS_D void wait_within(unsigned lowest, unsigned highest, unsigned which) const {
        if (leads()) {
            while (ld(which) - lowest > highest - lowest) continue;
            __atomic_thread_fence(__ATOMIC_ACQUIRE);
        }
        sync_threads();
    }
};

}  // namespace opus
