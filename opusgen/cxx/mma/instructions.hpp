// mfma and wmma: D = A * B + C across one wave, as one instruction or as several along K.
#pragma once
#include "mma/refusals.hpp"

#if OPUS_MMA_VECTOR_SCALES
#include "mma/vector_scales.hpp"
#endif

namespace opus::impl::mma {

constexpr int default_wave = target_wave_size.value;

#if OPUS_MMA_SPREAD_C
template <int which, controls word, int count, typename A, typename B, typename D>
OPUS_INLINE OPUS_D D issue_with_spread_c(const A& a, const B& b, D c) {
    using Narrow = native_vector<unsigned short, count>;
    using Wide = native_vector<unsigned, count>;
    const Wide wide = __builtin_convertvector(__builtin_bit_cast(Narrow, c), Wide);
    const Wide sum = __builtin_bit_cast(Wide, (issue<which, word>(a, b, loose<Wide>{wide, 0}, 0, 0)));
    return __builtin_bit_cast(D, __builtin_convertvector(sum, Narrow));
}
#endif

// Where the target has no such instruction the members describe an even share, and only a call is refused.
template <bool wmma, typename A, typename B, typename C, int M, int N, int K, int wave> struct operation {
    using transposed = operation<wmma, B, A, C, N, M, K, wave>;

    // The table for A's size of element has all the candidates. For another wave size, a K of 0 matches none.
    template <int scale_bytes>
    static constexpr row row_with = find_row(rows<row, sizeof(A)>, wmma, type_of<A>, type_of<B>, type_of<C>, M, N,
                                             wave == default_wave ? K : 0, scale_bytes);

    static constexpr index_t wave_m = M, wave_n = N, wave_k = K, warp_size = wave;
#if OPUS_MMA_ODD_LANES
    static constexpr index_t distinct_lanes = wave >> row_with<0>.copy_bits;
#else
    static constexpr index_t distinct_lanes = wave;
#endif
    // Rounded up, so that every shape has vtypes.
    static constexpr index_t elem_a = 1 + (M * K - 1) / distinct_lanes, elem_b = 1 + (N * K - 1) / distinct_lanes,
                             elem_c = 1 + (M * N - 1) / wave;
    using dtype_a = typename registers<A, elem_a, wmma>::dtype;
    using dtype_b = typename registers<B, elem_b, wmma>::dtype;
    using dtype_c = C;
    using vtype_a = typename registers<A, elem_a, wmma>::vtype;
    using vtype_b = typename registers<B, elem_b, wmma>::vtype;
    using vtype_c = C __attribute__((ext_vector_type(elem_c)));
    static constexpr index_t reg_bytes_a = elem_a * bits_of<dtype_a> / 8, reg_bytes_b = elem_b * bits_of<dtype_b> / 8;
    static constexpr int fmt_a = code_in(f8f6f4, type_of<A>), fmt_b = code_in(f8f6f4, type_of<B>);

    // (a, b[, c][, cbsz, abid, blgp]) or (a, b[, c], scale_a, scale_b[, select_a, select_b]), then named modifiers.
    // `swapped` says that the arguments after C name B before A.
    template <bool swapped = false, typename VA, typename VB, typename VC = vtype_c, typename X0 = no_modifier,
              typename X1 = no_modifier, typename... Xs>
    OPUS_INLINE OPUS_D vtype_c operator()(const VA& a, const VB& b, const VC& c = {}, X0 x0 = {}, X1 x1 = {},
                                          Xs... xs) const {
        constexpr int scale_bytes = scale_bytes_of<X0, X1>;
        constexpr auto& r = row_with<scale_bytes>;
        if constexpr (OPUS_IS_CONTROL(VC)) {
            return operator()<swapped>(a, b, vtype_c{}, c, x0, x1, xs...);
        } else if constexpr (!r.id) {
            return refuse<wmma, wave != default_wave, scale_bytes>(), vtype_c{};
        } else {
            constexpr controls word = read_controls({code_of<X0>, code_of<X1>, code_of<Xs>...}, scale_bytes, swapped);
            static_assert(!(word & ~r.takes), "this mfma or wmma on " OPUS_ARCH_NAME
                                              " lacks a modifier that it was given (cbsz, abid, blgp, "
                                              "a scale selector or a named one), or its value is out of range");
#if OPUS_MMA_RESTRICTED
            if constexpr (has_named<X0, X1, Xs...>) void(sizeof(modifiers_fit<word, A, B, K / r.k>));
#endif
            using Scale = __type_pack_element<scale_bytes == 8, int, long>;
            Scale first = 0, second = 0;
            if constexpr (scale_bytes > 0) {
                first = __builtin_choose_expr(swapped, x1, x0);
                second = __builtin_choose_expr(swapped, x0, x1);
            }
#if OPUS_MMA_VECTOR_SCALES
            if constexpr (scale_bytes && !r.optional_scales)
                if (!are_constant_zeros(first, second))
                    first = in_vector_register(first), second = in_vector_register(second);
#endif
            constexpr controls all = word | formats_in<r.a, r.b, A, B>;
            constexpr bool own_types = __is_same(VA, vtype_a) && __is_same(VB, vtype_b) && __is_same(VC, vtype_c);
            if constexpr (own_types && K == r.k && !r.spread_c) {
                const auto d = issue<r.id, all>(loose<VA, reg_bytes_a>{a, 0}, loose<VB, reg_bytes_b>{b, 0},
                                                loose<VC>{c, 0}, first, second);
                return __builtin_bit_cast(VC, d);
            } else {
                return stepped<scale_bytes, all>(a, b, c, first, second);
            }
        }
    }

private:
    // For operands that span several steps of K, or are not the vtypes.
    template <int scale_bytes, controls word, typename VA, typename VB, typename VC, typename S>
    OPUS_INLINE OPUS_D static vtype_c stepped(const VA& a, const VB& b, const VC& c, S first, S second) {
        constexpr auto& r = row_with<scale_bytes>;
        constexpr int steps = K / r.k;
        void(sizeof(check_operands<operation, r.padded_a, r.padded_b, steps, VA, VB, VC>));
        vtype_c d;
        __builtin_memcpy(&d, &c, sizeof d);
        // Where M and N differ, a lane holds a stack of the longer operand's rows.
        OPUS_UNROLL for (int step = 0; step < steps; ++step) {
            const loose<VA, reg_bytes_a, steps, (M > N ? M / N : 1)> step_a{a, step};
            const loose<VB, reg_bytes_b, steps, (N > M ? N / M : 1)> step_b{b, step};
#if OPUS_MMA_SPREAD_C
            if constexpr (r.spread_c) d = issue_with_spread_c<r.id, word, elem_c>(step_a, step_b, d);
            else
#endif
                d = __builtin_bit_cast(vtype_c,
                                       (issue<r.id, word>(step_a, step_b, loose<vtype_c>{d, 0}, first, second)));
        }
        return d;
    }
};

}  // namespace opus::impl::mma

namespace opus {

template <typename T, index_t N> using mfma_vtype_t = typename impl::mma::registers<T, N>::vtype;

template <typename A, typename B, typename C, index_t M, index_t N, index_t K, index_t wave = impl::mma::default_wave>
struct mfma : impl::mma::operation<false, __remove_cvref(A), __remove_cvref(B), __remove_cvref(C), M, N, K, wave> {};

template <typename A, typename B, typename C, index_t M, index_t N, index_t K, index_t wave = impl::mma::default_wave>
struct wmma : impl::mma::operation<true, __remove_cvref(A), __remove_cvref(B), __remove_cvref(C), M, N, K, wave> {};

}  // namespace opus
