// What a matrix instruction needs to know of the values that it is given.
#pragma once
#include "mma/controls.hpp"

namespace opus::impl::mma {

// Stands for fp32 of which an instruction may drop mantissa bits.
struct reduced_fp32 {
    float value;
};
template <typename T> constexpr type type_of = __is_same(T, reduced_fp32) ? reduced : 1 + dtype_of<T>;
template <typename T> constexpr bool is_float = formats[dtype_of<T>].exponent;

// The position of `one` among `choices`, which is its code in the instruction's format argument, or -1.
constexpr int code_in(type choices, type one, int code = 0) {
    return !choices ? -1 : (choices & 0xff) == one ? code : code_in(choices >> 8, one, code + 1);
}

// The registers for `count` values. Of a packed type, a wmma takes whole words, and an mfma a byte for each value,
// with the data in front.
template <typename T, int count, bool wmma = false, int bits = packed_width<T>> struct registers {
    using dtype = T;
    using vtype = __type_pack_element<wmma, unsigned char, int> __attribute__((
        ext_vector_type(wmma ? (count * bits + 31) / 32 : count)));
};
template <typename T, int count, bool wmma> struct registers<T, count, wmma, 0> {
    using dtype = __type_pack_element<__is_same(T, reduced_fp32), T, float>;
    using vtype = dtype __attribute__((ext_vector_type(count)));
};

// The data in an operand. A vector of 12 has the size of one of 16.
template <typename V> constexpr int bytes_in = sizeof(V);
template <typename T, int count> constexpr int bytes_in<native_vector<T, count>> = count * sizeof(T);

// The width of the numbers in V if they are floats of another type than T, else 0. Integers are taken as T's raw bits,
// but a lone one in place of a float is meant as a number.
template <typename V, typename T, typename Number = typename flat<V>::scalar>
constexpr int foreign_bits =
    (is_float<Number> || (__is_integral(V) && __is_floating_point(T))) && dtype_of<Number> != dtype_of<T>
        ? bits_of<Number>
        : 0;
template <typename V, typename T> constexpr int foreign_bits<V, T, T> = 0;

// Another float may still be plain storage, unless it has T's very width.
template <typename V, typename T> constexpr bool mistyped = foreign_bits<V, T> == bits_of<T>;

// Becomes whichever type a builtin asks for; those types differ from one clang to the next. Where V's `bytes` of data
// span several steps of K, it gives one step's. A lane may hold a `stack` of several rows, each with all its steps.
template <typename V, int bytes = sizeof(V), int steps = 1, int stack = 1> struct loose {
    const V& bits;
    int step;

    template <typename T> OPUS_INLINE OPUS_D operator T() const {
        if constexpr (steps == 1 && bytes_in<V> == sizeof(T)) {
            return __builtin_bit_cast(T, bits);
        } else {
            T part{};
            constexpr int piece = bytes / steps / stack;
            for (int row = 0; row < stack; ++row)
                __builtin_memcpy((char*)&part + row * piece, (const char*)&bits + (row * steps + step) * piece, piece);
            return part;
        }
    }
};

}  // namespace opus::impl::mma
