// The constants that follow a matrix instruction's operands, and the word in which they reach its builtin.
#pragma once
#include "matrix/rows.hpp"

namespace opus::impl::mma {

constexpr controls setting(controls field, int value) {
    const int shift = __builtin_ctzll(field);
    return value < 0 || controls(value) > field >> shift ? out_of_range : controls(value) << shift;
}

// A control given by name. Where A and B change places, it sets `swapped_field`. opus/matrix.hpp has the names.
template <controls field, int value, controls swapped_field> struct modifier {};
struct left_out {};

// One argument after C. A number has no field of its own, and anything else has one that no instruction takes.
struct argument {
    controls field, swapped_field;
    int value;
};
template <typename X>
constexpr argument argument_of = is_constant<X> || __is_same(X, left_out) ? argument{0, 0, int(constant_value<X>)}
                                                                          : argument{out_of_range, out_of_range, 1};
template <controls field, int value, controls swapped_field>
constexpr argument argument_of<modifier<field, value, swapped_field>>{field, swapped_field, value};

// The first `skipped` arguments are indices or scales. Numbers are cbsz, abid and blgp, or the selectors of two scales.
template <typename Row, int count>
constexpr controls encode(const Row& r, type a, type b, const argument (&given)[count], int skipped, bool swapped) {
    const controls select_a = swapped ? scale_select_b : scale_select_a;
    const controls select_b = swapped ? scale_select_a : scale_select_b;
    const controls numbered[] = {skipped ? select_a : cbsz, skipped ? select_b : abid, skipped ? out_of_range : blgp};
    controls word = setting(format_a, code_in(r.a.dtypes, a)) | setting(format_b, code_in(r.b.dtypes, b));
    for (int i = skipped, position = 0; i < count; ++i) {
        controls field = swapped ? given[i].swapped_field : given[i].field;
        if (!field) field = position < 3 ? numbered[position++] : out_of_range;
        const int sets = field == scale_select_a ? r.sets_a : r.sets_b;
        if (field & (select_a | select_b) && given[i].value && given[i].value >= sets) return out_of_range;
        const bool is_dtype = field & (scale_format_a | scale_format_b);
        word |= setting(field, is_dtype ? code_in(r.scale_a.dtypes, given[i].value) : given[i].value);
    }
    return word;
}

template <controls word, int steps> struct check_steps {
    static_assert(
        steps == 1 || !(word & changing_c),
        "a modifier of C, such as negate_c, would act on each step of K; use a K of one instruction, or step_k");
};

// Refuses scale types that do not go with the operands. opus/matrix.hpp defines it, since only there can they be named.
template <type scales, controls word, type a, type b> struct check_scale_types;

}  // namespace opus::impl::mma
