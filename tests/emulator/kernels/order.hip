// Protocols between waves. Each runs as 4 workgroups of 128 threads, on `in` = 0, 1, 2 ... and zeros in the others.
// A PAIR is right when `planted` is false. The line at which its bug must be reported names it.
#include "prelude.hpp"

#define ARGUMENTS const int *in, int *out, int *shared, int *flags
#define PAIR(name)                                                           \
    template <bool planted> INLINE void name(ARGUMENTS);                     \
    KERNEL name##_right(ARGUMENTS) { name<false>(in, out, shared, flags); } \
    KERNEL name##_wrong(ARGUMENTS) { name<true>(in, out, shared, flags); }  \
    template <bool planted> INLINE void name(ARGUMENTS)

#define DEVICE __HIP_MEMORY_SCOPE_AGENT
#define GROUP __HIP_MEMORY_SCOPE_WORKGROUP
#define FENCE(order, scope) __builtin_amdgcn_fence(__ATOMIC_##order, scope)
#define KEEP(value) asm volatile("" : "+v"(value) : : "memory")

INLINE int ticket(int* counter) { return __hip_atomic_fetch_add(counter, 1, __ATOMIC_RELAXED, DEVICE); }
INLINE void await(int* flag) { while (!__hip_atomic_load(flag, __ATOMIC_RELAXED, DEVICE)) {} }
INLINE void raise(int* flag) { __hip_atomic_store(flag, 1, __ATOMIC_RELAXED, DEVICE); }

// Each workgroup passes its part to the next, through the fences of one thread.
template <bool releases, bool acquires, int awaited = 3> INLINE int pass_on(const int* in, int* shared, int* flags) {
    shared[GID] = in[GID];
    sync();
    if (TID == 0) {
        shared[512 + BID] = 1;
        if (releases) FENCE(RELEASE, "agent");
        else asm volatile("" : : : "memory");
        raise(flags + BID);
        await(flags + (BID + awaited) % 4);
        if (acquires) FENCE(ACQUIRE, "agent");
        else FENCE(ACQUIRE, "workgroup");
    }
    sync();
    return (BID + 3) % 4;
}

PAIR(no_acquire) {
    int from = pass_on<true, !planted>(in, shared, flags);
    out[from * 128 + TID] = shared[from * 128 + TID];  // no_acquire
}

PAIR(no_release) {
    int from = pass_on<!planted, true>(in, shared, flags);
    out[GID] = in[GID] * shared[512 + from];  // no_release
}

PAIR(wrong_flag) {
    int from = pass_on<true, true, planted ? 1 : 3>(in, shared, flags);
    out[from * 128 + TID] = shared[from * 128 + TID];  // wrong_flag
}

PAIR(early_ticket) {
    __shared__ int number;
    shared[GID] = in[GID];
    sync();
    if (TID == 0) number = __hip_atomic_fetch_add(flags, 1, __ATOMIC_ACQ_REL, DEVICE);
    sync();
    if (number == 3 - planted)
        for (int i = TID; i < 512; i += 128) out[i] = shared[i];  // early_ticket
}

PAIR(store_at_bare_barrier) {
    shared[GID] = in[GID];
    if (planted) asm volatile(BARE_BARRIER : : : "memory");
    else sync();
    out[GID ^ 127] = shared[GID ^ 127];  // store_at_bare_barrier
}

PAIR(stale_cache) {
    int before = shared[GID ^ 127];
    KEEP(before);
    asm volatile(BARE_BARRIER : : : "memory");
    shared[GID] = in[GID];
    FENCE(RELEASE, "workgroup");
    asm volatile(BARE_BARRIER : : : "memory");
    if (!planted) FENCE(ACQUIRE, "workgroup");
    out[GID ^ 127] = before + shared[GID ^ 127];  // stale_cache
}

PAIR(race_after_ticket) {
    int number = TID == 0 ? ticket(flags) : *(volatile int*)(flags + 1);
    KEEP(number);
    out[planted ? TID : GID] = in[GID];  // race_after_ticket
}

