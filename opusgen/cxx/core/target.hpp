// The wave size, LDS size and fp8 flavour that this pass works with.
#pragma once
#include "core/contracts.hpp"
#include "tables/target.hpp"

// No macro gives the wave size, but this builtin exists only in a wave32 build.
#if OPUS_DEVICE_PASS
#if __has_builtin(__builtin_amdgcn_ballot_w32)
#define OPUS_WAVE_SIZE 32
#else
#define OPUS_WAVE_SIZE 64
#endif
#endif

// Host code names its arch as -DOPUS_HOST_ARCH=gfx942, and a -mwavefrontsize64 build as -DOPUS_HOST_WAVE_SIZE=64.
#if !OPUS_DEVICE_PASS && defined(OPUS_HOST_ARCH)
#define OPUS_ARCH OPUS_HOST_ARCH
#endif

namespace opus::impl {

// Where `known` is false the value is a stand-in, kept so that the host pass can parse device code.
struct target_fact {
    int value;
    bool known;
};

#if OPUS_DEVICE_PASS
inline constexpr target_fact target_wave_size{OPUS_WAVE_SIZE, true};
#elif defined(OPUS_HOST_WAVE_SIZE)
inline constexpr target_fact target_wave_size{OPUS_HOST_WAVE_SIZE, true};
#elif defined(OPUS_ARCH)
inline constexpr target_fact target_wave_size{archs::OPUS_ARCH.wave_size, true};
#else
inline constexpr target_fact target_wave_size{OPUS_COMMON_WAVE_SIZE, OPUS_AGREED_WAVE_SIZE};
#endif

#if defined(OPUS_ARCH)
inline constexpr target_fact target_lds_bytes{archs::OPUS_ARCH.lds_bytes, true};
inline constexpr target_fact target_fp8_fnuz{archs::OPUS_ARCH.fp8_fnuz, true};
#else
inline constexpr target_fact target_lds_bytes{OPUS_COMMON_LDS_BYTES, OPUS_AGREED_LDS_BYTES};
inline constexpr target_fact target_fp8_fnuz{OPUS_COMMON_FP8_FNUZ, OPUS_AGREED_FP8_FNUZ};
#endif

__attribute__((
    error("the wave size, LDS size or fp8 range differs between this header's archs, so host code must "
          "name one: -DOPUS_HOST_ARCH=gfx942, or opus::archs::gfx942"))) OPUS_H_D_EXTERN void host_code_needs_an_arch();

// Makes a call at run time a compile error where the fact is a stand-in. Constant expressions pass.
template <bool known> constexpr void require_known() {
    if constexpr (!known) {
        if (!__builtin_is_constant_evaluated()) host_code_needs_an_arch();
    }
}

}  // namespace opus::impl

namespace opus {

constexpr int get_warp_size() {
    impl::require_known<impl::target_wave_size.known>();
    return impl::target_wave_size.value;
}

constexpr int get_smem_size() {
    impl::require_known<impl::target_lds_bytes.known>();
    return impl::target_lds_bytes.value;
}

}  // namespace opus
