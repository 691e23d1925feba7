// Moving any number of bytes with the widths that the arch has.
#pragma once
#include "core/vector.hpp"
#include "device/device.hpp"
#include "layout/geometry.hpp"

namespace opus::impl {

// The type in which the builtins take that many bytes.
template <index_t bytes> struct word_of {
    using type = __type_pack_element<(bytes > 1) + (bytes > 2) + (bytes > 4), unsigned char, unsigned short, unsigned,
                                     native_vector<unsigned, (bytes + 3) / 4>>;
};
template <index_t bytes> using word = typename word_of<bytes>::type;

// Bit N of `widths` is set if one instruction moves N bytes.
template <unsigned widths, index_t bytes> inline constexpr bool is_width = bytes < 32 && (widths >> bytes % 32 & 1);
constexpr index_t widest(unsigned widths, index_t bytes) {
    return 31 - __builtin_clz(bytes < 31 ? widths & ((2u << bytes) - 1) : widths);
}

// A generic pointer into LDS holds the LDS address in its low half.
OPUS_INLINE OPUS_D unsigned lds_address(const void* pointer) {
    return unsigned(reinterpret_cast<__UINTPTR_TYPE__>(pointer));
}
template <typename T> OPUS_INLINE OPUS_D OPUS_LDS_ADDR T* lds_pointer(unsigned address) {
    return reinterpret_cast<OPUS_LDS_ADDR T*>(static_cast<__UINTPTR_TYPE__>(address));
}

// A negative offset is let through: kernels use one to fall outside a buffer on purpose.
#if OPUS_CHECKED
OPUS_INLINE OPUS_D void check_reach(offset_t lane_offset, offset_t wave_offset) {
    const auto fits = [](offset_t offset) { return offset >= -(1ll << 31) && offset < 1ll << 32; };
    if (!fits(lane_offset) || !fits(wave_offset) || !fits(lane_offset + wave_offset)) __builtin_trap();
}
#define OPUS_CHECK_REACH(lane_offset, wave_offset) ::opus::impl::check_reach(lane_offset, wave_offset)
#else
#define OPUS_CHECK_REACH(lane_offset, wave_offset) static_cast<void>(0)
#endif

}  // namespace opus::impl

// Clang has builtins for few of these intrinsics, and not in every version.
#define OPUS_BUFFER_ATOMIC(intrinsic, name, ...)                                                                \
    OPUS_D_EXTERN __VA_ARGS__ name(__VA_ARGS__ value, __amdgpu_buffer_rsrc_t, int lane_offset, int wave_offset, \
                                   int aux) __asm("llvm.amdgcn.raw.ptr.buffer.atomic." intrinsic)
#include "tables/memory.hpp"
#undef OPUS_BUFFER_ATOMIC

namespace opus::impl {

template <index_t bytes, index_t aux>
OPUS_INLINE OPUS_D void load_bytes(char* to, __amdgpu_buffer_rsrc_t buffer, unsigned lane_offset, int wave_offset) {
    constexpr index_t width = widest(load_widths, bytes), whole = bytes / width * width;
    OPUS_UNROLL for (index_t at = 0; at < whole; at += width) {
        const auto piece = impl::buffer_load<width, aux>(buffer, lane_offset + at, wave_offset);
        __builtin_memcpy(to + at, &piece, width);
    }
    if constexpr (whole < bytes)
        impl::load_bytes<bytes - whole, aux>(to + whole, buffer, lane_offset + whole, wave_offset);
}

template <index_t bytes, index_t aux>
OPUS_INLINE OPUS_D void store_word(word<bytes> value, __amdgpu_buffer_rsrc_t buffer, int lane_offset, int wave_offset) {
#if OPUS_HAS_BUFFER_GFX1250 && OPUS_CLANG_SINKS_STORE_OFFSET
    if constexpr (bytes == 16) asm volatile("" : "+v"(lane_offset));  // keeps all of it under the bounds check
#endif
    impl::buffer_store<bytes, aux>(value, buffer, lane_offset, wave_offset);
}

template <index_t bytes, index_t aux>
OPUS_INLINE OPUS_D void store_bytes(const char* from, __amdgpu_buffer_rsrc_t buffer, unsigned lane_offset,
                                    int wave_offset) {
    constexpr index_t width = widest(store_widths, bytes), whole = bytes / width * width;
    OPUS_UNROLL for (index_t at = 0; at < whole; at += width) {
        word<width> piece{};
        __builtin_memcpy(&piece, from + at, width);
        impl::store_word<width, aux>(piece, buffer, lane_offset + at, wave_offset);
    }
    if constexpr (whole < bytes)
        impl::store_bytes<bytes - whole, aux>(from + whole, buffer, lane_offset + whole, wave_offset);
}

// A vector whose length is no power of two is padded, and the padding must not reach LDS.
template <index_t bytes, typename V> OPUS_INLINE OPUS_D V lds_read(OPUS_LDS_ADDR const char* from) {
    using aligned __attribute__((aligned((bytes & -bytes) < 16 ? bytes & -bytes : 16), may_alias)) = word<bytes>;
    if constexpr ((bytes & (bytes - 1)) == 0 && sizeof(V) == bytes) {
        return __builtin_bit_cast(V, *reinterpret_cast<OPUS_LDS_ADDR const aligned*>(from));
    } else {
        V value{};
        __builtin_memcpy(&value, (const aligned*)from, bytes);
        return value;
    }
}

template <index_t bytes, typename V> OPUS_INLINE OPUS_D void lds_write(OPUS_LDS_ADDR char* to, const V& value) {
    using aligned __attribute__((aligned((bytes & -bytes) < 16 ? bytes & -bytes : 16), may_alias)) = word<bytes>;
    if constexpr ((bytes & (bytes - 1)) == 0 && sizeof(V) == bytes) {
        *reinterpret_cast<OPUS_LDS_ADDR aligned*>(to) = __builtin_bit_cast(word<bytes>, value);
    } else {
        __builtin_memcpy((aligned*)to, &value, bytes);
    }
}

}  // namespace opus::impl
