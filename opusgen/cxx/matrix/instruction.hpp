// One matrix builtin, by name.
#pragma once
#include "matrix/catalog.hpp"
#include "matrix/modifiers.hpp"
#include "matrix/operand.hpp"

#if !OPUS_MMA_VECTOR_SCALES
#include "mma/vector_scales.hpp"
#endif

namespace opus::impl::mma::catalog {

// Indices or scales, as the integer that the builtin takes.
template <typename Operand, typename X> OPUS_D auto as_integer(const X& x) {
    static_assert(bytes_in<X> == Operand::bytes && !__is_floating_point(X),
                  "indices and scales are codes, in an integer of the right size; pass their vtype");
    return __builtin_bit_cast(choose<Operand::bytes == 8, long, int>, x);
}

template <int words, typename Operand, typename V> OPUS_D native_vector<int, words> as_words(const V& v) {
    static_assert(bytes_in<V> == Operand::bytes && !mistyped<V, typename Operand::dtype>,
                  "an operand has the wrong size or number type for this matrix instruction; pass its vtype");
    native_vector<int, words> padded{};
    __builtin_memcpy(&padded, &v, Operand::bytes);
    return padded;
}

// `x0` and `x1` are the indices or the scales, where they are not modifiers.
template <typename Op, controls given, typename VA, typename VB, typename VC, typename X0 = modifier<0>,
          typename X1 = modifier<0>, typename... Xs>
OPUS_D typename Op::d::vtype run([[maybe_unused]] const VA& a, [[maybe_unused]] const VB& b,
                                 [[maybe_unused]] const VC& c, [[maybe_unused]] const X0& x0 = {},
                                 [[maybe_unused]] const X1& x1 = {}, const Xs&...) {
    constexpr entry e = entry_of<Op::which>;
    constexpr bool scaled = !is_modifier<X1>, bare = is_modifier<X0> && !scaled;
    constexpr bool complete = Op::sparse ? !is_modifier<X0> && !scaled
                              : bare     ? !e.scale_block || e.optional_scales
                                         : e.scale_block && scaled && !is_modifier<X0>;
    static_assert(complete && (is_modifier<Xs> && ...),
                  "after C, a sparse matrix instruction takes its indices and a scaled one two scales; then modifiers");
    typename Op::d::vtype d{};
    if constexpr (!e.available) {
        OPUS_REQUIRE(Op::available, OPUS_ARCH_NAME
                     " lacks this mfma or wmma instruction, at least in this wave size; "
                     "`opusgen list --arch " OPUS_ARCH_NAME "` shows what it has");
    } else if constexpr (complete) {
        // Where the builtin has no argument for the set of indices, the compiler folds a shift into the instruction.
        constexpr controls shifted = Op::sparse && !field(e.takes, abid) ? controls(abid) : 0;
        static_assert(!(given & ~(e.takes | shifted)) && Op::allows(given),
                      "this matrix instruction on " OPUS_ARCH_NAME
                      " lacks a modifier that it was given, or its value "
                      "is out of range; `opusgen show` lists the modifiers");
        constexpr controls word = (given & e.takes) | setting(format_a, code_in(e.a, Op::type_a)) |
                                  setting(format_b, code_in(e.b, Op::type_b));
        void(modifiers_fit<given, typename Op::a::dtype, typename Op::b::dtype, 1>{});
        const auto words_a = as_words<e.words_a, typename Op::a>(a);
        const auto words_b = as_words<e.words_b, typename Op::b>(b);
        const auto words_c = as_words<Op::c::registers, typename Op::c>(c);
        choose<Op::sparse ? sizeof(X0) == 8 : sizeof(X1) == 8, long, int> first = 0, second = 0;
        if constexpr (Op::sparse) {
            first = as_integer<typename Op::index>(x0);
            if constexpr (given & shifted) first = int(unsigned(first) >> field(given, abid) * 32 / Op::index::sets);
        } else if constexpr (scaled) {
            first = as_integer<typename Op::scale_a>(x0), second = as_integer<typename Op::scale_b>(x1);
            if (!e.optional_scales || are_constant_zeros(first, second))
                first = in_vector_register(first), second = in_vector_register(second);
        }
        const auto result = catalog::issue<int(Op::which), word>(loose<decltype(words_a)>{words_a, 0},
                                                                 loose<decltype(words_b)>{words_b, 0},
                                                                 loose<decltype(words_c)>{words_c, 0}, first, second);
        __builtin_memcpy(&d, &result, Op::d::bytes);
    }
    return d;
}

// The C++ type of the only dtype that an operand has, and void if it has several.
template <type choices> using only_dtype = typename dtype_named<choices>::cxx;

// An instruction's layouts, as values, for the dtypes with these codes.
template <int row, int code_a, int code_b> struct layouts_of {
#define OPUS_LINE_(name) cell(row, column::layout_##name)
    static constexpr const matrix::bit_layout &a = layout_at<OPUS_LINE_(a) + code_a * cell(row, column::a_varies)>,
                                              &b = layout_at<OPUS_LINE_(b) + code_b * cell(row, column::b_varies)>,
                                              &c = layout_at<OPUS_LINE_(c)>, &d = layout_at<OPUS_LINE_(d)>,
                                              &index = layout_at<OPUS_LINE_(index)>,
                                              &scale_a = layout_at<OPUS_LINE_(scale_a)>,
                                              &scale_b = layout_at<OPUS_LINE_(scale_b)>;
#undef OPUS_LINE_
};

// An operand that holds `steps` instructions' worth of K, in a layout with room for the next power of two.
template <typename T, int bits, const matrix::bit_layout& layout, bool of_b, int steps, int size = layout.size>
struct along_k {
    using type = matrix::operand<T, bits, matrix::fragment_of<layout>, of_b ? matrix::axis::k : matrix::axis::m,
                                 of_b ? matrix::axis::n : matrix::axis::k,
                                 (steps << (size - layout.lane_bits) >> (31 - __builtin_clz(2 * steps - 1)))>;
};
template <typename T, int bits, const matrix::bit_layout& layout, bool of_b, int steps>
struct along_k<T, bits, layout, of_b, steps, 0> {
    using type = void;
};

// The operands that go with some layouts. Absent ones are void.
template <typename A, typename B, typename C, typename D, typename Layouts, int steps = 1> struct operands {
    using a = typename along_k<element_of<A>, bits_of<A>, Layouts::a, false, steps>::type;
    using b = typename along_k<element_of<B>, bits_of<B>, Layouts::b, true, steps>::type;
    using c = matrix::operand<C, sizeof(C) * 8, matrix::fragment_of<Layouts::c>, matrix::axis::m, matrix::axis::n>;
    using d = matrix::operand<D, sizeof(D) * 8, matrix::fragment_of<Layouts::d>, matrix::axis::m, matrix::axis::n>;
    // A sparse A and its indices count packed columns, and scales count blocks of k.
    using index = typename along_k<unsigned char, 2, Layouts::index, false, steps>::type;
    using scale_a = typename along_k<unsigned char, 8, Layouts::scale_a, false, steps>::type;
    using scale_b = typename along_k<unsigned char, 8, Layouts::scale_b, true, steps>::type;
};

// Where A or B is none of the row's types, its first stands in, so that the refusal is the only error.
template <matrix::id which, typename A, typename B> struct typed_operands {
    static constexpr entry e = entry_of<which>;
    static constexpr int code_a = code_in(e.a, type_of<A>), code_b = code_in(e.b, type_of<B>);
    static constexpr bool named = code_a >= 0 && code_b >= 0;
    using layouts = layouts_of<int(which), code_a * named, code_b * named>;
    using result = operands<choose<named, A, only_dtype<e.a & 0xff>>, choose<named, B, only_dtype<e.b & 0xff>>,
                            only_dtype<e.c>, only_dtype<e.d>, layouts>;
};

template <matrix::id which> using default_a = only_dtype<types[cell(int(which), column::a)]>;
template <matrix::id which> using default_b = only_dtype<types[cell(int(which), column::b)]>;

}  // namespace opus::impl::mma::catalog

