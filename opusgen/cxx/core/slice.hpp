// Cutting and joining vectors, arrays and tuples. Bounds are [end], [start, end] or [start, end, step].
#pragma once
#include "core/tuple_algebra.hpp"

namespace opus {
namespace impl {

// A vector or an array like C, of another length.
template <typename C, int N> struct resized {
    using type = vector_t<typename traits<C>::element, N>;
};
template <typename T, int Length, int N> struct resized<array<T, Length>, N> {
    using type = array<T, N>;
};

// How many elements of a vector or an array make a dword, if it is a whole number of them; else 0.
template <typename C, int bits = bits_of<typename traits<C>::element>>
inline constexpr int elements_per_dword =
    bits < 32 && 32 % bits == 0 && sizeof(C) % 4 == 0 && sizeof(C) * 8 == traits<C>::length * bits ? 32 / bits : 0;

// The start is an argument, so that one instantiation serves every position that lies alike within a dword.
template <int StartMod8, int Step, typename To, typename From, int... I>
OPUS_INLINE constexpr void insert(To& to, const From& from, int start, indices<int, I...>) {
    static_assert(sizeof...(I) <= traits<From>::length, "set_slice: the range is longer than the source");
    constexpr int per_dword = elements_per_dword<From> ? elements_per_dword<To> : 0;
    if constexpr (per_dword && Step == 1 && (StartMod8 | sizeof...(I)) % (per_dword + !per_dword) == 0) {
        // Moving narrow elements one by one would leave permutes in the code.
        auto dwords = __builtin_bit_cast(native_vector<int, sizeof(To) / 4>, to);
        impl::insert<0, 1>(dwords, __builtin_bit_cast(native_vector<int, sizeof(From) / 4>, from), start / per_dword,
                           iota<sizeof...(I) / per_dword>{});
        to = __builtin_bit_cast(To, dwords);
    } else if constexpr (OPUS_IS(From, tuple)) {
        (static_cast<void>(to[start + I * Step] = get<I>(from)), ...);
    } else {
        (static_cast<void>(to[start + I * Step] = from[I]), ...);
    }
}

// The elements at Start + I * Step, the last of which is at Last.
template <typename Progression> struct picks;
template <int Start, int Step, int... I, int Last> struct picks<progression<Start, Step, indices<int, I...>, Last>> {
    // A macro, since evaluating a call would cost a slice as much as all the rest.
#define OPUS_FITS(C) (!sizeof...(I) || ((Start | Last) >= 0 && (Start > Last ? Start : Last) < traits<C>::length))

    template <typename C> OPUS_INLINE static constexpr auto from(const C& container) {
        if constexpr (OPUS_IS(C, other)) {
            return container;
        } else if constexpr (!OPUS_FITS(C)) {
            static_assert(never<C>, "slice: the range runs past the end of the container");
        } else if constexpr (!__is_class(C)) {
            return typename resized<C, sizeof...(I)>::type(
                __builtin_shufflevector(container, container, (Start + I * Step)...));
        } else if constexpr (OPUS_IS(C, tuple)) {
            return impl::select<Start, Step>(container, indices<int, I...>{});
        } else {
            return typename resized<C, sizeof...(I)>::type{
                static_cast<typename traits<C>::element>(container[Start + I * Step])...};
        }
    }

    template <typename C, typename Source> OPUS_INLINE static constexpr void set(C& target, const Source& source) {
        static_assert(__is_same(typename traits<C>::element, typename traits<Source>::element),
                      "set_slice: source and target need the same element type");
        static_assert(OPUS_FITS(C), "set_slice: the range runs past the end of the target");
        if constexpr (OPUS_IS(C, tuple)) (static_cast<void>(get<Start + I * Step>(target) = get<I>(source)), ...);
        else impl::insert<Start % 8, Step>(target, source, Start, indices<int, I...>{});
    }
#undef OPUS_FITS
};

template <typename C, int... I> constexpr auto gather_array(const C& container, indices<int, I...>) {
    return opus::make_array(get<I>(container)...);
}

// The parts laid end to end in a vector or an array.
template <template <typename, int> class Joined, typename... Part> inline constexpr auto concat(const Part&... parts) {
    if constexpr (((OPUS_IS(Part, array) || OPUS_IS(Part, vector)) && ...)) {
        using element = typename element_for<void, typename traits<Part>::element...>::type;
        Joined<element, (traits<Part>::length + ...)> joined{};
        int filled = 0;
        const auto append = [&](const auto& part, int length) {
            OPUS_UNROLL for (int i = 0; i < length; ++i) joined[filled++] = static_cast<element>(part[i]);
        };
        (append(parts, traits<Part>::length), ...);
        return joined;
    } else {
        return impl::concat<Joined>(impl::gather_array(parts, iota<traits<Part>::length>{})...);
    }
}

template <typename V, int... I>
OPUS_INLINE constexpr auto join_halves(const V& low, const V& high, indices<int, I...>) {
    return typename resized<V, sizeof...(I)>::type(__builtin_shufflevector(low, high, I...));
}

}  // namespace impl

template <typename... Part> constexpr auto concat_array(const Part&... parts) { return impl::concat<array>(parts...); }
template <typename First, typename... Rest> constexpr auto concat_vector(const First& first, const Rest&... rest) {
    if constexpr (sizeof...(Rest) == 1 && (__is_same(First, Rest) && ...) && impl::is_native_vector<First>) {
        return impl::join_halves(first, rest..., impl::iota<2 * impl::traits<First>::length>{});
    } else {
        return impl::concat<vector_t>(first, rest...);
    }
}

// With constant bounds. A scalar is its own slice.
template <typename C, typename... Bound, typename = char[(__is_empty(Bound) && ...) ? 1 : -1]>
OPUS_INLINE constexpr auto slice(const C& container, Bound...) {
    return impl::picks<typename impl::range<Bound::value...>::type>::from(container);
}

// With bounds known only at run time, which must span Length elements.
template <int Length, typename C, typename... Bound> inline constexpr auto slice(const C& container, Bound... bounds) {
    static_assert(Length <= impl::traits<C>::length, "slice: the range is longer than the container");
    typename impl::resized<C, Length>::type part{};
    int filled = 0;
    const auto copy = [&](int i) {
        OPUS_EXPECT(filled < Length && unsigned(i) < unsigned(impl::traits<C>::length),
                    "slice: the bounds must lie within the container, and span no more than the length");
        part[filled++] = static_cast<typename impl::traits<C>::element>(container[i]);
    };
    opus::static_for(copy, static_cast<int>(bounds)...);
    return part;
}

// Writes the first elements of `source` to the given positions of `target`.
template <typename Target, typename Source, typename... Bound>
OPUS_INLINE constexpr void set_slice(Target&& target, const Source& source, Bound...) {
    impl::picks<typename impl::range<Bound::value...>::type>::set(target, source);
}

}  // namespace opus
