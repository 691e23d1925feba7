// The tensor DMA descriptor, held as the instruction's own operands.
#pragma once
#include "tdm/policies.hpp"

namespace opus::impl {

// Only a tile of more than two dimensions, or a gather, has groups 2 and 3.
template <bool Present> struct tdm_upper_groups {};
template <> struct tdm_upper_groups<true> {
    tdm_group2::registers group2{OPUS_TDM_GROUP2_DEFAULTS};
    tdm_group3::registers group3{OPUS_TDM_GROUP3_DEFAULTS};
};

template <unsigned IndexBits, bool HasUpperGroups> struct tdm_descriptor {
    static constexpr int group0_defaults[sizeof(tdm_group0::registers) / 4] = {OPUS_TDM_GROUP0_DEFAULTS};
    static constexpr unsigned group0_dword0_const =
        group0_defaults[0] | unsigned(IndexBits != 0) << OPUS_FIELD_LSB(tdm_group0::gather_enable) |
        unsigned(IndexBits == 32) << OPUS_FIELD_LSB(tdm_group0::gather_index_32bit);

    tdm_group0::registers group0{OPUS_TDM_GROUP0_DEFAULTS};
    tdm_group1::registers group1{OPUS_TDM_GROUP1_DEFAULTS};
    [[no_unique_address]] tdm_upper_groups<HasUpperGroups> groups23;

#define OPUS_SETTER(registers, group, field) \
    OPUS_H_D void set_##field(unsigned long long value) { set_field(this->registers, group::field, value); }
    OPUS_SETTER(group0, tdm_group0, lds_addr)
    OPUS_SETTER(group0, tdm_group0, global_addr)
    OPUS_SETTER(group1, tdm_group1, workgroup_mask)
    OPUS_SETTER(group1, tdm_group1, tensor_dim0)
    OPUS_SETTER(group1, tdm_group1, tensor_dim1)
    OPUS_SETTER(group1, tdm_group1, tile_dim1)
#undef OPUS_SETTER
};

// Window state must be uniform for the compiler too, or its arithmetic moves to vector registers. This also keeps
// the optimiser from giving each half of an address its own loop counter.
OPUS_INLINE OPUS_D unsigned uniform32(unsigned value) { return __builtin_amdgcn_readfirstlane(value); }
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
#if !OPUS_HAS_TDM
#define OPUS_TDM_SHORT(builtin, d, policy) static_cast<void>(d)
#define OPUS_TDM_LONG(builtin, d, policy) static_cast<void>(d)
#elif OPUS_CLANG_TDM_FIFTH_GROUP
#define OPUS_TDM_SHORT(builtin, d, policy) builtin(impl::tdm_any_sign{d.group0}, d.group1, 0, 0, 0, policy)
#define OPUS_TDM_LONG(builtin, d, policy) \
    builtin(impl::tdm_any_sign{d.group0}, d.group1, d.groups23.group2, d.groups23.group3, 0, policy)
#else
#define OPUS_TDM_SHORT(builtin, d, policy) builtin##_d2(d.group0, d.group1, policy)
#define OPUS_TDM_LONG(builtin, d, policy) builtin(d.group0, d.group1, d.groups23.group2, d.groups23.group3, policy)
#endif

}  // namespace opus::impl
