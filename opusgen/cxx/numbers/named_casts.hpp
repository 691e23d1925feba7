// Casts with their types in the name. Each is a template, so that it costs little until it is used.
#pragma once
#include "numbers/cast.hpp"

namespace opus {

#define OPUS_SCALAR_CAST(from, to) \
    template <typename D = to##_t> constexpr D from##_to_##to(const from##_t& x) { return cast<D>(x); }
OPUS_SCALAR_CAST(fp32, fp32)
OPUS_SCALAR_CAST(fp32, fp16)
OPUS_SCALAR_CAST(fp32, fp8)
OPUS_SCALAR_CAST(fp32, i8)
OPUS_SCALAR_CAST(fp16, fp32)
OPUS_SCALAR_CAST(bf16, fp32)
OPUS_SCALAR_CAST(fp8, fp32)
OPUS_SCALAR_CAST(i8, fp32)
#undef OPUS_SCALAR_CAST

template <index_t Mode = impl::bf16_mode::unnamed> constexpr bf16_t fp32_to_bf16(float x, number<Mode> mode = {}) {
    return cast<bf16_t>(x, mode);
}
template <index_t Mode = 0> constexpr bf16_t fp32_to_bf16_rtn_asm(float x) { return fp32_to_bf16<Mode>(x); }
template <index_t Mode = 0> constexpr unsigned short fp32_to_bf16_rtn_raw(float x) {
    return __builtin_bit_cast(unsigned short, fp32_to_bf16<Mode>(x));
}

namespace impl {
// Casts N values of type T. A lone fp4_t is a byte of two.
template <typename D, typename T, index_t N, typename S, typename... Option>
OPUS_INLINE constexpr auto cast_packed(S source, Option... options) {
    static_assert(__is_same(typename traits<S>::element, T) && sizeof(S) == packed_bytes_v<T, N>,
                  "a _packed_x cast takes the type and the number of values in its name; cast takes any");
    return opus::cast<D>(__builtin_bit_cast(vector_t<T, N>, source), options...);
}
}  // namespace impl

// The second template parameter is `sel`, which never changes the values.
#define OPUS_PACKED_CAST(from, to, count)                                     \
    template <typename S, int = 0, typename... Option>                        \
    constexpr auto from##_to_##to##_packed_x##count(S x, Option... options) { \
        return impl::cast_packed<to##_t, from##_t, count>(x, options...);     \
    }
OPUS_PACKED_CAST(fp32, fp8, 2)
OPUS_PACKED_CAST(fp32, fp8, 4)
OPUS_PACKED_CAST(fp8, fp32, 2)
OPUS_PACKED_CAST(fp8, fp32, 4)
OPUS_PACKED_CAST(fp32, fp4, 2)
OPUS_PACKED_CAST(fp32, fp4, 4)
OPUS_PACKED_CAST(fp32, fp4, 8)
OPUS_PACKED_CAST(fp4, fp32, 2)
OPUS_PACKED_CAST(fp4, fp32, 4)
OPUS_PACKED_CAST(fp4, fp32, 8)
OPUS_PACKED_CAST(bf16, fp4, 2)
OPUS_PACKED_CAST(fp4, bf16, 2)
#undef OPUS_PACKED_CAST

}  // namespace opus
