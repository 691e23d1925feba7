// Functions of the elements at one place. Their operands are tiles, single rows or columns, and numbers.
#pragma once
#include "tile/global.hpp"

namespace opus::tiles {
namespace detail {

template <typename X> struct operand {
    using element = X;
    using layout = void;
    static constexpr int height = 0, width = 0;
    template <typename> OPUS_TILE_D static X at(X number, int) { return number; }
};
template <typename T, typename Layout> struct operand<tile<T, Layout>> {
    using element = T;
    using layout = Layout;
    // Of two that are equally tall the wider counts as taller, and the other way round.
    static constexpr int rows = bits_for(geometry<Layout>::rows), columns = bits_for(geometry<Layout>::columns);
    static constexpr int height = 1 + 16 * rows + columns, width = 1 + 16 * columns + rows;
    template <typename Result> OPUS_TILE_D static auto at(const tile<T, Layout>& from, int slot) {
        static_assert(impl::bits_of<T> >= 8, "tiles::map: convert a tile of 4-bit or 6-bit elements first");
        if constexpr (__is_same(Result, Layout)) {
            return from.values[slot];
        } else {
            OPUS_TILE_ASSERT((has_extents_of<Layout, Result>), "tiles: the tiles differ in shape");
            OPUS_TILE_ASSERT(serves(Layout::value, Result::value),
                             "tiles: layout mismatch: other threads hold this operand's elements; retile it first, "
                             "or load it in the other operand's layout or in its per_row or per_column");
            return from.values[deposit<slot_map(Result::value, Layout::value)>(slot)];
        }
    }
};

template <int... size> constexpr int first_largest() {
    const int sizes[] = {size...};
    int best = 0;
    for (int i = 1; i < int(sizeof...(size)); ++i) best = sizes[i] > sizes[best] ? i : best;
    return best;
}

// The type in which an element is computed. Some narrow floats are integers to C++, so all of them widen to fp32.
template <typename T>
using computed =
    impl::choose<(impl::mma::is_float<T> && sizeof(T) < 4), float, impl::choose<(impl::bits_of<T> < 8), int, T>>;

template <typename X> OPUS_TILE_D auto widen(const X& x) {
    return tiles::convert<computed<typename operand<X>::element>>(x);
}

// Bools and narrow integers become int, too.
template <typename Tile> OPUS_TILE_D auto promote(const Tile& from) {
    return tiles::convert<decltype(+computed<typename Tile::element>{})>(from);
}

// Calls f(slot, value) from one place in the code, and gives its results.
template <typename Tile, typename F> OPUS_TILE_D Tile map_rolled(Tile ring, F f) {
    _Pragma("nounroll") for (int slot = 0; slot < Tile::slots; ++slot) {
        const auto result = f(slot, ring.values[0]);
        OPUS_UNROLL for (int i = 1; i < Tile::slots; ++i) ring.values[i - 1] = ring.values[i];
        ring.values[Tile::slots - 1] = result;
    }
    return ring;
}

template <typename T> struct division {
    T quotient, remainder;
};
template <typename T> OPUS_TILE_D division<T> divide(T a, T b) {
    const bool negates = b < 0 && b == T(-1);  // which would overflow for the lowest number
    const T divisor = b == 0 || negates ? 1 : b, quotient = a / divisor, remainder = a % divisor;
    const bool was_rounded_up = remainder != 0 && (a < 0) != (b < 0);
    return {b == 0 ? 0 : negates ? T(0ull - a) : quotient - was_rounded_up, remainder + (was_rounded_up ? b : 0)};
}
template <typename T, typename N> OPUS_TILE_D bool is_short_shift(T, N bits) { return bits + 0ull < 8 * sizeof(T); }

template <typename... X> using if_any_tile = std::enable_if_t<(is_tile<X> || ...), int>;

}  // namespace detail

// f of the operands' elements, in the layout of the first that has the result's shape. Without a tile among them, it is
// f(operands...).
template <typename F, typename... X> OPUS_TILE_D auto map(F f, const X&... operands) {
    using Tallest = __type_pack_element<detail::first_largest<detail::operand<X>::height...>(), X...>;
    using Widest = __type_pack_element<detail::first_largest<detail::operand<X>::width...>(), X...>;
    using Layout = outer<typename detail::operand<Tallest>::layout, typename detail::operand<Widest>::layout>;
    if constexpr (__is_same(Layout, void)) {
        return f(operands...);
    } else {
        tile<decltype(f(typename detail::operand<X>::element{}...)), Layout> result{};
        OPUS_UNROLL for (int slot = 0; slot < Layout::elements; ++slot) {
            if (!geometry<Layout>::holds(slot)) continue;
            result.values[slot] = f(detail::operand<X>::template at<Layout>(operands, slot)...);
        }
        return result;
    }
}

namespace detail {

// Orders the instructions that give or use a value against other asm statements.
template <typename X> OPUS_TILE_D void hold(X& x) {
    if constexpr (is_tile<X>) {
        OPUS_UNROLL for (int slot = 0; slot < X::slots; ++slot) {
            if (geometry<typename X::layout>::is_used(slot)) sched::pin(x.values[slot]);
        }
    } else if (!__builtin_constant_p(x)) {
        sched::pin(x);
    }
}

// As map, for an f that uses a transcendental instruction. Where the compiler would let one follow a WMMA too closely,
// they all wait for the slowest kind of WMMA, and no later one starts among them.
template <typename F, typename... X> OPUS_TILE_D auto map_transcendental(F f, X... operands) {
#if OPUS_HAS_WMMA_WIDE_K && OPUS_CLANG_CROWDS_WMMA
    sched::barrier<sched::salu | sched::vmem | sched::lds>();
    asm volatile(".rept 8\nv_nop\n.endr");
    (hold(operands), ...);
    auto result = tiles::map(f, operands...);
    hold(result);
    sched::barrier<sched::salu | sched::vmem | sched::lds>();
    return result;
#else
    return tiles::map(f, operands...);
#endif
}

}  // namespace detail

// Each of these thirty-odd functions maps an expression in a and b.
#define OPUS_TILE_BINARY(name, result, ...)                                                           \
    template <typename A, typename B, ##__VA_ARGS__> OPUS_TILE_D auto name(const A& x, const B& y) {  \
        return tiles::map([](auto a, auto b) { return result; }, detail::widen(x), detail::widen(y)); \
    }
