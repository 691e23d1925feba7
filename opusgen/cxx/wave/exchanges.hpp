// Moving one register between lanes in a fixed pattern, in the way that the table picks for the arch.
// No way passes through a third lane, so only the reader and its source need be active.
#pragma once
#include "tables/lane_exchanges.hpp"
#include "wave/votes.hpp"

namespace opus::impl {

constexpr bool is_group_width(int width) { return width >= 1 && width <= wave_lanes && (width & (width - 1)) == 0; }
#define OPUS_REQUIRE_WIDTH(name, width)                \
    static_assert(::opus::impl::is_group_width(width), \
                  name ": the width must be a power of two, at most the wave size on " OPUS_ARCH_NAME)

// The lane `shift` above `lane` in its group, or `lane` itself if there is none.
OPUS_H_D constexpr int shifted_lane(int lane, int shift, int width) {
    return unsigned((lane & (width - 1)) + shift) < unsigned(width) ? lane + shift : lane;
}

// The operand by which `count` lanes, from `first`, each choose lane ((own & keep) ^ flip), shifted.
constexpr unsigned selectors(int first, int count, int bits, int keep, int flip, int shift = 0, int width = 1) {
    unsigned packed = 0;
    for (int i = 0; i < count; ++i)
        packed |= unsigned(shifted_lane(((first + i) & keep) ^ flip, shift, width)) << i * bits;
    return packed;
}
constexpr int quad_control(int keep, int flip, int shift = 0, int width = 1) {
    return dpp::quad_perm + selectors(0, 4, 2, keep, flip, shift, width);
}
constexpr int swizzle_pattern(int keep, int flip) { return (keep & 31) | flip << 10; }

// A lane with no source, or in a row that `Rows` leaves out, gets zero or keeps its own.
template <int Control, int Rows = 0xf> OPUS_INLINE OPUS_D int dpp_or_zero(int word) {
    return __builtin_amdgcn_update_dpp(0, word, Control, Rows, 0xf, true);
}
template <int Control, int Rows = 0xf> OPUS_INLINE OPUS_D int dpp_or_own(int word) {
    return __builtin_amdgcn_update_dpp(word, word, Control, Rows, 0xf, false);
}

// Each lane gets the lower (Side 0) or upper (Side 1) of the two lanes that differ in the bit `Distance`.
template <int Distance, int Side> OPUS_INLINE OPUS_D int side_of_swap(int word) {
#if OPUS_HAS_PERMLANE16_SWAP
    if constexpr (Distance == 16) return __builtin_amdgcn_permlane16_swap(word, word, false, false)[Side];
#endif
#if OPUS_HAS_PERMLANE32_SWAP
    if constexpr (Distance == 32) return __builtin_amdgcn_permlane32_swap(word, word, false, false)[Side];
#endif
    return word;
}
constexpr bool is_swap(int way) { return way == exchange::permlane16_swap || way == exchange::permlane32_swap; }

// LLVM would move a permlane into a branch that uses its result, where its source lane is inactive.
OPUS_INLINE OPUS_D int anchored(int word) {
#if OPUS_DEVICE_PASS
    asm("" : "+v"(word));
#endif
    return word;
}

// Each lane reads lane (own & Keep) ^ Flip of the other row of its pair.
template <int Keep, int Flip> OPUS_INLINE OPUS_D int from_other_row(int word) {
    constexpr unsigned low = selectors(0, 8, 4, Keep, Flip), high = selectors(8, 8, 4, Keep, Flip);
    return anchored(__builtin_amdgcn_permlanex16(word, word, low, high, false, true));
}

OPUS_INLINE OPUS_D int last_of_other_row(int word) {
    if constexpr (OPUS_HAS_PERMLANE16) return from_other_row<0, 15>(word);
    else return from_lane(word, (lane_id() ^ 16) | 15, 32);
}

template <int Mask> OPUS_INLINE OPUS_D int xor_word(int word) {
    constexpr int way = exchange_for_xor_masks(Mask);
    if constexpr (Mask == 0) {
        return word;
    } else if constexpr (way == exchange::quad_perm) {
        return dpp_or_zero<quad_control(3, Mask)>(word);
    } else if constexpr (way == exchange::row_xmask) {
        return dpp_or_zero<dpp::row_xmask + Mask>(word);
    } else if constexpr (way == exchange::row_half_mirror) {
        return dpp_or_zero<dpp::row_half_mirror>(word);
    } else if constexpr (way == exchange::row_mirror) {
        return dpp_or_zero<dpp::row_mirror>(word);
    } else if constexpr (way == exchange::row_ror) {
        return dpp_or_zero<dpp::row_ror + Mask>(word);
    } else if constexpr (way == exchange::row_shift) {
        const int from_above = __builtin_amdgcn_mov_dpp(word, dpp::row_shl + 4, 0xf, 0xf, true);
        return __builtin_amdgcn_update_dpp(from_above, word, dpp::row_shr + 4, 0xf, 0b1010, true);
    } else if constexpr (way == exchange::permlanex16) {
        return from_other_row<15, Mask & 15>(word);
    } else if constexpr (way == exchange::permlane64) {
        return anchored(__builtin_amdgcn_permlane64(word));
    } else if constexpr (is_swap(way)) {
        return side_of_swap<Mask, 0>(word) ^ side_of_swap<Mask, 1>(word) ^ word;  // one side is the lane's own
    } else if constexpr (way == exchange::swizzle) {
        constexpr int pattern = swizzle_pattern(31, Mask);
        return __builtin_amdgcn_ds_swizzle(word, pattern);
    } else {
        return from_lane(word, lane_id() ^ Mask, Mask + 1);
    }
}

template <int Lane, int Width> OPUS_INLINE OPUS_D int broadcast_word(int word) {
    constexpr int way = exchange_for_broadcast_widths(Width);
    if constexpr (Width == 1) {
        return word;
    } else if constexpr (Width == wave_lanes) {
        return __builtin_amdgcn_readlane(word, Lane);
    } else if constexpr (way == exchange::quad_perm) {
        return dpp_or_zero<quad_control(-Width, Lane)>(word);
    } else if constexpr (way == exchange::row_share) {
        return dpp_or_zero<dpp::row_share + Lane>(word);
    } else if constexpr (way == exchange::row_newbcast) {
        return dpp_or_zero<dpp::row_newbcast + Lane>(word);
    } else if constexpr (way == exchange::permlane16) {
        constexpr unsigned low = selectors(0, 8, 4, -Width, Lane), high = selectors(8, 8, 4, -Width, Lane);
        return anchored(__builtin_amdgcn_permlane16(word, word, low, high, false, true));
    } else if constexpr (way == exchange::swizzle) {
        constexpr int pattern = swizzle_pattern(-Width, Lane);
        return __builtin_amdgcn_ds_swizzle(word, pattern);
    } else {
        return from_lane(word, (lane_id() & -Width) | Lane, Width);
    }
}

OPUS_INLINE OPUS_D int word_at_shift(int word, int shift, int width) {
    return from_lane(word, shifted_lane(lane_id(), shift, width), width);
}

// Each lane reads the lane `Shift` above it, or keeps its own where that is outside its group.
template <int Shift, int Width> OPUS_INLINE OPUS_D int shifted_word(int word) {
    constexpr int distance = Shift < 0 ? -Shift : Shift;
    constexpr int way = distance == 1 && exchange_for_shift_widths(Width) == exchange::bpermute
                            ? exchange_for_step_widths(Width)
                            : exchange_for_shift_widths(Width);
    if constexpr (distance == 0 || distance >= Width) {
        return word;
    } else if constexpr (way == exchange::quad_perm) {
        return dpp_or_zero<quad_control(3, 0, Shift, Width)>(word);
    } else if constexpr (way == exchange::row_shift || way == exchange::wave_shift) {
        constexpr bool by_row = way == exchange::row_shift;
        constexpr int control = by_row ? (Shift < 0 ? dpp::row_shr : dpp::row_shl) + distance
                                       : (Shift < 0 ? dpp::wave_shr1 : dpp::wave_shl1);
        if constexpr (Width == (by_row ? 16 : wave_lanes)) return dpp_or_own<control>(word);
        const int moved = dpp_or_zero<control>(word);
        return lane_id() % Width + Shift < Width ? moved : word;
    } else {
        return word_at_shift(word, Shift, Width);
    }
}

}  // namespace opus::impl
