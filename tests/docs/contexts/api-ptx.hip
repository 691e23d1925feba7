// archs: gfx942
#include <opus/ptx.hpp>

KERNEL product(float* out, int lane) {
    __shared__ fp16_t tile_a[16][16], tile_b[16][8];
    // example
    out[lane] = d[0];
}
