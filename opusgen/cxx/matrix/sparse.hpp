// Packs an A in which at most two of each four neighbours along K are not zero.
#pragma once
#include "matrix/operand.hpp"

namespace opus::impl::mma::catalog {

// Pruning by a mask leaves -0 behind, which counts as zero in a format that has it.
template <typename Operand> OPUS_H_D bool is_zero(typename Operand::value_type value) {
    constexpr int bits = Operand::bits;
    constexpr bool signed_zero = is_float<typename Operand::dtype> && !(bits == 8 && target_fp8_fnuz.value);
    using Code = choose<sizeof(value) == 2, unsigned short, unsigned char>;
    return !(__builtin_bit_cast(Code, value) & ((1 << (bits - signed_zero)) - 1));
}

// The position within its group of four of the element that packed column `column` keeps.
template <typename Operand, typename Read> OPUS_H_D int kept_position(Read& read, int block, int row, int column) {
    unsigned kept = 0;
    OPUS_UNROLL
    for (int i = 0; i < 4; ++i) kept |= !is_zero<Operand>(Operand::raw(read(block, row, column / 2 * 4 + i))) << i;
    OPUS_ENFORCE(__builtin_popcount(kept) <= 2, "a sparse operand must have at least two zeros in each group of four");
    // The hardware wants two positions in rising order, so zeros make up the number.
    while (__builtin_popcount(kept) < 2) kept |= kept + 1;
    return column % 2 ? 31 - __builtin_clz(kept) : __builtin_ctz(kept);
}

}  // namespace opus::impl::mma::catalog

namespace opus::matrix {

template <typename Op> struct sparse_operand {
    typename Op::a::vtype a;
    typename Op::index::vtype index;
};

// A lane's share of A and its indices for a sparse instruction or warp_gemm, from `read(block, row, k)` over the dense
// matrix. It runs on the host too. A group of four with more than two values traps.
template <typename Op, typename Read> OPUS_H_D sparse_operand<Op> pack_2_of_4(int lane, Read&& read) {
    using A = typename Op::a;
    const auto position = [&](int block, int row, int column) {
        return impl::mma::catalog::kept_position<A>(read, block, row, column);
    };
    const auto value = [&](int block, int row, int column) {
        return read(block, row, column / 2 * 4 + position(block, row, column));
    };
    return {A::gather(lane, value), Op::index::gather(lane, position)};
}

}  // namespace opus::matrix
