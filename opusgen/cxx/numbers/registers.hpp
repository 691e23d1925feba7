// How conversions hold their values, and what they can be asked to do.
#pragma once
#include "numbers/dtypes.hpp"

// Starts a function that narrows a float. Without it, -ffast-math drops the rounding of a value that is widened again.
#define OPUS_KEEP_ROUNDING _Pragma("clang fp contract(off) reassociate(off)")

namespace opus::impl {

// A conversion's form is a set of these, plus a bf16 rounding mode times `mode`. Those below `to_odd` adjust the value
// before it is rounded, in this order.
namespace form {
// clang-format off
inline constexpr unsigned scale_up = 1,    // multiply by the scale
                          scale_down = 2,  // divide by it
                          saturate = 4,
                          check_sign = 8,  // the result has no sign
                          stochastic = 16, round_down = 32, round_up = 64,
                          to_odd = 128,    // round so that a second rounding gives what a single one would
                          software = 256,
                          mode = 512;
// clang-format on
}  // namespace form

// What a conversion learns at run time.
struct settings {
    float scale;
    u32_t seed;
};

// Element i of a stochastic cast draws `seed + i * draw_step`. This step, 2^32 over the golden ratio, spreads the
// draws evenly whatever the seed.
inline constexpr u32_t draw_step = 0x9e3779b9;

template <typename T, int N> using lanes = T __attribute__((ext_vector_type(N)));

// N values as they lie in registers; N = 0 stands for a scalar.
template <dtype_id T, int N, int Bits = formats[T].bits> struct held {
    typedef typename held<(Bits < 8 ? u32_ : T), 0>::type type
        __attribute__((ext_vector_type(Bits < 8 ? (N * Bits + 31) / 32 : N)));
};
template <dtype_id T, int Bits> struct held<T, 0, Bits> {
    using type = __type_pack_element<T, OPUS_HELD_TYPES>;
};

// The first `Bytes` of `from` as a To, whose other bytes are zero.
template <typename To, int Bytes, typename From> OPUS_INLINE constexpr To reshape(From from) {
    if constexpr (sizeof(To) == Bytes && sizeof(From) == Bytes) {
        return __builtin_bit_cast(To, from);
    } else {
        To to{};
        __builtin_memcpy(static_cast<void*>(&to), &from, Bytes);
        return to;
    }
}

// Applies `convert_one`, from a value of `InBits` to one of `OutBits`, to each of N.
template <typename Out, int OutBits, int InBits, int N, auto convert_one, typename In>
inline constexpr Out convert_each(In x, settings with) {
    if constexpr (N == 0) {
        return convert_one(x, with);
    } else {
        Out result{};
#pragma unroll
        for (int i = 0; i < N; ++i, with.seed += draw_step) {
            auto value = x[InBits < 8 ? i * InBits / 32 : i];
            if constexpr (InBits < 8) {
                const int shift = i * InBits % 32;
                value = (value >> shift | (shift + InBits > 32 ? x[i * InBits / 32 + 1] << (32 - shift) : 0)) %
                        (1 << InBits);
            }
            const auto converted = convert_one(value, with);
            if constexpr (OutBits < 8) {
                const int word = i * OutBits / 32, shift = i * OutBits % 32;
                result[word] |= u32_t(converted) << shift;
                if (shift + OutBits > 32) result[word + 1] = converted >> (32 - shift);
            } else {
                result[i] = converted;
            }
        }
        return result;
    }
}

}  // namespace opus::impl
