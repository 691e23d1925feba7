// Short names for common shapes. They exist on every arch, so that a call which cannot work is refused by name.
#pragma once
#include "mma/instructions.hpp"

namespace opus {

using mfma_f32_32x32x2_f32 = mfma<float, float, float, 32, 32, 2>;
using mfma_f32_16x16x4_f32 = mfma<float, float, float, 16, 16, 4>;
using mfma_f32_32x32x8_f16 = mfma<fp16_t, fp16_t, float, 32, 32, 8>;
using mfma_f32_32x32x8_bf16 = mfma<bf16_t, bf16_t, float, 32, 32, 8>;
using mfma_f32_32x32x16_f16 = mfma<fp16_t, fp16_t, float, 32, 32, 16>;
using mfma_f32_32x32x16_bf16 = mfma<bf16_t, bf16_t, float, 32, 32, 16>;
using mfma_f32_16x16x16_f16 = mfma<fp16_t, fp16_t, float, 16, 16, 16>;
using mfma_f32_16x16x16_bf16 = mfma<bf16_t, bf16_t, float, 16, 16, 16>;
using mfma_f32_16x16x32_f16 = mfma<fp16_t, fp16_t, float, 16, 16, 32>;
using mfma_f32_16x16x32_bf16 = mfma<bf16_t, bf16_t, float, 16, 16, 32>;
using mfma_f32_32x32x16_fp8_fp8 = mfma<fp8_t, fp8_t, float, 32, 32, 16>;
using mfma_f32_32x32x16_bf8_bf8 = mfma<bf8_t, bf8_t, float, 32, 32, 16>;
using mfma_f32_16x16x32_fp8_fp8 = mfma<fp8_t, fp8_t, float, 16, 16, 32>;
using mfma_f32_16x16x32_bf8_bf8 = mfma<bf8_t, bf8_t, float, 16, 16, 32>;
using mfma_f32_32x32x64_fp8_fp8 = mfma<fp8_t, fp8_t, float, 32, 32, 64>;
using mfma_f32_32x32x64_fp4_fp4 = mfma<fp4_t, fp4_t, float, 32, 32, 64>;
using mfma_f32_16x16x128_fp8_fp8 = mfma<fp8_t, fp8_t, float, 16, 16, 128>;
using mfma_f32_16x16x128_fp4_fp4 = mfma<fp4_t, fp4_t, float, 16, 16, 128>;
using mfma_scale_f32_32x32x64_fp8_fp8 = mfma_f32_32x32x64_fp8_fp8;
using mfma_scale_f32_32x32x64_fp4_fp4 = mfma_f32_32x32x64_fp4_fp4;
using mfma_scale_f32_16x16x128_fp8_fp8 = mfma_f32_16x16x128_fp8_fp8;
using mfma_scale_f32_16x16x128_fp4_fp4 = mfma_f32_16x16x128_fp4_fp4;

using wmma_f32_16x16x4_f32 = wmma<float, float, float, 16, 16, 4>;
using wmma_f32_16x16x16_f16 = wmma<fp16_t, fp16_t, float, 16, 16, 16>;
using wmma_f32_16x16x32_f16 = wmma<fp16_t, fp16_t, float, 16, 16, 32>;
using wmma_f32_16x16x16_f16_w64 = wmma<fp16_t, fp16_t, float, 16, 16, 16, 64>;
using wmma_f32_16x16x32_f16_w32 = wmma<fp16_t, fp16_t, float, 16, 16, 32, 32>;
using wmma_f32_16x16x32_f16_w64 = wmma<fp16_t, fp16_t, float, 16, 16, 32, 64>;
using wmma_f32_16x16x16_bf16 = wmma<bf16_t, bf16_t, float, 16, 16, 16>;
using wmma_f32_16x16x32_bf16 = wmma<bf16_t, bf16_t, float, 16, 16, 32>;
using wmma_f32_16x16x16_bf16_w64 = wmma<bf16_t, bf16_t, float, 16, 16, 16, 64>;
using wmma_f32_16x16x32_bf16_w32 = wmma<bf16_t, bf16_t, float, 16, 16, 32, 32>;
using wmma_f32_16x16x32_bf16_w64 = wmma<bf16_t, bf16_t, float, 16, 16, 32, 64>;
using wmma_f16_16x16x16_f16 = wmma<fp16_t, fp16_t, fp16_t, 16, 16, 16>;
using wmma_f16_16x16x32_f16 = wmma<fp16_t, fp16_t, fp16_t, 16, 16, 32>;
using wmma_f16_16x16x16_f16_w64 = wmma<fp16_t, fp16_t, fp16_t, 16, 16, 16, 64>;
using wmma_f16_16x16x32_f16_w32 = wmma<fp16_t, fp16_t, fp16_t, 16, 16, 32, 32>;
using wmma_f16_16x16x32_f16_w64 = wmma<fp16_t, fp16_t, fp16_t, 16, 16, 32, 64>;
using wmma_bf16_16x16x16_bf16 = wmma<bf16_t, bf16_t, bf16_t, 16, 16, 16>;
using wmma_bf16_16x16x32_bf16 = wmma<bf16_t, bf16_t, bf16_t, 16, 16, 32>;
using wmma_bf16_16x16x16_bf16_w64 = wmma<bf16_t, bf16_t, bf16_t, 16, 16, 16, 64>;
using wmma_bf16_16x16x32_bf16_w32 = wmma<bf16_t, bf16_t, bf16_t, 16, 16, 32, 32>;
using wmma_bf16_16x16x32_bf16_w64 = wmma<bf16_t, bf16_t, bf16_t, 16, 16, 32, 64>;
using wmma_f32_16x16x16_fp8_fp8 = wmma<fp8_t, fp8_t, float, 16, 16, 16>;
using wmma_f32_16x16x16_fp8_bf8 = wmma<fp8_t, bf8_t, float, 16, 16, 16>;
using wmma_f32_16x16x16_bf8_fp8 = wmma<bf8_t, fp8_t, float, 16, 16, 16>;
using wmma_f32_16x16x16_bf8_bf8 = wmma<bf8_t, bf8_t, float, 16, 16, 16>;
using wmma_f32_16x16x64_fp8_fp8 = wmma<fp8_t, fp8_t, float, 16, 16, 64>;
using wmma_f32_16x16x64_fp8_bf8 = wmma<fp8_t, bf8_t, float, 16, 16, 64>;
using wmma_f32_16x16x64_bf8_fp8 = wmma<bf8_t, fp8_t, float, 16, 16, 64>;
using wmma_f32_16x16x64_bf8_bf8 = wmma<bf8_t, bf8_t, float, 16, 16, 64>;
using wmma_f16_16x16x64_fp8_fp8 = wmma<fp8_t, fp8_t, fp16_t, 16, 16, 64>;
using wmma_f16_16x16x64_fp8_bf8 = wmma<fp8_t, bf8_t, fp16_t, 16, 16, 64>;
using wmma_f16_16x16x64_bf8_fp8 = wmma<bf8_t, fp8_t, fp16_t, 16, 16, 64>;
using wmma_f16_16x16x64_bf8_bf8 = wmma<bf8_t, bf8_t, fp16_t, 16, 16, 64>;
using wmma_f32_16x16x128_fp8_fp8 = wmma<fp8_t, fp8_t, float, 16, 16, 128>;
using wmma_f32_16x16x128_fp8_bf8 = wmma<fp8_t, bf8_t, float, 16, 16, 128>;
using wmma_f32_16x16x128_bf8_fp8 = wmma<bf8_t, fp8_t, float, 16, 16, 128>;
using wmma_f32_16x16x128_bf8_bf8 = wmma<bf8_t, bf8_t, float, 16, 16, 128>;
using wmma_f16_16x16x128_fp8_fp8 = wmma<fp8_t, fp8_t, fp16_t, 16, 16, 128>;
using wmma_f16_16x16x128_fp8_bf8 = wmma<fp8_t, bf8_t, fp16_t, 16, 16, 128>;
using wmma_f16_16x16x128_bf8_fp8 = wmma<bf8_t, fp8_t, fp16_t, 16, 16, 128>;
using wmma_f16_16x16x128_bf8_bf8 = wmma<bf8_t, bf8_t, fp16_t, 16, 16, 128>;
using wmma_scale_f32_16x16x128_fp8_fp8 = wmma_f32_16x16x128_fp8_fp8;
using wmma_scale_f32_16x16x128_fp4_fp4 = wmma<fp4_t, fp4_t, float, 16, 16, 128>;
using wmma_scale_f32_32x16x128_fp4_fp4 = wmma<fp4_t, fp4_t, float, 32, 16, 128>;

}  // namespace opus
