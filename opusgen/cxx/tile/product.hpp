// Matrix products of tiles. The selector's instruction gives the layouts their low bits; slots and waves add the rest.
#pragma once
#include "tile/buffers.hpp"

namespace opus::tiles {

// Options of a product, to be joined by |.
using matrix::scale_16;
using matrix::scale_32;
using matrix::single_rate;
inline constexpr unsigned packed_scales = 1 << 10;  // instructions share a register of scales, and each picks its own
inline constexpr unsigned row_major_b = 1 << 9;     // B comes from memory in which n runs fastest
inline constexpr unsigned chained = 1 << 8;         // orders k so that an accumulator retiles into A where it lies

namespace detail {

inline constexpr int k_axis = matrix::bits::k0;

// A new index for each bit of one axis. A product is blind to an order that both of its sides share.
struct renumbering {
    int index[16];
};

inline constexpr renumbering unchanged{{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}};

// The accumulator's slots come first, so that a thread holds neighbours in a row of C. To hold neighbours in a row of
// B too, some bits that count instructions go before them.
constexpr renumbering n_order(const bit_layout& c, int repeat_bits = 0) {
    renumbering order = unchanged;
    for (int i = 0; i < repeat_bits; ++i) order.index[__builtin_popcount(positions(c, column_axis)) + i] = i;
    for (int i = 0, next = repeat_bits; i < c.size; ++i) {
        const int b = c.at[(c.lane_bits + i) % c.size];
        if ((b & ~15) == column_axis) order.index[b & 15] = next++;
    }
    return order;
}

// Lanes take the bits of k above one access, or those that they have in an accumulator. Slots take the others.
constexpr renumbering k_order(const bit_layout& a, const bit_layout& c, int run_bits, bool keep, bool chain) {
    renumbering order = unchanged;
    if (keep) return order;
    const unsigned in_a = positions(a, k_axis), in_lanes = in_a & ((1 << a.lane_bits) - 1);
    chain = chain && !(in_lanes & ~positions(c, column_axis));
    unsigned taken = 0;
    for (int i = 0, next = least(run_bits, __builtin_popcount(in_a - in_lanes)); i < a.size; ++i) {
        if (!(in_a >> i & 1)) continue;
        const int index = i >= a.lane_bits ? __builtin_ctz(~taken) : chain ? n_order(c).index[c.at[i] & 15] : next++;
        taken |= 1 << (order.index[a.at[i] & 15] = index);
    }
    return order;
}

struct product_shape {
    int side, m, n, waves_m, waves_n;
    renumbering n_bits, k_bits;
};

// An operand of one instruction, extended over the workgroup. Its rows are m or k, and its columns k or n.
constexpr bit_layout extended(const bit_layout& own, const product_shape& shape, bool has_m, bool has_n) {
    const auto renamed = [&](int b) {
        if ((b & ~15) == column_axis) return column_axis + shape.n_bits.index[b & 15];
        if ((b & ~15) == k_axis) return (has_m ? column_axis : row_axis) + shape.k_bits.index[b & 15];
        return (b & ~15) == row_axis ? b : copy;
    };
    const int low = log2(shape.side), m_end = log2(shape.m / shape.waves_m), n_end = log2(shape.n / shape.waves_n);
    bit_layout layout{own.lane_bits + log2(shape.waves_m * shape.waves_n), 0, {}};
    for (int i = 0; i < own.lane_bits; ++i) append(layout, renamed(own.at[i]));
    for (int i = n_end; i < log2(shape.n); ++i) append(layout, has_n ? column_axis + i : copy);
    for (int i = m_end; i < log2(shape.m); ++i) append(layout, has_m ? row_axis + i : copy);
    for (int i = own.lane_bits; i < own.size; ++i)
        if (const int b = renamed(own.at[i]); b != copy) append(layout, b);
    for (int i = low; has_n && i < n_end; ++i) append(layout, renamed(column_axis + i));
    for (int i = low; has_m && i < m_end; ++i) append(layout, row_axis + i);
    return layout;
}

// An operand that starts at this byte of a tile. Its vector may be larger than its data.
template <typename Operand> OPUS_TILE_D auto leading(const void* cells, int first) {
    typename Operand::vtype value{};
    __builtin_memcpy(&value, static_cast<const char*>(cells) + first, Operand::bytes);
    return value;
}

// The slots of scales end in the bits that count steps of k, then those that count repeats. The first of the repeats
// moves ahead of the steps, as in shuffled memory. Where lanes hold the sets, they then take the first of these bits.
constexpr bit_layout packing(const bit_layout& plain, int repeat_bits, int step_bits, int set_lanes) {
    const int first = plain.size - repeat_bits - step_bits;
    bit_layout layout = plain;
    for (int i = 0; repeat_bits && i <= step_bits; ++i)
        layout.at[first + i] = plain.at[first + (i + step_bits) % (step_bits + 1)];
    for (; set_lanes && first < layout.size; set_lanes &= set_lanes - 1) {
        layout.at[__builtin_ctz(set_lanes)] = layout.at[first];
        for (int i = first + 1; i < layout.size; ++i) layout.at[i - 1] = layout.at[i];
        --layout.size;
    }
    return layout;
}

// Where each instruction finds its scales: in which word of the tile, and in which of that word's sets.
template <typename Own, typename Plain, int repeats, int steps, bool packed> struct scale_plan {
    static constexpr int set_lanes = positions(Own::layout::value, bits::set0) % impl::wave_lanes;
    using layout =
        impl::choose<packed, typename derived<packing, Plain, log2(repeats), log2(steps), set_lanes>::type, Plain>;
    static constexpr int sets = packed ? least(Own::sets, repeats* steps) : 1;

    static constexpr int number(int repeat, int step) {
        constexpr int ahead = packed && repeats > 1 ? 2 : 1;
        return (repeat / ahead * steps + step) * ahead + repeat % ahead;
    }
    static constexpr int set(int repeat, int step) { return number(repeat, step) % sets; }

    template <typename Tile> OPUS_TILE_D static auto word(const Tile& scales, int repeat, int step) {
        using Held = impl::integer<8 * Tile::slots * sets / (repeats * steps)>;
        return impl::integer<8 * Own::bytes / steps>(piece<Held>(&scales, number(repeat, step) / sets));
    }
};

}  // namespace detail

// C (M x N) += A (M x K) * B (K x N), shared among WavesM x WavesN waves, on instructions of Side x Side results.
// a, b and c are the layouts of the three tiles.
template <typename A, typename B, typename C, int M, int N, int K, int WavesM = 1, int WavesN = 1, unsigned Options = 0,
          int Side = 16>
struct product {
private:
    static_assert(detail::is_extent(M) && detail::is_extent(N) && detail::is_extent(K) &&
                      detail::is_power_of_two(WavesM) && detail::is_power_of_two(WavesN),
                  "tiles::product: extents and wave counts are powers of two");
    static_assert(M >= Side * WavesM && N >= Side * WavesN,
                  "tiles::product: each wave needs at least Side x Side results");
    static_assert(!(Options & ~(scale_16 | scale_32 | single_rate | chained | row_major_b | packed_scales)),
                  "tiles::product: no such option");

