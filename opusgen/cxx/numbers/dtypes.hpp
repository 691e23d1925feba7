// The number types, and what the header knows of each one's format.
#pragma once
#include "core/target.hpp"
#include "core/vector.hpp"

namespace opus::impl {

// These constants are integers because each operator on an enum costs clang 0.1 ms of overload resolution.
using dtype_id = int;

// Which codes are not finite. ieee: the top exponent. nan: the top code. fnuz: the code of -0, which is NaN.
namespace specials {
inline constexpr int none = 0, ieee = 1, nan = 2, fnuz = 3;
}

struct format {
    int bits;
    bool is_signed;
    int exponent;  // 0 for an integer
    int mantissa;
    int bias;
    int special;
    unsigned long long max_code;
    double largest;
    double smallest_normal;
};

}  // namespace opus::impl

#define OPUS_BUILT_IN_DTYPE(stem, type)                            \
    using stem##_t = type;                                         \
    using stem##x1_t = type __attribute__((ext_vector_type(1)));   \
    using stem##x2_t = type __attribute__((ext_vector_type(2)));   \
    using stem##x4_t = type __attribute__((ext_vector_type(4)));   \
    using stem##x8_t = type __attribute__((ext_vector_type(8)));   \
    using stem##x16_t = type __attribute__((ext_vector_type(16))); \
    using stem##x32_t = type __attribute__((ext_vector_type(32))); \
    using stem##x64_t = type __attribute__((ext_vector_type(64)));
#define OPUS_CODED_INT(name, bits, is_signed) \
    struct name : impl::packed_bits<bits, is_signed> {};
#define OPUS_CODED_FLOAT(name, bits, is_signed, exponent, mantissa)              \
    struct name : impl::packed_bits<bits, is_signed> {                           \
        static constexpr unsigned exp_bits = exponent, mantissa_bits = mantissa; \
    };
#include "tables/dtypes.hpp"
#undef OPUS_BUILT_IN_DTYPE
#undef OPUS_CODED_INT
#undef OPUS_CODED_FLOAT

namespace opus::impl {

// The built-in integers that no dtype is spelled as.
template <> inline constexpr dtype_id dtype_of<char> = char(-1) < 0 ? dtype::i8_ : dtype::u8_;
template <> inline constexpr dtype_id dtype_of<long> = sizeof(long) == 8 ? dtype::i64_ : dtype::i32_;
template <> inline constexpr dtype_id dtype_of<unsigned long> = sizeof(long) == 8 ? dtype::u64_ : dtype::u32_;

}  // namespace opus::impl

template <typename T> struct opus::is_dtype : bool_constant<impl::dtype_of<T> != impl::dtype::unknown> {};

namespace opus::impl {

// The smallest built-in integer with that many bits.
template <int Bits, bool Signed = false>
using integer = __type_pack_element<(Bits > 8) + (Bits > 16) + (Bits > 32) + 4 * Signed, u8_t, unsigned short, u32_t,
                                    u64_t, i8_t, i16_t, i32_t, i64_t>;

// The T whose bits are `code`.
template <typename T> OPUS_INLINE constexpr T from_code(u64_t code) {
    if constexpr (__is_integral(T)) return static_cast<T>(code);
    else return __builtin_bit_cast(T, static_cast<integer<8 * sizeof(T)>>(code));
}

}  // namespace opus::impl
