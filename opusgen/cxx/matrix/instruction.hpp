// One matrix builtin, by name.
#pragma once
#include "matrix/catalog.hpp"
#include "matrix/operand.hpp"

#if !OPUS_MMA_VECTOR_SCALES  // or opus.hpp has it
#include "matrix/vector_scales.hpp"
#endif

namespace opus::impl::mma::catalog {

template <typename X> inline constexpr bool is_modifier = __is_same(X, left_out);
template <controls field, int value, controls other>
inline constexpr bool is_modifier<modifier<field, value, other>> = true;

// Whether V holds `count` instructions' worth of an operand.
template <typename V, typename Operand, int count>
inline constexpr bool holds = bytes_in<V> == count * Operand::bytes && !mistyped<V, typename Operand::dtype>;

// One step's indices or scales, as the integer that the builtin takes.
template <typename Operand, int steps, typename X> OPUS_D auto codes_at(const X& all, int step) {
    static_assert(holds<X, Operand, steps> && !__is_floating_point(X),
                  "indices and scales are codes, in an integer of the right size and number type; pass their vtype");
    return loose<X, steps * Operand::bytes, steps>{all, step}.operator choose<Operand::bytes == 8, long, int>();
}

// Runs `steps` instructions along K, with operands in the hardware's order. After C come `extra` arguments, which are
// the indices or the scales, and then modifiers. If `swapped`, those name B first. `own` has a warp_gemm's controls.
template <typename Op, int steps, int extra, bool swapped, controls own, typename VA, typename VB, typename VC,
          typename X0 = left_out, typename X1 = left_out, typename... Xs>
OPUS_D typename Op::d::vtype run(const VA& a, const VB& b, const VC& c, const X0& x0 = {}, const X1& x1 = {},
                                 const Xs&...) {
    constexpr bool complete =
        is_modifier<X0> == (extra < 1) && is_modifier<X1> == (extra < 2) && (is_modifier<Xs> && ...);
    static_assert(
        complete,
        "after C, a sparse instruction or warp_gemm takes its indices and a scaled one two scales; then modifiers");
    constexpr bool typed =
        holds<VA, typename Op::a, steps> && holds<VB, typename Op::b, steps> && holds<VC, typename Op::c, 1>;
    static_assert(typed,
                  "an operand has the wrong size or number type for this instruction or warp_gemm; pass its vtype");
    if constexpr (!complete || !typed) {
        return {};
    } else {
        constexpr controls given = own | encode(Op::facts, Op::type_a, Op::type_b,
                                                {argument_of<X0>, argument_of<X1>, argument_of<Xs>...}, extra, swapped);
        // Where the builtin has no argument for the set of indices, the compiler folds a shift into the instruction.
        constexpr controls obeyed = (Op::facts.takes & ~Op::facts.ignores) | format_a | format_b;
        constexpr controls shifted = Op::sparse ? abid & ~obeyed : 0;
        constexpr int sharing = 1 << value_in(given, cbsz),
                      choices = Op::sparse ? 1 << count_along(Op::facts.index.layouts[0], set0) : sharing;
        static_assert(!(given & ~(obeyed | shifted)) && sharing <= Op::blocks && value_in(given, abid) < choices,
                      "this matrix instruction on " OPUS_ARCH_NAME
                      " lacks a modifier that it was given, or its value "
                      "is out of range; `opusgen show` lists the modifiers");
        void(check_scale_types<Op::facts.scale_a.dtypes, given, Op::type_a, Op::type_b>{});

        using Codes = choose<extra == 2, typename Op::scale_a, choose<extra == 1, typename Op::index, typename Op::c>>;
        choose<extra && Codes::bytes == 8, long, int> first[steps]{}, second[steps]{};
        OPUS_UNROLL for (int step = 0; step < steps; ++step) {
            if constexpr (extra == 1) {
                constexpr int shift = value_in(given & shifted, abid) * 32 / choices;
                first[step] = codes_at<typename Op::index, steps>(x0, step);
                if constexpr (shift > 0) first[step] = int(unsigned(first[step]) >> shift);
            } else if constexpr (extra == 2) {
                constexpr bool optional = Op::facts.optional_scales;
                first[step] = codes_at<typename Op::scale_a, steps>(__builtin_choose_expr(swapped, x1, x0), step);
                second[step] = codes_at<typename Op::scale_b, steps>(__builtin_choose_expr(swapped, x0, x1), step);
                if (!optional || are_constant_zeros(first[step], second[step]))
                    first[step] = in_vector_register(first[step]), second[step] = in_vector_register(second[step]);
            }
        }
        return along_k<int(Op::which), given & obeyed, typename Op::d::vtype>(
            loose<VA, bytes_in<VA>, steps>{a}, loose<VB, bytes_in<VB>, steps>{b},
            loose<VC>{c}.operator typename Op::c::vtype(), first, second);
    }
}

// The C++ type of the only dtype that an operand has, and void if it has several.
template <type choices> using only_dtype = typename dtype_named<choices>::cxx;

// An instruction's layouts, as values, for the dtypes with these codes.
template <id which, int code_a, int code_b> struct layouts_of {
    static constexpr const row& r = row_of<which>;
    static constexpr matrix::bit_layout a = layout_in(r.a, code_a), b = layout_in(r.b, code_b).transposed(),
                                        c = layout_in(r.c), d = r.d.dtypes ? layout_in(r.d) : c,
                                        index = layout_in(r.index), scale_a = layout_in(r.scale_a),
                                        scale_b = layout_in(r.scale_b).transposed();
};

// An operand that holds `steps` instructions' worth of K, in a layout with room for the next power of two.
template <typename T, int bits, const matrix::bit_layout& layout, bool of_b, int steps, int size = layout.size>
struct input_of {
    using type = matrix::operand<T, bits, matrix::fragment_of<layout>, of_b ? matrix::axis::k : matrix::axis::m,
                                 of_b ? matrix::axis::n : matrix::axis::k,
                                 (steps << (size - layout.lane_bits) >> (31 - __builtin_clz(2 * steps - 1)))>;
};
template <typename T, int bits, const matrix::bit_layout& layout, bool of_b, int steps>
struct input_of<T, bits, layout, of_b, steps, 0> {
    using type = void;
};

// The operands that go with some layouts. Absent ones are void.
template <typename A, typename B, typename C, typename D, typename Layouts, int steps = 1> struct operands {
    using a = typename input_of<typename registers<A, 1>::dtype, bits_of<A>, Layouts::a, false, steps>::type;
    using b = typename input_of<typename registers<B, 1>::dtype, bits_of<B>, Layouts::b, true, steps>::type;
    using c = matrix::operand<C, sizeof(C) * 8, matrix::fragment_of<Layouts::c>, matrix::axis::m, matrix::axis::n>;
    using d = matrix::operand<D, sizeof(D) * 8, matrix::fragment_of<Layouts::d>, matrix::axis::m, matrix::axis::n>;
    // A sparse A and its indices count packed columns, and scales count blocks of k.
    using index = typename input_of<unsigned char, 2, Layouts::index, false, steps>::type;
    using scale_a = typename input_of<unsigned char, 8, Layouts::scale_a, false, steps>::type;
    using scale_b = typename input_of<unsigned char, 8, Layouts::scale_b, true, steps>::type;
};

// Where A or B is none of the row's types, its first stands in, so that the refusal is the only error.
template <id which, typename A, typename B> struct typed_operands {
    static constexpr const row& r = row_of<which>;
    static constexpr int code_a = code_in(r.a.dtypes, type_of<A>), code_b = code_in(r.b.dtypes, type_of<B>);
    static constexpr bool named = code_a >= 0 && code_b >= 0;
    using layouts = layouts_of<which, code_a * named, code_b * named>;
    using result =
        operands<choose<named, A, only_dtype<r.a.dtypes & 0xff>>, choose<named, B, only_dtype<r.b.dtypes & 0xff>>,
                 only_dtype<r.c.dtypes>, only_dtype<r.d.dtypes ? r.d.dtypes : r.c.dtypes>, layouts>;
};

template <id which> using default_a = only_dtype<row_of<which>.a.dtypes>;
template <id which> using default_b = only_dtype<row_of<which>.b.dtypes>;

}  // namespace opus::impl::mma::catalog

