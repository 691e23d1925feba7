"""Turns the words after `opusgen run FILE` into kernel arguments."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from opusgen.errors import OpusgenError, unknown
from opusgen.harness.arguments import MAX_STRUCT_DEPTH, Argument, Raw

_NUMPY_TYPES = ["bool", "float16", "float32", "float64", *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64))]
_TYPES = {name: np.dtype(name) for name in _NUMPY_TYPES} | {
    name: np.dtype(getattr(ml_dtypes, name)) for name in dir(ml_dtypes) if name.startswith(("bfloat", "float8"))
}
_SHORT = {"fp": "float", "bf": "bfloat", "i": "int", "u": "uint"}  # as the headers and the other commands name types
# `float` has 32 bits in a kernel and 64 in NumPy, so the nearest name would be a poor guess.
_UNSIZED = {"float": "float32", "double": "float64", "half": "float16", "int": "int32", "unsigned": "uint32"}
_MOST_RAW_BYTES = 1 << 20
_PLACED = re.compile(r"@(0|[1-9]\d{0,8}|0x[0-9a-fA-F]{1,8})=(.+)")
_ZEROS = re.compile(r"zeros:(\w+):(\d{1,18}(?:x\d{1,18})*)")


@dataclass(frozen=True)
class NamedArray:
    """`name` gives the place: arg2, or arg0_3 for a member of a struct. `file` is where it was read from."""

    name: str
    array: NDArray[Any]
    file: Path | None = None


class KernelArguments:
    """`values` is what a launch takes, and `arrays` what there is to save afterwards."""

    def __init__(self, words: Sequence[str]) -> None:
        self.arrays: list[NamedArray] = []
        self._loaded: dict[Path, NDArray[Any]] = {}
        self.values = self._members(iter(words), "arg", depth=0)

    def _members(self, words: Iterator[str], prefix: str, depth: int) -> tuple[Argument, ...]:
        if depth > MAX_STRUCT_DEPTH:
            raise OpusgenError(f"structs nest more than {MAX_STRUCT_DEPTH} deep")
        members: list[Argument] = []
        for word in words:
            if word == "}":
                if not depth:
                    raise OpusgenError("a '}' closes no struct")
                return tuple(members)
            if placed := _PLACED.fullmatch(word):
                self._place(
                    members[-1] if members else None, int(placed[1], 0), placed[2], f"{prefix}{len(members) - 1}"
                )
                continue
            name = f"{prefix}{len(members)}"
            members.append(self._members(words, f"{name}_", depth + 1) if word == "{" else self._value(word, name))
        if depth:
            raise OpusgenError("a struct lacks its '}', which must be a word of its own")
        return tuple(members)

    def _place(self, raw: Argument, offset: int, word: str, name: str) -> None:
        if not isinstance(raw, Raw):
            raise OpusgenError(f"'@{offset}={word}' must follow raw:FILE or hex:DIGITS, the bytes that it goes into")
        if offset in raw.values:
            raise OpusgenError(f"two values are placed at @{offset}")
        raw.values[offset] = self._value(word, f"{name}_{offset}")

    def _value(self, word: str, name: str) -> Argument:
        if word == "null":
            return None
        if word.startswith(("raw:", "hex:")):
            return Raw(_raw_bytes(word), {})
        if word.endswith(".npy"):
            file = Path(word).resolve()
            # A file that is named twice is one buffer, as for a kernel that works in place.
            if file not in self._loaded:
                self._loaded[file] = _load(Path(word))
            self.arrays.append(NamedArray(name, self._loaded[file], file))
        elif zeros := _ZEROS.fullmatch(word):
            self.arrays.append(NamedArray(name, _zeros(_dtype(zeros[1]), zeros[2])))
        elif word.count(":") == 1 and not word.startswith("zeros:"):
            return _scalar(*word.split(":"))
        else:
            raise OpusgenError(f"cannot read argument '{word}'; write x.npy, int32:5, zeros:float32:64x64 or null")
        return self.arrays[-1].array


def _raw_bytes(word: str) -> bytes:
    form, _, text = word.partition(":")
    if form == "raw":
        with Path(text).open("rb") as file:
            data = file.read(_MOST_RAW_BYTES + 1)
        if len(data) > _MOST_RAW_BYTES:
            raise OpusgenError(f"{text} has more than {_MOST_RAW_BYTES:,} bytes, which no kernel takes as arguments")
        return data
    try:
        return bytes.fromhex(text)
    except ValueError:
        raise OpusgenError(f"cannot read argument '{word}'; write two hexadecimal digits for each byte") from None


def _dtype(name: str) -> np.dtype[Any]:
    if name in _UNSIZED:
        raise OpusgenError(f"give the type its width: a kernel's {name} is {_UNSIZED[name]}")
    kind = name.rstrip("0123456789")
    spelled = _SHORT.get(kind, kind) + name.removeprefix(kind)
    if spelled not in _TYPES:
        raise OpusgenError(unknown("type", name, _TYPES))
    return _TYPES[spelled]


def _load(file: Path) -> NDArray[Any]:
    try:
        # Mapping the file first refuses a header that promises more than the file holds.
        array = np.lib.format.open_memmap(file, mode="r")
    except (ValueError, OverflowError, TypeError, SyntaxError, TokenError) as error:  # the header is a Python literal
        raise OpusgenError(f"{file} is not a .npy file of numbers: {error}") from None
    return np.array(array, dtype=array.dtype.newbyteorder("="), order="C")


def _zeros(dtype: np.dtype[Any], shape: str) -> NDArray[Any]:
    try:
        return np.zeros([int(size) for size in shape.split("x")], dtype)
    except (MemoryError, ValueError) as error:
        raise OpusgenError(f"cannot make an array of {shape}: {error}") from None


def _scalar(type_name: str, text: str) -> np.generic:
    dtype = _dtype(type_name)
    try:
        if dtype.kind == "b":
            return np.bool_({"0": False, "false": False, "1": True, "true": True}[text.lower()])
        number = int(text, 0) if dtype.kind in "iu" else float(text)
        with np.errstate(over="ignore"):
            value: np.generic = dtype.type(number)
        if isinstance(number, int) or np.isfinite(value) == np.isfinite(number):
            return value
    except (KeyError, ValueError, OverflowError):
        pass
    raise OpusgenError(f"'{text}' is not a value of {type_name}")
