// Printing for debugging. The kernel writes plain text into a buffer, so it needs no printf and no runtime.
#pragma once
#include "tile/access.hpp"

namespace opus::tiles {

// `bytes` of zeroed global memory. Its first word counts the characters asked for, and a C string follows.
struct printout {
    unsigned* data;
    unsigned bytes;
};

namespace detail {

// Writes a number's digits leftwards from `end`, and returns their start.
OPUS_D char* put_digits(char* end, unsigned long long number, int at_least = 1) {
#pragma nounroll
    for (; number || at_least > 0; number /= 10, --at_least) *--end = char('0' + number % 10);
    return end;
}

// As printf's %.5e.
OPUS_D char* put_magnitude(char* end, double x) {
    if (x != x || x == __builtin_inf()) {
        end[-3] = x != x ? 'n' : 'i', end[-2] = x != x ? 'a' : 'n', end[-1] = x != x ? 'n' : 'f';
        return end - 3;
    }
    int exponent = 0;
    for (; x >= 9.999995; ++exponent) x /= 10;
    for (; x != 0 && x < 0.9999995; --exponent) x *= 10;
    const unsigned digits = unsigned(__builtin_rint(x * 1e5));
    end = put_digits(end, exponent < 0 ? -exponent : exponent, 2);
    *--end = exponent < 0 ? '-' : '+', *--end = 'e';
    end = put_digits(end, digits % 100000, 5);
    *--end = '.';
    return put_digits(end, digits / 100000);
}

template <typename T> inline constexpr unsigned printed_width = sizeof(T) > 4 ? 21 : 13;

template <typename T> OPUS_D void put_number(char* start, T x) {
    char* end = start + printed_width<T>;
    if constexpr (__is_integral(T)) end = put_digits(end, x < 0 ? 0ull - x : x);
    else end = put_magnitude(end, __builtin_fabs(double(x)));
    if (x < 0) *--end = '-';
#pragma nounroll
    while (end > start) *--end = ' ';
}

// Text that grows to the right. With nowhere to go, it is only measured.
struct pen {
    char* start;
    unsigned length;

