// A tile holds all of a thread's elements of a layout, and a part those of one issue.
#pragma once
#include "memory/instructions.hpp"
#include "numbers/numbers.hpp"

namespace opus::impl {

#if OPUS_TILE_CONTAINER == 0
template <typename Scalar, index_t part_length, index_t parts> using tile_of = vector_t<Scalar, part_length * parts>;
#elif OPUS_TILE_CONTAINER == 1
template <typename Scalar, index_t part_length, index_t parts>
using tile_of = array<vector_t<Scalar, part_length>, parts>;
#else
#error "OPUS_TILE_CONTAINER must be 0 (one vector) or 1 (an array of vectors)"
#endif

// Whether a part is whole dwords with no padding. Moving narrow elements one by one would leave permutes in the code.
template <typename Part, index_t bits = traits<Part>::length * bits_of<typename traits<Part>::element>>
inline constexpr bool is_dwords = bits % 32 == 0 && bits == 8 * sizeof(Part);

template <typename Tile, index_t count, typename Part> OPUS_INLINE OPUS_D Tile join_parts(const Part (&parts)[count]) {
    constexpr index_t length = traits<Part>::length, dwords = sizeof(Part) / 4;
    if constexpr (__is_same(Tile, Part)) {
        return parts[0];
    } else if constexpr (sizeof(Tile) == sizeof(parts) && (OPUS_TILE_CONTAINER == 1 || is_dwords<Part>)) {
        return __builtin_bit_cast(Tile, parts);
    } else if constexpr (is_dwords<Part>) {
        Tile tile{};
        __builtin_memcpy(&tile, parts, 4 * dwords * count);
        return tile;
    } else {
        Tile tile{};
        OPUS_UNROLL for (index_t i = 0; i < length * count; ++i) {
            tile[i] = static_cast<typename traits<Part>::element>(parts[i / length][i % length]);
        }
        return tile;
    }
}

// A scalar fills every part, and a tile of another element type is cast.
template <index_t count, typename Part, typename Tile>
OPUS_INLINE OPUS_D void split_tile(const Tile& tile, Part (&parts)[count]) {
    using scalar = typename traits<Part>::element;
    constexpr index_t length = traits<Part>::length;
    if constexpr (traits<Tile>::is == kind::array) {
        impl::split_tile(opus::to_vector(tile), parts);
    } else if constexpr (!__is_same(typename traits<Tile>::element, scalar)) {
        impl::split_tile(opus::cast<scalar>(tile), parts);
    } else if constexpr (traits<Tile>::is == kind::other) {
        OPUS_UNROLL for (Part& part : parts) part = opus::make_repeated_vector<length>(tile);
    } else if constexpr (traits<Tile>::length < length * count) {
        static_assert(never<Tile>, "store: the value has fewer elements than the layout");
    } else if constexpr (is_dwords<Part>) {
        __builtin_memcpy(parts, &tile, sizeof(parts));
    } else {
        OPUS_UNROLL for (index_t i = 0; i < length * count; ++i) {
            parts[i / length][i % length] = static_cast<scalar>(tile[i]);
        }
    }
}

}  // namespace opus::impl