PAIR(non_temporal) { __builtin_nontemporal_store(in[GID], out + (planted ? TID : GID)); }  // non_temporal

PAIR(volatile_store) { ((volatile int*)out)[planted ? TID : GID] = in[GID]; }  // volatile_store

PAIR(unfinished_sums) {
    __hip_atomic_fetch_add(shared + (GID ^ 127), in[GID ^ 127], __ATOMIC_RELAXED, DEVICE);
    if (planted) asm volatile("" : : : "memory");
    else sync();
    out[GID] = shared[GID];  // unfinished_sums
}

PAIR(one_of_many_readers_writes) {
    int step = shared[0];
    KEEP(step);
    sync();
    if (GID == 511) shared[!planted] = 1;  // one_of_many_readers_writes
    out[GID] = in[GID] + step;
}

PAIR(lanes_in_global) { out[GID & ~int(planted)] = in[GID]; }  // lanes_in_global

PAIR(lanes_in_lds) {
    __shared__ int pairs[64];
    pairs[TID / 2] = in[GID] & ~int(!planted);  // lanes_in_lds
    sync();
    out[GID] = pairs[TID / 2] + TID % 2;
}

PAIR(read_in_flight) {
    __shared__ int staged[128];
    staged[TID] = in[GID];
    sync();
    int value;
    asm volatile(DS_LOAD " %0, %1" : "=v"(value) : "v"(lds_address(staged + 127 - TID)) : "memory");
    if (!planted) asm volatile(WAIT_LDS(0));
    asm volatile(BARE_BARRIER : : : "memory");
    staged[TID] = 0;  // read_in_flight
    asm volatile(WAIT_LDS(0) : "+v"(value) : : "memory");
    out[GID ^ 127] = value;
}

PAIR(lds_ticket) {
    __shared__ int staged[128], count;
    if (TID == 0) count = 0;
    sync();
    staged[TID] = in[GID];
    int number = __hip_atomic_fetch_add(&count, 1, __ATOMIC_ACQ_REL, GROUP);
    KEEP(number);
    if (!planted) sync();
    out[GID ^ 127] = staged[127 - TID];  // lds_ticket
}

// Fills half of an array in LDS, or all of it, and gives each thread's element.
template <typename T> INLINE T half_written(bool planted, T value) {
    __shared__ T staged[128];
    if (TID < 64 || !planted) staged[TID] = value;
    sync();
    T read = staged[127 - TID];
    KEEP(read);
    return read;
}

PAIR(unwritten_minimum) {
    float least = __builtin_fminf(half_written(planted, 1000.0f), in[GID]);
    out[GID] = least;  // unwritten_minimum
}

PAIR(unwritten_address) {
    int value = in[GID + (half_written(planted, 0) & 1 ? -GID : 0)];  // unwritten_address
    KEEP(value);
    out[GID] = in[GID];
}

PAIR(unwritten_branch) {
    if (half_written(planted, 0) == 0) asm volatile("s_nop 0");  // unwritten_branch
    out[GID] = in[GID];
}

PAIR(unwritten_and_moved) {
    __shared__ int moved[128];
    moved[TID] = __builtin_amdgcn_ds_bpermute(4 * (TID ^ 1), half_written(planted, 0));
    sync();
    out[GID] = in[GID] + moved[127 - TID];  // unwritten_and_moved
}

PAIR(uncleared_histogram) {
    __shared__ int sums[128];
    if (!planted) sums[TID] = 0;
    sync();
    __hip_atomic_fetch_add(sums + 127 - TID, in[GID ^ 127], __ATOMIC_RELAXED, GROUP);
    sync();
    out[GID] = sums[TID];  // uncleared_histogram
}

PAIR(unwritten_scratch) {
    volatile int stack[40];
    for (int i = 0; i < in[planted ? 39 : 40]; ++i) stack[i] = 0;
    out[GID] = in[GID] + stack[in[TID] % 40];  // unwritten_scratch
}

