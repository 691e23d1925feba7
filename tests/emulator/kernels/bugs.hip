// Each kernel is right when `planted` is false. The line at which the bug must be reported names its kernel.
#include "prelude.hpp"

#define PAIR(name)                                                  \
    template <bool planted> INLINE void name(int* in, int* out);    \
    KERNEL name##_right(int* in, int* out) { name<false>(in, out); } \
    KERNEL name##_wrong(int* in, int* out) { name<true>(in, out); }  \
    template <bool planted> INLINE void name(int* in, int* out)

PAIR(global_wait) {
    int first, second;
    asm volatile(GLOBAL_LOAD " %0, %1, off" : "=&v"(first) : "v"(in + (GID ^ 127)));
    asm volatile(GLOBAL_LOAD " %0, %1, off" : "=&v"(second) : "v"(in));
    if (planted) asm volatile(WAIT_LOADS(2));
    else asm volatile(WAIT_LOADS(1));
    asm volatile("v_mov_b32 %0, %0" : "+v"(first));  // global_wait
    asm volatile(WAIT_LOADS(0) : "+v"(second));
    out[GID] = first;
}

PAIR(lds_wait) {
    __shared__ int staged[128];
    staged[TID] = in[GID];
    sync();
    int value;
    asm volatile(DS_LOAD " %0, %1" : "=v"(value) : "v"(lds_address(staged + 127 - TID)) : "memory");
    if (planted) asm volatile(WAIT_LOADS(0));
    else asm volatile(WAIT_LDS(0));
    asm volatile("v_mov_b32 %0, %0" : "+v"(value));  // lds_wait
    out[GID] = value;
}

PAIR(scalar_order) {
    int first, second;
    asm volatile(SCALAR_LOAD " %0, %2, 0\n" SCALAR_LOAD " %1, %2, 4" : "=&s"(first), "=&s"(second) : "s"(in));
    if (planted) asm volatile(WAIT_SCALARS(1));
    else asm volatile(WAIT_SCALARS(0));
    asm volatile("s_mov_b32 %0, %0" : "+s"(first));  // scalar_order
    asm volatile(WAIT_SCALARS(0) : "+s"(second));
    out[GID] = in[GID ^ 127];
}

PAIR(overwritten_register) {
    int value;
    asm volatile(GLOBAL_LOAD " %0, %1, off" : "=&v"(value) : "v"(in));
    if (!planted) asm volatile(WAIT_LOADS(0));
    asm volatile("v_mov_b32 %0, 0" : "+v"(value));  // overwritten_register
    out[GID] = in[GID ^ 127] + value;
}

PAIR(unwaited_store) {
    __shared__ int staged[128];
    asm volatile(DS_STORE " %0, %1" : : "v"(lds_address(staged + TID)), "v"(in[GID]) : "memory");
    if (!planted) asm volatile(WAIT_LDS(0));
    asm volatile(BARE_BARRIER : : : "memory");
    out[GID] = staged[127 - TID];  // unwaited_store
}

PAIR(read_after_write) {
    __shared__ int staged[128];
    staged[TID] = in[GID];
    if (!planted) sync();
    out[GID] = staged[127 - TID];  // read_after_write
}

PAIR(write_after_read) {
    __shared__ int staged[128];
    staged[TID] = in[GID];
    sync();
    out[GID] = staged[127 - TID];
    if (planted) asm volatile(WAIT_LDS(0) : : : "memory");
    else sync();
    staged[TID] = 0;  // write_after_read
    sync();
    out[GID] += staged[127 - TID];
}

PAIR(write_after_write) {
    __shared__ int flag;
    flag = planted ? WAVE : 1;  // write_after_write
    sync();
    out[GID] = in[GID ^ 127] * flag;
}

PAIR(race_in_one_workgroup) {
    __shared__ int staged[128];
    staged[TID] = in[GID];
    if (!planted || BID != 2) sync();
    out[GID] = staged[127 - TID];  // race_in_one_workgroup
}

PAIR(unfinished_histogram) {
    __shared__ int sums[128];
    sums[TID] = 0;
    sync();
    __atomic_fetch_add(sums + 127 - TID, in[GID], __ATOMIC_RELAXED);
    if (planted) asm volatile(WAIT_LDS(0) : : : "memory");
    else sync();
    out[GID] = sums[TID];  // unfinished_histogram
}

PAIR(load_past_the_end) {
    int value = in[(GID ^ 127) + planted];  // load_past_the_end
    out[GID] = value;
}

PAIR(store_before_the_start) { out[GID - planted] = in[GID ^ 127]; }  // store_before_the_start

