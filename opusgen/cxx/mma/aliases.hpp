// Short names for common shapes. They exist on every arch, so that a call which cannot work is refused by name.
#pragma once
#include "mma/instructions.hpp"

namespace opus {

#define OPUS_f32_ fp32_t
#define OPUS_f16_ fp16_t
#define OPUS_bf16_ bf16_t
// For example mfma_f32_32x32x8_f16 and wmma_f32_16x16x64_fp8_bf8.
#define OPUS_ALIAS_(op, c, m, k, ab) \
    using op##_##c##_##m##x##m##x##k##_##ab = op<OPUS_##ab##_, OPUS_##ab##_, OPUS_##c##_, m, m, k>;
#define OPUS_PAIR_(op, c, m, k, a, b) \
    using op##_##c##_##m##x##m##x##k##_##a##_##b = op<a##_t, b##_t, OPUS_##c##_, m, m, k>;
#define OPUS_MFMA_SHAPES_(m, k)       \
    OPUS_ALIAS_(mfma, f32, m, k, f16) \
    OPUS_ALIAS_(mfma, f32, m, k, bf16)
#define OPUS_MFMA_SCALED_(m, k, ab)     \
    OPUS_PAIR_(mfma, f32, m, k, ab, ab) \
    using mfma_scale_f32_##m##x##m##x##k##_##ab##_##ab = mfma_f32_##m##x##m##x##k##_##ab##_##ab;
#define OPUS_WMMA_8_BIT_(c, k)           \
    OPUS_PAIR_(wmma, c, 16, k, fp8, fp8) \
    OPUS_PAIR_(wmma, c, 16, k, fp8, bf8) \
    OPUS_PAIR_(wmma, c, 16, k, bf8, fp8) \
    OPUS_PAIR_(wmma, c, 16, k, bf8, bf8)
#define OPUS_WMMA_WAVE_(c, k, ab, wave) \
    using wmma_##c##_16x16x##k##_##ab##_w##wave = wmma<OPUS_##ab##_, OPUS_##ab##_, OPUS_##c##_, 16, 16, k, wave>;
#define OPUS_WMMA_16_BIT_(c, ab)     \
    OPUS_ALIAS_(wmma, c, 16, 16, ab) \
    OPUS_ALIAS_(wmma, c, 16, 32, ab) \
    OPUS_WMMA_WAVE_(c, 16, ab, 64)   \
    OPUS_WMMA_WAVE_(c, 32, ab, 32)   \
    OPUS_WMMA_WAVE_(c, 32, ab, 64)

OPUS_ALIAS_(mfma, f32, 32, 2, f32)
OPUS_ALIAS_(mfma, f32, 16, 4, f32)
OPUS_MFMA_SHAPES_(32, 8)
OPUS_MFMA_SHAPES_(32, 16)
OPUS_MFMA_SHAPES_(16, 16)
OPUS_MFMA_SHAPES_(16, 32)
OPUS_PAIR_(mfma, f32, 32, 16, fp8, fp8)
OPUS_PAIR_(mfma, f32, 32, 16, bf8, bf8)
OPUS_PAIR_(mfma, f32, 16, 32, fp8, fp8)
OPUS_PAIR_(mfma, f32, 16, 32, bf8, bf8)
OPUS_MFMA_SCALED_(32, 64, fp8)
OPUS_MFMA_SCALED_(32, 64, fp4)
OPUS_MFMA_SCALED_(16, 128, fp8)
OPUS_MFMA_SCALED_(16, 128, fp4)

OPUS_ALIAS_(wmma, f32, 16, 4, f32)
OPUS_WMMA_16_BIT_(f32, f16)
OPUS_WMMA_16_BIT_(f32, bf16)
OPUS_WMMA_16_BIT_(f16, f16)
OPUS_WMMA_16_BIT_(bf16, bf16)
OPUS_WMMA_8_BIT_(f32, 16)
OPUS_WMMA_8_BIT_(f32, 64)
OPUS_WMMA_8_BIT_(f16, 64)
OPUS_WMMA_8_BIT_(f32, 128)
OPUS_WMMA_8_BIT_(f16, 128)
using wmma_scale_f32_16x16x128_fp8_fp8 = wmma_f32_16x16x128_fp8_fp8;
using wmma_scale_f32_16x16x128_fp4_fp4 = wmma<fp4_t, fp4_t, float, 16, 16, 128>;
using wmma_scale_f32_32x16x128_fp4_fp4 = wmma<fp4_t, fp4_t, float, 32, 16, 128>;

#undef OPUS_f32_
#undef OPUS_f16_
#undef OPUS_bf16_
#undef OPUS_ALIAS_
#undef OPUS_PAIR_
#undef OPUS_MFMA_SHAPES_
#undef OPUS_MFMA_SCALED_
#undef OPUS_WMMA_8_BIT_
#undef OPUS_WMMA_WAVE_
#undef OPUS_WMMA_16_BIT_

}  // namespace opus