    OPUS_TILE_D void text(const char* from) {
#pragma nounroll
        for (; *from; ++from, ++length)
            if (start) start[length] = *from;
    }
    OPUS_TILE_D void number(const char* before, unsigned value) {
        text(before);
        unsigned rest = value;
        do ++length;
        while (rest /= 10);
        if (start) put_digits(start + length, value);
    }
};

// Who prints: a workgroup, or if there is a `noun` its waves or threads from `first` to `last`.
struct speaker {
    const char* noun = nullptr;
    unsigned first = 0, last = first;
};

// Takes room for a heading and `size` characters more, and writes the heading. Returns the offset of those characters
// in the buffer, or 0 if they do not fit.
OPUS_D unsigned begin_entry(printout out, const char* label, speaker who, const char* ending, unsigned size) {
    unsigned start = 0;
    pen heading{};
#pragma nounroll
    for (int pass = 0; pass < 2; ++pass) {
        if (pass) {
            // Once the buffer is full the count stays, so it cannot wrap.
            start = __atomic_load_n(out.data, __ATOMIC_RELAXED);
            if (start < out.bytes) start = __atomic_fetch_add(out.data, heading.length + size, __ATOMIC_RELAXED);
            start += sizeof(unsigned);
            if (start + heading.length + size >= out.bytes) return 0;
            heading = {reinterpret_cast<char*>(out.data) + start, 0};
        }
        heading.text(label);
        heading.number(", in workgroup (", block_id_x());
        heading.number(", ", block_id_y());
        heading.number(", ", block_id_z());
        heading.text(")");
        if (who.noun) heading.number(who.noun, who.first);
        if (who.last != who.first) heading.number(" to ", who.last);
        heading.text(ending);
    }
    return start + heading.length;
}

// The characters of a matrix.
template <typename T, int Rows, int Columns> struct table {
    static constexpr unsigned line = Columns * printed_width<T> + 1, size = Rows * line;
    char* start;

    OPUS_TILE_D void put(int row, int column, T value) const {
        char* const cell = start + row * line + column * printed_width<T>;
        put_number(cell, value);
        if (column == Columns - 1) cell[printed_width<T>] = '\n';
    }
};

// The type in which an element is printed.
template <typename T> using printed = decltype(+computed<T>{});

// Whether the caller has a line to print. A whole wave that agrees has one, and otherwise each thread has its own.
OPUS_TILE_D bool speaks(bool agrees, speaker& who) {
    const bool together = wave::count(agrees) == impl::wave_lanes;
    who = {together ? ", threads " : ", thread ", thread(), thread() + (together ? impl::wave_lanes - 1 : 0)};
    return !together || opus::lane_id() == 0;
}

template <bool Transposed, typename Shared, int Rows, int Columns>
OPUS_TILE_D void print_lds(printout out, const char* label, const shared_part<Shared, Rows, Columns>& from) {
    using T = printed<typename Shared::element>;
    using Table = table<T, Transposed ? Columns : Rows, Transposed ? Rows : Columns>;
    OPUS_EXPECT(impl::count_threads(true) == unsigned(block_size_x() * block_size_y() * block_size_z()),
                "tiles::print: an LDS tile needs all threads of the workgroup");
    workgroup::lds_barrier();
    if (thread() < impl::wave_lanes) {
        const unsigned start = wave::uniform(thread() ? 0 : begin_entry(out, label, {}, ":\n", Table::size));
        const Table text{reinterpret_cast<char*>(out.data) + start};
#pragma nounroll
        for (int i = thread(); start && i < Rows * Columns; i += impl::wave_lanes) {
            const int row = i / Columns, column = i % Columns;
            const typename Shared::element value = from(row, column);
            text.put(Transposed ? column : row, Transposed ? row : column, tiles::convert<T>(value));
        }
    }
    workgroup::lds_barrier();  // the other waves may go on to overwrite the tile
}

}  // namespace detail

// Each print appends its label, who speaks, and a value. What does not fit is left out.

// A line for each row. All threads of the layout must call it.
template <typename T, typename Layout>
OPUS_TILE_D void print(printout out, const char* label, const tile<T, Layout>& from) {
    using G = geometry<Layout>;
    using Table = detail::table<detail::printed<T>, G::rows, G::columns>;
    OPUS_EXPECT_THREADS(Layout::wave);
    const bool is_one_of_several = G::threads < block_size_x() * block_size_y() * block_size_z();
    const detail::speaker who{is_one_of_several ? ", wave " : nullptr, detail::thread() / G::threads};
    unsigned start = detail::thread() % G::threads ? 0 : detail::begin_entry(out, label, who, ":\n", Table::size);
    if constexpr (G::threads == impl::wave_lanes) start = wave::uniform(start);
    else start = workgroup::reduce_max<G::threads>(start);
    if (!start || !G::is_owner()) return;
    const Table text{reinterpret_cast<char*>(out.data) + start};
    detail::for_each_slot_rolled(detail::promote(from), [&](int slot, auto value) OPUS_INLINE {
        text.put(G::thread_row() + G::slot_row(slot), G::thread_column() + G::slot_column(slot), value);
    });
}

// An LDS tile or part, between two barriers. All threads of the workgroup must call it.
template <typename Shared, int Rows, int Columns>
OPUS_TILE_D void print(printout out, const char* label, const shared_part<Shared, Rows, Columns>& from) {
    detail::print_lds<false>(out, label, from);
}
template <typename T, int Rows, int Columns, typename Arrangement>
OPUS_TILE_D void print(printout out, const char* label, const shared<T, Rows, Columns, Arrangement>& from) {
    detail::print_lds<false>(out, label, from.cells());
}
template <typename Part> OPUS_TILE_D void print(printout out, const char* label, const transposed_view<Part>& from) {
    detail::print_lds<true>(out, label, from.inner);
}

// Each thread's own number. Any threads may call it.
template <typename T> OPUS_TILE_D void print(printout out, const char* label, T number) {
    using Table = detail::table<detail::printed<T>, 1, 1>;
    const auto value = tiles::convert<detail::printed<T>>(number);
    const auto bits = __builtin_bit_cast(detail::bits_in<decltype(value)>, value);
    detail::speaker who;
    if (!detail::speaks(bits == wave::uniform(bits), who)) return;
    if (const unsigned start = detail::begin_entry(out, label, who, ":", Table::size))
        Table{reinterpret_cast<char*>(out.data) + start}.put(0, 0, value);
}

// The label alone, to show who gets here.
template <typename = void> OPUS_TILE_D void print(printout out, const char* label) {
    detail::speaker who;
    if (detail::speaks(true, who)) detail::begin_entry(out, label, who, "\n", 0);
}

}  // namespace opus::tiles
