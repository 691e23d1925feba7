// Casts with their types in the name. Each is a template, so that it costs little until it is used.
#pragma once
#include "numbers/cast.hpp"

namespace opus {

template <typename D = float> constexpr D fp32_to_fp32(float x) { return cast<D>(x); }
template <typename D = fp16_t> constexpr D fp32_to_fp16(float x) { return cast<D>(x); }
template <typename D = fp8_t> constexpr D fp32_to_fp8(float x) { return cast<D>(x); }
template <typename D = i8_t> constexpr D fp32_to_i8(float x) { return cast<D>(x); }
template <typename D = float> constexpr D fp16_to_fp32(const fp16_t& x) { return cast<D>(x); }
template <typename D = float> constexpr D bf16_to_fp32(bf16_t x) { return cast<D>(x); }
template <typename D = float> constexpr D fp8_to_fp32(fp8_t x) { return cast<D>(x); }
template <typename D = float> constexpr D i8_to_fp32(i8_t x) { return cast<D>(x); }

template <int Mode = impl::bf16_mode::unnamed> constexpr bf16_t fp32_to_bf16(float x, number<Mode> mode = {}) {
    return cast<bf16_t>(x, mode);
}
template <int Mode = 0> constexpr bf16_t fp32_to_bf16_rtn_asm(float x) { return fp32_to_bf16<Mode>(x); }
template <int Mode = 0> constexpr unsigned short fp32_to_bf16_rtn_raw(float x) {
    return __builtin_bit_cast(unsigned short, fp32_to_bf16<Mode>(x));
}

namespace impl {
// Casts N values of type T. A lone fp4_t is a byte of two.
template <typename D, typename T, int N, typename S, typename... Option>
OPUS_INLINE constexpr auto cast_packed(S source, Option... options) {
    static_assert(__is_same(typename traits<S>::element, T) && sizeof(S) == packed_bytes_v<T, N>,
                  "a _packed_x cast takes the type and the number of values in its name; cast takes any");
    return opus::cast<D>(__builtin_bit_cast(vector_t<T, N>, source), options...);
}
}  // namespace impl

// The second template parameter is `sel`, which never changes the values. An fp4 cast's first option is its scale, and
// has a default type so that it may come in braces.
#define OPUS_PACKED_CAST(name, from, to, count, usual)                                                          \
    template <typename S, int = 0, typename First = decltype(usual), typename... Rest>                          \
    constexpr auto name(S x, First first = usual, Rest... rest) __attribute__((diagnose_if(                     \
        (impl::is_wrong_constant(first) || ... || impl::is_wrong_constant(rest)), OPUS_SCALE_RULE, "error"))) { \
        return impl::cast_packed<to, from, count>(x, first, rest...);                                           \
    }
OPUS_PACKED_CAST(fp32_to_fp8_packed_x2, float, fp8_t, 2, number<0>{})
OPUS_PACKED_CAST(fp32_to_fp8_packed_x4, float, fp8_t, 4, number<0>{})
OPUS_PACKED_CAST(fp8_to_fp32_packed_x2, fp8_t, float, 2, number<0>{})
OPUS_PACKED_CAST(fp8_to_fp32_packed_x4, fp8_t, float, 4, number<0>{})
OPUS_PACKED_CAST(fp32_to_fp4_packed_x2, float, fp4_t, 2, 1.0f)
OPUS_PACKED_CAST(fp32_to_fp4_packed_x4, float, fp4_t, 4, 1.0f)
OPUS_PACKED_CAST(fp32_to_fp4_packed_x8, float, fp4_t, 8, 1.0f)
OPUS_PACKED_CAST(fp4_to_fp32_packed_x2, fp4_t, float, 2, 1.0f)
OPUS_PACKED_CAST(fp4_to_fp32_packed_x4, fp4_t, float, 4, 1.0f)
OPUS_PACKED_CAST(fp4_to_fp32_packed_x8, fp4_t, float, 8, 1.0f)
OPUS_PACKED_CAST(bf16_to_fp4_packed_x2, bf16_t, fp4_t, 2, 1.0f)
OPUS_PACKED_CAST(fp4_to_bf16_packed_x2, fp4_t, bf16_t, 2, 1.0f)
#undef OPUS_PACKED_CAST

}  // namespace opus
