// Division by a value that is fixed for a whole launch, as a multiplication.
#pragma once
#include "core/contracts.hpp"

namespace opus {

// Make it on the host and pass it to the kernel. Exact for every 32-bit dividend and every divisor but 0.
struct mdiv {
    unsigned divisor = 0, multiplier = 0, shift = 0;

    mdiv() = default;
    // 2^32 + multiplier is the first integer above 2^(32 + shift) / divisor.
    inline constexpr mdiv(unsigned by) : divisor(by), shift(by > 1 ? 32 - __builtin_clz(by - 1) : 0) {
        if (by) multiplier = unsigned((((1ull << shift) - by) << 32) / by + 1);
    }

    constexpr unsigned get() const { return divisor; }
    constexpr unsigned div(unsigned dividend) const {
        OPUS_EXPECT(divisor != 0, "mdiv: the divisor must not be 0");
        const unsigned long long wide = dividend;  // the sum takes 33 bits
        return unsigned(((wide * multiplier >> 32) + wide) >> shift);
    }
    constexpr void divmod(unsigned dividend, unsigned& quotient, unsigned& remainder) const {
        quotient = div(dividend);
        remainder = dividend - quotient * divisor;
    }
};

}  // namespace opus
