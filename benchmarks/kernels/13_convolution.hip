// arch: gfx942 gfx950
// NHWC convolution with bias and ReLU6 as an implicit GEMM. A wave computes 32 output pixels for all of a tile's
// filters, which the workgroup shares through LDS. -DTENFOLD adds other windows, strides and tiles.
#include "opus/hip_minimal.hpp"
#include "opus/opus.hpp"

struct convolution_args {
    const void *image, *filters;  // [height][width][channel] and [filter][row][column][channel]
    const float* bias;
    void* out;                    // [out_height][out_width][filter]
    int height, width, channels, out_width, out_pixels, filter_count;
};

namespace {
using namespace opus;
constexpr int WAVES = 4, BLOCK = WAVES * 64, VEC = 8, STEP = 2 * VEC;  // channels a step: half a wave holds VEC

template <typename T, int R, int S, int STRIDE, int FILTERS> __device__ __forceinline__ void convolve(const convolution_args& p) {
    constexpr int TILES = FILTERS / 32, TAPS = R * S;
    __shared__ __align__(16) T staged[TAPS * FILTERS * STEP];
    const int tid = thread_id_x(), lane = tid % 64, half = lane / 32, filter0 = block_id_y() * FILTERS;
    const int pixel = (block_id_x() * WAVES + tid / 64) * 32 + lane % 32;
    const int top = pixel / p.out_width * STRIDE - R / 2, left = pixel % p.out_width * STRIDE - S / 2;

    auto g_image = make_gmem(static_cast<const T*>(p.image));
    auto g_filters = make_gmem(static_cast<const T*>(p.filters) + filter0 * TAPS * p.channels);
    auto s_filters = make_smem(staged);

    auto u_window = make_layout(make_tuple(number<R>{}, number<S>{}, 2_I, number<VEC>{}),
                                make_tuple(p.width * p.channels, p.channels, number<VEC>{}, 1_I), make_tuple(_, _, half, _));
    u_window += (top * p.width + left) * p.channels;
    auto inside = [&](auto r, auto s, auto) { return unsigned(top + r) < unsigned(p.height) && unsigned(left + s) < unsigned(p.width); };

    constexpr int COPY = FILTERS * STEP / BLOCK, COPIERS = STEP / COPY;
    constexpr auto copy_shape = make_tuple(number<TAPS>{}, number<FILTERS>{}, number<COPIERS>{}, number<COPY>{});
    const auto copier = make_tuple(_, tid / COPIERS, tid % COPIERS, _);
    const auto u_fetch = make_layout(copy_shape, make_tuple(p.channels, TAPS * p.channels, number<COPY>{}, 1_I), copier);
    const auto u_stage = make_layout_packed(copy_shape, copier);
    const auto u_read = make_layout_packed(make_tuple(number<TILES>{}, 32_I, 2_I, number<VEC>{}), make_tuple(_, lane % 32, half, _));

    auto mma = make_mfma<T, T, fp32_t>(32_I, 32_I, 8_I, mfma_adaptor_swap_ab{});
    array<fp32x16_t, TILES> acc;
    for (int channel = 0; channel < p.channels; channel += STEP) {
        const auto window = load_if<VEC>(g_image, inside, u_window + channel);
        store<COPY>(s_filters, load<COPY>(g_filters, u_fetch, channel), u_stage);
        s_waitcnt_lgkmcnt(0_I);
        sync_threads();
        static_for<TAPS>([&](auto tap) {
            const auto weights = load<VEC>(s_filters, u_read + tap * number<FILTERS * STEP>{});
            static_ford<TILES, 2>([&](auto tile, auto k) {
                constexpr int a = decltype(tap)::value * VEC + k.value * 4, b = tile.value * VEC + k.value * 4;
                acc[tile] = mma(slice(window, number<a>{}, number<a + 4>{}), slice(weights, number<b>{}, number<b + 4>{}), acc[tile]);
            });
        });
        s_waitcnt_lgkmcnt(0_I);
        sync_threads();
    }

    auto g_bias = make_gmem(p.bias + filter0);
    auto g_out = make_gmem(static_cast<T*>(p.out), p.out_pixels * p.filter_count * sizeof(T));
    const auto u_filter = make_layout_packed(make_tuple(4_I, 2_I, 4_I), make_tuple(_, half, _));
    static_for<TILES>([&](auto tile) {
        auto y = acc[tile] + load<4>(g_bias, u_filter, tile * 32);
        static_for<16>([&](auto i) { y[i.value] = med3(get<i.value>(y), 0.f, 6.f); });
        store<4>(g_out, cast<T>(y), u_filter + (pixel * p.filter_count + filter0 + tile * 32));
    });
}
}  // namespace

#define ENTRY(type, R, S, STRIDE, FILTERS)                                                                                     \
    extern "C" __global__ __launch_bounds__(BLOCK) void convolve_##type##_##R##_##S##_##STRIDE##_##FILTERS(convolution_args p) { \
        convolve<type##_t, R, S, STRIDE, FILTERS>(p);                                                                          \
    }
ENTRY(fp16, 3, 3, 1, 64)
#ifdef TENFOLD
ENTRY(fp16, 1, 1, 1, 128)
ENTRY(fp16, 1, 7, 1, 64)
ENTRY(fp16, 3, 3, 2, 128)
ENTRY(fp16, 5, 5, 2, 32)
ENTRY(bf16, 1, 3, 1, 128)
ENTRY(bf16, 3, 3, 1, 64)
ENTRY(bf16, 3, 3, 2, 32)
ENTRY(bf16, 5, 3, 1, 64)
ENTRY(bf16, 7, 1, 1, 128)
#endif
