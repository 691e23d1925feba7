// Why a call of an mfma or a wmma cannot work.
#pragma once
#include "mma/rows.hpp"

namespace opus::impl::mma {

template <bool wmma, bool other_wave, int scale_bytes> OPUS_D void refuse() {
    static_assert(scale_bytes >= 0,
                  "after A, B and C, mfma and wmma take numbers such as 1_I, or two scales: integers that hold the "
                  "scales' codes, both of 32 bits or both of 64");
    OPUS_REQUIRE(!other_wave, "this mfma or wmma is for another wave size than this build for " OPUS_ARCH_NAME
                              "; leave the wave size to its default, or add or drop -mwavefrontsize64");
    OPUS_REQUIRE(other_wave || scale_bytes <= 0, OPUS_ARCH_NAME
                 " has no mfma or wmma of this shape and these types "
                 "with scales of this size; " OPUS_SCALED_MMA_CHOICES);
    OPUS_REQUIRE(other_wave || scale_bytes || !wmma,
                 OPUS_ARCH_NAME " has no wmma of this shape and these types; " OPUS_MMA_CHOICES);
    OPUS_REQUIRE(other_wave || scale_bytes || wmma,
                 OPUS_ARCH_NAME " has no mfma of this shape and these types; " OPUS_MMA_CHOICES);
}

// An input has the size of its vtype, of its data alone, or, for a single step, of the builtin's argument.
template <typename V, int... sizes> constexpr bool has_a_size_of = ((bytes_in<V> == sizes) || ...);

template <typename Op, int padded_a, int padded_b, int steps, typename VA, typename VB, typename VC>
struct check_operands {
    static constexpr bool sized = has_a_size_of < VA, bytes_in<typename Op::vtype_a>, Op::reg_bytes_a,
                          steps == 1 ? padded_a
                                     : 0 > &&has_a_size_of<VB, bytes_in<typename Op::vtype_b>, Op::reg_bytes_b,
                                                           steps == 1 ? padded_b : 0>&&bytes_in<VC> ==
                                           sizeof(typename Op::vtype_c);
    static_assert(sized, "an operand has the wrong size for this mfma or wmma on " OPUS_ARCH_NAME
                         "; pass its vtype_a, vtype_b and vtype_c");
    static_assert(!sized || !(mistyped<VA, typename Op::dtype_a> || mistyped<VB, typename Op::dtype_b> ||
                              mistyped<VC, typename Op::dtype_c>),
                  "an operand has another number type than this mfma or wmma; cast it first");
};

}  // namespace opus::impl::mma
