// vote, match and redux. Each lane has its own member mask, so disjoint groups can make one call together.
#pragma once
#include "ptx/shuffles.hpp"

namespace opus::ptx {

OPUS_INLINE OPUS_D unsigned vote_sync_ballot(bool a, unsigned membermask) {
    return impl::warp::share_of(wave::ballot(a)) & membermask;
}
OPUS_INLINE OPUS_D bool vote_sync_any(bool a, unsigned membermask) { return vote_sync_ballot(a, membermask) != 0; }
OPUS_INLINE OPUS_D bool vote_sync_all(bool a, unsigned membermask) { return vote_sync_ballot(!a, membermask) == 0; }
OPUS_INLINE OPUS_D bool vote_sync_uni(bool a, unsigned membermask) {
    const unsigned in_favour = vote_sync_ballot(a, membermask), against = vote_sync_ballot(!a, membermask);
    return !in_favour || !against;
}

}  // namespace opus::ptx

namespace opus::impl::warp {

template <typename T> OPUS_INLINE OPUS_D auto matched_bits(T value) {
    static_assert(sizeof(T) == 4 || sizeof(T) == 8, "ptx::match_any_sync and match_all_sync compare 32 or 64 bits");
    return __builtin_bit_cast(integer<8 * sizeof(T)>, value);
}

template <typename T, typename Op> OPUS_D T redux(T value, unsigned membermask, Op op) {
    static_assert(is_any_of_v<T, int, unsigned>, "ptx::redux_sync takes an int or an unsigned");
    const unsigned members = membermask & ptx::activemask();
    if (wave::all(members == ~0u)) return wave::reduce<32>(value, op);

    // A scan along the members, in which each round doubles how far back a lane's link reaches.
    const unsigned earlier = members & ptx::lanemask_lt();
    int link = earlier ? 31 - __builtin_clz(earlier) : -1;
    while (wave::any(link >= 0)) {
        const T linked_value = warp::from(value, link);
        const int linked_link = warp::from(link, link);
        if (link >= 0) value = impl::combine(op, linked_value, value), link = linked_link;
    }
    return warp::from(value, 31 - __builtin_clz(members | 1));
}

// Signed sums wrap.
struct wrapping_plus {
    template <typename T> OPUS_INLINE OPUS_D T operator()(T a, T b) const { return T(unsigned(a) + unsigned(b)); }
};

}  // namespace opus::impl::warp

namespace opus::ptx {

// The members whose `a` has the caller's bits. It takes a turn for each distinct value in the wave.
template <typename T> OPUS_D unsigned match_any_sync(T a, unsigned membermask) {
    const auto bits = impl::warp::matched_bits(a);
    unsigned peers = 0;
    for (wave::lane_mask waiting = wave::active_lanes(); waiting;) {
        const bool same = bits == wave::read_lane(bits, __builtin_ctzll(waiting));
        const wave::lane_mask holders = wave::ballot(same);
        peers = same ? impl::warp::share_of(holders) : peers;
        waiting &= ~holders;
    }
    return peers & membermask;
}

// The members if all have the same bits, which `p` says, and otherwise 0.
template <typename T> OPUS_D unsigned match_all_sync(bool& p, T a, unsigned membermask) {
    const auto bits = impl::warp::matched_bits(a);
    const unsigned members = membermask & activemask();
    p = vote_sync_all(bits == impl::warp::from(bits, 31 - __builtin_clz(members | 1)), members);
    return p ? members : 0;
}
template <typename T> OPUS_INLINE OPUS_D unsigned match_all_sync(T a, unsigned membermask) {
    bool p;
    return ptx::match_all_sync(p, a, membermask);
}

template <typename T> OPUS_INLINE OPUS_D T redux_sync_add(T a, unsigned membermask) {
    return impl::warp::redux(a, membermask, impl::warp::wrapping_plus{});
}
template <typename T> OPUS_INLINE OPUS_D T redux_sync_min(T a, unsigned membermask) {
    return impl::warp::redux(a, membermask, wave::minimum{});
}
template <typename T> OPUS_INLINE OPUS_D T redux_sync_max(T a, unsigned membermask) {
    return impl::warp::redux(a, membermask, wave::maximum{});
}
template <typename T> OPUS_INLINE OPUS_D T redux_sync_and(T a, unsigned membermask) {
    return impl::warp::redux(a, membermask, wave::bit_and{});
}
template <typename T> OPUS_INLINE OPUS_D T redux_sync_or(T a, unsigned membermask) {
    return impl::warp::redux(a, membermask, wave::bit_or{});
}
template <typename T> OPUS_INLINE OPUS_D T redux_sync_xor(T a, unsigned membermask) {
    return impl::warp::redux(a, membermask, wave::bit_xor{});
}

}  // namespace opus::ptx