#define OPUS_TILE_OPERATOR(op) OPUS_TILE_BINARY(operator op, a op b, detail::if_any_tile<A, B> = 0)
#define OPUS_TILE_UPDATE(op)                                                                                       \
    template <typename T, typename L, typename X> OPUS_TILE_D void operator op## = (tile<T, L> & to, const X& x) { \
        tiles::assign(to, to op x);                                                                                \
    }
#define OPUS_TILE_UNARY(name, result, ...)                                   \
    template <typename A, ##__VA_ARGS__> OPUS_TILE_D auto name(const A& x) { \
        return tiles::map([](auto a) { return result; }, detail::widen(x));  \
    }
#define OPUS_TILE_FAST(name)                                                                                \
    template <typename A> OPUS_TILE_D auto name(const A& x) {                                               \
        return detail::map_transcendental([](float a) { return fast::name(a); }, tiles::convert<float>(x)); \
    }
// clang-format off
OPUS_TILE_OPERATOR(+) OPUS_TILE_OPERATOR(-) OPUS_TILE_OPERATOR(*)
template <typename A, typename B, detail::if_any_tile<A, B> = 0> OPUS_TILE_D auto operator/(const A& x, const B& y) {
    const auto quotient = [](auto a, auto b) { return a / b; };
    if constexpr (detail::is_tile<B>) return detail::map_transcendental(quotient, detail::widen(x), detail::widen(y));
    else return tiles::map(quotient, detail::widen(x), detail::widen(y));
}
OPUS_TILE_UPDATE(+) OPUS_TILE_UPDATE(-) OPUS_TILE_UPDATE(*) OPUS_TILE_UPDATE(/)
OPUS_TILE_OPERATOR(%) OPUS_TILE_OPERATOR(<<) OPUS_TILE_OPERATOR(>>)
OPUS_TILE_OPERATOR(&) OPUS_TILE_OPERATOR(|) OPUS_TILE_OPERATOR(^) OPUS_TILE_OPERATOR(&&) OPUS_TILE_OPERATOR(||)
OPUS_TILE_OPERATOR(<) OPUS_TILE_OPERATOR(<=) OPUS_TILE_OPERATOR(>) OPUS_TILE_OPERATOR(>=)
OPUS_TILE_OPERATOR(==) OPUS_TILE_OPERATOR(!=)
OPUS_TILE_UNARY(operator-, -a, detail::if_any_tile<A> = 0)
OPUS_TILE_UNARY(operator!, !a, detail::if_any_tile<A> = 0)
OPUS_TILE_UNARY(operator~, ~a, detail::if_any_tile<A> = 0)

OPUS_TILE_BINARY(max, opus::max<decltype(a + b)>(a, b))
OPUS_TILE_BINARY(min, opus::min<decltype(a + b)>(a, b))
// As in NumPy, for all operands: division rounds down and gives 0 for a divisor of 0, and a long shift leaves no bits.
OPUS_TILE_BINARY(floor_div, detail::divide<decltype(a / b)>(a, b).quotient)
OPUS_TILE_BINARY(floor_mod, detail::divide<decltype(a / b)>(a, b).remainder)
OPUS_TILE_BINARY(shift_left, detail::is_short_shift(+a, b) ? decltype(+a)((a + 0ull) << b) : 0)
OPUS_TILE_BINARY(shift_right, detail::is_short_shift(+a, b) ? a >> b : +a >> (8 * sizeof(+a) - 1) >> 1)
OPUS_TILE_UNARY(abs, __builtin_elementwise_abs(+a))
// The approximations of opus::fast, in fp32.
OPUS_TILE_FAST(exp) OPUS_TILE_FAST(exp2) OPUS_TILE_FAST(log) OPUS_TILE_FAST(log2)
OPUS_TILE_FAST(sqrt) OPUS_TILE_FAST(rsqrt) OPUS_TILE_FAST(rcp)
#undef OPUS_TILE_FAST
#undef OPUS_TILE_BINARY
#undef OPUS_TILE_OPERATOR
#undef OPUS_TILE_UPDATE
#undef OPUS_TILE_UNARY

template <typename Mask, typename A, typename B>
OPUS_TILE_D auto where(const Mask& mask, const A& yes, const B& no) {
    const auto choice = [](bool chosen, auto a, auto b) { return chosen ? a : b; };
    return tiles::map(choice, detail::widen(mask), detail::widen(yes), detail::widen(no));
}
// clang-format on

// Which elements of a tile at this place lie within the matrix. `where` can then pad the others with any value.
template <typename Layout, typename Memory> OPUS_TILE_D tile<bool, Layout> inside(const Memory& place) {
    const auto has = [window = place.at(0, 0)](int row, int column) { return window.has(row, column); };
    return tiles::map(has, tiles::row_index<Layout>(), tiles::column_index<Layout>());
}
template <typename Layout, typename View> OPUS_TILE_D tile<bool, Layout> inside(const transposed_view<View>& place) {
    return tiles::transpose(inside<transposed<Layout>>(place.inner));
}

}  // namespace opus::tiles
