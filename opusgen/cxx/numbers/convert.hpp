// The way from any format to any other: one instruction if there is one, else two steps that meet in fp32.
#pragma once
#include "numbers/bf16.hpp"
#include "numbers/hardware.hpp"

namespace opus::impl {

// Whether the language's own cast gives the float To, rounded once.
constexpr bool is_language_cast(dtype_id to, dtype_id from) {
    const format source = formats[from];
    if (to == dtype::fp16_) return from == dtype::fp32_;
    return (to == dtype::fp32_ || to == dtype::fp64_) && source.bits >= (source.exponent ? 16 : 8) &&
           from != dtype::bf16_;
}

template <dtype_id To, dtype_id From, index_t N, unsigned Form>
OPUS_H_D constexpr registers<To, N> convert(registers<From, N> x, [[maybe_unused]] float scale,
                                            [[maybe_unused]] u32_t seed) {
    constexpr format to = format_of<To>, from = format_of<From>;
    constexpr index_t length = N ? N : 1;
    constexpr int instruction = best_instruction(To, From, length, Form);
    constexpr unsigned adjustments = Form & (form::scale_up | form::scale_down | form::saturate | form::check_sign);
    constexpr bool needs_fp64 = To == dtype::fp64_ || (From == dtype::fp64_ && !to.exponent && to.bits >= 32);
    constexpr dtype_id Via = needs_fp64 ? dtype::fp64_ : dtype::fp32_;

    if constexpr (instruction != 0) {
        if constexpr (N == 0) {
            if (__builtin_is_constant_evaluated()) return convert<To, From, 0, Form | form::software>(x, scale, seed);
        }
        return run_instruction<instruction, length, registers<To, N>>(x, scale, seed);

    } else if constexpr (To == From && Form % form::software == 0) {
        return x;

    } else if constexpr (!to.exponent && !from.exponent) {
        if constexpr (N > 1 && Form == form::saturate && From == dtype::i32_ && to.bits == 8) {
            // Two at a time.
            const auto halves = convert<dtype::i16_, From, N, Form>(x, scale, seed);
            const lanes<short, N> highest(short(to.max_code)), lowest(short(to.is_signed ? -128 : 0));
            return __builtin_convertvector(
                __builtin_elementwise_min(__builtin_elementwise_max(halves, lowest), highest), registers<To, N>);
        } else {
            return convert_each<To, From, N, resize<To, From, (Form & form::saturate) != 0>>(x, scale, seed);
        }

    } else if constexpr (From != Via && (To != Via || adjustments)) {
        constexpr bool rounds_twice = To != Via && !needs_fp64 && from.bits >= 32;
        constexpr bool scales_first = (Form & form::scale_up) && best_instruction(Via, From, length, form::scale_up);
        constexpr unsigned first = rounds_twice ? form::to_odd : scales_first ? form::scale_up : form::plain;
        const auto wide = convert<Via, From, N, first | (Form & form::software)>(x, scale, seed);
        return convert<To, Via, N, Form & ~first>(wide, scale, seed);

    } else if constexpr (adjustments) {
        const auto adjusted = convert_each<Via, Via, N, adjust<To, adjustments, cell<Via>>>(x, scale, seed);
        return convert<To, Via, N, Form & ~adjustments>(adjusted, 1.0f, seed);

    } else if constexpr (Form & form::stochastic) {
        const auto exact = convert_each<Via, Via, N, round_stochastically<To>>(x, scale, seed);
        return convert<To, Via, N, Form & ~form::stochastic>(exact, scale, seed);

    } else if constexpr (Form & form::to_odd) {
        return convert_each<To, From, N, round_to_odd<cell<From>>>(x, scale, seed);

    } else if constexpr (is_language_cast(To, From)) {
        if constexpr (N == 0) return static_cast<cell<To>>(x);
        else return __builtin_convertvector(x, registers<To, N>);

    } else if constexpr (To == dtype::fp64_) {
        return convert<To, dtype::fp32_, N, Form>(convert<dtype::fp32_, From, N, Form>(x, scale, seed), scale, seed);

    } else if constexpr (From == dtype::bf16_) {
        if constexpr (N == 0) return __builtin_bit_cast(float, u32_t(x) << 16);
        else return __builtin_bit_cast(registers<To, N>, __builtin_convertvector(x, lanes<u32_t, N>) << 16);

    } else if constexpr (To == dtype::bf16_) {
        constexpr int mode = Form / form::mode;
        if constexpr (OPUS_HAS_CVT_PK_BF16 && mode == bf16_mode::nearest_even) {
            if constexpr (N == 0) return __builtin_bit_cast(cell<To>, static_cast<__bf16>(x));
            else return __builtin_bit_cast(registers<To, N>, __builtin_convertvector(x, lanes<__bf16, N>));
        } else if constexpr (N != 0 && mode == bf16_mode::truncate) {
            return __builtin_convertvector(__builtin_bit_cast(lanes<u32_t, N>, x) >> 16, registers<To, N>);
#if OPUS_DEVICE_PASS
        } else if constexpr (N != 0 && N % 2 == 0 && mode == bf16_mode::nearest_even) {
            return round_pairs_to_bf16<N>(x);
#endif
        } else {
            return convert_each<To, From, N, round_to_bf16<mode>>(x, scale, seed);
        }

    } else if constexpr (!from.exponent) {
        return convert<To, dtype::i32_, N, Form>(convert<dtype::i32_, From, N, Form>(x, scale, seed), scale, seed);

    } else if constexpr (!to.exponent && to.bits < 32) {
        const auto whole = convert<dtype::i32_, From, N, Form>(x, scale, seed);
        return convert<To, dtype::i32_, N, Form | form::saturate>(whole, scale, seed);

    } else if constexpr (!to.exponent) {
        if constexpr (OPUS_DEVICE_PASS && to.bits == 32 && From == dtype::fp32_) {
            if (!__builtin_is_constant_evaluated())
                return convert_each<To, From, N, to_integer_in_hardware<To>>(x, scale, seed);
        }
        return convert_each<To, From, N, to_integer<To, cell<From>>>(x, scale, seed);

    } else if constexpr (To == dtype::fp32_) {
        return convert_each<To, From, N, decode<From>>(x, scale, seed);

    } else {
        return convert_each<To, From, N, encode<To>>(x, scale, seed);
    }
}

}  // namespace opus::impl
