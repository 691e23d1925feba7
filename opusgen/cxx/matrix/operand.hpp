// One operand of a matrix instruction: its registers, and which element each of their slots holds.
#pragma once
#include "matrix/layout.hpp"

namespace opus::matrix {

// A is M x K, B is K x N, and C and D are M x N. `held` is false for a slot that holds nothing.
struct element {
    int block, row, column;
    bool held;
};

// Values narrower than a byte are handled as their codes, and packed into ints.
template <typename T, int width, typename Layout, axis row_axis, axis column_axis, int slot_count = Layout::elements>
struct operand {
    using dtype = T;
    using layout = Layout;
    static constexpr int bits = width, elements = slot_count;
    static constexpr int bytes = elements * bits / 8, registers = (bytes + 3) / 4;
    static constexpr int sets = 1 << Layout::value.count(axis::set);
    using value_type = impl::choose<is_packs_v<T>, unsigned char, T>;
    using vtype = impl::native_vector<impl::choose<(bits < 8), int, value_type>, (bits < 8 ? registers : elements)>;

    OPUS_H_D static constexpr element at(int lane, int slot, int set = 0) {
        const coordinates found = Layout::at(lane, slot);
        return {found.of[int(axis::block)], found.of[int(row_axis)], found.of[int(column_axis)],
                !found.of[int(axis::unused)] && found.of[int(axis::set)] == set};
    }

    // Where lanes repeat an element, this is the first of them.
    OPUS_H_D static constexpr place find(int block, int row, int column, int set = 0) {
        coordinates wanted{};
        wanted.of[int(axis::block)] = block, wanted.of[int(axis::set)] = set;
        wanted.of[int(row_axis)] = row, wanted.of[int(column_axis)] = column;
        return Layout::find(wanted);
    }

    OPUS_H_D static value_type get(const vtype& v, int slot) {
        if constexpr (bits >= 8) {
            return v[slot];
        } else {
            const int word = slot * bits / 32, shift = slot * bits % 32;
            unsigned code = unsigned(v[word]) >> shift;
            if (shift + bits > 32) code |= unsigned(v[word + 1]) << (32 - shift);
            return value_type(code & ((1 << bits) - 1));
        }
    }

    OPUS_H_D static void put(vtype& v, int slot, value_type value) {
        if constexpr (bits >= 8) {
            v[slot] = value;
        } else {
            const int word = slot * bits / 32, shift = slot * bits % 32;
            const unsigned mask = (1 << bits) - 1, code = value & mask;
            v[word] = int((unsigned(v[word]) & ~(mask << shift)) | code << shift);
            if (shift + bits > 32)
                v[word + 1] = int((unsigned(v[word + 1]) & ~(mask >> (32 - shift))) | code >> (32 - shift));
        }
    }

    // A lane's registers, from `read(block, row, column)`. Slots of other sets keep what `v` has.
    template <typename Read> OPUS_H_D static vtype gather(int lane, Read&& read, int set = 0, vtype v = {}) {
        OPUS_UNROLL
        for (int slot = 0; slot < elements; ++slot) {
            const element e = at(lane, slot, set);
            if (e.held) put(v, slot, raw(read(e.block, e.row, e.column)));
        }
        return v;
    }

    // Calls `write(block, row, column, value)` for each element that a lane holds.
    template <typename Write> OPUS_H_D static void scatter(int lane, const vtype& v, Write&& write, int set = 0) {
        OPUS_UNROLL
        for (int slot = 0; slot < elements; ++slot) {
            const element e = at(lane, slot, set);
            if (e.held) write(e.block, e.row, e.column, get(v, slot));
        }
    }

    // What a slot holds for a value of the dtype, or for its code.
    template <typename X> OPUS_H_D static value_type raw(const X& x) {
        if constexpr (is_packs_v<T> && __is_class(X)) {
            return static_cast<T>(x).value;
        } else {
            // An integer is a value of an integer type, or the code of a float of at most a byte.
            constexpr bool takes_integers = !impl::mma::is_float<T> || bits <= 8;
            static_assert(impl::mma::type_of<X> == impl::mma::type_of<T> || (takes_integers && !impl::mma::is_float<X>),
                          "gather: the value has another number type than the operand; cast it first");
            return value_type(x);
        }
    }
};

}  // namespace opus::matrix
