// Steering the compiler's scheduler and register allocator, and the hardware's arbiter. None changes a result.
#pragma once
#include "wave/votes.hpp"

namespace opus::sched {

// Kinds of instruction, as LLVM numbers them. Join them with |.
enum class kind : int {};
inline constexpr kind none{0}, alu{0x1}, valu{0x2}, salu{0x4}, matrix{0x8}, vmem{0x10}, vmem_read{0x20},
    vmem_write{0x40}, lds{0x80}, lds_read{0x100}, lds_write{0x200}, transcendental{0x400};
OPUS_H_D constexpr kind operator|(kind a, kind b) { return kind(int(a) | int(b)); }

// The scheduler moves no instruction across this point, except those of the given kinds.
template <kind MayCross = none> OPUS_INLINE OPUS_D void barrier() { __builtin_amdgcn_sched_barrier(int(MayCross)); }

// Asks for `Count` of the preceding instructions of a kind to come next. Groups of one `Pipeline` keep their order.
template <kind Kind, int Count, int Pipeline = 0> OPUS_INLINE OPUS_D void group() {
    static_assert(Count >= 0, "sched::group: the count must not be negative");
    __builtin_amdgcn_sched_group_barrier(int(Kind), Count, Pipeline);
}

// `Times` pairs of groups: interleave<8, matrix, 1, lds_read, 2>() follows each of 8 MMAs by two LDS reads.
template <int Times, kind First, int FirstCount, kind Second, int SecondCount, int Pipeline = 0>
OPUS_INLINE OPUS_D void interleave() {
    OPUS_UNROLL for (int i = 0; i < Times; ++i) {
        group<First, FirstCount, Pipeline>();
        group<Second, SecondCount, Pipeline>();
    }
}

// Any number of groups in turn: interleave<8>(take<matrix, 4>, take<lds_read, 2>, take<vmem_read, 1>).
template <kind Kind, int Count> struct grouping {};
template <kind Kind, int Count> inline constexpr grouping<Kind, Count> take{};
template <int Times, int Pipeline = 0, kind... Kind, int... Count>
OPUS_INLINE OPUS_D void interleave(grouping<Kind, Count>...) {
    OPUS_UNROLL for (int i = 0; i < Times; ++i)(group<Kind, Count, Pipeline>(), ...);
}

// One of LLVM's own interleaving strategies for the enclosing region, by its number.
template <int Strategy> OPUS_INLINE OPUS_D void iglp() { __builtin_amdgcn_iglp_opt(Strategy); }

// Waves of a higher priority issue first.
template <int Level> OPUS_INLINE OPUS_D void priority() {
    static_assert(Level >= 0 && Level <= 3, "sched::priority: the level is 0 to 3");
    __builtin_amdgcn_s_setprio(Level);
}

template <int Cycles = 1> OPUS_INLINE OPUS_D void idle() {
    static_assert(Cycles >= 1 && Cycles <= 16, "sched::idle: 1 to 16 cycles; sched::sleep waits longer");
    asm volatile("s_nop %0" : : "n"(Cycles - 1));
}

// For about 64 cycles a unit.
template <int Units> OPUS_INLINE OPUS_D void sleep() {
    static_assert(Units >= 0 && Units <= 127, "sched::sleep: 0 to 127 units");
    __builtin_amdgcn_s_sleep(Units);
}

// The compiler moves no memory access across this point.
OPUS_INLINE OPUS_D void compiler_fence() { asm volatile("" : : : "memory"); }

}  // namespace opus::sched

namespace opus::impl {

namespace register_file {
inline constexpr int vector = 0, accumulator = 1, scalar = 2;
}

// In consecutive registers if the file has such a tuple, else register by register.
template <int File, typename T> OPUS_INLINE OPUS_D T pinned(T value) {
    constexpr int most_bytes = File == register_file::scalar ? 64 : 128;
    if constexpr (sizeof(T) < 4 || sizeof(T) > most_bytes || __builtin_popcount(sizeof(T)) != 1) {
        return each_word<pinned<File, int>>(value);
    } else {
        auto words = __builtin_bit_cast(choose<sizeof(T) == 4, int, vector_t<int, sizeof(T) / 4>>, value);
#if OPUS_DEVICE_PASS
        if constexpr (File == register_file::scalar) asm volatile("" : "+s"(words));
        else if constexpr (File == register_file::accumulator && OPUS_HAS_AGPRS) asm volatile("" : "+a"(words));
        else asm volatile("" : "+v"(words));
#endif
        return __builtin_bit_cast(T, words);
    }
}

}  // namespace opus::impl

namespace opus::sched {

// A pin makes the value exist in registers of one file at this point, and hides from the compiler where it came from.
template <typename T> OPUS_INLINE OPUS_D void pin(T& value) {
    value = impl::pinned<impl::register_file::vector>(value);
}

// Vector registers stand in where the arch has no accumulation registers.
template <typename T> OPUS_INLINE OPUS_D void pin_accumulator(T& value) {
    value = impl::pinned<impl::register_file::accumulator>(value);
}

// The value must be the same in all lanes.
template <typename T> OPUS_INLINE OPUS_D void pin_scalar(T& value) {
    OPUS_EXPECT(impl::is_uniform(value), "sched::pin_scalar: the value must be the same in all lanes");
    value = impl::pinned<impl::register_file::scalar>(wave::uniform(value));
}

}  // namespace opus::sched
