// Arithmetic on compile-time integers.
#pragma once
#include "core/traits.hpp"

namespace opus {
namespace impl {

// The value of an integer literal in any of C++'s bases, or -1 if the text is none or does not fit int.
constexpr long_index_t parse_literal(const char* text) {
    int base = 10;
    if (text[0] == '0' && text[1]) {
        const int letter = text[1] | 0x20;
        base = letter == 'x' ? 16 : letter == 'b' ? 2 : 8;
        text += base == 8 ? 1 : 2;
    }
    long_index_t value = 0;
    for (; *text; ++text) {
        if (*text == '\'') continue;
        const int digit = *text <= '9' ? *text - '0' : (*text | 0x20) - 'a' + 10;
        value = value * base + digit;
        if (digit < 0 || digit >= base || value > __INT_MAX__) return -1;
    }
    return value;
}

// True for floats that C++ takes for integers; numbers/min_max.hpp says which.
template <typename T, typename = void> inline constexpr bool adds_codes = false;

}  // namespace impl

// 3_I is number<3>{}.
template <char... Digits> OPUS_INLINE constexpr auto operator""_I() {
    if constexpr (sizeof...(Digits) == 1) {
        return number<(Digits - '0')...>{};
    } else {
        constexpr char text[] = {Digits..., '\0'};
        constexpr long_index_t value = impl::parse_literal(text);
        static_assert(value >= 0, "an _I literal must be a whole number that fits in an int");
        return number<value>{};
    }
}

#define OPUS_UNARY(op) \
    template <int X> OPUS_INLINE constexpr number<(op X)> operator op(number<X>) { return {}; }
#define OPUS_BINARY(op) \
    template <int X, int Y> OPUS_INLINE constexpr auto operator op(number<X>, number<Y>) { return number<(X op Y)>{}; }
// clang-format off
OPUS_UNARY(!) OPUS_UNARY(~) OPUS_UNARY(-) OPUS_UNARY(+)
OPUS_BINARY(*) OPUS_BINARY(/) OPUS_BINARY(%) OPUS_BINARY(+) OPUS_BINARY(-) OPUS_BINARY(<<) OPUS_BINARY(>>)
OPUS_BINARY(<) OPUS_BINARY(<=) OPUS_BINARY(>) OPUS_BINARY(>=) OPUS_BINARY(==) OPUS_BINARY(!=)
OPUS_BINARY(&) OPUS_BINARY(^) OPUS_BINARY(|) OPUS_BINARY(&&) OPUS_BINARY(||)
#undef OPUS_UNARY
#undef OPUS_BINARY

#define OPUS_FUNCTOR(name, op)                                                                                         \
    struct name {                                                                                                      \
        template <typename X, typename Y = X> OPUS_INLINE constexpr auto operator()(X left, Y right) const {           \
            static_assert(!impl::adds_codes<X> && !impl::adds_codes<Y>, #name " would work on codes; cast to fp32_t"); \
            return left op right;                                                                                      \
        }                                                                                                              \
    }
OPUS_FUNCTOR(plus, +);
OPUS_FUNCTOR(minus, -);
OPUS_FUNCTOR(multiplies, *);
OPUS_FUNCTOR(divides, /);
#undef OPUS_FUNCTOR
// clang-format on

}  // namespace opus
