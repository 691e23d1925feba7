// Tiles in LDS.
#pragma once
#include "tables/lds.hpp"
#include "tile/buffers.hpp"

namespace opus::tiles {

// Two ways to put the same column of neighbouring rows into different banks. `Bytes` is how much of one row the lanes
// read at a time: 16 for the operands of a product, and 32 for those that are read transposed.
template <int Bytes = 16> struct swizzled {  // permutes each row's pieces of that size
    static_assert(detail::is_power_of_two(Bytes) && Bytes >= 16, "tiles::swizzled: a power of two, at least 16 bytes");
    static constexpr int piece = Bytes, padding = 0;
};
template <int Bytes = 16> struct padded {  // leaves that gap after each row
    static_assert(Bytes >= 0 && Bytes % 16 == 0, "tiles::padded: a multiple of 16 bytes");
    static constexpr int piece = 0, padding = Bytes;
};

// The way that the arch's copies into LDS can produce.
template <int Bytes = 16> using conflict_free = impl::choose<OPUS_HAS_TDM, padded<Bytes>, swizzled<Bytes>>;

// An aligned block of an LDS tile.
template <typename Shared, int Rows, int Columns> struct shared_part {
    using element = typename Shared::element;
    unsigned base;
    int row, column;

    // Block (i, j) of those of this size.
    template <int PartRows, int PartColumns> OPUS_TILE_D auto part(int i, int j) const {
        static_assert(
            detail::is_extent(PartRows) && detail::is_extent(PartColumns) && PartRows <= Rows && PartColumns <= Columns,
            "tiles: a part is no larger than the whole");
        static_assert((Rows == Shared::rows || Rows % detail::lowest_bit(PartRows) == 0) &&
                          (Columns == Shared::columns || Columns % detail::lowest_bit(PartColumns) == 0),
                      "tiles: a part of a part must divide it; take this one from the whole tile");
        OPUS_EXPECT(unsigned(i) < Rows / PartRows && unsigned(j) < Columns / PartColumns,
                    "tiles: a part must lie within its tile; i and j count parts, not elements");
        return shared_part<Shared, PartRows, PartColumns>{base, row + i * PartRows, column + j * PartColumns};
    }
    OPUS_TILE_D transposed_view<shared_part> transposed() const { return {*this}; }
    OPUS_TILE_D shared_part cells() const { return *this; }
    OPUS_TILE_D int first_cell() const {
        return column / detail::storage<element>::packing * detail::storage<element>::cells;
    }

    // One element, for each thread its own.
    OPUS_TILE_D OPUS_LDS_ADDR element& operator()(int down, int right) const {
        static_assert(impl::bits_of<element> >= 8, "tiles: a 4-bit or 6-bit element has no address; load a tile");
        OPUS_EXPECT(unsigned(down) < Rows && unsigned(right) < Columns,
                    "tiles: an element must lie within its LDS tile");
        return *impl::lds_pointer<element>(base + Shared::offset(row + down, column + right));
    }

    // The LDS address of a slot's cell. A swizzle is linear, so the thread's share and the slot's are found apart;
    // what the slot adds outside the swizzled bits becomes the instruction's offset.
    template <typename Layout> OPUS_TILE_D auto address(int slot) const {
        using G = geometry<Layout>;
        constexpr int packing = detail::storage<element>::packing, cells = detail::storage<element>::cells;
        OPUS_TILE_ASSERT(G::rows == Rows && G::columns * packing == Columns * cells,
                         "tiles: the register tile and the LDS tile differ in shape; take a part<Rows, Columns>(i, j)");
        const unsigned down = row + G::slot_row(slot), right = first_cell() + G::slot_column(slot);
        if constexpr (G::is_even) {
            const unsigned own = Shared::offset(G::thread_row(), G::thread_column());
            const unsigned fixed = Shared::offset(down, right);
            return impl::lds_pointer<char>(base + (own ^ (fixed & Shared::swizzled_bits))) +
                   (fixed & ~Shared::swizzled_bits);
        } else {
            const unsigned near = down % Shared::swizzled_rows;
            const unsigned own = Shared::offset(G::thread_row() + near, G::thread_column() + right);
            return impl::lds_pointer<char>(base + own) + (down - near) * Shared::pitch;
        }
    }
};

// Declare it __shared__, alone or in an array.
template <typename T, int Rows, int Columns, typename Arrangement = conflict_free<>> struct shared {
    static_assert(detail::is_extent(Rows) && detail::is_extent(Columns), "tiles::shared: extents are 1 to 32768");
    static_assert(Columns % detail::storage<T>::packing == 0,
                  "tiles::shared: a row has whole bytes, so 4-bit elements come in pairs and 6-bit ones in fours");
    using element = T;
    using cell = typename detail::storage<T>::cell;
    static constexpr int rows = Rows, columns = Columns, row_bytes = Columns * impl::bits_of<T> / 8;

private:
    // Each row starts where any access to it can.
    static constexpr int width =
        detail::rounded_up(row_bytes, detail::least(detail::next_power_of_two(row_bytes), detail::widest_access));
    // To the banks, rows of an odd multiple of this length are rows of this length in another order.
    static constexpr int period = detail::lowest_bit(width);
#if defined(OPUS_ARCH)
    static constexpr int all_banks = 4 * impl::banks_of_wide_read(archs::OPUS_ARCH.lds_banks);
#else
    static constexpr int all_banks = 128;
#endif
    static_assert(
        all_banks || !Arrangement::piece,
        "tiles::swizzled: no source gives this arch's lds_banks; use tiles::padded, or state them in an overlay");
    static constexpr int piece = Arrangement::piece;
    // Eight rows take eight places. Rows that share one pass over those differ already, so they are permuted alike.
    static constexpr int row_shift = detail::log2(detail::most(detail::least(all_banks, 8 * piece) / period, 1));
    // Row 8 may be read in place of row 4, so it takes that one's place. In a phase of 16 lanes both are read, and
    // row 8 moves on: to a second eight places if a row has them, else by one piece.
    static constexpr int row_8 = all_banks < 8 * piece    ? 0
                                 : all_banks < 16 * piece ? 4 >> row_shift
                                 : period < 16 * piece    ? 4 >> row_shift | 1
                                                          : 8;

public:
    static constexpr bool needs_gap = Rows > 1 &&
                                      width > Arrangement::padding&& period > detail::lowest_bit(Arrangement::padding);
    static constexpr int pitch = width + (needs_gap ? Arrangement::padding : 0), padding = pitch - row_bytes;
    static constexpr unsigned swizzled_bits = (detail::least(all_banks, period) - 1) & -piece;
    static constexpr int swizzled_rows = 16;  // after which the pattern repeats
    OPUS_TILE_D static unsigned swizzle(unsigned row) {
        return (row % 8 >> row_shift ^ row / 8 % 2 * row_8) * piece & swizzled_bits;
    }
    OPUS_TILE_D static unsigned offset(unsigned row, unsigned column) {
        return row * pitch + (column * unsigned(sizeof(cell)) ^ swizzle(row));
    }

    OPUS_TILE_D shared_part<shared, Rows, Columns> cells() const { return {impl::lds_address(bytes), 0, 0}; }
    OPUS_TILE_D auto& operator()(int row, int column) const { return cells()(row, column); }
    OPUS_TILE_D auto transposed() const { return cells().transposed(); }
    template <int PartRows, int PartColumns> OPUS_TILE_D auto part(int i, int j) const {
        return cells().template part<PartRows, PartColumns>(i, j);
    }

    alignas(16) unsigned char bytes[Rows * pitch];
};

namespace detail {

// LLVM makes an access wait for every copy into LDS unless it has an alias scope, which __restrict__ gives it.
template <int bytes, bool alone = false>
OPUS_TILE_D impl::word<bytes> read_word(OPUS_LDS_ADDR const char* __restrict__ from) {
    using word [[gnu::may_alias]] = impl::word<bytes>;
    if constexpr (alone) return *reinterpret_cast<OPUS_LDS_ADDR const volatile word*>(from);
    else return *reinterpret_cast<OPUS_LDS_ADDR const word*>(from);
}

template <int bytes> OPUS_TILE_D void write_word(OPUS_LDS_ADDR char* __restrict__ to, impl::word<bytes> value) {
    using word [[gnu::may_alias]] = impl::word<bytes>;
    *reinterpret_cast<OPUS_LDS_ADDR word*>(to) = value;
}

// It also makes a workgroup's fence on LDS wait for those copies, so this barrier has a wait of its own in its place.
OPUS_TILE_D void lds_barrier() {
#if OPUS_HAS_BUFFER_LOAD_LDS
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    opus::s_wait_dscnt<0>();
    workgroup::bare_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#else
    workgroup::lds_barrier();
#endif
}

template <typename Layout, typename Shared, int Rows, int Columns>
OPUS_TILE_D auto read(const shared_part<Shared, Rows, Columns>& from) {
    using Cell = typename Shared::cell;
    constexpr int bits = 8 * sizeof(Cell);
    constexpr impl::transposing_load load = impl::transposing_lds_load(bits);
    tile<Cell, Layout> to{};
    if constexpr (is_dealt_by<Layout>(load)) {
        using Sources = typename derived<addressing, Layout, bits, true>::type;
        constexpr int run = 1 << load.element_bits;
        OPUS_UNROLL for (int i = 0; i < Layout::elements / run; ++i) {
            if (!geometry<Layout>::holds(i * run)) continue;
            set_piece(&to, i, impl::load_lds_transposed<bits>(from.template address<Sources>(i * run)));
        }
    } else {
        constexpr int run = run_of<Cell, Layout>;
        // LLVM would pair reads of 8 bytes from different operands, which costs moves and bank conflicts.
        constexpr bool alone = run * sizeof(Cell) == 8 && !__is_same(untrimmed<Layout>, Layout);
        OPUS_UNROLL for (int i = 0; i < Layout::elements / run; ++i) {
            if (!geometry<Layout>::holds(i * run)) continue;
            set_piece(&to, i, read_word<run * sizeof(Cell), alone>(from.template address<Layout>(i * run)));
        }
    }
    return to;
}

template <typename Layout, typename Shared, int Rows, int Columns>
OPUS_TILE_D void write(const shared_part<Shared, Rows, Columns>& to, const tile<typename Shared::cell, Layout>& from) {
    constexpr int run = run_of<typename Shared::cell, Layout>, bytes = run * sizeof(typename Shared::cell);
    if (!geometry<Layout>::is_owner()) return;
    OPUS_UNROLL for (int i = 0; i < Layout::elements / run; ++i) {
        if (!geometry<Layout>::holds(i * run)) continue;
        write_word<bytes>(to.template address<Layout>(i * run), piece<impl::word<bytes>>(&from, i));
    }
}

}  // namespace detail

// As opus::sync_threads, but it leaves fetches in flight.
OPUS_TILE_D void barrier() {
#if OPUS_HAS_BUFFER_LOAD_LDS
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "global");
    detail::lds_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "global");
#else
    opus::sync_threads();
#endif
}

}  // namespace opus::tiles
