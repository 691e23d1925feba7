"""Finds floats that C++ converts to a number type that is an integer to it, which makes a code of their value.

Clang has no warning for a conversion to a _BitInt. Its sanitizer lists every one, so a second pass asks it for IR.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

LISTING_FLAGS = (
    *("-S", "-emit-llvm", "-g0", "-Wno-error", "-Wfloat-conversion", "-Wliteral-conversion"),
    *("-Xclang", "-disable-llvm-passes", "-Xclang", "-fsanitize=float-cast-overflow"),
)

_FIRST_CLANG_WITH_BF16 = 20
_TEXT = re.compile(r'^(@[\w.]+) = .*? c"(.*?)\\00', re.MULTILINE)
_SITE = re.compile(r"^(@[\w.]+) = .*?(@\.src[\w.]*).*?, i32 (\d+), i32 (\d+) \}.*(@[\w.]+) \}", re.MULTILINE)
# Zero is its own code.
_CHECK = re.compile(r"call void @__ubsan_handle_float_cast_overflow\w*\([^@]*(@[\w.]+)[^,]*, i64 (?!0\))")
_NAMES = {"'_BitInt(8)'": "fp8_t", "'unsigned _BitInt(8)'": "bf8_t"}
_BF16_WARNING = re.compile(r"^(.*): warning: implicit conversion .* to '[\w:]*bf16_t' \(aka 'unsigned short'\)", re.M)


def may_convert(read: Iterable[Path], flags: Sequence[str], clang_version: int) -> bool:
    """Whether the user's own files or flags name such a type, so that the second pass is worth its time."""
    if "-w" in flags or "-Wno-float-conversion" in flags:
        return False
    names = re.compile(rb"[fb][pf]8(x\d+)?_t" + rb"|bf16(x\d+)?_t" * (clang_version < _FIRST_CLANG_WITH_BF16))
    own = (file for file in read if file.parent.name != "opus" and not file.resolve().is_relative_to("/usr"))
    texts = (file.read_bytes() for file in own if file.is_file())
    return bool(names.search(repr(flags).encode())) or any(map(names.search, texts))


def conversion_errors(ir: str, warnings: str) -> str:
    """An error, in clang's form, for each such conversion in what LISTING_FLAGS made clang print."""
    found = dict.fromkeys(_BF16_WARNING.findall(warnings), "bf16_t")
    for module in ir.split("; ModuleID"):  # a program has one for each pass
        texts = dict(_TEXT.findall(module))
        reached = set(_CHECK.findall(module))
        for site, file, line, column, target in _SITE.findall(module):
            if site in reached and texts.get(target) in _NAMES:
                path = re.sub(rb"\\([0-9A-F]{2})", lambda byte: bytes([int(byte[1], 16)]), texts[file].encode())
                found[f"{path.decode(errors='replace')}:{line}:{column}"] = _NAMES[texts[target]]
    return "".join(
        f"{place}: error: {name} is an integer to C++, so this float would become a code and not a value; "
        f"write opus::cast<{name}>(x)\n"
        for place, name in found.items()
    )
