// Finds the instruction behind a shape and its types.
#pragma once
#include "mma/controls.hpp"
#include "mma/operands.hpp"

namespace opus::impl::mma {

// A row's traits.
inline constexpr int optional_scales = 1;  // scales that are a constant zero make it the unscaled instruction
inline constexpr int reversed_groups = 2;  // the bits that number a group of lanes count C's rows from the top down
inline constexpr int spread_c = 4;         // each 16-bit element of C has a register to itself

struct row {
    bool wmma;
    type a, b, c;
    int m, n, k;
    int words_a, words_b;  // registers that the builtin takes, whatever the format
    int scale_bytes;
    int k_groups;  // groups of lanes that hold different values of k
    int c_run;     // consecutive rows of C in one lane
    int traits;
    controls takes;
};

}  // namespace opus::impl::mma

#include "tables/mma_dense.hpp"

namespace opus::impl::mma {

// The row with the widest K that divides `k`, or `no_row`. Scales belong to one instruction, so they never step.
OPUS_H_D constexpr int find_row(bool wmma, type a, type b, type c, int m, int n, int k, int wave, int scale_bytes) {
    int best = no_row;
    for (int i = 0; i < no_row; ++i) {
        const row& r = rows[i];
        if (r.m != m || r.c != c || r.k <= rows[best].k || k % r.k || r.n != n) continue;
        if (scale_bytes ? r.scale_bytes != scale_bytes || r.k != k : r.scale_bytes && !(r.traits & optional_scales))
            continue;
        if (r.wmma == wmma && code_in(r.a, a) >= 0 && code_in(r.b, b) >= 0) best = i;
    }
    return wave == target_wave_size.value && k > 0 ? best : no_row;
}

}  // namespace opus::impl::mma
