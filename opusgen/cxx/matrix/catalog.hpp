// What is known of each matrix builtin. The table is text, which clang reads far faster than initialisers, and only
// the rows that a kernel uses are decoded.
#pragma once
#include "matrix/layout.hpp"
#include "tables/matrix_rows.hpp"

namespace opus::impl::mma::catalog {

// The number that ends before `end`. Cells are aligned to the right.
constexpr int number_before(const char* end) { return *--end == ' ' ? 0 : number_before(end) * 10 + *end - '0'; }

constexpr int cell(int row, int column) {
    return number_before(rows_text + row * row_length + (column + 1) * cell_width + 3 * word_width);
}

// The name, the mnemonic and how far the row is confirmed, numbered from 0.
constexpr const char* word_of_row(int row, int word) { return rows_text + row * row_length + word * word_width; }

struct entry {
    bool available;  // on this target, with this compiler
    type a, b, c, d;
    controls takes;
    int wave, m, n, k, blocks, scale_block;
    int cycles, narrow_cycles;  // 0 if unknown; the second where A and B are both narrower than a byte
    int words_a, words_b;       // registers in the builtin's signature
    int sparse, optional_scales, flushes_denormals;
};

inline constexpr struct {
    constexpr entry operator[](int row) const {
#define OPUS_CELL_(name) cell(row, column::name)
        return {gates[OPUS_CELL_(gate)],
                types[OPUS_CELL_(a)],
                types[OPUS_CELL_(b)],
                types[OPUS_CELL_(c)],
                types[OPUS_CELL_(d)],
                control_sets[OPUS_CELL_(takes)],
                OPUS_CELL_(wave),
                OPUS_CELL_(m),
                OPUS_CELL_(n),
                OPUS_CELL_(k),
                OPUS_CELL_(blocks),
                OPUS_CELL_(scale_block),
                OPUS_CELL_(cycles),
                OPUS_CELL_(narrow_cycles),
                OPUS_CELL_(words_a),
                OPUS_CELL_(words_b),
                OPUS_CELL_(sparse),
                OPUS_CELL_(optional_scales),
                OPUS_CELL_(flushes_denormals)};
#undef OPUS_CELL_
    }
} entries{};

template <id which> inline constexpr entry entry_of = entries[int(which)];

// Reads "m0 m1 m2 m3 k2 k3 / k0 k1": lane bits, then slot bits, each by its axis's first letter.
constexpr matrix::bit_layout read_layout(int line) {
    const char* const letters = "-mnkbcus";
    matrix::bit_layout layout{};
    for (const char* text = layouts_text + line * layout_width; *text != ' '; text += *text == '/' ? 2 : 3) {
        if (*text == '/') layout.lane_bits = layout.size;
        else layout.at[layout.size++] = (__builtin_strchr(letters, *text) - letters) << 4 | (text[1] - '0');
    }
    return layout;
}
template <int line> inline constexpr matrix::bit_layout layout_at = read_layout(line);

}  // namespace opus::impl::mma::catalog
