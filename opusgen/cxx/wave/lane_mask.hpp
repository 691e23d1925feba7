// A set of lanes, which works as a 64-bit integer but never meets one of 32 bits in a wave of 64.
#pragma once

namespace opus::impl {

inline constexpr int wave_lanes = target_wave_size.value;

// The host pass cannot know the wave size, so it refuses nothing.
template <typename T> inline constexpr bool drops_lanes = OPUS_DEVICE_PASS && wave_lanes == 64 && sizeof(T) < 8;

template <typename T> using if_integer = std::enable_if_t<__is_integral(T) || __is_enum(T), int>;

// The operands of a mask's operator: two masks, or a mask and an integer.
template <typename Mask, typename... T>
using if_masks =
    std::enable_if_t<(__is_same(T, Mask) || ...) && ((__is_same(T, Mask) || __is_integral(T) || __is_enum(T)) && ...),
                     int>;

}  // namespace opus::impl

namespace opus::wave {

// A constant such as 0, 1 or -1 means the same in 64 bits. 0xffffffff, ~1u and 1u << lane do not.
#define OPUS_NOT_NARROW(x)                                                                                     \
    __attribute__((diagnose_if(                                                                                \
        impl::drops_lanes<decltype(x)> && !(__builtin_constant_p(x) && static_cast<long long>(x) < 1ll << 31), \
        "a mask of 32 bits leaves out lanes 32 to 63; write it in 64 bits, as in ~0ull or 1ull << lane", "error")))

// Bit i stands for lane i. In a wave of 32 the high half is 0, and costs nothing.
struct lane_mask {
    // What picks lanes out, as `mask >> lane` and `mask & 1` do, gives a plain integer.
    using integer = unsigned long long;
    template <int operand_bytes> using picked = impl::choose<operand_bytes == 16, lane_mask, integer>;

    integer bits;

    lane_mask() = default;
    template <typename Int, impl::if_integer<Int> = 0>
    OPUS_INLINE constexpr lane_mask(Int lanes) OPUS_NOT_NARROW(lanes) : bits(lanes) {}

    template <typename T, std::enable_if_t<__is_arithmetic(T), int> = 0> OPUS_INLINE constexpr operator T() const {
        static_assert(
            __is_same(T, bool) || !impl::drops_lanes<T>,
            "a lane mask has 64 lanes on " OPUS_ARCH_NAME
            ", and this would drop some; hold it as a wave::lane_mask, and use __builtin_popcountll and its kin");
        return static_cast<T>(bits);
    }
    // A cast asks for the low half.
    OPUS_INLINE constexpr explicit operator unsigned() const { return unsigned(bits); }
    OPUS_INLINE constexpr explicit operator int() const { return int(bits); }

    OPUS_INLINE constexpr lane_mask operator~() const { return ~bits; }
    OPUS_INLINE constexpr lane_mask operator-() const { return -bits; }

    // Each operator is spelled out, since the built-in ones could not choose among those conversions.
#define OPUS_OPERATOR(op, Result, ...)                                      \
    template <typename A, typename B, impl::if_masks<lane_mask, A, B> = 0>  \
    OPUS_INLINE friend constexpr Result operator op(A a, B b) __VA_ARGS__ { \
        return static_cast<integer>(a) op static_cast<integer>(b);          \
    }
#define OPUS_WITH_UPDATE(op, Result, ...)                                      \
    OPUS_OPERATOR(op, Result, __VA_ARGS__)                                     \
    template <typename A, typename B, impl::if_masks<lane_mask, A, B> = 0>     \
    OPUS_INLINE friend constexpr A& operator op## = (A & a, B b) __VA_ARGS__ { \
        return a = static_cast<integer>(a) op static_cast<integer>(b);         \
    }
    OPUS_WITH_UPDATE(&, picked<sizeof(A) + sizeof(B)>, OPUS_NOT_NARROW(a) OPUS_NOT_NARROW(b))
    OPUS_WITH_UPDATE(|, lane_mask, OPUS_NOT_NARROW(a) OPUS_NOT_NARROW(b))
    OPUS_WITH_UPDATE(^, lane_mask, OPUS_NOT_NARROW(a) OPUS_NOT_NARROW(b))
    OPUS_WITH_UPDATE(<<, lane_mask, )
    OPUS_WITH_UPDATE(>>, integer, )
    OPUS_WITH_UPDATE(+, integer, )
    OPUS_WITH_UPDATE(-, integer, )
    OPUS_OPERATOR(*, integer, )
    OPUS_OPERATOR(==, bool, OPUS_NOT_NARROW(a) OPUS_NOT_NARROW(b))
    OPUS_OPERATOR(!=, bool, OPUS_NOT_NARROW(a) OPUS_NOT_NARROW(b))
    OPUS_OPERATOR(<, bool, )
    OPUS_OPERATOR(<=, bool, )
    OPUS_OPERATOR(>, bool, )
    OPUS_OPERATOR(>=, bool, )
};
#undef OPUS_WITH_UPDATE
#undef OPUS_OPERATOR
#undef OPUS_NOT_NARROW

}  // namespace opus::wave
