// A tile's place in a tensor, and the copies of it.
#pragma once
#include "tdm/descriptor.hpp"

namespace opus {

// TileShape is a seq of 2 to 5 extents. Dimension 0 is the contiguous one, and everything but the two base addresses
// counts elements. All lanes of a wave must give the same values.
template <typename Element, index_t... Tile, typename... Policies> struct tdm<Element, seq<Tile...>, Policies...> {
    using data_type = Element;
    using tile_shape = seq<Tile...>;
    static constexpr unsigned ndim = sizeof...(Tile);

private:
    using u64 = unsigned long long;
    static constexpr unsigned tile[5] = {unsigned(Tile)...};
    static constexpr unsigned index_bits = (0 | ... | Policies::index_bits);
    static constexpr unsigned pad_interval = (0 | ... | Policies::encoded_interval);
    static constexpr unsigned pad_amount = (0 | ... | Policies::encoded_amount);
    static constexpr bool padded = pad_interval || pad_amount;
    static constexpr int kinds = (0 | ... | Policies::kind);
    static constexpr int cache_policy =
        kinds & int(impl::tdm_cache) ? (0 | ... | Policies::cache_policy) : tdm_traits::default_cache_policy;

    static_assert(ndim >= 2 && ndim <= 5, "tdm: a tile has 2 to 5 dimensions");
    static_assert(((Tile >= 1 && Tile <= index_t(OPUS_FIELD_LIMIT(tdm_group1::tile_dim0))) && ...),
                  "tdm: a tile's extents are 1 to 65535");
    static_assert(sizeof(Element) == 1 || sizeof(Element) == 2 || sizeof(Element) == 4 || sizeof(Element) == 8,
                  "tdm: an element has 1, 2, 4 or 8 bytes");
    static_assert(impl::is_tdm_element<Element>, "tdm: name packed values by the byte, as array<fp4_t, 2>");
    static_assert(__builtin_popcount(kinds) == sizeof...(Policies), "tdm: two policies are of the same kind");
    static_assert(!padded || tile[0] * sizeof(Element) % 4 == 0, "tdm: a padded row is a multiple of 4 bytes");
    static_assert(!index_bits || ndim == 2, "tdm: a gather has 2 dimensions");

public:
    static constexpr bool is_gather = index_bits != 0, needs_groups23 = is_gather || ndim > 2;
    using descriptor = impl::tdm_descriptor<index_bits, needs_groups23>;

    unsigned extent[ndim]{}, origin[ndim]{};
    u64 stride[ndim - 1]{};  // stride[i] steps along dimension i + 1

    OPUS_D void make(unsigned lds_address, const void* tensor, unsigned extent0, unsigned extent1, u64 row_stride,
                     unsigned origin0 = 0, unsigned origin1 = 0) {
        static_assert(ndim == 2, "make_tdm: a tile of more than 2 dimensions takes a layout");
        make_from_layout(lds_address, tensor, {extent0, extent1}, {row_stride}, {origin0, origin1});
    }

    OPUS_D void make_from_layout(unsigned lds_address, const void* tensor, const unsigned (&extents)[ndim],
                                 const u64 (&strides)[ndim - 1], const unsigned (&start)[ndim]) {
        _Pragma("unroll") for (unsigned i = 0; i < ndim; ++i) {
            extent[i] = impl::uniform32(extents[i]);
            origin[i] = impl::uniform32(start[i]);
            if (i) stride[i - 1] = impl::uniform64(strides[i - 1]);
        }
        lds_base = impl::uniform32(lds_address);
        // Outside the tensor, origin 0 may be a negative one that later moves in.
        u64 offset = origin[0] < extent[0] ? origin[0] : u64(int(origin[0]));
        _Pragma("unroll") for (unsigned i = 1; i < ndim; ++i) offset += origin[i] * stride[i - 1];
        tile_address = impl::uniform64(reinterpret_cast<u64>(tensor)) + offset * sizeof(Element);
    }

    // One step for each dimension, from dimension 0. Those left out, or given as 0_I, cost nothing.
    template <typename... Steps> OPUS_D void move(Steps... steps) {
        static_assert(sizeof...(Steps) <= 5, "tdm::move: more steps than dimensions");
        constexpr bool moves[5] = {!__is_same(Steps, number<0>)...};
        static_assert((ndim > 2 || !moves[2]) && (ndim > 3 || !moves[3]) && (ndim > 4 || !moves[4]),
                      "tdm::move: more steps than dimensions");
        const int by[5] = {int(steps)...};
        _Pragma("unroll") for (unsigned i = 0; i < ndim; ++i) {
            if (!moves[i]) continue;
            const u64 before = origin[i];
            origin[i] = impl::uniform32(origin[i] + by[i]);
            // An outer origin counts as unsigned, so the address wraps when it does.
            tile_address += (i ? (origin[i] - before) * stride[i - 1] : by[i]) * sizeof(Element);
            tile_address = impl::uniform64(tile_address);
        }
    }

    OPUS_H_D void set_workgroup_mask(tdm_traits::mask chosen) { peers = chosen.bits; }
    // Lets one window type serve tiles of different heights.
    OPUS_H_D void set_tile_dim1(unsigned count) {
        OPUS_EXPECT(count <= OPUS_FIELD_LIMIT(tdm_group1::tile_dim1),
                    "tdm::set_tile_dim1: the count must fit the field tile_dim1");
        if constexpr (!is_gather) rows = count;
    }

    // The rows of a gather or scatter, counted from the origin: at most 16 of 16 bits, or 8 of 32.
    template <typename Index> OPUS_H_D void set_indices(const Index* indices, int count) {
        static_assert(is_gather || impl::never<Index>,
                      "tdm::set_indices needs the policy tdm_traits::gather<16> or <32>");
        constexpr int per_dword = index_bits == 16 ? 2 : 1, room = 8 * per_dword;
        OPUS_ENFORCE(unsigned(count) <= room, "tdm::set_indices takes at most 16 rows of 16 bits, or 8 of 32");
        rows = count;
        unsigned packed[8] = {};
        _Pragma("unroll") for (int i = 0; i < room; ++i) {
            const unsigned index = i < count ? indices[i] : 0;
            // An index too large for its field must stay out of range, not wrap into the tensor.
            packed[i / per_dword] |= (per_dword == 2 && index > 0xffff ? 0xffff : index) << i % per_dword * 16;
        }
        __builtin_memcpy(static_cast<void*>(&row_list), packed, sizeof(row_list));
    }

    // Apart from the copy, so that other work can hide the wait between writing these registers and reading them.
    OPUS_D descriptor make_descriptor(unsigned lds_offset = 0) const {
        namespace g0 = impl::tdm_group0;
        namespace g1 = impl::tdm_group1;
        namespace g2 = impl::tdm_group2;
        namespace g3 = impl::tdm_group3;
        for (unsigned i = 0; i < ndim; ++i) {
            OPUS_EXPECT(origin[i] < extent[i] || int(origin[i]) >= 0 || int(origin[i]) + int(tile[i]) <= 0,
                        "tdm: a tile that starts before the tensor is empty, so it must not reach into it");
            OPUS_EXPECT(!i || stride[i - 1] <= OPUS_FIELD_LIMIT(tdm_group1::tensor_dim0_stride),
                        "tdm: a stride must not be negative, and must fit its field");
        }
        using impl::set_field;
        descriptor d;
        d.group0[0] = descriptor::group0_dword0_const;
        set_field(d.group0, g0::lds_addr, lds_base + lds_offset * unsigned(sizeof(Element)));
        set_field(d.group0, g0::global_addr, tile_address);
        set_field(d.group1, g1::workgroup_mask, peers);
        set_field(d.group1, g1::data_size, __builtin_ctz(sizeof(Element)));
        set_field(d.group1, g1::tensor_dim0, impl::tdm_remaining(extent[0], origin[0]));
        set_field(d.group1, g1::tensor_dim1, impl::tdm_remaining(extent[1], origin[1]));
        set_field(d.group1, g1::tile_dim0, tile[0]);
        set_field(d.group1, g1::tile_dim1, rows);
        set_field(d.group1, g1::tensor_dim0_stride, stride[0]);
        if constexpr (padded) {
            set_field(d.group1, g1::pad_enable, 1);
            set_field(d.group1, g1::pad_interval, pad_interval);
            set_field(d.group1, g1::pad_amount, pad_amount);
        }
        if constexpr (is_gather) d.groups23 = row_list;
        if constexpr (ndim > 2) {
            set_field(d.group1, g1::tile_dim2, tile[2]);
            set_field(d.group1, g1::tensor_dim1_stride, stride[1]);
            set_field(d.groups23.group2, g2::tensor_dim2, impl::tdm_remaining(extent[2], origin[2]));
        }
        if constexpr (ndim > 3) {
            set_field(d.groups23.group2, g2::tile_dim3, tile[3]);
            set_field(d.groups23.group2, g2::tensor_dim2_stride, stride[2]);
            set_field(d.groups23.group2, g2::tensor_dim3, impl::tdm_remaining(extent[3], origin[3]));
        }
        if constexpr (ndim > 4) {
            set_field(d.groups23.group3, g3::tile_dim4, tile[4]);
            set_field(d.groups23.group3, g3::tensor_dim3_stride, stride[3]);
            set_field(d.groups23.group3, g3::tensor_dim4, impl::tdm_remaining(extent[4], origin[4]));
        }
        return d;
    }

    // Each is one operation for s_wait_tensorcnt, even if the tile lies wholly outside the tensor.
    OPUS_D static void async_load(const descriptor& d) {
        OPUS_REQUIRE(OPUS_HAS_TDM || impl::never<Element>, OPUS_LACKS_TDM);
        constexpr unsigned hint =
            cache_policy >> OPUS_FIELD_LSB(cache_policy::temporal_hint) & OPUS_FIELD_LIMIT(cache_policy::temporal_hint);
        static_assert(hint != unsigned(tdm_traits::store_temporal_hint::non_temporal_write_back),
                      "tdm::async_load: the hint non_temporal_write_back is for stores only");
        if constexpr (needs_groups23) OPUS_TDM_LONG(__builtin_amdgcn_tensor_load_to_lds, d, cache_policy);
        else OPUS_TDM_SHORT(__builtin_amdgcn_tensor_load_to_lds, d, cache_policy);
    }
    OPUS_D static void async_store(const descriptor& d) {
        OPUS_REQUIRE(OPUS_HAS_TDM || impl::never<Element>, OPUS_LACKS_TDM);
        static_assert(!padded || (u64(Tile) * ... * sizeof(Element)) <= 8u << pad_interval,
                      "tdm::async_store: the hardware ignores padding in a store; store through a window without it, "
                      "one row at a time");
        if constexpr (needs_groups23) OPUS_TDM_LONG(__builtin_amdgcn_tensor_store_from_lds, d, cache_policy);
        else OPUS_TDM_SHORT(__builtin_amdgcn_tensor_store_from_lds, d, cache_policy);
    }
    OPUS_INLINE OPUS_D void async_load(unsigned lds_offset = 0) const { async_load(make_descriptor(lds_offset)); }
    OPUS_INLINE OPUS_D void async_store(unsigned lds_offset = 0) const { async_store(make_descriptor(lds_offset)); }

private:
    u64 tile_address = 0;
    unsigned lds_base = 0;
    unsigned peers = (0 | ... | Policies::bits), rows = is_gather ? 0 : tile[1];
    impl::tdm_upper_groups<is_gather> row_list;
};

// For a shape given as decltype of a constant.
template <typename Element, typename TileShape, typename... Policies>
struct tdm<Element, const TileShape, Policies...> : tdm<Element, TileShape, Policies...> {};

}  // namespace opus
