"""Asks a clang what it knows of AMD GPUs. No linker, no ROCm and no generated header take part."""

import functools
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import CompletedProcess
from typing import NamedTuple

from opusgen.errors import OpusgenError
from opusgen.harness.toolchain import OLDEST_CLANG, find_toolchain, identify, locate_compiler
from opusgen.harness.tools import installed, run_tool, search_folders, tool_output
from opusgen.model import Model
from opusgen.model.matrix import CType
from opusgen.model.matrix.instruction import BUILTIN_PREFIX

KERNEL = 'extern "C" __attribute__((global)) void'

_TRIPLE = "amdgcn-amd-amdhsa"
_DEVICE_ONLY = ("-x", "hip", "--offload-device-only", "-nogpulib", "-nogpuinc", "-std=c++17", "-O1", "-S")
_MATRIX_BUILTIN = re.compile(r"(mfma|smfmac|wmma|swmmac)_")
_NO_SUCH_INSTRUCTION = re.compile(r"not supported on this GPU|invalid instruction|requires wavesize")


class Prototype(NamedTuple):
    """A builtin's type. An argument passed through `...` is not listed."""

    result: CType
    parameters: tuple[CType, ...]

    def __str__(self) -> str:
        return f"{self.result} ({', '.join(map(str, self.parameters))})"