    template <int depth>
    using unit_of = matrix::warp_gemm<A, B, C, Side, Side, depth,
                                      (Options & (scale_16 | scale_32 | single_rate)) | matrix::transpose_c>;
    using unit = unit_of<K>;
    using ElementA = typename unit::a::dtype;
    using ElementB = typename unit::b::dtype;
    static constexpr bool scaled = Options & (scale_16 | scale_32), packed = Options & packed_scales;
    static_assert(scaled || !packed, "tiles::product: packed_scales goes with scale_32 or scale_16");
    static constexpr int down = M / WavesM / Side, across = N / WavesN / Side;
    static constexpr const matrix::bit_layout &own_a = unit::a::layout::value, &own_c = unit::c::layout::value;
    static constexpr bool b_needs_runs =
        (Options & row_major_b) && !impl::transposing_lds_load(unit::b::bits).element_bits;
    static constexpr int b_run = b_needs_runs ? detail::least(across, 8 * detail::widest_access / unit::b::bits) : 1;
    static constexpr detail::product_shape shape{
        Side,
        M,
        N,
        WavesM,
        WavesN,
        detail::n_order(own_c, detail::log2(b_run)),
        detail::k_order(own_a, own_c, detail::log2(8 * detail::widest_access / unit::a::bits), scaled,
                        (Options & chained) && K >= Side)};

    template <typename Operand, bool has_m, bool has_n> struct operand {
        static constexpr matrix::bit_layout value = detail::extended(Operand::layout::value, shape, has_m, has_n);
        using type = matrix::fragment_of<value>;
    };

    template <bool of_a> struct scale_operand {
        using own = impl::choose<of_a, typename unit::scale_a, typename unit::scale_b>;
        using plain = typename operand<own, of_a, !of_a>::type;
        static constexpr int repeats = of_a ? down : across;
        using plan = detail::scale_plan<own, plain, repeats, unit::steps, packed>;
        using type = typename plan::layout;
    };

