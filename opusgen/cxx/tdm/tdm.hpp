// Tensor DMA: copies of whole tiles between global memory and LDS, by one instruction of one wave.
#pragma once
#include "core/seq.hpp"
#include "device/refusal.hpp"

#if OPUS_HIP
namespace opus {
template <typename Element, typename TileShape, typename... Policies> struct tdm;

template <typename T> struct is_tdm : false_type {};
template <typename Element, typename TileShape, typename... Policies>
struct is_tdm<tdm<Element, TileShape, Policies...>> : true_type {};
template <typename T> inline constexpr bool is_tdm_v = is_tdm<__remove_cvref(T)>::value;
}  // namespace opus

#define OPUS_LACKS_TDM OPUS_LACKS("tdm", TDM) "; gmem::async_load works everywhere"
#if OPUS_HAS_TDM || !OPUS_DEVICE_PASS || OPUS_TRAP_UNSUPPORTED
#include "tdm/window.hpp"
#include "tdm/factories.hpp"
#else
#include "tdm/absent.hpp"
#endif
#endif
