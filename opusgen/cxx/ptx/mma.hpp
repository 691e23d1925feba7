// mma.sync.aligned, with A by rows and B by columns: d = a * b + c. `d` may be `c`.
#pragma once

// 1: both warps of a wave of 64 always reach an mma together, so the code for a lone warp is left out.
#ifndef OPUS_PTX_WHOLE_WAVES
#define OPUS_PTX_WHOLE_WAVES 0
#endif

#include "ptx/math.hpp"
#include "ptx/products.hpp"

namespace opus::ptx {

// C is added where it lies, which saves moving it between lanes. These are templates so that an unused one is free.
#define OPUS_MMA(name, Sum, sum, format, ...)                                                                    \
    template <impl::dtype_id Format = format>                                                                    \
    OPUS_INLINE OPUS_D void name(Sum(&d)[4], const unsigned (&a)[4], const unsigned (&b)[2], const Sum(&c)[4]) { \
        const auto product = impl::warp::product<Format, __VA_ARGS__>(a, b);                                     \
        OPUS_UNROLL for (int i = 0; i < 4; ++i) d[i] = sum;                                                      \
    }
#define OPUS_FLOAT_MMA(name, ...) OPUS_MMA(name, float, impl::warp::canonical(product[i] + c[i]), __VA_ARGS__)
OPUS_FLOAT_MMA(mma_sync_m16n8k16_f16, impl::dtype::fp16_, fp16_t, float)
OPUS_FLOAT_MMA(mma_sync_m16n8k16_bf16, impl::dtype::bf16_, bf16_t, float)
OPUS_FLOAT_MMA(mma_sync_m16n8k32_e4m3, impl::warp::e4m3, impl::choose<OPUS_HAS_FP8_OCP, fp8_t, fp16_t>, fp16_t, float)
OPUS_MMA(mma_sync_m16n8k32_s8, int, int(unsigned(product[i]) + unsigned(c[i])), impl::dtype::i8_, i8_t)
OPUS_MMA(mma_sync_m16n8k32_s8_satfinite, int, __builtin_elementwise_add_sat(product[i], c[i]), impl::dtype::i8_, i8_t)
#undef OPUS_FLOAT_MMA
#undef OPUS_MMA

}  // namespace opus::ptx
