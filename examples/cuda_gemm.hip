// A CUDA tensor-core GEMM, ported line for line. Each line that changed has its CUDA form above it.
//
// C (M x N) = A (M x K) * B (K x N), all by rows. M and N are multiples of 64 and K of 32.
// Launch N / 64 by M / 64 blocks of 128 threads: four warps, each with 32 x 32 of C.
#include <opus/hip_minimal.hpp>
#include <opus/ptx.hpp>

namespace ptx = opus::ptx;
using half = opus::fp16_t;
using chunk = opus::u32x4_t;  // uint4

constexpr int TILE = 64, TILE_K = 32, PAD = 8;

extern "C" __global__ __launch_bounds__(128) void gemm(const half* A, const half* B, float* C, int N, int K) {
    __shared__ __align__(16) half tile_a[TILE][TILE_K + PAD];
    __shared__ __align__(16) half tile_b[TILE_K][TILE + PAD];

    // const int tid = threadIdx.x, block_m = blockIdx.y * TILE, block_n = blockIdx.x * TILE;
    const int tid = ptx::tid().x, block_m = ptx::ctaid().y * TILE, block_n = ptx::ctaid().x * TILE;
    const int lane = tid % 32, warp = tid / 32;
    const int warp_m = warp / 2 * 32, warp_n = warp % 2 * 32;
    // Neighbouring threads copy rows that are 4 or 8 apart, since those lie in different banks.
    const int row_a = tid / 64 * 16 + (tid & 12) + tid / 16 % 4, row_b = (tid & 8) + tid / 16;
    float acc[2][4][4] = {};

    for (int k0 = 0; k0 < K; k0 += TILE_K) {
        for (int m = row_a, k = row_b; m < TILE; m += 32, k += 16) {
            *(chunk*)&tile_a[m][tid % 4 * 8] = *(const chunk*)&A[(block_m + m) * K + k0 + tid % 4 * 8];
            *(chunk*)&tile_b[k][tid % 8 * 8] = *(const chunk*)&B[(k0 + k) * N + block_n + tid % 8 * 8];
        }
        // __syncthreads();
        ptx::bar_sync(0);

        for (int k = 0; k < TILE_K; k += 16) {
            unsigned a[2][4], b[4][2];
#pragma unroll
            for (int m = 0; m < 2; ++m) {
                // unsigned address = __cvta_generic_to_shared(&tile_a[warp_m + m * 16 + lane % 16][k + lane / 16 * 8]);
                unsigned address = ptx::cvta_to_shared(&tile_a[warp_m + m * 16 + lane % 16][k + lane / 16 * 8]);
                // asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                //              : "=r"(a[m][0]), "=r"(a[m][1]), "=r"(a[m][2]), "=r"(a[m][3]) : "r"(address));
                ptx::ldmatrix(a[m][0], a[m][1], a[m][2], a[m][3], address);
            }
#pragma unroll
            for (int n = 0; n < 4; ++n) {
                // unsigned address = __cvta_generic_to_shared(&tile_b[k + lane % 16][warp_n + n * 8]);
                unsigned address = ptx::cvta_to_shared(&tile_b[k + lane % 16][warp_n + n * 8]);
                // asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                //              : "=r"(b[n][0]), "=r"(b[n][1]) : "r"(address));
                ptx::ldmatrix_trans(b[n][0], b[n][1], address);
            }
#pragma unroll
            for (int m = 0; m < 2; ++m) {
#pragma unroll
                for (int n = 0; n < 4; ++n) {
                    float (&d)[4] = acc[m][n];
                    // asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                    //              "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                    //              : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                    //              : "r"(a[m][0]), "r"(a[m][1]), "r"(a[m][2]), "r"(a[m][3]),
                    //                "r"(b[n][0]), "r"(b[n][1]));
                    ptx::mma_sync_m16n8k16_f16(d, a[m], b[n], d);
                }
            }
        }
        // __syncthreads();
        ptx::bar_sync(0);
    }

#pragma unroll
    for (int m = 0; m < 2; ++m) {
#pragma unroll
        for (int n = 0; n < 4; ++n) {
            float* corner = &C[(block_m + warp_m + m * 16 + lane / 4) * N + block_n + warp_n + n * 8 + lane % 4 * 2];
            corner[0] = acc[m][n][0], corner[1] = acc[m][n][1];
            corner[8 * N] = acc[m][n][2], corner[8 * N + 1] = acc[m][n][3];
        }
    }
}
