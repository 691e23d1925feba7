// mfma and wmma: D = A * B + C across one wave, as one instruction or as several along K.
#pragma once
#include "mma/multiply.hpp"

namespace opus::impl::mma {

template <typename T, bool = is_packs_v<T>> struct register_element {
    using type = T;
};
template <typename T> struct register_element<T, true> {
    using type = typename T::storage;
};

template <typename T> using element_of = choose<__is_same(T, reduced_fp32), float, T>;

OPUS_H_D constexpr int at_least_one(int value) { return value > 0 ? value : 1; }

// Where the target has no such instruction the members describe an even share, and only a call is refused.
template <bool wmma, typename A, typename B, typename C, int M, int N, int K, int wave> struct operation {
    using dtype_a = element_of<A>;
    using dtype_b = element_of<B>;
    using dtype_c = C;
    using transposed = operation<wmma, B, A, C, N, M, K, wave>;
    static constexpr bool is_wmma = wmma;
    static constexpr type type_a = type_of<A>, type_b = type_of<B>;
    template <int scale_bytes>
    static constexpr int row_with = find_row(wmma, type_a, type_b, type_of<C>, M, N, K, wave, scale_bytes);
    static constexpr int plain_row = row_with<0>;

    static constexpr index_t wave_m = M, wave_n = N, wave_k = K, warp_size = wave;
    // Lanes that hold different rows of A, and different columns of B.
    static constexpr index_t lane_rows = at_least_one(M < N ? M : N);
    static constexpr index_t k_groups = plain_row == no_row ? at_least_one(wave / lane_rows) : rows[plain_row].k_groups;
    static constexpr index_t elem_a = at_least_one(M / lane_rows * K / k_groups);
    static constexpr index_t elem_b = at_least_one(N / lane_rows * K / k_groups);
    static constexpr index_t elem_c = at_least_one(M * N / wave);
    static constexpr index_t reg_bytes_a = elem_a * bits_of<dtype_a> / 8;
    static constexpr index_t reg_bytes_b = elem_b * bits_of<dtype_b> / 8;
    static constexpr int fmt_a = code_in(f8f6f4, type_a), fmt_b = code_in(f8f6f4, type_b);

    // Packed types: a wmma takes whole registers, and an mfma a byte for each element, with the data in front.
    static constexpr bool words_a = wmma && is_packs_v<A>, words_b = wmma && is_packs_v<B>;
    using vtype_a = native<choose<words_a, int, typename register_element<dtype_a>::type>,
                           words_a ? at_least_one(reg_bytes_a / 4) : elem_a>;
    using vtype_b = native<choose<words_b, int, typename register_element<dtype_b>::type>,
                           words_b ? at_least_one(reg_bytes_b / 4) : elem_b>;
    using vtype_c = native<C, elem_c>;

    // (a, b[, c][, cbsz, abid, blgp]) or (a, b[, c], scale_a, scale_b[, select_a, select_b]), then named modifiers.
    template <typename VA, typename VB, typename... Rest>
    OPUS_INLINE OPUS_D vtype_c operator()(const VA& a, const VB& b, const Rest&... rest) const {
        if constexpr (begins_with_c<Rest...>) return multiply<operation, false>(a, b, rest...);
        else return multiply<operation, false>(a, b, vtype_c{}, rest...);
    }
};

}  // namespace opus::impl::mma

namespace opus {

template <typename T, index_t N> using mfma_vtype_t = vector_t<typename impl::mma::register_element<T>::type, N>;

template <typename A, typename B, typename C, index_t M, index_t N, index_t K,
          index_t wave = impl::target_wave_size.value>
struct mfma : impl::mma::operation<false, __remove_cvref(A), __remove_cvref(B), __remove_cvref(C), M, N, K, wave> {};

template <typename A, typename B, typename C, index_t M, index_t N, index_t K,
          index_t wave = impl::target_wave_size.value>
struct wmma : impl::mma::operation<true, __remove_cvref(A), __remove_cvref(B), __remove_cvref(C), M, N, K, wave> {};

}  // namespace opus
