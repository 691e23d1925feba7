// The fields of a descriptor, which may lie across registers.
#pragma once
#include "tables/tdm.hpp"

#define OPUS_FIELD_LSB(field) (int(impl::field) >> 8)
#define OPUS_FIELD_LIMIT(field) (~0ull >> (64 - (int(impl::field) & 255)))

namespace opus::impl {

// Replaces a field by the low bits of `value`.
template <typename Registers>
OPUS_INLINE constexpr void set_field(Registers& dwords, int field, unsigned long long value) {
    const int first = field >> 13, shift = field >> 8 & 31, width = field & 255;
    const unsigned long long limit = ~0ull >> (64 - width), bits = value & limit;
    dwords[first] = (dwords[first] & ~int(limit << shift)) | int(bits << shift);
    if (shift + width > 32)
        dwords[first + 1] = (dwords[first + 1] & ~int(limit >> (32 - shift))) | int(bits >> (32 - shift));
    if (shift + width > 64)
        dwords[first + 2] = (dwords[first + 2] & ~int(limit >> (64 - shift))) | int(bits >> (64 - shift));
}

}  // namespace opus::impl
