// Picks the target's best instruction for an M x N tile, and runs it over a pack of K.
#pragma once
#include "matrix/instruction.hpp"

namespace opus::matrix {

// To be joined by |.
inline constexpr unsigned single_rate = 1;  // pass over instructions that double the K of an older one
inline constexpr unsigned sparse = 2;       // A is 2:4 sparse
inline constexpr unsigned scale_32 = 4;     // a scale for each 32 values of k
inline constexpr unsigned scale_16 = 8;
inline constexpr unsigned transpose_c = 16;  // a lane holds neighbours along N instead of M

}  // namespace opus::matrix

namespace opus::impl::mma::catalog {

using matrix::axis;
using matrix::bit_layout;

// Several blocks make one product if a block of A can be broadcast. B's then lie side by side, and each issue takes
// another of A's.
struct wanted_tile {
    int m, n;
    unsigned options;
    bool on_target;

    constexpr bool accepts(const row& r) const {
        if (on_target && !r.available) return false;
        const int scale_block = (options & matrix::scale_32 ? 32 : 0) + (options & matrix::scale_16 ? 16 : 0);
        const bool tiles = n == r.n * r.blocks && m >= r.m && m <= r.m * r.blocks && __builtin_popcount(m) == 1 &&
                           (r.blocks == 1 || r.takes & ~r.ignores & cbsz);
        return tiles && !r.d.dtypes && (r.scale_block == scale_block || (!scale_block && r.optional_scales)) &&
               !r.index.layouts[0] == !(options & matrix::sparse) && !(options & matrix::single_rate && r.double_rate);
    }
};

// Where the target has no row that fits, as in the host pass, another arch's stands in so that the types exist.
// One of the same wave size is preferred.
template <typename A, typename B, typename C, int M, int N, int K, unsigned options, int wave = default_wave,
          bool on_target = true>
constexpr const row& select_tile() {
    constexpr const row& found = select(rows<row, sizeof(A), wave>, type_of<A>, type_of<B>, type_of<C>, K,
                                        wanted_tile{M, N, options, on_target});
    if constexpr (found.which || wave != default_wave) return found;
    else return select_tile<A, B, C, M, N, K, options, on_target ? wave : wave == 32 ? 64 : 32, false>();
}
template <typename A, typename B, typename C, int M, int N, int K, unsigned options = 0>
inline constexpr const row& selected = select_tile<A, B, C, M, N, K, options>();

// The first `kept` bits of the block number extend an axis. The others mark lanes that are not read.
OPUS_H_D constexpr bit_layout blocks_along(bit_layout layout, axis along, int kept = 32) {
    const int first = layout.count(along);
    for (int i = 0; i < layout.size; ++i) {
        if (!matrix::is_along(layout.at[i], axis::block)) continue;
        const int index = matrix::index_of(layout.at[i]);
        layout.at[i] = matrix::bit_of(index < kept ? along : axis::unused, index < kept ? first + index : index - kept);
    }
    return layout;
}

// Renumbers k so that each lane of `guide` holds consecutive values. A product is blind to what both operands undergo.
OPUS_H_D constexpr bit_layout with_k_in_a_row(bit_layout layout, const bit_layout& guide) {
    int renumbered[16]{}, next = 0;
    for (int i = 0; i < guide.size; ++i) {
        const int b = guide.at[(guide.lane_bits + i) % guide.size];
        if (matrix::is_along(b, axis::k)) renumbered[matrix::index_of(b)] = next++;
    }
    for (int i = 0; i < layout.size; ++i)
        if (matrix::is_along(layout.at[i], axis::k))
            layout.at[i] = matrix::bit_of(axis::k, renumbered[matrix::index_of(layout.at[i])]);
    return layout;
}

template <typename A, typename B, typename C, int M, int N, int K, unsigned options> struct selection {
    static constexpr bool swapped = options & matrix::transpose_c;
    static constexpr bool scaled = options & (matrix::scale_32 | matrix::scale_16);
    static_assert(!swapped || !(options & matrix::sparse), "warp_gemm: transpose_c would make B the sparse operand");
    using First = choose<swapped, B, A>;
    using Second = choose<swapped, A, B>;
    static constexpr int found = selected < First, Second, C, swapped ? N : M, swapped ? M : N, K, options >.which;
    static_assert(found && K >= 0,
                  "warp_gemm: no mfma or wmma fits these types, this shape and these options; "
                  "`opusgen select` shows what does");
    using op = matrix::instruction<id(found), First, Second>;
    static constexpr int steps = K ? K / op::k : 1, issues = (swapped ? N : M) / op::m;

    using own = typename typed_operands<op::which, First, Second>::layouts;
    OPUS_H_D static constexpr bit_layout stepped(const bit_layout& layout) {
        return layout.size ? layout.repeated(axis::k, steps) : layout;
    }
    OPUS_H_D static constexpr bit_layout oriented(const bit_layout& layout) {
        return swapped ? layout.transposed() : layout;
    }
    static constexpr bit_layout first = stepped(blocks_along(own::a, axis::m, __builtin_ctz(issues)));
    static constexpr bit_layout second = stepped(blocks_along(own::b, axis::n));
    OPUS_H_D static constexpr bit_layout input(const bit_layout& layout) {
        const bool any_order = !scaled && !op::sparse && !(steps & (steps - 1));
        return oriented(any_order ? with_k_in_a_row(layout, first) : layout);
    }

    static constexpr bit_layout a = input(swapped ? second : first), b = input(swapped ? first : second);
    static constexpr bit_layout c = oriented(blocks_along(own::c, axis::n).repeated(axis::m, issues));
    static constexpr const bit_layout& d = c;
    static constexpr bit_layout index = stepped(own::index);
    static constexpr bit_layout scale_a =
        scaled ? oriented(stepped(swapped ? own::scale_b : own::scale_a)) : bit_layout{};
    static constexpr bit_layout scale_b =
        scaled ? oriented(stepped(swapped ? own::scale_a : own::scale_b)) : bit_layout{};
};

// Each issue broadcasts another block of A to all blocks of B. Operands come in the hardware's order.
template <typename Plan, typename D, int... nth, typename VA, typename VB, typename VC, typename... Rest>
OPUS_D D run_issues(seq<nth...>, const VA& a, const VB& b, const VC& c, const Rest&... rest) {
    using Op = typename Plan::op;
    using Part = typename Op::c::vtype;
    static_assert(holds<VC, typename Op::c, Plan::issues>,
                  "C has the wrong size or number type for this warp_gemm; pass its vtype");
    static_assert(Op::sparse || !((argument_of<Rest>.field | ... | 0) & (cbsz | abid | blgp)),
                  "warp_gemm: cbsz, abid and blgp would change its layouts");
    constexpr int extra = Op::sparse ? 1 : Plan::scaled ? 2 : 0;
    constexpr controls all_blocks = setting(cbsz, __builtin_ctz(Op::blocks));
    const Part parts[] = {run<Op, Plan::steps, extra, Plan::swapped, all_blocks | setting(abid, nth)>(
        a, b, loose<VC, bytes_in<VC>, Plan::issues>{c, nth}.operator Part(), rest...)...};
    return __builtin_bit_cast(D, parts);
}

}  // namespace opus::impl::mma::catalog

