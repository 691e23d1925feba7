// Without tensor DMA, just enough of its names to refuse them clearly.
#pragma once
#include "device/refusal.hpp"

namespace opus {

template <typename Element, typename TileShape, typename... Policies> struct tdm {
    static_assert(impl::never<Element>, OPUS_LACKS_TDM);
};

#define OPUS_ABSENT __attribute__((unavailable(OPUS_LACKS_TDM)))
template <typename..., typename... Args> OPUS_ABSENT OPUS_D tdm<void, void> make_tdm(Args...);
namespace tdm_traits {
template <typename = void, int...> struct OPUS_ABSENT padding;
template <typename, int...> struct OPUS_ABSENT padding_auto;
template <int...> struct OPUS_ABSENT multicast;
template <int...> struct OPUS_ABSENT gather;
template <int> struct OPUS_ABSENT cache;
enum class OPUS_ABSENT load_temporal_hint;
enum class OPUS_ABSENT store_temporal_hint;
OPUS_ABSENT OPUS_H_D_EXTERN int make_cache_policy(...);
template <int...> OPUS_ABSENT OPUS_D int peers_along_x();
template <int...> OPUS_ABSENT OPUS_D int peers_along_y();
}  // namespace tdm_traits
#undef OPUS_ABSENT

}  // namespace opus
