// Waiting until no more than a given number of operations are in flight. Every spelling works on every arch.
#pragma once
#include "core/target.hpp"
#include "core/traits.hpp"

namespace opus::impl {

// The strictest of the counts that share a counter. A negative count means no wait, and so does the counter's limit,
// so a larger count becomes the loosest real one.
constexpr int wait_threshold(unsigned limit, unsigned first, unsigned second = ~0u, unsigned third = ~0u) {
    if (second < first) first = second;
    if (third < first) first = third;
    return first <= limit ? first : limit - (int(first) >= 0);
}

}  // namespace opus::impl
#include "tables/waits.hpp"

namespace opus {

// Each waits for one kind of operation. Where kinds share a counter, it also waits for the others.
#define OPUS_WAIT(name, ...) \
    template <index_t N> OPUS_INLINE OPUS_D void name(number<N> = {}) { impl::wait_for<__VA_ARGS__>(); }
OPUS_WAIT(s_wait_loadcnt, N, -1, -1, -1, -1, -1, -1)
OPUS_WAIT(s_wait_storecnt, -1, N, -1, -1, -1, -1, -1)
OPUS_WAIT(s_wait_asynccnt, -1, -1, N, -1, -1, -1, -1)
OPUS_WAIT(s_wait_dscnt, -1, -1, -1, N, -1, -1, -1)
OPUS_WAIT(s_wait_kmcnt, -1, -1, -1, -1, N, -1, -1)
OPUS_WAIT(s_wait_tensorcnt, -1, -1, -1, -1, -1, N, -1)
#undef OPUS_WAIT

// These promise what they do on gfx9, where vmcnt counts loads, stores and copies to LDS in one sequence. A kind that
// is counted apart has no place in that sequence, so all of it must finish. Scalar loads return in any order, so only
// an lgkmcnt of 0 says anything about them.
#define OPUS_WAIT_AS_GFX9(vm, lgkm, exports)                                                                       \
    constexpr bool waits = vm >= 0 && vm != impl::load_counter_limit;                                              \
    impl::wait_for<vm, waits && impl::stores_counted_apart ? 0 : -1, waits && impl::copies_counted_apart ? 0 : -1, \
                   lgkm, lgkm == 0 ? 0 : -1, -1, exports>()

template <index_t Vm, index_t Lgkm, index_t Exports = -1>
OPUS_INLINE OPUS_D void s_waitcnt(number<Vm>, number<Lgkm>, number<Exports> = {}) {
    OPUS_WAIT_AS_GFX9(Vm, Lgkm, Exports);
}
template <index_t N> OPUS_INLINE OPUS_D void s_waitcnt_vmcnt(number<N> = {}) { OPUS_WAIT_AS_GFX9(N, -1, -1); }
template <index_t N> OPUS_INLINE OPUS_D void s_waitcnt_lgkmcnt(number<N> = {}) { OPUS_WAIT_AS_GFX9(-1, N, -1); }
#undef OPUS_WAIT_AS_GFX9

}  // namespace opus
