// Hands values to the matrix builtins, one step of K after another.
#pragma once
#include "matrix/controls.hpp"

namespace opus::impl::mma {

template <typename T> constexpr bool is_float = formats[dtype_of<T>].exponent;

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
    int step = 0;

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

#include "tables/matrix_dense.hpp"

#if OPUS_MMA_VECTOR_SCALES
#include "matrix/vector_scales.hpp"
#endif

namespace opus::impl::mma {

// One instruction for each step. A and B are `loose`, and `first` and `second` have each step's scales or indices.
template <int which, controls word, typename D, typename A, typename B, typename C, typename X, int steps>
OPUS_INLINE OPUS_D D along_k(A a, B b, C c, const X (&first)[steps], const X (&second)[steps]) {
    void(check_steps<word, steps>{});
    D d;
    OPUS_UNROLL for (int step = 0; step < steps; ++step) {
        const auto sum =
            dense::issue<which, word>(A{a.bits, step}, B{b.bits, step}, loose<C>{c}, first[step], second[step]);
        d = loose<__remove_cvref(decltype(sum)), sizeof(D)>{sum}.operator D();
        if constexpr (steps > 1) c = d;
    }
    return d;
}

}  // namespace opus::impl::mma