namespace opus::matrix {

// The builtins, without their prefix __builtin_amdgcn_.
using impl::mma::catalog::id;

// As the type of A and B: fp32, of which the instruction may drop all but 10 mantissa bits.
using xf32_t = impl::mma::reduced_fp32;

// The traits are there on every target and on the host. Only a call needs the instruction itself.
template <id which_, typename A = impl::mma::catalog::default_a<which_>,
          typename B = impl::mma::catalog::default_b<which_>>
struct instruction : impl::mma::catalog::typed_operands<which_, A, B>::result {
    static constexpr bool named = impl::mma::catalog::typed_operands<which_, A, B>::named;
    static_assert(named,
                  "name the types of A and B, as instruction<id, A, B>, from those that `opusgen show` lists for it");

    static constexpr id which = which_;
    static constexpr const impl::mma::catalog::row& facts = impl::mma::catalog::row_of<which_>;
    static constexpr impl::mma::type type_a = impl::mma::type_of<A>, type_b = impl::mma::type_of<B>;
    static constexpr const char *name = facts.name, *mnemonic = facts.mnemonic, *confirmed = facts.confirmed;
    static constexpr bool available = facts.available, sparse = !__is_void(typename instruction::index);
    static constexpr int m = facts.m, n = facts.n, k = facts.k;
    static constexpr int wave = facts.wave, blocks = facts.blocks, scale_block = facts.scale_block;
    static constexpr int cycles = facts.narrow_cycles && instruction::a::bits < 8 && instruction::b::bits < 8
                                      ? facts.narrow_cycles
                                      : facts.cycles;

    // (a, b, c), then the indices or the two scales, then modifiers.
    template <typename VA, typename VB, typename VC, typename... Rest>
    OPUS_D typename instruction::d::vtype operator()(const VA& a, const VB& b, const VC& c, const Rest&... rest) const {
        if constexpr (!available) {
            OPUS_REQUIRE(impl::never<VA>, OPUS_ARCH_NAME
                         " lacks this mfma or wmma instruction, at least in this wave size; "
                         "`opusgen list --arch " OPUS_ARCH_NAME "` shows what it has");
            return {};
        } else {
            constexpr bool unscaled =
                !scale_block || (facts.optional_scales && (impl::mma::catalog::is_modifier<Rest> && ...));
            return impl::mma::catalog::run<instruction, 1, sparse ? 1 : unscaled ? 0 : 2, false, 0>(a, b, c, rest...);
        }
    }
};

}  // namespace opus::matrix
