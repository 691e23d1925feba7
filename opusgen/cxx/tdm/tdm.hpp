// Tensor DMA: copies of whole tiles between global memory and LDS, by one instruction of one wave.
#pragma once
#include "core/seq.hpp"
#include "device/refusal.hpp"

#if OPUS_HIP
namespace opus {
template <typename Element, typename TileShape, typename... Policies> struct tdm;

namespace impl {
template <typename T> inline constexpr bool is_window = false;
template <typename... Arguments> inline constexpr bool is_window<tdm<Arguments...>> = true;
}  // namespace impl

template <typename T> struct is_tdm : bool_constant<impl::is_window<T>> {};
template <typename T> inline constexpr bool is_tdm_v = impl::is_window<__remove_cvref(T)>;
}  // namespace opus

#define OPUS_LACKS_TDM OPUS_LACKS("tdm", TDM) "; gmem::async_load works everywhere"
#if OPUS_HAS_TDM || !OPUS_DEVICE_PASS || OPUS_TRAP_UNSUPPORTED
#include "tdm/window.hpp"
#include "tdm/factories.hpp"
#else
#include "tdm/absent.hpp"
#endif
#endif