namespace opus::matrix {

// The traits are there on every target and on the host. Only a call needs the instruction itself.
template <id which_, typename A = impl::mma::catalog::default_a<which_>,
          typename B = impl::mma::catalog::default_b<which_>>
struct instruction : impl::mma::catalog::typed_operands<which_, A, B>::result {
private:
    static_assert(impl::mma::catalog::typed_operands<which_, A, B>::named,
                  "name the types of A and B, as instruction<id, A, B>, from those that `opusgen show` lists for it");
    static constexpr impl::mma::catalog::entry e = impl::mma::catalog::entry_of<which_>;
    static constexpr int bits_a = instruction::a::bits, bits_b = instruction::b::bits;

public:
    static constexpr id which = which_;
    static constexpr impl::mma::type type_a = impl::mma::type_of<A>, type_b = impl::mma::type_of<B>;
    static constexpr const char *name = impl::mma::catalog::word_of_row(int(which_), 0),
                                *mnemonic = impl::mma::catalog::word_of_row(int(which_), 1),
                                *confirmed = impl::mma::catalog::word_of_row(int(which_), 2);
    static constexpr bool available = e.available, sparse = e.sparse;
    static constexpr int wave = e.wave, m = e.m, n = e.n, k = e.k, blocks = e.blocks, scale_block = e.scale_block;
    static constexpr int cycles = e.narrow_cycles && bits_a < 8 && bits_b < 8 ? e.narrow_cycles : e.cycles;

    // Whether these values of the modifiers that it has make sense.
    OPUS_H_D static constexpr bool allows(impl::mma::controls word) {
        using impl::mma::field;
        const int shared = 1 << field(word, impl::mma::cbsz);
        int choices = shared;
        if constexpr (sparse) choices = instruction::index::sets;
        if constexpr (scale_block > 0) {
            if (field(word, impl::mma::scale_select_a) >= instruction::scale_a::sets) return false;
            if (field(word, impl::mma::scale_select_b) >= instruction::scale_b::sets) return false;
        }
        return shared <= blocks && field(word, impl::mma::abid) < choices;
    }

    // (a, b, c), then the indices or the two scales, then modifiers.
    template <typename VA, typename VB, typename VC, typename... Rest>
    OPUS_D typename instruction::d::vtype operator()(const VA& a, const VB& b, const VC& c, const Rest&... rest) const {
        return impl::mma::catalog::run<instruction, impl::mma::word_of<Rest...>>(a, b, c, rest...);
    }
};

}  // namespace opus::matrix
