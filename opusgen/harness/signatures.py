"""Checks a launch's arguments against the types of the kernel's parameters, which its metadata does not record.

Full debug information changes the code and slows a build by a third, so the code that runs never has it added.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from elftools.dwarf.die import DIE

from opusgen.cache import digest, remember
from opusgen.errors import OpusgenError
from opusgen.harness.bundle import reading
from opusgen.harness.code_object import CodeObject
from opusgen.harness.compiler import Build
from opusgen.model import Arch, Model
from opusgen.model.resolve.foreign_types import NUMPY_FORMATS

_ANYTHING = "bytes"
_PROBE = "opusgen_probe"
_DEBUG_FLAGS = ("-g", "-fstandalone-debug", "-w")
_DW_ATE_FLOAT = 4
_BASE_TYPE_ABBREVIATION = b"\x24\x00"
_RECORDS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")
_POINTERS = ("DW_TAG_pointer_type", "DW_TAG_reference_type", "DW_TAG_rvalue_reference_type")
_LONGEST_ARRAY = 4096
_NO_TYPE = re.compile(r"\b(?:const|volatile|__restrict(?:__)?|opus::|std::)(?:\b|(?<=:))")
_SPELLINGS = {
    **dict.fromkeys(("void", "char", "unsigned char", "uint8_t", "u8_t"), _ANYTHING),
    **dict.fromkeys(("int", "unsigned"), "int32"),
    **dict.fromkeys(("long", "unsigned long", "size_t"), "int64"),
    **{f"{sign}int{bits}_t": f"int{bits}" for sign in ("", "u") for bits in (16, 32, 64)},
    "bool": "int8",
}
# HIP's numbers are classes around an integer, or around a union with one.
_HIP_CLASSES = {
    **dict.fromkeys(("__half", "__half_raw", "__half2", "__half2_raw"), "float16"),
    **dict.fromkeys(("hip_bfloat16", "__hip_bfloat16", "__hip_bfloat16_raw", "__hip_bfloat162"), "bfloat16"),
    **{
        f"__hip_fp8_{layout}{suffix}": f"{stem}_{flavour}"
        for layout, stem in (("e4m3", "fp8"), ("e5m2", "bf8"))
        for suffix, flavour in (("", "ocp"), ("_fnuz", "fnuz"))
    },
}


class Given(NamedTuple):
    """A scalar, or the pointer to an array, at `offset` in one argument."""

    offset: int
    dtype: np.dtype[Any]
    is_array: bool
    name: str


class Slot(NamedTuple):
    """A number at `offset` in a parameter, or a pointer to any of `numbers`. A number is named as NumPy names it."""

    offset: int
    numbers: tuple[str, ...]
    is_pointer: bool


Signature = list[list[Slot]]
Classes = dict[str, str]
"""The number that a class stands for, by the class's name."""


