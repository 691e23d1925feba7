// mma.sync.aligned, with A by rows and B by columns: d = a * b + c. `d` may be `c`.
#pragma once

// 1: both warps of a wave of 64 always reach an mma together, so the code for a lone warp is left out.
#ifndef OPUS_PTX_WHOLE_WAVES
#define OPUS_PTX_WHOLE_WAVES 0
#endif

#include "ptx/math.hpp"
#include "ptx/products.hpp"

namespace opus::impl::warp {

// C is added where it lies, which saves moving it between lanes.
template <dtype_id Format, typename... Types>
OPUS_INLINE OPUS_D void float_mma(float (&d)[4], const unsigned (&a)[4], const unsigned (&b)[2], const float (&c)[4]) {
    const auto sums = product<Format, Types...>(a, b);
    OPUS_UNROLL for (int i = 0; i < 4; ++i) d[i] = canonical(sums[i] + c[i]);
}

}  // namespace opus::impl::warp

// These are templates so that an unused one is free.
namespace opus::ptx {

template <auto Format = impl::dtype::fp16_>
OPUS_INLINE OPUS_D void mma_sync_m16n8k16_f16(float (&d)[4], const unsigned (&a)[4], const unsigned (&b)[2],
                                              const float (&c)[4]) {
    impl::warp::float_mma<Format, fp16_t, float>(d, a, b, c);
}
template <auto Format = impl::dtype::bf16_>
OPUS_INLINE OPUS_D void mma_sync_m16n8k16_bf16(float (&d)[4], const unsigned (&a)[4], const unsigned (&b)[2],
                                               const float (&c)[4]) {
    impl::warp::float_mma<Format, bf16_t, float>(d, a, b, c);
}
template <auto Format = impl::warp::e4m3>
OPUS_INLINE OPUS_D void mma_sync_m16n8k32_e4m3(float (&d)[4], const unsigned (&a)[4], const unsigned (&b)[2],
                                               const float (&c)[4]) {
    impl::warp::float_mma<Format, impl::choose<OPUS_HAS_FP8_OCP, fp8_t, fp16_t>, fp16_t, float>(d, a, b, c);
}
template <auto Format = impl::dtype::i8_>
OPUS_INLINE OPUS_D void mma_sync_m16n8k32_s8(int (&d)[4], const unsigned (&a)[4], const unsigned (&b)[2],
                                             const int (&c)[4]) {
    const auto sums = impl::warp::product<Format, i8_t>(a, b);
    OPUS_UNROLL for (int i = 0; i < 4; ++i) d[i] = int(unsigned(sums[i]) + unsigned(c[i]));
}
template <auto Format = impl::dtype::i8_>
OPUS_INLINE OPUS_D void mma_sync_m16n8k32_s8_satfinite(int (&d)[4], const unsigned (&a)[4], const unsigned (&b)[2],
                                                       const int (&c)[4]) {
    const auto sums = impl::warp::product<Format, i8_t>(a, b);
    OPUS_UNROLL for (int i = 0; i < 4; ++i) d[i] = __builtin_elementwise_add_sat(sums[i], c[i]);
}

}  // namespace opus::ptx
