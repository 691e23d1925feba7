// A tiled mma repeats one instruction: `expd` times within each wave, and over `tile` waves.
#pragma once
#include "matrix/amd/adaptors.hpp"
#include "numbers/cast.hpp"

namespace opus::impl::mma {

// Whether the first dims of a shape have more than one place within a lane.
template <typename... Dim, int rank> constexpr bool spans_registers(const int (&extents)[rank], int at = 0) {
    return ((extents[at++] > 1 && __is_same(Dim, y_dim)) || ...);
}

// An instruction's fragment with a repeat and a wave coordinate in front of both axes.
template <typename Shape, typename Dim, int expd_r, int tile_r, int expd_c, int tile_c> struct expanded;
template <int... N, typename... RowDim, typename... ColumnDim, int expd_r, int tile_r, int expd_c, int tile_c>
struct expanded<tuple<number<N>...>, tuple<tuple<RowDim...>, tuple<ColumnDim...>>, expd_r, tile_r, expd_c, tile_c> {
    template <int... r, int... c>
    static tuple<number<expd_r>, number<tile_r>, __type_pack_element<r, number<N>...>..., number<expd_c>,
                 number<tile_c>, __type_pack_element<sizeof...(r) + c, number<N>...>...>
        around(indices<int, r...>, indices<int, c...>);

    using shape = decltype(around(iota<sizeof...(RowDim)>{}, iota<sizeof...(ColumnDim)>{}));
    using dim = tuple<tuple<y_dim, p_dim, RowDim...>, tuple<y_dim, p_dim, ColumnDim...>>;

    // Each instruction's registers lie together, so both repeats come before its own y dims.
    static constexpr int hoisted = expd_c > 1 && spans_registers<RowDim...>({N...}) ? 2 + sizeof...(RowDim) : 0;
};

// An operand V that holds `count` instructions' shares, each `length` values of T.
template <typename V, typename T, typename Part, int length, int count> struct shares {
    static constexpr int bytes = length * bits_of<T> / 8;
    // They may be packed, or each a whole `Part`. The pitch is 0 if V fits neither.
    static constexpr int pitch = bytes_in<V> == count * bytes          ? bytes
                                 : bytes_in<V> == count * sizeof(Part) ? sizeof(Part)
                                                                       : 0;
    // Whether V is a vector with each of the values as another float.
    static constexpr bool needs_cast =
        !__is_class(V) && !__is_scalar(V) && bits_of<T> >= 8 && bytes_in<V> * 8 == count * length * foreign_bits<V, T>;

    OPUS_INLINE OPUS_D static auto typed(const V& v) {
        if constexpr (needs_cast) return opus::cast<T>(v);
        else return v;
    }
    OPUS_INLINE OPUS_D static Part at(const V& v, int which) {
        Part part{};
        __builtin_memcpy(&part, (const char*)&v + which * pitch, bytes);
        return part;
    }
    OPUS_INLINE OPUS_D static void put(V& v, int which, const Part& part) {
        __builtin_memcpy((char*)&v + which * pitch, &part, bytes);
    }
};

// All that does not depend on a call's modifiers, of which a kernel may use many combinations.
template <typename MMA, int M, int N, int K, typename VA, typename VB, typename VC> struct tile_operands {
    using TA = typename MMA::dtype_a;
    using TB = typename MMA::dtype_b;
    using TC = typename MMA::dtype_c;
    using A = shares<VA, TA, typename MMA::vtype_a, MMA::elem_a, M * K>;
    using B = shares<VB, TB, typename MMA::vtype_b, MMA::elem_b, N * K>;
    using C = shares<VC, TC, typename MMA::vtype_c, MMA::elem_c, M * N>;
    static constexpr bool need_casts = A::needs_cast || B::needs_cast || C::needs_cast;
#if OPUS_DEVICE_PASS  // the host pass may assume another wave size than the kernel was written for
    static constexpr bool sized = A::pitch && B::pitch && C::pitch;
    static_assert(need_casts || sized, "an operand has the wrong size for this tiled mma on " OPUS_ARCH_NAME
                                       "; pass its vtype_a, vtype_b and vtype_c");
    static_assert(need_casts || !sized || !(mistyped<VA, TA> || mistyped<VB, TB> || mistyped<VC, TC>),
                  "an operand has another number type than this tiled mma; cast it first");
#endif
};

template <typename MMA_, int EM, int EN, int EK, int TM, int TN, int TK>
struct tile : MMA_, with_braced_scales<tile<MMA_, EM, EN, EK, TM, TN, TK>> {
    using with_braced_scales<tile>::operator();
    static_assert(EM > 0 && EN > 0 && EK > 0 && TM > 0 && TN > 0 && TK > 0, "a tiled mma's counts must be positive");
    using MMA = MMA_;
    static constexpr int expd_m = EM, expd_n = EN, expd_k = EK, tile_m = TM, tile_n = TN, tile_k = TK;
    static constexpr int mma_a_len = MMA::elem_a, tile_a_len = EM * EK * mma_a_len;
    static constexpr int mma_b_len = MMA::elem_b, tile_b_len = EN * EK * mma_b_len;
    static constexpr int mma_c_len = MMA::elem_c, tile_c_len = EM * EN * mma_c_len;
#if OPUS_TILE_CONTAINER == 0
    using vtype_a = vector_t<typename MMA::dtype_a, tile_a_len>;
    using vtype_b = vector_t<typename MMA::dtype_b, tile_b_len>;
    using vtype_c = vector_t<typename MMA::dtype_c, tile_c_len>;
#else
    using vtype_a = array<typename MMA::vtype_a, EM * EK>;
    using vtype_b = array<typename MMA::vtype_b, EN * EK>;
    using vtype_c = array<typename MMA::vtype_c, EM * EN>;
#endif

