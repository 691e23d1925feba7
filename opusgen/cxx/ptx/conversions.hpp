// cvt. Narrow values come and go as the bits of a PTX register, and fp8 is OCP's on every arch.
#pragma once

namespace opus::impl::warp {

inline constexpr dtype_id e4m3 = dtype::fp8_ocp_, e5m2 = dtype::bf8_ocp_;

// Two at a time, since an mma widens dozens of values. With its fields moved to fp16's places, a value is 2^8 too
// small. Only NaN has seven ones, which carry into the exponent's top bit.
template <int N> OPUS_D lanes<_Float16, N> e4m3_as_fp16(lanes<u8_t, N> codes) {
    const auto words = reshape<lanes<unsigned, (N + 3) / 4>, N>(codes);
    lanes<unsigned, N / 2> pairs;
    OPUS_UNROLL
    for (int i = 0; i < N / 2; ++i) {
        const unsigned high_bytes = fast::pick_bytes(0, words[i / 2], i % 2 ? 0x03040204 : 0x01040004);
        const unsigned magnitudes = high_bytes >> 1 & 0x3f803f80;
        pairs[i] = (high_bytes & 0x80008000) | magnitudes | ((magnitudes + 0x00800080) & 0x40004000);
    }
    return __builtin_bit_cast(lanes<_Float16, N>, pairs) * _Float16(256);
}

// N values in format From, given by their bits, as numbers of type To.
template <typename To, dtype_id From, int N, typename Bits> OPUS_INLINE OPUS_D auto widened(Bits bits) {
    const auto values = __builtin_bit_cast(typename held<From, N>::type, bits);
    if constexpr (From == e4m3 && dtype_of<To> != e4m3 && !best_instruction(dtype::fp32_, From, N, 0))
        return widened<To, dtype::fp16_, N>(e4m3_as_fp16<N>(values));
    else return __builtin_bit_cast(lanes<To, N>, convert<dtype_of<To>, From, N, 0>(values, {1, 0}));
}

// A NaN result is all ones but the sign.
template <dtype_id To> OPUS_D unsigned short to_fp8_pair(float high, float low) {
    const auto pair = convert<To, dtype::fp32_, 2, form::saturate>(lanes<float, 2>{low, high}, {1, 0});
    const unsigned codes = __builtin_bit_cast(unsigned short, pair);
    return (high != high ? 0x7f00 : codes & 0xff00) | (low != low ? 0x7f : codes & 0xff);
}

template <dtype_id To> OPUS_D unsigned short to_fp8_pair(unsigned halves) {
    const auto values = widened<float, dtype::fp16_, 2>(halves);
    return to_fp8_pair<To>(values[1], values[0]);
}

template <dtype_id From> OPUS_D unsigned from_fp8_pair(unsigned short codes) {
    using pair = lanes<unsigned short, 2>;
    const auto halves = __builtin_bit_cast(pair, widened<fp16_t, From, 2>(codes));
    return __builtin_bit_cast(unsigned, (halves & pair(0x7fff)) > pair(0x7c00) ? pair(0x7fff) : halves);
}

}  // namespace opus::impl::warp

namespace opus::ptx {

// `a` gives the high byte. These are templates so that only a kernel which uses one pays for its conversions.
template <auto Format = impl::warp::e4m3> OPUS_D unsigned short cvt_rn_satfinite_e4m3x2_f32(float a, float b) {
    return impl::warp::to_fp8_pair<Format>(a, b);
}
template <auto Format = impl::warp::e4m3> OPUS_D unsigned short cvt_rn_satfinite_e4m3x2_f16x2(unsigned a) {
    return impl::warp::to_fp8_pair<Format>(a);
}
template <auto Format = impl::warp::e4m3> OPUS_D unsigned cvt_rn_f16x2_e4m3x2(unsigned short a) {
    return impl::warp::from_fp8_pair<Format>(a);
}

template <auto Format = impl::warp::e5m2> OPUS_D unsigned short cvt_rn_satfinite_e5m2x2_f32(float a, float b) {
    return impl::warp::to_fp8_pair<Format>(a, b);
}
template <auto Format = impl::warp::e5m2> OPUS_D unsigned short cvt_rn_satfinite_e5m2x2_f16x2(unsigned a) {
    return impl::warp::to_fp8_pair<Format>(a);
}
template <auto Format = impl::warp::e5m2> OPUS_D unsigned cvt_rn_f16x2_e5m2x2(unsigned short a) {
    return impl::warp::from_fp8_pair<Format>(a);
}

template <typename To = bf16_t> OPUS_D unsigned short cvt_rn_bf16_f32(float a) {
    const To rounded = opus::cast<To>(a, number<impl::bf16_mode::nearest_even>{});
    return a != a ? 0x7fff : __builtin_bit_cast(unsigned short, rounded);
}

}  // namespace opus::ptx
