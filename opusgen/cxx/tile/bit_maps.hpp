// Reading a layout's bits: as maps that turn a thread or slot number into a coordinate, and as relations between two.
#pragma once

// A tile that a real call took or returned would live in scratch memory.
#define OPUS_TILE_D OPUS_INLINE OPUS_D

// Functions that assert return auto: they are then instantiated at once, and the error names the caller's line.
// The host pass has only stand-ins for the arch's layouts, so it judges none.
#define OPUS_TILE_ASSERT(condition, message) static_assert(!OPUS_DEVICE_PASS || (condition), message)

namespace opus::tiles::detail {

// Here `lane_bits` counts all bits of the thread number: the lane's, then the wave's.
using matrix::bit_layout;

// A bit is the first of its axis plus an index. As ints, they compile faster than as enums.
inline constexpr int row_axis = matrix::bits::m0, column_axis = matrix::bits::n0, copy = matrix::bits::copy0;
inline constexpr int lane_bits = __builtin_ctz(impl::wave_lanes);
inline constexpr int widest_access = 16;

constexpr bool is_power_of_two(int n) { return n > 0 && !(n & (n - 1)); }
constexpr bool is_extent(int n) { return n > 0 && n <= 1 << 15; }
constexpr int log2(int n) { return 31 - __builtin_clz(n | 1); }
constexpr int bits_for(int extent) { return log2(2 * extent - 1); }
constexpr int next_power_of_two(int n) { return 1 << bits_for(n); }
constexpr int lowest_bit(int n) { return n & -n; }
constexpr int rounded_up(int n, int step) { return (n + step - 1) / step * step; }
constexpr int least(int a, int b) { return a < b ? a : b; }
constexpr int most(int a, int b) { return a < b ? b : a; }

constexpr int axis_at(const bit_layout& layout, int i) { return layout.at[i] & ~15; }
constexpr void append(bit_layout& layout, int b) { layout.at[layout.size++] = b; }

// Where a coordinate bit lies, or -1.
constexpr int position(const bit_layout& layout, int b) {
    for (int i = 0; i < layout.size && b != copy; ++i)
        if (layout.at[i] == b) return i;
    return -1;
}

// Bit i is set if position i carries the axis.
constexpr unsigned positions(const bit_layout& layout, int axis) {
    unsigned found = 0;
    for (int i = 0; i < layout.size; ++i) found |= unsigned(axis_at(layout, i) == axis) << i;
    return found;
}

// Whether a bit of the thread number helps to decide what lies within an extent.
constexpr bool threads_reach(const bit_layout& layout, int axis, int extent) {
    for (int i = 0; i < layout.lane_bits; ++i)
        if (axis_at(layout, i) == axis && 1 << (layout.at[i] & 15) >= lowest_bit(extent)) return true;
    return false;
}

// The length of the runs of slots that lie all within these extents, or all outside.
constexpr int slots_kept_together(const bit_layout& layout, int rows, int columns) {
    int i = layout.lane_bits;
    while (i < layout.size && 1 << (layout.at[i] & 15) < lowest_bit(axis_at(layout, i) == row_axis ? rows : columns))
        ++i;
    return 1 << (i - layout.lane_bits);
}

// Hex digit i says where bit i of a number goes: 0 for nowhere, else one more than its new place.
using bit_map = unsigned long long;

constexpr bit_map coordinate_map(const bit_layout& layout, int first, int end, int axis) {
    bit_map map = 0;
    for (int i = first; i < end; ++i)
        if (axis_at(layout, i) == axis) map |= bit_map(layout.at[i] - axis + 1) << 4 * (i - first);
    return map;
}

// From a slot of `one` to the slot of `other` that holds the same element.
constexpr bit_map slot_map(const bit_layout& one, const bit_layout& other) {
    bit_map map = 0;
    for (int i = one.lane_bits; i < one.size; ++i)
        map |= bit_map(most(position(other, one.at[i]) - other.lane_bits + 1, 0)) << 4 * (i - one.lane_bits);
    return map;
}

// How many digits, from the lowest, count up from `first`.
constexpr int run_length(bit_map map, int first) {
    int length = 0;
    while (int(map >> 4 * length & 15) == first + length) ++length;
    return length;
}

// Applies a map, with one shift for each run of neighbouring bits.
template <bit_map map> OPUS_TILE_D int deposit([[maybe_unused]] unsigned x) {
    if constexpr (map == 0) {
        return 0;
    } else {
        constexpr int from = __builtin_ctzll(map) / 4, digit = map >> 4 * from & 15;
        constexpr int length = run_length(map >> 4 * from, digit), done = 4 * (from + length);
        const int moved = (x >> from & ((1 << length) - 1)) << (digit - 1);
        if constexpr (map >> done == 0) return moved;
        else return moved | deposit<(map >> done << done)>(x);
    }
}

// Whether each thread of `from` holds what it needs in `to`. An axis of extent 1 is broadcast.
constexpr bool serves(const bit_layout& from, const bit_layout& to) {
    if (from.lane_bits != to.lane_bits) return false;
    const int rows = __builtin_popcount(positions(from, row_axis));
    const int columns = __builtin_popcount(positions(from, column_axis));
    if (rows && rows != __builtin_popcount(positions(to, row_axis))) return false;
    if (columns && columns != __builtin_popcount(positions(to, column_axis))) return false;
    for (int i = 0; i < to.lane_bits; ++i) {
        const bool broadcast = axis_at(to, i) == row_axis ? !rows : !columns;
        if (from.at[i] != (broadcast ? copy : to.at[i])) return false;
    }
    return true;
}

// Each row and column bit stands once with none left out, and only threads repeat data.
constexpr bool is_valid(const bit_layout& layout) {
    unsigned rows = 0, columns = 0;
    for (int i = 0; i < layout.size; ++i) {
        const int b = layout.at[i];
        if (b == copy && i < layout.lane_bits) continue;
        if (b < row_axis || b >= column_axis + 16) return false;
        unsigned& seen = b < column_axis ? rows : columns;
        if (seen >> (b & 15) & 1) return false;
        seen |= 1 << (b & 15);
    }
    return !(rows & (rows + 1)) && !(columns & (columns + 1)) && layout.lane_bits >= lane_bits;
}

// As a reference, these are known to be readable. LLVM would leave block_size_x()'s load inside a loop.
struct hidden_arguments {
    unsigned workgroups[3];
    unsigned short size_x, size_y;
};
using launch_facts = const __attribute__((address_space(4))) hidden_arguments;
OPUS_TILE_D launch_facts& launch() { return *(launch_facts*)__builtin_amdgcn_implicitarg_ptr(); }

OPUS_TILE_D unsigned thread() {
    return (thread_id_z() * launch().size_y + thread_id_y()) * launch().size_x + thread_id_x();
}

OPUS_TILE_D bool fits_workgroup(unsigned threads) {
    const unsigned launched = block_size_x() * block_size_y() * block_size_z();
    return threads == impl::wave_lanes || threads == launched;
}

// The rules of an operation on a layout of that many threads.
#define OPUS_EXPECT_THREADS(threads)                                                                                  \
    OPUS_EXPECT(detail::fits_workgroup(threads),                                                                      \
                "tiles: a layout must span one wave, or all waves of the workgroup that is launched");                \
    OPUS_EXPECT(detail::thread() == impl::flat_thread_id(),                                                           \
                "tiles: a workgroup of several dimensions needs code object version 5 or later");                     \
    OPUS_EXPECT(impl::is_whole_wave(),                                                                                \
                "tiles: all lanes of a wave must make each call; launch whole waves, and mask with `where` in place " \
                "of a branch")

}  // namespace opus::tiles::detail
