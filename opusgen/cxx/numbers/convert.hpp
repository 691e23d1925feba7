// The way from any format to any other: one instruction if there is one, else steps that meet in fp32.
#pragma once
#include "numbers/bf16.hpp"
#include "numbers/hardware.hpp"

namespace opus::impl {

// The last step of a conversion in software, for one value.
template <typename Out, dtype_id To, dtype_id From, unsigned Form, typename In>
inline constexpr Out convert_value(In x, settings) {
    constexpr format to = formats[To], from = formats[From];
    if constexpr (from.exponent && !to.exponent) {
        return to_integer<Out>(x);
    } else if constexpr (Form & form::to_odd) {
        return round_to_odd(x);
    } else if constexpr (!from.exponent) {
        return resize<To, From, (Form & form::saturate) != 0>(x);
    } else if constexpr (from.bits <= 8) {
        return decode<From>(x);
    } else if constexpr (to.bits <= 8) {
        return encode<To>(x);
    } else {
        return unseen(x);  // or LLVM would put back together the vector that it cannot convert whole
    }
}

// x itself, made safe to become fp16. Clang would fuse a product with that cast into a * b + 0, and lose the sign of
// -0.
template <int N, typename In> OPUS_INLINE constexpr In keeping_zeros(In x) {
#if OPUS_DEVICE_PASS
    if (__builtin_is_constant_evaluated()) return x;
    if constexpr (N != 0 && N % 2 == 0 && OPUS_HAS_PACKED_FP32) {
        return x;  // pairs are multiplied by an instruction that does not fuse
    } else {
        // A product takes in this -0 as its addend. Anywhere else the sum vanishes, once the back end has found out
        // that the permute picks only zeros.
        u32_t any = 0;
        __builtin_memcpy(&any, &x, sizeof(any));
        return x + __builtin_bit_cast(float, fp32_sign | __builtin_amdgcn_perm(any, any, 0x0c0c0c0c));
    }
#else
    return x;
#endif
}

// LLVM crashes when it converts such a vector of fp16 whole.
constexpr bool is_awkward_length(int length) { return length > 4 && length % 4; }

template <dtype_id To, dtype_id From, int N, unsigned Form, typename In>
inline constexpr auto convert(In x, settings with) {
    OPUS_KEEP_ROUNDING
    using Out = typename held<To, N>::type;
    constexpr format to = formats[To], from = formats[From];
    constexpr u32_t key = best_instruction(To, From, N + !N, Form);
    constexpr bool floats = to.exponent || from.exponent;
    constexpr unsigned adjustments = Form % form::to_odd, step = adjustments & -adjustments;  // the lowest comes first
    constexpr dtype_id Via = To == fp64_ || (From == fp64_ && !to.exponent && to.bits >= 32) ? fp64_ : fp32_;

    if constexpr (key != 0) {
        if constexpr (N == 0) {
            if (__builtin_is_constant_evaluated()) return convert<To, From, N, Form | form::software>(x, with);
        }
        return run_instruction<key, N + !N, Out>(x, with);

    } else if constexpr (To == From && !step) {
        return x;

    } else if constexpr (floats && From != Via && (To != Via || step)) {
        constexpr unsigned kept = Form & form::software;
        constexpr unsigned first = step == form::scale_up && best_instruction(Via, From, N + !N, step | kept)
                                       ? step
                                       : (to.bits < 32 && from.bits >= 32) * form::to_odd;
        return convert<To, Via, N, Form & ~first>(convert<Via, From, N, first | kept>(x, with), with);

    } else if constexpr (floats && step) {
        x = convert_each<In, 32, 32, N, adjust<To, step, typename held<Via, 0>::type>>(x, with);
        return convert<To, Via, N, Form - step>(x, {1, with.seed});

    } else if constexpr (To == bf16_) {
        return to_bf16<Out, Form / form::mode, N>(x);

    } else if constexpr (From == bf16_) {
        if constexpr (N == 0) return Out(__builtin_bit_cast(float, u32_t(x) << 16));
        else return __builtin_convertvector(__builtin_bit_cast(lanes<__bf16, N>, x), Out);

    } else if constexpr (to.exponent && to.bits >= 16 && from.bits >= (from.exponent ? 16 : 8) &&
                         !(Form & form::to_odd) && !(is_awkward_length(N) && (To == fp16_ || From == fp16_))) {
        if constexpr (To == fp16_ && From == fp32_) x = keeping_zeros<N>(x);
        if constexpr (N == 0) return OPUS_ROUNDED(N, from.exponent > to.exponent, Out(x));
        else return OPUS_ROUNDED(N, from.exponent > to.exponent, __builtin_convertvector(x, Out));

    } else if constexpr (from.exponent && !to.exponent && to.bits < 32) {
        return convert<To, i32_, N, Form | form::saturate>(convert<i32_, From, N, Form>(x, with), with);

#if OPUS_DEVICE_PASS && !OPUS_HAS_ASHR_PK
    } else if constexpr (To == i8_ && From == i32_ && Form == form::saturate && N && N % 4 == 0) {
        return clamp_to_i8<Out, N>(x);
#endif

    } else {
        using one_in = typename held<From, 0>::type;
        constexpr auto convert_one = convert_value<typename held<To, 0>::type, To, From, Form, one_in>;
        return convert_each<Out, to.bits, from.bits, N, convert_one>(x, with);
    }
}

}  // namespace opus::impl
