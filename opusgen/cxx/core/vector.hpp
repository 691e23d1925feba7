// vector_t: clang's own vector type, which lives in registers. Packed elements get an array in its place.
#pragma once
#include "core/array.hpp"

namespace opus {
namespace impl {

template <typename T, int N> struct packed_vector : array<T, N> {
    using array<T, N>::array;
};

// Unlike vector_t, this lets T and N be deduced.
template <typename T, int N> using native_vector = T __attribute__((ext_vector_type(N)));

template <typename T, int N, bool packed = packed_width<T> != 0> struct vector_of {
    using type = native_vector<T, N>;
};
template <typename T, int N> struct vector_of<T, N, true> {
    using type = packed_vector<T, N>;
};

template <typename T, int N> struct traits<native_vector<T, N>> {
    using is = kind::vector;
    static constexpr int length = N;
    using element = T;
};
template <typename T, int N> struct traits<packed_vector<T, N>> : traits_are<kind::vector, N, T> {};

template <typename T> inline constexpr bool is_native_vector = OPUS_IS(T, vector) && !__is_class(T);
template <typename V> using if_vector = std::enable_if_t<OPUS_IS(V, vector)>;

// An array of vectors, or of arrays, seen as one row of scalars.
template <typename T, typename = typename traits<T>::is> struct flat {
    using scalar = T;
    static constexpr int length = 1;
};
template <typename T> struct flat<T, kind::vector> {
    using scalar = typename traits<T>::element;
    static constexpr int length = traits<T>::length;
};
template <typename T> struct flat<T, kind::array> {
    using scalar = typename flat<typename traits<T>::element>::scalar;
    static constexpr int length = traits<T>::length * flat<typename traits<T>::element>::length;
};

// Copies the scalars of `from` to `to`, starting at position `at`.
template <typename To, typename From> inline constexpr void copy_flat(To& to, int at, const From& from) {
    using element = typename traits<From>::element;
    OPUS_UNROLL for (int i = 0; i < traits<From>::length; ++i) {
        if constexpr (OPUS_IS(element, other) || OPUS_IS(element, tuple)) {
            to[at + i] = static_cast<element>(from[i]);
        } else {
            impl::copy_flat(to, at + i * flat<element>::length, from[i]);
        }
    }
}

template <typename V, typename A, int... I> OPUS_INLINE constexpr V elements_as(const A& from, indices<int, I...>) {
    return V{static_cast<typename traits<V>::element>(from[I])...};
}

}  // namespace impl

template <typename T, int N> using vector_t = typename impl::vector_of<__remove_cvref(T), N>::type;
template <typename T, int Length> struct vector {
    using value_type = __remove_cvref(T);
    using type = vector_t<T, Length>;
    static constexpr int N = Length;
};

// As in AMD's header, a const vector counts only behind a reference.
template <typename T> struct is_vector : bool_constant<OPUS_IS(__remove_cvref(T), vector) && !__is_const(T)> {};
template <typename T> inline constexpr bool is_vector_v = is_vector<T>::value;

template <typename Element = void, typename... T> OPUS_INLINE constexpr auto make_vector(const T&... elements) {
    using element = typename impl::element_for<Element, T...>::type;
    return vector_t<element, sizeof...(T)>{impl::as_element<element>(elements)...};
}

template <int N, typename T> OPUS_INLINE constexpr auto make_repeated_vector(const T& element) {
    if constexpr (impl::packed_width<T> != 0) {
        vector_t<T, N> repeated;
        repeated.fill(element);
        return repeated;
    } else {
        return vector_t<T, N>(element);
    }
}

template <typename T, int N> OPUS_INLINE constexpr auto make_repeated_vector(const T& element, number<N>) {
    return opus::make_repeated_vector<N>(element);
}

// No reference can bind to an element of a vector.
template <int I, typename T, int N> OPUS_INLINE constexpr auto get(const impl::native_vector<T, N>& elements) {
    static_assert(I >= 0 && I < N, "get: the index is out of range for this vector");
    return static_cast<T>(elements[I]);
}

template <typename V> OPUS_INLINE constexpr impl::if_vector<V> clear(V& elements) { elements = V{}; }
template <typename V, typename Element = typename impl::traits<V>::element, typename T = Element>
OPUS_INLINE constexpr impl::if_vector<V> fill(V& elements, const T& value) {
    elements = opus::make_repeated_vector<impl::traits<V>::length>(impl::as_element<Element>(value));
}

// Both flatten: an array of vectors gives all their scalars in order.
template <typename C> inline constexpr auto to_array(const C& container) {
    array<typename impl::flat<C>::scalar, impl::flat<C>::length> flattened;
    impl::copy_flat(flattened, 0, container);
    return flattened;
}
template <typename C> inline constexpr auto to_vector(const C& container) {
    constexpr int length = impl::flat<C>::length;
    using flattened_t = vector_t<typename impl::flat<C>::scalar, length>;
    if constexpr (__is_same(typename impl::traits<C>::element, typename impl::flat<C>::scalar)) {
        return impl::elements_as<flattened_t>(container, impl::iota<length>{});
    } else {
        flattened_t flattened{};
        impl::copy_flat(flattened, 0, container);
        return flattened;
    }
}

}  // namespace opus
