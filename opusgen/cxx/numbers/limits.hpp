// The range of each number type.
#pragma once
#include "numbers/dtypes.hpp"

namespace opus {

// Values in the type itself. As in std::numeric_limits, one that the format lacks is zero.
template <typename T> struct numeric_limits {
private:
    static constexpr impl::format format = impl::formats[impl::dtype_of<T>];
    static_assert(format.bits != 0, "numeric_limits needs a number type");
    using code = impl::integer<format.bits>;
    static constexpr code sign = format.is_signed ? 1ull << (format.bits - 1) : 0;

    OPUS_INLINE static constexpr T value(code bits) {
        if constexpr (!impl::format_is_known<T>) impl::require_known<impl::format_is_known<T>>();
        return impl::from_code<T>(bits);
    }

public:
    static constexpr bool has_infinity = format.special == impl::specials::ieee;
    static constexpr bool has_quiet_nan = format.special != impl::specials::none;

    static constexpr code bin_max = format.max_code;
    static constexpr code bin_lowest = format.exponent && sign ? sign | bin_max : sign;
    static constexpr code bin_min = format.exponent && format.mantissa ? 1ull << format.mantissa : bin_lowest;
    static constexpr code bin_inf = has_infinity ? bin_max + 1 : 0;
    static constexpr code bin_qnan = !has_quiet_nan    ? 0
                                     : !has_infinity   ? bin_max + 1
                                     : format.bits > 8 ? bin_inf | bin_min / 2
                                                       : bin_inf | (bin_min - 1);

    OPUS_INLINE static constexpr T min() { return value(bin_min); }
    OPUS_INLINE static constexpr T max() { return value(bin_max); }
    OPUS_INLINE static constexpr T lowest() { return value(bin_lowest); }
    OPUS_INLINE static constexpr T quiet_nan() { return value(bin_qnan); }
    OPUS_INLINE static constexpr T infinity() { return value(bin_inf); }
};

// The figures of torch.finfo, as float (double for fp64_t).
template <typename T> struct finfo {
private:
    static constexpr impl::format format = impl::formats[impl::dtype_of<T>];
    static_assert(format.bits != 0, "finfo needs a number type");
    using real = impl::choose<__is_same(T, double), double, float>;

    OPUS_INLINE static constexpr real value(double figure) {
        if constexpr (!impl::format_is_known<T>) impl::require_known<impl::format_is_known<T>>();
        return static_cast<real>(figure);
    }

public:
    static constexpr int bits = format.bits;

    OPUS_INLINE static constexpr real eps() { return format.exponent ? real(1) / (1ull << format.mantissa % 64) : 1; }
    OPUS_INLINE static constexpr real tiny() { return value(format.smallest_normal); }
    OPUS_INLINE static constexpr real max() { return value(format.largest); }
    OPUS_INLINE static constexpr real min() {
        if constexpr (format.is_signed) return value(-format.largest - !format.exponent);
        else return format.mantissa ? 0 : tiny();
    }
};

}  // namespace opus
