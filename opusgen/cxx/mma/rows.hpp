// Finds the instruction behind a shape and its types.
#pragma once
#include "mma/operands.hpp"

namespace opus::impl::mma {

struct row {
    int id;  // 0 if the target has no such instruction
    type a, b, c;
    int m, n, k;
    int c_run;  // consecutive rows of C in one lane
    controls takes;

    // The table leaves out what is 0 from here on.
    bool wmma;
    int scale_bytes;
    bool optional_scales;    // scales that are a constant zero make it the unscaled instruction
    int padded_a, padded_b;  // the builtin takes this many bytes, though some formats need fewer
    int copy_bits;           // this many bits of the lane number only repeat A and B
    bool reversed_groups;    // the bits that number a group of lanes count C's rows from the top down
    bool spread_c;           // each 16-bit element of C has a register to itself
};

}  // namespace opus::impl::mma

#include "tables/mma_dense.hpp"

namespace opus::impl::mma {

// The row with the widest K that divides k, or else the first. Scales belong to one instruction, so they never step.
template <typename Row, int count>
constexpr const Row& find_row(const Row (&all)[count], bool wmma, type a, type b, type c, int m, int n, int k,
                              int scale_bytes) {
    const Row* best = all;
    for (const Row* r = all; ++r != all + count;)
        if (r->m == m && r->k > best->k && r->k <= k && k % r->k == 0 && code_in(r->a, a) >= 0 &&
            code_in(r->b, b) >= 0 && r->c == c && r->n == n && r->wmma == wmma &&
            (scale_bytes ? r->scale_bytes == scale_bytes && r->k == k : !r->scale_bytes || r->optional_scales))
            best = r;
    return *best;
}

#if OPUS_MMA_RESTRICTED
// Whether a call has a modifier that only opus/matrix.hpp can name.
template <typename... Xs> constexpr bool has_named = ((code_of<Xs> && code_of<Xs> < out_of_range) || ...);
#endif

template <type a, type b, typename A, typename B>
constexpr controls formats_in = setting(format_a, code_in(a, type_of<A>)) | setting(format_b, code_in(b, type_of<B>));

}  // namespace opus::impl::mma
