// The fields of a descriptor, which may lie across registers.
#pragma once
#include "core/config.hpp"

namespace opus::impl {

struct bit_field {
    int lsb, width;
    constexpr unsigned long long limit() const { return ~0ull >> (64 - width); }
};

// Replaces a field by the low bits of `value`.
template <typename Registers>
OPUS_INLINE constexpr void set_field(Registers& dwords, bit_field field, unsigned long long value) {
    const int first = field.lsb / 32, shift = field.lsb % 32, end = shift + field.width;
    const unsigned long long mask = ~0ull >> (64 - field.width), bits = value & mask;
    dwords[first] = (dwords[first] & ~int(mask << shift)) | int(bits << shift);
    if (end > 32) dwords[first + 1] = (dwords[first + 1] & ~int(mask >> (32 - shift))) | int(bits >> (32 - shift));
    if (end > 64) dwords[first + 2] = (dwords[first + 2] & ~int(mask >> (64 - shift))) | int(bits >> (64 - shift));
}

}  // namespace opus::impl

#include "tables/tdm.hpp"