class Clang:
    """A compiler to ask: its `program`, its major `version` and its `targets`."""

    def __init__(self, cxx: str | None, model: Model) -> None:
        """`cxx`, or else the one that the harness would take. A hipcc stands for the clang that it runs."""
        arch = min(model.archs.values(), key=lambda arch: (not arch.first_class, arch.since_clang)).name
        cxx = cxx or os.environ.get("OPUSGEN_CXX") or str(find_toolchain(arch).program)
        found = identify(locate_compiler(cxx, search_folders()), arch)
        if found.clang_version < OLDEST_CLANG:
            raise OpusgenError(f"{found.program} is no clang {OLDEST_CLANG} or later; name one with --cxx")
        self.program = str(found.clang if found.is_hipcc else found.program)
        self.version, self._model = found.clang_version, model
        self._plain = [self.program, f"--target={_TRIPLE}", "-nogpulib"]
        listing = run_tool([*self._plain, "--print-supported-cpus"])
        self.targets: list[str] = re.findall(r"^\s+(gfx[0-9a-z-]+)$", listing.stdout + listing.stderr, re.MULTILINE)
        if not self.targets:
            raise OpusgenError(f"{self.program} was built without the AMDGPU target; name another with --cxx")

    def first_version(self, has: Callable[["Clang"], bool]) -> tuple[int, bool]:
        """The oldest installed version that `has` something, and whether the one before it could not be asked."""
        since = min([self.version, *(version for version, older in self._older.items() if has(older))])
        return since, since > OLDEST_CLANG and since - 1 not in self._older

    @functools.cached_property
    def _older(self) -> dict[int, "Clang"]:
        found = []
        for program in installed("clang++", search_folders()):
            with suppress(OpusgenError):  # too old, or not for AMD GPUs
                found.append(Clang(str(program), self._model))
        return {one.version: one for one in found if one.version < self.version}

    @functools.cached_property
    def builtins(self) -> list[str]:
        """Every AMDGPU builtin, less its prefix. No option lists them, but a precompiled header names them all."""
        with tempfile.TemporaryDirectory() as folder:
            source, header = Path(folder, "empty.hpp"), Path(folder, "empty.pch")
            source.touch()
            tool_output([*self._plain, "-x", "c++-header", source, "-o", header])
            found = re.findall(rf"{BUILTIN_PREFIX}(\w+)\0".encode(), header.read_bytes())
        if not found:
            raise OpusgenError(f"could not list the builtins of {self.program}; name another compiler with --cxx")
        return sorted({name.decode() for name in found})

    @functools.cached_property
    def matrix_builtins(self) -> dict[str, Prototype]:
        """Each one's type, read from a dump of the syntax tree."""
        uses = "".join(f"{BUILTIN_PREFIX}{name};\n" for name in self.builtins if _MATRIX_BUILTIN.match(name))
        options = ["-x", "c++", "-fsyntax-only", "-ferror-limit=0", "-fno-color-diagnostics", "-Xclang", "-ast-dump"]
        dump = run_tool([*self._plain, *options, "-"], stdin=f"void f() {{\n{uses}}}").stdout
        declared = re.findall(rf"FunctionDecl .* implicit (?:used )?{BUILTIN_PREFIX}(\w+) '([^']*)'", dump)
        return {name: _prototype(text) for name, text in declared}

    def compile(self, arch: str, wave: int | None, source: str) -> CompletedProcess[str]:
        """To assembly, on standard output."""
        target = [f"--offload-arch={arch}", *["-mcode-object-version=6"] * arch.endswith("-generic")]
        target += {None: [], 32: ["-mno-wavefrontsize64"], 64: ["-mwavefrontsize64"]}[wave]
        command = [self.program, *_DEVICE_ONLY, *target, "-fno-crash-diagnostics", "-o", "-", "-"]
        # Many a probe crashes the back end, and the names in its stack trace take seconds to find.
        return run_tool(command, stdin=source, env={"LLVM_DISABLE_SYMBOLIZATION": "1"})

    @functools.cache  # noqa: B019 - a command has one compiler, which lives as long as it does
    def offered(self, arch: str) -> dict[int, frozenset[str]]:
        """By wave size, the default first: the builtins that the front end accepts. The back end may still not."""
        tests = (f'#if __has_builtin({BUILTIN_PREFIX}{name})\nasm("; has {name}");\n#endif\n' for name in self.builtins)
        source = f"{KERNEL} k() {{\n{''.join(tests)}}}"
        found: dict[int, frozenset[str]] = {}
        for wave in (None, 32, 64):
            if wave not in found:
                result = self.compile(arch, wave, source)
                if size := re.search(r"\.wavefront_size: *(\d+)", result.stdout):
                    found.setdefault(int(size[1]), frozenset(re.findall(r"; has (\w+)", result.stdout)))
                elif wave is None:
                    raise OpusgenError(f"{self.program} builds no empty kernel for {arch}: {first_error(result)}")
        return found

    def lds_bytes(self, arch: str) -> int | None:
        """The limit that it names when a kernel asks for far too much."""
        source = f"{KERNEL} k(int i) {{ __attribute__((shared)) volatile char all[1 << 26]; all[i] = 1; }}"
        limit = re.search(r"exceeds limit \((\d+)\)", self.compile(arch, None, source).stderr)
        return int(limit[1]) if limit else None

    def immediates(self, arch: str, lines: Sequence[str]) -> dict[str, int | None]:
        """The low 16 bits of each line's encoding, or None where it does not assemble."""
        result, errors = self._assemble(arch, lines)
        found = re.findall(r"encoding: \[(\w+),(\w+)", result.stdout)
        values = (int(low, 16) | int(high, 16) << 8 for low, high in found)
        return {line: None if number in errors else next(values) for number, line in enumerate(lines, 1)}

    def known_mnemonics(self, arch: str, mnemonics: Iterable[str]) -> set[str]:
        """Those that the assembler has for this arch, whatever operands they need."""
        lines = sorted(set(mnemonics))
        _, errors = self._assemble(arch, lines)
        return {line for number, line in enumerate(lines, 1) if not _NO_SUCH_INSTRUCTION.search(errors.get(number, ""))}

    def _assemble(self, arch: str, lines: Sequence[str]) -> tuple[CompletedProcess[str], dict[int, str]]:
        options = ["-cc1as", "-triple", _TRIPLE, "-target-cpu", arch, "-filetype", "asm", "-show-encoding", "-"]
        result = run_tool([self.program, *options], stdin="".join(f"{line}\n" for line in lines))
        errors = {int(line): text for line, text in re.findall(r"^<stdin>:(\d+):\d+: error: (.*)", result.stderr, re.M)}
        if result.returncode and not errors:
            raise OpusgenError(f"{self.program} cannot assemble for {arch}: {first_error(result)}")
        return result, errors


def first_error(result: CompletedProcess[str]) -> str:
    """Why a run of the compiler failed, in a line."""
    errors = re.findall(r"(?:error|ERROR): (.*)", result.stderr)
    if errors and "Cannot select" in errors[0]:  # what follows is a dump of LLVM's graph
        return "the back end has no instruction for it"
    return str(errors[0]) if errors else f"exit status {result.returncode}"


def _prototype(text: str) -> Prototype:
    """Clang prints a vector's attribute before or behind its element, and a result's behind the parameters."""
    text = re.sub(r"__attribute__\(\(__vector_size__\((\d+) \* sizeof\([\w ]+\)\)\)\) ([\w ]*\w)", r"\2 x\1", text)
    text = re.sub(r" __attribute__\(\(ext_vector_type\((\d+)\)\)\)", r" x\1", text)
    result, parameters, rest = re.split(r"[()]", text.replace(" noexcept", ""))[:3]
    return Prototype(_c_type(result + rest), tuple(_c_type(one) for one in parameters.split(",") if "..." not in one))


def _c_type(text: str) -> CType:
    element, _, count = " ".join(text.split()).partition(" x")
    return CType(element, int(count or 1))