    template <typename Layout, typename T, typename U, typename Given>
    OPUS_TILE_D static tile<T, Layout> checked(const tile<U, Given>& given) {
        static_assert(__is_same(T, U), "tiles::product: an operand has another number type; convert it first");
        static_assert(
            geometry<Given>::rows == geometry<Layout>::rows && geometry<Given>::columns == geometry<Layout>::columns,
            "tiles::product: an operand has the wrong shape; A is M x K and B is K x N");
        return tiles::broadcast<Layout>(given);
    }

public:
    using instruction = typename unit::instruction;
    static constexpr bool available = unit::available;
    static constexpr int waves = WavesM * WavesN;

    using a = typename operand<typename unit::a, true, false>::type;
    using b = typename operand<typename unit::b, false, true>::type;
    using c = typename operand<typename unit::c, true, true>::type;
    // With a scale option: tiles with one column of A or row of B for each block of k. The tables say of which types.
    using scale_a = typename impl::choose<scaled, scale_operand<true>, operand<typename unit::a, true, false>>::type;
    using scale_b = typename impl::choose<scaled, scale_operand<false>, operand<typename unit::b, false, true>>::type;

    // All lanes must be active.
    template <typename Sum, typename TileA, typename TileB, typename... Scales>
    OPUS_TILE_D static void mma(Sum& sum, const TileA& left, const TileB& right, const Scales&... scales) {
        OPUS_TILE_ASSERT(__is_same(Sum, tile<C, c>),
                         "tiles::product: layout mismatch: the sum must be a tile<C, product::c>");
        static_assert(sizeof...(Scales) == (scaled ? 2 : 0),
                      "tiles::product: a scale option goes with two tiles of scales");
        OPUS_EXPECT_THREADS(c::wave);
        const auto all_a = checked<a, ElementA>(left);
        const auto all_b = checked<b, ElementB>(right);
        if constexpr (scaled) {
            scaled_steps(impl::iota<down * across * unit::steps>{}, sum, all_a, all_b, scales...);
        } else {
            OPUS_UNROLL for (int i = 0; i < down * across; ++i) {
                const auto x = detail::piece<typename unit::a::vtype>(&all_a, i / across);
                const auto y = detail::piece<typename unit::b::vtype>(&all_b, i % across);
                detail::set_piece(&sum, i, unit{}(x, y, detail::piece<typename unit::c::vtype>(&sum, i)));
            }
        }
#if OPUS_HAS_WMMA_RDNA3 || OPUS_HAS_WMMA_RDNA4
        // LLVM would sink these instructions to the sum's first use, past barriers, and keep all operands until then.
        OPUS_UNROLL for (int i = 0; i < down * across;
                         ++i) asm volatile("" ::"v"(detail::piece<typename unit::c::vtype>(&sum, i)));
#endif
    }

private:
    // The set of scales is a constant of each instruction, so a loop will not do.
    template <int... n, typename Sum, typename TileA, typename TileB, typename OfA, typename OfB>
    OPUS_TILE_D static void scaled_steps(impl::indices<int, n...>, Sum& sum, const TileA& left, const TileB& right,
                                         const OfA& of_a, const OfB& of_b) {
        constexpr int count = down * across;
        const auto all_of_a = checked<scale_a, typename OfA::element>(of_a);
        const auto all_of_b = checked<scale_b, typename OfB::element>(of_b);
        [[maybe_unused]] const int in_order[] = {
            (scaled_step<scale_operand<true>::plan::set(n % count / across, n / count),
                         scale_operand<false>::plan::set(n % across, n / count)>(sum, n % count, n / count, left, right,
                                                                                 all_of_a, all_of_b),
             0)...};
    }

    template <int set_a, int set_b, typename Sum, typename TileA, typename TileB, typename OfA, typename OfB>
    OPUS_TILE_D static void scaled_step(Sum& sum, int i, int step, const TileA& left, const TileB& right,
                                        const OfA& of_a, const OfB& of_b) {
        using one = unit_of<instruction::k>;
        const int row = i / across, column = i % across;
        const auto x = detail::leading<typename one::a>(&left, row * unit::a::bytes + step * one::a::bytes);
        const auto y = detail::leading<typename one::b>(&right, column * unit::b::bytes + step * one::b::bytes);
        detail::set_piece(
            &sum, i,
            one{}(x, y, detail::piece<typename one::c::vtype>(&sum, i),
                  scale_operand<true>::plan::word(of_a, row, step),
                  scale_operand<false>::plan::word(of_b, column, step), matrix::scale_type_a<typename OfA::element>,
                  matrix::scale_type_b<typename OfB::element>, matrix::scale_set_a<set_a>, matrix::scale_set_b<set_b>));
    }
};

}  // namespace opus::tiles
