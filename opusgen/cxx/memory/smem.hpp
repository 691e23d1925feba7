// smem: a workgroup's LDS.
#pragma once
#include "memory/access.hpp"
#include "memory/transposed_read.hpp"

namespace opus {
namespace impl {

inline constexpr index_t largest_lds_shift = 0xffff;

// The part of each transposed read's byte offset that is known at compile time and fits its immediate.
template <index_t Shift> struct one_shift {
    static constexpr index_t of(index_t) { return Shift >= 0 && Shift <= largest_lds_shift ? Shift : 0; }
};
template <typename Layout, index_t vec, index_t Bits> struct layout_shifts {
    static constexpr index_t of(index_t issue) {
        if constexpr (traits<Layout>::is == kind::layout) {
            constexpr index_t narrow = Bits < 8 ? Bits : 8;
            const index_t shift =
                Bits / narrow *
                (traits<Layout>::shift + Layout::geometry::template constant_distance<narrow>(issue * vec));
            if (shift >= 0 && shift <= largest_lds_shift) return shift;
        }
        return 0;
    }
};

}  // namespace impl

// Members whose names start with an underscore take their offsets in bytes.
template <typename Element> struct smem : impl::access<smem<Element>, __remove_cvref(Element)> {
    using base = impl::access<smem, __remove_cvref(Element)>;
    using T = __remove_cvref(Element);
    using scalar_type = typename impl::traits<T>::element;
    template <index_t vec = 1> using vector_type = vector_t<scalar_type, vec * impl::traits<T>::length>;

    OPUS_INLINE OPUS_D smem(const void* pointer)
        : ptr(reinterpret_cast<OPUS_LDS_ADDR char*>(reinterpret_cast<__UINTPTR_TYPE__>(pointer))) {}

    template <index_t vec = 1, index_t = 0>
    OPUS_INLINE OPUS_D vector_type<vec> _load(index_t v_os, index_t s_os = 0) const {
        return impl::lds_read<base::template bytes_of<vec>, vector_type<vec>>(ptr + v_os + s_os);
    }

    template <index_t vec = 1, typename V, index_t = 0>
    OPUS_INLINE OPUS_D void _store(const V& value, index_t v_os, index_t s_os = 0) const {
        if constexpr (base::template fits<vec, V>())
            impl::lds_write<base::template bytes_of<vec>>(ptr + v_os + s_os, value);
    }

    // Transposing reads: each lane names 8 bytes, and gets one element from each of several lanes. All lanes must be
    // active. The result is ready on return, unless OPUS_UNWAITED_TR_LOAD is defined.
    template <index_t vec = 1> OPUS_INLINE OPUS_D auto tr_load(index_t v_os) const {
        return _tr_load<vec>(v_os * sizeof(T));
    }

    template <index_t vec = 1, index_t i_os = 0> OPUS_INLINE OPUS_D auto _tr_load(index_t v_os) const {
        vector_type<vec> part[1];
        const index_t offset[1] = {v_os + i_os};
        read_transposed<vec, impl::one_shift<i_os>>(part, offset);
        return part[0];
    }

    template <index_t vec = 1, typename Layout, impl::if_layout<Layout> = true>
    OPUS_D auto tr_load(const Layout& u) const {
        constexpr index_t count = impl::issues_of<vec, Layout>::count;
        if constexpr (!impl::has_unit_stride<vec, Layout>()) impl::require_unit_stride<vec>(u);
        const impl::offset_t origin = impl::issue_origin(u);
        index_t offsets[count];
        vector_type<vec> parts[count];
        OPUS_UNROLL for (index_t i = 0; i < count; ++i) {
            offsets[i] = impl::issue_offset<vec, base::element_bits>(u, origin, i);
        }
        read_transposed<vec, impl::layout_shifts<Layout, vec, base::element_bits>>(parts, offsets);
        return impl::join_parts<impl::tile_of<scalar_type, vec * base::vector_size, count>>(parts);
    }

    // A lane that `wanted` turns down gets zeros. It still takes part in the read, since other lanes get its data.
    template <index_t vec = 1, typename Predicate, typename Layout>
    OPUS_D auto tr_load_if(const Predicate& wanted, const Layout& u) const {
        using all = impl::issues_of<vec, Layout>;
        impl::require_unit_stride<vec>(u);
        const impl::offset_t origin = impl::issue_origin(u);
        bool passed[all::count];
        vector_type<vec> parts[all::count];
        impl::predicate_for<vec, all>::test(wanted, passed);
        opus::static_for<all::count>([&](auto i) {
            constexpr index_t shift = impl::layout_shifts<Layout, vec, base::element_bits>::of(i.value);
            const auto passing = __builtin_amdgcn_ballot_w64(passed[i]);
            parts[i] = passing ? _tr_load<vec, shift>(impl::issue_offset<vec, base::element_bits>(u, origin, i) - shift)
                               : vector_type<vec>{};
            if (passing && passing != __builtin_amdgcn_ballot_w64(true)) {
                opus::s_wait_dscnt<0 * vec>();  // even an unwaited read must land before it is overwritten
                if (!passed[i]) parts[i] = vector_type<vec>{};
            }
        });
        return impl::join_parts<impl::tile_of<scalar_type, vec * base::vector_size, all::count>>(parts);
    }

    OPUS_LDS_ADDR char* ptr;

private:
    template <index_t vec, typename Shifts, index_t count>
    OPUS_INLINE OPUS_D auto read_transposed(vector_type<vec> (&parts)[count], const index_t* offsets) const {
        constexpr index_t bits = impl::bits_of<scalar_type>;
        constexpr bool shaped =
            base::template bytes_of<vec> == 8 && bits < 32 && (impl::transposed_widths >> (bits & 31) & 1);
        OPUS_REQUIRE(OPUS_HAS_DS_READ_TR || vec < 0,
                     OPUS_LACKS("tr_load", DS_READ_TR) "; use load with a transposed layout");
        OPUS_REQUIRE(!OPUS_HAS_DS_READ_TR || shaped,
                     "tr_load on " OPUS_ARCH_NAME
                     " reads 8 bytes of 4-bit, 8-bit or 16-bit elements; set vec to match");
#if OPUS_HAS_DS_READ_TR
        if constexpr (shaped) {
            unsigned addresses[count];
            impl::word<8> words[count];
            // For a plain layout this cancels, and leaves one address for all the reads.
            OPUS_UNROLL for (index_t i = 0; i < count; ++i) {
                addresses[i] = reinterpret_cast<__UINTPTR_TYPE__>(ptr) + (offsets[i] - Shifts::of(i));
            }
            impl::transposed_reads<bits, Shifts, 0, count>(words, addresses);
            __builtin_memcpy(parts, words, sizeof(words));
        }
#endif
    }
};

template <typename T> OPUS_INLINE OPUS_D smem<T> make_smem(T* pointer) { return {pointer}; }

}  // namespace opus
