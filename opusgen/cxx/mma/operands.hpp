// What a matrix instruction needs to know of the values that it is given.
#pragma once
#include "numbers/dtypes.hpp"
#include "tables/mma_types.hpp"

namespace opus::impl::mma {

// Stands for fp32 of which an instruction may drop mantissa bits.
struct reduced_fp32 {};

template <typename T> inline constexpr type type_of = __is_same(T, reduced_fp32) ? reduced : type(1 + int(dtype_of<T>));
template <typename T> inline constexpr bool is_float = formats[int(dtype_of<T>)].exponent > 0;

// The position of `one` among `choices`, which is its code in the instruction's format argument, or -1.
OPUS_H_D constexpr int code_in(type choices, type one) {
    for (unsigned long long rest = choices, code = 0; rest; rest >>= 8, ++code)
        if ((rest & 0xff) == one) return int(code);
    return -1;
}

template <typename T, int count> using native = T __attribute__((ext_vector_type(count)));

// The bytes of data in an operand. A vector of 12 has the size of one of 16.
template <typename V> struct contents {
    using element = int;
    static constexpr int bytes = sizeof(V);
};
template <typename T, int count> struct contents<native<T, count>> {
    using element = T;
    static constexpr int bytes = count * sizeof(T);
};

// Whether V holds a floating type other than T. Integers are taken as T's raw bits.
template <typename V, typename T, typename Held = typename contents<V>::element>
inline constexpr bool holds_other_float = is_float<Held> && type_of<Held> != type_of<T>;

// Such a float may still be plain storage, unless it has T's very width.
template <typename V, typename T>
inline constexpr bool mistyped = holds_other_float<V, T> && sizeof(typename contents<V>::element) * 8 == bits_of<T>;

}  // namespace opus::impl::mma
