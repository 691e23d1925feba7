// Matrices in global memory. Outside a matrix, reads give zeros and writes are dropped.
#pragma once
#include "tile/registers.hpp"

namespace opus::tiles {
namespace detail {
// No buffer reaches this offset.
inline constexpr unsigned outside = 1u << 31;

// A single column of ints. What does not fit an int becomes negative.
template <typename Index, typename Layout> OPUS_TILE_D auto as_indices(const tile<Index, Layout>& given) {
    static_assert(__is_integral(Index) && !__is_same(Index, bool), "tiles: row indices are integers");
    OPUS_TILE_ASSERT(geometry<Layout>::rows == 1 || geometry<Layout>::columns == 1,
                     "tiles: row indices are a single column or a single row");
    tile<int, impl::choose<geometry<Layout>::columns == 1, Layout, transposed<Layout>>> indices;
    OPUS_UNROLL for (int i = 0; i < Layout::elements; ++i) {
        const Index index = given.values[i];
        indices.values[i] = sizeof(Index) > sizeof(int) && index != Index(int(index)) ? -1 : int(index);
    }
    return indices;
}
}  // namespace detail

template <typename T, typename Rows, bool Fast> struct gathered;

// A window or a part of an LDS tile, with rows and columns exchanged.
template <typename View> struct transposed_view {
    using element = typename View::element;
    View inner;

    OPUS_TILE_D View transposed() const { return inner; }
    OPUS_TILE_D transposed_view at(int row, int column) const { return {inner.at(column, row)}; }
    template <typename Index, typename Layout> OPUS_TILE_D auto at(int row, const tile<Index, Layout>& columns) const {
        return inner.at(columns, row).transposed();
    }
    template <int Rows, int Columns> OPUS_TILE_D auto part(int i, int j) const {
        return inner.template part<Columns, Rows>(j, i).transposed();
    }
};

// A matrix, and the place in it of a tile's first element. All of it should be the same throughout a wave.
template <typename T, bool Fast = false> struct window {
    using element = __remove_cvref(T);
    T* data;
    int rows, columns, stride, row, column;

    OPUS_TILE_D window at(int down, int right) const {
        return {data, rows, columns, stride, row + down, column + right};
    }
    // Row i of the tile lies indices[i] rows further down. A negative index names no row.
    template <typename Index, typename Layout>
    OPUS_TILE_D auto at(const tile<Index, Layout>& indices, int right) const {
        const auto down = detail::as_indices(indices);
        return gathered<T, typename decltype(down)::layout, Fast>{at(0, right), down};
    }
    OPUS_TILE_D transposed_view<window> transposed() const { return {*this}; }

    // One element, for each thread its own.
    OPUS_TILE_D element get(int down, int right) const { return has(down, right) ? *address(down, right) : element{}; }
    OPUS_TILE_D void set(int down, int right, element value) const {
        if (has(down, right)) *address(down, right) = value;
    }
    OPUS_TILE_D bool has(int down, int right) const {
        const unsigned height = detail::most(rows, 0), width = detail::most(columns, 0);
        return (unsigned(row + down) < height) & (unsigned(column + right) < width);
    }
    OPUS_TILE_D T* address(int down, int right) const {
        static_assert(impl::bits_of<element> >= 8, "tiles: a 4-bit or 6-bit element has no address; load a tile");
        return data + static_cast<long long>(row + down) * stride + column + right;
    }

    // Whether a buffer reaches that many rows, and its size can bound them, and each starts at a multiple of `bytes`.
    template <int Rows, int bytes> OPUS_TILE_D bool has_regular_rows() const {
        const unsigned starts = unsigned(reinterpret_cast<__UINTPTR_TYPE__>(data)) | stride * unsigned(sizeof(T));
        const bool aligned = sizeof(T) >= bytes || starts % bytes == 0;
        return aligned & (Rows == 1 || (unsigned(stride) < detail::outside / sizeof(T) / Rows) & (stride >= columns));
    }

    // Counted in what memory holds. Narrower elements must come in whole bytes.
    OPUS_TILE_D auto cells() const {
        if constexpr (impl::bits_of<element> == 6) {
            OPUS_ENFORCE(
                !((columns | stride | column) & 3),
                "tiles: with 6-bit elements, the width, the stride and the first column must be multiples of 4");
            return window<unsigned char, Fast>{(unsigned char*)data, rows, columns / 4 * 3,
                                               stride / 4 * 3,       row,  column / 4 * 3};
        } else if constexpr (impl::bits_of<element> < 8) {
            OPUS_ENFORCE(!((columns | stride | column) & 1),
                         "tiles: with 4-bit elements, the width, the stride and the first column must be even");
            return window<unsigned char, Fast>{(unsigned char*)data, rows, columns / 2, stride / 2, row, column / 2};
        } else {
            return window<element, Fast>{const_cast<element*>(data), rows, columns, stride, row, column};
        }
    }
};

// Rows of a matrix that a tile of indices names. Those outside it read as zeros, and are not written.
template <typename T, typename Rows, bool Fast> struct gathered {
    using element = __remove_cvref(T);
    window<T, Fast> matrix;
    tile<int, Rows> indices;

    OPUS_TILE_D gathered at(int down, int right) const { return {matrix.at(down, right), indices}; }
    OPUS_TILE_D transposed_view<gathered> transposed() const { return {*this}; }
    OPUS_TILE_D auto cells() const { return matrix.cells().at(indices, 0); }
};

namespace detail {
template <typename Memory> inline constexpr bool is_gathered = false;
template <typename T, typename Rows, bool Fast> inline constexpr bool is_gathered<gathered<T, Rows, Fast>> = true;

// Moved down to one of its gathered rows. As unsigned numbers, rows before the matrix lie after it.
template <typename Window> OPUS_TILE_D Window row_at(Window place, int index) {
    place.row = (unsigned(place.row) + index) | index >> 31;
    return place;
}
}  // namespace detail

// A row-major matrix whose rows start `stride` elements apart. It can be a kernel's argument.
template <typename T> struct global {
    using element = __remove_cvref(T);
    T* data;
    int rows, columns, stride = columns;

    OPUS_TILE_D window<T> at(int row, int column) const { return {data, rows, columns, stride, row, column}; }
    template <typename Index, typename Layout>
    OPUS_TILE_D auto at(const tile<Index, Layout>& indices, int column) const {
        return at(0, 0).at(indices, column);
    }
    OPUS_TILE_D auto transposed() const { return at(0, 0).transposed(); }
    // No more than its first rows, such as those of a page that are in use.
    OPUS_TILE_D global top(int count) const {
        return {data, detail::most(detail::least(rows, count), 0), columns, stride};
    }
    OPUS_TILE_D auto cells() const { return at(0, 0).cells(); }

    // For inner loops. A fast window bounds its rows and checks nothing else, so its tile must start at no negative
    // row, at a column that is a multiple of 4 bytes, and end within fast_columns.
    OPUS_TILE_D window<T, true> fast_at(int row, int column) const {
        return {data, rows, columns, stride, row, column};
    }
    template <typename Index, typename Layout>
    OPUS_TILE_D auto fast_at(const tile<Index, Layout>& indices, int column) const {
        return fast_at(0, 0).at(indices, column);
    }
    // All of them, or none if the rows are misaligned or too far apart for a tile of this height.
    template <int Rows> OPUS_TILE_D int fast_columns() const {
        return cells().template has_regular_rows<Rows, 4>() ? columns : 0;
    }
};

template <typename T> OPUS_TILE_D global<T> make_global(T* data, int rows, int columns, int stride) {
    return {data, rows, columns, stride};
}

// `count` matrices that start `step` elements apart. Any other index gives an empty one.
template <typename T> struct batch {
    T* data;
    int count, rows, columns, stride = columns;
    long long step = static_cast<long long>(rows) * stride;

    OPUS_TILE_D global<T> operator[](int index) const {
        constexpr int packing = detail::storage<__remove_cvref(T)>::packing;
        if constexpr (packing > 1)
            OPUS_ENFORCE(
                step % packing == 0,
                "tiles: the step of a batch must be even with 4-bit elements, and a multiple of 4 with 6-bit ones");
        return {data + index * step / packing * detail::storage<__remove_cvref(T)>::cells,
                index >= 0 && index < count ? rows : 0, columns, stride};
    }
};

}  // namespace opus::tiles
