// How conversions hold their values, and what they can be asked to do.
#pragma once
#include "numbers/dtypes.hpp"

namespace opus::impl {

// A conversion's form is a set of these, plus a bf16 rounding mode times `mode`.
namespace form {
inline constexpr unsigned plain = 0,
                          scale_up = 1,  // multiply by the scale
    scale_down = 2,                      // divide by the scale
    saturate = 4,
                          check_sign = 8,  // the result has no sign
    stochastic = 16,
                          to_odd = 32,  // round so that a second rounding gives what a single one would
    software = 64, mode = 128;
}  // namespace form

// Element i of a stochastic cast draws `seed + i * draw_step`. This step, 2^32 over the golden ratio, spreads the
// draws evenly whatever the seed.
inline constexpr u32_t draw_step = 0x9e3779b9;

template <typename T, index_t N> using lanes = T __attribute__((ext_vector_type(N)));

// One value: a number where the language has such a type on every compiler, else its code.
template <dtype_id T>
using cell = __type_pack_element<
    (T == dtype::fp16_) + 2 * (T == dtype::fp32_) + 3 * (T == dtype::fp64_),
    integer<format_of<T>.bits, format_of<T>.is_signed && !format_of<T>.exponent && format_of<T>.bits >= 8>, _Float16,
    float, double>;

// N values as they lie in registers. N = 0 stands for a scalar.
template <dtype_id T, index_t N, int bits = format_of<T>.bits>
using registers = choose<N == 0, cell<T>,
                         lanes<choose<(bits < 8), u32_t, cell<T>>, (N == 0     ? 1
                                                                    : bits < 8 ? (N * bits + 31) / 32
                                                                               : N)>>;

// The first `Bytes` of `from` as a To, whose other bytes are zero.
template <typename To, index_t Bytes, typename From> OPUS_INLINE OPUS_H_D constexpr To reshape(From from) {
    if constexpr (sizeof(To) == Bytes && sizeof(From) == Bytes) {
        return __builtin_bit_cast(To, from);
    } else {
        To to{};
        __builtin_memcpy(static_cast<void*>(&to), &from, Bytes);
        return to;
    }
}

// Applies a scalar conversion to each of N values.
template <dtype_id To, dtype_id From, index_t N, auto convert_one>
OPUS_H_D constexpr registers<To, N> convert_each(registers<From, N> x, float scale, u32_t seed) {
    constexpr int in = format_of<From>.bits, out = format_of<To>.bits;
    if constexpr (N == 0) {
        return convert_one(x, scale, seed);
    } else {
        registers<To, N> result{};
        _Pragma("unroll") for (index_t i = 0; i < N; ++i) {
            cell<From> value{};
            if constexpr (in < 8) {
                const int word = i * in / 32, shift = i * in % 32;
                value = (x[word] >> shift | (shift + in > 32 ? x[word + 1] << (32 - shift) : 0)) & ((1 << in) - 1);
            } else {
                value = x[i];
            }
            const cell<To> converted = convert_one(value, scale, seed + i * draw_step);
            if constexpr (out < 8) {
                const int word = i * out / 32, shift = i * out % 32;
                result[word] |= u32_t(converted) << shift;
                if (shift + out > 32) result[word + 1] = converted >> (32 - shift);
            } else {
                result[i] = converted;
            }
        }
        return result;
    }
}

}  // namespace opus::impl
