"""Tiny kernels, each of which should become one row's instruction."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from opusgen.emit.parts.memory import LLVM_SCALARS
from opusgen.model import Model
from opusgen.model.conversions import Conversion
from opusgen.model.matrix import CType, Instruction
from opusgen.model.matrix.instruction import BUILTIN_PREFIX
from opusgen.model.memory import MemoryInstruction
from opusgen.probe.clang import KERNEL, Clang, first_error

_PRELUDE = """#define D __attribute__((device))
template <typename T, int N> using vec = T __attribute__((ext_vector_type(N)));
template <typename T> D T& at(char* p, int i) { return ((T*)(p + 65536 * i))[__builtin_amdgcn_workitem_id_x()]; }
#define out(p, ...) auto result = __VA_ARGS__; ((decltype(result)*)p)[__builtin_amdgcn_workitem_id_x()] = result
struct any { char* p; int i; template <typename T> D operator T() const { return at<T>(p, i); } };
using rsrc = __amdgpu_buffer_rsrc_t;
using lds = __attribute__((address_space(3))) void*;
#define BUFFER __builtin_amdgcn_make_buffer_rsrc(p, 0, 4096, 0), at<int>(p, 0)
D void load_to_lds(rsrc, lds, int, int, int, int, int) __asm("llvm.amdgcn.raw.ptr.buffer.load.lds");
"""
_CONSTANTS = ("part", "zero")


class Probe(NamedTuple):
    """`statement` may use `p`. One of `mnemonics` should come of it."""

    name: str
    needs: frozenset[str]
    statement: str
    mnemonics: tuple[str, ...]
    declaration: str = ""


class Outcome(NamedTuple):
    """The compiler's error or, if that is empty, the instructions that a probe became."""

    error: str
    mnemonics: Sequence[str] = ()


def call(name: str, parameters: Iterable[tuple[CType, bool]]) -> str:
    """A matrix builtin's call. Each parameter comes with whether it is a constant."""
    arguments = ("0" if constant else f"at<{_spelled(one)}>(p, {i})" for i, (one, constant) in enumerate(parameters))
    return f"out(p, {BUILTIN_PREFIX}{name}({', '.join(arguments)}))"


def _spelled(c_type: CType) -> str:
    return f"vec<{c_type.element}, {c_type.count}>" if c_type.count > 1 else c_type.element


def matrix_probe(row: Instruction, clang_version: int, mnemonics: Sequence[str]) -> Probe:
    """A call of the row's builtin, with zeros for its constants."""
    arguments = row.signature(clang_version).arguments
    statement = call(row.name, ((one.type, one.constant) for one in arguments if not one.variadic))
    return Probe(row.name, row.needs, statement, tuple(mnemonics))


def other_probes(model: Model, clang_version: int) -> Iterator[Probe]:
    """For the rows that hold in either wave size."""
    yield from (_conversion(row) for row in model.conversions.values() if (row.since or 0) <= clang_version)
    yield from map(_memory, model.memory.instructions.values())


def _conversion(row: Conversion) -> Probe:
    arguments = ("0" if role in _CONSTANTS else f"any{{p, {i}}}" for i, role in enumerate(row.call))
    return Probe(row.name, row.needs, f"out(p, {row.builtin}({', '.join(arguments)}))", (row.mnemonic,))


def _memory(row: MemoryInstruction) -> Probe:
    builtin, declaration = BUILTIN_PREFIX + row.name, ""
    if row.op == "load":
        statement = f"out(p, {builtin}(BUFFER, 0, 0))"
    elif row.op == "store":
        statement = f"{builtin}(any{{p, 1}}, BUFFER, 0, 0)"
    elif row.op == "load_to_lds":
        buffer = "__builtin_amdgcn_make_buffer_rsrc(p, 0, 4096, 0)"
        statement = f"load_to_lds({buffer}, (lds)16, {row.bytes}, at<int>(p, 0), 0, 0, 0)"
    elif row.op == "async_load_to_lds":
        statement = f"{builtin}(any{{p, 0}}, any{{p, 1}}, 0, 0)"
    else:
        scalar, size = LLVM_SCALARS[str(row.dtype)]
        operand = _spelled(CType(scalar, row.bytes // size))
        symbol = f"llvm.amdgcn.raw.ptr.buffer.atomic.{row.intrinsic}"
        declaration = f'D {operand} {row.name}({operand}, rsrc, int, int, int) __asm("{symbol}");'
        statement = f"out(p, {row.name}(at<{operand}>(p, 1), BUFFER, 0, 0))"
    return Probe(row.name, row.needs, statement, row.mnemonics, declaration)


def build_together(clang: Clang, arch: str, wave: int | None, probes: Sequence[Probe]) -> list[Outcome]:
    """One error fails them all."""
    kernels = (
        f"{one.declaration}\n{KERNEL} probe_{i}(char* p) {{ {one.statement}; }}\n" for i, one in enumerate(probes)
    )
    result = clang.compile(arch, wave, _PRELUDE + "".join(kernels))
    if result.returncode:
        return [Outcome(first_error(result))] * len(probes)
    bodies = dict(re.findall(r"^probe_(\d+):(.*?)^\.Lfunc_end", result.stdout, re.MULTILINE | re.DOTALL))
    return [
        Outcome("", re.findall(r"^\t([a-z]\w+?)(?:_e32|_e64|_sdwa)?\s", bodies[str(i)], re.M))
        for i in range(len(probes))
    ]


def build_each(clang: Clang, arch: str, wave: int | None, probes: Sequence[Probe]) -> list[Outcome]:
    """Halves them until the culprits stand alone."""
    outcomes = build_together(clang, arch, wave, probes) if probes else []
    if len(probes) < 2 or not outcomes[0].error:
        return outcomes
    half = len(probes) // 2
    return build_each(clang, arch, wave, probes[:half]) + build_each(clang, arch, wave, probes[half:])


def objection(probe: Probe, outcome: Outcome) -> str:
    """How the outcome falls short of the probe's row. Empty if it does not."""
    if outcome.error:
        return f"does not build: {outcome.error}"
    if set(probe.mnemonics) & set(outcome.mnemonics):
        return ""
    family = probe.mnemonics[0][:5] if probe.mnemonics else ""
    found = ", ".join(dict.fromkeys(name for name in outcome.mnemonics if name.startswith(family)))
    return f"becomes {found or 'other instructions'}, not {' or '.join(probe.mnemonics)}"


def all_build(clang: Clang, arch: str, wave: int | None, probes: Sequence[Probe]) -> bool:
    """Whether each probe becomes its instruction, in one run of the compiler."""
    return not any(map(objection, probes, build_together(clang, arch, wave, probes)))
