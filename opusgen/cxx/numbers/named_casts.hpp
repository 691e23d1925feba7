// Casts with their types in the name. Each is a template, so that it costs nothing until it is used.
#pragma once
#include "numbers/cast.hpp"

namespace opus {

#define OPUS_SCALAR_CAST(from, to)                                                                      \
    template <typename D = to##_t> OPUS_INLINE OPUS_H_D constexpr D from##_to_##to(const from##_t& x) { \
        return opus::cast<D>(x);                                                                        \
    }
OPUS_SCALAR_CAST(fp32, fp32)
OPUS_SCALAR_CAST(fp32, fp16)
OPUS_SCALAR_CAST(fp32, fp8)
OPUS_SCALAR_CAST(fp32, i8)
OPUS_SCALAR_CAST(fp16, fp32)
OPUS_SCALAR_CAST(bf16, fp32)
OPUS_SCALAR_CAST(fp8, fp32)
OPUS_SCALAR_CAST(i8, fp32)
#undef OPUS_SCALAR_CAST

template <index_t Mode = impl::default_bf16_mode>
OPUS_INLINE OPUS_H_D constexpr bf16_t fp32_to_bf16(float x, number<Mode> mode = {}) {
    return opus::cast<bf16_t>(x, mode);
}
template <index_t Mode = 0> OPUS_INLINE OPUS_H_D constexpr bf16_t fp32_to_bf16_rtn_asm(float x) {
    return opus::fp32_to_bf16<Mode>(x);
}
template <index_t Mode = 0> OPUS_INLINE OPUS_H_D constexpr unsigned short fp32_to_bf16_rtn_raw(float x) {
    return __builtin_bit_cast(unsigned short, opus::fp32_to_bf16<Mode>(x));
}

namespace impl {
// `source` as N values of type T. A lone fp4_t is a byte of two.
template <typename T, index_t N, typename S> OPUS_INLINE OPUS_H_D constexpr auto packed_operand(S source) {
    static_assert(__is_same(typename traits<S>::element, T) && sizeof(S) == packed_bytes_v<T, N>,
                  "a _packed_x cast takes the type and the number of values in its name; cast takes any");
    return __builtin_bit_cast(choose<__is_class(T), array<T, N>, vector_t<T, N>>, source);
}
}  // namespace impl

#define OPUS_PACKED_CAST(from, to, count)                                                          \
    template <typename S, index_t Sel = 0, typename... Option>                                     \
    OPUS_INLINE OPUS_H_D constexpr auto from##_to_##to##_packed_x##count(S x, Option... options) { \
        return opus::cast<to##_t>(impl::packed_operand<from##_t, count>(x), options...);           \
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
