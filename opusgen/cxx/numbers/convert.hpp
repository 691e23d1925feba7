// The way from any format to any other: one instruction if there is one, else steps that meet in fp32.
#pragma once
#include "numbers/bf16.hpp"
#include "numbers/hardware.hpp"

namespace opus::impl {

#define OPUS_EACH(...) convert_each<Out, to.bits, from.bits, N, __VA_ARGS__>(x, with)

template <dtype_id To, dtype_id From, index_t N, unsigned Form, typename In>
constexpr auto convert(In x, [[maybe_unused]] settings with) {
    using Out = typename held<To, N>::type;
    constexpr format to = formats[To], from = formats[From];
    constexpr dtype_id fp32 = dtype::fp32_, fp64 = dtype::fp64_, i32 = dtype::i32_;
    constexpr dtype_id Via = To == fp64 || (From == fp64 && !to.exponent && to.bits >= 32) ? fp64 : fp32;
    constexpr index_t length = N ? N : 1;
    constexpr u32_t key =
        to.bits <= 8 || from.bits <= 8 || Form % form::mode ? best_instruction(To, From, length, Form) : 0;
    constexpr unsigned adjustments = Form & (form::scale_up | form::scale_down | form::saturate | form::check_sign);

    if constexpr (key != 0) {
        if constexpr (N == 0) {
            if (__builtin_is_constant_evaluated()) return convert<To, From, N, Form | form::software>(x, with);
        }
        return run_instruction<key, length, Out>(x, with);

    } else if constexpr (To == From && Form % form::software == 0) {
        return x;

    } else if constexpr (!to.exponent && !from.exponent) {
        if constexpr (N > 1 && Form == form::saturate && From == i32 && to.bits == 8) {
            auto halves = convert<dtype::i16_, From, N, Form>(x, with);  // clamps two at a time
            halves = __builtin_elementwise_max(halves, decltype(halves)(short(-128 * to.is_signed)));
            return __builtin_convertvector(__builtin_elementwise_min(halves, decltype(halves)(short(to.max_code))),
                                           Out);
        } else {
            return OPUS_EACH(resize<To, From, Form / form::saturate % 2, typename held<From, 0>::type>);
        }

    } else if constexpr (From != Via && (To != Via || adjustments)) {
        constexpr bool scales =
            (Form & form::scale_up) && best_instruction(Via, From, length, Form & (form::scale_up | form::software));
        constexpr unsigned first = scales ? form::scale_up : (to.bits < 32 && from.bits >= 32) * form::to_odd;
        return convert<To, Via, N, Form & ~first>(convert<Via, From, N, first | (Form & form::software)>(x, with),
                                                  with);

    } else if constexpr (adjustments || (Form & form::stochastic)) {
        using Real = typename held<Via, 0>::type;
        constexpr unsigned done = adjustments ? adjustments : form::stochastic;
        if constexpr (adjustments) x = convert_each<In, 32, 32, N, adjust<To, done, Real>>(x, with);
        else x = convert_each<In, 32, 32, N, round_stochastically<To>>(x, with);
        return convert<To, Via, N, Form & ~done>(x, {1, with.seed});

    } else if constexpr (Form & form::to_odd) {
        return OPUS_EACH(round_to_odd<typename held<From, 0>::type>);

    } else if constexpr (OPUS_DEVICE_PASS && (From == dtype::fp16_ || To == dtype::fp16_) && N > 4 && N % 4) {
        // LLVM crashes when it converts such a vector whole, and it would put a plain loop back together.
        return OPUS_EACH(cast_unseen<typename held<To, 0>::type, typename held<From, 0>::type>);

    } else if constexpr (From == dtype::bf16_ && To == fp32) {
        if constexpr (N == 0) return __builtin_bit_cast(Out, u32_t(x) << 16);
        else return __builtin_convertvector(__builtin_bit_cast(lanes<__bf16, N>, x), Out);

    } else if constexpr (To == dtype::bf16_) {
        constexpr int mode = Form / form::mode == bf16_mode::nearest_even_too ? 0 : Form / form::mode;
        if constexpr (N != 0 && mode == bf16_mode::truncate) {
            return __builtin_convertvector(__builtin_bit_cast(lanes<u32_t, N>, x) >> 16, Out);
#if OPUS_HAS_CVT_PK_BF16
        } else if constexpr (mode == bf16_mode::nearest_even) {
#if OPUS_HAS_PACKED_BF16
            // Clang would fuse an FMA that made x into v_fma_mixlo_bf16, and read its fp16 operands as fp32.
            if (!__builtin_is_constant_evaluated()) x = convert_each<In, 32, 32, N, cast_unseen<float>>(x, with);
#endif
            if constexpr (N == 0) return __builtin_bit_cast(Out, static_cast<__bf16>(x));
            else return __builtin_bit_cast(Out, __builtin_convertvector(x, lanes<__bf16, N>));
#elif OPUS_DEVICE_PASS
        } else if constexpr (N != 0 && N % 2 == 0 && mode == bf16_mode::nearest_even) {
            return round_pairs_to_bf16<Out, N>(x);
#endif
        } else {
            return OPUS_EACH(round_to_bf16<mode>);
        }

    } else if constexpr (to.exponent && to.bits >= 16 && From != dtype::bf16_ &&
                         from.bits >= (from.exponent ? 16 : 8)) {
        if constexpr (N == 0) return static_cast<Out>(x);
        else return __builtin_convertvector(x, Out);

    } else if constexpr (To == fp64 || !from.exponent || (!to.exponent && to.bits < 32)) {
        // No cast of the language reaches these.
        constexpr dtype_id Step = To == fp64 ? fp32 : i32;
        return convert<To, Step, N, Form | !to.exponent * form::saturate>(convert<Step, From, N, Form>(x, with), with);

    } else if constexpr (!to.exponent) {
        using Int = typename held<To, 0>::type;
        // The instruction saturates, where C++ leaves the result undefined.
        if constexpr (OPUS_DEVICE_PASS && to.bits == 32 && From == fp32) {
            if (!__builtin_is_constant_evaluated()) return OPUS_EACH(cast_unseen<Int>);
        }
        return OPUS_EACH(to_integer<Int, typename held<From, 0>::type>);

    } else if constexpr (To == fp32) {
        return OPUS_EACH(decode<From>);

    } else {
        return OPUS_EACH(encode<To>);
    }
}

#undef OPUS_EACH

}  // namespace opus::impl
