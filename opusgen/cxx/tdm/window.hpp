// A tile's place in a tensor, and the copies of it.
#pragma once
#include "tdm/descriptor.hpp"

namespace opus {
namespace impl {
template <int... Extent> constexpr bool tile_fits(seq<Extent...>) {
    return ((Extent >= 1 && Extent <= int(impl::tdm_group1::tile_dim0.limit())) && ...);
}
template <int... Extent> constexpr long_index_t tile_elements(seq<Extent...>) { return (1ll * ... * Extent); }
}  // namespace impl

// TileShape is a seq of 2 to 5 extents. Dimension 0 is the contiguous one, and everything but the two base addresses
// counts elements. All lanes of a wave must give the same values.
template <typename Element, typename TileShape, typename... Policies> struct tdm {
    using data_type = Element;
    using tile_shape = TileShape;
    using traits = tdm_traits::resolve<Element, TileShape, Policies...>;
    static constexpr unsigned ndim = TileShape::size();

private:
    using u64 = unsigned long long;
    using padding = typename traits::padding_tag;
    static constexpr int cache_policy = traits::cache_pol;

    static_assert(traits::is_one_of_each, "tdm: two policies are of the same kind, or one is no tag of tdm_traits");
    static_assert(ndim >= 2 && ndim <= 5, "tdm: a tile has 2 to 5 dimensions");
    static_assert(impl::tile_fits(TileShape{}), "tdm: a tile's extents are 1 to 65535");
    static_assert(sizeof(Element) == 1 || sizeof(Element) == 2 || sizeof(Element) == 4 || sizeof(Element) == 8,
                  "tdm: an element has 1, 2, 4 or 8 bytes");
    static_assert(impl::is_tdm_element<Element>, "tdm: name packed values by the byte, as array<fp4_t, 2>");
    static_assert(!padding::enabled || TileShape::at(0) * sizeof(Element) % 4 == 0,
                  "tdm: a padded row is a multiple of 4 bytes");
    static_assert(!traits::gather_tag::enabled || ndim == 2, "tdm: a gather has 2 dimensions");

public:
    using descriptor = impl::tdm_descriptor<traits>;
    static constexpr bool is_gather = traits::gather_tag::enabled, needs_groups23 = descriptor::needs_groups23;
    static constexpr bool has_dim2 = ndim > 2, has_dim3 = ndim > 3, has_dim4 = ndim > 4;

    unsigned lds_base_addr = 0;
    unsigned extent[ndim]{}, origin[ndim]{};
    u64 stride[ndim - 1]{};  // stride[i] steps along dimension i + 1
    unsigned workgroup_mask_override = descriptor::wg_mask, tile_dim1_override = descriptor::tile_dim1;
    unsigned gidx[8]{}, gather_n = 0;  // a gather's rows, packed as the descriptor holds them, and their number

    // AMD's header keeps these as fields. One address in their place saves an addition for each copy.
    __declspec(property(get = base_address, put = rebase)) u64 global_base_addr;
    __declspec(property(get = tile_offset, put = place_tile)) u64 global_offset_bytes;
    __declspec(property(get = rows_left)) unsigned dim1_clamped;
    OPUS_H_D u64 base_address() const { return tensor_address; }
    OPUS_H_D u64 tile_offset() const { return tile_address - tensor_address; }
    OPUS_H_D unsigned rows_left() const { return extent[1] > origin[1] ? extent[1] - origin[1] : 0; }
    OPUS_H_D void place_tile(u64 bytes) { tile_address = tensor_address + bytes; }
    OPUS_H_D void rebase(u64 address) { tile_address += address - tensor_address, tensor_address = address; }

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
        lds_base_addr = impl::uniform32(lds_address);
        // Outside the tensor, origin 0 may be a negative one that later moves in.
        u64 offset = origin[0] < extent[0] ? origin[0] : u64(int(origin[0]));
        _Pragma("unroll") for (unsigned i = 1; i < ndim; ++i) offset += origin[i] * stride[i - 1];
        tensor_address = impl::uniform64(reinterpret_cast<u64>(tensor));
        tile_address = tensor_address + offset * sizeof(Element);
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

    OPUS_H_D void set_workgroup_mask(tdm_traits::mask chosen) { workgroup_mask_override = chosen.bits; }
    // Lets one window type serve tiles of different heights.
    OPUS_H_D void set_tile_dim1(unsigned count) {
        OPUS_EXPECT(count <= impl::tdm_group1::tile_dim1.limit(),
                    "tdm::set_tile_dim1: the count must fit the field tile_dim1");
        tile_dim1_override = count;
    }

    // The rows of a gather or scatter, counted from the origin: at most 16 of 16 bits, or 8 of 32.
    template <typename Index> OPUS_H_D void set_indices(const Index* indices, int count) {
        static_assert(is_gather || impl::never<Index>,
                      "tdm::set_indices needs the policy tdm_traits::gather<16> or <32>");
        constexpr int per_dword = traits::gather_tag::index_size ? 1 : 2, room = 8 * per_dword;
        OPUS_ENFORCE(unsigned(count) <= room, "tdm::set_indices takes at most 16 rows of 16 bits, or 8 of 32");
        gather_n = count;
        _Pragma("unroll") for (unsigned& dword : gidx) dword = 0;
        _Pragma("unroll") for (int i = 0; i < room; ++i) {
            const unsigned index = i < count ? indices[i] : 0;
            // An index too large for its field must stay out of range, not wrap into the tensor.
            gidx[i / per_dword] |= (per_dword == 2 && index > 0xffff ? 0xffff : index) << i % per_dword * 16;
        }
    }

    // Apart from the copy, so that other work can hide the wait between writing these registers and reading them.
    OPUS_D descriptor make_descriptor(unsigned lds_offset = 0) const {
#if OPUS_CHECKED
        check_rules(lds_offset);
#endif
        descriptor d;
        d.set_lds_addr(lds_base_addr + lds_offset * unsigned(sizeof(Element)));
        d.set_global_addr(tile_address);
        d.set_workgroup_mask(workgroup_mask_override);
        d.set_tile_dim1(is_gather ? gather_n : tile_dim1_override);
        d.set_tensor_dim0(impl::tdm_remaining(extent[0], origin[0]));
        d.set_tensor_dim1(impl::tdm_remaining(extent[1], origin[1]));
        d.set_tensor_dim0_stride(stride[0]);
        if constexpr (is_gather) __builtin_memcpy(static_cast<void*>(&d.groups23), gidx, sizeof(gidx));
        if constexpr (has_dim2) {
            d.set_tensor_dim1_stride(stride[1]);
            d.set_tensor_dim2(impl::tdm_remaining(extent[2], origin[2]));
        }
        if constexpr (has_dim3) {
            d.set_tensor_dim2_stride(stride[2]);
            d.set_tensor_dim3(impl::tdm_remaining(extent[3], origin[3]));
        }
        if constexpr (has_dim4) {
            d.set_tensor_dim3_stride(stride[3]);
            d.set_tensor_dim4(impl::tdm_remaining(extent[4], origin[4]));
        }
        return d;
    }

    // Each is one operation for s_wait_tensorcnt, even if the tile lies wholly outside the tensor.
    OPUS_D static void async_load(const descriptor& d) {
        OPUS_REQUIRE(OPUS_HAS_TDM || impl::never<Element>, OPUS_LACKS_TDM);
        constexpr unsigned hint =
            cache_policy >> impl::cache_policy::temporal_hint.lsb & impl::cache_policy::temporal_hint.limit();
        static_assert(hint != unsigned(tdm_traits::store_temporal_hint::non_temporal_write_back),
                      "tdm::async_load: the hint non_temporal_write_back is for stores only");
        impl::tdm_copy<false, cache_policy>(d);
    }
    OPUS_D static void async_store(const descriptor& d) {
        OPUS_REQUIRE(OPUS_HAS_TDM || impl::never<Element>, OPUS_LACKS_TDM);
        static_assert(
            !padding::enabled || impl::tile_elements(TileShape{}) * sizeof(Element) <= 8u << padding::encoded_interval,
            "tdm::async_store: the hardware ignores padding in a store; store through a window without it, "
            "one row at a time");
        impl::tdm_copy<true, cache_policy>(d);
    }
    OPUS_INLINE OPUS_D void async_load(unsigned lds_offset = 0) const { async_load(make_descriptor(lds_offset)); }
    OPUS_INLINE OPUS_D void async_store(unsigned lds_offset = 0) const { async_store(make_descriptor(lds_offset)); }

private:
#if OPUS_CHECKED
    OPUS_D void check_rules(unsigned lds_offset) const {
        const unsigned shared_by_lanes[] = {lds_offset, workgroup_mask_override, tile_dim1_override, gather_n};
        for (const unsigned value : shared_by_lanes) impl::uniform32(value);
        for (const unsigned dword : gidx) impl::uniform32(dword);
        for (unsigned i = 0; i < ndim; ++i) {
            OPUS_EXPECT(origin[i] < extent[i] || int(origin[i]) >= 0 || int(origin[i]) + TileShape::at(i) <= 0,
                        "tdm: a tile that starts before the tensor is empty, so it must not reach into it");
            OPUS_EXPECT(!i || stride[i - 1] <= impl::tdm_group1::tensor_dim0_stride.limit(),
                        "tdm: a stride must not be negative, and must fit its field");
        }
        bool descends = false, leaves = false;
        for (unsigned i = 0, before = 0; i < gather_n; ++i) {
            const unsigned row = traits::gather_tag::index_size ? gidx[i] : gidx[i / 2] >> i % 2 * 16 & 0xffff;
            descends |= row < before, leaves |= row >= rows_left(), before = row;
        }
        OPUS_EXPECT(!(descends && leaves), "tdm: a gather with a row outside the tensor must list its rows in order");
    }
#endif

    u64 tensor_address = 0, tile_address = 0;
};

}  // namespace opus
