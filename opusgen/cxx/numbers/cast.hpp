// cast: converts a number, or every number in a vector, array or tuple.
#pragma once
#include "core/tuple.hpp"
#include "numbers/convert.hpp"

namespace opus {

// An option of cast: round up or down at random, so that the mean is exact. Give it fresh random bits each time.
struct stochastic {
    u32_t seed;
};

namespace impl {

struct saturating {};

// AMD's header reads a lone fp4_t as a byte of two values. This serves both that use and the scalar one.
struct fp4_byte_values {
    float low, high;
    OPUS_H_D constexpr operator float() const { return low; }
    template <typename Pair, std::enable_if_t<__is_same(Pair, fp32x2_t), bool> = true>
    OPUS_H_D constexpr operator Pair() const {
        return {low, high};
    }
    OPUS_H_D constexpr float operator[](index_t position) const { return position ? high : low; }
};

// The number that a T stands for.
template <typename T> struct stands_for {
    using type = choose<is_constant<T>, index_t, choose<__is_same(T, fp4_byte_values), float, T>>;
};
template <typename T, typename Byte> struct stands_for<packed_reference<T, Byte>> {
    using type = T;
};

template <typename T> inline constexpr bool is_scale = __is_arithmetic(T) || __is_same(T, e8m0_t);

// Checks the options of a cast, and gives the form that they ask for.
template <dtype_id To, dtype_id From, typename... Option> constexpr unsigned form_of() {
    constexpr format to = format_of<To>, from = format_of<From>;
    constexpr bool to_small = to.exponent && to.bits <= 8, from_small = from.exponent && from.bits <= 8;
    constexpr int scales = (is_scale<Option> + ... + 0), draws = (__is_same(Option, stochastic) + ... + 0);
    constexpr int modes = (is_constant<Option> + ... + 0), bounds = (__is_same(Option, saturating) + ... + 0);
    constexpr int given = (constant_value<Option> + ... + 0);
    constexpr bool rounds_to_bf16 = To == dtype::bf16_ && !from_small && From != To;
    constexpr bool is_exact = To == From || (to.exponent && from.exponent && to.bits >= 32 && to.bits > from.bits);

    static_assert(to.bits && from.bits,
                  "cast converts between number types; name the element type, as in cast<fp16_t>(vector)");
    static_assert(scales + draws + modes + bounds == sizeof...(Option) && scales < 2 && draws < 2 && modes < 2,
                  "cast takes at most one each of: a scale (float or e8m0_t), a number<mode>, stochastic{seed}");
    static_assert(!scales || to_small != from_small,
                  "a scaled cast has a float of at most 8 bits on exactly one side; multiply other types yourself");
    static_assert(!draws || (to.bits < 32 && !(rounds_to_bf16 && modes)),
                  "a stochastic cast needs a result narrower than 32 bits, and no other rounding mode");
    // With small floats the number is `sel`, the place in a register, which never changes the values.
    static_assert(given >= 0 && (rounds_to_bf16 || is_exact ? given <= bf16_mode::nearest_away
                                 : to_small || from_small   ? given * (to_small ? to.bits : from.bits) < 16
                                                            : given % bf16_mode::nearest_even_too == 0 && given < 4),
                  "cast has rounding modes 0 to 4 for a bf16_t result only; sel must lie within one register");
    static_assert(!rounds_to_bf16 || unsigned(default_bf16_mode) <= bf16_mode::nearest_away,
                  "OPUS_FP32_to_BF16_DEFAULT must be 0, 1, 2, 3 or 4");

    const int mode = !rounds_to_bf16 || draws ? 0 : modes ? given : From == dtype::fp32_ ? default_bf16_mode : 0;
    const bool can_overflow = to.exponent ? to.special != specials::none : !from.exponent;
    const bool changes = To != From || bounds;
    return (scales ? (to_small ? form::scale_down : form::scale_up) : form::plain) |
           (bounds && can_overflow ? form::saturate : form::plain) |
           (changes && to.exponent && !to.is_signed ? form::check_sign : form::plain) |
           (draws && To != From && (to.exponent || from.exponent) ? form::stochastic : form::plain) |
           (mode == bf16_mode::nearest_even_too ? 0 : mode) * form::mode;
}

template <typename Option> OPUS_INLINE OPUS_H_D constexpr void read_option(Option option, float& scale, u32_t& seed) {
    if constexpr (__is_same(Option, stochastic)) seed = option.seed;
    else if constexpr (__is_same(Option, e8m0_t)) scale = __builtin_bit_cast(float, u32_t(option.value) << 23);
    else if constexpr (dtype_of<Option> != dtype::unknown) {
        scale = convert<dtype::fp32_, dtype_of<Option>, 0, form::plain>(
            __builtin_bit_cast(cell<dtype_of<Option>>, option), 1, 0);
    }
}

// The option for the part of a container that starts at element `First`.
template <index_t First, typename Option> OPUS_INLINE OPUS_H_D constexpr Option option_from(Option option) {
    if constexpr (__is_same(Option, stochastic)) option.seed += First * draw_step;
    return option;
}

template <typename D, typename C, index_t... I, typename... Option>
OPUS_H_D constexpr auto cast_parts(const C& parts, indices<index_t, I...>, Option... options);

// A scalar, vector or array of numbers.
template <typename D, typename S, typename... Option>
OPUS_INLINE OPUS_H_D constexpr auto cast_numbers(S source, Option... options) {
    using element = typename traits<S>::element;
    constexpr auto shape = traits<S>::is;
    constexpr dtype_id to = dtype_of<D>, from = dtype_of<element>;
    constexpr unsigned form = form_of<to, from, Option...>();
    constexpr index_t N = shape == kind::other ? 0 : traits<S>::length;
    if constexpr (!(format_is_known<D> && format_is_known<element>)) require_known<__is_same(D, element)>();

    float scale = 1.0f;
    u32_t seed = 0;
    (impl::read_option(options, scale, seed), ...);

    if constexpr (to == dtype::unknown || from == dtype::unknown) {
        return source;
    } else if constexpr (N == 0) {
        cell<from> x{};
        if constexpr (__is_class(S)) x = source.value & S::mask;
        else if constexpr (__is_integral(S)) x = static_cast<cell<from>>(source);
        else x = __builtin_bit_cast(cell<from>, source);
        const cell<to> y = convert<to, from, 0, form>(x, scale, seed);
        if constexpr (__is_class(D)) return D{{static_cast<u8_t>(y & D::mask)}};
        else if constexpr (__is_integral(D)) return static_cast<D>(y);
        else return __builtin_bit_cast(D, y);
    } else {
        // AMD's header keeps up to a register of fp4 in an array, and their wider values in a vector.
        constexpr bool swaps =
            (N == 2 || N == 4 || N == 8) &&
            (shape == kind::vector ? to == dtype::fp4_ && !__is_class(S) : from == dtype::fp4_ && !__is_class(D));
        using result = choose<(shape == kind::vector) != swaps, vector_t<D, N>, array<D, N>>;
        if constexpr (!__is_class(S) && !__is_class(result)) {
            return __builtin_bit_cast(
                result, convert<to, from, N, form>(__builtin_bit_cast(registers<from, N>, source), scale, seed));
        } else {
            const auto x = reshape<registers<from, N>, packed_bytes_v<element, N>>(source);
            return reshape<result, packed_bytes_v<D, N>>(convert<to, from, N, form>(x, scale, seed));
        }
    }
}

}  // namespace impl

// The values of `source` as type D, in the same kind of container. Options, in any order:
//   a float or e8m0_t  an MX scale, of which only the exponent counts: narrowing divides by it, widening multiplies
//   number<mode>       for a bf16_t result: 0 and 3 nearest even, 1 truncate but keep NaN, 2 truncate, 4 nearest away
//   stochastic{seed}
template <typename D, typename S, typename... Option>
OPUS_INLINE OPUS_H_D constexpr auto cast(S source, Option... options) {
    using shape = impl::traits<S>;
    if constexpr (shape::is == impl::kind::tuple || impl::traits<typename shape::element>::is != impl::kind::other) {
        return impl::cast_parts<D>(source, impl::iota<shape::length>{}, options...);
    } else if constexpr (__is_same(S, fp4_t) && __is_same(D, float)) {
        const fp32x2_t both = impl::cast_numbers<D>(__builtin_bit_cast(array<S, 2>, source), options...);
        return impl::fp4_byte_values{both[0], both[1]};
    } else if constexpr (shape::is == impl::kind::other) {
        return impl::cast_numbers<D, typename impl::stands_for<S>::type>(source, options...);
    } else {
        return impl::cast_numbers<D>(source, options...);
    }
}

// As cast, but a value out of range, infinity included, gives the nearest finite one. NaN stays NaN.
template <typename D, typename S, typename... Option>
OPUS_INLINE OPUS_H_D constexpr auto saturating_cast(S source, Option... options) {
    return opus::cast<D>(source, impl::saturating{}, options...);
}

namespace impl {

template <typename D, index_t I, typename Part, typename... Option>
OPUS_INLINE OPUS_H_D constexpr auto cast_part(const Part& part, Option... options) {
    if constexpr (__is_same(Part, fp4_t)) return impl::cast_numbers<D>(part, option_from<I>(options)...);
    else return opus::cast<D>(part, option_from<I * flat<Part>::length>(options)...);
}

template <typename D, typename C, index_t... I, typename... Option>
OPUS_H_D constexpr auto cast_parts(const C& parts, indices<index_t, I...>, Option... options) {
    if constexpr (traits<C>::is == kind::tuple)
        return opus::make_tuple(impl::cast_part<D, I>(opus::get<I>(parts), options...)...);
    else return opus::make_array(impl::cast_part<D, I>(parts[I], options...)...);
}

}  // namespace impl
}  // namespace opus
