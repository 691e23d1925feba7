// array: a fixed number of values of one type, zeroed unless given.
#pragma once
#include "core/packed.hpp"

namespace opus {

namespace impl {
// C++ would make a float the code of an fp8_t, which it takes for an integer. numbers/ defines what converts it.
template <typename Element, typename Real> constexpr Element from_real(Real value);
template <typename Element, typename T> OPUS_INLINE constexpr Element as_element(const T& value) {
    if constexpr (__is_integral(Element) && __is_floating_point(T)) return impl::from_real<Element>(value);
    else return static_cast<Element>(value);
}
template <typename Element> struct integer_argument {
    template <typename T = Element>
    constexpr integer_argument(const T& given = {}) : value(impl::as_element<Element>(given)) {}
    constexpr operator Element() const { return value; }
    Element value;
};

template <typename T, bool packed = packed_width<T> != 0> struct array_element {
    using storage = T;
    using argument = choose<__is_integral(T), integer_argument<T>, T>;
    using reference = T&;
    using const_reference = const T&;
};
template <typename T> struct array_element<T, true> {
    using storage = unsigned char;
    using argument = T;
    using reference = packed_reference<T, storage>;
    using const_reference = packed_reference<T, const storage>;
};
}  // namespace impl

template <typename T, int N> struct array {
    using value_type = __remove_cvref(T);
    using type = array<value_type, N>;
    using kept = impl::array_element<value_type>;
    using storage = typename kept::storage;
    using reference = typename kept::reference;
    using const_reference = typename kept::const_reference;
    static constexpr bool is_packed = !__is_reference(reference);
    static constexpr int nstore = is_packed ? (impl::packed_width<value_type> * N + 7) / 8 : N;

    array() = default;
    template <typename... U, typename = char[sizeof...(U) == N && __is_reference(reference) ? 1 : -1],
              typename = char[(__is_convertible(U, value_type) && ...) ? 1 : -1]>
    OPUS_INLINE constexpr array(U&&... elements) : content{impl::as_element<value_type>(elements)...} {}
    template <typename... U,
              typename = char[sizeof...(U) == N && is_packed && (__is_convertible(U, value_type) && ...) ? 1 : -1]>
    constexpr array(U&&... elements) {
        int position = 0;
        (static_cast<void>((*this)[position++] = static_cast<value_type>(elements)), ...);
    }

    OPUS_INLINE constexpr reference operator[](int position) {
        if constexpr (is_packed) return reference(content, position);
        else return content[position];
    }
    OPUS_INLINE constexpr const_reference operator[](int position) const {
        if constexpr (is_packed) return const_reference(content, position);
        else return content[position];
    }

    static constexpr int size() { return N; }
    static constexpr bool empty() { return N == 0; }
    // No template and no overload, or a vector could not be given as a braced list.
    inline constexpr void fill(const typename kept::argument& value) {
        for (int position = 0; position < N; ++position) (*this)[position] = value;
    }
    inline constexpr void clear() {
        for (storage& unit : content) unit = storage{};
    }

    storage content[nstore]{};
};

namespace impl {
template <typename T, int N> struct traits<array<T, N>> : traits_are<kind::array, N, T> {};

// The element type that make_array and make_vector give: the one asked for, else the arguments' common one.
template <typename Wanted, typename... T> struct element_for {
    using type = Wanted;
};
template <typename First, typename... Rest> struct element_for<void, First, Rest...> {
    using type =
        typename choose<(__is_same(First, Rest) && ...), remove_cvref<First>, std::common_type<First, Rest...>>::type;
};
}  // namespace impl

template <typename T> struct is_array : bool_constant<OPUS_IS(T, array)> {};
template <typename T> inline constexpr bool is_array_v = is_array<__remove_cvref(T)>::value;

template <typename Element = void, typename... T> constexpr auto make_array(T&&... elements) {
    return array<typename impl::element_for<Element, __decay(T)...>::type, sizeof...(T)>(elements...);
}

// A packed element comes back by value, any other by reference.
template <int I, typename T, int N> OPUS_INLINE constexpr decltype(auto) get(const array<T, N>& elements) {
    static_assert(I >= 0 && I < N, "get: the index is out of range for this array");
    if constexpr (array<T, N>::is_packed) return elements[I].get();
    else return (elements.content[I]);
}
template <int I, typename T, int N> OPUS_INLINE constexpr decltype(auto) get(array<T, N>& elements) {
    static_assert(I >= 0 && I < N, "get: the index is out of range for this array");
    if constexpr (array<T, N>::is_packed) return elements[I].get();
    else return (elements.content[I]);
}
template <int I, typename T, int N> OPUS_INLINE constexpr decltype(auto) get(array<T, N>&& elements) {
    return opus::get<I>(elements);
}

template <typename T, int N> inline constexpr bool operator==(const array<T, N>& left, const array<T, N>& right) {
    int same = 0;
    while (same < left.nstore && left.content[same] == right.content[same]) ++same;
    return same == left.nstore;
}

template <typename T, int N> inline constexpr void clear(array<T, N>& elements) { elements.clear(); }
template <typename T, int N, typename U = T> inline constexpr void fill(array<T, N>& elements, const U& value) {
    elements.fill(value);
}

}  // namespace opus
