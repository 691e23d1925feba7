// Barriers and reductions over a workgroup. All its threads must make each call.
#pragma once
#include "wave/reductions.hpp"

namespace opus::workgroup {

OPUS_INLINE OPUS_D void barrier() { sync_threads(); }
OPUS_INLINE OPUS_D void bare_barrier() { sync_threads_unfenced(); }

// Makes only writes to LDS visible, so global loads and stores stay in flight.
OPUS_INLINE OPUS_D void lds_barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}

// barrier() in two halves, with room for other work between. After wait(), a thread sees what all wrote before
// arrive().
OPUS_INLINE OPUS_D void arrive() {
#if OPUS_HAS_SPLIT_BARRIER
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier_signal(-1);
#endif
}
OPUS_INLINE OPUS_D void wait() {
#if OPUS_HAS_SPLIT_BARRIER
    __builtin_amdgcn_s_barrier_wait(-1);
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
#else
    sync_threads();
#endif
}

}  // namespace opus::workgroup

namespace opus::impl {

// A barrier that also counts the threads for which `counted` is true. Threads may have exited.
OPUS_D unsigned count_threads(bool counted) {
    __attribute__((shared)) unsigned total;
    const unsigned own = wave::count(counted);
    total = 0;
    sync_threads();
    if (wave::elect()) __hip_atomic_fetch_add(&total, own, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
    workgroup::lds_barrier();
    const unsigned count = total;
    workgroup::lds_barrier();  // the next call clears the total
    return count;
}

}  // namespace opus::impl

namespace opus::workgroup {

// Gives every thread op over all threads' values, in a workgroup of any size and shape. It brings its own LDS.
// `Threads`, the workgroup's size, is optional and makes the code shorter.
template <int Threads = 0, typename T, typename Op> OPUS_D impl::total_of<T, Op> reduce(T own, Op op) {
    using Total = impl::total_of<T, Op>;
    constexpr int lanes = impl::wave_lanes, most_threads = 1024;
    static_assert(Threads >= 0 && Threads <= most_threads, "workgroup::reduce: a workgroup has at most 1024 threads");
    const unsigned launched = block_size_x() * block_size_y() * block_size_z(), threads = Threads ? Threads : launched;
    OPUS_EXPECT(threads == launched, "workgroup::reduce: `Threads` must be the size of the workgroup that is launched");
    OPUS_EXPECT(impl::count_threads(true) == launched,
                "workgroup::reduce: all threads of the workgroup must make the call; let those with no value bring a "
                "neutral one");

    Total value = own;
    bool holds_total = lane_id() == lanes - 1;
    if constexpr (Threads && Threads % lanes == 0) {
        value = wave::reduce(value, op);
        if constexpr (Threads == lanes) return value;
    } else {
        // The last wave may be partly empty. A scan reads only lower lanes.
        value = wave::inclusive_scan(value, op);
        holds_total |= impl::flat_thread_id() == threads - 1;
    }

    struct alignas(Total) slot {
        unsigned char bytes[sizeof(Total)];
    };
    __attribute__((shared)) slot totals[((Threads ? Threads : most_threads) + lanes - 1) / lanes];
    if (holds_total) totals[waveid_in_workgroup()] = __builtin_bit_cast(slot, value);
    lds_barrier();
    value = __builtin_bit_cast(Total, totals[0]);
    for (unsigned i = 1; i * lanes < threads; ++i)
        value = impl::combine(op, value, __builtin_bit_cast(Total, totals[i]));
    lds_barrier();  // the next call may overwrite the totals
    return value;
}
template <int Threads = 0, typename T> OPUS_INLINE OPUS_D impl::total_of<T, plus> reduce_sum(T value) {
    return workgroup::reduce<Threads>(value, plus{});
}
template <int Threads = 0, typename T> OPUS_INLINE OPUS_D T reduce_max(T value) {
    return workgroup::reduce<Threads>(value, wave::maximum{});
}
template <int Threads = 0, typename T> OPUS_INLINE OPUS_D T reduce_min(T value) {
    return workgroup::reduce<Threads>(value, wave::minimum{});
}

}  // namespace opus::workgroup
