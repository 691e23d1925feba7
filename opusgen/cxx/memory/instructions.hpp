// Moving any number of bytes with the widths that the arch has.
#pragma once
#include "core/vector.hpp"
#include "device/device.hpp"
#include "layout/geometry.hpp"

namespace opus::impl {

// The type in which the builtins take that many bytes.
template <int bytes> struct word_of {
    using type = __type_pack_element<(bytes > 1) + (bytes > 2) + (bytes > 4), unsigned char, unsigned short, unsigned,
                                     native_vector<unsigned, (bytes + 3) / 4>>;
};
template <int bytes> using word = typename word_of<bytes>::type;

// Bit N of `widths` is set if one instruction moves N bytes.
template <unsigned widths, int bytes> inline constexpr bool is_width = bytes < 32 && (widths >> bytes % 32 & 1);
constexpr int widest(unsigned widths, int bytes) {
    return 31 - __builtin_clz(bytes < 31 ? widths & ((2u << bytes) - 1) : widths);
}

// A wait's count of 0. It depends on a template parameter, so that the wait is instantiated only with its user.
template <int> inline constexpr int none_left = 0;

// A generic pointer into LDS holds the LDS address in its low half.
OPUS_INLINE OPUS_D unsigned lds_address(const void* pointer) {
    OPUS_EXPECT(__builtin_amdgcn_is_shared(pointer) || !(reinterpret_cast<__UINTPTR_TYPE__>(pointer) >> 32),
                "LDS is meant here, so the memory must be declared __shared__");
    return unsigned(reinterpret_cast<__UINTPTR_TYPE__>(pointer));
}
template <typename T> OPUS_INLINE OPUS_D OPUS_LDS_ADDR T* lds_pointer(unsigned address) {
    return reinterpret_cast<OPUS_LDS_ADDR T*>(static_cast<__UINTPTR_TYPE__>(address));
}

#if OPUS_CHECKED
// Whether 32-bit offsets make an access reach another place in the buffer, or miss one that it was meant to reach.
// A negative lane offset is meant to miss.
OPUS_INLINE OPUS_D bool wraps(offset_t size, offset_t lane_offset, offset_t wave_offset, int bytes) {
    const offset_t meant = lane_offset + wave_offset, taken = offset_t(unsigned(lane_offset)) + unsigned(wave_offset);
    const bool lands = (taken + bytes <= ~0u) & (taken < size);
    return lands ? taken != meant : (lane_offset >= 0) & (meant >= 0) & (meant + bytes <= size);
}
#endif

// The rules of an access to a gmem. A negative size is no fault until then, since a kernel may go on to test it.
#define OPUS_EXPECT_IN_REACH(memory, lane_offset, wave_offset, bytes)                                                  \
    OPUS_EXPECT((memory).checked_size >= 0, "a buffer's size must not be negative");                                   \
    OPUS_EXPECT(                                                                                                       \
        !impl::wraps((memory).checked_size, lane_offset, wave_offset, bytes),                                          \
        "a buffer's offset must not wrap: it has 32 bits, and s_os has no sign; move the pointer to go further");      \
    OPUS_EXPECT((impl::is_width<impl::load_widths, bytes>) || lane_offset >= 0 || lane_offset + bytes <= 0,            \
                "an access of several instructions must not start before its buffer and end inside it; to put a lane " \
                "out of bounds, give it the buffer's size")

}  // namespace opus::impl

#include "tables/memory.hpp"

namespace opus::impl {

template <int bytes, int aux>
OPUS_INLINE OPUS_D void load_bytes(char* to, __amdgpu_buffer_rsrc_t buffer, unsigned lane_offset, int wave_offset) {
    constexpr int width = widest(load_widths, bytes), whole = bytes / width * width;
    OPUS_UNROLL for (int at = 0; at < whole; at += width) {
        const auto piece = impl::buffer_load<width, aux>(buffer, lane_offset + at, wave_offset);
        __builtin_memcpy(to + at, &piece, width);
    }
    if constexpr (whole < bytes)
        impl::load_bytes<bytes - whole, aux>(to + whole, buffer, lane_offset + whole, wave_offset);
}

template <int bytes, int aux>
OPUS_INLINE OPUS_D void store_word(word<bytes> value, __amdgpu_buffer_rsrc_t buffer, int lane_offset, int wave_offset) {
#if OPUS_HAS_BUFFER_GFX1250 && OPUS_CLANG_SINKS_STORE_OFFSET
    if constexpr (bytes == 16) asm volatile("" : "+v"(lane_offset));  // keeps all of it under the bounds check
#endif
    impl::buffer_store<bytes, aux>(value, buffer, lane_offset, wave_offset);
}

template <int bytes, int aux>
OPUS_INLINE OPUS_D void store_bytes(const char* from, __amdgpu_buffer_rsrc_t buffer, unsigned lane_offset,
                                    int wave_offset) {
    constexpr int width = widest(store_widths, bytes), whole = bytes / width * width;
    OPUS_UNROLL for (int at = 0; at < whole; at += width) {
        word<width> piece{};
        __builtin_memcpy(&piece, from + at, width);
        impl::store_word<width, aux>(piece, buffer, lane_offset + at, wave_offset);
    }
    if constexpr (whole < bytes)
        impl::store_bytes<bytes - whole, aux>(from + whole, buffer, lane_offset + whole, wave_offset);
}

// A vector whose length is no power of two is padded, and the padding must not reach LDS.
template <int bytes, typename V> OPUS_INLINE OPUS_D V lds_read(OPUS_LDS_ADDR const char* from) {
    using aligned __attribute__((aligned((bytes & -bytes) < 16 ? bytes & -bytes : 16), may_alias)) = word<bytes>;
    if constexpr ((bytes & (bytes - 1)) == 0 && sizeof(V) == bytes) {
        return __builtin_bit_cast(V, *reinterpret_cast<OPUS_LDS_ADDR const aligned*>(from));
    } else {
        V value{};
        __builtin_memcpy(&value, (const aligned*)from, bytes);
        return value;
    }
}

template <int bytes, typename V> OPUS_INLINE OPUS_D void lds_write(OPUS_LDS_ADDR char* to, const V& value) {
    using aligned __attribute__((aligned((bytes & -bytes) < 16 ? bytes & -bytes : 16), may_alias)) = word<bytes>;
    if constexpr ((bytes & (bytes - 1)) == 0 && sizeof(V) == bytes) {
        *reinterpret_cast<OPUS_LDS_ADDR aligned*>(to) = __builtin_bit_cast(word<bytes>, value);
    } else {
        __builtin_memcpy((aligned*)to, &value, bytes);
    }
}

}  // namespace opus::impl
