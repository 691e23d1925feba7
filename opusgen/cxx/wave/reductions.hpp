// Reductions and scans of any trivially copyable value within groups of a power of two lanes.
#pragma once
#include "wave/shuffles.hpp"

namespace opus::wave {

// Operations besides opus::plus and opus::multiplies. `idempotent` says that op(x, x) is x, which shortens a scan.
struct idempotent_op {
    static constexpr bool idempotent = true;
};
struct maximum : idempotent_op {
    template <typename T> OPUS_INLINE OPUS_D T operator()(T a, T b) const { return opus::max(a, b); }
};
struct minimum : idempotent_op {
    template <typename T> OPUS_INLINE OPUS_D T operator()(T a, T b) const { return opus::min(a, b); }
};
struct bit_and : idempotent_op {
    template <typename T> OPUS_INLINE OPUS_D T operator()(T a, T b) const { return a & b; }
};
struct bit_or : idempotent_op {
    template <typename T> OPUS_INLINE OPUS_D T operator()(T a, T b) const { return a | b; }
};
struct bit_xor {
    template <typename T> OPUS_INLINE OPUS_D T operator()(T a, T b) const { return a ^ b; }
};

}  // namespace opus::wave

namespace opus::impl {

template <typename Op, typename = const bool> inline constexpr bool is_idempotent = false;
template <typename Op> inline constexpr bool is_idempotent<Op, decltype(Op::idempotent)> = Op::idempotent;
template <typename Op> inline constexpr bool is_arithmetic_op = is_any_of_v<Op, plus, multiplies>;

// Sums and products of bools and narrow integers are made in int, as C++ makes them.
template <typename T, typename Op>
using total_of = choose<__is_integral(T) && sizeof(T) < 4 && is_arithmetic_op<Op> && !is_held_as_code<T>, int, T>;

template <typename T, typename Op> OPUS_INLINE OPUS_D T combine([[maybe_unused]] Op& op, T a, T b) {
    static_assert(!is_any_of_v<Op, minus, divides>,
                  "a reduction or scan regroups its operands, so it cannot subtract or divide; use plus or multiplies");
    if constexpr (is_held_as_code<T> && is_arithmetic_op<Op>) {
        // Nothing tells clang 19's bf16_t from a uint16_t, so either way of adding it would be wrong for someone.
        static_assert(never<T>,
                      "a reduction or scan cannot add or multiply fp8 or narrower values, nor clang 19's "
                      "bf16_t, which is unsigned short; cast them to fp32_t first, or integers to u16_t");
        return a;
    } else if constexpr (__is_same(Op, plus)) {
        // Fused with the caller's product, the sum would round differently in each lane.
#pragma clang fp contract(off) reassociate(off)
        return static_cast<T>(a + b);
    } else {
        return static_cast<T>(op(a, b));
    }
}

// static_cast would take a number for a code, or a code for a number.
template <typename T, typename From> OPUS_INLINE OPUS_D T with_value_of(From from) {
    using element = typename traits<T>::element;
    if constexpr (__is_same(T, From) || !(is_held_as_code<T> || is_held_as_code<From>)) {
        return static_cast<T>(from);
    } else {
        static_assert(!__is_same(element, unsigned short),
                      "wave::exclusive_scan: clang 19's bf16_t is unsigned short; give `first` the value's own type");
        return static_cast<T>(opus::cast<element>(from));
    }
}

// Whether the lanes whose ids differ from the caller's only in `bits` are all active.
OPUS_INLINE OPUS_D bool is_group_active(int bits) {
    unsigned long long group = 1;
    OPUS_UNROLL for (int bit = 1; bit < wave_lanes; bit *= 2) group |= group << (bits & bit);
    return (~OPUS_BALLOT(true) >> (lane_id() & ~bits) & group) == 0;
}

// One exchange for each bit of `Bits` from `Bit` up.
template <int Bits, int Bit, typename T, typename Op> OPUS_INLINE OPUS_D T butterfly(T value, Op op) {
    if constexpr (Bit > Bits) {
        return value;
    } else if constexpr (!(Bits & Bit)) {
        return butterfly<Bits, Bit * 2>(value, op);
    } else if constexpr (is_swap(exchange_for_xor_masks(Bit))) {
        const T lower = each_word<side_of_swap<Bit, 0>>(value), upper = each_word<side_of_swap<Bit, 1>>(value);
        return butterfly<Bits, Bit * 2>(impl::combine(op, lower, upper), op);
    } else {
        // Lanes that differ only in bits already folded hold the same, so any of them will do. A mirror is cheapest.
        constexpr int mask = Bit == 4 && (Bits & 3) == 3 ? 7 : Bit;
        return butterfly<Bits, Bit * 2>(impl::combine(op, each_word<xor_word<mask>>(value), value), op);
    }
}

// Combines each value with that of an earlier lane. `Exact` says that DPP itself knows which lanes have none.
template <int Control, int Rows, bool Exact, typename T, typename Op>
OPUS_INLINE OPUS_D T scan_step(T value, Op op, [[maybe_unused]] bool has_earlier) {
    constexpr bool zero_is_neutral = (__is_same(Op, plus) || __is_same(Op, wave::bit_xor)) && !__is_class(T);
    if constexpr (Exact && zero_is_neutral) {
        return impl::combine(op, each_word<dpp_or_zero<Control, Rows>>(value), value);
    } else if constexpr (Exact && is_idempotent<Op>) {
        return impl::combine(op, each_word<dpp_or_own<Control, Rows>>(value), value);
    } else {
        const T earlier = each_word<dpp_or_zero<Control>>(value);
        return has_earlier ? impl::combine(op, earlier, value) : value;
    }
}

}  // namespace opus::impl

