// The tensor DMA descriptor, held as the instruction's own operands.
#pragma once
#include "tdm/policies.hpp"

namespace opus::impl {

struct tdm_dwords {
    tdm_group0::dwords group0;
    tdm_group1::dwords group1;
    tdm_group2::dwords group2;
    tdm_group3::dwords group3;
};

// Only a tile of more than two dimensions, or a gather, has groups 2 and 3.
template <bool Present> struct tdm_upper_groups {};
template <> struct tdm_upper_groups<true> {
    tdm_group2::registers group2;
    tdm_group3::registers group3;
};

// A new one has the fields that its window's type decides. The names are those of AMD's header.
template <typename Traits> struct tdm_descriptor {
    using T = Traits;
    using u64 = unsigned long long;
    static constexpr unsigned ndim = T::tile_shape::size(), elem_bytes = sizeof(typename T::data_type);
    static constexpr bool needs_groups23 = T::gather_tag::enabled || ndim > 2;
    static constexpr u64 data_size = __builtin_ctz(elem_bytes), wg_mask = T::multicast_tag::bits;
    static constexpr u64 tile_dim0 = T::tile_shape::at(0), tile_dim1 = T::tile_shape::at(1),
                         tile_dim2 = ndim > 2 ? T::tile_shape::at(2) : 0,
                         tile_dim3 = ndim > 3 ? T::tile_shape::at(3) : 0,
                         tile_dim4 = ndim > 4 ? T::tile_shape::at(4) : 0;
    static constexpr u64 lds_pad_enable = T::padding_tag::enabled, pad_interval = T::padding_tag::encoded_interval,
                         pad_amount = T::padding_tag::encoded_amount;

    // Here and in the setters, a template keeps the calls from being resolved each time that the header is parsed.
    static constexpr tdm_dwords fixed = [](auto d) {
        auto *at0 = d.group0.at, *at1 = d.group1.at, *at2 = d.group2.at, *at3 = d.group3.at;
        if constexpr (T::gather_tag::enabled) {
            set_field(at0, tdm_group0::gather_enable, 1);
            set_field(at0, tdm_group0::gather_index_32bit, T::gather_tag::index_size);
        }
        if constexpr (lds_pad_enable != 0) {
            set_field(at1, tdm_group1::pad_enable, 1);
            set_field(at1, tdm_group1::pad_interval, pad_interval);
            set_field(at1, tdm_group1::pad_amount, pad_amount);
        }
        if constexpr (wg_mask != 0) set_field(at1, tdm_group1::workgroup_mask, wg_mask);
        set_field(at1, tdm_group1::data_size, data_size);
        set_field(at1, tdm_group1::tile_dim0, tile_dim0);
        set_field(at1, tdm_group1::tile_dim1, tile_dim1);
        if constexpr (tile_dim2 != 0) set_field(at1, tdm_group1::tile_dim2, tile_dim2);
        if constexpr (tile_dim3 != 0) set_field(at2, tdm_group2::tile_dim3, tile_dim3);
        if constexpr (tile_dim4 != 0) set_field(at3, tdm_group3::tile_dim4, tile_dim4);
        return d;
    }(tdm_dwords{});
    static constexpr unsigned group0_dword0_const = fixed.group0.at[0], group0_dword3_const = fixed.group0.at[3],
                              group1_dword0_const = fixed.group1.at[0], group1_dword3_const = fixed.group1.at[3],
                              group1_dword4_const = fixed.group1.at[4], group2_dword3_const = fixed.group2.at[3],
                              group3_dword2_const = fixed.group3.at[2];
    static constexpr unsigned g(int dword) { return dword; }

    tdm_group0::registers group0;
    tdm_group1::registers group1;
    [[no_unique_address]] tdm_upper_groups<needs_groups23> groups23;

    OPUS_INLINE OPUS_H_D tdm_descriptor() {
        constexpr tdm_dwords known = fixed;  // the member itself would be read from memory
        group0 = __builtin_bit_cast(tdm_group0::registers, known.group0);
        group1 = __builtin_bit_cast(tdm_group1::registers, known.group1);
        if constexpr (needs_groups23) {
            groups23.group2 = __builtin_bit_cast(tdm_group2::registers, known.group2);
            groups23.group3 = __builtin_bit_cast(tdm_group3::registers, known.group3);
        }
    }

    // A field is passed in parts, since the whole constant would be read from memory.
#define OPUS_SETTER(registers, group, field)                                             \
    template <typename Value = u64> OPUS_INLINE OPUS_H_D void set_##field(Value value) { \
        set_field(registers, {group::field.lsb, group::field.width}, value);             \
    }
    OPUS_SETTER(group0, tdm_group0, lds_addr)
    OPUS_SETTER(group0, tdm_group0, global_addr)
    OPUS_SETTER(group1, tdm_group1, workgroup_mask)
    OPUS_SETTER(group1, tdm_group1, tile_dim1)
    OPUS_SETTER(group1, tdm_group1, tensor_dim0)
    OPUS_SETTER(group1, tdm_group1, tensor_dim1)
    OPUS_SETTER(group1, tdm_group1, tensor_dim0_stride)
    OPUS_SETTER(group1, tdm_group1, tensor_dim1_stride)
    OPUS_SETTER(groups23.group2, tdm_group2, tensor_dim2)
    OPUS_SETTER(groups23.group2, tdm_group2, tensor_dim3)
    OPUS_SETTER(groups23.group2, tdm_group2, tensor_dim2_stride)
    OPUS_SETTER(groups23.group3, tdm_group3, tensor_dim4)
    OPUS_SETTER(groups23.group3, tdm_group3, tensor_dim3_stride)
#undef OPUS_SETTER
};

