// A tiled mma repeats one instruction: `expd` times within each wave, and over `tile` waves.
#pragma once
#include "mma/adaptors.hpp"
#include "numbers/cast.hpp"

namespace opus::impl::mma {

// Puts a repeat and a wave coordinate in front of both axes of an instruction's operand.
template <typename Shape, typename Dim> struct expansion;
template <index_t... extent, typename... RowDim, typename... ColumnDim>
struct expansion<tuple<number<extent>...>, tuple<tuple<RowDim...>, tuple<ColumnDim...>>> {
    static constexpr int split = sizeof...(RowDim);
    static constexpr index_t extents[] = {extent...};

    template <typename Quirks, index_t expd_r, index_t tile_r, index_t expd_c, index_t tile_c, index_t... r,
              index_t... c>
    static auto of(seq<r...>, seq<c...>)
        -> fragment<axis<part<expd_r, y_dim>, part<tile_r, p_dim>, part<extents[r], RowDim>...>,
                    axis<part<expd_c, y_dim>, part<tile_c, p_dim>, part<extents[split + c], ColumnDim>...>,
                    quirks<(Quirks::wrapped < 0 ? -1 : Quirks::wrapped + (Quirks::wrapped < split ? 2 : 4)),
                           (Quirks::reversed < 0 ? -1 : Quirks::reversed + (Quirks::reversed < split ? 2 : 4)),
                           // Each instruction's registers lie together, so both repeats come before its own y dims.
                           (expd_c > 1 && ((__is_same(RowDim, y_dim) && extents[r] > 1) || ...) ? split + 2 : -1)>>;

