// What may follow the value in a cast.
#pragma once
#include "numbers/convert.hpp"

namespace opus::impl {

// The options of opus/convert.hpp.
template <unsigned Form> struct request {
    u32_t seed;
};
template <typename Option>
inline constexpr unsigned requested = __is_arithmetic(Option) || __is_same(Option, e8m0_t) ? form::scale_up : 0;
template <unsigned Form> inline constexpr unsigned requested<request<Form>> = Form;

// Checks the options of a cast, and gives the form that they ask for in place of `unnamed_mode`.
template <dtype_id To, dtype_id From, typename... Option> constexpr unsigned form_of(unsigned unnamed_mode) {
    constexpr format to = formats[To], from = formats[From];
    constexpr bool to_small = to.exponent && to.bits <= 8, from_small = from.exponent && from.bits <= 8;
    constexpr bool has_modes = To == dtype::bf16_ && !from_small && From != To;
    constexpr bool is_exact = To == From || (to.exponent && from.exponent && to.bits >= 32 && to.bits > from.bits);
    constexpr unsigned asked = (requested<Option> | ...), modes = (is_constant<Option> + ...),
                       mode = (constant_value<Option> + ...);
    constexpr bool scales = asked & form::scale_up, draws = asked & form::stochastic;

    static_assert(__builtin_popcount(asked) + modes == sizeof...(Option) && modes < 2,
                  "cast takes at most one each of: a scale (float or e8m0_t), a number<mode>, stochastic{seed}");
    static_assert(!scales || (to_small != from_small && (to_small ? to : from).is_signed && From != dtype::fp64_),
                  "a scaled cast has fp8, fp6, fp4 or their kin on exactly one side, and no fp64 source; "
                  "multiply other types yourself");
    static_assert(!draws || (to.bits < 32 && !(has_modes && modes)),
                  "a stochastic cast needs a result narrower than 32 bits, and no other rounding mode");
    // With small floats the number is `sel`, a place in a register, which never changes the values.
    static_assert(has_modes || is_exact    ? mode <= bf16_mode::nearest_away
                  : to_small || from_small ? mode < 16u / (to_small ? to.bits : from.bits)
                                           : !mode || mode == bf16_mode::nearest_even_too,
                  "cast has rounding modes 0 to 4, for a bf16_t result only; sel must lie within one register");

    const bool can_overflow = to.exponent ? to.special != specials::none : !from.exponent;
    return scales * (to_small ? form::scale_down : form::scale_up) | can_overflow * (asked & form::saturate) |
           (draws && To != From && (to.exponent || from.exponent)) * form::stochastic |
           (!has_modes || draws ? 0
            : modes             ? mode
                                : unnamed_mode) *
               form::mode;
}

template <dtype_id To, dtype_id From, unsigned UnnamedMode, typename... Option>
inline constexpr unsigned asked_form = form_of<To, From, Option...>(UnnamedMode);
template <dtype_id To, dtype_id From, unsigned UnnamedMode>
inline constexpr unsigned asked_form<To, From, UnnamedMode> = UnnamedMode * form::mode;

template <typename Option> OPUS_INLINE constexpr void read_option([[maybe_unused]] Option option, settings& with) {
    constexpr dtype_id type = dtype_of<Option>;
    if constexpr (requested<Option> == form::stochastic) with.seed = option.seed;
    else if constexpr (type == dtype::e8m0_) with.scale = __builtin_bit_cast(float, u32_t(option.value) << 23);
    else if constexpr (type == dtype::fp32_) with.scale = option;
    else if constexpr (type != dtype::unknown) {
        with.scale = convert<dtype::fp32_, type, 0, 0>(__builtin_bit_cast(typename held<type, 0>::type, option), with);
    }
}

}  // namespace opus::impl
