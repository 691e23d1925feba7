// Picks a convert instruction, and runs it over any number of values.
#pragma once
#include "numbers/registers.hpp"

namespace opus::impl {

// Becomes whichever type of its size a builtin takes, as those differ between compilers.
template <typename T> struct as_wanted {
    T bits;
    template <typename Wanted> OPUS_INLINE constexpr operator Wanted() const {
        return __builtin_bit_cast(Wanted, bits);
    }
};

}  // namespace opus::impl
#include "tables/conversions.hpp"

namespace opus::impl {

// The key of the instruction that converts `length` values in the fewest calls, or 0 if software does better.
constexpr u32_t best_instruction(u32_t result, u32_t source, u32_t length, unsigned wanted) {
    if (formats[result].bits > 8 && formats[source].bits > 8 && wanted % form::mode == 0)
        return 0;  // clang picks these
    u32_t types = 0x8000 | result << 8 | source, best = 0, lowest_cost = ~0u;
    for (const wchar_t* row = convert_keys; (row = __builtin_wcschr(row + 1, types));) {
        const u32_t key = types << 16 | row[1];
        const u32_t count = key >> 8 & 0xff, offered = key & 0x1f;
        // One that scales also serves a cast that does not, with a scale of 1.
        const u32_t idle_scale = offered & ~wanted & (form::scale_up | form::scale_down);
        if (offered != (wanted | idle_scale) || count > (wanted & form::saturate ? length : 8 * length)) continue;
        // The plain ones come first, since they need no aligned runs of registers. Then the fewest calls, then the
        // narrowest.
        const u32_t is_plain = !idle_scale && count <= 2, calls = (length + count - 1) / count;
        const u32_t cost = (!is_plain << 24) + calls * 64 + count;
        if (cost < lowest_cost) best = key, lowest_cost = cost;
    }
    return best;
}

template <u32_t Key, int N, typename Out, typename In> OPUS_H_D Out run_instruction(In source, settings with) {
    constexpr int to = Key >> 24 & 0x7f, from = Key >> 16 & 0xff, count = Key >> 8 & 0xff, parts = Key >> 5 & 7;
    constexpr int calls = (N + count - 1) / count, read = count * formats[from].bits,
                  written = count * formats[to].bits;

    // Both sides are seen as registers, or as halves where the builtin takes or gives a short.
    constexpr int in_bits = read * parts == 16 ? 16 : 32, out_bits = written * parts == 16 ? 16 : 32;
    using in_unit = __type_pack_element<in_bits / 32 + (from == fp32_), short, u32_t, float>;
    using out_unit = __type_pack_element<out_bits / 32 + (to == fp32_), short, u32_t, float>;
    using Y = lanes<out_unit, (written - 1) / out_bits + 1>;

    lanes<in_unit, (calls * read - 1) / in_bits + 1> in{};
    lanes<out_unit, (calls * written - 1) / out_bits + 1> out{};
    __builtin_memcpy(&in, &source, (N * read / count + 7) / 8);
#pragma unroll
    for (int call = 0; call < calls; ++call, with.seed += draw_step) {
        lanes<in_unit, (read - 1) / in_bits + 1> x{};
        for (int i = 0; i * in_bits < read; ++i) x[i] = in[call * read / in_bits + i];
        Y y = out[call * written / out_bits];
        if constexpr (written < out_bits) {
            // The first part overwrites a spent input, which costs no instruction to set up. Two results take the
            // first two inputs of the first, and so lie side by side for their store.
            const int odd = call / parts % 2, spent = (call - odd * parts) * read / in_bits + odd;
            if (call % parts == 0) y = __builtin_bit_cast(Y, in_unit(in[spent]));
        }
        y = __builtin_bit_cast(
            Y, call_convert<Key, (calls < parts ? calls : parts) - 1>(call % parts, x, y, with.scale, with.seed));
        for (int i = 0; i * out_bits < written; ++i) out[call * written / out_bits + i] = y[i];
    }
    return reshape<Out, (N * written / count + 7) / 8>(out);
}

#if OPUS_DEVICE_PASS && !OPUS_HAS_ASHR_PK
// Times 256, a 16-bit integer saturates just where its low byte would. Clang has no builtin for that product.
template <typename Out, int N, typename In> OPUS_H_D Out clamp_to_i8(In x) {
    const auto high_bytes = [&](int i) {
        auto pair = __builtin_bit_cast(u32_t, __builtin_amdgcn_cvt_pk_i16(x[i], x[i + 1]));
        asm("v_pk_mad_i16 %0, %0, %1, 0 clamp" : "+v"(pair) : "s"(0x01000100));
        return pair;
    };
    lanes<u32_t, N / 4> words{};
#pragma unroll
    for (int i = 0; i < N; i += 4) words[i / 4] = __builtin_amdgcn_perm(high_bytes(i + 2), high_bytes(i), 0x07050301);
    return __builtin_bit_cast(Out, words);
}
#endif

}  // namespace opus::impl
