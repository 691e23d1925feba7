// What gfx1250 alone has.
#include "prelude.hpp"

using four = vec<int, 4>;
using eight = vec<int, 8>;
struct descriptor { four group0, group2, group3, unused; eight group1; };

#define TENSOR(opcode, d)                                                                     \
    asm volatile(opcode " %0, %1, %2, %3" : : "s"(d.group0), "s"(d.group1), "s"(d.group2), "s"(d.group3) : "memory")

// Each wave has its own descriptor, whose global address counts from `tensor`.
INLINE descriptor relocated(const descriptor* __restrict__ descriptors, const char* tensor) {
    descriptor d = descriptors[BID * (THREADS / 32) + WAVE];
    size_t address = size_t(tensor) + d.group0[2];
    d.group0[2] = address, d.group0[3] |= address >> 32;
    return d;
}

extern __shared__ char dynamic_lds[];

KERNEL tensor_load(const descriptor* __restrict__ descriptors, const char* tensor, char* image, int bytes, int waits) {
    descriptor d = relocated(descriptors, tensor);
    for (int i = TID; i < bytes; i += THREADS) dynamic_lds[i] = image[BID * bytes + i];
    sync();
    TENSOR("tensor_load_to_lds", d);
    if (waits) __builtin_amdgcn_s_wait_tensorcnt(0);
    sync();
    for (int i = TID; i < bytes; i += THREADS) image[BID * bytes + i] = dynamic_lds[i];  // tensor_load
}

KERNEL tensor_store(const descriptor* __restrict__ descriptors, char* tensor, const char* image, int bytes, int waits) {
    descriptor d = relocated(descriptors, tensor);
    for (int i = TID; i < bytes; i += THREADS) dynamic_lds[i] = image[i];
    sync();
    TENSOR("tensor_store_from_lds", d);
    if (waits) __builtin_amdgcn_s_wait_tensorcnt(0);
    asm volatile(DS_STORE " %0, %0" : : "v"(0) : "memory");  // tensor_store
}

KERNEL asynchronous_copies(four* in, four* out, int waits) {
    __shared__ four staged[65];
    __builtin_amdgcn_global_load_async_to_lds_b128(IN_GLOBAL(in + TID - 1), IN_LDS(staged + TID), 16, 0);
    __builtin_amdgcn_s_wait_asynccnt(0);
    sync();
    __builtin_amdgcn_global_store_async_from_lds_b128(IN_GLOBAL(out + TID), IN_LDS(staged + 64 - TID), 0, 0);
    if (waits) __builtin_amdgcn_s_wait_asynccnt(0);
    staged[64 - TID] = 0;  // asynchronous_copies
    sync();
    if (staged[1 + TID][0]) out[TID] = 0;
}

// Waves 0 and 1 swap through one named barrier, waves 2 and 3 through another.
KERNEL named_barriers(int* data, int members, int partner) {
    __shared__ int staged[128];
    int barrier = 1 + WAVE / 2;
    asm volatile("s_mov_b32 m0, %0\ns_barrier_init m0\ns_barrier_join m0" : : "s"(members << 16 | barrier));
    sync();
    staged[TID] = data[GID];
    asm volatile("s_wait_dscnt 0\ns_mov_b32 m0, %0\ns_barrier_signal m0" : : "s"(barrier) : "memory");
    asm volatile("s_barrier_wait 1" : : : "memory");  // named_barrier_wait
    data[GID] = staged[TID ^ partner];  // named_barrier_read
}

KERNEL first_to_signal(int* out) {
    bool first = __builtin_amdgcn_s_barrier_signal_isfirst(-1);
    __builtin_amdgcn_s_barrier_wait(-1);
    out[BID * 4 + WAVE] = first;
}

KERNEL __cluster_dims__(2, 2, 1) clusters(int* ids, int* neighbours, int signals) {
    int x = BID, y = __builtin_amdgcn_workgroup_id_y(), member = __builtin_amdgcn_cluster_workgroup_flat_id();
    for (int delay = 0; delay < 3 * member; ++delay) asm volatile("s_nop 0");
    ids[y * 6 + x] = 100 * __builtin_amdgcn_cluster_id_y() + 10 * __builtin_amdgcn_cluster_id_x() + member;
    sync();
    if (WAVE == 0 && member < signals) __builtin_amdgcn_s_barrier_signal(-3);
    __builtin_amdgcn_s_barrier_wait(-3);  // clusters
    neighbours[y * 6 + x] = __atomic_load_n(ids + (y ^ 1) * 6 + (x ^ 1), __ATOMIC_ACQUIRE);
}

KERNEL __launch_bounds__(32) high_registers(int* data) {
    int values[400];
#pragma unroll
    for (int i = 0; i < 400; ++i) values[i] = data[32 * i + TID];
    asm volatile("" : : : "memory");
#pragma unroll
    for (int i = 0; i < 400; ++i) data[32 * i + TID] = 3 * values[399 - i] + values[i];
}
