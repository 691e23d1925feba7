// The whole table of rows, on every target and on the host, and the questions that are asked of it.
#pragma once
#include "matrix/layout.hpp"

namespace opus::impl::mma::catalog {

struct operand_row {
    type dtypes;
    placement layouts[8];  // one for each dtype, or one for all
};

struct row {
    // As in brief_row.
    int which;
    controls takes;
    int m, n, k;
    operand_row a, b, c;
    bool wmma;
    int scale_bytes, sets_a, sets_b;
    bool optional_scales;
    operand_row scale_a;

    operand_row scale_b, index, d;  // without a d, it is like c
    int blocks = 1, scale_block;
    controls ignores;       // constants that the instruction does not obey on this target
    bool available = true;  // on this target, with this compiler
    int wave;
    const char *name, *confirmed, *mnemonic;
    int cycles, narrow_cycles;  // 0 if unknown; the second where A and B are both narrower than a byte
    bool flushes_denormals, double_rate;
};

// Among `scales`, either `dtype` serves only some operands, or two of some operands need scales of one dtype.
struct scale_rule {
    type scales, dtype, only_for, alike_for;
};

}  // namespace opus::impl::mma::catalog

#include "tables/matrix_catalog.hpp"

namespace opus::impl::mma::catalog {

template <int count> constexpr const row& find(const row (&table)[count], int which) {
    for (const row& r : table)
        if (r.which == which) return r;
    return table[0];
}
template <id which>
inline constexpr const row& row_of = find(rows<row, (int(which) >> 16 & 0xff), (int(which) >> 24)>, int(which));

// An operand's layout for the dtype with this code. It is empty if the row has no such operand.
constexpr matrix::bit_layout layout_in(const operand_row& operand, int code = 0) {
    matrix::bit_layout layout{};
    for (placement b = operand.layouts[operand.layouts[code] ? code : 0]; b && *b; ++b) {
        if (int(*b) == int(slots)) layout.lane_bits = layout.size;
        else if (int(*b) != int(lanes)) layout.at[layout.size++] = *b;
    }
    return layout;
}

constexpr int value_in(controls word, controls field) { return int((word & field) >> __builtin_ctzll(field)); }

constexpr bool scales_serve(type scales, int code_a, int code_b, type a, type b) {
    for (const scale_rule& rule : scale_rules) {
        if (rule.scales != scales) continue;
        if (rule.dtype && code_in(scales, rule.dtype) == code_a && code_in(rule.only_for, a) < 0) return false;
        if (rule.dtype && code_in(scales, rule.dtype) == code_b && code_in(rule.only_for, b) < 0) return false;
        if (code_a != code_b && code_in(rule.alike_for, a) >= 0 && code_in(rule.alike_for, b) >= 0) return false;
    }
    return true;
}

}  // namespace opus::impl::mma::catalog

namespace opus::impl::mma {

template <type scales, controls word, type a, type b> struct check_scale_types {
    static_assert(catalog::scales_serve(scales, catalog::value_in(word, scale_format_a),
                                        catalog::value_in(word, scale_format_b), a, b),
                  OPUS_SCALE_RULES);
};

}  // namespace opus::impl::mma
