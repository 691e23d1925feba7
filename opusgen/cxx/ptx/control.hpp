// Barriers, sleep and traps.
#pragma once

namespace opus::ptx {

// All threads that have not exited take part, so the barrier's number makes no difference.
OPUS_INLINE OPUS_D void bar_sync(unsigned = 0) { sync_threads(); }

template <typename Count> OPUS_D void bar_sync(unsigned, Count) {
    OPUS_REQUIRE(impl::never<Count>, "ptx::bar_sync: a barrier for a count of threads cannot be had on " OPUS_ARCH_NAME
                                     "; leave the count out to wait for the whole block, or use ptx::bar_warp_sync");
}

OPUS_INLINE OPUS_D void bar_warp_sync(unsigned) { wave::barrier(); }

// bar_sync that also counts the threads whose `c` is true. Unlike workgroup::reduce, it lets threads exit first.
OPUS_INLINE OPUS_D unsigned bar_red_popc(unsigned, bool c) { return impl::count_threads(c); }
OPUS_INLINE OPUS_D bool bar_red_or(unsigned barrier, bool c) { return bar_red_popc(barrier, c) != 0; }
OPUS_INLINE OPUS_D bool bar_red_and(unsigned barrier, bool c) { return bar_red_popc(barrier, !c) == 0; }

// For the shortest `t` of the wave, and at most 1 ms. Cycles are counted at 2 GHz, so PTX's limit of 2t holds from 1
// GHz.
OPUS_D void nanosleep(unsigned t) {
    constexpr unsigned unit = 32, long_units = 16, longest = 1'000'000;
    t = t < longest ? t : longest;
    for (; wave::all(t >= long_units * unit); t -= long_units * unit) sched::sleep<long_units>();
    for (; wave::all(t >= 2 * unit); t -= 2 * unit) sched::sleep<1>();  // the loop itself takes the other unit
}

[[noreturn]] OPUS_INLINE OPUS_D void trap() { __builtin_trap(); }

// What CUDA's assert calls. It stops the kernel, but prints nothing: that takes ROCm's device library.
[[noreturn]] OPUS_INLINE OPUS_D void assertfail(const char* /*message*/, const char* /*file*/, unsigned /*line*/,
                                                const char* /*function*/, u64_t /*char_size*/ = 1) {
    trap();
}

}  // namespace opus::ptx