    template <typename Quirks, index_t... counts>
    using type = decltype(of<Quirks, counts...>(make_index_seq<split>{}, make_index_seq<sizeof...(ColumnDim)>{}));
};

template <typename Shape, typename Dim, typename Quirks, index_t... counts>
using expanded = typename expansion<Shape, Dim>::template type<Quirks, counts...>;

// Objects that are called like static functions, and cost less to declare.
template <index_t... counts> struct tile_shape {
    constexpr tuple<number<counts>...> operator()() const { return {}; }
};
template <typename Y> struct tile_dim {
    constexpr tuple<tuple<Y, p_dim>, tuple<Y, p_dim>> operator()() const { return {}; }
};

// The bytes from one instruction's share of V to the next, which may be packed or each a whole `Part`. 0 if neither.
template <typename V, typename Part, int count, int bytes>
constexpr int pitch_in = bytes_in<V> == count * bytes               ? bytes
                         : bytes_in<V> == count * int(sizeof(Part)) ? int(sizeof(Part))
                                                                    : 0;

// Whether V has one value for each of `count` elements, but as another floating type than T.
template <typename V, typename T, int count>
constexpr bool needs_cast =
    holds_other_float<V, T> && bits_of<T> >= 8 && bytes_in<V> == count * int(sizeof(scalar_in<V>));

// Steps `first` to `first + steps` of K.
template <typename Tile, int steps, typename VA, typename VB, typename VC, typename... Xs>
OPUS_D VC multiply_tile([[maybe_unused]] int first, const VA& a, const VB& b, const VC& c, const Xs&... xs) {
    using MMA = typename Tile::MMA;
    using A = typename MMA::dtype_a;
    using B = typename MMA::dtype_b;
    using C = typename MMA::dtype_c;
    if constexpr (needs_cast<VA, A, Tile::tile_a_len>) {
        return mma::multiply_tile<Tile, steps>(first, opus::cast<A>(a), b, c, xs...);
    } else if constexpr (needs_cast<VB, B, Tile::tile_b_len>) {
        return mma::multiply_tile<Tile, steps>(first, a, opus::cast<B>(b), c, xs...);
    } else if constexpr (needs_cast<VC, C, Tile::tile_c_len>) {
        return opus::cast<scalar_in<VC>>(mma::multiply_tile<Tile, steps>(first, a, b, opus::cast<C>(c), xs...));
    } else {
        constexpr int M = Tile::expd_m, N = Tile::expd_n, K = Tile::expd_k;
        constexpr int bytes_a = MMA::elem_a * bits_of<A> / 8, bytes_b = MMA::elem_b * bits_of<B> / 8;
        constexpr int bytes_c = MMA::elem_c * sizeof(C);
        constexpr int pitch_a = pitch_in<VA, typename MMA::vtype_a, M * K, bytes_a>;
        constexpr int pitch_b = pitch_in<VB, typename MMA::vtype_b, N * K, bytes_b>;
        constexpr int pitch_c = pitch_in<VC, typename MMA::vtype_c, M * N, bytes_c>;
        // The host pass may assume another wave size than the kernel was written for.
        static_assert(!OPUS_DEVICE_PASS || (pitch_a && pitch_b && pitch_c),
                      "an operand has the wrong size for this tiled mma on " OPUS_ARCH_NAME
                      "; pass its vtype_a, vtype_b and vtype_c");
        static_assert(!OPUS_DEVICE_PASS || !(pitch_a && pitch_b && pitch_c) ||
                          !(mistyped<VA, A> || mistyped<VB, B> || mistyped<VC, C>),
                      "an operand has another number type than this tiled mma; cast it first");
        if constexpr (word_of<Xs...> != 0) void(modifiers_fit<word_of<Xs...>, bits_of<A>, bits_of<B>, steps>{});
        VC d = c;
        if constexpr (pitch_a && pitch_b && pitch_c) {
            OPUS_UNROLL
            for (int i = 0; i < steps * M * N; ++i) {
                const int k = first + i / (M * N), m = i / N % M, n = i % N;
                typename MMA::vtype_a part_a{};
                typename MMA::vtype_b part_b{};
                typename MMA::vtype_c part_c;
                char* const at_c = reinterpret_cast<char*>(&d) + (m * N + n) * pitch_c;
                __builtin_memcpy(&part_a, reinterpret_cast<const char*>(&a) + (m * K + k) * pitch_a, bytes_a);
                __builtin_memcpy(&part_b, reinterpret_cast<const char*>(&b) + (n * K + k) * pitch_b, bytes_b);
                __builtin_memcpy(&part_c, at_c, bytes_c);
                part_c = MMA{}(part_a, part_b, part_c, xs...);
                __builtin_memcpy(at_c, &part_c, bytes_c);
            }
        }
        return d;
    }
}

template <typename MMA_, index_t EM, index_t EN, index_t EK, index_t TM, index_t TN, index_t TK> struct tile : MMA_ {
    static_assert(EM > 0 && EN > 0 && EK > 0 && TM > 0 && TN > 0 && TK > 0, "a tiled mma's counts must be positive");
    using MMA = MMA_;
    static constexpr index_t expd_m = EM, expd_n = EN, expd_k = EK, tile_m = TM, tile_n = TN, tile_k = TK;
    static constexpr index_t mma_a_len = MMA::elem_a, tile_a_len = EM * EK * mma_a_len;
    static constexpr index_t mma_b_len = MMA::elem_b, tile_b_len = EN * EK * mma_b_len;
    static constexpr index_t mma_c_len = MMA::elem_c, tile_c_len = EM * EN * mma_c_len;
#if OPUS_TILE_CONTAINER == 0
    using vtype_a = vector_t<typename MMA::dtype_a, tile_a_len>;
    using vtype_b = vector_t<typename MMA::dtype_b, tile_b_len>;
    using vtype_c = vector_t<typename MMA::dtype_c, tile_c_len>;
#else
    using vtype_a = array<typename MMA::vtype_a, EM * EK>;
    using vtype_b = array<typename MMA::vtype_b, EN * EK>;
    using vtype_c = array<typename MMA::vtype_c, EM * EN>;
#endif

    using fragment_a =
        expanded<decltype(MMA::shape_a()), decltype(MMA::dim_a()), typename MMA::quirks_a, EM, TM, EK, TK>;
    using fragment_b =
        expanded<decltype(MMA::shape_b()), decltype(MMA::dim_b()), typename MMA::quirks_b, EN, TN, EK, TK>;
    using fragment_c =
        expanded<decltype(MMA::shape_c()), decltype(MMA::dim_c()), typename MMA::quirks_c, EM, TM, EN, TN>;
    static constexpr tile_shape<EM, TM, EK, TK> tile_shape_a{};
    static constexpr tile_shape<EN, TN, EK, TK> tile_shape_b{};
    static constexpr tile_shape<EM, TM, EN, TN> tile_shape_c{};
    static constexpr tile_dim<choose<never<MMA>, void, y_dim>> tile_dim_a{}, tile_dim_b{}, tile_dim_c{};

    // Takes what the instruction takes. Every instruction of the tile gets the same scales and modifiers.
    template <typename VA, typename VB, typename... Rest>
    OPUS_INLINE OPUS_D auto operator()(const VA& a, const VB& b, const Rest&... rest) const {
        if constexpr (begins_with_c<Rest...>) return mma::multiply_tile<tile, EK>(0, a, b, rest...);
        else return mma::multiply_tile<tile, EK>(0, a, b, vtype_c{}, rest...);
    }

    // The same for one of the `expd_k` steps. The operands are still the whole tile's.
    template <index_t step, typename VA, typename VB, typename... Rest>
    OPUS_INLINE OPUS_D auto step_k(number<step>, const VA& a, const VB& b, const Rest&... rest) const {
        static_assert(step >= 0 && step < EK, "step_k: the step must be below expd_k");
        if constexpr (begins_with_c<Rest...>) return mma::multiply_tile<tile, 1>(step, a, b, rest...);
        else return mma::multiply_tile<tile, 1>(step, a, b, vtype_c{}, rest...);
    }
};

// The target's family of instructions. Without one, as in the host pass, the adaptor's name tells.
template <typename Adaptor>
constexpr bool tiles_wmma = no_row > 0 ? rows_for<Adaptor>->traits& wmma_family
                                       : __is_same(Adaptor, wmma_adaptor) || __is_same(Adaptor, wmma_adaptor_swap_ab);

}  // namespace opus::impl::mma

