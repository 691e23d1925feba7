// Stopping a kernel that meets what it cannot handle.
#pragma once
#include "tile/elementwise.hpp"

namespace opus::tiles::detail {

template <typename X> OPUS_TILE_D bool holds_in_thread(const X& condition) {
    const auto truths = tiles::convert<bool>(condition);
    if constexpr (is_tile<X>) {
        bool all = true;
        OPUS_UNROLL for (int i = 0; i < X::slots; ++i) all &=
            truths.values[i] || !geometry<typename X::layout>::holds(i);
        return all;
    } else {
        return truths;
    }
}

}  // namespace opus::tiles::detail

// Traps, in every build, unless a number or each element of a tile is true. The emulator reports the message, which is
// limited as that of OPUS_EXPECT is. The line keeps the compiler from merging two assertions that say the same.
#define OPUS_ASSERT(condition, message)                                                \
    do {                                                                               \
        if (__builtin_expect(!::opus::tiles::detail::holds_in_thread(condition), 0)) { \
            OPUS_NAMED_TRAP("assertion: " message, "n"(__LINE__));                     \
            __builtin_trap();                                                          \
        }                                                                              \
    } while (false)
