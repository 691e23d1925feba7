// smem: a workgroup's LDS.
#pragma once
#include "memory/access.hpp"
#include "memory/transposed_read.hpp"

namespace opus {

// Members whose names start with an underscore take their offsets in bytes.
template <typename Element> struct smem : impl::access<smem<Element>, __remove_cvref(Element)>, impl::in_lds {
    using T = __remove_cvref(Element);

    OPUS_INLINE OPUS_D smem(const void* pointer) : ptr(impl::lds_pointer<char>(impl::lds_address(pointer))) {}

    template <int vec = 1, int = 0> OPUS_INLINE OPUS_D auto _load(int v_os, int s_os = 0) const {
        return impl::lds_read<impl::run<T, vec>::bytes, impl::run_t<T, vec>>(ptr + v_os + s_os);
    }

    // The same, with the address summed as an integer. LLVM takes a pointer's sum apart so that reads can share its
    // terms, which only costs registers where a layout has one or two issues.
    template <int vec> OPUS_INLINE OPUS_D auto _load_summed(int offset) const {
        const auto from = impl::lds_pointer<char>(reinterpret_cast<__UINTPTR_TYPE__>(ptr) + offset);
        return impl::lds_read<impl::run<T, vec>::bytes, impl::run_t<T, vec>>(from);
    }

    template <int vec = 1, typename V, int = 0>
    OPUS_INLINE OPUS_D void _store(const V& value, int v_os, int s_os = 0) const {
        if constexpr (impl::stores<V, impl::run<T, vec>>::fits)
            impl::lds_write<impl::run<T, vec>::bytes>(ptr + v_os + s_os, value);
    }

    // Transposing reads: each lane names 8 bytes, and gets one element from each of several lanes. All lanes must be
    // active. The result is ready on return, unless OPUS_UNWAITED_TR_LOAD is defined.
    template <int vec = 1> OPUS_INLINE OPUS_D auto tr_load(int v_os) const { return _tr_load<vec>(v_os * sizeof(T)); }

    template <int vec = 1, int i_os = 0> OPUS_INLINE OPUS_D auto _tr_load(int v_os) const {
        impl::run_t<T, vec> part[1];
        impl::read_transposed<impl::run<T, vec>, impl::one_shift<i_os>>(
            part, ptr, impl::places<1, number<1>>{v_os + i_os, {}, 0}, 1);
        return part[0];
    }

    template <int vec = 1, typename Layout, typename = typename impl::if_layout<Layout>::type>
    OPUS_D auto tr_load(const Layout& u) const {
        constexpr int count = impl::issues<vec, impl::held_in<Layout>>::count, bits = impl::bits_of<T>;
        impl::run_t<T, vec> parts[count];
        impl::read_transposed<impl::run<T, vec>, impl::layout_shifts<Layout, vec, bits>>(
            parts, ptr, impl::place_issues<vec, bits>(u), sizeof(T));
        return impl::join_parts<impl::tile_of<T, vec, count>>(parts);
    }

    // A lane that `wanted` turns down gets zeros. It still takes part in the read, since other lanes get its data.
    template <int vec = 1, typename Predicate, typename Layout>
    OPUS_D auto tr_load_if(const Predicate& wanted, const Layout& u) const {
        constexpr int count = impl::issues<vec, impl::held_in<Layout>>::count, bits = impl::bits_of<T>;
        using Part = impl::run_t<T, vec>;
        const auto all = impl::place_issues<vec, bits>(u);
        impl::require_neighbours<typename impl::step_of<vec, Layout>::type>(all.step);
        const auto tests = impl::predicate_for<vec, Layout>::test(wanted);
        Part parts[count];
        opus::static_for<count>([&](auto issue) {
            constexpr int i = issue.value, shift = impl::layout_shifts<Layout, vec, bits>::of(i);
            const auto passing = __builtin_amdgcn_ballot_w64(tests.passed[i]);
            parts[i] = passing ? _tr_load<vec, shift>(all.at(i, sizeof(T)) - shift) : Part{};
            if (passing && passing != __builtin_amdgcn_ballot_w64(true)) {
                opus::s_wait_dscnt<impl::none_left<vec>>();  // even an unwaited read must land before it is overwritten
                if (!tests.passed[i]) parts[i] = Part{};
            }
        });
        return impl::join_parts<impl::tile_of<T, vec, count>>(parts);
    }

    OPUS_LDS_ADDR char* ptr;
};

template <typename T> OPUS_INLINE OPUS_D smem<T> make_smem(T* pointer) { return {pointer}; }

}  // namespace opus
