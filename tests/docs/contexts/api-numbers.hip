// archs: gfx942 gfx950
#include <opus/convert.hpp>

KERNEL casts(const fp32x32_t* in, float scale, unsigned random_bits, bf16x32_t* halves, fp32x32_t* floats,
             fp8x32_t* bytes) {
    // example
    static_assert(sizeof(q) == 16);
    *halves = h, *floats = y, *bytes = s;
}