namespace opus::wave {

// Combines the lanes whose ids differ only in `LaneBits`, and gives each of them the result. All of them must be
// active, and `op` associative and commutative.
template <int LaneBits, typename T, typename Op> OPUS_D impl::total_of<T, Op> reduce_across(T own, Op op) {
    static_assert(LaneBits >= 0 && LaneBits < impl::wave_lanes,
                  "wave::reduce_across: the lane bits must be less than the wave size on " OPUS_ARCH_NAME);
    OPUS_EXPECT(impl::is_group_active(LaneBits),
                "a wave reduction needs all lanes of its group active; let the others bring a neutral value, or give "
                "it a smaller width");
    impl::total_of<T, Op> value = own;
    if constexpr (LaneBits == 63 && OPUS_HAS_DPP_ROW_BCAST) {
        // Only the last lane's result counts, so no row needs masking.
        value = impl::butterfly<15, 1>(value, op);
        value = impl::combine(op, impl::each_word<impl::dpp_or_zero<impl::dpp::row_bcast15>>(value), value);
        value = impl::combine(op, impl::each_word<impl::dpp_or_zero<impl::dpp::row_bcast31>>(value), value);
        return impl::each_word<impl::word_of_lane>(value, 63);
    } else if constexpr (LaneBits == 63 && impl::exchange_for_xor_masks(32) == impl::exchange::bpermute) {
        value = impl::butterfly<31, 1>(value, op);
        return impl::combine(op, impl::each_word<impl::word_of_lane>(value, 0),
                             impl::each_word<impl::word_of_lane>(value, 32));
    } else {
        return impl::butterfly<LaneBits, 1>(value, op);
    }
}

// The same over each group of `Width` neighbours.
template <int Width = impl::wave_lanes, typename T, typename Op>
OPUS_INLINE OPUS_D impl::total_of<T, Op> reduce(T value, Op op) {
    OPUS_REQUIRE_WIDTH("wave::reduce", Width);
    return wave::reduce_across<(Width - 1) & (impl::wave_lanes - 1)>(value, op);
}
template <int Width = impl::wave_lanes, typename T> OPUS_INLINE OPUS_D impl::total_of<T, plus> reduce_sum(T value) {
    return wave::reduce<Width>(value, plus{});
}
template <int Width = impl::wave_lanes, typename T> OPUS_INLINE OPUS_D T reduce_max(T value) {
    return wave::reduce<Width>(value, maximum{});
}
template <int Width = impl::wave_lanes, typename T> OPUS_INLINE OPUS_D T reduce_min(T value) {
    return wave::reduce<Width>(value, minimum{});
}

// Each lane gets op over its group's lanes up to its own, in order; they must be active. `op` need only be associative.
template <int Width = impl::wave_lanes, typename T, typename Op = plus>
OPUS_D impl::total_of<T, Op> inclusive_scan(T own, Op op = {}) {
    OPUS_REQUIRE_WIDTH("wave::inclusive_scan", Width);
    namespace dpp = impl::dpp;
    constexpr bool whole_rows = Width >= 16;
    [[maybe_unused]] const unsigned lane = lane_id(), place = lane % (whole_rows ? 16 : Width);
    OPUS_EXPECT(
        impl::is_active(lane - (lane % Width != 0)),
        "a scan needs all lanes of its group active that lie below the caller's; let them bring a neutral value");
    impl::total_of<T, Op> value = own;
    if constexpr (Width > 1) value = impl::scan_step<dpp::row_shr + 1, 0xf, whole_rows>(value, op, place >= 1);
    if constexpr (Width > 2) value = impl::scan_step<dpp::row_shr + 2, 0xf, whole_rows>(value, op, place >= 2);
    if constexpr (Width > 4) value = impl::scan_step<dpp::row_shr + 4, 0xf, whole_rows>(value, op, place >= 4);
    if constexpr (Width > 8) value = impl::scan_step<dpp::row_shr + 8, 0xf, whole_rows>(value, op, place >= 8);
    if constexpr (Width > 16 && OPUS_HAS_DPP_ROW_BCAST) {
        value = impl::scan_step<dpp::row_bcast15, 0b1010, true>(value, op, lane & 16);
        if constexpr (Width > 32) value = impl::scan_step<dpp::row_bcast31, 0b1100, true>(value, op, lane & 32);
    } else if constexpr (Width > 16) {
        const auto row_below = impl::each_word<impl::last_of_other_row>(value);
        value = lane & 16 ? impl::combine(op, row_below, value) : value;
        if constexpr (Width > 32) {
            const auto half_below = impl::each_word<impl::word_of_lane>(value, 31);
            value = lane & 32 ? impl::combine(op, half_below, value) : value;
        }
    }
    return value;
}

// The same without the lane's own value: op over `first` and the lanes before the caller's.
template <int Width = impl::wave_lanes, typename T, typename First = T, typename Op = plus>
OPUS_D impl::total_of<T, Op> exclusive_scan(T value, First first = {}, Op op = {}) {
    OPUS_REQUIRE_WIDTH("wave::exclusive_scan", Width);
    using Total = impl::total_of<T, Op>;
    const Total before = impl::each_word<impl::shifted_word<-1, Width>>(Total(value));
    return wave::inclusive_scan<Width>(lane_id() % Width ? before : impl::with_value_of<Total>(first), op);
}

}  // namespace opus::wave
