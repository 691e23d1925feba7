// The number types, and what the header knows of each one's format.
#pragma once
#include "core/target.hpp"
#include "core/vector.hpp"

namespace opus::impl {

// These constants are integers because each operator on an enum costs clang 0.1 ms of overload resolution.
using dtype_id = int;

// Where a float keeps the codes that are not finite. Only the top exponent has room for infinity beside NaN.
inline constexpr int top_exponent = 1, top_code = 2, minus_zero = 3;

struct format {
    int bits;
    bool is_signed;
    unsigned long long max_code;
    int exponent, mantissa, bias, specials;  // from here on, 0 for an integer
    double largest, smallest_normal;
};

}  // namespace opus::impl

#include "tables/half_types.hpp"
#include "tables/dtypes.hpp"

template <typename T> struct opus::is_dtype : bool_constant<impl::dtype_of<T> != impl::unknown> {};

// Makes a call at run time a compile error if `flavoured` and host code has not been told the arch.
#if OPUS_DEVICE_PASS
#define OPUS_REQUIRE_FORMAT(flavoured)
#else
#define OPUS_REQUIRE_FORMAT(flavoured) impl::require_known<impl::target_fp8_fnuz.known || !(flavoured)>()
#endif

namespace opus::impl {

// The smallest unsigned integer with that many bits.
template <int Bits>
using integer = __type_pack_element<(Bits > 8) + (Bits > 16) + (Bits > 32), u8_t, unsigned short, u32_t, u64_t>;

}  // namespace opus::impl
