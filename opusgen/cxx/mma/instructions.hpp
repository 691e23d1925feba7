// mfma and wmma: D = A * B + C across one wave, as one instruction or as several along K.
#pragma once
#include "mma/multiply.hpp"

namespace opus::impl::mma {

template <typename Int> constexpr Int at_least_one(Int value) { return value > 0 ? value : 1; }

// Packed types: a wmma takes whole registers, and an mfma a byte for each element, with the data in front.
template <typename T, int count, bool wmma, bool words = wmma && packed_width<T>>
using registers_of = native<choose<words, int, stored_as<T>>, words ? at_least_one(count* bits_of<T> / 32) : count>;

// Where the target has no such instruction the members describe an even share, and only a call is refused.
template <bool wmma, typename A, typename B, typename C, int M, int N, int K, int wave> struct operation {
    using dtype_a = element_of<A>;
    using dtype_b = element_of<B>;
    using dtype_c = C;
    using transposed = operation<wmma, B, A, C, N, M, K, wave>;
    static constexpr bool is_wmma = wmma;
    static constexpr type type_a = type_of<A>, type_b = type_of<B>, type_c = type_of<C>;
    static constexpr auto rows = rows_for<operation>;
    static constexpr index_t wave_m = M, wave_n = N, wave_k = K, warp_size = wave;
    static constexpr int plain_row = row_of<operation>;

    // Lanes that hold different rows of A, and different columns of B.
    static constexpr index_t lane_rows = at_least_one(M < N ? M : N);
    static constexpr index_t k_groups = plain_row == no_row ? at_least_one(wave / lane_rows) : rows[plain_row].k_groups;
    static constexpr index_t elem_a = at_least_one(M / lane_rows * K / k_groups),
                             elem_b = at_least_one(N / lane_rows * K / k_groups), elem_c = at_least_one(M * N / wave);
    static constexpr index_t reg_bytes_a = elem_a * bits_of<dtype_a> / 8, reg_bytes_b = elem_b * bits_of<dtype_b> / 8;
    static constexpr int fmt_a = code_in(f8f6f4, type_a), fmt_b = code_in(f8f6f4, type_b);
    using vtype_a = registers_of<dtype_a, elem_a, wmma>;
    using vtype_b = registers_of<dtype_b, elem_b, wmma>;
    using vtype_c = native<C, elem_c>;

    // (a, b[, c][, cbsz, abid, blgp]) or (a, b[, c], scale_a, scale_b[, select_a, select_b]), then named modifiers.
    template <typename VA, typename VB, typename... Rest>
    OPUS_INLINE OPUS_D vtype_c operator()(const VA& a, const VB& b, const Rest&... rest) const {
        if constexpr (begins_with_c<Rest...>) return mma::multiply<operation, false>(a, b, rest...);
        else return mma::multiply<operation, false>(a, b, vtype_c{}, rest...);
    }
};

}  // namespace opus::impl::mma

namespace opus {

template <typename T, index_t N> using mfma_vtype_t = impl::mma::native<impl::mma::stored_as<T>, N>;

template <typename A, typename B, typename C, index_t M, index_t N, index_t K,
          index_t wave = impl::target_wave_size.value>
struct mfma : impl::mma::operation<false, __remove_cvref(A), __remove_cvref(B), __remove_cvref(C), M, N, K, wave> {};

template <typename A, typename B, typename C, index_t M, index_t N, index_t K,
          index_t wave = impl::target_wave_size.value>
struct wmma : impl::mma::operation<true, __remove_cvref(A), __remove_cvref(B), __remove_cvref(C), M, N, K, wave> {};

}  // namespace opus
