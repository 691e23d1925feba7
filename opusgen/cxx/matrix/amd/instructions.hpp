// mfma and wmma, as AMD's header has them: D = A * B + C across one wave, as one instruction or as several along K.
#pragma once
#include "matrix/issue.hpp"

namespace opus::impl::mma {

// The registers for `count` values. Of a packed type, a wmma takes whole words, and an mfma a byte for each value,
// with the data in front.
template <typename T, int count, bool wmma = false, int bits = packed_width<T>> struct registers {
    using dtype = T;
    using vtype =
        choose<wmma, int, unsigned char> __attribute__((ext_vector_type(wmma ? (count * bits + 31) / 32 : count)));
};
template <typename T, int count, bool wmma> struct registers<T, count, wmma, 0> {
    using dtype = choose<__is_same(T, reduced_fp32), float, T>;
    using vtype = dtype __attribute__((ext_vector_type(count)));
};

// Tells scales, numbers and modifiers from C, which a call may leave out.
template <typename X> constexpr bool is_control = __is_convertible(X, long) || __is_empty(X);

// The size of two scales: 0 without scales, and -1 if they are not integers of one size. One may be a number.
template <typename X>
constexpr int scale_size = !__is_convertible(X, long) || __is_floating_point(X) ? -1
                           : sizeof(X) == 8                                     ? 8
                                                                                : 4;
template <typename X0, typename X1>
constexpr int scale_bytes_of = __is_empty(X0) && __is_empty(X1)   ? 0
                               : scale_size<X0> == scale_size<X1> ? scale_size<X0>
                                                                  : -1;

// Scales belong to one instruction, so a call with them takes no steps of K.
struct wanted_shape {
    int m, n, k, scale_bytes;
    bool wmma;

    template <typename Row> constexpr bool accepts(const Row& r) const {
        return r.m == m && r.n == n && r.wmma == wmma &&
               (scale_bytes ? r.scale_bytes == scale_bytes && r.k == k : !r.scale_bytes || r.optional_scales);
    }
};

// Lets `Op` take its two scales in braces.
template <typename Op> struct with_braced_scales {
    template <typename VA, typename VB, typename VC, typename S, typename... Xs>
    OPUS_D auto operator()(const VA& a, const VB& b, const VC& c, const S (&sa)[1], const S (&sb)[1], Xs... xs) const {
        return Op{}(a, b, c, sa[0], sb[0], xs...);
    }
};

template <bool wmma, bool other_wave, int scale_bytes> OPUS_D void refuse() {
    static_assert(scale_bytes >= 0,
                  "after A, B and C, mfma and wmma take numbers such as 1_I, or two scales: integers that hold the "
                  "scales' codes, both of 32 bits or both of 64");
    OPUS_REQUIRE(!other_wave, "this mfma or wmma is for another wave size than this build for " OPUS_ARCH_NAME
                              "; leave the wave size to its default, or add or drop -mwavefrontsize64");
    OPUS_REQUIRE(
        other_wave || scale_bytes <= 0, OPUS_ARCH_NAME
        " has no mfma or wmma of this shape and these types with scales of this size; " OPUS_SCALED_MMA_CHOICES);
    OPUS_REQUIRE(other_wave || scale_bytes || !wmma,
                 OPUS_ARCH_NAME " has no wmma of this shape and these types; " OPUS_MMA_CHOICES);
    OPUS_REQUIRE(other_wave || scale_bytes || wmma,
                 OPUS_ARCH_NAME " has no mfma of this shape and these types; " OPUS_MMA_CHOICES);
}

// Where the target has no such instruction the members describe an even share, and only a call is refused.
template <bool wmma, typename A, typename B, typename C, int M, int N, int K, int wave>
struct operation : with_braced_scales<operation<wmma, A, B, C, M, N, K, wave>> {
    using with_braced_scales<operation>::operator();
    using transposed = operation<wmma, B, A, C, N, M, K, wave>;

