// Changing a tile's layout, by the cheapest means that the two layouts allow.
#pragma once
#include "tile/access.hpp"

namespace opus::tiles {

// The farthest that an element has to travel.
enum class distance { thread, wave, workgroup };

namespace detail {

// What brings one bit of the thread number closer to its goal.
//   keep    threads that held the same each keep one half
//   trade   neighbours exchange halves, so a slot bit and a lane bit change places
//   gather  neighbours give each other all, so a lane bit becomes a slot bit
struct move {
    static constexpr int none = 0, keep = 1, trade = 2, gather = 3;
    int kind, thread_bit, slot_bit;
};

constexpr move next_move(const bit_layout& from, const bit_layout& to) {
    move found{move::none, 0, 0};
    for (int i = 0; i < from.lane_bits; ++i) {
        const int slot = position(from, to.at[i]) - from.lane_bits;
        if (slot >= 0 && from.at[i] == copy) return {move::keep, i, slot};
        if (i >= lane_bits) continue;
        if (slot >= 0) found = {move::trade, i, slot};
        else if (!found.kind && position(to, from.at[i]) >= to.lane_bits) found = {move::gather, i, 0};
    }
    return found;
}

// The bit that enters the slots becomes their highest.
constexpr bit_layout after_move(const bit_layout& from, int thread_bit, int slot_bit) {
    bit_layout next{from.lane_bits, 0, {}};
    const int taken = slot_bit < 0 ? -1 : from.lane_bits + slot_bit;
    for (int i = 0; i < from.size; ++i)
        if (i != taken) append(next, i != thread_bit ? from.at[i] : taken < 0 ? copy : from.at[taken]);
    if (from.at[thread_bit] != copy) append(next, from.at[thread_bit]);
    return next;
}

constexpr bit_layout with_slot_last(bit_layout layout, int slot_bit) {
    const int last = layout.at[layout.lane_bits + slot_bit];
    for (int i = layout.lane_bits + slot_bit; i + 1 < layout.size; ++i) layout.at[i] = layout.at[i + 1];
    layout.at[layout.size - 1] = last;
    return layout;
}

constexpr distance distance_between(const bit_layout& from, const bit_layout& to) {
    distance found = distance::thread;
    for (int i = 0; i < from.lane_bits; ++i) {
        if (from.at[i] == to.at[i] || (from.at[i] == copy && position(from, to.at[i]) >= from.lane_bits)) continue;
        if (i >= lane_bits) return distance::workgroup;
        found = distance::wave;
    }
    return found;
}

// From a lane of `to` to the lane of `from` that holds its elements.
constexpr bit_map lane_map(const bit_layout& to, const bit_layout& from) {
    bit_map map = 0;
    for (int i = 0; i < lane_bits; ++i) map |= bit_map(position(from, to.at[i]) + 1) << 4 * i;
    return map;
}
constexpr bit_layout with_threads_of(bit_layout layout, const bit_layout& threads) {
    for (int i = 0; i < layout.lane_bits; ++i) layout.at[i] = threads.at[i];
    return layout;
}
template <typename From, typename To> struct lanes_permuted {
    static constexpr bit_layout value = with_threads_of(From::value, To::value);
    using type = trimmed<matrix::fragment_of<value>, geometry<From>::rows, geometry<From>::columns>;
};

// Narrow elements travel and are chosen a register at a time.
template <int bytes> struct words {
    static constexpr int count = (bytes + 3) / 4;
    impl::word<least(bytes, 4)> at[count];
};
template <int bytes> OPUS_TILE_D words<bytes> either(bool first, words<bytes> a, const words<bytes>& b) {
    OPUS_UNROLL for (int i = 0; i < a.count; ++i) a.at[i] = first ? +a.at[i] : +b.at[i];
    return a;
}

template <typename To, typename T, typename From> OPUS_TILE_D tile<T, To> within_wave(const tile<T, From>& from) {
    constexpr move step = next_move(From::value, To::value);
    constexpr int bytes = sizeof(from), mask = 1 << step.thread_bit;
    [[maybe_unused]] const bool upper = thread() & mask;
    if constexpr (serves(From::value, To::value)) {
        return tiles::broadcast<To>(from);
    } else if constexpr (impl::bits_of<T> == 6) {
        OPUS_TILE_ASSERT(impl::never<T>,
                         "tiles::retile: 6-bit elements do not change lanes; retile the tile before it is converted");
        return {};
    } else if constexpr (step.kind == move::none) {
        const int source = deposit<lane_map(To::value, From::value)>(opus::lane_id());
        using Next = typename lanes_permuted<From, To>::type;
        return tiles::broadcast<To>(relabel<tile<T, Next>>(wave::shuffle(relabel<words<bytes>>(from), source)));
    } else if constexpr (step.kind == move::gather) {
        const auto own = relabel<words<bytes>>(from), other = wave::shuffle_xor<mask>(own);
        const words<bytes> halves[] = {either(upper, other, own), either(upper, own, other)};
        return within_wave<To>(relabel<tile<T, typename derived<after_move, From, step.thread_bit, -1>::type>>(halves));
    } else {
        using Next = tile<T, typename derived<after_move, From, step.thread_bit, step.slot_bit>::type>;
        const auto split = tiles::broadcast<typename derived<with_slot_last, From, step.slot_bit>::type>(from);
        const auto low = piece<words<bytes / 2>>(&split, 0), high = piece<words<bytes / 2>>(&split, 1);
        if constexpr (step.kind == move::keep) {
            return within_wave<To>(relabel<Next>(either(upper, high, low)));
        } else {
            const auto other = wave::shuffle_xor<mask>(either(upper, low, high));
            const words<bytes / 2> halves[] = {either(upper, other, low), either(upper, high, other)};
            return within_wave<To>(relabel<Next>(halves));
        }
    }
}

// One for each type and shape that a kernel passes between waves.
template <typename T, int Rows, int Columns> OPUS_TILE_D auto& exchange_space() {
    __attribute__((shared)) shared<T, Rows, Columns, swizzled<>> space;
    return space;
}

// Block (i, j) of a tile, in any layout.
template <typename To, typename T, typename From>
OPUS_TILE_D tile<T, To> through_lds(const tile<T, From>& from, int i = 0, int j = 0) {
    auto& space = exchange_space<T, geometry<From>::rows, geometry<From>::columns>();
    OPUS_EXPECT(impl::count_threads(true) == unsigned(block_size_x() * block_size_y() * block_size_z()),
                "tiles: a reduction, slice or retile across waves needs all threads of the workgroup");
    tiles::store(space, from);
    lds_barrier();
    const auto to = tiles::load<To>(space.template part<geometry<To>::rows, geometry<To>::columns>(i, j));
    lds_barrier();  // the next exchange may overwrite the space
    return to;
}

}  // namespace detail

template <typename From, typename To>
inline constexpr distance retile_distance = detail::distance_between(From::value, To::value);

// The same matrix in another layout. All lanes must be active. Where elements change waves they pass through LDS,
// which retile brings itself, and the whole workgroup must call it.
template <typename To, typename T, typename From> OPUS_TILE_D tile<T, To> retile(const tile<T, From>& from) {
    using A = geometry<From>;
    using B = geometry<To>;
    constexpr bool alike = A::rows == B::rows && A::columns == B::columns && A::threads == B::threads;
    OPUS_TILE_ASSERT(alike, "tiles::retile: the layouts must have the same shape and the same number of waves");
    if constexpr (!alike || !OPUS_DEVICE_PASS) return {};
    else if constexpr (int(retile_distance<From, To>) == int(distance::workgroup)) return detail::through_lds<To>(from);
    else return detail::within_wave<To>(from);
}

}  // namespace opus::tiles
