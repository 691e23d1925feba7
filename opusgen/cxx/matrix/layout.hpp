// A layout says which coordinate bit each bit of the lane number and of the slot number carries.
#pragma once

namespace opus::matrix {

namespace bits = impl::mma::bits;
using bits::bit;

// In the order of their bits.
enum class axis { none, m, n, k, block, copy, unused, set };

OPUS_H_D constexpr bit bit_of(axis along, int index) { return bit(int(along) << 4 | index); }
OPUS_H_D constexpr axis axis_of(int b) { return axis(b >> 4); }
OPUS_H_D constexpr int index_of(int b) { return b & 15; }
OPUS_H_D constexpr bool is_along(int b, axis along) { return b >> 4 == int(along); }

// A value for each axis.
struct coordinates {
    int of[8];
    OPUS_H_D constexpr int& operator[](axis along) { return of[int(along)]; }
    OPUS_H_D constexpr int operator[](axis along) const { return of[int(along)]; }
};

struct place {
    int lane, slot;
};

// A layout as a value, for constexpr code that derives one layout from another. The lane bits come first.
struct bit_layout {
    int lane_bits, size;
    int at[32];  // each a `bit`; as ints they compile far faster

    OPUS_H_D constexpr int count(axis along) const {
        int found = 0;
        for (int i = 0; i < size; ++i) found += is_along(at[i], along);
        return found;
    }

    // Room for `times` as much along an axis, in further slots.
    OPUS_H_D constexpr bit_layout repeated(axis along, int times) const {
        bit_layout more = *this;
        for (int added = 0; 1 << added < times; ++added) more.at[more.size++] = bit_of(along, count(along) + added);
        return more;
    }

    // With m and n exchanged.
    OPUS_H_D constexpr bit_layout transposed() const {
        bit_layout other = *this;
        for (int i = 0; i < size; ++i) {
            if (is_along(at[i], axis::m)) other.at[i] = bit_of(axis::n, index_of(at[i]));
            if (is_along(at[i], axis::n)) other.at[i] = bit_of(axis::m, index_of(at[i]));
        }
        return other;
    }
};

// Bits of the lane number and of the slot number, lowest first.
template <bit...> struct lanes {};
template <bit...> struct slots {};

// A layout as a type, such as fragment<lanes<n0, n1, n2, n3, n4, m2>, slots<m0, m1, m3, m4>>.
template <typename Lanes, typename Slots> struct fragment;
template <bit... lane_bit, bit... slot_bit> struct fragment<lanes<lane_bit...>, slots<slot_bit...>> {
    static constexpr int wave = 1 << sizeof...(lane_bit), elements = 1 << sizeof...(slot_bit);
    static constexpr bit_layout value{
        sizeof...(lane_bit), sizeof...(lane_bit) + sizeof...(slot_bit), {lane_bit..., slot_bit...}};

    OPUS_H_D static constexpr coordinates at(int lane, int slot) {
        coordinates found{};
        ((found.of[int(lane_bit) >> 4] |= (lane & 1) << (int(lane_bit) & 15), lane >>= 1), ...);
        ((found.of[int(slot_bit) >> 4] |= (slot & 1) << (int(slot_bit) & 15), slot >>= 1), ...);
        return found;
    }

    OPUS_H_D static constexpr place find(const coordinates& wanted) {
        place found{};
        int lane_shift = 0, slot_shift = 0;
        ((found.lane |= (wanted.of[int(lane_bit) >> 4] >> (int(lane_bit) & 15) & 1) << lane_shift++), ...);
        ((found.slot |= (wanted.of[int(slot_bit) >> 4] >> (int(slot_bit) & 15) & 1) << slot_shift++), ...);
        return found;
    }
};

}  // namespace opus::matrix

namespace opus::impl::mma::catalog {

template <const matrix::bit_layout& layout, typename Lanes, typename Slots> struct fragment_from;
template <const matrix::bit_layout& layout, int... lane, int... slot>
struct fragment_from<layout, indices<int, lane...>, indices<int, slot...>> {
    using type = matrix::fragment<matrix::lanes<matrix::bit(layout.at[lane])...>,
                                  matrix::slots<matrix::bit(layout.at[sizeof...(lane) + slot])...>>;
};

}  // namespace opus::impl::mma::catalog

namespace opus::matrix {

template <const bit_layout& layout>
using fragment_of = typename impl::mma::catalog::fragment_from<layout, impl::iota<layout.lane_bits>,
                                                               impl::iota<layout.size - layout.lane_bits>>::type;

}  // namespace opus::matrix
