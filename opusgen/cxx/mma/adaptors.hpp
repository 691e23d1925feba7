// Adaptors add the layouts of its operands to an mfma or a wmma. A is M x K, B is N x K and C is M x N.
#pragma once
#include "mma/fragments.hpp"
#include "mma/instructions.hpp"

namespace opus::impl::mma {

// Gives B to the hardware as its A, so that a lane holds neighbours along N where it would hold them along M.
template <typename Op> struct with_swapped_operands : Op {
    template <typename VA, typename VB, typename... Rest>
    OPUS_INLINE OPUS_D typename Op::vtype_c operator()(const VA& a, const VB& b, const Rest&... rest) const {
        if constexpr (begins_with_c<Rest...>) return mma::multiply<typename Op::transposed, true>(b, a, rest...);
        else return mma::multiply<typename Op::transposed, true>(b, a, typename Op::vtype_c{}, rest...);
    }
};

// The largest power of two that divides `count`, up to `most`.
template <typename Int> constexpr int pack_of(Int count, int most) {
    return (count & -count) < most ? count & -count : most;
}

// An operand with more rows than lanes for them is a stack of shorter ones, one after another in the registers.
template <index_t height, typename... Parts>
using stacked = choose<(height > 1), axis<part<height, y_dim>, Parts...>, axis<Parts...>>;

template <typename Op, bool swapped> struct lanes_of : choose<swapped, with_swapped_operands<Op>, Op> {
    using mfma_type = Op;
    using wmma_type = Op;

    static constexpr index_t grpm_a = Op::lane_rows, grpn_b = Op::lane_rows, grpn_c = Op::lane_rows;
    static constexpr index_t grpk_a = Op::k_groups, grpk_b = Op::k_groups;
    static constexpr index_t grpm_c = at_least_one(Op::warp_size / grpn_c);

    // A pack is one load: 16 bytes, or the 32 sub-byte values that share a scale.
    static constexpr index_t max_pack_a = bits_of<typename Op::dtype_a> < 8 ? 32 : 16 / sizeof(typename Op::dtype_a);
    static constexpr index_t max_pack_b = bits_of<typename Op::dtype_b> < 8 ? 32 : 16 / sizeof(typename Op::dtype_b);
    static constexpr index_t max_pack_c = 16 / sizeof(typename Op::dtype_c);

private:
    static constexpr index_t stack_a = Op::wave_m / grpm_a, stack_b = Op::wave_n / grpn_b;
    static constexpr index_t each_a = at_least_one(Op::elem_a / stack_a), each_b = at_least_one(Op::elem_b / stack_b);
    static constexpr index_t each_c = at_least_one(Op::elem_c / (stack_a * stack_b));
    static constexpr int which = choose<swapped, typename Op::transposed, Op>::plain_row;
    static constexpr index_t c_run = which != no_row ? Op::rows[which].c_run : Op::is_wmma ? each_c : max_pack_c;

public:
    static constexpr index_t pack_a = pack_of(each_a, max_pack_a), rept_a = each_a / pack_a;
    static constexpr index_t pack_b = pack_of(each_b, max_pack_b), rept_b = each_b / pack_b;
    static constexpr index_t pack_c = pack_of(each_c, c_run < max_pack_c ? c_run : max_pack_c),
                             rept_c = each_c / pack_c;

private:
    template <index_t stack, index_t rept, index_t pack>
    using input =
        fragment<stacked<stack, part<grpm_a, p_dim>>, axis<part<rept, y_dim>, part<grpk_a, p_dim>, part<pack, y_dim>>,
                 quirks<(grpk_a < grpm_c) ? 2 + (stack > 1) : -1>>;

    // The hardware's rows of C: a lane has either one run of them, or runs that alternate with other lanes'.
    static constexpr bool one_run = Op::is_wmma && c_run == each_c;
    using groups = part<grpm_c, p_dim>;
    using c_rows = choose<one_run, stacked<stack_a * stack_b, groups, part<rept_c, y_dim>, part<pack_c, y_dim>>,
                          stacked<stack_a * stack_b, part<rept_c, y_dim>, groups, part<pack_c, y_dim>>>;
    using c_columns = axis<part<grpn_c, p_dim>>;
    using c_quirks =
        quirks<-1, Op::rows[which].traits & reversed_groups ? swapped + !one_run + (stack_a * stack_b > 1) : -1>;

public:
    using fragment_a = input<stack_a, rept_a, pack_a>;
    using fragment_b = input<stack_b, rept_b, pack_b>;
    using fragment_c = choose<swapped, fragment<c_columns, c_rows, c_quirks>, fragment<c_rows, c_columns, c_quirks>>;
};

template <bool swapped> struct adaptor {
    template <typename Op>
    OPUS_INLINE OPUS_D constexpr with_layouts<lanes_of<Op, swapped>> operator()(const Op&) const {
        return {};
    }
};

template <typename Sizes, int position> constexpr index_t size_at = opus::get<position>(Sizes{});
template <index_t m, index_t n, index_t k, int position>
constexpr index_t size_at<seq<m, n, k>, position> = position == 0   ? m
                                                    : position == 1 ? n
                                                                    : k;

}  // namespace opus::impl::mma

namespace opus {

// The layouts come from the instruction, so each of these serves both mfma and wmma.
struct mfma_adaptor : impl::mma::adaptor<false> {};
struct wmma_adaptor : impl::mma::adaptor<false> {};
struct mfma_adaptor_swap_ab : impl::mma::adaptor<true> {};
struct wmma_adaptor_swap_ab : impl::mma::adaptor<true> {};

#define OPUS_MAKE_(op)                                                                                              \
    template <typename A, typename B, typename C, index_t M, index_t N, index_t K, typename Adaptor = op##_adaptor, \
              index_t wave = impl::target_wave_size.value>                                                          \
    OPUS_INLINE OPUS_D constexpr auto make_##op(number<M>, number<N>, number<K>, const Adaptor& = {},               \
                                                number<wave> = {}) {                                                \
        return Adaptor{}(op<A, B, C, M, N, K, wave>{});                                                             \
    }                                                                                                               \
    template <typename A, typename B, typename C, typename MNK, typename Adaptor = op##_adaptor,                    \
              index_t wave = impl::target_wave_size.value>                                                          \
    OPUS_INLINE OPUS_D constexpr auto make_##op(const MNK&, const Adaptor& = {}, number<wave> = {}) {               \
        using impl::mma::size_at;                                                                                   \
        return Adaptor{}(op<A, B, C, size_at<MNK, 0>, size_at<MNK, 1>, size_at<MNK, 2>, wave>{});                   \
    }
OPUS_MAKE_(mfma)
OPUS_MAKE_(wmma)
#undef OPUS_MAKE_

}  // namespace opus
