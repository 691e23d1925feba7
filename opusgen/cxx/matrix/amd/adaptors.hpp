// Adaptors add the layouts of its operands to an mfma or a wmma. A is M x K, B is N x K and C is M x N.
#pragma once
#include "matrix/amd/fragments.hpp"
#include "matrix/amd/instructions.hpp"

namespace opus::impl::mma {

// Gives B to the hardware as its A, so that a lane holds neighbours along N where it would hold them along M.
template <typename Op> struct with_swapped_operands : Op, with_braced_scales<with_swapped_operands<Op>> {
    using with_braced_scales<with_swapped_operands>::operator();
    template <bool a_reused = false, bool b_reused = false, typename VA, typename VB, typename... Rest>
    OPUS_INLINE OPUS_D typename Op::vtype_c operator()(const VA& a, const VB& b, const Rest&... rest) const {
        return typename Op::transposed{}.template operator()<b_reused, a_reused, true>(b, a, rest...);
    }
};

// The largest power of two that divides both. Any divides 0.
constexpr int pack_of(int count, int most) { return (count | most) & -(count | most); }

// A pack is one load: 16 bytes, or the 32 sub-byte values that share a scale. Kernels written for AMD's header take the
// offsets of an fp4 layout as bytes, so there a pack stays 16.
template <typename T, bool by_value>
constexpr int largest_pack = bits_of<T> < 8 && (by_value || !__is_same(T, fp4_t)) ? 32 : 16 / sizeof(T);

// What the offsets of an operand's layout count, if not whole elements.
template <typename T, bool by_value>
using unit_of = choose<(bits_of<T> >= 8), void, choose<largest_pack<T, by_value> == 32, counts_values, counts_bytes>>;

// The dims of an axis, by their extents. A negative one is spread over lanes, and the others lie within a lane.
template <int... extent> struct axis;

template <typename Rows, typename Columns> struct fragment_along;
template <int... row, int... column> struct fragment_along<axis<row...>, axis<column...>> {
    using shape = tuple<number<(row < 0 ? -row : row)>..., number<(column < 0 ? -column : column)>...>;
    using dim = tuple<tuple<__type_pack_element<(row < 0), y_dim, p_dim>...>,
                      tuple<__type_pack_element<(column < 0), y_dim, p_dim>...>>;
    static constexpr int hoisted = 0;
};

// An operand with more rows than lanes for them is a stack of shorter ones, one after another in the registers.
template <int height, int... extent> using stacked = choose<(height > 1), axis<height, extent...>, axis<extent...>>;

template <typename Op, bool swapped, bool by_value, typename = typename Op::operation> struct lanes_of;
template <typename Op, bool swapped, bool by_value, bool wmma, typename A, typename B, typename C, int M, int N, int K,
          int wave>
struct lanes_of<Op, swapped, by_value, operation<wmma, A, B, C, M, N, K, wave>>
    : choose<swapped, with_swapped_operands<Op>, Op> {
    using mfma_type = Op;
    using wmma_type = Op;
    using base = with_layouts<lanes_of<Op, false, by_value>>;

    static constexpr int grpm_a = M < N ? M : N, grpn_b = grpm_a, grpn_c = grpm_a;
    static constexpr int grpk_a = 1 + (Op::distinct_lanes - 1) / grpm_a, grpk_b = grpk_a;
    static constexpr int grpm_c = 1 + (wave - 1) / grpm_a;

    static constexpr int max_pack_a = largest_pack<A, by_value>, max_pack_b = largest_pack<B, by_value>;
    static constexpr int max_pack_c = 16 / sizeof(C);

private:
    using hardware = typename choose<swapped, typename Op::transposed, Op>::template plan<0>;
    // The lane bits after those of C's columns number groups of rows. The lowest says how many rows lie in a run.
    static constexpr placement c = hardware::r.c.layout;
    static constexpr int first = c ? c[1 + __builtin_ctz(grpn_c)] : 0, last = c ? c[__builtin_ctz(wave)] : 0;
    static constexpr int run = c ? 1 << ((first < last ? first : last) & 15) : 0;
    // What a lane holds of one row of A or B, and of one column of C.
    static constexpr int each_ab = 1 + (K - 1) / grpk_a, each_c = 1 + (grpm_a - 1) / grpm_c;

public:
    static constexpr int pack_a = pack_of(each_ab, max_pack_a), rept_a = each_ab / pack_a;
    static constexpr int pack_b = pack_of(each_ab, max_pack_b), rept_b = each_ab / pack_b;
    static constexpr int pack_c = pack_of(each_c, pack_of(run, max_pack_c)), rept_c = each_c / pack_c;

private:
    // The hardware's rows of C: a lane has either one run of them, or runs that alternate with other lanes'.
    static constexpr bool one_run = run ? run == each_c && (wmma || each_c > pack_c) : wmma;
    using c_rows = stacked<(M > N ? M / N : N / M), one_run ? -grpm_c : rept_c, one_run ? rept_c : -grpm_c, pack_c>;
    using c_columns = axis<-grpm_a>;

public:
    using fragment_a = fragment_along<stacked<M / N, -grpm_a>, axis<rept_a, -grpk_a, pack_a>>;
    using fragment_b = fragment_along<stacked<N / M, -grpm_a>, axis<rept_b, -grpk_a, pack_b>>;
    using fragment_c = choose<swapped, fragment_along<c_columns, c_rows>, fragment_along<c_rows, c_columns>>;
    using quirks_a = quirks<(grpk_a < grpm_c ? wrapped : unchecked), false, unit_of<A, by_value>>;
    using quirks_b = quirks<(grpk_b < grpm_c ? wrapped : unchecked), false, unit_of<B, by_value>>;
    using quirks_c = quirks<(first > last ? reversed : bounded), !swapped>;

    // Last, so that it is the only error.
    static_assert(!dense::is_irregular(hardware::which),
                  "shapes and dims cannot describe this instruction's layouts; use matrix::warp_gemm");
};

template <bool swapped, bool by_value = false> struct adaptor {
    template <typename Op>
    OPUS_INLINE constexpr with_layouts<lanes_of<Op, swapped, by_value>> operator()(const Op&) const {
        return {};
    }
};

// Three sizes, from a seq or a tuple.
template <typename Sizes> struct mnk : mnk<seq<opus::get<0>(Sizes{}), opus::get<1>(Sizes{}), opus::get<2>(Sizes{})>> {};
template <int M, int N, int K> struct mnk<seq<M, N, K>> {
    static constexpr int m = M, n = N, k = K;
};

}  // namespace opus::impl::mma

