// C = A * B^T in bf16, for any sizes, on every arch that has matrix cores.
// Launch 8 waves for each BLOCK x BLOCK tile of C, with x across its columns and y down its rows.
#include <opus/hip_minimal.hpp>
#include <opus/tile.hpp>

namespace tiles = opus::tiles;
using opus::bf16_t;

constexpr int WAVES = 8, THREADS = WAVES * opus::get_warp_size();
constexpr int BLOCK = THREADS / 2, DEPTH = 64, STEP = 32;

using product = tiles::product<bf16_t, bf16_t, float, BLOCK, BLOCK, STEP, 2, 4>;
using panel = tiles::shared<bf16_t, BLOCK, DEPTH>;

// With room for only one stage in LDS, the next one waits in registers.
constexpr int STAGES = 4 * sizeof(panel) <= opus::get_smem_size() ? 2 : 1;
constexpr auto ROUTE = STAGES == 2 ? tiles::route::best : tiles::route::registers;

extern "C" __global__ __launch_bounds__(THREADS) void gemm(tiles::global<const bf16_t> a, tiles::global<const bf16_t> b,
                                                           tiles::global<bf16_t> c) {
    __shared__ panel a_lds[STAGES], b_lds[STAGES];
    const int row = opus::block_id_y() * BLOCK, column = opus::block_id_x() * BLOCK;

    tiles::land(tiles::fetch<WAVES>(a_lds[0], a.at(row, 0)), tiles::fetch<WAVES>(b_lds[0], b.at(column, 0)));
    opus::sync_threads();

    tiles::tile<float, product::c> sum{};
    int k = 0, now = 0;
    // Multiplies one stage while the next is fetched.
    const auto advance = [&](auto next_a, auto next_b) __attribute__((always_inline)) {
        const int next = now ^ (STAGES - 1);
        const auto fetch_a = tiles::fetch<WAVES, ROUTE>(a_lds[next], next_a);
        const auto fetch_b = tiles::fetch<WAVES, ROUTE>(b_lds[next], next_b);
#pragma unroll
        for (int step = 0; step < DEPTH / STEP; ++step) {
            const auto left = tiles::load<product::a>(a_lds[now].part<BLOCK, STEP>(0, step));
            const auto right = tiles::load<product::b>(b_lds[now].part<BLOCK, STEP>(0, step).transposed());
            tiles::finish_lds_loads();
            product::mma(sum, left, right);
        }
        if (STAGES == 1) opus::sync_threads();
        tiles::land(fetch_a, fetch_b);
        opus::sync_threads();
        k += DEPTH, now = next;
    };
    const int fast = opus::min(a.fast_columns<BLOCK>(), b.fast_columns<BLOCK>());
    while (k + 2 * DEPTH <= fast) advance(a.fast_at(row, k + DEPTH), b.fast_at(column, k + DEPTH));
    while (k < a.columns) advance(a.at(row, k + DEPTH), b.at(column, k + DEPTH));

    tiles::store(c.at(row, column), sum);
}
