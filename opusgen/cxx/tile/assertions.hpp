// Stopping a kernel that meets what it cannot handle.
#pragma once
#include "tile/elementwise.hpp"

namespace opus::tiles::detail {

template <typename X> OPUS_TILE_D bool holds_in_thread(const X& condition) {
    const auto truths = tiles::convert<bool>(condition);
    bool holds = true;
    if constexpr (is_tile<X>) {
        using G = geometry<typename X::layout>;
        OPUS_UNROLL for (int i = 0; i < X::slots; ++i) holds &= truths.values[i] || !G::holds(i);
    } else {
        holds = truths;
    }
    return holds;
}

}  // namespace opus::tiles::detail

// Traps, in every build, unless a number or each element of a tile is true. The emulator reports the message, which is
// limited as that of OPUS_EXPECT is. The line keeps the compiler from merging two assertions that say the same.
// The vote stops the whole wave at once. It also keeps assertions about one number from becoming a switch, after which
// clang 22 can lose a value on the path that passes.
#define OPUS_ASSERT(condition, message)                                             \
    do {                                                                            \
        const bool opus_fails = !::opus::tiles::detail::holds_in_thread(condition); \
        if (__builtin_expect(::opus::wave::any(opus_fails), 0)) {                   \
            if (opus_fails) OPUS_NAMED_TRAP("assertion: " message, "n"(__LINE__));  \
            __builtin_trap();                                                       \
        }                                                                           \
    } while (false)
