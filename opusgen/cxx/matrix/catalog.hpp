// What is known of each matrix builtin.
#pragma once

namespace opus::impl::mma::catalog {

struct entry {
    const char *name, *mnemonic, *confirmed;
    bool available;  // on this target, with this compiler
    int wave, m, n, k, blocks;
    type a, b, c, d;
    int scale_block;
    int cycles, narrow_cycles;    // 0 if unknown; the second where A and B are both narrower than a byte
    int words_a, words_b;         // registers in the builtin's signature
    int tile_rows, tile_columns;  // what the selector may use it for: any power of two among these bits
    bool double_rate, optional_scales, flushes_denormals;
    controls takes;
    const char *layouts_a[5], *layouts_b[5];  // for each dtype, unless all have the first
    const char *layout_c, *layout_d, *layout_index, *layout_scale_a, *layout_scale_b;
};

}  // namespace opus::impl::mma::catalog

#include "tables/matrix_rows.hpp"
