// The register tile, and what changes its type or the order of its slots.
#pragma once
#include "tile/layouts.hpp"

namespace opus::tiles {
namespace detail {

// What registers and memory hold: elements, or the bytes in which narrower ones follow each other, lowest bits first.
template <typename T> struct storage {
    static constexpr int bits = impl::bits_of<T>;
    static_assert(bits >= 8 || bits == 4 || bits == 6, "tiles: elements have 4 bits, 6 bits or whole bytes");
    using cell = impl::choose<(bits < 8), unsigned char, T>;
    // The fewest elements that fill whole cells, and those cells.
    static constexpr int packing = bits == 6 ? 4 : bits == 4 ? 2 : 1, cells = bits == 6 ? 3 : 1;
};

// The elements that are worth keeping side by side: those of the widest access, or 32 of 6 bits.
constexpr int widest_run(int bits) { return next_power_of_two(8 * widest_access / bits); }

template <int count> struct byte_array {
    unsigned char at[count];
};
// Any number of bytes, as a word if there is one of that size.
template <int count>
using bytes = impl::choose<is_power_of_two(count), impl::word<lowest_bit(count)>, byte_array<count>>;

// Piece `index` of an array that is cut into pieces of V's size.
template <typename V> OPUS_TILE_D V piece(const void* cells, int index) {
    V value;
    __builtin_memcpy(&value, static_cast<const char*>(cells) + index * sizeof(V), sizeof(V));
    return value;
}
template <typename V> OPUS_TILE_D void set_piece(void* cells, int index, V value) {
    __builtin_memcpy(static_cast<char*>(cells) + index * sizeof(V), &value, sizeof(V));
}

}  // namespace detail

// One thread's share of a matrix. `tile<T, Layout> t{}` is all zeros.
template <typename T, typename Layout> struct tile {
    using element = T;
    using layout = Layout;
    static constexpr int rows = geometry<Layout>::rows, columns = geometry<Layout>::columns, slots = Layout::elements;
    static_assert(slots >= detail::storage<T>::packing,
                  "tiles: a thread holds 4-bit elements in pairs, and 6-bit ones in fours");

    typename detail::storage<T>::cell values[slots / detail::storage<T>::packing * detail::storage<T>::cells];
};

namespace detail {

template <typename X> inline constexpr bool is_tile = false;
template <typename T, typename Layout> inline constexpr bool is_tile<tile<T, Layout>> = true;

// The same registers under another name.
template <typename To, typename From> OPUS_TILE_D To relabel(const From& from) {
    To to;
    __builtin_memcpy(&to, &from, least(sizeof(To), sizeof(From)));
    return to;
}

// Calls f(slot, value) from one place in the code. Indexing by the slot would send the tile to scratch memory.
template <typename Tile, typename F> OPUS_TILE_D void for_each_slot_rolled(Tile rest, F f) {
    _Pragma("nounroll") for (int slot = 0; slot < Tile::slots; ++slot) {
        if (geometry<typename Tile::layout>::holds(slot)) f(slot, rest.values[0]);
        OPUS_UNROLL for (int i = 1; i < Tile::slots; ++i) rest.values[i - 1] = rest.values[i];
    }
}

}  // namespace detail

// The tile in a layout that asks no thread for an element that it lacks: slots may change their order, and a single
// row or column is repeated. It moves nothing between threads; retile does.
template <typename To, typename T, typename From> OPUS_TILE_D auto broadcast(const tile<T, From>& from) {
    if constexpr (__is_same(To, From)) {
        return from;
    } else {
        OPUS_TILE_ASSERT((detail::has_extents_of<From, To>), "tiles: the tiles differ in shape");
        OPUS_TILE_ASSERT(detail::serves(From::value, To::value),
                         "tiles: layout mismatch: other threads hold this tile's elements; retile it first");
        constexpr detail::bit_map map = detail::slot_map(To::value, From::value);
        constexpr int bits = impl::bits_of<T>;
        constexpr int run = detail::least(1 << detail::run_length(map, 1), detail::widest_run(bits));
        OPUS_TILE_ASSERT(run * bits % 8 == 0,
                         "tiles: this would split a byte of narrow elements; convert the tile first");
        using word = detail::bytes<(run * bits + 7) / 8>;
        tile<T, To> to;
        OPUS_UNROLL for (int i = 0; i < To::elements / run; ++i) {
            detail::set_piece(&to, i, detail::piece<word>(&from, detail::deposit<map>(i * run) / run));
        }
        return to;
    }
}

// Costs nothing: rows and columns only change their names.
template <typename T, typename Layout> OPUS_TILE_D auto transpose(const tile<T, Layout>& from) {
    return detail::relabel<tile<T, transposed<Layout>>>(from);
}

// opus::cast for a tile or a number, with its options.
template <typename To, typename X, typename... Option>
OPUS_TILE_D auto convert(const X& from, Option... options) OPUS_CHECK_SCALE(options) {
    if constexpr (!detail::is_tile<X>) {
        if constexpr (__is_same(To, X) && sizeof...(Option) == 0) return from;
        else if constexpr (__is_same(To, bool)) return tiles::convert<impl::choose<sizeof(X) < 4, float, X>>(from) != 0;
        else if constexpr (__is_same(X, bool)) return opus::cast<To>(int(from), options...);
        else return opus::cast<To>(from, options...);
    } else if constexpr (__is_same(To, typename X::element) && sizeof...(Option) == 0) {
        return from;
    } else {
        using From = typename X::element;
        tile<To, typename X::layout> to;
        if constexpr (__is_same(To, bool) || __is_same(From, bool) || X::slots == 1) {
            OPUS_UNROLL for (int i = 0; i < X::slots; ++i) {
                to.values[i] = tiles::convert<To>(from.values[i], options...);
            }
        } else {
            // As many as one instruction converts.
            constexpr int narrowest = detail::least(impl::bits_of<To>, impl::bits_of<From>);
            constexpr int run = detail::least(X::slots, narrowest == 6 ? 32 : narrowest == 4 ? 8 : 4);
            static_assert(!(__is_same(Option, stochastic) || ...), "tiles::convert: round stochastically in a map");
            OPUS_UNROLL for (int i = 0; i < X::slots / run; ++i) {
                detail::set_piece(&to, i, opus::cast<To>(detail::piece<vector_t<From, run>>(&from, i), options...));
            }
        }
        return to;
    }
}

// As convert, but a value out of range gives the nearest finite one.
template <typename To, typename X, typename... Option>
OPUS_TILE_D auto saturate(const X& from, Option... options) OPUS_CHECK_SCALE(options) {
    return tiles::convert<To>(from, impl::request<impl::form::saturate>{}, options...);
}

template <typename T, typename Layout, typename X> OPUS_TILE_D tile<T, Layout> fill(X value) {
    if constexpr (impl::bits_of<T> < 8) {
        return tiles::convert<T>(tiles::fill<float, Layout>(value));
    } else {
        const T each = tiles::convert<T>(value);
        tile<T, Layout> all;
        OPUS_UNROLL for (int i = 0; i < Layout::elements; ++i) all.values[i] = each;
        return all;
    }
}

// Sets a tile from a number or from a tile that broadcasts to it, converting the type.
template <typename T, typename Layout, typename X> OPUS_TILE_D void assign(tile<T, Layout>& to, const X& from) {
    if constexpr (detail::is_tile<X>) to = tiles::broadcast<Layout>(tiles::convert<T>(from));
    else to = tiles::fill<T, Layout>(from);
}

namespace detail {

// The tile in its untrimmed layout, with `value` in the spare slots.
template <typename T, typename Layout, typename X> OPUS_TILE_D auto padded_with(const tile<T, Layout>& from, X value) {
    using G = geometry<Layout>;
    if constexpr (__is_same(untrimmed<Layout>, Layout)) {
        return from;
    } else {
        constexpr int run = slots_kept_together(Layout::value, G::rows, G::columns), bits = run * impl::bits_of<T>;
        OPUS_TILE_ASSERT(bits % 8 == 0,
                         "tiles: this tile's extents split a byte of narrow elements; convert the tile first");
        using Word = impl::word<least(lowest_bit(most(bits / 8, 1)), 4)>;
        constexpr int count = sizeof(from) / sizeof(Word);
        auto whole = tiles::fill<T, untrimmed<Layout>>(value);
        OPUS_UNROLL for (int i = 0; i < count; ++i) {
            const Word own = piece<Word>(&from, i), other = piece<Word>(&whole, i);
            set_piece<Word>(&whole, i, G::holds(i * G::slots / count / run * run) ? +own : +other);
        }
        return whole;
    }
}

}  // namespace detail

// Each element's row, or column. With `where`, they make masks.
template <typename Layout> OPUS_TILE_D tile<int, Layout> row_index() {
    OPUS_EXPECT_THREADS(Layout::wave);
    const int first = detail::thread_place<Layout, true>().row;
    tile<int, Layout> all;
    OPUS_UNROLL for (int i = 0; i < Layout::elements; ++i) all.values[i] = first + geometry<Layout>::slot_row(i);
    return all;
}
template <typename Layout> OPUS_TILE_D tile<int, Layout> column_index() {
    return tiles::transpose(tiles::row_index<transposed<Layout>>());
}

}  // namespace opus::tiles
