// arch: gfx950 gfx942
// Quantisation to 8 bits: SmoothQuant with a scale for each token, and blocks with one scale that are also written
// transposed, as fp8 training needs them. -DTENFOLD adds other types and sizes.
#include "opus/hip_minimal.hpp"
#include "opus/opus.hpp"

namespace {
using namespace opus;
constexpr int BLOCK = 256, WAVES = BLOCK / 64, VEC = 8;

// The scale that brings the workgroup's largest magnitude to the top of Q's range.
template <typename Q, typename V> __device__ __forceinline__ float scale_for(const V& x) {
    __shared__ __align__(16) float peaks[WAVES];
    auto s_peaks = make_smem(peaks);
    float peak = 1e-10f;
    static_for<size<V>()>([&](auto i) { peak = max(peak, __builtin_fabsf(x[i.value])); });
    static_for<6>([&](auto bit) { peak = max(peak, shfl(peak, lane_id() ^ (1 << bit))); });
    if (lane_id() == 0) store(s_peaks, peak, thread_id_x() / 64);
    s_waitcnt_lgkmcnt(0_I);
    sync_threads();
    const auto all = load<WAVES>(s_peaks, 0);
    static_for<WAVES>([&](auto w) { peak = max(peak, get<w.value>(all)); });
    return peak / finfo<Q>::max();
}

template <typename Q, typename V> __device__ __forceinline__ auto quantise(V x, float scale) {
    x *= 1.f / scale;
    if constexpr (is_same_v<Q, i8_t>) x = __builtin_elementwise_rint(x);
    return cast<Q>(x);
}

template <typename T, typename Q, int COLUMNS>
__device__ __forceinline__ void smooth(const T* in, const float* smoothing, Q* out, float* scales, int columns) {
    constexpr int REPEAT = COLUMNS / (BLOCK * VEC);
    auto g_in = make_gmem(in + (long)block_id_x() * columns, columns * sizeof(T));
    auto g_smoothing = make_gmem(smoothing, columns * sizeof(float));
    auto g_out = make_gmem(out + (long)block_id_x() * columns, columns * sizeof(Q));
    const auto u = make_layout_packed(make_tuple(number<REPEAT>{}, number<BLOCK>{}, number<VEC>{}), make_tuple(_, thread_id_x(), _));
    const auto u_wide = make_layout_packed(make_tuple(number<REPEAT>{}, number<BLOCK>{}, 2_I, 4_I), make_tuple(_, thread_id_x(), _, _));

    const auto x = cast<fp32_t>(load<VEC>(g_in, u)) * load<4>(g_smoothing, u_wide);
    const float scale = scale_for<Q>(x);
    store<VEC>(g_out, quantise<Q>(x, scale), u);
    if (thread_id_x() == 0) scales[block_id_x()] = scale;
}

template <typename T, typename Q, int BM, int BN>
__device__ __forceinline__ void blockwise(const T* in, Q* out, Q* transposed, float* scales, int rows, int columns) {
    constexpr int PITCH = BN + VEC, LANES_N = BN / VEC, LANES_M = BM / VEC;
    __shared__ __align__(16) Q staged[BM * PITCH];
    const int tid = thread_id_x(), row0 = block_id_y() * BM, col0 = block_id_x() * BN;
    auto g_in = make_gmem(in + (long)row0 * columns + col0);
    auto g_out = make_gmem(out + (long)row0 * columns + col0);
    auto g_transposed = make_gmem(transposed + (long)col0 * rows + row0);
    auto s_tile = make_smem(staged);

    // Deals a tile out in runs of VEC, with `lanes` threads side by side.
    auto deal = [&](auto lanes, auto row_stride, auto column_stride) {
        constexpr auto shape = make_tuple(number<BM * BN / (BLOCK * VEC)>{}, number<BLOCK / lanes.value>{}, lanes, number<VEC>{});
        constexpr auto dims = tuple<tuple<y_dim, p_dim>, tuple<p_dim, y_dim>>{};
        return make_layout(shape, unfold_x_stride(dims, shape, make_tuple(row_stride, column_stride)),
                           unfold_p_coord(dims, make_tuple(tid / lanes.value, tid % lanes.value)));
    };
    const auto u = deal(number<LANES_N>{}, columns, 1_I);
    const auto x = cast<fp32_t>(load<VEC>(g_in, u));
    const float scale = scale_for<Q>(x);
    const auto q = quantise<Q>(x, scale);
    store<VEC>(g_out, q, u);
    store<VEC>(s_tile, q, deal(number<LANES_N>{}, number<PITCH>{}, 1_I));
    s_waitcnt_lgkmcnt(0_I);
    sync_threads();
    store<VEC>(g_transposed, load<1>(s_tile, deal(number<LANES_M>{}, 1_I, number<PITCH>{})), deal(number<LANES_M>{}, rows, 1_I));
    if (tid == 0) scales[block_id_y() * (columns / BN) + block_id_x()] = scale;
}
}  // namespace

#define SMOOTH(from, to, COLUMNS)                                                                    \
    extern "C" __global__ __launch_bounds__(BLOCK) void smooth_##from##_##to##_##COLUMNS(            \
        const from##_t* in, const float* smoothing, to##_t* out, float* scales, int columns) {       \
        smooth<from##_t, to##_t, COLUMNS>(in, smoothing, out, scales, columns);                      \
    }
#define BLOCKWISE(from, BM, BN)                                                                      \
    extern "C" __global__ __launch_bounds__(BLOCK) void blockwise_##from##_##BM##_##BN(              \
        const from##_t* in, fp8_t* out, fp8_t* transposed, float* scales, int rows, int columns) {   \
        blockwise<from##_t, fp8_t, BM, BN>(in, out, transposed, scales, rows, columns);              \
    }
SMOOTH(bf16, i8, 4096)
BLOCKWISE(bf16, 64, 128)
#ifdef TENFOLD
SMOOTH(bf16, i8, 2048)
SMOOTH(bf16, i8, 8192)
SMOOTH(bf16, fp8, 2048)
SMOOTH(bf16, fp8, 4096)
SMOOTH(bf16, fp8, 8192)
SMOOTH(fp16, i8, 2048)
SMOOTH(fp16, i8, 4096)
SMOOTH(fp16, fp8, 4096)
SMOOTH(fp16, fp8, 6144)
BLOCKWISE(bf16, 32, 128)
BLOCKWISE(bf16, 64, 64)
BLOCKWISE(bf16, 128, 64)
BLOCKWISE(bf16, 128, 128)
BLOCKWISE(fp16, 32, 64)
BLOCKWISE(fp16, 32, 256)
BLOCKWISE(fp16, 64, 64)
BLOCKWISE(fp16, 64, 128)
BLOCKWISE(fp16, 128, 128)
#endif
