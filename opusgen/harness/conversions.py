"""Finds floats that C++ converts to a number type that is an integer to it, which makes a code of their value.

Clang has no warning for a conversion to a _BitInt. Its sanitizer lists every one, so a second pass asks it for IR.
The same IR shows codes that become floats, where the alias information of a load gives its type.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from opusgen.precompile.inputs import LIBRARY_FILE

_SANITIZER = ("-Xclang", "-fsanitize=float-cast-overflow")
_TYPED_LOADS = ("-O3", "-fstrict-aliasing", "-gline-tables-only")
_LISTING_FLAGS = ("-S", "-emit-llvm", "-w", "-Xclang", "-disable-llvm-passes", *_TYPED_LOADS, *_SANITIZER)
_FIRST_CLANG_WITH_BF16 = 20
_TEXT = re.compile(r'^(@[\w.]+) = .*? c"(.*?)\\00', re.MULTILINE)
_SITE = re.compile(r"^(@[\w.]+) = .*?(@\.src[\w.]*).*?, i32 (\d+), i32 \d+ \}.*(@[\w.]+) \}", re.MULTILINE)
# Zero is its own code.
_CHECK = re.compile(r"call void @__ubsan_handle_float_cast_overflow\w*\([^@]*(@[\w.]+)[^,]*, i64 (?!0\))")
_WIDENING = re.compile(r"= load (?:volatile )?i8, .*!tbaa (!\d+).*\n.* = [su]itofp [\w ]*i8 .*!dbg (!\d+)")
_METADATA = re.compile(r"^(!\d+) = (.*)", re.MULTILINE)
_CONSTANT = r"\b({})\s+\w+\s*=\s*-?(?=[\d.]*[1-9])(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?[fF]?\s*;"
_CODE_AS_FLOAT = (
    "fp8_t and bf8_t are integer types to C++, so this float would be a code; "
    "write opus::cast<float>(x) for the value, or int(x) if the code is meant"
)


def conversion_errors(
    read: Iterable[str],
    flags: Sequence[str],
    clang_version: int,
    compile_with: Callable[[Sequence[str]], bytes | None],
) -> str:
    """An error, in clang's form, for each such conversion. `compile_with` builds the source again under more flags."""
    if "-w" in flags or "-Wno-float-conversion" in flags:
        return ""
    own = [Path(file) for file in read if not LIBRARY_FILE.search(file) and Path(file).is_file()]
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
    modules = (compile_with(_LISTING_FLAGS) or b"").decode(errors="replace").split("; ModuleID")  # one for each pass
    for file, line, target in chain.from_iterable(map(_conversions, modules)):
        if target in names and ("_BitInt" in target or Path(file) in own):  # libraries use shorts as integers
            found[file, line] = names[target]
    errors = {
        (file, line): f"{name} is an integer type to C++, so this float would become a code; "
        f"write opus::cast<{name}>(x) for its value, or int(x) if an integer is meant"
        for (file, line), name in found.items()
    }
    for path, line in chain.from_iterable(map(_widenings, modules)):
        if path in map(Path.absolute, own):
            errors.setdefault((str(path), line), _CODE_AS_FLOAT)
    return "".join(f"{file}:{line}: error: {text}\n" for (file, line), text in errors.items())


def _conversions(module: str) -> Iterator[tuple[str, int, str]]:
    """The file, line and target type of each conversion of a float that may not be zero."""
    texts = dict(_TEXT.findall(module))
    reached = set(_CHECK.findall(module))
    for site, file, line, target in _SITE.findall(module):
        if site in reached:
            yield _unescaped(texts[file]), int(line), texts[target]


def _widenings(module: str) -> Iterator[tuple[Path, int]]:
    """The file and line of each conversion to a float of an 8-bit _BitInt that was just loaded."""
    loads = _WIDENING.findall(module)
    nodes = dict(_METADATA.findall(module)) if loads else {}

    def field(node: str, name: str) -> str:
        found = re.search(rf'\b{name}: (?:"(.*?)"|(!?\d+))', nodes.get(node, ""))
        return _unescaped(found[1] or found[2] or "") if found else ""

    for access, place in loads:
        if '"_BitInt(8)"' in nodes[nodes[access].split(", ")[1]]:  # an access is its holder's type, its own, an offset
            file = field(field(place, "scope"), "file")
            yield Path(field(file, "directory"), field(file, "filename")), int(field(place, "line"))


def _unescaped(text: str) -> str:
    return os.fsdecode(re.sub(rb"\\([0-9A-F]{2})", lambda byte: bytes([int(byte[1], 16)]), text.encode()))
