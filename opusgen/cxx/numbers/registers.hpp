// How conversions hold their values, and what they can be asked to do.
#pragma once
#include "numbers/dtypes.hpp"

namespace opus::impl {

// A conversion's form is a set of these, plus a bf16 rounding mode times `mode`.
namespace form {
inline constexpr unsigned scale_up = 1;    // multiply by the scale
inline constexpr unsigned scale_down = 2;  // divide by it
inline constexpr unsigned saturate = 4, stochastic = 8;
inline constexpr unsigned check_sign = 16;  // the result has no sign
inline constexpr unsigned to_odd = 32;      // round so that a second rounding gives what a single one would
inline constexpr unsigned software = 64, mode = 128;
}  // namespace form

// What a conversion learns at run time.
struct settings {
    float scale;
    u32_t seed;
};

// Element i of a stochastic cast draws `seed + i * draw_step`. This step, 2^32 over the golden ratio, spreads the
// draws evenly whatever the seed.
inline constexpr u32_t draw_step = 0x9e3779b9;

template <typename T, index_t N> using lanes = T __attribute__((ext_vector_type(N)));

// N values as they lie in registers; N = 0 stands for a scalar. Each is a number where the language has such a type
// on every compiler, else its code.
template <dtype_id T, index_t N, int bits = formats[T].bits> struct held {
    using type = choose<(bits < 8), lanes<u32_t, (N * bits + 31) / 32>, lanes<typename held<T, 0>::type, N>>;
};
template <dtype_id T, int bits> struct held<T, 0, bits> {
    using type = __type_pack_element<(T == dtype::fp16_) + 2 * (T == dtype::fp32_) + 3 * (T == dtype::fp64_),
                                     integer<bits, formats[T].is_signed && !formats[T].exponent && bits >= 8>, _Float16,
                                     float, double>;
};

// The first `Bytes` of `from` as a To, whose other bytes are zero.
template <typename To, index_t Bytes, typename From> OPUS_INLINE constexpr To reshape(From from) {
    if constexpr (sizeof(To) == Bytes && sizeof(From) == Bytes) {
        return __builtin_bit_cast(To, from);
    } else {
        To to{};
        __builtin_memcpy(static_cast<void*>(&to), &from, Bytes);
        return to;
    }
}

// Applies `convert_one`, from a value of `InBits` to one of `OutBits`, to each of N.
template <typename Out, int OutBits, int InBits, index_t N, auto convert_one, typename In>
constexpr Out convert_each(In x, settings with) {
    if constexpr (N == 0) {
        return convert_one(x, with);
    } else {
        Out result{};
#pragma unroll
        for (index_t i = 0; i < N; ++i, with.seed += draw_step) {
            const int from = InBits < 8 ? i * InBits / 32 : i, to = OutBits < 8 ? i * OutBits / 32 : i;
            auto value = x[from];
            if constexpr (InBits < 8) {
                const int shift = i * InBits % 32;
                value = (value >> shift | (shift + InBits > 32 ? x[from + 1] << (32 - shift) : 0)) % (1 << InBits);
            }
            const auto converted = convert_one(value, with);
            if constexpr (OutBits < 8) {
                const int shift = i * OutBits % 32;
                result[to] |= u32_t(converted) << shift;
                if (shift + OutBits > 32) result[to + 1] = converted >> (32 - shift);
            } else {
                result[to] = converted;
            }
        }
        return result;
    }
}

}  // namespace opus::impl
