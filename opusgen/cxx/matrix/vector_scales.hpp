// Keeps scales out of scalar registers.
#pragma once

namespace opus::impl::mma {

// Of a scale that is a scalar register or an inline constant, a wmma reads only the low byte, for every block of k.
// A byte too large to be inline needs no help: the compiler moves it to a vector register.
template <typename S> OPUS_INLINE OPUS_D S in_vector_register(S scale) {
#if OPUS_DEVICE_PASS
    OPUS_EXPECT(
        __builtin_amdgcn_ballot_w64(!scale || scale >> 8 || scale != __builtin_amdgcn_readfirstlane(int(scale))),
        "wmma: each byte of a scale is for one block of k; pass 0x7f7f7f7f and not 127, or pass a u8_t");
    if (!(sizeof(S) == 4 && __builtin_constant_p(scale) && scale > 64 && scale < 256)) asm("" : "+v"(scale));
#endif
    return scale;
}

// A scale of one byte is meant for every block of k.
template <typename X, typename S> OPUS_INLINE OPUS_D S in_each_byte(S scale) {
    return sizeof(X) == 1 && !__is_empty(X) ? S((scale & 0xff) * 0x01010101u) : scale;
}

// Hardware and compiler take two scales that are a constant zero as no scales at all.
template <typename S> OPUS_INLINE OPUS_D bool are_constant_zeros(S a, S b) {
    return __builtin_constant_p(a | b) && !(a | b);
}

}  // namespace opus::impl::mma
