// Kernels whose waves crowd at one word, or reach whole runs of bytes.
#include "prelude.hpp"

KERNEL count_by_swapping(int* counts, int words) {
    int *word = counts + GID % words, seen = __hip_atomic_load(word, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    while (!__hip_atomic_compare_exchange_strong(word, &seen, seen + 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                                 __HIP_MEMORY_SCOPE_AGENT)) {
    }
    counts[words + GID] = seen;
}

KERNEL count_under_a_lock(int* lock, int* count) {
    if (TID % LANES) return;
    for (int free = 0; !__hip_atomic_compare_exchange_strong(lock, &free, 1, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED,
                                                             __HIP_MEMORY_SCOPE_AGENT);)
        free = 0;
    *IN_GLOBAL(count + TID % LANES) += 1;
    __hip_atomic_store(lock, 0, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}

// Each wave stores one run of words and then loads another. `starts` has both places for each wave.
KERNEL runs(int* data, int* out, const int* starts) {
    int wave = GID / LANES;
    data[starts[2 * wave] + TID % LANES] = GID + 1;
    out[GID] = data[starts[2 * wave + 1] + TID % LANES];
}

KERNEL lost_stores(int* out, int rounds, int read_back) {
    __shared__ int words[64];
    auto* all = (volatile __attribute__((address_space(3))) int*)words;
    for (int round = 0; round < rounds; ++round) all[128 * round + TID] = round;
    (void)all[read_back];
    out[TID] = all[TID];
}

KERNEL spin(int* out, int rounds) {
    int state = GID;
    for (int round = 0; round < rounds; ++round) state = state * state + round;
    out[GID] = state;
}
