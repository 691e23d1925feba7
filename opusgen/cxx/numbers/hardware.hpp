// Picks a convert instruction, and runs it over any number of values.
#pragma once
#include "numbers/registers.hpp"
#include "tables/conversions.hpp"

namespace opus::impl {

// Becomes whichever type of its size a builtin takes, as those differ between compilers.
template <typename T> struct as_wanted {
    T bits;
    template <typename Wanted> OPUS_INLINE constexpr operator Wanted() const {
        return __builtin_bit_cast(Wanted, bits);
    }
};

// The key of the instruction that converts `length` values in the fewest calls, or 0 if software does better.
constexpr u32_t best_instruction(u32_t result, u32_t source, u32_t length, unsigned wanted) {
    u32_t best = 0, lowest_cost = ~0u;
    for (const u32_t* key = convert_keys; *key; ++key) {
        if (*key >> 16 != result * 256 + source) continue;
        const u32_t count = *key >> 8 & 0xff, idle_scale = *key & ~wanted & (form::scale_up | form::scale_down);
        if (*key % 16 != (wanted | idle_scale) || count > (wanted & form::saturate ? length : 8 * length)) continue;
        // The plain ones come first: they need no aligned runs of registers.
        const u32_t cost = ((idle_scale || count > 2) << 24) + (length + count - 1) / count * 64 + count;
        if (cost < lowest_cost) best = *key, lowest_cost = cost;
    }
    return best;
}

template <u32_t Key, index_t N, typename Out, typename In> OPUS_H_D Out run_instruction(In source, settings with) {
    constexpr int result_bits = formats[Key >> 24].bits, source_bits = formats[Key >> 16 & 0xff].bits;
    constexpr int count = Key >> 8 & 0xff, parts = Key >> 4 & 0xf, calls = (N + count - 1) / count;
    constexpr int read = count * source_bits, written = count * result_bits;

    // Both sides are seen as registers, or as halves where the builtin takes or gives a short.
    constexpr int in_bits = read * parts == 16 ? 16 : 32, out_bits = written * parts == 16 ? 16 : 32;
    constexpr int reads = (read - 1) / in_bits + 1, writes = (written - 1) / out_bits + 1;
    using in_unit = __type_pack_element<in_bits / 32 + ((Key >> 16 & 0xff) == dtype::fp32_), short, u32_t, float>;
    using out_unit = __type_pack_element<out_bits / 32 + (Key >> 24 == dtype::fp32_), short, u32_t, float>;
    using X = lanes<in_unit, reads>;
    using Y = lanes<out_unit, writes>;

    const auto in = reshape<lanes<in_unit, (calls * read - 1) / in_bits + 1>, (N * source_bits + 7) / 8>(source);
    lanes<out_unit, (calls * written - 1) / out_bits + 1> out{};
#pragma unroll
    for (int call = 0; call < calls; ++call, with.seed += draw_step) {
        const int from = call * read / in_bits, to = call * written / out_bits, part = call % parts;
        X x{};
#pragma unroll
        for (int i = 0; i < reads; ++i) x[i] = in[from + i];
        Y y = out[to];
        // The first part overwrites an input: any register would do, and this one costs no instruction to set up.
        if constexpr (written < out_bits) y = part ? y : __builtin_bit_cast(Y, in_unit(x[0]));
        const as_wanted<X> whole{x};
        const as_wanted<Y> old{y};
#define OPUS_CALL_PART(P)                 \
    if constexpr (P < parts && P < calls) \
        if (part == P) y = __builtin_bit_cast(Y, call_convert<Key, P>(x, whole, old, with.scale, with.seed));
        OPUS_CALL_PART(0)
        OPUS_CALL_PART(1)
        OPUS_CALL_PART(2)
        OPUS_CALL_PART(3)
#undef OPUS_CALL_PART
#pragma unroll
        for (int i = 0; i < writes; ++i) out[to + i] = y[i];
    }
    return reshape<Out, (N * result_bits + 7) / 8>(out);
}

}  // namespace opus::impl