namespace opus {

struct tiled_mma_adaptor {
    template <typename MMA, index_t... counts>
    OPUS_INLINE OPUS_D constexpr impl::mma::with_layouts<impl::mma::tile<MMA, counts...>> operator()(
        const MMA&, number<counts>...) const {
        return {};
    }
};

template <typename MMA, index_t EM, index_t EN, index_t EK, index_t TM, index_t TN, index_t TK,
          typename Tiler = tiled_mma_adaptor>
OPUS_INLINE OPUS_D constexpr auto make_tiled_mma(const MMA& mma, number<EM> em, number<EN> en, number<EK> ek,
                                                 number<TM> tm, number<TN> tn, number<TK> tk, const Tiler& = {}) {
    return Tiler{}(mma, em, en, ek, tm, tn, tk);
}

#define OPUS_COUNTS_(Sizes)                                                         \
    number<impl::mma::size_at<Sizes, 0>>{}, number<impl::mma::size_at<Sizes, 1>>{}, \
        number<impl::mma::size_at<Sizes, 2>> {}

// `Expand`, `Waves` and `MNK` are each a seq of m, n and k.
template <typename MMA, typename Expand, typename Waves, typename Tiler = tiled_mma_adaptor>
OPUS_INLINE OPUS_D constexpr auto make_tiled_mma(const MMA& mma, Expand, Waves, const Tiler& = {}) {
    return Tiler{}(mma, OPUS_COUNTS_(Expand), OPUS_COUNTS_(Waves));
}

template <typename A, typename B, typename C, typename Expand, typename Waves, typename MNK,
          typename Adaptor = mfma_adaptor, typename Tiler = tiled_mma_adaptor,
          index_t wave = impl::target_wave_size.value>
OPUS_INLINE OPUS_D constexpr auto make_tiled_mma(Expand, Waves, MNK, const Adaptor& = {}, const Tiler& = {}) {
    constexpr index_t m = impl::mma::size_at<MNK, 0>, n = impl::mma::size_at<MNK, 1>, k = impl::mma::size_at<MNK, 2>;
    using Op = impl::choose<impl::mma::tiles_wmma<Adaptor>, wmma<A, B, C, m, n, k, wave>, mfma<A, B, C, m, n, k, wave>>;
    return Tiler{}(Adaptor{}(Op{}), OPUS_COUNTS_(Expand), OPUS_COUNTS_(Waves));
}

#undef OPUS_COUNTS_

}  // namespace opus