// Window state must be uniform for the compiler too, or its arithmetic moves to vector registers. This also keeps
// the optimiser from giving each half of an address its own loop counter.
OPUS_INLINE OPUS_D unsigned uniform32(unsigned value) {
    const unsigned first = __builtin_amdgcn_readfirstlane(value);
    OPUS_EXPECT(value == first, "tdm: all lanes of a wave must pass the same values");
    return first;
}
OPUS_INLINE OPUS_D unsigned long long uniform64(unsigned long long value) {
    using halves = unsigned __attribute__((ext_vector_type(2)));
    const halves split = __builtin_bit_cast(halves, value);
    return __builtin_bit_cast(unsigned long long, (halves{uniform32(split[0]), uniform32(split[1])}));
}

// How much of a dimension lies at or after `origin`. Clang would make a saturating subtraction a vector instruction.
OPUS_D unsigned tdm_remaining(unsigned extent, unsigned origin) {
#if OPUS_HAS_TDM
    // Not convergent, so that it can leave a loop.
    if (!__builtin_constant_p(origin) || origin) [[clang::noconvergent]] {
        asm("s_max_u32 %0, %1, %2" : "=s"(extent) : "s"(extent), "s"(origin) : "scc");
        asm("s_sub_co_u32 %0, %1, %2" : "=s"(extent) : "s"(extent), "s"(origin) : "scc");
        return extent;
    }
#endif
    return extent > origin ? extent - origin : 0;
}

// Builds of one clang version differ on whether group 0 is signed.
struct tdm_any_sign {
    tdm_group0::registers bits;
    template <typename Vector> OPUS_INLINE OPUS_D operator Vector() const { return __builtin_bit_cast(Vector, bits); }
};

// Zeros for groups 2 and 3 select the instruction's short form. Older compilers have a builtin for that.
template <bool stores, int policy, typename Descriptor> OPUS_INLINE OPUS_D void tdm_copy(const Descriptor& d) {
#if OPUS_HAS_TDM && OPUS_CLANG_TDM_FIFTH_GROUP
    tdm_upper_groups<true> upper{};
    if constexpr (Descriptor::needs_groups23) upper = d.groups23;
    const tdm_any_sign group0{d.group0};
    if constexpr (stores)
        __builtin_amdgcn_tensor_store_from_lds(group0, d.group1, upper.group2, upper.group3, 0, policy);
    else __builtin_amdgcn_tensor_load_to_lds(group0, d.group1, upper.group2, upper.group3, 0, policy);
#elif OPUS_HAS_TDM
    if constexpr (Descriptor::needs_groups23) {
        const auto& [group2, group3] = d.groups23;
        if constexpr (stores) __builtin_amdgcn_tensor_store_from_lds(d.group0, d.group1, group2, group3, policy);
        else __builtin_amdgcn_tensor_load_to_lds(d.group0, d.group1, group2, group3, policy);
    } else {
        if constexpr (stores) __builtin_amdgcn_tensor_store_from_lds_d2(d.group0, d.group1, policy);
        else __builtin_amdgcn_tensor_load_to_lds_d2(d.group0, d.group1, policy);
    }
#endif
}

}  // namespace opus::impl
