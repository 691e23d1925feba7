// Waiting until no more than a given number of operations are in flight. Every spelling works on every arch.
#pragma once
#include "core/target.hpp"
#include "core/traits.hpp"

namespace opus::impl {

// A negative count means no wait, and so does the counter's limit, so a larger count becomes the loosest real one.
constexpr int wait_threshold(int limit, int count) { return count < 0 ? limit : count > limit ? limit - 1 : count; }

}  // namespace opus::impl
#include "tables/waits.hpp"

namespace opus {

// Each waits for one kind of operation. Where kinds share a counter, it also waits for the others.
template <index_t N> OPUS_INLINE OPUS_D void s_wait_loadcnt(number<N> = {}) { impl::wait_for<N>(); }
template <index_t N> OPUS_INLINE OPUS_D void s_wait_dscnt(number<N> = {}) { impl::wait_for<-1, N>(); }
template <index_t N> OPUS_INLINE OPUS_D void s_wait_kmcnt(number<N> = {}) { impl::wait_for<-1, -1, N>(); }
template <index_t N> OPUS_INLINE OPUS_D void s_wait_storecnt(number<N> = {}) { impl::wait_for<-1, -1, -1, N>(); }
template <index_t N> OPUS_INLINE OPUS_D void s_wait_asynccnt(number<N> = {}) { impl::wait_for<-1, -1, -1, -1, N>(); }
template <index_t N> OPUS_INLINE OPUS_D void s_wait_tensorcnt(number<N> = {}) {
    impl::wait_for<-1, -1, -1, -1, -1, N>();
}

// These promise what they do on gfx9, where vmcnt counts loads, stores and copies to LDS in one sequence. A kind that
// is counted apart has no place in that sequence, so all of it must finish. Scalar loads return in any order, so only
// an lgkmcnt of 0 says anything about them.
template <index_t Vm, index_t Lgkm, index_t Exports = -1>
OPUS_INLINE OPUS_D void s_waitcnt(number<Vm>, number<Lgkm>, number<Exports> = {}) {
    impl::wait_for<Vm, Lgkm, Lgkm ? -1 : 0, OPUS_STORES_AND_COPIES_WITH(Vm), -1, Exports>();
}
template <index_t N> OPUS_INLINE OPUS_D void s_waitcnt_vmcnt(number<N> = {}) {
    impl::wait_for<N, -1, -1, OPUS_STORES_AND_COPIES_WITH(N)>();
}
template <index_t N> OPUS_INLINE OPUS_D void s_waitcnt_lgkmcnt(number<N> = {}) { impl::wait_for<-1, N, N ? -1 : 0>(); }

}  // namespace opus
