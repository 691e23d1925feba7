#include "prelude.hpp"

KERNEL ids(int* out) {
    int x = TID, y = __builtin_amdgcn_workitem_id_y(), z = __builtin_amdgcn_workitem_id_z();
    int gx = BID, gy = __builtin_amdgcn_workgroup_id_y(), gz = __builtin_amdgcn_workgroup_id_z();
    int* mine = out + (((gz * 2 + gy) * 3 + gx) * 105 + (z * 5 + y) * 7 + x) * 7;
    mine[0] = gz, mine[1] = gy, mine[2] = gx, mine[3] = z, mine[4] = y, mine[5] = x;
    mine[6] = __builtin_amdgcn_grid_size_y();
}

KERNEL add(const float* a, const float* b, float* sum, int n) {
    if (GID < n) sum[GID] = a[GID] + b[GID];
}

template <typename T> INLINE void reverse(const T* in, T* out) {
    __shared__ T staged[128];
    staged[TID] = in[GID];
    sync();
    out[GID] = staged[127 - TID];
}
struct three { int words[3]; };
struct __attribute__((packed)) odd { char first; int rest; };
KERNEL reverse_1(const char* in, char* out) { reverse(in, out); }
KERNEL reverse_2(const short* in, short* out) { reverse(in, out); }
KERNEL reverse_4(const int* in, int* out) { reverse(in, out); }
KERNEL reverse_5(const odd* in, odd* out) { reverse(in, out); }
KERNEL reverse_8(const long* in, long* out) { reverse(in, out); }
KERNEL reverse_12(const three* in, three* out) { reverse(in, out); }
KERNEL reverse_16(const vec<int, 4>* in, vec<int, 4>* out) { reverse(in, out); }

KERNEL narrow(const signed char* bytes, const short* shorts, int* wide, vec<short, 2>* pairs, short* highs) {
    wide[TID] = bytes[TID] * 100000 + shorts[TID];
    vec<short, 2> pair = {shorts[63 - TID], bytes[63 - TID]};
    pairs[TID] = pair;
    highs[TID] = wide[TID] >> 16;
}

KERNEL two_addresses(const int* in, int* out) {
    __shared__ int staged[256];
    staged[TID] = in[TID], staged[TID + 64] = -in[TID], staged[TID + 128] = 2 * in[TID], staged[TID + 192] = 7;
    sync();
    out[TID] = staged[63 - TID] + 10 * staged[127 - TID] + 100 * staged[128 + TID] + 1000 * staged[129 + TID];
}

KERNEL dynamic_lds(int* data) {
    __shared__ int fixed[64];
    extern __shared__ int extra[];
    fixed[TID] = 1000, extra[TID] = data[TID];
    sync();
    data[TID] = fixed[63 - TID] + extra[63 - TID];
}

__constant__ int squares[8] = {0, 1, 4, 9, 16, 25, 36, 49};
__device__ int launches;
KERNEL variables(int* out) {
    out[TID] = squares[TID % 8] + 100 * launches;
    sync();
    if (TID == 0) ++launches;
}

KERNEL private_array(const int* picks, int* out) {
    int table[100];
    for (int i = 0; i < 100; ++i) table[i] = i * GID;
    out[GID] = table[picks[GID]];
}