    using fragment_a = expanded<decltype(MMA::shape_a()), decltype(MMA::dim_a()), EM, TM, EK, TK>;
    using fragment_b = expanded<decltype(MMA::shape_b()), decltype(MMA::dim_b()), EN, TN, EK, TK>;
    using fragment_c = expanded<decltype(MMA::shape_c()), decltype(MMA::dim_c()), EM, TM, EN, TN>;
    static constexpr auto tile_shape_a() { return opus::to_tuple(seq<EM, TM, EK, TK>{}); }
    static constexpr auto tile_shape_b() { return opus::to_tuple(seq<EN, TN, EK, TK>{}); }
    static constexpr auto tile_shape_c() { return opus::to_tuple(seq<EM, TM, EN, TN>{}); }
    template <typename Axis = tuple<y_dim, p_dim>> static constexpr tuple<Axis, Axis> tile_dim_a() { return {}; }
    static constexpr auto tile_dim_b() { return tile_dim_a(); }
    static constexpr auto tile_dim_c() { return tile_dim_a(); }

    // Takes what the instruction takes. Every instruction of the tile gets the same scales and modifiers.
    template <typename... Args> OPUS_INLINE OPUS_D auto operator()(const Args&... args) const {
        return multiply<EK>(0, args...);
    }

    // The same for one of the `expd_k` steps. The operands are still the whole tile's.
    template <int step, typename... Args> OPUS_INLINE OPUS_D auto step_k(number<step>, const Args&... args) const {
        static_assert(step >= 0 && step < EK, "step_k: the step must be below expd_k");
        return multiply<1>(step, args...);
    }

private:
    // Runs `steps` steps of K. The result has C's type; without a C, `c` is the first of the arguments after it.
    template <int steps, typename VA, typename VB, typename VC = vtype_c, typename... Xs,
              typename VD = choose<is_control<VC>, vtype_c, VC>>
    OPUS_D static VD multiply(int first_step, const VA& a, const VB& b, const VC& c = {}, const Xs&... xs) {
        using given = tile_operands<MMA, EM, EN, EK, VA, VB, VC>;
        if constexpr (is_control<VC>) {
            return multiply<steps>(first_step, a, b, vtype_c{}, c, xs...);
        } else if constexpr (given::need_casts) {
            const auto d =
                multiply<steps>(first_step, given::A::typed(a), given::B::typed(b), given::C::typed(c), xs...);
            if constexpr (given::C::needs_cast) return opus::cast<typename traits<VC>::element>(d);
            else return d;
        } else {
            if constexpr (sizeof...(Xs) && steps > 1) void(check_steps<(argument_of<Xs>.field | ...), steps>{});
            VC d = c;
            OPUS_UNROLL for (int i = 0; i < steps * EM * EN; ++i) {
                const int k = first_step + i / (EM * EN), mn = i % (EM * EN);
                const auto part_a = given::A::at(a, mn / EN * EK + k);
                const auto part_b = given::B::at(b, mn % EN * EK + k);
                given::C::put(d, mn, MMA{}(part_a, part_b, given::C::at(d, mn), xs...));
            }
            return d;
        }
    }
};

}  // namespace opus::impl::mma

namespace opus {

struct tiled_mma_adaptor {
    template <typename MMA, int... counts>
    OPUS_INLINE constexpr impl::mma::with_layouts<impl::mma::tile<MMA, counts...>> operator()(const MMA&,
                                                                                              number<counts>...) const {
        return {};
    }
};

template <typename MMA, int EM, int EN, int EK, int TM, int TN, int TK, typename Tiler = tiled_mma_adaptor>
OPUS_D constexpr auto make_tiled_mma(const MMA& mma, number<EM> em, number<EN> en, number<EK> ek, number<TM> tm,
                                     number<TN> tn, number<TK> tk, const Tiler& = {}) {
    return Tiler{}(mma, em, en, ek, tm, tn, tk);
}

// `Expand`, `Waves` and `MNK` are each a seq of m, n and k.
template <typename MMA, typename Expand, typename Waves, typename Tiler = tiled_mma_adaptor,
          typename E = impl::mma::mnk<Expand>, typename W = impl::mma::mnk<Waves>>
OPUS_INLINE OPUS_D constexpr auto make_tiled_mma(const MMA& mma, Expand, Waves, const Tiler& = {}) {
    return Tiler{}(mma, number<E::m>{}, number<E::n>{}, number<E::k>{}, number<W::m>{}, number<W::n>{}, number<W::k>{});
}

template <typename A, typename B, typename C, typename Expand, typename Waves, typename MNK,
          typename Adaptor = mfma_adaptor, typename Tiler = tiled_mma_adaptor, int wave = impl::mma::default_wave>
OPUS_INLINE OPUS_D constexpr auto make_tiled_mma(Expand, Waves, MNK, const Adaptor& = {}, const Tiler& = {}) {
    using S = impl::mma::mnk<MNK>;
    // Where the target has neither family, as in the host pass, the adaptor's name tells.
    constexpr bool named_wmma = __is_same(Adaptor, wmma_adaptor) || __is_same(Adaptor, wmma_adaptor_swap_ab);
    using Op = impl::choose<impl::mma::dense::has_wmma || (named_wmma && !impl::mma::dense::has_mfma),
                            wmma<A, B, C, S::m, S::n, S::k, wave>, mfma<A, B, C, S::m, S::n, S::k, wave>>;
    return opus::make_tiled_mma(Adaptor{}(Op{}), Expand{}, Waves{}, Tiler{});
}

}  // namespace opus
