// Rules that only a running kernel can break. A real build checks none of them; the harness checks them all.
#pragma once
#include "core/config.hpp"

// 1: a broken rule traps. 2 is the harness's: the emulator reports the rule, and can go on.
#ifndef OPUS_CHECKED
#define OPUS_CHECKED 0
#endif

// A trap whose address and text go into a section that is never loaded. The text goes through the assembler, so it may
// have none of % { | } and no double quote.
#define OPUS_NAMED_TRAP(text, ...)                    \
    asm volatile(                                     \
        ".Lopus_rule%=: s_trap 2\n"                   \
        ".pushsection .opus.rules, \"\", @progbits\n" \
        ".quad .Lopus_rule%=\n"                       \
        ".asciz \"" text                              \
        "\"\n"                                        \
        ".popsection" ::__VA_ARGS__)

// OPUS_EXPECT(holds, "function: what must hold") states a rule. Unless it is checked, `holds` is not even parsed.
#if OPUS_CHECKED && OPUS_DEVICE_PASS
// A lambda lets constexpr functions have assembly.
#define OPUS_EXPECT(holds, rule)                                                                  \
    (__builtin_expect(bool(holds), true) ? static_cast<void>(0) : []() OPUS_INLINE {              \
        OPUS_NAMED_TRAP(rule, );                                                                  \
        if (OPUS_CHECKED == 1) __builtin_trap(); /* some chips need more than that instruction */ \
    }())
#elif OPUS_CHECKED
#define OPUS_EXPECT(holds, rule) ((holds) ? static_cast<void>(0) : __builtin_trap())
#elif defined(OPUS_MARK_RULES) && OPUS_DEVICE_PASS
// The harness defines that, to learn whether a source states any rule. It adds a symbol, and no instruction.
namespace opus::impl {
OPUS_INLINE OPUS_H_D void mark_rules() { [[gnu::used]] static const char opus_has_rules = 0; }
}  // namespace opus::impl
#define OPUS_EXPECT(holds, rule) (__builtin_is_constant_evaluated() ? static_cast<void>(0) : ::opus::impl::mark_rules())
#else
#define OPUS_EXPECT(holds, rule)
#endif

// A rule whose breach traps in a real build too. `holds` is evaluated twice.
#define OPUS_ENFORCE(holds, rule)       \
    do {                                \
        OPUS_EXPECT(holds, rule);       \
        if (!(holds)) __builtin_trap(); \
    } while (false)
