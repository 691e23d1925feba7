// What each use in uses.txt sees, on either header. digest() sums up a result's kind, element types and values.
#include <opus/hip_minimal.hpp>

// AMD's header passes a fifth descriptor group before the cache policy, and clang 22 takes none.
#define __builtin_amdgcn_tensor_load_to_lds(a, b, c, d, ...) __builtin_amdgcn_tensor_load_to_lds(a, b, c, d, (__VA_ARGS__))
#define __builtin_amdgcn_tensor_store_from_lds(a, b, c, d, ...) \
    __builtin_amdgcn_tensor_store_from_lds(a, b, c, d, (__VA_ARGS__))

#include <opus/opus.hpp>
using namespace opus;
using digest_t = unsigned long long;

constexpr digest_t mix(digest_t sum, digest_t next) { return (sum ^ next) * 0x100000001b3 + 1; }

// A type's name as a number. The headers may differ in what opus::impl calls things.
template <typename T> constexpr digest_t name_of() {
    digest_t sum = 0;
    for (const char* letter = __PRETTY_FUNCTION__; *letter; ++letter) {
        if (*letter == 'i' && __builtin_strncmp(letter, "impl::", 6) == 0) return 0;
        sum = mix(sum, *letter);
    }
    return sum;
}
template <typename T> constexpr digest_t type = name_of<T>();

template <typename T> constexpr digest_t digest(const T& x);
template <typename T, index_t... I> constexpr digest_t digest_parts(digest_t sum, const T& x, seq<I...>) {
    return ((sum = mix(sum, digest(get<I>(x)))), ..., sum);
}
template <typename T> constexpr digest_t digest(const T& x) {
    if constexpr (is_constant_v<T>) {
        return mix(type<typename T::value_type>, T::value + 100);
    } else if constexpr (is_tuple_v<T>) {
        return digest_parts(1, x, make_index_seq<T::size()>{});
    } else if constexpr (is_layout_v<T>) {
        return mix(mix(digest(x.shape()), digest(x.stride())), digest(x.coord()));
    } else if constexpr (is_array_v<T> || is_vector_v<T>) {
        digest_t sum = 2 + is_array_v<T>;
        for (int i = 0; i < vector_traits<T>::size(); ++i) sum = mix(sum, digest<get_value_t<T>>(x[i]));
        return sum;
    } else if constexpr (is_packs_v<T>) {
        return mix(type<T>, x.value);
    } else if constexpr (__is_class(T)) {
        return type<T>;
    } else if constexpr (__is_floating_point(T)) {
        return mix(type<T>, x != x ? 1 : __builtin_bit_cast(digest_t, double(x)));
    } else {
        return mix(type<T>, digest_t(x));
    }
}

// Some of AMD's casts return a builtin's own vector type, which converts to ours.
constexpr digest_t digest(float __attribute__((vector_size(8))) pair) { return digest<fp32x2_t>(pair); }

// An argument that converts to T, and is none.
template <typename T> struct like {
    T value;
    constexpr operator T() const { return value; }
};
template <typename T> constexpr T coded(int code) {
    T element{};
    element.value = code;
    return element;
}
template <typename... T> constexpr auto all(const T&... parts) { return opus::make_tuple(digest(parts)...); }

// With ints for numbers. What AMD's header reads from a seq is no longer a constant, and ours is.
template <typename T> constexpr auto plain(const T& x) {
    if constexpr (is_tuple_v<T>) return transform_tuple([](auto part) { return plain(part); }, x);
    else if constexpr (is_constant_v<T>) return int(x);
    else return x;
}

// A vector whose bytes make small, finite numbers of any type, and differ from lane to lane.
template <typename V> __device__ V operand(int lane) {
    unsigned char bytes[sizeof(V)];
    for (int i = 0; i < sizeof(V); ++i) bytes[i] = 0x3c + (lane * 7 + i * 3 + i / 5) % 5;
    return __builtin_bit_cast(V, bytes);
}

#define RUN_TIME int lane, const float *in, float *out, float *lds

// AMD's header leaves some names out of the host pass.
#ifdef __HIP_DEVICE_COMPILE__
#define DEVICE_PASS_ONLY(...) __VA_ARGS__
#else
#define DEVICE_PASS_ONLY(...) 0
#endif

#if defined(__GFX9__) || !defined(__HIP_DEVICE_COMPILE__)
#define ADAPTED(T, K, ...) make_mfma<T, T, fp32_t>(seq<16, 16, K>{}, ##__VA_ARGS__)
#define SWAPPED mfma_adaptor_swap_ab
#define WAIT_FOR_COPIES "s_waitcnt vmcnt(0)"
#else
#define ADAPTED(T, K, ...) make_wmma<T, T, fp32_t>(seq<16, 16, K>{}, ##__VA_ARGS__)
#define SWAPPED wmma_adaptor_swap_ab
#define WAIT_FOR_COPIES "s_wait_loadcnt 0"
#endif
