// Finds the instruction behind a shape and its types.
#pragma once
#include "mma/controls.hpp"
#include "mma/operands.hpp"

namespace opus::impl::mma {

// A row's traits.
constexpr int wmma_family = 1,
              optional_scales = 2,  // scales that are a constant zero make it the unscaled instruction
    reversed_groups = 4,            // the bits that number a group of lanes count C's rows from the top down
    spread_c = 8;                   // each 16-bit element of C has a register to itself

struct row {
    type a, b, c;
    int m, n, k;
    int words_a, words_b;  // registers that the builtin takes, whatever the format
    int k_groups;          // groups of lanes that hold different values of k
    int c_run;             // consecutive rows of C in one lane
    controls takes;
    int traits = 0, scale_bytes = 0;
};

}  // namespace opus::impl::mma

#include "tables/mma_dense.hpp"

namespace opus::impl::mma {

// The table, named so that only a kernel which uses it pays to have it built.
template <typename User> constexpr const row* rows_for = table<choose<never<User>, row, row>>;

// The row with the widest K that divides Op's, or `no_row`. Scales belong to one instruction, so they never step.
template <typename Op, typename Row> constexpr int find_row(const Row* rows, int scale_bytes) {
    int best = no_row;
    for (int i = 0; i < no_row; ++i) {
        const Row& r = rows[i];
        if (r.m == Op::wave_m && r.k > rows[best].k && Op::wave_k % r.k == 0 && code_in(r.a, Op::type_a) >= 0 &&
            code_in(r.b, Op::type_b) >= 0 && r.c == Op::type_c && r.n == Op::wave_n &&
            (r.traits & wmma_family) == Op::is_wmma &&
            (scale_bytes ? r.scale_bytes == scale_bytes && r.k == Op::wave_k
                         : !r.scale_bytes || r.traits & optional_scales))
            best = i;
    }
    return Op::warp_size == target_wave_size.value && Op::wave_k > 0 ? best : no_row;
}

template <typename Op, int scale_bytes = 0> constexpr int row_of = find_row<Op>(rows_for<Op>, scale_bytes);

}  // namespace opus::impl::mma
