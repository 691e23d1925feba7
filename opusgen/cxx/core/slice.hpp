// Reading and writing part of a vector, an array or a tuple. Bounds are [end], [start, end] or [start, end, step].
#pragma once
#include "core/tuple_algebra.hpp"

namespace opus {
namespace impl {

// A macro, since evaluating a call would cost a slice as much as all the rest.
#define OPUS_RANGE_FITS(start, step, count, length)                         \
    (count == 0 || ((step > 0 ? start : start + (count - 1) * step) >= 0 && \
                    (step > 0 ? start + (count - 1) * step : start) < length))

// A vector or an array like C, of another length.
template <typename C, index_t N> struct resized {
    using type = vector_t<typename traits<C>::element, N>;
};
template <typename T, index_t Length, index_t N> struct resized<array<T, Length>, N> {
    using type = array<T, N>;
};

// The elements at Start + I * Step.
template <typename Progression> struct picks;
template <index_t Start, index_t Step, index_t... I> struct picks<progression<Start, Step, indices<index_t, I...>>> {
    template <typename C> OPUS_INLINE static constexpr auto from(const C& container) {
        if constexpr (OPUS_IS(C, other)) {
            return container;
        } else if constexpr (!OPUS_RANGE_FITS(Start, Step, index_t(sizeof...(I)), traits<C>::length)) {
            static_assert(never<C>, "slice: the range runs past the end of the container");
        } else if constexpr (!__is_class(C)) {
            return typename resized<C, sizeof...(I)>::type(
                __builtin_shufflevector(container, container, (Start + I * Step)...));
        } else if constexpr (OPUS_IS(C, tuple)) {
            return impl::select<Start, Step>(container, indices<index_t, I...>{});
        } else {
            return typename resized<C, sizeof...(I)>::type{
                static_cast<typename traits<C>::element>(container[Start + I * Step])...};
        }
    }
};

// The start is an argument, so that one instantiation serves every position.
template <typename To, typename From, index_t... I>
OPUS_INLINE constexpr void insert(To& to, const From& from, index_t start, index_t step, indices<index_t, I...>) {
    (static_cast<void>(to[start + I * step] = from[I]), ...);
}

// How many elements of a vector or an array make a dword, if it is a whole number of them; else 0.
template <typename C, int bits = bits_of<typename traits<C>::element>>
inline constexpr index_t elements_per_dword =
    bits < 32 && 32 % bits == 0 && sizeof(C) % 4 == 0 && sizeof(C) * 8 == traits<C>::length * bits ? 32 / bits : 0;

}  // namespace impl

// With constant bounds. A scalar is its own slice.
template <typename C, typename... Bound, typename = char[(__is_empty(Bound) && ...) ? 1 : -1]>
OPUS_INLINE constexpr auto slice(const C& container, Bound...) {
    return impl::picks<typename impl::range<Bound::value...>::type>::from(container);
}

// With bounds known only at run time, which must span Length elements.
template <index_t Length, typename C, typename... Bound> constexpr auto slice(const C& container, Bound... bounds) {
    static_assert(Length <= impl::traits<C>::length, "slice: the range is longer than the container");
    typename impl::resized<C, Length>::type part{};
    index_t filled = 0;
    const auto copy = [&](index_t i) {
        if (OPUS_CHECKED && (filled >= Length || unsigned(i) >= unsigned(impl::traits<C>::length))) __builtin_trap();
        part[filled++] = static_cast<typename impl::traits<C>::element>(container[i]);
    };
    opus::static_for(copy, static_cast<index_t>(bounds)...);
    return part;
}

// Writes the first elements of `source` to the given positions of `target`.
template <typename Target, typename Source, typename... Bound>
OPUS_INLINE constexpr void set_slice(Target&& target, const Source& source, Bound...) {
    using target_t = __remove_cvref(Target);
    using bounds = impl::range<Bound::value...>;
    static_assert(__is_same(typename impl::traits<target_t>::element, typename impl::traits<Source>::element),
                  "set_slice: source and target need the same element type");
    static_assert(OPUS_RANGE_FITS(bounds::start, bounds::step, bounds::count, impl::traits<target_t>::length),
                  "set_slice: the range runs past the end of the target");
    static_assert(bounds::count <= impl::traits<Source>::length, "set_slice: the range is longer than the source");
    constexpr index_t per_dword = impl::elements_per_dword<Source> ? impl::elements_per_dword<target_t> : 0;

    if constexpr (is_tuple_v<target_t> || is_tuple_v<Source>) {
        static_for<bounds::count>([&](auto i) {
            constexpr index_t position = bounds::start + i.value * bounds::step;
            if constexpr (is_tuple_v<target_t>) get<position>(target) = get<i.value>(source);
            else target[position] = get<i.value>(source);
        });
    } else if constexpr (per_dword && bounds::step == 1 &&
                         (bounds::start | bounds::count) % (per_dword + !per_dword) == 0) {
        // Moving narrow elements one by one would leave permutes in the code.
        auto dwords = __builtin_bit_cast(vector_t<int, sizeof(target_t) / 4>, target);
        impl::insert(dwords, __builtin_bit_cast(vector_t<int, sizeof(Source) / 4>, source), bounds::start / per_dword,
                     1, impl::iota<bounds::count / per_dword>{});
        target = __builtin_bit_cast(target_t, dwords);
    } else {
        impl::insert(target, source, bounds::start, bounds::step, impl::iota<bounds::count>{});
    }
}
#undef OPUS_RANGE_FITS

}  // namespace opus