    template <int scale_bytes> struct plan {
        static constexpr const brief_row& r =
            select(dense::rows<brief_row, sizeof(A), 0>, type_of<A>, type_of<B>, type_of<C>, K,
                   wanted_shape{wave == default_wave ? M : 0, N, K, scale_bytes, wmma});
        static constexpr int which = r.which, steps = which ? K / r.k : 0;
    };

    static constexpr int wave_m = M, wave_n = N, wave_k = K, warp_size = wave;
#if OPUS_MMA_ODD_LANES
    // Lanes may repeat A and B or hold none of them, and each element of a 16-bit C may have a register to itself.
    static constexpr placement a_bits = plan<0>::r.a.layout, c_bits = plan<0>::r.c.layout;
    static constexpr int distinct_lanes =
        a_bits ? wave >> (count_along(a_bits, bits::copy0, slots) + count_along(a_bits, bits::unused0, slots)) : wave;
    static constexpr bool spread_c = c_bits && count_along(c_bits, bits::set0);
#else
    static constexpr int distinct_lanes = wave;
    static constexpr bool spread_c = false;
#endif
    // Rounded up, so that every shape has vtypes.
    static constexpr int elem_a = 1 + (M * K - 1) / distinct_lanes, elem_b = 1 + (N * K - 1) / distinct_lanes,
                         elem_c = 1 + (M * N - 1) / wave;
    using dtype_a = typename registers<A, elem_a, wmma>::dtype;
    using dtype_b = typename registers<B, elem_b, wmma>::dtype;
    using dtype_c = C;
    using vtype_a = typename registers<A, elem_a, wmma>::vtype;
    using vtype_b = typename registers<B, elem_b, wmma>::vtype;
    using vtype_c = C __attribute__((ext_vector_type(elem_c)));
    static constexpr int reg_bytes_a = elem_a * bits_of<dtype_a> / 8, reg_bytes_b = elem_b * bits_of<dtype_b> / 8;
    static constexpr int fmt_a = code_in(f8f6f4, type_of<A>), fmt_b = code_in(f8f6f4, type_of<B>);

