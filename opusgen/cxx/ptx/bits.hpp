// Bit fields and byte permutes.
#pragma once

namespace opus::impl::warp {

// A position or a length. The PTX manual reads 8 bits of each, but an H100 reads all 32 for a 64-bit field.
template <typename T> constexpr unsigned field_operand(unsigned operand) {
    static_assert(__is_integral(T) && (sizeof(T) == 4 || sizeof(T) == 8),
                  "ptx::bfe and ptx::bfi take integers of 32 or 64 bits");
    return sizeof(T) == 4 ? operand & 0xff : operand;
}

// 0xff in each byte whose lowest bit is set.
constexpr unsigned filled_bytes(unsigned flags) { return (flags & 0x01010101) * 0xff; }

// In a mode of prmt, the low two bits of `c` choose among four selectors, here from the right.
constexpr unsigned selector(u64_t choices, unsigned c) { return choices >> c % 4 * 16 & 0x7777; }

}  // namespace opus::impl::warp

namespace opus::ptx {

// `len` bits of `a` from bit `pos`. A signed type extends the field's top bit.
template <typename T> constexpr T bfe(T a, unsigned pos, unsigned len) {
    constexpr unsigned width = 8 * sizeof(T);
    pos = impl::warp::field_operand<T>(pos), len = impl::warp::field_operand<T>(len);
    const T lowered = pos < width ? a >> pos : a >> (width - 1) >> 1;
    if (len == 0 || len >= width) return len ? lowered : 0;
    return T(impl::integer<width>(lowered) << (width - len)) >> (width - len);
}

// `b` with its `len` bits from bit `pos` replaced by the lowest of `a`.
template <typename A, typename B> constexpr auto bfi(A a, B b, unsigned pos, unsigned len) {
    using T = decltype(a + b);
    using bits = impl::integer<8 * sizeof(T)>;
    constexpr unsigned width = 8 * sizeof(T);
    pos = impl::warp::field_operand<T>(pos), len = impl::warp::field_operand<T>(len);
    if (pos >= width) return T(b);
    const bits field = (len < width ? (bits(1) << len) - 1 : ~bits(0)) << pos;
    return T((bits(a) << pos & field) | (bits(b) & ~field));
}

// Nibble i of `c` numbers the byte of b:a that becomes byte i. Its top bit asks for that byte's sign in all 8 bits.
OPUS_INLINE OPUS_D unsigned prmt(unsigned a, unsigned b, unsigned c) {
    const unsigned pairs = (c & 0xff) | (c & 0xff00) << 8, selectors = pairs | pairs << 4;
    const unsigned picked = fast::pick_bytes(b, a, selectors & 0x07070707);
    const unsigned wants_sign = impl::warp::filled_bytes(selectors >> 3);
    return (picked & ~wants_sign) | (impl::warp::filled_bytes(picked >> 7) & wants_sign);
}

OPUS_D unsigned prmt_f4e(unsigned a, unsigned b, unsigned c) {
    return prmt(a, b, impl::warp::selector(0x6543'5432'4321'3210, c));
}
OPUS_D unsigned prmt_b4e(unsigned a, unsigned b, unsigned c) {
    return prmt(a, b, impl::warp::selector(0x0123'7012'6701'5670, c));
}
OPUS_D unsigned prmt_rc8(unsigned a, unsigned b, unsigned c) {
    return prmt(a, b, impl::warp::selector(0x3333'2222'1111'0000, c));
}
OPUS_D unsigned prmt_ecl(unsigned a, unsigned b, unsigned c) {
    return prmt(a, b, impl::warp::selector(0x3333'3222'3211'3210, c));
}
OPUS_D unsigned prmt_ecr(unsigned a, unsigned b, unsigned c) {
    return prmt(a, b, impl::warp::selector(0x3210'2210'1110'0000, c));
}
OPUS_D unsigned prmt_rc16(unsigned a, unsigned b, unsigned c) {
    return prmt(a, b, impl::warp::selector(0x3232'1010'3232'1010, c));
}

}  // namespace opus::ptx
