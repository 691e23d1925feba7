// arch: gfx950 gfx1201
// One decode step of grouped-query attention over a paged KV cache, with an online softmax. A workgroup serves one
// sequence and one KV head. -DTENFOLD adds other cache types, head sizes and group sizes.
#include "opus/hip_minimal.hpp"
#include "opus/opus.hpp"

struct decode_args {
    const opus::fp16_t* q;       // [sequence][kv head][group][d]
    const void *k, *v;           // [page][token][kv head][d]
    const int *pages, *lengths;  // [sequence][max_pages] and [sequence]
    opus::fp16_t* out;
    int kv_heads, max_pages;
    float scale_log2;
};

namespace {
using namespace opus;
constexpr int BLOCK = 128, PAGE = 32, VEC = 8;

template <int LANES> __device__ __forceinline__ float sum_lanes(float x) {
    x += mov_dpp(x, number<0xb1>{});                             // quad_perm [1,0,3,2]
    x += mov_dpp(x, number<0x4e>{});                             // quad_perm [2,3,0,1]
    x += mov_dpp(x, number<0x141>{});                            // row_half_mirror
    if constexpr (LANES > 8) x += mov_dpp(x, number<0x140>{});   // row_mirror
    if constexpr (LANES > 16) x += shfl(x, lane_id() ^ 16);
    return x;
}

template <typename KV, int D, int GROUP> __device__ __forceinline__ void decode(const decode_args& p) {
    // A team of lanes holds one token's row, and keeps its own softmax until the end.
    constexpr int LANES = D / VEC, TEAMS = BLOCK / LANES, TOKENS = PAGE / TEAMS;
    __shared__ __align__(32) float partial[TEAMS * GROUP * D], statistics[TEAMS * GROUP * 2];
    const int team = thread_id_x() / LANES, column = thread_id_x() % LANES;
    const int sequence = block_id_y(), head = block_id_x(), length = p.lengths[sequence], token_stride = p.kv_heads * D;
    const int first = (sequence * p.kv_heads + head) * GROUP * D;

    auto g_q = make_gmem(p.q + first);
    const auto u_q = make_layout_packed(make_tuple(number<GROUP>{}, number<LANES>{}, number<VEC>{}), make_tuple(_, column, _));
    const auto q = cast<fp32_t>(load<VEC>(g_q, u_q)) * p.scale_log2;

    constexpr auto shape = make_tuple(number<TOKENS>{}, number<TEAMS>{}, number<LANES>{}, number<VEC>{});
    constexpr auto dims = tuple<tuple<y_dim, p_dim>, tuple<p_dim, y_dim>>{};
    const auto u_kv = make_layout(shape, unfold_x_stride(dims, shape, make_tuple(token_stride, 1_I)), unfold_p_coord(dims, make_tuple(team, column)));
    auto row = [](const auto& tile, auto i) { return slice(tile, i * number<VEC>{}, (i + 1_I) * number<VEC>{}); };

    array<fp32x8_t, GROUP> acc;
    array<float, GROUP> peak, total;
    peak.fill(-1e30f);
    for (int page = 0; page * PAGE < length; ++page) {
        const long start = (long)p.pages[sequence * p.max_pages + page] * PAGE * token_stride + head * D;
        auto g_k = make_gmem(static_cast<const KV*>(p.k) + start);
        auto g_v = make_gmem(static_cast<const KV*>(p.v) + start);
        auto live = [&](auto t, auto...) { return page * PAGE + t * TEAMS + team < length; };
        const auto k = cast<fp32_t>(load<VEC>(g_k, u_kv));
        const auto v = cast<fp32_t>(load_if<VEC>(g_v, live, u_kv));

        static_for<GROUP>([&](auto g) {
            array<float, TOKENS> scores;
            float next_peak = peak[g];
            static_for<TOKENS>([&](auto t) {
                const auto products = row(q, g) * row(k, t);
                const auto folded = slice(products, 4_I) + slice(products, 4_I, 8_I);
                const float score = sum_lanes<LANES>(folded[0] + folded[1] + folded[2] + folded[3]);
                scores[t] = live(t) ? score : -numeric_limits<float>::infinity();
                next_peak = max(next_peak, scores[t]);
            });
            const float decay = __builtin_amdgcn_exp2f(peak[g] - next_peak);
            peak[g] = next_peak;
            total[g] *= decay;
            acc[g] *= decay;
            static_for<TOKENS>([&](auto t) {
                const float weight = __builtin_amdgcn_exp2f(scores[t] - next_peak);
                total[g] += weight;
                acc[g] += weight * row(v, t);
            });
        });
    }

    auto s_partial = make_smem(partial);
    auto s_statistics = make_smem(statistics);
    static_for<GROUP>([&](auto g) {
        store<VEC>(s_partial, acc[g], team * GROUP * D + u_q(g, 0_I));
        if (column == 0) store<2>(s_statistics, make_vector(peak[g], total[g]), (team * GROUP + g) * 2);
    });
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    sync_threads();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");

    auto g_out = make_gmem(p.out + first);
    for (int at = thread_id_x(); at < GROUP * D / 2; at += BLOCK) {
        const auto pairs = load<2>(s_partial, make_layout_packed(make_tuple(number<TEAMS>{}, number<GROUP * D / 2>{}, 2_I), make_tuple(_, at, _)));
        const auto stats = load<2>(s_statistics, make_layout_packed(make_tuple(number<TEAMS>{}, number<GROUP>{}, 2_I), make_tuple(_, at / (D / 2), _)));
        float top = stats[0], sum = 0.f;
        fp32x2_t merged = 0.f;
        static_for<TEAMS>([&](auto t) { top = max(top, get<2 * t.value>(stats)); });
        static_for<TEAMS>([&](auto t) {
            const float weight = __builtin_amdgcn_exp2f(get<2 * t.value>(stats) - top);
            sum += weight * get<2 * t.value + 1>(stats);
            merged += weight * slice(pairs, t * 2_I, t * 2_I + 2_I);
        });
        store<2>(g_out, cast<fp16_t>(merged * __builtin_amdgcn_rcpf(sum)), at * 2);
    }
}
}  // namespace

#define ENTRY(type, D, GROUP)                                                                          \
    extern "C" __global__ __launch_bounds__(BLOCK) void decode_##type##_##D##_##GROUP(decode_args p) { \
        decode<type##_t, D, GROUP>(p);                                                                 \
    }
ENTRY(fp8, 128, 4)
#ifdef TENFOLD
ENTRY(fp8, 64, 8)
ENTRY(fp8, 128, 8)
ENTRY(fp8, 256, 2)
ENTRY(bf16, 64, 4)
ENTRY(bf16, 128, 4)
ENTRY(bf16, 256, 1)
ENTRY(fp16, 64, 2)
ENTRY(fp16, 128, 8)
ENTRY(fp16, 256, 2)
#endif