PAIR(last_element_unwritten) {
    __shared__ int staged[128];
    if (TID < 128 - planted) staged[TID] = in[GID];
    sync();
    out[GID ^ 127] = staged[127 - TID];  // last_element_unwritten
}

PAIR(past_the_end) {
    __shared__ int staged[128];
    staged[TID] = 0;
    KEEP(staged[TID]);
    sync();
    out[GID] = in[GID] + staged[in[TID] + planted];  // past_the_end
}

#if defined(__gfx1250__)
PAIR(copy_overtakes_read) {
    __shared__ int staged[128];
    staged[TID] = in[GID];
    sync();
    int value;
    asm volatile(DS_LOAD " %0, %1" : "=v"(value) : "v"(lds_address(staged + TID)) : "memory");
    if (!planted) asm volatile(WAIT_LDS(0));
    asm volatile("global_load_async_to_lds_b32 %0, %1, off" : : "v"(lds_address(staged + TID)), "v"(in));  // copy_overtakes_read
    asm volatile(WAIT_LDS(0) "s_wait_asynccnt 0" : "+v"(value) : : "memory");
    out[GID] = value;
}
#endif

// Right, though each comes close to a bug above.

KERNEL discarded(ARGUMENTS) {
    __shared__ int moved[128];
    int value = half_written(true, in[GID]);
    moved[TID] = value * 3;
    sync();
    int tripled = moved[TID];
    KEEP(tripled);
    int kept = (TID < in[64] ? 3 * in[GID ^ 127] : tripled) / 3;
    moved[TID] = kept;
    sync();
    out[GID] = moved[127 - TID];
}

template <typename Padded> INLINE void copy_padded(const int* in, int* out, int* shared) {
    __shared__ Padded staged[128];
    Padded own[6];
    for (int i = 0; i < in[6]; ++i) own[i].first = i, own[i].second = in[GID], own[i].third = 0;
    staged[TID] = own[in[TID] % 6];
    sync();
    if (TID < 32) ((Padded*)shared)[BID * 32 + TID] = staged[127 - TID];
    out[GID] = staged[TID].second;
}
template <typename A, typename B, typename C> struct members { A first; B second; C third; };
KERNEL padding_after_a_char(ARGUMENTS) { copy_padded<members<char, double, short>>(in, out, shared); }
KERNEL padding_after_an_int(ARGUMENTS) { copy_padded<members<int, double, float>>(in, out, shared); }
KERNEL padding_in_a_dword(ARGUMENTS) { copy_padded<members<short, int, char>>(in, out, shared); }

KERNEL lock_in_lds(ARGUMENTS) {
    __shared__ int lock, count;
    if (TID == 0) lock = count = 0;
    sync();
    if (TID % LANES == 0) {
        while (__hip_atomic_exchange(&lock, 1, __ATOMIC_ACQUIRE, GROUP)) {}
        count += LANES;
        __hip_atomic_store(&lock, 0, __ATOMIC_RELEASE, GROUP);
    }
    sync();
    out[GID] = in[GID] + count - 128;
}

KERNEL ticket_lock_in_lds(ARGUMENTS) {
    __shared__ int next, serving, count;
    if (TID == 0) next = serving = count = 0;
    sync();
    if (TID % LANES == 0) {
        int mine = __hip_atomic_fetch_add(&next, 1, __ATOMIC_RELAXED, GROUP);
        while (__hip_atomic_load(&serving, __ATOMIC_ACQUIRE, GROUP) != mine) {}
        count += LANES;
        __hip_atomic_store(&serving, mine + 1, __ATOMIC_RELEASE, GROUP);
    }
    sync();
    out[GID] = in[GID] + count - 128;
}