class Signatures:
    """The parameter types of one module's kernels: from its source if it has one, else from its debug information."""

    def __init__(self, code: CodeObject, model: Model, arch: Arch, build: Build | None) -> None:
        self._code, self._model, self._arch, self._build = code, model, arch, build
        self._known: dict[str, Signature] = {}
        self._plain = cache(self._from_text)

    def check(self, symbol: str, cxx_name: str, arguments: list[list[Given]]) -> None:
        """Refuse the first argument whose type is not its parameter's. Where no type is known, all pass."""
        if symbol not in self._known:
            # Reading the text costs nothing. It can be misled, so it only ever lets arguments pass.
            plain = self._plain(cxx_name)
            if len(plain) == len(arguments) and not any(self._objections(plain, arguments)):
                return
            self._known[symbol] = self._from_compiler(symbol, cxx_name)
        if len(self._known[symbol]) == len(arguments):
            for given, wanted in self._objections(self._known[symbol], arguments):
                found = f"an array of {given.dtype}" if given.is_array else f"of type {given.dtype}"
                as_bytes = "x.view(np.uint8)" if given.is_array else "x.tobytes()"
                if _is_unpacked(given):
                    raise OpusgenError(
                        f"{given.name} is {found}, which has one value in each byte, but opus packs such values; "
                        f"pack them into uint8, lowest bits first, or pass {as_bytes} if {cxx_name} reads one a byte"
                    )
                raise OpusgenError(
                    f"{given.name} is {found}, but {cxx_name} takes {wanted} there; "
                    f"convert it, or pass its bytes as {as_bytes}"
                )

    def _objections(self, signature: Signature, arguments: list[list[Given]]) -> Iterator[tuple[Given, str]]:
        for slots, argument in zip(signature, arguments, strict=True):
            for given in chain.from_iterable(map(_fields, argument)):
                # Several slots share an offset in a union. None has it in padding, or inside a wider number.
                here = [slot for slot in slots if slot.offset == given.offset]
                if here and not any(self._fits(given, slot) for slot in here):
                    wanted = " or ".join(self._formats.get(number, number) for number in here[0].numbers)
                    yield given, f"a pointer to {wanted}" if here[0].is_pointer else wanted

    def _fits(self, given: Given, slot: Slot) -> bool:
        if given.dtype.type is np.void or (given.dtype == np.uint8 and given.is_array == slot.is_pointer):
            return True
        if given.is_array != slot.is_pointer:
            # An address may be held as an integer on either side.
            return slot.numbers == ("int64",) if given.is_array else self._holds("int64", given.dtype)
        if _is_unpacked(given):
            return _ANYTHING in slot.numbers
        return any(self._holds(number, given.dtype) for number in slot.numbers)

    def _holds(self, number: str, dtype: np.dtype[Any]) -> bool:
        if dtype.kind == "c":
            dtype = np.finfo(dtype).dtype
        if number in self._formats:
            return dtype.name == self._formats[number] or (dtype.kind in "iu" and dtype.itemsize == 1)
        name = f"int{8 * dtype.itemsize}" if dtype.kind in "iu" or dtype.itemsize == 1 else dtype.name
        # NumPy itself has no bfloat16, and in clang 19 it is an unsigned short.
        is_bf16_code = (number, dtype.name) in (("bfloat16", "uint16"), ("int16", "bfloat16"))
        return number in (name, _ANYTHING) or is_bf16_code

    @cached_property
    def _formats(self) -> dict[str, str]:
        """NumPy's name for each float of one byte, as this arch means it."""
        floats = {name: each.on(self._arch) for name, each in self._model.dtypes.items() if each.is_float}
        return {name: each.numpy_name for name, each in floats.items() if each.bits == 8 and each.numpy_name}

    @cached_property
    def _classes(self) -> Classes:
        return {self._model.dtypes[name].cxx: name for name in self._formats} | _HIP_CLASSES

    @cached_property
    def _spellings(self) -> dict[str, str]:
        spellings: dict[str, str] = {}
        for dtype in self._model.dtypes.values():
            number = dtype.numpy_name if dtype.is_float and dtype.bits > 8 else f"int{max(dtype.bits, 8)}"
            names = (dtype.cxx, *dtype.spellings[:1])
            spellings |= dict.fromkeys(names, dtype.name if dtype.name in self._formats else str(number))
        return spellings | _SPELLINGS

    @cached_property
    def _text(self) -> str:
        with suppress(OSError):
            return re.sub(r"//.*", "", self._build.job.source.read_text(errors="replace")) if self._build else ""
        return ""

    def _from_text(self, cxx_name: str) -> Signature:
        """The signature, if the source has it once and spells it with numbers, their vectors and pointers to those."""
        name = cxx_name.partition("<")[0].rpartition("::")[2]
        found = re.findall(rf"{re.escape(name)}(?<!\w{re.escape(name)})\s*\((?:([^(){{}}]*)\)\s*\{{)?", self._text)
        signature = []
        for declaration in found[0].split(",") if len(found) == 1 else ():
            words = _NO_TYPE.sub(" ", declaration).replace("*", " * ").split()[:-1]
            is_pointer = words[-1:] == ["*"]
            spelling = " ".join(words[:-1] if is_pointer else words)
            number = self._spellings.get(re.sub(r"x\d+_t$", "_t", spelling) if is_pointer else spelling)
            if not number:
                return []
            signature.append([Slot(0, (number,), is_pointer)])
        return signature

    def _from_compiler(self, symbol: str, cxx_name: str) -> Signature:
        if not self._build:
            return _from_debug_information(self._code, symbol, self._classes)
        # A variable that points to the kernel has its type, and needs no function's body to be compiled.
        kernel = cxx_name.replace("(anonymous namespace)::", "")
        probe = f"__attribute__((device, used)) decltype(&{kernel}) {_PROBE};"
        with suppress(OpusgenError):
            quick = self._build.variant([*_DEBUG_FLAGS, "-Xclang", "-skip-function-bodies"], probe)
            return _from_debug_information(CodeObject(quick), _PROBE, self._classes)
        with suppress(OpusgenError):  # no expression names an overload, or a template of a lambda
            return _from_debug_information(CodeObject(self._build.variant(_DEBUG_FLAGS)), symbol, self._classes)
        return []