namespace opus {

// The layouts come from the instruction, so each of these serves both mfma and wmma.
struct mfma_adaptor : impl::mma::adaptor<false> {};
struct wmma_adaptor : impl::mma::adaptor<false> {};
struct mfma_adaptor_swap_ab : impl::mma::adaptor<true> {};
struct wmma_adaptor_swap_ab : impl::mma::adaptor<true> {};

#define OPUS_MAKE_(family)                                                                                         \
    template <typename A, typename B, typename C, int M, int N, int K, typename Adaptor = family##_adaptor,        \
              int wave = impl::mma::default_wave>                                                                  \
    OPUS_D constexpr auto make_##family(number<M>, number<N>, number<K>, const Adaptor& = {}, number<wave> = {}) { \
        return Adaptor{}(family<A, B, C, M, N, K, wave>{});                                                        \
    }                                                                                                              \
    template <typename A, typename B, typename C, typename MNK, typename Adaptor = family##_adaptor,               \
              int wave = impl::mma::default_wave>                                                                  \
    OPUS_D constexpr auto make_##family(MNK, const Adaptor& = {}, number<wave> = {}) {                             \
        using S = impl::mma::mnk<MNK>;                                                                             \
        return Adaptor{}(family<A, B, C, S::m, S::n, S::k, wave>{});                                               \
    }
OPUS_MAKE_(mfma)
OPUS_MAKE_(wmma)
#undef OPUS_MAKE_

}  // namespace opus
