// Ordinary kernels, for timing the emulator. Each takes any grid, and any block that is a power of two.
// They use builtins alone, so that every version of opusgen builds them into the same code.
#define KERNEL extern "C" __global__ void
#define TID int(__builtin_amdgcn_workitem_id_x())
#define BID int(__builtin_amdgcn_workgroup_id_x())
#define THREADS int(__builtin_amdgcn_workgroup_size_x())
#define ALL_THREADS int(__builtin_amdgcn_grid_size_x())
#define LANES int(__builtin_amdgcn_wavefrontsize())
#define EACH_ELEMENT(i, n) for (int i = BID * THREADS + TID; i < n; i += ALL_THREADS)
#define EACH_ROW(row, rows) for (int row = BID; row < rows; row += ALL_THREADS / THREADS)

using half8 = _Float16 __attribute__((ext_vector_type(8)));
constexpr int most_threads = 256;

__device__ inline void sync() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

template <typename T> __device__ void add_atomically(T* place, T value) {
    __hip_atomic_fetch_add(place, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

template <typename Combine> __device__ float across_wave(float value, Combine combine) {
    for (int distance = LANES / 2; distance; distance /= 2) {
        int other = __builtin_amdgcn_ds_bpermute((TID ^ distance) * 4, __builtin_bit_cast(int, value));
        value = combine(value, __builtin_bit_cast(float, other));
    }
    return value;
}

template <typename Combine> __device__ float across_workgroup(float value, Combine combine) {
    __shared__ float of_wave[most_threads / 32];
    value = across_wave(value, combine);
    if (TID % LANES == 0) of_wave[TID / LANES] = value;
    sync();
    value = of_wave[0];
    for (int wave = 1; wave < THREADS / LANES; ++wave) value = combine(value, of_wave[wave]);
    sync();
    return value;
}

KERNEL saxpy(float* out, const float* x, const float* y, int n) {
    EACH_ELEMENT(i, n) out[i] = 2.5f * x[i] + y[i];
}

KERNEL sum(float* out, const float* x, int n) {
    __shared__ float partial[most_threads];
    float total = 0;
    EACH_ELEMENT(i, n) total += x[i];
    partial[TID] = total;
    for (int half = THREADS / 2; half; half /= 2) {
        sync();
        if (TID < half) partial[TID] += partial[TID + half];
    }
    if (TID == 0) out[BID] = partial[0];
}

KERNEL softmax(float* out, const float* x, int rows, int columns) {
    EACH_ROW(row, rows) {
        const float* in = x + row * columns;
        float largest = -__builtin_inff(), total = 0;
        for (int i = TID; i < columns; i += THREADS) largest = __builtin_fmaxf(largest, in[i]);
        largest = across_workgroup(largest, [](float a, float b) { return __builtin_fmaxf(a, b); });
        for (int i = TID; i < columns; i += THREADS) total += __builtin_expf(in[i] - largest);
        total = across_workgroup(total, [](float a, float b) { return a + b; });
        for (int i = TID; i < columns; i += THREADS) out[row * columns + i] = __builtin_expf(in[i] - largest) / total;
    }
}

KERNEL histogram(unsigned* out, const unsigned char* x, int n) {
    __shared__ unsigned bins[256];
    for (int bin = TID; bin < 256; bin += THREADS) bins[bin] = 0;
    sync();
    EACH_ELEMENT(i, n) add_atomically(&bins[x[i]], 1u);
    sync();
    for (int bin = TID; bin < 256; bin += THREADS) add_atomically(&out[bin], bins[bin]);
}

KERNEL bitonic_sort(int* out, const int* x, int rows) {
    __shared__ int keys[most_threads];
    EACH_ROW(row, rows) {
        keys[TID] = x[row * THREADS + TID];
        sync();
        for (int run = 2; run <= THREADS; run *= 2)
            for (int distance = run / 2; distance; distance /= 2) {
                if (int partner = TID ^ distance; partner > TID) {
                    int a = keys[TID], b = keys[partner];
                    if ((a > b) == !(TID & run)) keys[TID] = b, keys[partner] = a;
                }
                sync();
            }
        out[row * THREADS + TID] = keys[TID];
    }
}

KERNEL collatz(int* out, const unsigned* x, int n) {
    EACH_ELEMENT(i, n) {
        int steps = 0;
        for (unsigned value = x[i]; value != 1; ++steps) value = value & 1 ? 3 * value + 1 : value / 2;
        out[i] = steps;
    }
}

KERNEL xorshift(unsigned* out, const unsigned* x, int n, int rounds) {
    EACH_ELEMENT(i, n) {
        unsigned state = x[i];
        for (int round = 0; round < rounds; ++round) {
            state ^= state << 13;
            state ^= state >> 17;
            state ^= state << 5;
            state += round;
        }
        out[i] = state;
    }
}

KERNEL chase(int* out, const int* next, int n, int rounds) {
    EACH_ELEMENT(i, n) {
        int at = i;
        for (int round = 0; round < rounds; ++round) at = next[at];
        out[i] = at;
    }
}

// The emulator was not profiled on the kernels below. They show whether its speed carries over.

KERNEL silu(half8* out, const half8* x, int n) {
    EACH_ELEMENT(i, n) {
        half8 values = x[i];
        for (int j = 0; j < 8; ++j) values[j] = values[j] * __builtin_amdgcn_rcpf(1 + __builtin_expf(-values[j]));
        out[i] = values;
    }
}

KERNEL stencil(float* out, const float* x, int n) {
    EACH_ELEMENT(i, n) out[i] = (i > 0 ? x[i - 1] : 0) - 2 * x[i] + (i + 1 < n ? x[i + 1] : 0);
}

KERNEL rmsnorm(float* out, const float* x, int rows, int columns) {
    EACH_ROW(row, rows) {
        float squares = 0;
        for (int i = TID; i < columns; i += THREADS) squares += x[row * columns + i] * x[row * columns + i];
        squares = across_workgroup(squares, [](float a, float b) { return a + b; });
        float scale = 1 / __builtin_sqrtf(squares / columns);
        for (int i = TID; i < columns; i += THREADS) out[row * columns + i] = x[row * columns + i] * scale;
    }
}

KERNEL scan(int* out, const int* x, int rows) {
    __shared__ int sums[2][most_threads];
    EACH_ROW(row, rows) {
        int side = 0;
        sums[0][TID] = x[row * THREADS + TID];
        for (int distance = 1; distance < THREADS; distance *= 2, side ^= 1) {
            sync();
            sums[side ^ 1][TID] = sums[side][TID] + (TID >= distance ? sums[side][TID - distance] : 0);
        }
        out[row * THREADS + TID] = sums[side][TID];
        sync();
    }
}

KERNEL global_histogram(unsigned* out, const unsigned char* x, int n) {
    EACH_ELEMENT(i, n) add_atomically(&out[x[i]], 1u);
}

KERNEL insertion_sort(int* out, const int* x, int n) {
    EACH_ELEMENT(i, n) {
        int* run = out + 8 * i;
        for (int sorted = 0; sorted < 8; ++sorted) {
            int key = x[8 * i + sorted], at = sorted;
            for (; at > 0 && run[at - 1] > key; --at) run[at] = run[at - 1];
            run[at] = key;
        }
    }
}

KERNEL euclid(unsigned* out, const unsigned* x, const unsigned* y, int n) {
    EACH_ELEMENT(i, n) {
        unsigned a = x[i], b = y[i];
        while (b) {
            unsigned remainder = a % b;
            a = b, b = remainder;
        }
        out[i] = a;
    }
}

KERNEL smooth(float* out, const float* x, int n, int rounds) {
    EACH_ELEMENT(i, n) {
        float mean = 0;
        for (int round = 0; round < rounds; ++round) out[round * n + i] = mean = 0.75f * mean + x[round * n + i];
    }
}
