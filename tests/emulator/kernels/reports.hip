#include "prelude.hpp"

KERNEL strided(const int* in, int* out, int stride) {
    __shared__ int staged[64 * 64];
    staged[TID * stride] = in[GID];  // strided_store
    sync();
    out[GID] = staged[0];
}

KERNEL unknown_opcode(int* out, int reached) {
    if (reached) asm volatile("s_sendmsghalt sendmsg(MSG_INTERRUPT)");  // unknown_opcode
    out[TID] = 1;
}

KERNEL unknown_modifier(int* out) {
#if defined(__gfx908__)
    asm volatile("ds_write_b32 %0, %0 gds" : : "v"(TID));
#endif
}

KERNEL unwritten(float* out) {
    __shared__ float staged[64];
    float nothing;
    asm volatile("" : "=v"(nothing) : "v"(lds_address(staged)) : "memory");
    out[TID] = staged[TID];
    asm volatile("v_mov_b32 %0, v40" : "=v"(nothing) : : "v40");
    out[64 + TID] = nothing;
}

KERNEL write_one(int* out) { out[0] = 1; }

KERNEL endless(volatile int* out) {
    for (int i = 0;; ++i) out[TID] = i;
}

// Each ends, though its registers are alike from one round to the next.
KERNEL counts_in_memory(int* count) {
    while (__atomic_fetch_add(count, 1, __ATOMIC_RELAXED) < 64 * 1500) {}
}
KERNEL counts_in_lds(int* out) {
    __shared__ volatile int count;
    for (count = 0; count < 2000; count = count + 1) {}
    *out = count;
}
KERNEL waits_for_the_clock(int* out) {
    while (__builtin_readsteadycounter() < 5000000) {}
    *out = 1;
}

KERNEL wild_call(void (*function)()) { function(); }

KERNEL private_overflow(int* out, int index) {
    volatile int table[8] = {};
    out[TID] = table[index];
}

KERNEL misaligned(char* bytes) { __atomic_fetch_add((int*)(bytes + 2), 1, __ATOMIC_RELAXED); }

KERNEL three_uniform_words(const vec<int, 3>* __restrict__ in, int* out) {
    out[TID] = in->x * TID + in->y * in->z;
}

// Each wave follows its own list of steps. An access covers 64 units of 1, 4 or 16 bytes from `start` on.
struct step { int barrier, writes, size, start; };
KERNEL scripted(const step* __restrict__ script, int steps) {
    __shared__ __align__(16) char staged[8192];
    for (int i = 0; i < steps; ++i) {
        step s = script[(i * 3 + BID) * 3 + WAVE];
        if (s.barrier) sync();
        unsigned at = lds_address(staged) + s.start + s.size * (TID % 64);
        vec<int, 4> value = 0x01010101 * (1 + 3 * i + WAVE);
#define ACCESS(store, load, registers)                                                           \
    if (s.writes) asm volatile(store " %0, %1\n" WAIT_LDS(0) : : "v"(at), "v"(registers) : "memory"); \
    else asm volatile(load " %0, %1\n" WAIT_LDS(0) : "=v"(registers) : "v"(at) : "memory")
        int word = value[0];
        if (s.size == 1) { ACCESS("ds_write_b8", "ds_read_u8", word); }
        if (s.size == 4) { ACCESS("ds_write_b32", "ds_read_b32", word); }
        if (s.size == 16) { ACCESS("ds_write_b128", "ds_read_b128", value); }
    }
}

KERNEL scripted_in_global(const step* __restrict__ script, int steps, char* memory) {
    for (int i = 0; i < steps; ++i) {
        step s = script[(i * 3 + BID) * 3 + WAVE];
        if (s.barrier) sync();
        char* at = memory + s.start + s.size * (TID % 64);
        vec<int, 4> value = 0x01010101 * (1 + 9 * i + 3 * BID + WAVE);
#define GLOBAL_ACCESS(store, load, registers)                                                          \
    if (s.writes) asm volatile(store " %0, %1, off\n" WAIT_LOADS(0) : : "v"(at), "v"(registers) : "memory"); \
    else asm volatile(load " %0, %1, off\n" WAIT_LOADS(0) : "=v"(registers) : "v"(at) : "memory")
        int word = value[0];
        if (s.size == 1) { GLOBAL_ACCESS("global_store_byte", "global_load_ubyte", word); }
        if (s.size == 4) { GLOBAL_ACCESS("global_store_dword", "global_load_dword", word); }
        if (s.size == 16) { GLOBAL_ACCESS("global_store_dwordx4", "global_load_dwordx4", value); }
    }
}