namespace opus::matrix {

// D = A * B + C for one wave, on an mfma or a wmma, whichever the target has. K = 0 is one instruction's K.
// The operands a, b, c, index, scale_a and scale_b cover the whole M x N x K tile, as one block.
template <typename A, typename B, typename C, int M, int N, int K = 0, unsigned options = 0>
struct warp_gemm : impl::mma::catalog::operands<A, B, C, C, impl::mma::catalog::selection<A, B, C, M, N, K, options>,
                                                impl::mma::catalog::selection<A, B, C, M, N, K, options>::steps> {
private:
    using plan = impl::mma::catalog::selection<A, B, C, M, N, K, options>;

public:
    using instruction = typename plan::op;
    static constexpr bool available = instruction::available;
    static constexpr int steps = plan::steps, issues = plan::issues;
    static constexpr int wave = instruction::wave, m = M, n = N, k = steps * instruction::k;

    // (a, b, c), then the indices or the two scales, then modifiers.
    template <typename VA, typename VB, typename VC, typename... Rest>
    OPUS_D typename warp_gemm::d::vtype operator()(const VA& a, const VB& b, const VC& c, const Rest&... rest) const {
        using D = typename warp_gemm::d::vtype;
        if constexpr (!available) {
            OPUS_REQUIRE(impl::never<VA>,
                         "warp_gemm: " OPUS_ARCH_NAME
                         " has no mfma or wmma for these types, this shape "
                         "and these options; `opusgen select --arch " OPUS_ARCH_NAME "` shows what it has");
            return D{};
        } else if constexpr (plan::swapped) {
            return impl::mma::catalog::run_issues<plan, D>(make_index_seq<issues>{}, b, a, c, rest...);
        } else {
            return impl::mma::catalog::run_issues<plan, D>(make_index_seq<issues>{}, a, b, c, rest...);
        }
    }
};

}  // namespace opus::matrix
