// What a matrix instruction needs to know of the values that it is given.
#pragma once
#include "numbers/dtypes.hpp"
#include "tables/mma_types.hpp"

namespace opus::impl::mma {

// Stands for fp32 of which an instruction may drop mantissa bits.
struct reduced_fp32;
template <typename T> using element_of = choose<__is_same(T, reduced_fp32), float, T>;
template <typename T> constexpr type type_of = __is_same(T, reduced_fp32) ? reduced : 1 + dtype_of<T>;
template <typename T> constexpr bool is_float = formats[dtype_of<T>].exponent > 0;

// The position of `one` among `choices`, which is its code in the instruction's format argument, or -1.
template <typename Type> constexpr int code_in(Type choices, Type one, int code = 0) {
    return !choices ? -1 : (choices & 0xff) == one ? code : code_in(choices >> 8, one, code + 1);
}

template <typename T, int count> using native = T __attribute__((ext_vector_type(count)));
template <typename T> using stored_as = choose<packed_width<T> != 0, unsigned char, T>;

// The data in an operand. A vector of 12 has the size of one of 16.
template <typename V> using scalar_in = choose<is_native_vector<V>, typename traits<V>::element, char>;
template <typename V>
constexpr int bytes_in = is_native_vector<V> ? traits<V>::length * sizeof(scalar_in<V>) : sizeof(V);

// Whether V holds a floating type other than T. Integers are taken as T's raw bits.
template <typename V, typename T>
constexpr bool holds_other_float = is_float<scalar_in<V>> && type_of<scalar_in<V>> != type_of<T>;

// Such a float may still be plain storage, unless it has T's very width. That goes for one in an array too.
template <typename V, typename T, typename Number = typename flat<V>::scalar>
constexpr bool mistyped = is_float<Number> && type_of<Number> != type_of<T> && bits_of<Number> == bits_of<T>;

// Becomes whichever type of its size a builtin asks for. Those types differ from one clang to the next.
template <typename V> struct loose {
    const V& bits;
    template <typename T> OPUS_INLINE OPUS_D operator T() const { return __builtin_bit_cast(T, bits); }
};

}  // namespace opus::impl::mma