def _fields(given: Given) -> Iterator[Given]:
    """The numbers in a structured type. All of an array's lie behind its one pointer."""
    if given.dtype.subdtype:
        element = given.dtype.base
        for index in range(1 if given.is_array else min(given.dtype.itemsize // element.itemsize, _LONGEST_ARRAY)):
            yield from _fields(given._replace(offset=given.offset + index * element.itemsize, dtype=element))
    elif given.dtype.fields:
        for name, (dtype, place, *_) in given.dtype.fields.items():
            offset = given.offset + (0 if given.is_array else place)
            yield from _fields(Given(offset, dtype, given.is_array, f"{given.name}['{name}']"))
    else:
        yield given


def _is_unpacked(given: Given) -> bool:
    """Whether it is an array of values narrower than a byte, to each of which ml_dtypes gives a whole one."""
    return given.is_array and given.dtype.name in NUMPY_FORMATS and NUMPY_FORMATS[given.dtype.name].bits < 8


def _from_debug_information(code: CodeObject, symbol: str, classes: Classes) -> Signature:
    def read() -> tuple[Signature, list[Path]]:
        for unit in code.elf.get_dwarf_info().iter_CUs():
            for entry in unit.iter_DIEs():
                is_named = symbol.encode() == _attribute(entry, "linkage_name", _attribute(entry, "name"))
                if is_named and (entry.tag == "DW_TAG_subprogram" or symbol == _PROBE):
                    function = _type_of(_type_of(entry)) if symbol == _PROBE else entry
                    parameters = _children(function, "DW_TAG_formal_parameter")
                    return [list(_slots(_type_of(parameter), 0, classes)) for parameter in parameters], []
        return [], []

    with suppress(OpusgenError), reading(symbol):  # damaged debug information does not stop a launch
        abbreviations = code.sections.get(".debug_abbrev")
        if abbreviations and _BASE_TYPE_ABBREVIATION in abbreviations.data():  # line tables alone have no types
            return remember((digest(code.data), symbol, classes, __file__), Signature, read)
    return []


def _slots(kind: DIE | None, offset: int, classes: Classes, *, in_memory: bool = False) -> Iterator[Slot]:
    """Every number and pointer in a type. Of what lies `in_memory`, behind a pointer, only the numbers matter."""
    if kind is None:
        return
    if kind.tag in _POINTERS:
        yield Slot(offset, ("int64",), False) if in_memory else Slot(offset, _pointees(_type_of(kind), classes), True)
    elif (name := _attribute(kind, "name", b"").decode(errors="replace")) in classes:
        for place in range(0, _size(kind), 2):  # one byte, or numbers of two
            yield Slot(offset + place, (classes[name],), False)
    elif kind.tag in _RECORDS:
        if packed := classes.get(re.sub("x[24]_", "_", name)):  # as __hip_fp8x4_e4m3, which is also its integer
            yield Slot(offset, (packed,), False)
        for member in _children(kind, "DW_TAG_member", "DW_TAG_inheritance"):
            place = _attribute(member, "data_member_location")  # bit fields and static members have none
            if isinstance(place, int):
                yield from _slots(_type_of(member), offset + place, classes, in_memory=in_memory)
    elif kind.tag == "DW_TAG_array_type":
        element = _type_of(kind)
        for index in range(1 if in_memory else min(_count(kind), _LONGEST_ARRAY)):
            yield from _slots(element, offset + index * _size(element), classes, in_memory=in_memory)
    elif kind.tag == "DW_TAG_base_type":
        yield Slot(offset, (_number(kind),), False)


def _pointees(kind: DIE | None, classes: Classes) -> tuple[str, ...]:
    if kind is None or _attribute(kind, "name") in (b"char", b"unsigned char"):
        return (_ANYTHING,)
    return tuple(dict.fromkeys(slot.numbers[0] for slot in _slots(kind, 0, classes, in_memory=True))) or (_ANYTHING,)


def _number(kind: DIE) -> str:
    name, bits = _attribute(kind, "name", b""), 8 * _size(kind)
    if b"_BitInt" in name and bits == 8:
        return "bf8" if name.startswith(b"unsigned") else "fp8"
    if _attribute(kind, "encoding") == _DW_ATE_FLOAT:
        return "bfloat16" if name == b"__bf16" else f"float{bits}"
    return f"int{bits}"


def _type_of(entry: DIE | None) -> DIE | None:
    """The type of an entry, less its aliases and qualifiers, and an enum as its integer. None is void."""
    if entry is None or "DW_AT_type" not in entry.attributes:
        return None
    kind = entry.get_DIE_from_attribute("DW_AT_type")
    is_proper = kind.tag in (*_RECORDS, *_POINTERS, "DW_TAG_array_type", "DW_TAG_base_type", "DW_TAG_subroutine_type")
    return kind if is_proper else _type_of(kind)


def _size(kind: DIE | None) -> int:
    if kind is None or kind.tag in _POINTERS:
        return 8
    is_array = kind.tag == "DW_TAG_array_type"
    return int(_attribute(kind, "byte_size") or (_count(kind) * _size(_type_of(kind)) if is_array else 0))


def _count(array: DIE) -> int:
    return int(np.prod([_attribute(axis, "count", 0) for axis in _children(array, "DW_TAG_subrange_type")]))


def _children(entry: DIE | None, *tags: str) -> list[DIE]:
    return [child for child in entry.iter_children() if child.tag in tags] if entry else []


def _attribute(entry: DIE, name: str, default: object = None) -> Any:
    found = entry.attributes.get(f"DW_AT_{name}")
    return found.value if found else default
