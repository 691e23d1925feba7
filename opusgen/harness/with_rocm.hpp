// Comes before every source that is built with ROCm. Supplies what older HIP headers expect, and newer clangs lack.
#pragma clang system_header

#include <hip/hip_version.h>

// HIP reads this until 7.0. Clang 22 dropped it, and earlier ones tell the host pass 64 whatever the target.
#ifdef __OPUSGEN_WAVE_SIZE
#undef __AMDGCN_WAVEFRONT_SIZE
#define __AMDGCN_WAVEFRONT_SIZE __OPUSGEN_WAVE_SIZE
#endif

#if HIP_VERSION_MAJOR < 6
#if __clang_major__ >= 23
#include <hip/amd_detail/amd_hip_common.h>
#include <hip/hip_vector_types.h>

// HIP leaves the declarations of the maths library to clang's wrapper, which no longer has them all.
#pragma push_macro("__CLANG_HIP_RUNTIME_WRAPPER_INCLUDED__")
#undef __CLANG_HIP_RUNTIME_WRAPPER_INCLUDED__
#include <hip/amd_detail/hip_fp16_math_fwd.h>
#include <hip/amd_detail/math_fwd.h>
#pragma pop_macro("__CLANG_HIP_RUNTIME_WRAPPER_INCLUDED__")
#endif

#if __HIP_DEVICE_COMPILE__ && !__GFX9__ && __AMDGCN_WAVEFRONT_SIZE == 64
// HIP 6 refuses this by itself. Its shuffles would stay within half of the wave.
#define __hip_ds_bpermute \
    _Pragma("GCC error \"hip_runtime.h does not support waves of 64 on this arch\"") __hip_ds_bpermute
#endif

// Some clangs still define these two, so they get other names here.
#define __llvm_amdgcn_rcp_f16 __opusgen_rcp
#define __llvm_amdgcn_rcp_2f16 __opusgen_rcp2
using __opusgen_half2 = _Float16 __attribute__((ext_vector_type(2)));
__device__ inline _Float16 __opusgen_rcp(_Float16 x) { return 1 / x; }
__device__ inline __opusgen_half2 __opusgen_rcp2(__opusgen_half2 x) { return _Float16(1) / x; }

// atomicInc and atomicDec each declare an intrinsic that LLVM has dropped, and call it. The last word tells which is
// which.
#define __builtin_amdgcn_atomic_inc(to, limit, order, scope, last) __OPUSGEN_WRAP_##last(inc32, to, limit)
#define __builtin_amdgcn_atomic_dec(to, limit, order, scope, last) __OPUSGEN_WRAP_##last(dec32, to, limit)
#define __OPUSGEN_WRAP_bool(step, to, limit) __opusgen_unused_##step()
#define __OPUSGEN_WRAP_false(step, to, limit) __builtin_amdgcn_atomic_##step(to, limit, __ATOMIC_RELAXED, "agent")

// The builtin takes only a literal order and scope.
#define __OPUSGEN_FENCE(order)                                                                \
    (scope == __OPENCL_MEMORY_SCOPE_WORK_ITEM    ? void()                                     \
     : scope == __OPENCL_MEMORY_SCOPE_SUB_GROUP  ? __builtin_amdgcn_fence(order, "wavefront") \
     : scope == __OPENCL_MEMORY_SCOPE_WORK_GROUP ? __builtin_amdgcn_fence(order, "workgroup") \
     : scope == __OPENCL_MEMORY_SCOPE_DEVICE     ? __builtin_amdgcn_fence(order, "agent")     \
                                                 : __builtin_amdgcn_fence(order, ""))

// HIP declares this later, with enums for parameters, so it is defined under another name and given HIP's by a label.
__device__ inline void __opusgen_fence(unsigned, int order, int scope) __asm__("__atomic_work_item_fence");
__device__ inline void __opusgen_fence(unsigned, int order, int scope) {
    switch (order) {
        case __ATOMIC_RELAXED:
            return;
        case __ATOMIC_ACQUIRE:
            return __OPUSGEN_FENCE(__ATOMIC_ACQUIRE);
        case __ATOMIC_RELEASE:
            return __OPUSGEN_FENCE(__ATOMIC_RELEASE);
        case __ATOMIC_ACQ_REL:
            return __OPUSGEN_FENCE(__ATOMIC_ACQ_REL);
        default:
            return __OPUSGEN_FENCE(__ATOMIC_SEQ_CST);
    }
}
#endif