PAIR(oversized_buffer) {
    auto source = buffer(in, planted ? 4096 : 1536);
    int zero = __builtin_amdgcn_raw_buffer_load_b32(source, 1536 + 4 * TID, 0, 0);  // oversized_buffer
    out[GID] = in[GID ^ 127] + zero;
}

PAIR(lds_overflow) {
    __shared__ int staged[128];
    staged[TID + planted] = in[GID];
    staged[TID + in[0] + 1000] = 0;  // dropped, and never missed
    sync();
    out[GID] = staged[127 - TID + planted];  // lds_overflow
}

PAIR(descriptor_type) {
    out[GID] = __builtin_amdgcn_raw_buffer_load_b32(buffer(in, 1536, planted ? -1 : raw_buffer), 4 * (GID ^ 127), 0, 0);  // descriptor_type
}

PAIR(unbound_descriptor) {
    out[GID] = __builtin_amdgcn_raw_buffer_load_b32(buffer(in, 1536, planted ? 0 : raw_buffer), 4 * (GID ^ 127), 0, 0);  // unbound_descriptor
}

PAIR(flag_never_set) {
    while (__atomic_load_n(in, __ATOMIC_RELAXED) != (planted ? -1 : 0)) {}  // flag_never_set
    out[GID] = in[GID ^ 127];
}

PAIR(missed_bound) {
    for (unsigned i = in[0]; i != (planted ? 7 : 8); i += 2) asm volatile("" : "+v"(i));  // missed_bound
    out[GID] = in[GID ^ 127];
}

PAIR(failed_assertion) {
    if (in[GID] == (planted ? 300 : -1)) __builtin_trap();  // failed_assertion
    out[GID] = in[GID ^ 127];
}

#if defined(__GFX12__)
PAIR(missing_signal) {
    if (!planted || WAVE != 1) __builtin_amdgcn_s_barrier_signal(-1);
    __builtin_amdgcn_s_barrier_wait(-1);  // missing_signal
    out[GID] = in[GID ^ 127];
}

PAIR(store_after_signal) {
    __shared__ int staged[128];
    if (planted) __builtin_amdgcn_s_barrier_signal(-1);
    staged[TID] = in[GID];
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    if (!planted) __builtin_amdgcn_s_barrier_signal(-1);
    __builtin_amdgcn_s_barrier_wait(-1);
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    out[GID] = staged[127 - TID];  // store_after_signal
}
#endif

#if defined(__GFX9__) || defined(__gfx1250__)
INLINE void copy_to_lds(const int* in, int index, int* staged) {
#if defined(__gfx1250__)
    asm volatile("global_load_async_to_lds_b32 %0, %1, off" : : "v"(lds_address(staged + TID)), "v"(in + index) : "memory");
#define WAIT_COPIES(n) "s_wait_asynccnt " #n "\n"
#else
    asm volatile("s_mov_b32 m0, %0\ns_nop 0\nbuffer_load_dword %1, %2, 0 offen lds"
                 : : "s"(lds_address(staged) + 256 * WAVE), "v"(4 * index), "s"(buffer(in, 1536)) : "memory");
#define WAIT_COPIES(n) WAIT_LOADS(n)
#endif
}

PAIR(own_copy) {
    __shared__ int staged[256];
    copy_to_lds(in, GID ^ 127, staged);
    copy_to_lds(in, GID, staged + 128);
    if (planted) asm volatile(WAIT_COPIES(2) : : : "memory");
    else asm volatile(WAIT_COPIES(1) : : : "memory");
    out[GID] = staged[TID];  // own_copy
}

PAIR(reused_buffer) {
    __shared__ int staged[128];
    copy_to_lds(in, GID, staged);
    asm volatile(WAIT_COPIES(0) : : : "memory");
    copy_to_lds(in, GID ^ 127, staged);
    if (planted) asm volatile(WAIT_COPIES(1) : : : "memory");
    else asm volatile(WAIT_COPIES(0) : : : "memory");
    out[GID] = staged[TID];  // reused_buffer
}

PAIR(copy_waited_after_barrier) {
    __shared__ int staged[128];
    copy_to_lds(in, GID, staged);
    if (planted) asm volatile(BARE_BARRIER WAIT_COPIES(0) : : : "memory");
    else asm volatile(WAIT_COPIES(0) BARE_BARRIER : : : "memory");
    out[GID] = staged[127 - TID];  // copy_waited_after_barrier
}
#endif

PAIR(global_read_after_write) {
    in[GID] += 1000;
    if (planted) asm volatile("" : : : "memory");
    else sync();
    out[GID] = in[GID ^ 127] - 1000;  // global_read_after_write
    sync();
    in[GID] -= 1000;
}

