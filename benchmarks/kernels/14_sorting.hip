// arch: gfx942 gfx1250
// Bitonic argsort of one row a workgroup, largest first, as a top-k router needs it. Partners meet in registers, by
// DPP, by shuffle or through LDS, as their distance allows. -DTENFOLD adds other key types and row lengths.
#include "opus/hip_minimal.hpp"
#include "opus/opus.hpp"

namespace {
using namespace opus;
constexpr int WAVE = get_warp_size();

constexpr int log2_of(int n) { return n > 1 ? 1 + log2_of(n / 2) : 0; }

__device__ __forceinline__ void barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    sync_threads();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// The values of the thread whose id differs in the bit DISTANCE.
template <int DISTANCE, typename V> __device__ __forceinline__ V from_partner(const V& mine, void* scratch) {
    using T = get_value_t<V>;
    constexpr int N = size<V>();
    V theirs;
    if constexpr (DISTANCE >= WAVE) {
        auto s = make_smem(static_cast<T*>(scratch));
        store<N>(s, mine, thread_id_x() * N);
        barrier();
        theirs = load<N>(s, (thread_id_x() ^ DISTANCE) * N);
        barrier();
    } else {
        static_for<N>([&](auto i) {
            if constexpr (DISTANCE <= 2) theirs[i.value] = mov_dpp(get<i.value>(mine), number<DISTANCE == 1 ? 0xb1 : 0x4e>{});
            else theirs[i.value] = shfl(get<i.value>(mine), lane_id() ^ DISTANCE);
        });
    }
    return theirs;
}

template <typename T, typename Key, int THREADS, int ITEMS>
__device__ __forceinline__ void argsort(const T* in, int* order, int columns) {
    __shared__ __align__(32) int scratch[THREADS * ITEMS];
    const int tid = thread_id_x();
    const auto u = make_layout_packed(make_tuple(number<THREADS>{}, number<ITEMS>{}), make_tuple(tid, _));
    auto g_in = make_gmem(in + block_id_x() * columns);
    auto g_order = make_gmem(order + block_id_x() * columns);
    auto in_row = [&](auto i) { return u(i) < columns; };

    const auto loaded = load_if<1>(g_in, in_row, u);
    vector_t<Key, ITEMS> keys;
    vector_t<int, ITEMS> ids;
    if constexpr (is_same_v<T, Key>) keys = loaded;
    else keys = cast<Key>(loaded);
    static_for<ITEMS>([&](auto i) {
        ids[i.value] = u(i);
        if (!in_row(i)) keys[i.value] = numeric_limits<Key>::lowest();
    });

    auto before = [](Key a, int a_id, Key b, int b_id) { return (a > b) | ((a == b) & (a_id < b_id)); };
    static_for([&](auto stage) {
        static_for<stage.value>([&](auto step) {
            constexpr int run = 1 << decltype(stage)::value, distance = run >> (step.value + 1);
            if constexpr (distance >= ITEMS) {
                const auto other_keys = from_partner<distance / ITEMS>(keys, scratch);
                const auto other_ids = from_partner<distance / ITEMS>(ids, scratch);
                const bool wants_first = !(tid * ITEMS & distance) == !(tid * ITEMS & run);
                static_for<ITEMS>([&](auto i) {
                    if (before(keys[i.value], ids[i.value], other_keys[i.value], other_ids[i.value]) == wants_first) return;
                    keys[i.value] = other_keys[i.value];
                    ids[i.value] = other_ids[i.value];
                });
            } else {
                static_ford<ITEMS / (2 * distance), distance>([&](auto group, auto offset) {
                    constexpr int low = group.value * 2 * distance + offset.value, high = low + distance;
                    const auto [a, a_id, b, b_id] = make_tuple(get<low>(keys), get<low>(ids), get<high>(keys), get<high>(ids));
                    if (before(a, a_id, b, b_id) == !((tid * ITEMS + low) & run)) return;
                    keys[low] = b, ids[low] = b_id;
                    keys[high] = a, ids[high] = a_id;
                });
            }
        });
    }, 1_I, number<log2_of(THREADS * ITEMS) + 1>{});
    store_if<1>(g_order, in_row, ids, u);
}
}  // namespace

#define ENTRY(type, key, THREADS, ITEMS)                                                                                            \
    extern "C" __global__ __launch_bounds__(THREADS) void argsort_##type##_##THREADS##_##ITEMS(const type##_t* in, int* order, int columns) { \
        argsort<type##_t, key##_t, THREADS, ITEMS>(in, order, columns);                                                             \
    }
ENTRY(bf16, fp32, 128, 2)
#ifdef TENFOLD
ENTRY(bf16, fp32, 64, 2)
ENTRY(fp16, fp32, 64, 4)
ENTRY(fp16, fp32, 256, 1)
ENTRY(fp32, fp32, 64, 1)
ENTRY(fp32, fp32, 128, 4)
ENTRY(fp32, fp32, 256, 2)
ENTRY(i32, i32, 64, 2)
ENTRY(i32, i32, 128, 1)
ENTRY(u32, u32, 128, 2)
#endif
