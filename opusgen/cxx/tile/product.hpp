// Matrix products of tiles.
#pragma once
#include "tile/buffers.hpp"
#include "tile/operands.hpp"

namespace opus::tiles {

// Options of a product, to be joined by |.
using matrix::scale_16;
using matrix::scale_32;
using matrix::single_rate;
inline constexpr unsigned packed_scales = 1 << 10;  // instructions share a register of scales, and each picks its own
inline constexpr unsigned row_major_b = 1 << 9;     // B comes from memory in which n runs fastest
inline constexpr unsigned chained = 1 << 8;         // orders k so that an accumulator retiles into A where it lies

namespace detail {

// An operand that starts at this byte of a tile. Its vector may be larger than its data.
template <typename Operand> OPUS_TILE_D auto leading(const void* cells, int first) {
    typename Operand::vtype value{};
    __builtin_memcpy(&value, static_cast<const char*>(cells) + first, Operand::bytes);
    return value;
}

// The instructions that multiply A by B on the target, for each depth of k.
template <typename A, typename B, typename C, int Side, unsigned options> struct multiplier {
    template <int depth> using unit = matrix::warp_gemm<A, B, C, Side, Side, depth, options | matrix::transpose_c>;

    template <int depth> static constexpr bool has() {
        constexpr const auto& row = impl::mma::catalog::selected<B, A, C, Side, Side, depth, options>;
        return depth && row.which && row.available;
    }

    // The least depth whose operands are the first slots of this one's.
    template <int depth> static constexpr int shallowest() {
        if constexpr (has<depth / 2>()) {
            using Half = unit<depth / 2>;
            if (2 * Half::a::bytes == unit<depth>::a::bytes) return shallowest<depth / 2>();
        }
        return depth;
    }
};

// What holds each value of a narrow T exactly, and has an instruction with the other operand.
template <typename T, typename Other>
using widened = impl::choose<(impl::bits_of<T> >= 8), T,
                             impl::choose<(impl::mma::is_float<Other> && impl::bits_of<Other> >= 16), Other,
                                          impl::choose<impl::mma::is_float<T>, T, i8_t>>>;

}  // namespace detail

// C (M x N) += A (M x K) * B (K x N), shared among WavesM x WavesN waves, on instructions of Side x Side results.
// a, b and c are the layouts of the three tiles.
template <typename A, typename B, typename C, int M, int N, int K, int WavesM = 1, int WavesN = 1, unsigned Options = 0,
          int Side = 16>
struct product {
private:
    static_assert(detail::is_extent(M) && detail::is_extent(N) && detail::is_extent(K) &&
                      detail::is_power_of_two(WavesM) && detail::is_power_of_two(WavesN),
                  "tiles::product: extents are 1 to 32768, and wave counts are powers of two");
    static_assert(detail::next_power_of_two(M) >= Side * WavesM && detail::next_power_of_two(N) >= Side * WavesN,
                  "tiles::product: each wave needs at least Side x Side results");
    static_assert(!(Options & ~(scale_16 | scale_32 | single_rate | chained | row_major_b | packed_scales)),
                  "tiles::product: no such option");
    static constexpr bool scaled = Options & (scale_16 | scale_32), packed = Options & packed_scales;
    static_assert(scaled || !packed, "tiles::product: packed_scales goes with scale_32 or scale_16");

    // The layouts have room for the next powers of two.
    static constexpr int room_k = detail::next_power_of_two(K);
    static constexpr int room_down = detail::next_power_of_two(M) / WavesM / Side;
    static constexpr int room_across = detail::next_power_of_two(N) / WavesN / Side;

    template <typename X, typename Y>
    using multiplier_of = detail::multiplier<X, Y, C, Side, Options&(scale_16 | scale_32 | single_rate)>;
    static constexpr bool must_widen() {
        if constexpr (scaled || (!is_packs_v<A> && !is_packs_v<B>)) return false;
        else return !multiplier_of<A, B>::template has<room_k>();
    }
    using multiplier =
        impl::choose<must_widen(), multiplier_of<detail::widened<A, B>, detail::widened<B, A>>, multiplier_of<A, B>>;
    template <int depth> using unit_of = typename multiplier::template unit<depth>;
    using unit = unit_of<room_k>;
    using ElementA = impl::choose<is_packs_v<A>, A, typename unit::a::dtype>;
    using ElementB = impl::choose<is_packs_v<B>, B, typename unit::b::dtype>;

    // What the instructions cover.
    static constexpr bool chains = (Options & chained) && room_k >= Side;
    static constexpr int rounded_k() {
        if constexpr (K == room_k) return K;
        else return detail::rounded_up(K, detail::most(multiplier::template shallowest<room_k>(), chains ? Side : 1));
    }
    static constexpr int depth = rounded_k();
    static constexpr int down = (M - 1) / WavesM / Side + 1, across = (N - 1) / WavesN / Side + 1;

    static constexpr const matrix::bit_layout &own_a = unit::a::layout::value, &own_c = unit::c::layout::value;
    static constexpr bool b_needs_runs =
        (Options & row_major_b) && !impl::transposing_lds_load(impl::bits_of<ElementB>).element_bits;
    static constexpr int b_run =
        b_needs_runs ? detail::least(detail::lowest_bit(across), detail::widest_run(impl::bits_of<ElementB>)) : 1;
    static constexpr detail::product_shape shape{
        Side,
        down * WavesM * Side,
        across * WavesN * Side,
        WavesM,
        WavesN,
        detail::n_order(own_c, detail::log2(b_run)),
        detail::k_order(own_a, own_c, detail::widest_run(impl::bits_of<ElementA>), depth, scaled, chains)};

