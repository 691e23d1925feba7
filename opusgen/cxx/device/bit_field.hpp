// A field of a descriptor, which may lie across registers.
#pragma once
#include "core/config.hpp"

namespace opus::impl {

template <int Lsb, int Width> struct bit_field {
    static constexpr int lsb = Lsb;
    static constexpr unsigned long long limit = ~0ull >> (64 - Width);

    // Replaces the field by the low bits of `value`.
    template <typename Registers> OPUS_INLINE OPUS_H_D static void set(Registers& dwords, unsigned long long value) {
        constexpr int first = Lsb / 32, shift = Lsb % 32;
        value &= limit;
        dwords[first] = (dwords[first] & ~int(limit << shift)) | int(value << shift);
        if constexpr (shift + Width > 32)
            dwords[first + 1] = (dwords[first + 1] & ~int(limit >> (32 - shift))) | int(value >> (32 - shift));
        if constexpr (shift + Width > 64)
            dwords[first + 2] = (dwords[first + 2] & ~int(limit >> (64 - shift))) | int(value >> (64 - shift));
    }
};

}  // namespace opus::impl