    // (a, b[, c][, cbsz, abid, blgp]) or (a, b[, c], scale_a, scale_b[, select_a, select_b]), then named modifiers.
    // The hints that an operand is reused hold where the target has them. If `swapped`, what follows C names B first.
    template <bool a_reused = false, bool b_reused = false, bool swapped = false, typename VA, typename VB,
              typename VC = vtype_c, typename X0 = left_out, typename X1 = left_out, typename... Xs>
    OPUS_INLINE OPUS_D vtype_c operator()(const VA& a, const VB& b, const VC& c = {}, X0 x0 = {}, X1 x1 = {},
                                          Xs... xs) const {
        constexpr int scale_bytes = scale_bytes_of<X0, X1>;
        using P = plan<scale_bytes>;
        if constexpr (is_control<VC>) {
            return operator()<a_reused, b_reused, swapped>(a, b, vtype_c{}, c, x0, x1, xs...);
        } else if constexpr (!P::which) {
            return refuse<wmma, wave != default_wave, scale_bytes>(), vtype_c{};
        } else {
            constexpr controls takes = P::r.takes & ~opsel;  // C comes without its gaps, so it has no upper halves
            constexpr controls word =
                (takes & (a_reused * reuse_a | b_reused * reuse_b)) |
                encode(P::r, type_of<A>, type_of<B>, {argument_of<X0>, argument_of<X1>, argument_of<Xs>...},
                       scale_bytes ? 2 : 0, swapped);
            static_assert(!(word & ~(takes | format_a | format_b)),
                          "this mfma or wmma on " OPUS_ARCH_NAME
                          " lacks a modifier that it was given (cbsz, abid, blgp, "
                          "a scale selector or a named one), or its value is out of range");
            if constexpr (word & (scale_format_a | scale_format_b))
                void(check_scale_types<P::r.scale_a.dtypes, word, type_of<A>, type_of<B>>{});

            using Scale = choose<scale_bytes == 8, long, int>;
            Scale first = 0, second = 0;
            if constexpr (scale_bytes > 0) {
                first = swapped ? Scale(x1) : Scale(x0), second = swapped ? Scale(x0) : Scale(x1);
#if OPUS_MMA_VECTOR_SCALES
                if constexpr (!P::r.optional_scales) {
                    first = in_each_byte<choose<swapped, X1, X0>>(first),
                    second = in_each_byte<choose<swapped, X0, X1>>(second);
                    if (!are_constant_zeros(first, second))
                        first = in_vector_register(first), second = in_vector_register(second);
                }
#endif
            }
            constexpr bool own_types = __is_same(VA, vtype_a) && __is_same(VB, vtype_b) && __is_same(VC, vtype_c);
            if constexpr (own_types && P::steps == 1 && !spread_c) {  // the usual case, which needs no checks
                const auto d = dense::issue<P::which, word>(loose<VA, reg_bytes_a>{a}, loose<VB, reg_bytes_b>{b},
                                                            loose<VC>{c}, first, second);
                return __builtin_bit_cast(VC, d);
            } else {
                return stepped<P, word>(a, b, c, first, second);
            }
        }
    }

private:
    template <typename P, controls word, typename VA, typename VB, typename VC, typename Scale>
    OPUS_INLINE OPUS_D static vtype_c stepped(const VA& a, const VB& b, const VC& c, Scale first, Scale second) {
        // An input is its vtype or its data alone. A builtin that also takes fp8 has room for a byte for each value.
        constexpr bool padded = P::steps == 1 && code_in(P::r.a.dtypes, fp8) >= 0;
        constexpr int size_a = bytes_in<VA>, size_b = bytes_in<VB>;
        constexpr bool sized = (size_a == bytes_in<vtype_a> || size_a == reg_bytes_a || (padded && size_a == elem_a)) &&
                               (size_b == bytes_in<vtype_b> || size_b == reg_bytes_b || (padded && size_b == elem_b)) &&
                               bytes_in<VC> == sizeof(vtype_c);
        static_assert(sized, "an operand has the wrong size for this mfma or wmma on " OPUS_ARCH_NAME
                             "; pass its vtype_a, vtype_b and vtype_c");
        static_assert(!sized || !(mistyped<VA, dtype_a> || mistyped<VB, dtype_b> || mistyped<VC, C>),
                      "an operand has another number type than this mfma or wmma; cast it first");

        // Where M and N differ, a lane holds a stack of the longer operand's rows.
        const loose<VA, reg_bytes_a, P::steps, (M > N ? M / N : 1)> all_a{a};
        const loose<VB, reg_bytes_b, P::steps, (N > M ? N / M : 1)> all_b{b};
        const Scale firsts[P::steps] = {first}, seconds[P::steps] = {second};
        vtype_c sum;
        __builtin_memcpy(&sum, &c, sizeof sum);
#if OPUS_MMA_ODD_LANES
        if constexpr (spread_c) {
            using Narrow = native_vector<unsigned short, elem_c>;
            using Wide = native_vector<unsigned, elem_c>;
            Wide wide = __builtin_convertvector(__builtin_bit_cast(Narrow, sum), Wide);
            wide = along_k<P::which, word, Wide>(all_a, all_b, wide, firsts, seconds);
            return __builtin_bit_cast(vtype_c, __builtin_convertvector(wide, Narrow));
        } else
#endif
            return along_k<P::which, word, vtype_c>(all_a, all_b, sum, firsts, seconds);
    }
};

}  // namespace opus::impl::mma

namespace opus {

template <typename T, int N> using mfma_vtype_t = typename impl::mma::registers<T, N>::vtype;

template <typename A, typename B, typename C, int M, int N, int K, int wave = impl::mma::default_wave>
struct mfma : impl::mma::operation<false, __remove_cvref(A), __remove_cvref(B), __remove_cvref(C), M, N, K, wave> {};

template <typename A, typename B, typename C, int M, int N, int K, int wave = impl::mma::default_wave>
struct wmma : impl::mma::operation<true, __remove_cvref(A), __remove_cvref(B), __remove_cvref(C), M, N, K, wave> {};

}  // namespace opus

#include "tables/matrix_aliases.hpp"
