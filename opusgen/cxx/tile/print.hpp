// Printing a tile for debugging. The kernel writes plain text into a buffer, so it needs no printf and no runtime.
#pragma once
#include "tile/elementwise.hpp"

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

template <typename T> OPUS_D void put_number(char* start, char* end, T x) {
    if constexpr (__is_integral(T)) end = put_digits(end, x < 0 ? 0ull - x : x);
    else end = put_magnitude(end, __builtin_fabs(double(x)));
    if (x < 0) *--end = '-';
#pragma nounroll
    while (end > start) *--end = ' ';
}

}  // namespace detail

// Appends a line with the label, then a line for each row. What does not fit is left out. All threads of the layout
// must call it.
template <int Length, typename T, typename Layout>
OPUS_TILE_D void print(printout out, const char (&label)[Length], const tile<T, Layout>& from) {
    using G = geometry<Layout>;
    constexpr unsigned width = sizeof(T) > 4 ? 21 : 13, line = G::columns * width + 1, size = Length + G::rows * line;
    OPUS_EXPECT_THREADS(Layout::wave);
    const bool leads = detail::thread() % G::threads == 0;
    unsigned start = 0;
    if (leads) {
        // Once the buffer is full the count stays, so it cannot wrap.
        start = __atomic_load_n(out.data, __ATOMIC_RELAXED);
        if (start < out.bytes) start = __atomic_fetch_add(out.data, size, __ATOMIC_RELAXED);
    }
    if constexpr (G::threads == impl::wave_lanes) start = wave::uniform(start);
    else start = workgroup::reduce_max<G::threads>(start);
    if (sizeof(unsigned) + start + size >= out.bytes) return;

    char* const text = reinterpret_cast<char*>(out.data + 1) + start;
    if (leads) {
        for (int i = 0; i < Length; ++i) text[i] = i + 1 < Length ? label[i] : '\n';
    }
    if (!G::is_owner()) return;
    detail::for_each_slot_rolled(detail::promote(from), [&](int slot, auto value) OPUS_INLINE {
        const int row = G::thread_row() + G::slot_row(slot), column = G::thread_column() + G::slot_column(slot);
        char* const cell = text + Length + row * line + column * width;
        detail::put_number(cell, cell + width, value);
        if (column == G::columns - 1) cell[width] = '\n';
    });
}

}  // namespace opus::tiles
