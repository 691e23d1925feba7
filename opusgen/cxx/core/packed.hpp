// Elements narrower than a byte. One takes a byte on its own; an array or a vector packs them, lowest bits first.
#pragma once
#include "core/traits.hpp"

namespace opus {
namespace impl {

// The base of fp4_t, int4_t and their kin.
template <unsigned Bits, bool Signed> struct packed_bits {
    using base = packed_bits;
    using storage = unsigned char;
    static constexpr unsigned bits = Bits, mask = (1u << Bits) - 1, num_packs = 8 / Bits;
    static constexpr bool is_signed = Signed;
    storage value;
};

// 0 for a type that is not packed.
template <typename T, typename = const unsigned> inline constexpr int packed_width = 0;
template <typename T> inline constexpr int packed_width<T, decltype(T::num_packs)> = T::bits;

template <typename T> inline constexpr int bits_of = packed_width<T> ? packed_width<T> : int(8 * sizeof(T));
template <> inline constexpr int bits_of<void> = 0;

// Stands for one element of a packed array. A 6-bit one may lie across two bytes.
template <typename T, typename Byte> struct packed_reference {
    static constexpr bool may_straddle = 8 % T::bits != 0;
    Byte* byte;
    unsigned shift;

    constexpr packed_reference(Byte* bytes, unsigned position)
        : byte(bytes + position * T::bits / 8), shift(position * T::bits % 8) {}
    packed_reference(const packed_reference&) = default;
    template <typename Other>
    constexpr packed_reference(const packed_reference<T, Other>& other) : byte(other.byte), shift(other.shift) {}

    inline constexpr T get() const {
        unsigned window = byte[0];
        if (may_straddle && shift + T::bits > 8) window |= unsigned(byte[1]) << 8;
        T element{};
        element.value = window >> shift & T::mask;
        return element;
    }
    constexpr operator T() const { return get(); }

    inline constexpr const packed_reference& operator=(const T& element) const {
        const unsigned keep = ~(T::mask << shift), put = (element.value & T::mask) << shift;
        byte[0] = (byte[0] & keep) | put;
        if (may_straddle && shift + T::bits > 8) byte[1] = (byte[1] & keep >> 8) | put >> 8;
        return *this;
    }
    constexpr const packed_reference& operator=(const packed_reference& other) const { return *this = other.get(); }
    template <typename Other> constexpr const packed_reference& operator=(packed_reference<T, Other> other) const {
        return *this = other.get();
    }
};

}  // namespace impl

template <typename T> struct is_packs : bool_constant<impl::packed_width<T> != 0 && !__is_const(T)> {};
template <typename T> inline constexpr bool is_packs_v = is_packs<__remove_cvref(T)>::value;

template <typename T> struct sizeof_bits {
    static constexpr int value = impl::bits_of<__remove_cvref(T)>;
};
template <typename T> inline constexpr int sizeof_bits_v = sizeof_bits<T>::value;

// How many whole elements a byte holds; 1 for a type that is not packed.
template <typename T> inline constexpr int num_packs_v = is_packs_v<T> ? 8 / sizeof_bits_v<T> : 1;
template <typename T, typename = void> struct num_packs {
    static constexpr int value = num_packs_v<T>;
};

template <typename T, int Count> inline constexpr int packed_bytes_v = (sizeof_bits_v<T> * Count + 7) / 8;

}  // namespace opus