__device__ __noinline__ int swap_through(int* anywhere, int value) {
    int old = *anywhere;
    *anywhere = value;
    return old;
}
KERNEL flat(int* data, int* out) {
    __shared__ int shared[64];
    int local = 300 + TID;
    shared[TID] = 200 + TID;
    int* places[] = {data + TID, shared + TID, &local};
    int old = swap_through(places[TID % 3], -1);
    out[TID] = old * 10 + (shared[TID] == -1) + 2 * (local == -1);
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ int negate(int n) { return -n; }
KERNEL calls(int* data) { data[TID] = (TID % 2 ? negate : fibonacci)(data[TID]); }

KERNEL collatz(int* data) {
    int steps = 0;
    for (int n = data[GID]; n != 1; n = n % 2 ? 3 * n + 1 : n / 2) ++steps;
    data[GID] = steps;
}

KERNEL buffer_bounds(const int* in, vec<unsigned, 4>* loaded, int* stored, int bytes, int skipped) {
    loaded[TID] = __builtin_amdgcn_raw_buffer_load_b128(buffer(in, bytes), 16 * TID, skipped, 0);
    __builtin_amdgcn_raw_buffer_store_b64(vec<unsigned, 2>{7, 8}, buffer(stored, bytes), 8 * TID, skipped, 0);
}

__device__ int structured_load(__amdgpu_buffer_rsrc_t, int index, int offset, int scalar_offset, int policy)
    __asm("llvm.amdgcn.struct.ptr.buffer.load.i32");
KERNEL structured(int* records, int* out, int size) {
    constexpr int flags = raw_buffer & ~0x30000000;  // where there is a bounds mode, 0 checks the index
    out[TID] = structured_load(__builtin_amdgcn_make_buffer_rsrc(records, 12, size, flags), TID, 8, 0, 0);
}

KERNEL scalar_buffer(const int* in, vec<int, 4>* out) {
    vec<int, 4> words = {};
#ifdef __OPTIMIZE__  // unoptimised, the descriptor is not in SGPRs
    asm volatile(SCALAR_BUFFER_LOAD " %0, %1, 16\n" WAIT_SCALARS(0) : "=&s"(words) : "s"(buffer(in, 28)));
#endif
    *out = words;
}

__device__ int buffer_add(int value, __amdgpu_buffer_rsrc_t, int offset, int scalar_offset, int policy)
    __asm("llvm.amdgcn.raw.ptr.buffer.atomic.add.i32");
KERNEL buffer_atomic(int* cells, int* old) { old[TID] = buffer_add(TID, buffer(cells, 16), 4 * TID, 0, 0); }

KERNEL hardware_registers(int* out) {
    constexpr int float_mode = 1 | 7 << 11, rounding = 1 | 1 << 11;
    unsigned long start = __builtin_readsteadycounter();
    out[0] = __builtin_amdgcn_s_getreg(float_mode);
    __builtin_amdgcn_s_setreg(rounding, 3);
    out[1] = __builtin_amdgcn_s_getreg(float_mode);
    out[2] = __builtin_readsteadycounter() > start;
}

template <typename T> INLINE void update(T* cells, T value, T* ticket) {
    constexpr int order = __ATOMIC_RELAXED, scope = __HIP_MEMORY_SCOPE_AGENT;
    *ticket = __hip_atomic_fetch_add(cells + TID % 2, T(1), order, scope);
    __hip_atomic_fetch_min(cells + 2, value, order, scope);
    __hip_atomic_fetch_max(cells + 3 + TID % 2, value, order, scope);
    T seen = 0;
    while (!__hip_atomic_compare_exchange_strong(cells + 5, &seen, seen + value, order, order, scope)) {}
}
template <typename T> INLINE void update_in_lds(T* cells, const T* values, T* tickets) {
    __shared__ T shared[6];
    if (TID < 6) shared[TID] = 0;
    sync();
    update(shared, values[TID], tickets + TID);
    sync();
    if (TID < 6) cells[TID] = shared[TID];
}
#define ATOMICS(name, T)                                                                                         \
    KERNEL global_##name(T* cells, const T* values, T* tickets) { update(cells, values[TID], tickets + TID); } \
    KERNEL lds_##name(T* cells, const T* values, T* tickets) { update_in_lds(cells, values, tickets); }
ATOMICS(int32, int)
ATOMICS(uint32, unsigned)
ATOMICS(int64, long)
ATOMICS(float32, float)
ATOMICS(float64, double)

KERNEL bit_atomics(unsigned* cells, const unsigned* values) {
    __atomic_fetch_xor(cells, values[TID], __ATOMIC_RELAXED);
    __atomic_fetch_or(cells + 1, values[TID] & 0xF0F, __ATOMIC_RELAXED);
    __atomic_fetch_and(cells + 2, values[TID] | 0xFF00, __ATOMIC_RELAXED);
    __builtin_amdgcn_atomic_inc32(cells + 3, 9, __ATOMIC_RELAXED, "agent");
    __builtin_amdgcn_atomic_dec32(cells + 4, 9, __ATOMIC_RELAXED, "agent");
    cells[8 + TID] = __atomic_exchange_n(cells + 5, TID + 1, __ATOMIC_RELAXED);
}

KERNEL exchanges(int* out) {
    out[TID] = __builtin_amdgcn_ds_bpermute(4 * (TID ^ 5), TID);
    out[64 + TID] = __builtin_amdgcn_ds_permute(4 * (TID & 32 | (TID + 1) & 31), TID);
    out[128 + TID] = __builtin_amdgcn_ds_swizzle(TID, 0x401F);  // swap the 16s
    out[192 + TID] = __builtin_amdgcn_ds_swizzle(TID, 0x801B);  // reverse each four
    out[256 + TID] = __builtin_amdgcn_ds_swizzle(TID, 0xC020);  // rotate by one
    out[320 + TID] = __builtin_amdgcn_ds_swizzle(TID, 0xE000);  // reverse the bits
}

KERNEL grid_barrier(int* arrived, int* values, int* out, int workgroups) {
    if (TID == 0) {
        values[BID] = BID * BID;
        __atomic_fetch_add(arrived, 1, __ATOMIC_RELEASE);
        while (__atomic_load_n(arrived, __ATOMIC_ACQUIRE) < workgroups) {}
    }
    sync();
    out[GID] = values[workgroups - 1 - BID];
}

KERNEL backward_chain(int* turn, int* order, int workgroups) {
    if (TID != 0) return;
    int tries = 0;
    while (__atomic_load_n(turn, __ATOMIC_ACQUIRE) != workgroups - 1 - BID) ++tries, __builtin_amdgcn_s_sleep(1);
    order[*turn] = tries < 0 ? -1 : BID;
    __atomic_fetch_add(turn, 1, __ATOMIC_RELEASE);
}
