// Checks a call of an mfma or a wmma, and issues its instructions.
#pragma once
#include "mma/plan.hpp"

namespace opus::impl::mma {

template <typename Op, int scale_bytes> OPUS_D void refuse() {
    static_assert(scale_bytes >= 0,
                  "after A, B and C, mfma and wmma take numbers such as 1_I, or two scales: integers that hold the "
                  "scales' codes, both of 32 bits or both of 64");
    constexpr bool other_wave = Op::warp_size != target_wave_size.value;
    [[maybe_unused]] constexpr bool plain = !other_wave && !scale_bytes;
    OPUS_REQUIRE(!other_wave, "this mfma or wmma is for another wave size than this build for " OPUS_ARCH_NAME
                              "; leave the wave size to its default, or add or drop -mwavefrontsize64");
    OPUS_REQUIRE(other_wave || scale_bytes <= 0, OPUS_ARCH_NAME
                 " has no mfma or wmma of this shape and these types "
                 "with scales of this size; " OPUS_SCALED_MMA_CHOICES);
    OPUS_REQUIRE(!(plain && Op::is_wmma),
                 OPUS_ARCH_NAME " has no wmma of this shape and these types; " OPUS_MMA_CHOICES);
    OPUS_REQUIRE(!(plain && !Op::is_wmma),
                 OPUS_ARCH_NAME " has no mfma of this shape and these types; " OPUS_MMA_CHOICES);
}

// An input's share for one step of K, as the `words` registers that the builtin takes. A lane may hold a `stack` of
// several rows, each with all its steps.
template <typename V, typename T, typename Vtype, int bytes, int steps, int words, int stack = 1> struct input {
    static constexpr bool whole = steps == 1 && bytes_in<V> == 4 * words;
    static constexpr bool sized = whole || bytes_in<V> == bytes || bytes_in<V> == bytes_in<Vtype>;
    // A lone integer in place of one float is meant as a number, not as its bits.
    static constexpr bool typed =
        !mistyped<V, T> && !(__is_integral(V) && __is_floating_point(T) && sizeof(V) == sizeof(T));

    OPUS_INLINE OPUS_D static native<int, words> share(const V& v, int step) {
        native<int, words> part{};
        constexpr int piece = bytes / steps / stack;
        for (int i = 0; i < stack; ++i)
            __builtin_memcpy(reinterpret_cast<char*>(&part) + i * piece,
                             reinterpret_cast<const char*>(&v) + (i * steps + step) * piece, piece);
        return part;
    }
};

// All that does not depend on a call's modifiers, of which a kernel may use many combinations.
template <typename Op, int which, typename VA, typename VB, typename VC, typename D = typename Op::vtype_c>
struct checked {
    static constexpr auto r = Op::rows[which];
    static constexpr int steps = Op::wave_k / r.k;
    using A =
        input<VA, typename Op::dtype_a, typename Op::vtype_a, Op::reg_bytes_a, steps, r.words_a, r.m / Op::lane_rows>;
    using B =
        input<VB, typename Op::dtype_b, typename Op::vtype_b, Op::reg_bytes_b, steps, r.words_b, r.n / Op::lane_rows>;
    using C = input<VC, typename Op::dtype_c, D, sizeof(D), 1, sizeof(D) / 4>;
    static constexpr bool sized = A::sized & B::sized & C::sized, fits = sized & A::typed & B::typed & C::typed;
    static constexpr bool direct = A::whole & B::whole & C::whole && !(r.traits & spread_c);
    static constexpr controls formats =
        setting(format_a, code_in(r.a, Op::type_a)) | setting(format_b, code_in(r.b, Op::type_b));

    // For operands that span several steps of K, or lack the builtin's padding.
    template <controls word, typename S>
    OPUS_INLINE OPUS_D static D stepped(const VA& a, const VB& b, D d, S first, S second) {
        OPUS_UNROLL
        for (int step = 0; step < steps; ++step) {
            const auto part_a = A::share(a, step);
            const auto part_b = B::share(b, step);
            using Narrow = choose<r.traits & spread_c ? 1 : 0, native<unsigned short, Op::elem_c>, D>;
            using Wide = choose<r.traits & spread_c ? 1 : 0, native<unsigned, Op::elem_c>, D>;
            const auto c = __builtin_convertvector(__builtin_bit_cast(Narrow, d), Wide);
            const auto sum = issue<which, word>(loose<decltype(part_a)>{part_a}, loose<decltype(part_b)>{part_b},
                                                loose<Wide>{c}, first, second);
            d = __builtin_bit_cast(D, __builtin_convertvector(__builtin_bit_cast(Wide, sum), Narrow));
        }
        return d;
    }
};

// Runs `Op` on operands in the hardware's order. `swapped` says that the arguments after C are in the other order.
template <typename Op, bool swapped, typename VA, typename VB, typename VC, typename X0 = modifier<0>,
          typename X1 = modifier<0>, typename... Xs>
OPUS_INLINE OPUS_D auto multiply(const VA& a, const VB& b, const VC& c, X0 x0 = {}, X1 x1 = {}, Xs...) {
    using D = typename Op::vtype_c;
    using how = call<swapped, X0, X1, Xs...>;
    constexpr int which = row_of<Op, how::scale_bytes>;
    if constexpr (which == no_row) {
        return refuse<Op, how::scale_bytes>(), D{};
    } else if constexpr (!checked<Op, which, VA, VB, VC>::fits) {
        constexpr bool sized = checked<Op, which, VA, VB, VC>::sized;
        static_assert(sized, "an operand has the wrong size for this mfma or wmma on " OPUS_ARCH_NAME
                             "; pass its vtype_a, vtype_b and vtype_c");
        static_assert(!sized, "an operand has another number type than this mfma or wmma; cast it first");
        return D{};
    } else {
        using plan = checked<Op, which, VA, VB, VC>;
        static_assert(!(how::word & ~plan::r.takes), "this mfma or wmma on " OPUS_ARCH_NAME
                                                     " lacks a modifier that it was given (cbsz, abid, blgp, "
                                                     "a scale selector or a named one), or its value is out of range");
        if constexpr (word_of<X0, X1, Xs...> != 0)
            void(modifiers_fit<how::word, bits_of<typename Op::dtype_a>, bits_of<typename Op::dtype_b>, plan::steps>{});
        constexpr controls word = how::word | plan::formats;
        choose<how::scale_bytes == 8, long, int> first = 0, second = 0;
        if constexpr (how::scale_bytes > 0) {
            first = __builtin_choose_expr(swapped, x1, x0), second = __builtin_choose_expr(swapped, x0, x1);
            if constexpr (!(plan::r.traits & optional_scales))
                if (!are_constant_zeros(first, second))
                    first = in_vector_register(first), second = in_vector_register(second);
        }
        if constexpr (plan::direct)
            return __builtin_bit_cast(D, (issue<which, word>(loose<VA>{a}, loose<VB>{b}, loose<VC>{c}, first, second)));
        else return plan::template stepped<word>(a, b, __builtin_bit_cast(D, c), first, second);
    }
}

}  // namespace opus::impl::mma
