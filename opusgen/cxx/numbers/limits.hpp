// The range of each number type.
#pragma once
#include "numbers/dtypes.hpp"

namespace opus {

#define OPUS_HOST_DIFFERS(fact) \
    (impl::target_fp8_fnuz.known ? (format.fact) != (impl::formats[impl::host_dtype_of<T>].fact) : OPUS_IS_FLAVOURED(T))

// Values in the type itself. As in std::numeric_limits, one that the format lacks is zero.
template <typename T> struct numeric_limits {
private:
    static constexpr impl::format format = impl::formats[impl::dtype_of<T>];
    static_assert(format.bits != 0, "numeric_limits needs a number type");
    using code = impl::integer<8 * sizeof(T)>;

    static constexpr T value(code bits) {
        OPUS_REQUIRE_FORMAT(OPUS_IS_FLAVOURED(T));
        if constexpr (__is_integral(T)) return bits;
        else return __builtin_bit_cast(T, bits);
    }

public:
    static constexpr bool has_infinity = format.specials == impl::top_exponent, has_quiet_nan = format.specials != 0;

    static constexpr code bin_max = format.max_code,
                          bin_lowest = u64_t(format.is_signed) << (format.bits - 1) |
                                       (format.is_signed && format.exponent ? bin_max : 0),
                          bin_min = format.mantissa ? 1ull << format.mantissa : bin_lowest,
                          bin_inf = has_infinity ? bin_max + 1 : 0,
                          bin_qnan = !has_infinity ? has_quiet_nan * (bin_max + 1ull)
                                                   : bin_inf | (sizeof(T) > 1 ? bin_min / 2 : bin_min - 1);

    static constexpr T min() { return value(bin_min); }
    OPUS_TARGET_CONSTANT(static constexpr T, max, OPUS_HOST_DIFFERS(max_code), value(bin_max))
    OPUS_TARGET_CONSTANT(static constexpr T, lowest, OPUS_HOST_DIFFERS(max_code), value(bin_lowest))
    OPUS_TARGET_CONSTANT(static constexpr T, quiet_nan, OPUS_HOST_DIFFERS(specials), value(bin_qnan))
    OPUS_TARGET_CONSTANT(static constexpr T, infinity, OPUS_HOST_DIFFERS(specials == impl::top_exponent),
                         value(bin_inf))
};

// The figures of torch.finfo, as float (double for fp64_t).
template <typename T> struct finfo {
private:
    static constexpr impl::format format = impl::formats[impl::dtype_of<T>];
    static_assert(format.bits != 0, "finfo needs a number type");
    using real = __type_pack_element<__is_same(T, double), float, double>;

    static constexpr real figure(double of_float, double of_integer) {
        OPUS_REQUIRE_FORMAT(OPUS_IS_FLAVOURED(T));
        return format.exponent ? of_float : of_integer;
    }

public:
    static constexpr int bits = format.bits;

    static constexpr real eps() { return 1.0 / (1ull << format.mantissa); }
    OPUS_TARGET_CONSTANT(static constexpr real, tiny, OPUS_HOST_DIFFERS(smallest_normal),
                         figure(format.smallest_normal, 1))
    OPUS_TARGET_CONSTANT(static constexpr real, max, OPUS_HOST_DIFFERS(largest),
                         figure(format.largest, format.max_code))
    OPUS_TARGET_CONSTANT(static constexpr real, min, OPUS_HOST_DIFFERS(largest),
                         format.is_signed ? figure(-format.largest, -1.0 - format.max_code)
                                          : figure(format.mantissa ? 0 : format.smallest_normal, 0))
};
#undef OPUS_HOST_DIFFERS

}  // namespace opus
