// Atomic adds on a buffer: one instruction where the arch has it, else a compare-and-swap loop.
#pragma once
#include "memory/access.hpp"

#define OPUS_HAS_BUFFER_ATOMIC_FADD_F32 OPUS_HAS_ATOMIC_ADD_F32
#define OPUS_HAS_BUFFER_ATOMIC_PK_ADD_F16 OPUS_HAS_ATOMIC_ADD_F16X2
#define OPUS_HAS_BUFFER_ATOMIC_PK_ADD_BF16 OPUS_HAS_ATOMIC_ADD_BF16X2
#define OPUS_HAS_BUFFER_ATOMIC_FMINMAX_F32 OPUS_HAS_ATOMIC_MINMAX_F32

namespace opus {

// For kernels that hold their descriptor as four dwords.
OPUS_D_EXTERN int llvm_amdgcn_raw_buffer_atomic_add_i32(int, i32x4_t, int, int,
                                                        int) __asm("llvm.amdgcn.raw.buffer.atomic.add.i32");
OPUS_D_EXTERN int llvm_amdgcn_raw_buffer_atomic_cmpswap_i32(int, int, i32x4_t, int, int,
                                                            int) __asm("llvm.amdgcn.raw.buffer.atomic.cmpswap.i32");
#if OPUS_HAS_ATOMIC_ADD_BF16X2
OPUS_D_EXTERN impl::native_vector<__bf16, 2> llvm_amdgcn_raw_buffer_atomic_fadd_v2bf16(
    impl::native_vector<__bf16, 2>, i32x4_t, int, int, int) __asm("llvm.amdgcn.raw.buffer.atomic.fadd.v2bf16");
#endif

namespace impl {

OPUS_D_EXTERN unsigned buffer_compare_swap(unsigned value, unsigned expected, __amdgpu_buffer_rsrc_t, int lane_offset,
                                           int wave_offset,
                                           int aux) __asm("llvm.amdgcn.raw.ptr.buffer.atomic.cmpswap.i32");
OPUS_D_EXTERN u64_t buffer_compare_swap(u64_t value, u64_t expected, __amdgpu_buffer_rsrc_t, int lane_offset,
                                        int wave_offset,
                                        int aux) __asm("llvm.amdgcn.raw.ptr.buffer.atomic.cmpswap.i64");

// What one atomic instruction works on: a 32-bit or 64-bit scalar, or a pair of 16-bit floats.
template <typename Scalar>
using atomic_operand =
    choose<sizeof(Scalar) == 2, native_vector<choose<__is_same(Scalar, bf16_t), __bf16, _Float16>, 2>,
           choose<__is_integral(Scalar), choose<sizeof(Scalar) == 8, long long, int>, Scalar>>;

template <typename Operand> using atomic_add_function = Operand (*)(Operand, __amdgpu_buffer_rsrc_t, int, int, int);
template <typename Operand, typename = void> inline constexpr bool has_atomic_add = false;
template <typename Operand>
inline constexpr bool
    has_atomic_add<Operand, decltype(void(static_cast<atomic_add_function<Operand>>(&buffer_atomic_add)))> = true;

template <int aux, typename V>
OPUS_D V atomic_add(V addend, __amdgpu_buffer_rsrc_t buffer, int lane_offset, int wave_offset) {
    using scalar = typename traits<V>::element;
    using operand = atomic_operand<scalar>;
    if constexpr (!OPUS_DEVICE_PASS) {
        return addend;
    } else if constexpr (has_atomic_add<operand>) {
        return __builtin_bit_cast(
            V, impl::buffer_atomic_add(__builtin_bit_cast(operand, addend), buffer, lane_offset, wave_offset, aux));
    } else {
        // Comparing bits, not values, lets the loop end on NaN. Past the buffer's end both reads give 0, so it ends
        // too.
        using bits = choose<sizeof(V) == 8, u64_t, unsigned>;
        bits seen = __builtin_bit_cast(bits, impl::buffer_load<sizeof(V), 0>(buffer, lane_offset, wave_offset)),
             expected;
        do {
            expected = seen;
            V sum = __builtin_bit_cast(V, expected);
            if constexpr (sizeof(scalar) > 2) sum += addend;
            else if constexpr (__is_same(scalar, bf16_t))
                sum = opus::cast<scalar>(opus::cast<float>(sum) + opus::cast<float>(addend), number<0>{});
            else sum = opus::cast<scalar>(opus::cast<float>(sum) + opus::cast<float>(addend));
            seen = impl::buffer_compare_swap(__builtin_bit_cast(bits, sum), expected, buffer, lane_offset, wave_offset,
                                             aux);
        } while (seen != expected);
        return __builtin_bit_cast(V, seen);
    }
}

template <typename Run, int aux, typename V, typename Memory>
OPUS_D auto add_run(const V& addend, const Memory& memory, offset_t v_os, offset_t s_os) {
    using scalar = typename Run::scalar;
    constexpr int length = Run::length, together = sizeof(scalar) == 2 ? 2 : 1;
    static_assert(__is_same(typename traits<V>::element, scalar) && traits<V>::length == length,
                  "atomic_add: the value must be vec elements of the buffer's type");
    constexpr bool supported =
        is_any_of_v<scalar, bf16_t, _Float16, __fp16> ? length % 2 == 0 : sizeof(scalar) == 4 || sizeof(scalar) == 8;
    OPUS_REQUIRE(supported,
                 "atomic_add on " OPUS_ARCH_NAME " takes 32-bit and 64-bit numbers, and fp16 or bf16 in pairs");
    OPUS_EXPECT_IN_REACH(memory, v_os, s_os, Run::bytes);
    typename Run::type old{};
    if constexpr (supported) {
        using Part = native_vector<scalar, together>;
        const auto whole = impl::as_tile_of<Part, length / together>(addend);
        Part parts[length / together];
        OPUS_UNROLL for (int i = 0; i < length / together; ++i) {
            parts[i] =
                impl::atomic_add<aux>(impl::part_of<Part>(whole, i), memory.cached_rsrc, v_os + i * sizeof(Part), s_os);
        }
        __builtin_memcpy(&old, parts, Run::bytes);
    }
    return old;
}

template <typename Run, int aux, typename Tile, typename Memory, int count, typename Step>
OPUS_INLINE OPUS_D void add_issues(const Tile& tile, const Memory& memory, const places<count, Step>& all,
                                   unsigned unit, offset_t s_os) {
    impl::require_neighbours<Step>(all.step);
    using Part = typename Run::type;
    const auto whole = impl::as_tile_of<Part, count>(tile);
    OPUS_UNROLL for (int i = 0; i < count; ++i) {
        impl::add_run<Run, aux>(impl::part_of<Part>(whole, i), memory, all.at(i, unit), s_os);
    }
}

}  // namespace impl
}  // namespace opus
