// Waiting until no more than a given number of operations are in flight. Every spelling works on every arch.
#pragma once
#include "core/target.hpp"
#include "core/traits.hpp"

namespace opus::impl {

// A negative count means no wait, and so does the counter's limit, so a larger count becomes the loosest real one.
constexpr int wait_threshold(int limit, int count) { return count < 0 ? limit : count > limit ? limit - 1 : count; }

// How many operations of each kind may stay in flight.
namespace at_most {
struct no_limit {
    static constexpr int load = -1, store = -1, copy = -1, tensor = -1, lds = -1, scalar = -1, exports = -1;
};
// clang-format off
template <int N> struct loads : no_limit { static constexpr int load = N; };
template <int N> struct stores : no_limit { static constexpr int store = N; };
template <int N> struct copies : no_limit { static constexpr int copy = N; };
template <int N> struct tensor_copies : no_limit { static constexpr int tensor = N; };
template <int N> struct lds_accesses : no_limit { static constexpr int lds = N; };
template <int N> struct scalar_loads : no_limit { static constexpr int scalar = N; };
template <int N> struct exported : no_limit { static constexpr int exports = N; };
template <int N> struct like_lgkmcnt : no_limit { static constexpr int lds = N, scalar = N == 0 ? 0 : -1; };
template <int N> struct like_vmcnt;
// clang-format on
}  // namespace at_most

}  // namespace opus::impl
#include "tables/waits.hpp"

namespace opus {

// Each waits for one kind of operation. Where kinds share a counter, it also waits for the others.
template <int N> OPUS_INLINE OPUS_D void s_wait_loadcnt(number<N> = {}) { impl::wait_for<impl::at_most::loads<N>>(); }
template <int N> OPUS_INLINE OPUS_D void s_wait_dscnt(number<N> = {}) {
    impl::wait_for<impl::at_most::lds_accesses<N>>();
}
template <int N> OPUS_INLINE OPUS_D void s_wait_kmcnt(number<N> = {}) {
    impl::wait_for<impl::at_most::scalar_loads<N>>();
}
template <int N> OPUS_INLINE OPUS_D void s_wait_storecnt(number<N> = {}) { impl::wait_for<impl::at_most::stores<N>>(); }
template <int N> OPUS_INLINE OPUS_D void s_wait_asynccnt(number<N> = {}) { impl::wait_for<impl::at_most::copies<N>>(); }
template <int N> OPUS_INLINE OPUS_D void s_wait_tensorcnt(number<N> = {}) {
    impl::wait_for<impl::at_most::tensor_copies<N>>();
}

// These promise what they do on gfx9, where vmcnt counts loads, stores and copies to LDS in one sequence. A kind that
// is counted apart has no place in that sequence, so all of it must finish. Scalar loads return in any order, so only
// an lgkmcnt of 0 says anything about them.
template <int Vm, int Lgkm, int Exports = -1>
OPUS_INLINE OPUS_D void s_waitcnt(number<Vm>, number<Lgkm>, number<Exports> = {}) {
    impl::wait_for<impl::at_most::like_vmcnt<Vm>, impl::at_most::like_lgkmcnt<Lgkm>,
                   impl::at_most::exported<Exports>>();
}
template <int N> OPUS_INLINE OPUS_D void s_waitcnt_vmcnt(number<N> = {}) {
    impl::wait_for<impl::at_most::like_vmcnt<N>>();
}
template <int N> OPUS_INLINE OPUS_D void s_waitcnt_lgkmcnt(number<N> = {}) {
    impl::wait_for<impl::at_most::like_lgkmcnt<N>>();
}

}  // namespace opus