    template <typename Operand, bool has_m, bool has_n, int along_k = K> struct operand {
        static constexpr matrix::bit_layout value = detail::extended(Operand::layout::value, shape, has_m, has_n);
        using type = trimmed<matrix::fragment_of<value>, has_m ? M : along_k, has_n ? N : along_k>;
    };

    template <bool of_a> struct scale_operand {
        using own = impl::choose<of_a, typename unit::scale_a, typename unit::scale_b>;
        using plain = typename operand<own, of_a, !of_a, (K - 1) / (Options & scale_16 ? 16 : 32) + 1>::type;
        using plan = detail::scale_plan<own, plain, of_a ? room_down : room_across, unit::steps, packed>;
        using type = typename plan::layout;
    };

    // As the instructions take it. Where they reach past K, they find `filler`.
    template <typename Layout, typename T, typename As, typename U, typename Given>
    OPUS_TILE_D static auto prepared(const tile<U, Given>& given, [[maybe_unused]] float filler) {
        static_assert(__is_same(T, U), "tiles::product: an operand has another number type; convert it first");
        static_assert(
            geometry<Given>::rows == geometry<Layout>::rows && geometry<Given>::columns == geometry<Layout>::columns,
            "tiles::product: an operand has the wrong shape; A is M x K and B is K x N");
        if constexpr (depth == K) return tiles::convert<As>(tiles::broadcast<Layout>(given));
        else return detail::padded_with(tiles::convert<As>(tiles::broadcast<Layout>(given)), filler);
    }

    // Where instruction i of those that are issued has its results.
    static constexpr int place(int i) { return i / across * room_across + i % across; }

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
        const auto all_a = prepared<a, ElementA, typename unit::a::dtype>(left, 0);
        const auto all_b = prepared<b, ElementB, typename unit::b::dtype>(right, 0);
        if constexpr (scaled)
            scaled_steps(impl::iota<down * across*(depth / instruction::k)>{}, sum, all_a, all_b, scales...);
        else plain_steps<0>(sum, all_a, all_b);
#if OPUS_HAS_WMMA_RDNA3 || OPUS_HAS_WMMA_RDNA4
        // LLVM would sink these instructions to the sum's first use, past barriers, and keep all operands until then.
        OPUS_UNROLL for (int i = 0; i < down * across; ++i) {
            asm volatile("" ::"v"(detail::piece<typename unit::c::vtype>(&sum, place(i))));
        }
#endif
    }

private:
    // Adds `Part` of the depth, from k on, to instruction i's results.
    template <typename Part, typename Sum, typename TileA, typename TileB, typename... Rest>
    OPUS_TILE_D static void step(Sum& sum, int i, int k, const TileA& left, const TileB& right, Rest... rest) {
        const auto x = detail::leading<typename Part::a>(&left, (i / across * room_k + k) * unit::a::bytes / room_k);
        const auto y = detail::leading<typename Part::b>(&right, (i % across * room_k + k) * unit::b::bytes / room_k);
        detail::set_piece(&sum, place(i),
                          Part{}(x, y, detail::piece<typename unit::c::vtype>(&sum, place(i)), rest...));
    }

    // The depth is a sum of powers of two, and each gets the widest instruction that divides it.
    template <int k, typename Sum, typename TileA, typename TileB>
    OPUS_TILE_D static void plain_steps(Sum& sum, const TileA& left, const TileB& right) {
        constexpr int part = 1 << detail::log2(depth - k);
        OPUS_UNROLL for (int i = 0; i < down * across; ++i) step<unit_of<part>>(sum, i, k, left, right);
        if constexpr (k + part < depth) plain_steps<k + part>(sum, left, right);
    }

    // The set of scales is a constant of each instruction, so a loop will not do.
    template <int... n, typename Sum, typename TileA, typename TileB, typename OfA, typename OfB>
    OPUS_TILE_D static void scaled_steps(impl::indices<int, n...>, Sum& sum, const TileA& left, const TileB& right,
                                         const OfA& of_a, const OfB& of_b) {
        using TypeA = typename OfA::element;
        using TypeB = typename OfB::element;
        using PlanA = typename scale_operand<true>::plan;
        using PlanB = typename scale_operand<false>::plan;
        constexpr int count = down * across;
        const auto all_of_a = prepared<scale_a, TypeA, TypeA>(of_a, 1);
        const auto all_of_b = prepared<scale_b, TypeB, TypeB>(of_b, 1);
        [[maybe_unused]] const int in_order[] = {
            (step<unit_of<instruction::k>>(sum, n % count, n / count * instruction::k, left, right,
                                           PlanA::word(all_of_a, n % count / across, n / count),
                                           PlanB::word(all_of_b, n % across, n / count), matrix::scale_type_a<TypeA>,
                                           matrix::scale_type_b<TypeB>,
                                           matrix::scale_set_a<PlanA::set(n % count / across, n / count)>,
                                           matrix::scale_set_b<PlanB::set(n % across, n / count)>),
             0)...};
    }
};

}  // namespace opus::tiles
