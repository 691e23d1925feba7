// arch: gfx950 gfx942
// First stage of a mixture of experts: gather a tile of routed tokens, multiply by one expert's gate and up weights,
// apply SwiGLU and the routing weight, and scatter the rows. -DTENFOLD adds the tile shapes that a tuner would try.
#include "opus/hip_minimal.hpp"
#include "opus/opus.hpp"

struct moe_args {
    const void *tokens, *weights;   // [token][k] and [expert][gate, up][n][k]
    const int *routes, *experts;    // token * top_k + choice, sorted by expert and padded with route_count; one expert a tile
    const float* route_weights;
    void* out;                      // [route][n]
    int route_count, top_k, n, k;
};

namespace {
using namespace opus;
constexpr int WAVES = 4, BLOCK = WAVES * 64, VEC = 8;

template <typename T, int BM, int BN, int BK> __device__ __forceinline__ void gate_up(const moe_args& p) {
    constexpr int PITCH = BK + VEC, LANES_K = BK / VEC, ROWS = BLOCK / LANES_K, GATHERS = BM / ROWS;
    constexpr int EM = BM / 16, EN = BN / (16 * WAVES);
    __shared__ __align__(16) T staged[BM * PITCH];
    const int tid = thread_id_x(), lane = tid % 64, wave = __builtin_amdgcn_readfirstlane(tid / 64);
    const int col0 = block_id_x() * BN, expert = p.experts[block_id_y()];

    auto g_routes = make_gmem(p.routes + block_id_y() * BM);
    auto g_tokens = make_gmem(static_cast<const T*>(p.tokens), p.route_count / p.top_k * p.k * sizeof(T));
    auto g_weights = make_gmem(static_cast<const T*>(p.weights) + (2L * expert * p.n + col0) * p.k);
    auto s_tokens = make_smem(staged);

    const auto gathered = load<1>(g_routes, make_layout_packed(make_tuple(number<GATHERS>{}, number<ROWS>{}), make_tuple(_, tid / LANES_K)));
    array<int, GATHERS> starts;
    static_for<GATHERS>([&](auto i) { starts[i] = gathered[i.value] / p.top_k * p.k + tid % LANES_K * VEC; });
    const auto u_stage = make_layout(make_tuple(number<GATHERS>{}, number<ROWS>{}, number<LANES_K>{}, number<VEC>{}),
                                     make_tuple(number<ROWS * PITCH>{}, number<PITCH>{}, number<VEC>{}, 1_I),
                                     make_tuple(_, tid / LANES_K, tid % LANES_K, _));

    auto mma = make_tiled_mma<T, T, fp32_t>(seq<EM, EN, BK / 32>{}, seq<1, WAVES, 1>{}, seq<16, 16, 32>{}, mfma_adaptor_swap_ab{});
    const auto u_a = partition_layout_a<VEC>(mma, make_tuple(number<PITCH>{}, 1_I), make_tuple(0_I, lane % mma.grpm_a, 0_I, lane / mma.grpm_a));
    auto u_b = partition_layout_b<VEC>(mma, make_tuple(p.k, 1_I), make_tuple(wave, lane % mma.grpn_b, 0_I, lane / mma.grpn_b));

    typename decltype(mma)::vtype_c gate, up;
    clear(gate);
    clear(up);
    for (int k0 = 0; k0 < p.k; k0 += BK, u_b += BK) {
        vector_t<T, GATHERS * VEC> rows;
        static_for<GATHERS>([&](auto i) { set_slice(rows, load<VEC>(g_tokens, starts[i], k0), i * number<VEC>{}, (i + 1_I) * number<VEC>{}); });
        const auto w_gate = load<VEC>(g_weights, u_b), w_up = load<VEC>(g_weights, u_b, p.n * p.k);
        store<VEC>(s_tokens, rows, u_stage);
        s_waitcnt_lgkmcnt(0_I);
        sync_threads();
        const auto a = load<VEC>(s_tokens, u_a);
        gate = mma(a, w_gate, gate);
        up = mma(a, w_up, up);
        s_waitcnt_lgkmcnt(0_I);
        sync_threads();
    }

    // A padding route lies past the end of both buffers, so it reads zero and writes nothing.
    auto g_route_weights = make_gmem(p.route_weights, p.route_count * sizeof(float));
    auto g_out = make_gmem(static_cast<T*>(p.out), p.route_count * p.n * sizeof(T));
    const auto u_out = make_layout_packed(make_tuple(number<EN>{}, number<WAVES>{}, 4_I, 4_I), make_tuple(_, wave, lane / 16, _));
    static_for<EM>([&](auto m) {
        using From = number<m.value * EN * 4>;
        using To = number<(m.value + 1) * EN * 4>;
        const int route = load(g_routes, m * 16 + lane % 16)[0];
        auto y = slice(gate, From{}, To{});
        static_for<EN * 4>([&](auto i) { y[i.value] *= __builtin_amdgcn_rcpf(1.f + __builtin_amdgcn_exp2f(-1.44269504f * y[i.value])); });
        store<4>(g_out, cast<T>(y * slice(up, From{}, To{}) * load(g_route_weights, route)[0]), u_out + (route * p.n + col0));
    });
}
}  // namespace

#define ENTRY(type, BM, BN, BK)                                                                  \
    extern "C" __global__ __launch_bounds__(BLOCK) void moe_##type##_##BM##_##BN##_##BK(moe_args p) { \
        gate_up<type##_t, BM, BN, BK>(p);                                                        \
    }
ENTRY(bf16, 64, 128, 64)
#ifdef TENFOLD
ENTRY(bf16, 16, 64, 128)
ENTRY(bf16, 32, 128, 128)
ENTRY(bf16, 64, 256, 32)
ENTRY(bf16, 128, 128, 64)
ENTRY(fp16, 16, 128, 256)
ENTRY(fp16, 32, 256, 64)
ENTRY(fp16, 64, 64, 128)
ENTRY(fp16, 64, 128, 64)
ENTRY(fp16, 128, 64, 32)
#endif
