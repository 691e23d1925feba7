// Approximate and rounded fp32 math. The hardware's functions flush subnormals, so without ftz those are scaled first.
#pragma once

namespace opus::impl::warp {

inline constexpr float smallest_normal = 0x1p-126f;

// NVIDIA's arithmetic has a single NaN.
OPUS_INLINE OPUS_D float canonical(float x) { return x != x ? __builtin_bit_cast(float, 0x7fffffff) : x; }

OPUS_INLINE OPUS_D bool is_tiny(float x) { return __builtin_fabsf(x) < smallest_normal; }
OPUS_INLINE OPUS_D float zero_if(bool condition, float x) {
    return __builtin_bit_cast(float, __builtin_bit_cast(u32_t, x) & (condition ? fp32_sign : ~0u));
}
OPUS_INLINE OPUS_D float flushed(float x) { return zero_if(is_tiny(x), x); }

// x * 2^exponent where `condition` holds. Unlike a product, -ffast-math cannot move it.
OPUS_INLINE OPUS_D float scaled_if(bool condition, float x, int exponent) {
    return __builtin_ldexpf(x, condition ? exponent : 0);
}

// The power of two that makes both a divisor and its reciprocal normal.
OPUS_INLINE OPUS_D int divisor_scale(float b) { return is_tiny(b) ? 24 : __builtin_fabsf(b) > 0x1p126f ? -2 : 0; }

OPUS_INLINE OPUS_D float scaled_quotient(float a, float b, int scale) {
    return canonical(__builtin_ldexpf(a, scale) * fast::rcp(__builtin_ldexpf(b, scale)));
}

// A quotient is flushed if it is subnormal before rounding, even where it would round to the smallest normal.
template <float Divide(float, float)> OPUS_INLINE OPUS_D float flushed_quotient(float a, float b) {
    a = flushed(a), b = flushed(b);
    const float quotient = Divide(a, b);
    return zero_if(__builtin_ldexpf(__builtin_fabsf(a), 126) < __builtin_fabsf(b) || is_tiny(quotient), quotient);
}

}  // namespace opus::impl::warp

namespace opus::ptx {

// The rounded operations are spelled out, since compiler flags can make `/` and sqrtf approximate.
OPUS_D float div_rn(float a, float b) {
    bool unused, rescale;
    const float divisor = __builtin_amdgcn_div_scalef(a, b, false, &unused);
    const float dividend = __builtin_amdgcn_div_scalef(a, b, true, &rescale);
    float inverse = fast::rcp(divisor);
    inverse = __builtin_fmaf(__builtin_fmaf(-divisor, inverse, 1), inverse, inverse);
    float quotient = dividend * inverse;
    quotient = __builtin_fmaf(__builtin_fmaf(-divisor, quotient, dividend), inverse, quotient);
    quotient = __builtin_amdgcn_div_fmasf(__builtin_fmaf(-divisor, quotient, dividend), inverse, quotient, rescale);
    return impl::warp::canonical(__builtin_amdgcn_div_fixupf(quotient, b, a));
}

OPUS_D float sqrt_rn(float a) {
    const bool small = a < 0x1p-96f;  // the residuals below would underflow
    a = impl::warp::scaled_if(small, a, 32);
    // The estimate is within an ulp. The sign of a - estimate * neighbour tells on which side of their middle the root
    // lies. For 0, infinity and NaN, neither test passes.
    const float estimate = fast::sqrt(a);
    const float below = __builtin_bit_cast(float, __builtin_bit_cast(u32_t, estimate) - 1);
    const float above = __builtin_bit_cast(float, __builtin_bit_cast(u32_t, estimate) + 1);
    const float root = __builtin_fmaf(-above, estimate, a) > 0    ? above
                       : __builtin_fmaf(-below, estimate, a) <= 0 ? below
                                                                  : estimate;
    return impl::warp::canonical(impl::warp::scaled_if(small, root, -16));
}

OPUS_D float div_full(float a, float b) { return impl::warp::scaled_quotient(a, b, impl::warp::divisor_scale(b)); }

// Above 2^126 the reciprocal of `b` is zero.
OPUS_D float div_approx(float a, float b) { return impl::warp::scaled_quotient(a, b, impl::warp::is_tiny(b) ? 24 : 0); }

OPUS_D float div_rn_ftz(float a, float b) { return impl::warp::flushed_quotient<div_rn>(a, b); }
OPUS_D float div_full_ftz(float a, float b) { return impl::warp::flushed_quotient<div_full>(a, b); }
OPUS_D float div_approx_ftz(float a, float b) { return impl::warp::flushed_quotient<div_approx>(a, b); }
OPUS_D float rcp_rn(float a) { return div_rn(1, a); }
OPUS_D float rcp_rn_ftz(float a) { return div_rn_ftz(1, a); }
OPUS_D float sqrt_rn_ftz(float a) { return sqrt_rn(impl::warp::flushed(a)); }

OPUS_D float rcp_approx_ftz(float a) { return impl::warp::canonical(fast::rcp(a)); }
OPUS_D float sqrt_approx_ftz(float a) { return impl::warp::canonical(fast::sqrt(a)); }
OPUS_D float rsqrt_approx_ftz(float a) { return impl::warp::canonical(fast::rsqrt(a)); }
OPUS_D float ex2_approx_ftz(float a) { return impl::warp::canonical(fast::exp2(a)); }
OPUS_D float lg2_approx_ftz(float a) { return impl::warp::canonical(fast::log2(a)); }

OPUS_D float rcp_approx(float a) {
    const int scale = impl::warp::divisor_scale(a);
    return impl::warp::canonical(__builtin_ldexpf(fast::rcp(__builtin_ldexpf(a, scale)), scale));
}

OPUS_D float sqrt_approx(float a) {
    using namespace impl::warp;
    return canonical(scaled_if(is_tiny(a), fast::sqrt(scaled_if(is_tiny(a), a, 24)), -12));
}

OPUS_D float rsqrt_approx(float a) {
    using namespace impl::warp;
    return canonical(scaled_if(is_tiny(a), fast::rsqrt(scaled_if(is_tiny(a), a, 24)), 12));
}

OPUS_D float ex2_approx(float a) {
    const bool subnormal = a < -126;
    return impl::warp::canonical(impl::warp::scaled_if(subnormal, fast::exp2(subnormal ? a + 64 : a), -64));
}

OPUS_D float lg2_approx(float a) {
    using namespace impl::warp;
    return canonical(fast::log2(scaled_if(is_tiny(a), a, 24)) - (is_tiny(a) ? 24 : 0));
}

// Near zero the difference cancels, and tanh(a) is `a` to 15 bits.
OPUS_D float tanh_approx(float a) {
    const float size = __builtin_fabsf(a), far = 1 - 2 * fast::rcp(fast::exp(2 * size) + 1);
    return impl::warp::canonical(size < 0x1p-7f ? a : __builtin_copysignf(far, a));
}

}  // namespace opus::ptx
