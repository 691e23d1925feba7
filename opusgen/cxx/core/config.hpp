// Function qualifiers, the user's switches, and how an operation is refused.
#pragma once

#if defined(__HIP_DEVICE_COMPILE__)
#define OPUS_DEVICE_PASS 1
#define OPUS_LDS_ADDR __attribute__((address_space(3)))
#else
#define OPUS_DEVICE_PASS 0
#define OPUS_LDS_ADDR
#endif

// Spelled as attributes, so that no HIP header has to come first.
#if defined(__HIP__)
#define OPUS_HIP 1
#define OPUS_D_EXTERN __attribute__((device))
#define OPUS_H_D_EXTERN __attribute__((host, device))
#define OPUS_H inline __attribute__((host))
#define OPUS_D inline __attribute__((device))
#define OPUS_H_D inline __attribute__((host, device))  // constexpr implies the attributes
#else
#define OPUS_HIP 0
#define OPUS_D_EXTERN
#define OPUS_H_D_EXTERN
#define OPUS_H inline
#define OPUS_D inline
#define OPUS_H_D inline
#endif

// A function that may keep a branch spells `inline`, even if constexpr. Without that hint, LLVM leaves it as a call in
// a kernel of over 1100 basic blocks.

// For small functions: LLVM then does not optimise each on its own first. A loop that reaches the kernel in this way
// is unrolled only there, which can multiply the spills.
#define OPUS_INLINE __attribute__((always_inline))

// Loops over registers must unroll whatever their length: an index that is not constant would send them to memory.
#define OPUS_UNROLL _Pragma("unroll")

// What a layout's load returns. 0: one flat vector. 1: an array with a vector for each issue.
#ifndef OPUS_TILE_CONTAINER
#define OPUS_TILE_CONTAINER 0
#endif

// 1: host code gets query_warp_size() and its kin, which ask the HIP runtime.
#ifndef OPUS_ENABLE_RUNTIME_QUERY
#define OPUS_ENABLE_RUNTIME_QUERY 0
#endif

// 1: an operation that the arch lacks traps when it runs, for multi-arch builds that never launch it there.
#ifndef OPUS_TRAP_UNSUPPORTED
#define OPUS_TRAP_UNSUPPORTED 0
#endif

// Refuses an operation unless `supported`, a constant that depends on a template parameter. The host pass parses
// device code without knowing the arch, so it refuses nothing.
#if !OPUS_DEVICE_PASS
#define OPUS_REQUIRE(supported, message) static_cast<void>(0)
#elif OPUS_TRAP_UNSUPPORTED
#define OPUS_REQUIRE(supported, message) ((supported) ? static_cast<void>(0) : __builtin_trap())
#else
#define OPUS_REQUIRE(supported, message) static_assert(supported, message)
#endif

namespace opus::impl {
// False, but only once a template is instantiated.
template <typename...> inline constexpr bool never = false;
}  // namespace opus::impl
