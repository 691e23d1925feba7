// C = A * B^T in fp16, one wave for each 16 x 16 tile of C. The same source runs on every arch with matrix cores.
#include <opus/hip_minimal.hpp>
#include <opus/matrix.hpp>

using opus::fp16_t;
using gemm = opus::matrix::warp_gemm<fp16_t, fp16_t, float, 16, 16, 32>;

// Launch with a grid of (n / 16, m / 16) and one wave in each block. k is a multiple of 32.
extern "C" __global__ void warp_gemm(const fp16_t* a, const fp16_t* b, float* c, int n, int k) {
    const int lane = opus::lane_id(), row0 = opus::block_id_y() * gemm::m, column0 = opus::block_id_x() * gemm::n;
    gemm::c::vtype sum{};
    for (int k0 = 0; k0 < k; k0 += gemm::k) {
        const auto va = gemm::a::gather(lane, [&](int, int row, int kk) { return a[(row0 + row) * k + k0 + kk]; });
        const auto vb =
            gemm::b::gather(lane, [&](int, int kk, int column) { return b[(column0 + column) * k + k0 + kk]; });
        sum = gemm{}(va, vb, sum);
    }
    gemm::c::scatter(lane, sum, [&](int, int row, int column, float x) { c[(row0 + row) * n + column0 + column] = x; });
}
