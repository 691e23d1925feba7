// What may follow the value in a cast.
#pragma once
#include "numbers/convert.hpp"

namespace opus::impl {

// The flag of `form` that an option stands for. opus/convert.hpp adds its own options, and defines `granted`: the part
// of a form that they bring.
template <typename Option>
inline constexpr unsigned requested = is_constant<Option>                                            ? form::mode
                                      : __is_convertible(Option, float) || __is_same(Option, e8m0_t) ? form::scale_up
                                                                                                     : 0;
template <dtype_id To, dtype_id From, unsigned Asked, bool NamesMode> constexpr unsigned granted(unsigned rest);

// The form of a cast without options.
constexpr unsigned plain_form(dtype_id to, dtype_id from) {
    if (to == bf16_ && from == fp32_) return bf16_mode::unnamed * form::mode;
    return !formats[to].is_signed && formats[to].exponent && to != from ? form::check_sign : 0;
}

// Checks the options of a cast, and gives the form that they ask for.
template <dtype_id To, dtype_id From, typename... Option> constexpr unsigned form_of() {
    constexpr format to = formats[To], from = formats[From];
    constexpr bool to_small = to.exponent && to.bits <= 8, from_small = from.exponent && from.bits <= 8;
    constexpr bool has_modes = To == bf16_ && !from_small && From != To;
    constexpr bool is_exact = To == From || (to.exponent && from.exponent && to.bits >= 32 && to.bits > from.bits);
    constexpr unsigned asked = (requested<Option> | ...), mode = (constant_value<Option> + ...);
    constexpr bool scales = asked & form::scale_up, names_mode = has_modes && asked >= form::mode;

    static_assert(__builtin_popcount(asked) == sizeof...(Option),
                  "cast takes at most one each of: a scale (float or e8m0_t), a number<mode>, a way to round");
    static_assert(!scales || (to_small != from_small && (to_small ? to : from).is_signed && From != fp64_),
                  "a scaled cast has fp8, fp6, fp4 or their kin on exactly one side, and no fp64 source; "
                  "multiply other types yourself");
    // With small floats the number is `sel`, a place in a register, which never changes the values.
    static_assert(has_modes || is_exact    ? mode <= bf16_mode::nearest_away
                  : to_small || from_small ? mode < 16u / (to_small ? to : from).bits
                                           : mode == bf16_mode::nearest_even || mode == bf16_mode::nearest_even_too,
                  "cast has rounding modes 0 to 4, for a bf16_t result only; sel must lie within one register");

    constexpr unsigned scaling = !scales ? 0 : to_small ? form::scale_down : form::scale_up;
    constexpr unsigned rest = names_mode ? mode * form::mode : plain_form(To, From) | scaling;
    constexpr unsigned requests = asked & ~(form::scale_up | form::mode);
    if constexpr (requests != 0) return granted<To, From, requests, names_mode>(rest);
    else return rest;
}

template <dtype_id To, dtype_id From, typename... Option>
inline constexpr unsigned asked_form = form_of<To, From, Option...>();
template <dtype_id To, dtype_id From> inline constexpr unsigned asked_form<To, From> = plain_form(To, From);

// Hardware reads only a scale's exponent. 2^-127 is subnormal. Zero, infinity and NaN are what e8m0's ends become.
OPUS_INLINE constexpr bool is_scale(float scale) {
    const auto bits = __builtin_bit_cast(u32_t, scale);
    return !(bits & ~fp32_infinity) || bits == 1 << 22 || (bits & ~fp32_sign) > fp32_infinity;
}
template <typename Option> constexpr bool is_wrong_constant(const Option& option) {
    if constexpr (__is_arithmetic(Option)) return !(option > 0 && is_scale(option));
    else return false;
}

#define OPUS_SCALE_RULE                                                                                              \
    "a cast's scale must be a positive power of two, since only its exponent counts; multiply by any other factor, " \
    "or round it with cast<e8m0_t>(scale, round_up())"
// Follows the parameters of a function that takes a cast's options.
#define OPUS_CHECK_SCALE(options) \
    __attribute__((diagnose_if((::opus::impl::is_wrong_constant(options) || ...), OPUS_SCALE_RULE, "error")))

template <typename Option> OPUS_INLINE constexpr void read_option(Option option, settings& with) {
    if constexpr (__is_same(Option, float)) {
        with.scale = option;
    } else if constexpr (__is_same(Option, e8m0_t)) {
        with.scale = __builtin_bit_cast(float, u32_t(option.value) << 23);
    } else if constexpr (requested<Option> == form::stochastic) {
        with.seed = option.seed;
    } else if constexpr (dtype_of<Option> != unknown) {
        constexpr dtype_id type = dtype_of<Option>;
        with.scale = convert<fp32_, type, 0, 0>(__builtin_bit_cast(typename held<type, 0>::type, option), with);
    } else if constexpr (requested<Option> == form::scale_up) {
        with.scale = option;
    }
    if constexpr (requested<Option> == form::scale_up && !__is_same(Option, e8m0_t)) {
        OPUS_EXPECT(is_scale(with.scale), OPUS_SCALE_RULE);
    }
}

}  // namespace opus::impl
