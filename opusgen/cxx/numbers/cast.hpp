// cast: converts a number, or every number in a vector, array or tuple.
#pragma once
#include "core/tuple.hpp"
#include "numbers/options.hpp"

namespace opus {
namespace impl {

// AMD's header reads a lone fp4_t as a byte of two values. This serves both that use and the scalar one.
template <typename Pair> struct fp4_byte_values {
    Pair values;
    constexpr float get() const { return values[0]; }
    constexpr operator float() const { return values[0]; }
    template <typename T, typename = std::enable_if_t<__is_same(T, Pair)>> constexpr operator T() const {
        return values;
    }
    constexpr float operator[](index_t position) const { return values[position]; }
};

template <typename T> inline constexpr bool stands_for_number = false;
template <typename Pair> inline constexpr bool stands_for_number<fp4_byte_values<Pair>> = true;
template <typename T, typename Byte> inline constexpr bool stands_for_number<packed_reference<T, Byte>> = true;

template <typename D, typename C, index_t... I, typename... Option>
constexpr auto cast_parts(const C& parts, indices<index_t, I...>, Option... options);

}  // namespace impl

// The values of `source` as type D, in the same kind of container. Options, in any order:
//   a float or e8m0_t  an MX scale, of which only the exponent counts: narrowing divides by it, widening multiplies
//   number<mode>       for a bf16_t result: 0 and 3 nearest even, 1 truncate but keep NaN, 2 truncate, 4 nearest away
//   stochastic{seed}   from opus/convert.hpp
template <typename D, typename S, typename... Option> OPUS_INLINE constexpr auto cast(S source, Option... options) {
    using namespace impl;
    using element = typename traits<S>::element;
    constexpr dtype_id to = dtype_of<D>, from = dtype_of<element>;
    constexpr index_t N = __is_same(element, S) ? 0 : traits<S>::length;
    constexpr bool is_number = N == 0 && from != dtype::unknown;
    static_assert(to != dtype::unknown, "cast converts to a number type; name the element, as in cast<fp16_t>(vector)");

    if constexpr (N == 0 && !is_number) {
        static_assert(stands_for_number<S>, "cast converts a number, or a vector, array or tuple of numbers");
        return static_cast<D>(opus::cast<D>(source.get(), options...));
    } else if constexpr (from == dtype::unknown || (__is_class(S) && is_tuple_v<S>)) {
        return impl::cast_parts<D>(source, iota<N>{}, options...);
    } else if constexpr (is_number && from == dtype::fp4_ && to == dtype::fp32_) {
        return fp4_byte_values<lanes<D, 2>>{opus::cast<D>(__builtin_bit_cast(array<S, 2>, source), options...)};
    } else if constexpr (to != dtype::unknown) {
        if constexpr (!target_fp8_fnuz.known && to != from)
            require_known<format_is_known<D> && format_is_known<element>>();
        constexpr unsigned unnamed_mode = to == dtype::bf16_ && from == dtype::fp32_ ? bf16_mode::unnamed : 0;
        constexpr unsigned form = asked_form<to, from, unnamed_mode, Option...> |
                                  (!formats[to].is_signed && formats[to].exponent && to != from) * form::check_sign;
        settings with{1, 0};
        (impl::read_option(options, with), ...);
        using In = typename held<from, N>::type;

        if constexpr (is_number) {
            In x{};
            if constexpr (__is_class(S)) x = source.value & S::mask;
            else if constexpr (__is_integral(S)) x = source;
            else x = __builtin_bit_cast(In, source);
            const auto y = convert<to, from, 0, form>(x, with);
            if constexpr (__is_class(D)) return D{{y}};
            else if constexpr (__is_integral(D)) return static_cast<D>(y);
            else return __builtin_bit_cast(D, y);
        } else if constexpr (!__is_class(S) && !__is_class(D)) {
            return __builtin_bit_cast(lanes<D, N>, convert<to, from, N, form>(__builtin_bit_cast(In, source), with));
        } else {
            // AMD's header keeps up to a register of fp4 in an array, and their wider values in a vector.
            constexpr bool swaps =
                (N == 2 || N == 4 || N == 8) &&
                (is_vector_v<S> ? to == dtype::fp4_ && !__is_class(S) : from == dtype::fp4_ && !__is_class(D));
            using Out = choose<is_vector_v<S> != swaps, vector_t<D, N>, array<D, N>>;
            return reshape<Out, packed_bytes_v<D, N>>(
                convert<to, from, N, form>(reshape<In, packed_bytes_v<element, N>>(source), with));
        }
    }
}

namespace impl {

// Casts the part at position I. Its draws follow those of the parts before it.
template <typename D, index_t I, typename Part, typename... Option>
OPUS_INLINE constexpr auto cast_part(const Part& part, Option... options) {
    (
        [&] {
            if constexpr (requested<Option> == form::stochastic) options.seed += I * flat<Part>::length * draw_step;
        }(),
        ...);
    if constexpr (dtype_of<Part> != dtype::unknown) return static_cast<D>(opus::cast<D>(part, options...));
    else return opus::cast<D>(part, options...);
}

template <typename D, typename C, index_t... I, typename... Option>
constexpr auto cast_parts(const C& parts, indices<index_t, I...>, Option... options) {
    if constexpr (is_tuple_v<C>) return opus::make_tuple(impl::cast_part<D, I>(opus::get<I>(parts), options...)...);
    else return opus::make_array(impl::cast_part<D, I>(parts[I], options...)...);
}

}  // namespace impl
}  // namespace opus
