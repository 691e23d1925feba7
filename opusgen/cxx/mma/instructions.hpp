// mfma and wmma: D = A * B + C across one wave, as one instruction or as several along K.
#pragma once
#include "mma/plan.hpp"

namespace opus::impl::mma {

template <typename T, bool = is_packs_v<T>> struct register_element {
    using type = T;
};
template <typename T> struct register_element<T, true> {
    using type = typename T::storage;
};

template <typename T> using element_of = choose<__is_same(T, reduced_fp32), float, T>;

OPUS_H_D constexpr int at_least_one(int value) { return value > 0 ? value : 1; }

// Runs `Op` on operands in the hardware's order. `swapped` says that the arguments after C are in the other order.
template <typename Op, bool swapped, typename VA, typename VB, typename VC, typename X0 = modifier<0>,
          typename X1 = modifier<0>, typename... Xs>
OPUS_INLINE OPUS_D typename Op::vtype_c multiply([[maybe_unused]] const VA& a, [[maybe_unused]] const VB& b,
                                                 [[maybe_unused]] const VC& c, [[maybe_unused]] X0 x0 = {},
                                                 [[maybe_unused]] X1 x1 = {}, Xs...) {
    using D = typename Op::vtype_c;
    constexpr argument given[] = {argument_of<X0>, argument_of<X1>, argument_of<Xs>...};
    constexpr call how = read_arguments(given, 2 + sizeof...(Xs), swapped);
    static_assert(how.scale_bytes >= 0, "mfma and wmma take two scales, both of 32 bits or both of 64");
    constexpr id which = Op::template row_with<how.scale_bytes>;
    if constexpr (which == no_row) {
        if constexpr (Op::warp_size != target_wave_size.value)
            OPUS_REQUIRE(never<Op>, "this mfma or wmma is for another wave size than this build for " OPUS_ARCH_NAME
                                    "; leave the wave size to its default, or add or drop -mwavefrontsize64");
        else if constexpr (how.scale_bytes > 0)
            OPUS_REQUIRE(never<Op>, OPUS_ARCH_NAME
                         " has no mfma or wmma of this shape and these types with scales of "
                         "this size; " OPUS_SCALED_MMA_CHOICES);
        else if constexpr (how.scale_bytes == 0 && Op::is_wmma)
            OPUS_REQUIRE(never<Op>, OPUS_ARCH_NAME " has no wmma of this shape and these types; " OPUS_MMA_CHOICES);
        else if constexpr (how.scale_bytes == 0)
            OPUS_REQUIRE(never<Op>, OPUS_ARCH_NAME " has no mfma of this shape and these types; " OPUS_MMA_CHOICES);
        return D{};
    } else {
        constexpr row r = rows[which];
        constexpr int steps = Op::wave_k / r.k, bytes_a = contents<VA>::bytes, bytes_b = contents<VB>::bytes;
        static_assert(steps == 1 || !(how.word & mod_c), "negate_c and abs_c need a K that is one instruction's");
        static_assert(!(how.word & ~r.takes) &&
                          scale_types_fit(how.word, bits_of<typename Op::dtype_a>, bits_of<typename Op::dtype_b>),
                      "this mfma or wmma on " OPUS_ARCH_NAME
                      " lacks a modifier that it was "
                      "given (cbsz, abid, blgp, a scale selector or a named one), or its value is out of range");
        static_assert((bytes_a == Op::reg_bytes_a || bytes_a == contents<typename Op::vtype_a>::bytes ||
                       (steps == 1 && bytes_a == 4 * r.words_a)) &&
                          (bytes_b == Op::reg_bytes_b || bytes_b == contents<typename Op::vtype_b>::bytes ||
                           (steps == 1 && bytes_b == 4 * r.words_b)) &&
                          sizeof(VC) == sizeof(D),
                      "an operand has the wrong size for this mfma or wmma on " OPUS_ARCH_NAME
                      "; pass its vtype_a, vtype_b and vtype_c");
        static_assert(!mistyped<VA, typename Op::dtype_a> && !mistyped<VB, typename Op::dtype_b> &&
                          !mistyped<VC, typename Op::dtype_c>,
                      "an operand has another number type than this mfma or wmma; cast it first");
        constexpr controls word = (how.word & r.takes) | setting(format_a, code_in(r.a, Op::type_a)) |
                                  setting(format_b, code_in(r.b, Op::type_b));
        choose<r.scale_bytes == 8, long, int> scale_a = 0, scale_b = 0;
        if constexpr (how.scale_bytes > 0) {
            (swapped ? scale_b : scale_a) = x0;
            (swapped ? scale_a : scale_b) = x1;
            if constexpr (!(r.traits & optional_scales)) {
                if (!are_constant_zeros(scale_a, scale_b))
                    scale_a = in_vector_register(scale_a), scale_b = in_vector_register(scale_b);
            }
        }
        D d = __builtin_bit_cast(D, c);
        OPUS_UNROLL
        for (int step = 0; step < steps; ++step) {
            constexpr int step_a = Op::reg_bytes_a / steps, step_b = Op::reg_bytes_b / steps;
            native<int, r.words_a> part_a{};
            native<int, r.words_b> part_b{};
            __builtin_memcpy(&part_a, reinterpret_cast<const char*>(&a) + step * step_a, step_a);
            __builtin_memcpy(&part_b, reinterpret_cast<const char*>(&b) + step * step_b, step_b);
            if constexpr (r.traits & spread_c) {
                using halves = native<unsigned short, Op::elem_c>;
                auto wide = __builtin_convertvector(__builtin_bit_cast(halves, d), native<unsigned, Op::elem_c>);
                wide = issue<which, word, decltype(wide)>(part_a, part_b, wide, scale_a, scale_b);
                d = __builtin_bit_cast(D, __builtin_convertvector(wide, halves));
            } else {
                d = issue<which, word, D>(part_a, part_b, d, scale_a, scale_b);
            }
        }
        return d;
    }
}

// Where the target has no such instruction the members describe an even share, and only a call is refused.
template <bool wmma, typename A, typename B, typename C, int M, int N, int K, int wave> struct operation {
    using dtype_a = element_of<A>;
    using dtype_b = element_of<B>;
    using dtype_c = C;
    using transposed = operation<wmma, B, A, C, N, M, K, wave>;
    static constexpr bool is_wmma = wmma;
    static constexpr type type_a = type_of<A>, type_b = type_of<B>;
    template <int scale_bytes>
    static constexpr id row_with = find_row(wmma, type_a, type_b, type_of<C>, M, N, K, wave, scale_bytes);
    static constexpr id plain_row = row_with<0>;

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
