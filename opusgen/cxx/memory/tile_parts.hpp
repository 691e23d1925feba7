// A tile holds all of a thread's elements of a layout, and a part those of one issue.
#pragma once
#include "memory/instructions.hpp"
#include "numbers/numbers.hpp"

namespace opus::impl {

// `vec` elements of a memory of T, which may itself be a vector.
template <typename T, int vec> struct run {
    using given = typename traits<T>::element;
    // Stand-ins for a wrong type or length keep a refusal to one error.
    using scalar = __type_pack_element<__is_arithmetic(given) || packed_width<given>, char, given>;
    static constexpr int length = vec > 0 ? vec *traits<T>::length : 1, bytes = (length * bits_of<scalar> + 7) / 8;
    using type = vector_t<scalar, length>;

    static_assert(vec > 0, "vec, the number of elements that one access moves, must be at least 1");
    static_assert(__is_same(scalar, given),
                  "a memory holds numbers or vectors of them; make it of u32_t or u8_t, and bit-cast what you move");
    static_assert(!__is_same(given, bool), "a vector of bool holds bits, not bytes; make the memory of u8_t");
    static_assert(vec == 1 || __is_same(T, given) || bits_of<T> == traits<T>::length * bits_of<given>,
                  "these elements are padded, as vectors of 3 are; use vec 1, or a memory of their scalars");
};
template <typename T, int vec> using run_t = typename run<T, vec>::type;

// Whether V can be stored as that run.
template <typename V, typename Run> struct stores {
    static constexpr bool fits = traits<V>::length == Run::length;
    static_assert(fits, "store: the value's size must be vec times that of the memory's element");
    static_assert(Run::length == 1 || Run::length * bits_of<typename Run::scalar> % 8 == 0,
                  "store: these elements end within a byte, whose other bits would be lost; store whole bytes");
};

#if OPUS_TILE_CONTAINER == 0
template <typename T, int vec, int parts>
using tile_of = vector_t<typename run<T, vec>::scalar, run<T, vec>::length * parts>;
#elif OPUS_TILE_CONTAINER == 1
template <typename T, int vec, int parts> using tile_of = array<run_t<T, vec>, parts>;
#else
#error "OPUS_TILE_CONTAINER must be 0 (one vector) or 1 (an array of vectors)"
#endif

// Whether a part is whole dwords with no padding. Moving narrow elements one by one would leave permutes in the code.
template <typename Part, int bits = traits<Part>::length * bits_of<typename traits<Part>::element>>
inline constexpr bool is_dwords = bits % 32 == 0 && bits == 8 * sizeof(Part);

template <typename Tile, int count, typename Part> OPUS_INLINE OPUS_D Tile join_parts(const Part (&parts)[count]) {
    if constexpr (__is_same(Tile, Part)) {
        return parts[0];
    } else if constexpr (sizeof(Tile) == sizeof(parts) && (OPUS_TILE_CONTAINER == 1 || is_dwords<Part>)) {
        return __builtin_bit_cast(Tile, parts);
    } else if constexpr (is_dwords<Part>) {
        Tile tile{};
        __builtin_memcpy(&tile, parts, sizeof(parts));
        return tile;
    } else {
        constexpr int length = traits<Part>::length;
        Tile tile{};
        OPUS_UNROLL for (int i = 0; i < length * count; ++i) {
            tile[i] = static_cast<typename traits<Part>::element>(parts[i / length][i % length]);
        }
        return tile;
    }
}

// What is given to a store, as one vector of Part's elements. A scalar fills it, and another element type is cast.
template <typename Part, int count, typename Given> OPUS_INLINE OPUS_D auto as_tile_of(const Given& given) {
    using scalar = typename traits<Part>::element;
    if constexpr (OPUS_IS(Given, array)) {
        return impl::as_tile_of<Part, count>(opus::to_vector(given));
    } else if constexpr (!__is_same(typename traits<Given>::element, scalar)) {
        return impl::as_tile_of<Part, count>(opus::cast<scalar>(given));
    } else if constexpr (OPUS_IS(Given, other)) {
        return opus::make_repeated_vector<traits<Part>::length * count>(given);
    } else {
        static_assert(traits<Given>::length >= traits<Part>::length * count,
                      "store: the value has fewer elements than the layout");
        return given;
    }
}

template <typename Part, typename Tile> OPUS_INLINE OPUS_D Part part_of(const Tile& tile, int which) {
    if constexpr (__is_same(Part, Tile)) {
        return tile;
    } else if constexpr (is_dwords<Part> && is_dwords<Tile> && bits_of<typename traits<Part>::element> < 32 &&
                         __builtin_popcount(sizeof(Part)) == 1 && __builtin_popcount(sizeof(Tile)) == 1) {
        // Cut as bytes, narrow elements would leave permutes in the code. A vector of 3 or 6 dwords would be padded.
        constexpr int length = sizeof(Part) / 4;
        const auto all = __builtin_bit_cast(native_vector<int, sizeof(Tile) / 4>, tile);
        native_vector<int, length> part;
        OPUS_UNROLL for (int i = 0; i < length; ++i) part[i] = all[which * length + i];
        return __builtin_bit_cast(Part, part);
    } else if constexpr (is_dwords<Part>) {
        Part part;
        __builtin_memcpy(&part, reinterpret_cast<const char*>(&tile) + which * sizeof(Part), sizeof(Part));
        return part;
    } else {
        constexpr int length = traits<Part>::length;
        Part part{};
        OPUS_UNROLL for (int i = 0; i < length; ++i) {
            part[i] = static_cast<typename traits<Part>::element>(tile[which * length + i]);
        }
        return part;
    }
}

}  // namespace opus::impl
