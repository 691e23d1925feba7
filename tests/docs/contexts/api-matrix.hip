// archs: gfx942 gfx950
#include <opus/matrix.hpp>

KERNEL one_shape(bf16x8_t a, bf16x8_t b, fp32x4_t c, fp32x4_t* out) {
    // example
    *out = d;
}

KERNEL tiled(const fp16_t* pa, const fp16_t* pb, float* pc, int lda, int ldb, int ldc, int wave_m, int wave_n) {
    auto g_a = make_gmem(pa), g_b = make_gmem(pb);
    auto g_c = make_gmem(pc);
    const int lane = lane_id();
    // example
}

KERNEL sub_byte(const fp4_t* rows, int lane, vector_t<fp4_t, 64>* out) {
#if OPUS_HAS_MFMA_SCALE
    // example
    *out = a;
#endif
}

KERNEL selected(const fp16_t* pa, const fp16_t* pb, float* pc, int lda, int ldb, int ldc, int lane) {
    // example
}

KERNEL sparse(const fp16_t* dense, int lda, int lane, fp16x8_t b, fp32x4_t c, fp32x4_t* out) {
    // example
    *out = c;
}
