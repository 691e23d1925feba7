// cast: converts a number, or every number in a vector, array or tuple.
#pragma once
#include "core/tuple.hpp"
#include "numbers/options.hpp"

namespace opus {
namespace impl {
template <typename D, typename S, typename... Option> OPUS_INLINE constexpr auto cast_any(S source, Option... options);
}

// The values of `source` as type D, in the same kind of container. Options, in any order:
//   a float or e8m0_t  an MX scale, a power of two: narrowing divides by it, widening multiplies
//   number<mode>       for a bf16_t result: 0 and 3 nearest even, 1 truncate but keep NaN, 2 truncate, 4 nearest away
//   stochastic{seed}, round_up{} and round_down{}, from opus/convert.hpp
template <typename D, typename S, typename... Option>
OPUS_INLINE constexpr auto cast(S source, Option... options) OPUS_CHECK_SCALE(options) {
    OPUS_KEEP_ROUNDING
    // cast_any could do all. The other branches spare the most common casts its compile time.
    using E = typename impl::traits<S>::element;
    constexpr bool is_plain = sizeof...(Option) == 0 && !__is_class(S);
    constexpr int N = __is_same(E, S) ? 0 : impl::traits<S>::length;
    constexpr bool widens = __is_same(D, float) && ((__is_floating_point(E) && sizeof(E) == 2) || __is_same(E, int) ||
                                                    __is_same(E, signed char));
    if constexpr (is_plain && __is_same(D, E) && __is_signed(E) && sizeof(E) <= 4) {
        return source;
    } else if constexpr (is_plain && __is_same(D, __bf16) && __is_same(E, float)) {
        if constexpr (N == 0) return impl::to_bf16<D, impl::bf16_mode::unnamed, N>(source);
        else return impl::to_bf16<impl::lanes<D, N>, impl::bf16_mode::unnamed, N>(source);
    } else if constexpr (is_plain && (widens || (__is_same(D, fp16_t) && __is_same(E, float))) &&
                         !impl::is_awkward_length(N)) {
        if constexpr (__is_same(D, fp16_t)) source = impl::keeping_zeros<N>(source);
        if constexpr (N > 0) return OPUS_ROUNDED(N, !widens, __builtin_convertvector(source, impl::lanes<D, N>));
        else if constexpr (!__is_same(E, __bf16)) return OPUS_ROUNDED(N, !widens, D(source));
        // As a shift, so that LLVM pairs the arithmetic that follows.
        else return __builtin_bit_cast(D, u32_t(__builtin_bit_cast(unsigned short, source)) << 16);
    } else {
        return impl::cast_any<D>(source, options...);
    }
}

#ifdef OPUS_HOST_WOULD_DISAGREE
// The twin for host code, as core/target.hpp describes.
template <typename D, typename S, typename... Option, typename E = typename impl::flat<S>::scalar,
          typename = char[impl::target_fp8_fnuz.value != impl::host_fp8_fnuz.value && !__is_same(D, E) &&
                                  (OPUS_IS_FLAVOURED(D) || OPUS_IS_FLAVOURED(E))
                              ? 1
                              : -1]>
__attribute__((host, diagnose_if(true, OPUS_HOST_WOULD_DISAGREE, "error"))) D cast(S source, Option... options);
#endif

namespace impl {

// AMD's header reads a lone fp4_t as a byte of two values. This serves both that use and the scalar one.
template <typename Pair> struct fp4_byte_values {
    Pair values;
    constexpr float get() const { return values[0]; }
    constexpr operator float() const { return values[0]; }
    template <typename T, typename = std::enable_if_t<__is_same(T, Pair)>> constexpr operator T() const {
        return values;
    }
    constexpr float operator[](int position) const { return values[position]; }
};

template <typename T> inline constexpr bool stands_for_number = false;
template <typename Pair> inline constexpr bool stands_for_number<fp4_byte_values<Pair>> = true;
template <typename T, typename Byte> inline constexpr bool stands_for_number<packed_reference<T, Byte>> = true;

// Casts the part at position I. Its draws follow those of the parts before it.
template <typename D, int I, typename Part, typename... Option>
OPUS_INLINE constexpr auto cast_part(const Part& part, Option... options) {
    (
        [&] {
            if constexpr (requested<Option> == form::stochastic) options.seed += I * flat<Part>::length * draw_step;
        }(),
        ...);
    if constexpr (dtype_of<Part> != unknown) return static_cast<D>(opus::cast<D>(part, options...));
    else return opus::cast<D>(part, options...);
}

template <typename D, typename C, int... I, typename... Option>
inline constexpr auto cast_parts(const C& parts, indices<int, I...>, Option... options) {
    if constexpr (OPUS_IS(C, tuple)) return opus::make_tuple(impl::cast_part<D, I>(opus::get<I>(parts), options...)...);
    else return opus::make_array(impl::cast_part<D, I>(parts[I], options...)...);
}

// N floats as i8_t or bf16_t, in a constant expression.
template <typename D, typename Out, int Mode, int N, typename C> constexpr Out cast_constants(const C& values) {
    D results[sizeof(Out) / sizeof(D)]{};
    for (int i = 0; i < N; ++i) {
        if constexpr (sizeof(D) == 1) results[i] = impl::to_integer<D, float>(values[i]);
        else results[i] = impl::to_bf16<D, Mode, 0, float>(values[i]);
    }
    return __builtin_bit_cast(Out, results);
}

template <typename D, typename S, typename... Option> constexpr auto cast_any(S source, Option... options) {
    using element = typename traits<S>::element;
    constexpr dtype_id to = dtype_of<D>, from = dtype_of<element>;
    constexpr int N = __is_same(element, S) ? 0 : traits<S>::length;
    static_assert(to != unknown, "cast converts to a number type; name the element, as in cast<fp16_t>(vector)");

    if constexpr (N == 0 && from == unknown) {
        static_assert(stands_for_number<S>, "cast converts a number, or a vector, array or tuple of numbers");
        return static_cast<D>(opus::cast<D>(source.get(), options...));
    } else if constexpr (from == unknown || OPUS_IS(S, tuple)) {
        return impl::cast_parts<D>(source, iota<N>{}, options...);
    } else if constexpr (N == 0 && from == fp4_ && to == fp32_) {
        return fp4_byte_values<lanes<D, 2>>{opus::cast<D>(__builtin_bit_cast(array<S, 2>, source), options...)};
    } else if constexpr (to != unknown) {
        OPUS_REQUIRE_FORMAT(to != from && (OPUS_IS_FLAVOURED(D) || OPUS_IS_FLAVOURED(element)));
        constexpr unsigned form = asked_form<to, from, Option...>;
        settings with{1, 0};
        (impl::read_option(options, with), ...);

        if constexpr (N == 0) {
            typename held<from, 0>::type x{};
            if constexpr (__is_class(S)) x = source.value & S::mask;
            else if constexpr (__is_integral(S)) x = source;
            else x = __builtin_bit_cast(decltype(x), source);
            const auto y = convert<to, from, 0, form>(x, with);
            if constexpr (__is_class(D)) return D{{y}};
            else if constexpr (__is_integral(D)) return D(y);
            else return __builtin_bit_cast(D, y);
        } else {
            // AMD's header keeps up to a register of fp4 in an array, and their wider values in a vector.
            constexpr bool is_short = N == 2 || N == 4 || N == 8;
            constexpr bool in_vector = OPUS_IS(S, vector) ? !(is_short && to == fp4_ && !__is_class(S))
                                                          : is_short && from == fp4_ && !__is_class(D);
            using Out = __type_pack_element<in_vector, array<D, N>, vector_t<D, N>>;
            // These are constants in AMD's header.
            if constexpr ((to == i8_ || to == bf16_) && from == fp32_ && (is_constant<Option> && ...)) {
                if (__builtin_is_constant_evaluated())
                    return impl::cast_constants<D, Out, form / form::mode, N>(source);
            }
            constexpr u32_t key = best_instruction(to, from, N, form);
            if constexpr (key != 0) {
                return run_instruction<key, N, Out>(source, with);
            } else {
                const auto x = reshape<typename held<from, N>::type, (formats[from].bits * N + 7) / 8>(source);
                return reshape<Out, (formats[to].bits * N + 7) / 8>(convert<to, from, N, form>(x, with));
            }
        }
    }
}

}  // namespace impl
}  // namespace opus
