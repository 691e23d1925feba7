// Picks a convert instruction, and runs it over any number of values.
#pragma once
#include "numbers/registers.hpp"

namespace opus::impl {

struct convert_instruction {
    int id;
    dtype_id result, source;
    int count;  // values for each call
    int parts;  // calls that share one register of the narrower type
    unsigned form;
};

// Becomes whichever type of its size a builtin takes, as those differ between compilers.
template <typename T> struct as_wanted {
    T bits;
    template <typename Wanted> OPUS_INLINE OPUS_D operator Wanted() const { return __builtin_bit_cast(Wanted, bits); }
};

}  // namespace opus::impl

#include "tables/conversions.hpp"

namespace opus::impl {

// The position of the instruction that converts `length` values in the fewest calls, or 0 if software does better.
constexpr int best_instruction(dtype_id result, dtype_id source, index_t length, unsigned wanted) {
    int best = 0, lowest_cost = __INT_MAX__, position = -1;
    for (const convert_instruction& row : convert_instructions) {
        ++position;
        if (row.result != result || row.source != source) continue;
        const unsigned idle_scale = row.form & ~wanted & (form::scale_up | form::scale_down);
        const bool mostly_padding = row.count > (wanted & form::saturate ? length : 8 * length);
        if (row.form != (wanted | idle_scale) || mostly_padding) continue;
        // Those without a scale come first: they need no aligned runs of registers.
        const bool takes_runs = idle_scale || row.count > 2;
        const int cost = (takes_runs << 24) + (length + row.count - 1) / row.count * 64 + row.count;
        if (cost < lowest_cost) best = position, lowest_cost = cost;
    }
    return best;
}

template <int Position, index_t N, typename Result, typename Source>
OPUS_H_D Result run_instruction(Source source, float scale, u32_t seed) {
    constexpr convert_instruction row = convert_instructions[Position];
    constexpr int source_bits = format_of<row.source>.bits, result_bits = format_of<row.result>.bits;
    constexpr int read = row.count * source_bits, written = row.count * result_bits;
    constexpr int calls = (N + row.count - 1) / row.count;

    // Both sides are seen as registers, or as halves where the builtin takes or gives a short.
    using in_unit = choose<row.source == dtype::fp32_, float, integer<read * row.parts == 16 ? 16 : 32>>;
    using out_unit = choose<row.result == dtype::fp32_, float, integer<written * row.parts == 16 ? 16 : 32>>;
    constexpr int in_bits = 8 * sizeof(in_unit), reads = (read + in_bits - 1) / in_bits;
    constexpr int out_bits = 8 * sizeof(out_unit), writes = (written + out_bits - 1) / out_bits;
    using written_t = lanes<out_unit, writes>;

    const auto in = reshape<lanes<in_unit, (calls * read + in_bits - 1) / in_bits>, (N * source_bits + 7) / 8>(source);
    lanes<out_unit, (calls * written + out_bits - 1) / out_bits> out{};
    _Pragma("unroll") for (int call = 0; call < calls; ++call) {
        const int from = call * read / in_bits, to = call * written / out_bits, part = call % row.parts;
        lanes<in_unit, reads> x{};
        _Pragma("unroll") for (int i = 0; i < reads; ++i) x[i] = in[from + i];
        written_t y = out[to];
        // The first part overwrites an input: any register would do, and this one costs no instruction to set up.
        if constexpr (written < out_bits) {
            if (part == 0) y = __builtin_bit_cast(written_t, in_unit(x[0]));
        }
#define OPUS_CALL_PART(P)                                                                             \
    if constexpr (P < row.parts && P < calls) {                                                       \
        if (part == P) y = __builtin_bit_cast(written_t, call_convert<row.id, P>(x, y, scale, seed)); \
    }
        OPUS_CALL_PART(0)
        OPUS_CALL_PART(1)
        OPUS_CALL_PART(2) OPUS_CALL_PART(3)
#undef OPUS_CALL_PART
            _Pragma("unroll") for (int i = 0; i < writes; ++i) out[to + i] = y[i];
        seed += draw_step;
    }
    return reshape<Result, (N * result_bits + 7) / 8>(out);
}

}  // namespace opus::impl