KERNEL ring_in_lds(ARGUMENTS) {
    __shared__ int slot[32];
    __shared__ volatile int filled, emptied;
    if (TID == 0) filled = emptied = 0;
    sync();
    for (int round = 0; round < in[4]; ++round)
        if (TID >= 64 && TID < 96) {
            while (emptied < round) __builtin_amdgcn_s_sleep(1);
            FENCE(ACQUIRE, "workgroup");
            slot[TID - 64] = in[BID * 128 + round * 32 + TID - 64];
            FENCE(RELEASE, "workgroup");
            filled = round + 1;
        } else if (TID < 32) {
            while (filled <= round) __builtin_amdgcn_s_sleep(1);
            FENCE(ACQUIRE, "workgroup");
            out[BID * 128 + round * 32 + TID] = slot[TID];
            FENCE(RELEASE, "workgroup");
            emptied = round + 1;
        }
}

template <int scope> INLINE void lds_through_global(const int* in, int* out, int* flags) {
    __shared__ int staged[128];
    if (WAVE == 1) {
        for (int i = TID - LANES; i < 128; i += LANES) staged[i] = in[BID * 128 + i];
        __hip_atomic_store(flags + BID, 1, __ATOMIC_RELEASE, scope);
    }
    while (!__hip_atomic_load(flags + BID, __ATOMIC_ACQUIRE, scope)) {}
    out[GID] = staged[TID];
}
KERNEL lds_through_device_flag(ARGUMENTS) { lds_through_global<DEVICE>(in, out, flags); }
KERNEL lds_through_workgroup_flag(ARGUMENTS) { lds_through_global<GROUP>(in, out, flags); }

KERNEL lock_in_global(ARGUMENTS) {
    if (TID == 0)
        for (int unlocked = 0; !__hip_atomic_compare_exchange_strong(flags, &unlocked, 1, __ATOMIC_ACQUIRE,
                                                                     __ATOMIC_RELAXED, DEVICE);)
            unlocked = 0;
    sync();
    out[shared[0] * 128 + TID] = in[shared[0] * 128 + TID];
    sync();
    if (TID == 0) {
        shared[0] += 1;
        __hip_atomic_store(flags, 0, __ATOMIC_RELEASE, DEVICE);
    }
}

KERNEL chain_of_flags(ARGUMENTS) {
    if (BID < 3 && TID == 0) while (!__hip_atomic_load(flags + BID + 1, __ATOMIC_ACQUIRE, DEVICE)) {}
    sync();
    shared[GID] = in[GID];
    sync();
    if (TID == 0) __hip_atomic_store(flags + BID, 1, __ATOMIC_RELEASE, DEVICE);
    if (BID == 0)
        for (int i = TID; i < 512; i += 128) out[i] = shared[i];
}

KERNEL flag_for_each_thread(ARGUMENTS) {
    shared[GID] = in[GID];
    __hip_atomic_store(flags + GID, 1, __ATOMIC_RELEASE, DEVICE);
    while (!__hip_atomic_load(flags + 511 - GID, __ATOMIC_ACQUIRE, DEVICE)) {}
    out[511 - GID] = shared[511 - GID];
}

KERNEL volatile_partial_sums(ARGUMENTS) {
    __shared__ bool last;
    ((volatile int*)shared)[GID] = in[GID];
    FENCE(RELEASE, "agent");
    sync();
    if (TID == 0) last = ticket(flags) == 3;
    sync();
    if (!last) return;
    for (int i = TID; i < 512; i += 128) out[i] = ((volatile int*)shared)[i];
    if (TID == 0) flags[0] = 0;
}

KERNEL compare_and_swap_from_a_plain_load(ARGUMENTS) {
    if (TID % 32 == 0) {
        for (int i = 0; i < TID + BID; ++i) asm volatile("s_nop 0");
        for (int round = 0; round < in[2]; ++round)
            for (int seen = shared[0]; !__hip_atomic_compare_exchange_weak(shared, &seen, seen + 1, __ATOMIC_RELAXED,
                                                                           __ATOMIC_RELAXED, DEVICE);) {}
    }
    out[GID] = in[GID];
}
