"""Finds floats that C++ converts to a number type that is an integer to it, which makes a code of their value.

Clang has no warning for a conversion to a _BitInt. Its sanitizer lists every one, so a second pass asks it for IR.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

_SANITIZER = ("-Xclang", "-fsanitize=float-cast-overflow")
_LISTING_FLAGS = ("-S", "-emit-llvm", "-g0", "-w", "-Xclang", "-disable-llvm-passes", *_SANITIZER)
_FIRST_CLANG_WITH_BF16 = 20
_LIBRARY_FILE = re.compile(r"/opus/\w+\.hpp$|^/usr/(?:include|lib)/|/lib/clang/|/include/(?:c\+\+|hip)/")
_TEXT = re.compile(r'^(@[\w.]+) = .*? c"(.*?)\\00', re.MULTILINE)
_SITE = re.compile(r"^(@[\w.]+) = .*?(@\.src[\w.]*).*?, i32 (\d+), i32 \d+ \}.*(@[\w.]+) \}", re.MULTILINE)
# Zero is its own code.
_CHECK = re.compile(r"call void @__ubsan_handle_float_cast_overflow\w*\([^@]*(@[\w.]+)[^,]*, i64 (?!0\))")
_CONSTANT = r"\b({})\s+\w+\s*=\s*-?(?=[\d.]*[1-9])(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?[fF]?\s*;"


def conversion_errors(
    read: Iterable[Path],
    flags: Sequence[str],
    clang_version: int,
    compile_with: Callable[[Sequence[str]], bytes | None],
) -> str:
    """An error, in clang's form, for each such conversion. `compile_with` builds the source again under more flags."""
    if "-w" in flags or "-Wno-float-conversion" in flags:
        return ""
    own = [file for file in read if not _LIBRARY_FILE.search(str(file)) and file.is_file()]
    texts = {str(file): file.read_text(errors="replace") for file in own}
    names = {"'_BitInt(8)'": "fp8_t", "'unsigned _BitInt(8)'": "bf8_t"}
    words = " ".join([*flags, *texts.values()])
    if clang_version < _FIRST_CLANG_WITH_BF16 and re.search(r"bf16(x\d+)?_t", words):
        names["'unsigned short'"] = "bf16_t"
    elif not re.search(r"[fb][pf]8(x\d+)?_t", words):
        return ""

    found = {}
    for file, text in texts.items():  # the sanitizer never sees the initialiser of a constant
        for line, code in enumerate(re.sub(r"//.*", "", text).split("\n"), 1):
            if constant := re.search(_CONSTANT.format("|".join(names.values())), code):
                found[file, line] = constant[1]
    for file, line, target in _conversions((compile_with(_LISTING_FLAGS) or b"").decode(errors="replace")):
        if target in names and ("_BitInt" in target or Path(file) in own):  # libraries use shorts as integers
            found[file, line] = names[target]
    return "".join(
        f"{file}:{line}: error: {name} is an integer type to C++, so this float would become a code; "
        f"write opus::cast<{name}>(x) for its value, or int(x) if an integer is meant\n"
        for (file, line), name in found.items()
    )


def _conversions(ir: str) -> Iterator[tuple[str, int, str]]:
    """The file, line and target type of each conversion of a float that may not be zero."""
    for module in ir.split("; ModuleID"):  # a program has one for each pass
        texts = dict(_TEXT.findall(module))
        reached = set(_CHECK.findall(module))
        for site, file, line, target in _SITE.findall(module):
            if site in reached:
                path = re.sub(rb"\\([0-9A-F]{2})", lambda byte: bytes([int(byte[1], 16)]), texts[file].encode())
                yield os.fsdecode(path), int(line), texts[target]