PAIR(reversed_in_place) {
    out[GID] = in[GID];
    sync();
    int opposite = out[GID ^ 127];
    if (planted) asm volatile("" : "+v"(opposite) : : "memory");
    else sync();
    out[GID] = opposite;  // reversed_in_place
}

PAIR(forgotten_workgroup) {
    out[planted ? TID : GID] = in[GID ^ 127];  // forgotten_workgroup
}

PAIR(cleared_by_another_workgroup) {
    if (!planted || BID == 0) out[planted ? 128 + TID : GID] = 0;
    sync();
    __atomic_fetch_add(out + GID, in[GID ^ 127], __ATOMIC_RELAXED);  // cleared_by_another_workgroup
}

// Right, though each comes close to a bug above.

KERNEL all_written_by_every_wave(int* in, int* out) {
    for (int i = TID % LANES; i < 384; i += LANES) out[i] = in[i ^ 127];
    asm volatile("" : : : "memory");
    if (out[GID] < 0) __builtin_trap();
}

__device__ int tickets, staging[384], flags[3];

KERNEL last_workgroup_copies(int* in, int* out) {
    __shared__ int ticket;
    staging[GID] = in[GID];
    sync();
    if (TID == 0) ticket = __hip_atomic_fetch_add(&tickets, 1, __ATOMIC_ACQ_REL, __HIP_MEMORY_SCOPE_AGENT);
    sync();
    if (ticket % 3 == 2)
        for (int i = TID; i < 384; i += 128) out[i] = staging[i ^ 127];
}

KERNEL flag_in_global_memory(int* in, int* out) {
    if (TID == 0) flags[BID] = 0;
    sync();
    if (WAVE == 1) {
        for (int i = TID - LANES; i < 128; i += LANES) staging[BID * 128 + i] = in[BID * 128 + i];
        __hip_atomic_store(flags + BID, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP);
    }
    while (!__hip_atomic_load(flags + BID, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP)) {}
    out[GID] = staging[GID ^ 127];
}

KERNEL neighbouring_bytes(int* in, int* out) {
    __shared__ unsigned char interleaved[128];
    interleaved[TID % 32 * 4 + TID / 32] = TID;
    sync();
    out[GID] = in[BID * 128 + 127 - interleaved[TID % 32 * 4 + TID / 32]];
}

KERNEL table_written_by_every_wave(int* in, int* out) {
    __shared__ int table[32];
    table[TID % 32] = TID % 32;
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "wavefront");
    out[GID] = in[BID * 128 + (96 - TID / 32 * 32) + table[31 - TID % 32]];
}

KERNEL early_exit(int* in, int* out) {
    __shared__ int staged[128];
    staged[TID] = in[GID];
    if (WAVE != 0) return;
    sync();
    for (int i = TID; i < 128; i += LANES) out[BID * 128 + i] = staged[127 - i];
}

KERNEL staggered_barriers(int* in, int* out) {
    __shared__ int staged[128];
    bool late = WAVE * LANES >= 64;
    if (late) sync();
    staged[TID] = in[GID];
    sync();
    sync();
    out[GID] = staged[127 - TID];
    if (!late) sync();
}

KERNEL flag_in_lds(int* in, int* out) {
    __shared__ int staged[128], ready;
    if (TID == 0) ready = 0;
    sync();
    if (WAVE == 1) {
        for (int i = TID - LANES; i < 128; i += LANES) staged[i] = in[BID * 128 + i];
        __hip_atomic_store(&ready, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP);
    }
    while (!__hip_atomic_load(&ready, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP)) __builtin_amdgcn_s_sleep(1);
    out[GID] = staged[127 - TID];
}

KERNEL last_one_copies(int* in, int* out) {
    __shared__ int staged[128], done;
    if (TID == 0) done = 0;
    sync();
    staged[TID] = in[GID];
    if (__hip_atomic_fetch_add(&done, 1, __ATOMIC_ACQ_REL, __HIP_MEMORY_SCOPE_WORKGROUP) == 127)
        for (int i = 0; i < 128; ++i) out[BID * 128 + i] = staged[127 - i];
}

KERNEL compare_and_swap_at_different_times(int* in, int* out) {
    __shared__ float total;
    if (TID == 0) total = 0;
    sync();
    if (WAVE == 0) __hip_atomic_fetch_max(&total, float(TID), __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
    asm volatile("" : : : "memory");
    if (WAVE == 1) {
        float seen = __hip_atomic_load(&total, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
        while (!__hip_atomic_compare_exchange_weak(&total, &seen, seen + 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                                   __HIP_MEMORY_SCOPE_WORKGROUP)) {}
    }
    sync();
    out[GID] = total >= LANES ? in[GID ^ 127] : -1;
}
