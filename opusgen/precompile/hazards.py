"""Finds the headers whose effect clang does not carry over into a precompiled one.

It forgets which device variables host code has used, so that the host could not find them. It forgets the errors of a
`__host__ __device__` function that count only once the device calls it. It forgets some pragmas, and the time stands
still. A header that may meet any of these is left to the ordinary compile, so a false alarm only costs time.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from opusgen.precompile.inputs import LIBRARY_FILE, contents

_LINE_MARKER = re.compile(r'^# (\d+) "(.*)".*\n', re.MULTILINE)
_CHANGEABLE = re.compile(rb"__(?:BASE_FILE|DATE|TIME|TIMESTAMP)__|__has_include\w*\s*\(\s*\w|#\s*(?:embed|line)\b")
_OWN_NAME = re.compile(rb"__builtin_FILE|source_location")
_PRAGMA = re.compile(rb'(?:#[ \t]*pragma[ \t]+|_Pragma\s*\(\s*"?)(.*)')
_PASSING_PRAGMA = re.compile(rb"once|(?:no)?unroll|omp|(?:end)?region|clang loop|(?:clang|GCC) (?:diagnostic|unroll)")
_ATTRIBUTE = re.compile(r"__attribute__ ?\(\((?:[^()]|\([^()]*\))*\)\)|alignas ?\([^()]*\)")
_DEVICE_VARIABLE = re.compile(r"@(?:device|constant|managed)\b(?:(?!\boperator\b)[^;(){}=])*(?:[;={]|\( ?\*)")
_BOTH_SIDES = re.compile(r"@host\b[^;(){}]*@device\b|@device\b[^;(){}]*@host\b|\bconstexpr\b(?=[^;={}]*\()")
_DEVICE_FUNCTION = re.compile(r"(?:@device|constexpr)\b[^;(){}]*?(\w+) ?\(")
_CALL = re.compile(r"\b(?!__builtin|static_assert|(?:if|for|while|switch|return|sizeof|decltype|constexpr)\b)(\w+) ?\(")
_NOT_FOR_DEVICES = re.compile(r"\b(?:throw|try|asm|__asm__)\b")


class Survey(NamedTuple):
    """`hazard` is the first line of the main file that brings one in. `files` are named as clang names them."""

    hazard: int | None
    files: list[str]


def survey(preprocessed: str) -> Survey:
    """Look through the output of `clang -E`."""
    _, *parts = _LINE_MARKER.split(_ATTRIBUTE.sub(_shortened, preprocessed))
    pieces = list(zip(map(int, parts[0::3]), parts[1::3], parts[2::3], strict=True))
    callable_on_device = set(_DEVICE_FUNCTION.findall("".join(parts[2::3])))
    main, line_of_main = pieces[0][1], 0
    texts: dict[tuple[int, str], str] = {}
    for line, file, text in pieces:
        if file == main:
            line_of_main = line + text.count("\n")
        elif file.startswith("<"):
            line_of_main = 0  # what the command line includes
        elif not LIBRARY_FILE.search(file):
            texts[line_of_main, file] = texts.get((line_of_main, file), "") + text
    hazards = (line for (line, file), text in texts.items() if _is_hazard(file, text, callable_on_device))
    return Survey(next(hazards, None), list({file for _, file, _ in pieces if file != main and file[0] != "<"}))


def _shortened(attribute: re.Match[str]) -> str:
    return " ".join(f"@{side}" for side in re.findall(r"\b_*(host|device|constant|managed)_*\b", attribute[0]))


def _is_hazard(file: str, code: str, callable_on_device: set[str]) -> bool:
    written = contents(file)
    pragmas = _PRAGMA.findall(written)
    return bool(
        not written  # its name has escapes, or is not its own
        or _CHANGEABLE.search(written)
        or (_OWN_NAME.search(written) and not os.path.isabs(file))
        or not all(map(_PASSING_PRAGMA.match, pragmas))
        or sum(b"diagnostic push" in pragma for pragma in pragmas) != sum(b"diagnostic pop" in p for p in pragmas)
        or any("constexpr" not in _declaration(code, found) for found in _DEVICE_VARIABLE.finditer(code))
        or any(_NOT_FOR_DEVICES.search(body) or set(_CALL.findall(body)) - callable_on_device for body in _bodies(code))
    )


def _declaration(code: str, found: re.Match[str]) -> str:
    """From the end of the declaration before, to the end of what was found."""
    return code[max(code.rfind(end, 0, found.start()) for end in ";{}") + 1 : found.end()]


def _bodies(code: str) -> Iterator[str]:
    """Of the functions for both sides. A template's is checked where it is used, and so is no hazard."""
    brace = re.compile("[{};]")
    for found in _BOTH_SIDES.finditer(code):
        if re.search(
            r"\btemplate ?<(?! ?>)|\bif constexpr$|@device\b(?!.*@host).*constexpr$", _declaration(code, found)
        ):
            continue
        depth, start = 0, found.end()
        for mark in brace.finditer(code, found.end()):
            start = start if depth else mark.start()
            depth += (mark[0] == "{") - (mark[0] == "}")
            if depth <= 0:
                yield code[start : mark.end()]
                break
