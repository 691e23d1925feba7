// Checks a call of an mfma or a wmma, and issues its instructions.
#pragma once
#include "mma/plan.hpp"

namespace opus::impl::mma {

template <typename Op, int scale_bytes> OPUS_D typename Op::vtype_c refuse() {
    if constexpr (Op::warp_size != target_wave_size.value)
        OPUS_REQUIRE(never<Op>, "this mfma or wmma is for another wave size than this build for " OPUS_ARCH_NAME
                                "; leave the wave size to its default, or add or drop -mwavefrontsize64");
    else if constexpr (scale_bytes > 0)
        OPUS_REQUIRE(never<Op>, OPUS_ARCH_NAME
                     " has no mfma or wmma of this shape and these types with scales of "
                     "this size; " OPUS_SCALED_MMA_CHOICES);
    else if constexpr (scale_bytes < 0)
        static_assert(never<Op>, "mfma and wmma take two scales, both of 32 bits or both of 64");
    else if constexpr (Op::is_wmma)
        OPUS_REQUIRE(never<Op>, OPUS_ARCH_NAME " has no wmma of this shape and these types; " OPUS_MMA_CHOICES);
    else OPUS_REQUIRE(never<Op>, OPUS_ARCH_NAME " has no mfma of this shape and these types; " OPUS_MMA_CHOICES);
    return {};
}

// All that does not depend on a call's modifiers, of which a kernel may use many combinations.
template <typename Op, int which, typename VA, typename VB, typename VC> struct checked {
    static constexpr const row& r = rows[which];
    static constexpr int steps = Op::wave_k / r.k, bytes_a = contents<VA>::bytes, bytes_b = contents<VB>::bytes;
    static constexpr bool whole_a = steps == 1 && bytes_a == 4 * r.words_a,
                          whole_b = steps == 1 && bytes_b == 4 * r.words_b;
    static_assert((whole_a || bytes_a == Op::reg_bytes_a || bytes_a == contents<typename Op::vtype_a>::bytes) &&
                      (whole_b || bytes_b == Op::reg_bytes_b || bytes_b == contents<typename Op::vtype_b>::bytes) &&
                      sizeof(VC) == sizeof(typename Op::vtype_c),
                  "an operand has the wrong size for this mfma or wmma on " OPUS_ARCH_NAME
                  "; pass its vtype_a, vtype_b and vtype_c");
    static_assert(!mistyped<VA, typename Op::dtype_a> && !mistyped<VB, typename Op::dtype_b> &&
                      !mistyped<VC, typename Op::dtype_c>,
                  "an operand has another number type than this mfma or wmma; cast it first");

    static constexpr bool direct = whole_a && whole_b && !(r.traits & spread_c);
    static constexpr controls formats =
        setting(format_a, code_in(r.a, Op::type_a)) | setting(format_b, code_in(r.b, Op::type_b));
    using scale = choose<r.scale_bytes == 8, long, int>;

    OPUS_H_D static constexpr bool takes(controls word) {
        return !(word & ~r.takes) && (steps == 1 || !(word & mod_c)) &&
               scale_types_fit(word, bits_of<typename Op::dtype_a>, bits_of<typename Op::dtype_b>);
    }
};

// For operands that are not the builtin's own: they span several steps of K, or lack its padding.
template <typename Op, int which, controls word, typename VA, typename VB, typename D, typename S>
OPUS_INLINE OPUS_D D issue_steps(const VA& a, const VB& b, D d, S scale_a, S scale_b) {
    constexpr int steps = Op::wave_k / rows[which].k, step_a = Op::reg_bytes_a / steps,
                  step_b = Op::reg_bytes_b / steps;
    OPUS_UNROLL
    for (int step = 0; step < steps; ++step) {
        native<int, rows[which].words_a> part_a{};
        native<int, rows[which].words_b> part_b{};
        __builtin_memcpy(&part_a, reinterpret_cast<const char*>(&a) + step * step_a, step_a);
        __builtin_memcpy(&part_b, reinterpret_cast<const char*>(&b) + step * step_b, step_b);
        if constexpr (rows[which].traits & spread_c) {
            using halves = native<unsigned short, Op::elem_c>;
            using words = native<unsigned, Op::elem_c>;
            const words wide = __builtin_convertvector(__builtin_bit_cast(halves, d), words);
            d = __builtin_bit_cast(
                D, __builtin_convertvector((issue<which, word, words>(part_a, part_b, wide, 0, 0)), halves));
        } else {
            d = issue<which, word, D>(part_a, part_b, d, scale_a, scale_b);
        }
    }
    return d;
}

// Runs `Op` on operands in the hardware's order. `swapped` says that the arguments after C are in the other order.
template <typename Op, bool swapped, typename VA, typename VB, typename VC, typename X0 = modifier<0>,
          typename X1 = modifier<0>, typename... Xs>
OPUS_INLINE OPUS_D typename Op::vtype_c multiply([[maybe_unused]] const VA& a, [[maybe_unused]] const VB& b,
                                                 [[maybe_unused]] const VC& c, [[maybe_unused]] X0 x0 = {},
                                                 [[maybe_unused]] X1 x1 = {}, Xs...) {
    using D = typename Op::vtype_c;
    constexpr call how = call_of<swapped, X0, X1, Xs...>;
    constexpr int which = Op::template row_with<how.scale_bytes>;
    if constexpr (which == no_row) {
        return refuse<Op, how.scale_bytes>();
    } else {
        using plan = checked<Op, which, VA, VB, VC>;
        static_assert(plan::takes(how.word),
                      "this mfma or wmma on " OPUS_ARCH_NAME
                      " lacks a modifier that it was given "
                      "(cbsz, abid, blgp, a scale selector or a named one), or its value is out of range");
        constexpr controls word = how.word | plan::formats;
        typename plan::scale scales[2] = {};
        if constexpr (how.scale_bytes > 0) {
            scales[swapped] = x0, scales[!swapped] = x1;
            if constexpr (!(plan::r.traits & optional_scales)) keep_scales_whole(scales[0], scales[1]);
        }
        if constexpr (plan::direct) return issue<which, word, D>(a, b, c, scales[0], scales[1]);
        else return issue_steps<Op, which, word>(a, b, __builtin_bit_cast(D, c), scales[0], scales[1]);
    }
}

}  // namespace opus::impl::mma
