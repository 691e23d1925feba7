// C = A * B^T in fp16 with fp32 sums. A workgroup of four waves stages tiles of A and B in LDS and multiplies them
// on the matrix cores. M and N must be multiples of TILE, and K of TILE_K.
// It is for the archs with mfma, whose waves have 64 lanes. warp_gemm.hip and tile_gemm.hip serve RDNA too.
#include <opus/hip_minimal.hpp>
#include <opus/opus.hpp>

#ifndef TILE
#define TILE 64
#endif

#if defined(__HIP_DEVICE_COMPILE__) && !OPUS_HAS_MFMA
#error "this example needs mfma, as on gfx908 to gfx950; for other archs, see warp_gemm.hip or tile_gemm.hip"
#endif

using namespace opus;

constexpr int TILE_K = 32;
constexpr int MFMA_MN = 16;
constexpr int WAVES_MN = 2;
constexpr int WAVE = 64;
constexpr int THREADS = WAVES_MN * WAVES_MN * WAVE;
constexpr int VEC = 8;                   // fp16 values in one 16-byte access
constexpr int PITCH = TILE_K + 2 * VEC;  // padded, so that the lanes which LDS serves together read different banks

// The elements of a TILE x TILE_K tile that one thread copies. `_` marks an axis that the thread walks itself.
template <typename Pitch> __device__ auto copy_layout(Pitch pitch, int thread) {
    constexpr int columns = TILE_K / VEC, rows = THREADS / columns;
    // Rows 0, 2, 1, 3 and so on, since at this pitch two neighbouring rows would be written to the same banks.
    const int turn = thread / columns, row = (turn & ~3) + turn % 2 * 2 + turn / 2 % 2;
    return make_layout(make_tuple(number<TILE / rows>{}, number<rows>{}, number<columns>{}, number<VEC>{}),
                       make_tuple(pitch * number<rows>{}, pitch, number<VEC>{}, 1_I),
                       make_tuple(_, row, thread % columns, _));
}

extern "C" __global__ __launch_bounds__(THREADS) void gemm(const fp16_t* a, const fp16_t* b, float* c, int n, int k) {
    __shared__ __align__(16) fp16_t a_tile[TILE * PITCH], b_tile[TILE * PITCH];
    const int thread = thread_id_x(), lane = thread % WAVE;
    const int wave_m = thread / WAVE / WAVES_MN, wave_n = thread / WAVE % WAVES_MN;
    const long row = block_id_y() * TILE, column = block_id_x() * TILE;

    auto global_a = make_gmem(a + row * k);
    auto global_b = make_gmem(b + column * k);
    auto global_c = make_gmem(c + row * n + column);
    auto shared_a = make_smem(a_tile);
    auto shared_b = make_smem(b_tile);

    constexpr int repeats = TILE / (WAVES_MN * MFMA_MN);
    auto mma = make_tiled_mma<fp16_t, fp16_t, fp32_t>(seq<repeats, repeats, 1>{}, seq<WAVES_MN, WAVES_MN, 1>{},
                                                      seq<MFMA_MN, MFMA_MN, TILE_K>{}, mfma_adaptor_swap_ab{});
    const int across = lane % MFMA_MN, along = lane / MFMA_MN;
    const auto tile_strides = make_tuple(number<PITCH>{}, 1_I);
    const auto a_fragment = partition_layout_a(mma, tile_strides, make_tuple(wave_m, across, 0_I, along));
    const auto b_fragment = partition_layout_b(mma, tile_strides, make_tuple(wave_n, across, 0_I, along));
    const auto c_fragment = partition_layout_c(mma, make_tuple(n, 1_I), make_tuple(wave_m, across, wave_n, along));
    const auto from = copy_layout(k, thread);
    const auto to = copy_layout(number<PITCH>{}, thread);

    decltype(mma)::vtype_c sums;
    clear(sums);
    for (int step = 0; step < k; step += TILE_K) {
        store<VEC>(shared_a, load<VEC>(global_a, from + step), to);
        store<VEC>(shared_b, load<VEC>(global_b, from + step), to);
        sync_threads();
        sums = mma(load<VEC>(shared_a, a_fragment), load<VEC>(shared_b, b_fragment), sums);
        sync_threads();
    }
    store<4>(global_c, sums, c_fragment);
}
