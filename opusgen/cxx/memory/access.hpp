// Loads and stores by element offset and by layout, for any memory that can do them by byte offset.
#pragma once
#include "layout/cached.hpp"
#include "memory/tile_parts.hpp"

namespace opus::impl {

struct in_lds {};  // a base of smem

// Has a `type` only for a layout.
template <typename T, bool = is_layout<T>::value> struct if_layout {};
template <typename T> struct if_layout<T, true> {
    using type = void;
};

// For operations that move an issue as one block, and so cannot gather.
template <typename Step> OPUS_INLINE OPUS_D void require_neighbours(int step) {
    static_assert(
        !__is_empty(Step) || __is_same(Step, number<1>),
        "with vec above 1, async_load, tr_load, atomic_add and elements narrower than a byte need stride 1 on "
        "the layout's last open dimension");
    if constexpr (!__is_empty(Step))
        OPUS_ENFORCE(step == 1,
                     "with vec above 1, async_load, tr_load, atomic_add and elements narrower than a byte need stride "
                     "1 on the layout's last open dimension");
}

// An issue whose elements are not known to be neighbours. `at` counts bytes.
template <int vec, int aux, typename Step, typename Memory>
OPUS_D auto gather(const Memory& memory, offset_t at, int step, offset_t s_os) {
    using T = typename Memory::T;
    if constexpr (bits_of<T> < 8) require_neighbours<Step>(step);
    if (step == 1) return memory.template _load<vec, aux>(at, s_os);
    run_t<T, 1> elements[vec];
    OPUS_UNROLL for (int i = 0; i < vec; ++i) {
        elements[i] = memory.template _load<1, aux>(at + i * step * sizeof(T), s_os);
    }
    return impl::join_parts<run_t<T, vec>>(elements);
}
template <int vec, int aux, typename Step, typename Memory, typename Part>
OPUS_D void scatter(const Memory& memory, const Part& part, offset_t at, int step, offset_t s_os) {
    using T = typename Memory::T;
    if constexpr (bits_of<T> < 8) require_neighbours<Step>(step);
    if (step == 1) return memory.template _store<vec, Part, aux>(part, at, s_os);
    using Element = run_t<T, 1>;
    OPUS_UNROLL for (int i = 0; i < vec; ++i) {
        memory.template _store<1, Element, aux>(impl::part_of<Element>(part, i), at + i * step * sizeof(T), s_os);
    }
}

// The zeros that an issue reads if it is turned down. LLVM would move the next conversion into the issue's branch, and
// wait for each load there. It cannot if they are dwords whose value it does not see.
template <typename Part, bool tested> OPUS_INLINE OPUS_D auto blank() {
    if constexpr (tested && is_dwords<Part> && sizeof(Part) <= 64 && __builtin_popcount(sizeof(Part)) == 1) {
        word<sizeof(Part)> zeros{};
#if OPUS_DEVICE_PASS
        asm("" : "+v"(zeros));
#endif
        return zeros;
    } else {
        return Part{};
    }
}

// These two know nothing of the layout, so layouts with as many issues share them. If `tested`, only the issues that
// have `passed` are made. Expecting them to pass keeps them in line, under the EXEC mask, with no branch around each.
template <int vec, int aux, bool tested, typename Memory, int count, typename Step>
OPUS_INLINE OPUS_D auto load_issues(const Memory& memory, const places<count, Step>& all, offset_t s_os,
                                    const int* passed = nullptr) {
    using T = typename Memory::T;
    using Part = run_t<T, vec>;
    Part parts[count];
    OPUS_UNROLL for (int i = 0; i < count; ++i) {
        auto part = blank<Part, tested>();
        if (!tested || __builtin_expect(passed[i], 1)) {
            const offset_t at = all.at(i, sizeof(T)), wave_at = s_os * sizeof(T);
            using Held = decltype(part);
            if constexpr (!__is_same(Step, number<1>))
                part = __builtin_bit_cast(Held, (gather<vec, aux, Step>(memory, at, all.step, wave_at)));
            else if constexpr (count <= 2 && __is_base_of(in_lds, Memory))
                part = __builtin_bit_cast(Held, memory.template _load_summed<vec>(at + wave_at));
            else part = __builtin_bit_cast(Held, (memory.template _load<vec, aux>(at, wave_at)));
        }
        parts[i] = __builtin_bit_cast(Part, part);
    }
    return impl::join_parts<tile_of<T, vec, count>>(parts);
}

template <int vec, int aux, bool tested, typename Memory, typename Tile, int count, typename Step>
OPUS_INLINE OPUS_D void store_issues(const Memory& memory, const Tile& tile, const places<count, Step>& all,
                                     offset_t s_os, const int* passed = nullptr) {
    using T = typename Memory::T;
    using Part = run_t<T, vec>;
    const auto whole = impl::as_tile_of<Part, count>(tile);
    OPUS_UNROLL for (int i = 0; i < count; ++i) {
        const auto part = impl::part_of<Part>(whole, i);  // cut here, it takes no register before its store
        if (tested && __builtin_expect(!passed[i], 0)) continue;
        const offset_t at = all.at(i, sizeof(T)), wave_at = s_os * sizeof(T);
        if constexpr (__is_same(Step, number<1>)) memory.template _store<vec, Part, aux>(part, at, wave_at);
        else scatter<vec, aux, Step>(memory, part, at, all.step, wave_at);
    }
}

// The wave's offset that goes with a layout that counts values.
template <typename T> OPUS_INLINE constexpr offset_t in_memory_units(offset_t values) {
    if constexpr (bits_of<T> < 8) return values_to_bytes<bits_of<T>>(values);
    else return values;
}

#define OPUS_SELF static_cast<const Memory&>(*this)

// Offsets count Elements, which may be vectors; for a type narrower than a byte they count bytes. `v_os` may differ
// from lane to lane, and `s_os` must not. `aux` is the instruction's cache policy.
template <typename Memory, typename Element> struct access {
    using T = Element;
    using scalar_type = typename traits<T>::element;
    static constexpr int vector_size = traits<T>::length;
    template <int vec = 1> using vector_type = run_t<T, vec>;

    template <int vec = 1, int aux = 0>
    OPUS_INLINE OPUS_D auto load(offset_t v_os, offset_t s_os = 0, number<aux> = {}) const {
        return OPUS_SELF.template _load<vec, aux>(v_os * sizeof(T), s_os * sizeof(T));
    }

    // A scalar fills all `vec` elements.
    template <int vec = 1, typename V, int aux = 0>
    OPUS_INLINE OPUS_D void store(const V& value, offset_t v_os, offset_t s_os = 0, number<aux> = {}) const {
        static_assert(__is_same(typename traits<V>::element, scalar_type),
                      "store: the value's element type must be the memory's; cast it first");
        if constexpr (OPUS_IS(V, container)) {
            OPUS_SELF.template _store<vec, V, aux>(value, v_os * sizeof(T), s_os * sizeof(T));
        } else {
            store<vec, run_t<T, vec>, aux>(opus::make_repeated_vector<run<T, vec>::length>(value), v_os, s_os);
        }
    }

    template <int vec = 1, typename Layout, int aux = 0, typename = typename if_layout<Layout>::type>
    OPUS_D auto load(const Layout& u, offset_t s_os = 0, number<aux> = {}) const {
        if constexpr (__is_base_of(impl::counts_values, Layout)) s_os = impl::in_memory_units<T>(s_os);
        return impl::load_issues<vec, aux, false>(OPUS_SELF, impl::place_issues<vec, bits_of<T>>(u), s_os);
    }

    template <int vec = 1, typename V, typename Layout, int aux = 0, typename = typename if_layout<Layout>::type>
    OPUS_D void store(const V& value, const Layout& u, offset_t s_os = 0, number<aux> = {}) const {
        if constexpr (__is_base_of(impl::counts_values, Layout)) s_os = impl::in_memory_units<T>(s_os);
        impl::store_issues<vec, aux, false>(OPUS_SELF, value, impl::place_issues<vec, bits_of<T>>(u), s_os);
    }

    // `wanted` gets each issue's open coordinates, as numbers. An issue that it turns down reads as zeros.
    template <int vec = 1, typename Predicate, typename Layout, int aux = 0>
    OPUS_D auto load_if(const Predicate& wanted, const Layout& u, offset_t s_os = 0, number<aux> = {}) const {
        if constexpr (__is_base_of(impl::counts_values, Layout)) s_os = impl::in_memory_units<T>(s_os);
        return impl::load_issues<vec, aux, true>(OPUS_SELF, impl::place_issues<vec, bits_of<T>>(u), s_os,
                                                 predicate_for<vec, Layout>::test(wanted).passed);
    }

    template <int vec = 1, typename Predicate, typename V, typename Layout, int aux = 0>
    OPUS_D void store_if(const Predicate& wanted, const V& value, const Layout& u, offset_t s_os = 0,
                         number<aux> = {}) const {
        if constexpr (__is_base_of(impl::counts_values, Layout)) s_os = impl::in_memory_units<T>(s_os);
        impl::store_issues<vec, aux, true>(OPUS_SELF, value, impl::place_issues<vec, bits_of<T>>(u), s_os,
                                           predicate_for<vec, Layout>::test(wanted).passed);
    }
};
#undef OPUS_SELF

}  // namespace opus::impl
