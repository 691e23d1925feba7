// The wave size, LDS size and fp8 flavour that this pass works with.
#pragma once
#include "core/contracts.hpp"
#include "tables/target.hpp"

// No macro gives the wave size, but this builtin exists only in a wave32 build.
#if OPUS_DEVICE_PASS && __has_builtin(__builtin_amdgcn_ballot_w32)
#define OPUS_WAVE_SIZE 32
#elif OPUS_DEVICE_PASS
#define OPUS_WAVE_SIZE 64
#endif

// The member of opus::archs that this pass works with, if it knows.
#if OPUS_DEVICE_PASS
#define OPUS_ARCH target
#elif defined(OPUS_HOST_ARCH)
#define OPUS_ARCH OPUS_HOST_ARCH
#endif

// 1: no host code depends on these facts. __HIPCC_RTC__ without hipcc's headers marks a build with no host pass.
#ifndef OPUS_HOST_INDEPENDENT
#if defined(__HIPCC_RTC__) && !defined(__CLANG_HIP_RUNTIME_WRAPPER_H__)
#define OPUS_HOST_INDEPENDENT 1
#else
#define OPUS_HOST_INDEPENDENT 0
#endif
#endif

namespace opus::impl {

// Where `known` is false the value is a stand-in, kept so that the host pass can parse device code.
struct target_fact {
    int value;
    bool known;
};

// What host code is told. It names its arch as -DOPUS_HOST_ARCH=gfx942, and -mwavefrontsize64 as
// -DOPUS_HOST_WAVE_SIZE=64.
#if defined(OPUS_HOST_WAVE_SIZE)
inline constexpr target_fact host_wave_size{OPUS_HOST_WAVE_SIZE, true};
#elif defined(OPUS_HOST_ARCH)
inline constexpr target_fact host_wave_size{archs::OPUS_HOST_ARCH.wave_size, true};
#else
inline constexpr target_fact host_wave_size{common::wave_size, agreed::wave_size};
#endif
#if defined(OPUS_HOST_ARCH)
inline constexpr target_fact host_lds_bytes{archs::OPUS_HOST_ARCH.lds_bytes, true},
    host_fp8_fnuz{archs::OPUS_HOST_ARCH.fp8_fnuz, true};
#else
inline constexpr target_fact host_lds_bytes{common::lds_bytes, agreed::lds_bytes},
    host_fp8_fnuz{common::fp8_fnuz, agreed::fp8_fnuz};
#endif

#if OPUS_DEVICE_PASS
inline constexpr target_fact target_wave_size{OPUS_WAVE_SIZE, true}, target_lds_bytes{archs::OPUS_ARCH.lds_bytes, true},
    target_fp8_fnuz{archs::OPUS_ARCH.fp8_fnuz, true};

template <bool known> constexpr void require_known() {}
#else
inline constexpr target_fact target_wave_size = host_wave_size, target_lds_bytes = host_lds_bytes,
                             target_fp8_fnuz = host_fp8_fnuz;

// The device pass may never see this code, so a call at run time is an error wherever the fact is a stand-in.
// Constant expressions pass, and so do attributes, in which __builtin_is_constant_evaluated() is false.
[[gnu::error("the wave size, LDS size or fp8 format differs between this header's archs, so host code must name one: "
             "pass -DOPUS_HOST_ARCH=<arch>, use a header from `opusgen build --arch <arch>`, or ask opus::archs"),
  clang::optnone]] constexpr void
host_code_needs_an_arch() {}

template <bool known> constexpr void require_known() {
    if constexpr (!known) host_code_needs_an_arch();
}
#endif

constexpr bool host_may_differ(target_fact target, target_fact host) {
    return !target.known || target.value != host.value;
}

#if !OPUS_DEVICE_PASS
// The host pass warns once of a stand-in, since some uses escape the device pass. -Werror leaves that a warning.
#pragma clang diagnostic push
#pragma clang diagnostic warning "-Wuser-defined-warnings"
constexpr void assume(bool guessed) __attribute__((diagnose_if(
    guessed,
    "this header's archs disagree, so the host pass assumes 64 lanes, 64 KiB of LDS and OCP fp8. Pass "
    "-DOPUS_HOST_ARCH=<arch>, use a header from `opusgen build --arch <arch>`, or pass -DOPUS_HOST_INDEPENDENT if only "
    "device code needs these",
    "warning"))) {}
template <bool guessed> constexpr void host_use() { impl::assume(guessed); }
#pragma clang diagnostic pop
#endif

}  // namespace opus::impl

// Defines a function of those facts, whose value in host code `may_differ` from the target's. It has a twin for the
// host, which clang prefers in host functions and in the initialisers of global constants. The device pass knows both
// the target's facts and what host code is told, so there the twin is an error just where the two differ.
#if OPUS_HOST_INDEPENDENT
#define OPUS_TARGET_CONSTANT(result, name, may_differ, ...) \
    result name() { return __VA_ARGS__; }
#elif OPUS_DEVICE_PASS
#define OPUS_HOST_WOULD_DISAGREE                                                                               \
    "host code would get another wave size, LDS size or fp8 format than " OPUS_ARCH_NAME                       \
    " has. Pass -DOPUS_HOST_ARCH=<arch> or use a header from `opusgen build --arch <arch>`, and pass "         \
    "-DOPUS_HOST_WAVE_SIZE=64 with -mwavefrontsize64. If only device code needs the value, declare it inside " \
    "the kernel or pass -DOPUS_HOST_INDEPENDENT"
#define OPUS_TARGET_CONSTANT(result, name, may_differ, ...)                                        \
    result name() { return __VA_ARGS__; }                                                          \
    __attribute__((host, diagnose_if(may_differ, OPUS_HOST_WOULD_DISAGREE, "error"))) result name( \
        std::true_type = {}) {                                                                     \
        return __VA_ARGS__;                                                                        \
    }
#else
// As templates, so that only a use warns.
#define OPUS_HOST_TWIN(result, name, may_differ, ...)                         \
    template <bool guessed = (may_differ)> result name(std::true_type = {}) { \
        return impl::host_use<guessed>(), __VA_ARGS__;                        \
    }
#if OPUS_HIP
#define OPUS_TARGET_CONSTANT(result, name, may_differ, ...)          \
    template <typename = void> result name() { return __VA_ARGS__; } \
    OPUS_HOST_TWIN(__attribute__((host)) result, name, may_differ, __VA_ARGS__)
#else
#define OPUS_TARGET_CONSTANT OPUS_HOST_TWIN
#endif
#endif

namespace opus {

OPUS_TARGET_CONSTANT(constexpr int, get_warp_size, impl::host_may_differ(impl::target_wave_size, impl::host_wave_size),
                     impl::require_known<impl::target_wave_size.known>(), impl::target_wave_size.value)
OPUS_TARGET_CONSTANT(constexpr int, get_smem_size, impl::host_may_differ(impl::target_lds_bytes, impl::host_lds_bytes),
                     impl::require_known<impl::target_lds_bytes.known>(), impl::target_lds_bytes.value)

}  // namespace opus
