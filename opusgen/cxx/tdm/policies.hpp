// The tags that configure a tdm window. They may come in any order, at most one of each kind.
#pragma once
#include "core/packed.hpp"
#include "device/ids.hpp"
#include "tdm/fields.hpp"

namespace opus {
namespace impl {

// The descriptor counts whole bytes, so packed values come as the group that fills one: array<fp4_t, 2>.
template <typename T, typename Value = typename traits_of<T>::element>
inline constexpr bool is_tdm_element = !packed_width<Value> || packed_width<Value> * traits_of<T>::length == 8;

constexpr int first_true(const bool* flags) { return *flags ? 0 : 1 + first_true(flags + 1); }

inline constexpr int most_peers = tdm_group1::workgroup_mask.width;

}  // namespace impl

namespace tdm_traits {

OPUS_H_D constexpr int make_cache_policy(store_temporal_hint hint, scope reach = scope::dev,
                                         bool non_volatile = false) {
    return int(hint) << impl::cache_policy::temporal_hint.lsb | int(reach) << impl::cache_policy::scope.lsb |
           non_volatile << impl::cache_policy::non_volatile.lsb;
}
OPUS_H_D constexpr int make_cache_policy(load_temporal_hint hint = {}, scope reach = scope::dev,
                                         bool non_volatile = false) {
    return make_cache_policy(store_temporal_hint(hint), reach, non_volatile);
}
inline constexpr int default_cache_policy = make_cache_policy();

template <int Policy> struct cache {
    static_assert(!(Policy & ~impl::cache_policy_bits), "tdm_traits::cache takes what make_cache_policy returns");
    static constexpr int cache_policy = Policy;
};

// A load skips `Amount` elements of LDS after each `Interval` that it writes. padding<> is none.
template <typename T = unsigned char, int Interval = 0, int Amount = 0> struct padding {
    static constexpr bool enabled = Interval || Amount;
    static constexpr int interval_bytes = Interval * int(sizeof(T)), amount_bytes = Amount * int(sizeof(T));
    static constexpr int pitch_elements = Interval + Amount;
    static constexpr unsigned long long encoded_interval = Interval ? __builtin_ctz(interval_bytes) - 3 : 0;
    static constexpr unsigned long long encoded_amount = enabled ? amount_bytes / 4 - 1 : 0;

    static_assert(impl::is_tdm_element<T>, "tdm_traits::padding: name packed values by the byte, as array<fp4_t, 2>");
    static_assert(!enabled || (__builtin_popcount(interval_bytes) == 1 &&
                               encoded_interval <= impl::tdm_group1::pad_interval.limit()),
                  "tdm_traits::padding: the interval must be a power of two from 8 to 1024 bytes");
    static_assert(amount_bytes % 4 == 0 && encoded_amount <= impl::tdm_group1::pad_amount.limit(),
                  "tdm_traits::padding: the amount must be a multiple of 4 from 4 to 512 bytes");
    static_assert(!enabled || encoded_interval || encoded_amount,
                  "tdm_traits::padding: the hardware cannot pad 4 bytes after each 8; raise either");
};

// One read's width after each row, which puts the rows in different banks.
template <typename T, int RowElements, int ReadBytes = 16>
using padding_auto = padding<T, RowElements, ReadBytes / int(sizeof(T))>;

// The workgroups of a cluster that all get a load's tile, by flat id. multicast<> is none.
template <int... Peers> struct multicast {
    static_assert(((Peers >= 0 && Peers < impl::most_peers) && ...), "tdm_traits::multicast: peers are 0 to 15");
    static constexpr unsigned short bits = (0 | ... | (1 << Peers));
    static_assert(__builtin_popcount(bits) == sizeof...(Peers), "tdm_traits::multicast: a peer is named twice");
    static_assert(sizeof...(Peers) != 1, "tdm_traits::multicast: one peer can hang the GPU; use multicast<>");
};

// Peers that are known only at run time. It is 0 for a workgroup alone, which must not ask for a multicast.
struct mask {
    unsigned short bits;
};

// The workgroups in the caller's row, or column, of a cluster of X by Y.
template <int X, int Y> OPUS_D mask peers_along_x() {
    static_assert(X <= 1 || X * Y <= impl::most_peers, "peers_along_x: a cluster has at most 16 workgroups");
    if constexpr (X <= 1) return {};
    else return {static_cast<unsigned short>(((1 << X) - 1) << cluster_workgroup_id_y() * X)};
}
template <int X, int Y> OPUS_D mask peers_along_y() {
    static_assert(Y <= 1 || X * Y <= impl::most_peers, "peers_along_y: a cluster has at most 16 workgroups");
    if constexpr (Y <= 1) return {};
    else return {static_cast<unsigned short>(((1 << X * Y) - 1) / ((1 << X) - 1) << cluster_workgroup_id_x())};
}

// The rows come from a list of indices of this width, given by set_indices. gather<> is none.
template <int IndexBits = 0> struct gather {
    static_assert(IndexBits == 0 || IndexBits == 16 || IndexBits == 32,
                  "tdm_traits::gather: indices have 16 or 32 bits");
    static constexpr bool enabled = IndexBits != 0;
    static constexpr unsigned long long index_size = IndexBits == 32;
};

// Modes of the descriptor that a window leaves off.
inline constexpr bool atomic_barrier_enable = false, iterate_enable = false, multicast_early_timeout = false;

// A tag's kind shows in the member that it has, so a type of your own can serve as one.
template <typename Tag, typename = void> struct is_padding : false_type {};
template <typename Tag, typename = void> struct is_multicast : false_type {};
template <typename Tag, typename = void> struct is_gather : false_type {};
template <typename Tag, typename = void> struct is_cache : false_type {};
template <typename Tag> struct is_padding<Tag, decltype(void(Tag::encoded_interval))> : true_type {};
template <typename Tag> struct is_multicast<Tag, decltype(void(sizeof(Tag::bits)))> : true_type {};
template <typename Tag> struct is_gather<Tag, decltype(void(Tag::index_size))> : true_type {};
template <typename Tag> struct is_cache<Tag, decltype(void(Tag::cache_policy))> : true_type {};
template <typename Tag>
inline constexpr bool is_tag_v =
    is_cache<Tag>::value || is_gather<Tag>::value || is_multicast<Tag>::value || is_padding<Tag>::value;

// How many tags are of a kind, and the first that is.
template <template <typename, typename> class Kind, typename... Tag>
inline constexpr int count = (0 + ... + Kind<Tag, void>::value);
template <template <typename, typename> class Kind, typename Otherwise, typename... Tag> struct pick {
    static constexpr bool matches[] = {Kind<Tag, void>::value..., true};
    using type = __type_pack_element<impl::first_true(matches), Tag..., Otherwise>;
};
template <template <typename, typename> class Kind, typename Otherwise, typename... Tag>
using pick_t = typename pick<Kind, Otherwise, Tag...>::type;

// All that a window's type says.
template <typename Element, typename TileShape, typename... Tag> struct resolve {
    static constexpr bool is_one_of_each =
        (is_tag_v<Tag> && ...) && (count<is_padding, Tag...> | count<is_multicast, Tag...> | count<is_gather, Tag...> |
                                   count<is_cache, Tag...>) <= 1;
    using data_type = Element;
    using tile_shape = TileShape;
    using padding_tag = pick_t<is_padding, padding<>, Tag...>;
    using multicast_tag = pick_t<is_multicast, multicast<>, Tag...>;
    using gather_tag = pick_t<is_gather, gather<>, Tag...>;
    static constexpr int cache_pol = pick_t<is_cache, cache<default_cache_policy>, Tag...>::cache_policy;
};

}  // namespace tdm_traits
}  // namespace opus
