// Shared by the device and the host build of a random program. Nothing here has an undefined or unspecified result.
#ifdef __HIP__
#define INLINE static inline __attribute__((device, always_inline))
#define HELPER static inline __attribute__((device))
#else
#define INLINE static inline
#define HELPER static inline
// Older versions of libgcc lack this.
extern "C" __bf16 __truncsfbf2(float x) {
    unsigned bits = __builtin_bit_cast(unsigned, x);
    return __builtin_bit_cast(__bf16, (unsigned short)(x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16));
}
#endif

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using f16 = _Float16;
using bf16 = __bf16;
using f32 = float;
using f64 = double;
template <class T> using pair = T __attribute__((ext_vector_type(2)));

template <class T> constexpr int width = 8 * sizeof(T);
template <class T> constexpr bool is_signed = T(-1) < T(0);
template <class T> constexpr T highest = T(~0ull >> (64 - width<T> + is_signed<T>));
template <class T> constexpr T lowest = T(~highest<T>);

template <class T> HELPER T divisor(T x) { return x == 0 || (is_signed<T> && x == T(-1)) ? T(3) : x; }
template <class T> HELPER T least(T a, T b) { return a < b ? a : b; }
template <class T> HELPER T most(T a, T b) { return a > b ? a : b; }

template <class T> HELPER T add_saturated(T a, T b) {
    T sum;
    return __builtin_add_overflow(a, b, &sum) ? (b < 0 ? lowest<T> : highest<T>) : sum;
}

template <class T> HELPER T subtract_saturated(T a, T b) {
    T difference;
    return __builtin_sub_overflow(a, b, &difference) ? (b < 0 ? highest<T> : lowest<T>) : difference;
}

template <class T> HELPER bool product_overflows(T a, T b) {
    T product;
    return __builtin_mul_overflow(a, b, &product);
}

template <class T, class F> HELPER T truncated(F x) { return x > F(lowest<T>) && x < F(highest<T>) ? T(x) : T(7); }

// The sign and payload of a NaN are unspecified.
template <class F> HELPER F number(F x) { return x == x ? x : F(0.75f); }

// Keeps a conversion to 16 bits apart from the arithmetic before it. Clang joins the two wrongly: it loses the sign
// of a zero product, narrows a bf16 factor to fp16, and reads an fp16 operand of v_fma_mixlo_bf16 as fp32.
HELPER float unfused(float x) {
#ifdef __HIP__
    asm("" : "+v"(x));
#endif
    return x;
}

// The host's fp16 fma rounds through fp32; fp64 is wide enough to round once.
template <class F> HELPER F fused(F a, F b, F c) {
#ifndef __HIP__
    if constexpr (sizeof(F) == 2) return F(__builtin_fma(a, b, c));
#endif
    return __builtin_elementwise_fma(a, b, c);
}

template <class F> HELPER pair<F> fused_pair(pair<F> a, pair<F> b, pair<F> c) {
    return {fused<F>(a.x, b.x, c.x), fused<F>(a.y, b.y, c.y)};
}

template <class F> HELPER F scaled(F x, int power) {
    if constexpr (sizeof(F) == 8) return __builtin_ldexp(x, power);
    else return F(__builtin_ldexpf(x, power));
}

template <class T> HELPER T element(const u64* inputs, unsigned at) { return *(const T*)(inputs + at); }

template <class T> HELPER u64 bits(T x) {
    if constexpr (sizeof(T) == 1) return __builtin_bit_cast(u8, x);
    else if constexpr (sizeof(T) == 2) return __builtin_bit_cast(u16, x);
    else if constexpr (sizeof(T) == 4) return __builtin_bit_cast(u32, x);
    else return __builtin_bit_cast(u64, x);
}

#ifdef __HIP__
#define HOLD(x) asm volatile("" : "+v"(x) : : "memory")
#define SET_MODE() __builtin_amdgcn_s_setreg(1 | 23 << 6, 0)  // FP16_OVFL, which is 0 already
#else
#define HOLD(x)
#define SET_MODE()
#endif
