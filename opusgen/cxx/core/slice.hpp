// Reading and writing part of a vector, an array or a tuple. Bounds are [end], [start, end] or [start, end, step].
#pragma once
#include "core/tuple_algebra.hpp"

namespace opus {
namespace impl {

constexpr bool range_fits(index_t start, index_t step, index_t count, index_t length) {
    return count == 0 ||
           (unsigned(start) < unsigned(length) && unsigned(start + (count - 1) * step) < unsigned(length));
}

// A vector or an array like C, of another length.
template <typename C, index_t N>
using resized = typename choose<traits<C>::is == kind::array, remove_cvref<array<typename traits<C>::element, N>>,
                                vector_of<typename traits<C>::element, N>>::type;

template <index_t Start, index_t Step, typename C, index_t... I>
OPUS_INLINE constexpr resized<C, sizeof...(I)> extract(const C& from, indices<index_t, I...>) {
    if constexpr (__is_class(C)) return {static_cast<typename traits<C>::element>(from[Start + I * Step])...};
    else return __builtin_shufflevector(from, from, (Start + I * Step)...);
}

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
template <typename C, typename... Bound, std::enable_if_t<(__is_empty(Bound) && ...), bool> = true>
OPUS_INLINE constexpr auto slice(const C& container, Bound...) {
    using bounds = impl::range<Bound::value...>;
    using traits = impl::traits<C>;
    if constexpr (traits::is == impl::kind::other) {
        return container;
    } else if constexpr (!impl::range_fits(bounds::start, bounds::step, bounds::count, traits::length)) {
        static_assert(impl::never<C>, "slice: the range runs past the end of the container");
    } else if constexpr (traits::is == impl::kind::tuple) {
        return impl::select<bounds::start, bounds::step>(container, impl::iota<bounds::count>{});
    } else {
        return impl::extract<bounds::start, bounds::step>(container, impl::iota<bounds::count>{});
    }
}

// With bounds known only at run time, which must span Length elements.
template <index_t Length, typename C, typename... Bound> constexpr auto slice(const C& container, Bound... bounds) {
    static_assert(Length <= impl::traits<C>::length, "slice: the range is longer than the container");
    impl::resized<C, Length> part{};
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
    static_assert(impl::range_fits(bounds::start, bounds::step, bounds::count, impl::traits<target_t>::length),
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

}  // namespace opus
