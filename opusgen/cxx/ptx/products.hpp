// A * B from NVIDIA's fragments to NVIDIA's accumulator layout.
//
// With g = lane / 4 and t = lane % 4, register i of A holds row g + 8 * (i % 2), register i of B holds column g, and
// element i of the product is row g + 8 * (i / 2), column 2 * t + i % 2. A row of A or a column of B is 8 registers:
// two in each lane of a quad. A product is blind to the order of k, so no more need be known of them.
#pragma once
#include "ptx/conversions.hpp"
#include "ptx/shuffles.hpp"

namespace opus::impl::warp {

template <dtype_id Format> using sum_of = choose<formats[Format].exponent != 0, float, int>;
template <dtype_id Format> using product_of = lanes<sum_of<Format>, 4>;
template <dtype_id Format> inline constexpr int per_register = 32 / formats[Format].bits;

// Within the warp alone, on the vector ALU.
template <dtype_id Format> OPUS_D product_of<Format> product_by_lanes(const unsigned (&a)[4], const unsigned (&b)[2]) {
    using Sum = sum_of<Format>;
    constexpr int count = per_register<Format>;
    const unsigned lane = ptx::laneid();
    product_of<Format> sums{};
    lanes<unsigned, 3> now{a[0], a[1], b[0]}, next{a[2], a[3], b[1]};  // take turns, as indexing would need memory
    _Pragma("nounroll") for (int step = 0; step < 8; ++step) {
        const int t = step / 2;
        lanes<Sum, count> rows[2], columns[2];
        OPUS_UNROLL
        for (int i = 0; i < 2; ++i) {
            rows[i] = widened<Sum, Format, count>(warp::from(now[i], lane / 4 * 4 + t));
            columns[i] = widened<Sum, Format, count>(warp::from(now[2], lane % 4 * 8 + 4 * i + t));
        }
        OPUS_UNROLL
        for (int i = 0; i < 4 * count; ++i) {
            _Pragma("clang fp contract(off)");  // or clang 19 pairs them in RDNA3's dot product, which is inexact
            const Sum row = rows[i % 4 / 2][i / 4], column = columns[i % 2][i / 4];
            if constexpr (std::is_same_v<Sum, float>) sums[i % 4] = __builtin_fmaf(row, column, sums[i % 4]);
            else sums[i % 4] += row * column;
        }
        const auto used = now;
        now = next, next = used;
    }
    return sums;
}

// Whether the target has a 16 x 16 instruction for T whose K divides `K`, and which reads subnormals.
template <typename T, typename Sum, int K> constexpr bool has_cores() {
    const auto& found = mma::catalog::selected<T, T, Sum, 16, 16, K>;
    return found.which && found.available && !found.flushes_denormals;
}

// The warp_gemm for the first of some types that the target has, with K padded if need be; void if there is none.
template <typename Sum, int K, typename T = void, typename... Wider> constexpr auto cores_for() {
    if constexpr (__is_same(T, void)) return;
    else if constexpr (has_cores<T, Sum, K>()) return matrix::warp_gemm<T, T, Sum, 16, 16, K>{};
    else if constexpr (has_cores<T, Sum, 2 * K>()) return matrix::warp_gemm<T, T, Sum, 16, 16, 2 * K>{};
    else return cores_for<Sum, K, Wider...>();
}

// The line of 8 registers that the quad at lane `quad` of the wave holds, as the caller's share of an operand.
template <typename Gemm, dtype_id Format> OPUS_D auto line_from(int quad, unsigned first, unsigned second) {
    using operand = typename Gemm::a;
    constexpr int count = per_register<Format>, registers = 8 * operand::elements / Gemm::k;
    const int group = operand::at(lane_id(), 0).column / operand::elements;
    lanes<unsigned, operand::elements / count> words{};
    OPUS_UNROLL
    for (int i = 0; i < registers; ++i)
        words[i] = wave::shuffle(i % 2 ? second : first, quad + group * (registers / 2) + i / 2);
    return widened<typename operand::dtype, Format, operand::elements>(words);
}

// Each of two instructions multiplies 8 rows of A by the 8 columns of B, for both warps of a wave at once. The result
// is transposed: a lane holds a row of A in its low 3 bits and a warp in the fourth, and its slots are columns of B.
// These are dealt out so that the fourth bit picks the pair of slots that one PTX lane wants: that of the same warp,
// or in a wave of 32, that of the upper bit of t. Each register then crosses lanes once on its way out.
template <typename Gemm, dtype_id Format>
OPUS_D product_of<Format> product_on_cores(const unsigned (&a)[4], const unsigned (&b)[2]) {
    using result = typename Gemm::c;
    static_assert(result::at(15, 0).column == 15, "ptx::mma_sync expects a column of C in each of 16 lanes");
    constexpr int groups = wave_lanes / 16;
    const unsigned lane = lane_id();

    // A pair of columns is numbered t + 4 * warp.
    const matrix::place lands = result::find(0, Gemm::a::at(lane, 0).row, 0);
    const int pair = lands.lane / 16 + lands.slot / 2 % 2 * groups;
    const auto columns = line_from<Gemm, Format>(8 * pair + lands.slot % 2 * 4, b[0], b[1]);
    const int row_quad = Gemm::b::at(lane, 0).column * 4 % wave_lanes;

    const int wanted = lane % 4 + lane / 32 * 4, holder = lane % 32 / 4 + wanted / groups * 8 + wanted % groups * 16;
    product_of<Format> sums;
    OPUS_UNROLL
    for (int half = 0; half < 2; ++half) {
        const auto d =
            Gemm{}(columns, line_from<Gemm, Format>(row_quad, a[half], a[half + 2]), typename result::vtype{});
        sums[2 * half] = wave::shuffle(lane & 8 ? d[2] : d[0], holder);
        sums[2 * half + 1] = wave::shuffle(lane & 8 ? d[3] : d[1], holder);
    }
    return sums;
}

// `Types` are those in which the matrix cores may compute, best first.
template <dtype_id Format, typename... Types>
OPUS_INLINE OPUS_D product_of<Format> product(const unsigned (&a)[4], const unsigned (&b)[2]) {
    using Gemm = decltype(cores_for<sum_of<Format>, 8 * per_register<Format>, Types...>());
    OPUS_EXPECT(ptx::activemask() == ~0u, "ptx::mma_sync: all 32 lanes of a warp must make the call");
    if constexpr (__is_same(Gemm, void)) {
        return product_by_lanes<Format>(a, b);
    } else {
        // A matrix instruction reads and overwrites inactive lanes, so a warp without its neighbour cannot use one.
        if constexpr (wave_lanes == 64) {
            const bool alone = ~wave::active_lanes();
            OPUS_EXPECT(!OPUS_PTX_WHOLE_WAVES || !alone,
                        "ptx::mma_sync: under OPUS_PTX_WHOLE_WAVES, both warps of a wave must make the call together");
            if constexpr (!OPUS_PTX_WHOLE_WAVES) {
                if (__builtin_expect(alone, false)) return product_by_lanes<Format>(a, b);
            }
        }
        return product_on_cores<Gemm, Format>(a, b);
    }
}

}  // namespace opus::impl::warp
