"""Compiles and launches emitted HIP, and turns what the compiler and emulator report into Python lines."""

import dataclasses
import re
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from opusgen.cache import store
from opusgen.dsl.arguments import Parameter, pack
from opusgen.dsl.dtypes import NumberType
from opusgen.dsl.locations import KernelError
from opusgen.dsl.printer import Function, Source, write_file
from opusgen.dsl.trace import in_force
from opusgen.errors import OpusgenError
from opusgen.harness import CompileError, KernelFault, LaunchResult, Module, build
from opusgen.harness.builder import BuildOptions
from opusgen.harness.faults import Waiver
from opusgen.harness.module import Extent
from opusgen.harness.source_lines import SourceLine

PRINTOUT_BYTES = 1 << 20

_ASSERTION = re.compile(r"^static assertion failed.*?: (?:tiles(?:::\w+)?: )?(?=[a-z_]+[ :])(?!.*': )")
_TOO_MUCH_LDS = re.compile(r"local memory \((\d+)\) exceeds limit \((\d+)\) in (?:function )?'(\w+)'")


def compile_functions(
    functions: Sequence[Function], arch: str, **options: Unpack[BuildOptions]
) -> tuple[Source, Module]:
    """Write the functions as one file and build it. A compile error is raised at its Python line."""
    source = write_file(functions)
    file = _kept(source)
    try:
        return source, build(file, arch, **options)
    except CompileError as error:
        if found := _TOO_MUCH_LDS.search(error.diagnostics):
            trace = next(function.trace for function in functions if function.name == found[3])
            problem = (
                f"too much LDS: with padding and the room that exchanges between waves take, the kernel needs "
                f"{found[1]} bytes, and {trace.arch.name} has {found[2]}"
            )
            raise KernelError(problem, trace.lds[-1][1] if trace.lds else trace.source) from error
        first_error = re.split(r"(?m)^(?=\S.*\berror: )", error.diagnostics)[1:2]
        for line in re.findall(rf"(?m)^{re.escape(file)}:(\d+):\d+: ", "".join(first_error)):
            if origin := _origin(source, int(line)):
                raise KernelError(_ASSERTION.sub("", error.messages[0]), origin) from error
        raise


class BuiltKernel:
    """`source` is its HIP, and `binary` the harness's kernel, which knows its registers, LDS and assembly."""

    def __init__(
        self, function: Function, source: Source, module: Module, parameters: Sequence[tuple[Parameter, NumberType]]
    ) -> None:
        self.source = source.text
        self.binary = module.kernel(function.name)
        self.threads = function.trace.waves * function.trace.wave_size
        self._trace = function.trace
        self._written = source
        self._file = _kept(source)
        self._parameters = parameters

    def launch(self, grid: Extent, args: Sequence[object], **options: Any) -> LaunchResult:
        """Arrays are updated in place. Faults and statistics name Python lines."""
        if not isinstance(args, list | tuple) or len(args) != len(self._parameters):
            names = ", ".join(parameter.name for parameter, _ in self._parameters)
            raise OpusgenError(f"{self.binary.name} takes a list of {len(self._parameters)} arguments: {names}")
        with in_force(self._trace.model):
            pairs = zip(self._parameters, args, strict=True)
            packed = [pack(*parameter, given, self._trace.arch) for parameter, given in pairs]
        printout = np.zeros(PRINTOUT_BYTES // 4 if self._trace.printout else 1, np.uint32)
        if self._trace.printout:
            packed.append((printout, np.uint32(printout.nbytes)))
        if isinstance(waivers := options.get("waive"), list | tuple):
            options["waive"] = [written for waiver in waivers for written in self._in_written_lines(waiver)]
        try:
            result = self.binary.launch(grid, self.threads, packed, check_types=False, **options)
        except KernelFault as fault:
            raise self._in_python(fault) from None
        finally:
            _show(printout)
        if statistics := result.statistics:
            statistics.bank_conflicts = self._by_python_line(statistics.bank_conflicts)
            statistics.instructions_by_line = self._by_python_line(statistics.instructions_by_line)
        faults, waived = (tuple(map(self._in_python, found)) for found in (result.faults, result.waived))
        return dataclasses.replace(result, faults=faults, waived=waived)

    def _in_written_lines(self, text: str) -> list[str]:
        """A waiver of a line of Python stands for each line of HIP that came of it."""
        waiver, code = Waiver.parse(str(text)), self.binary.module.code
        lines = {code.source_line(address) for address in code.instructions} if waiver.place else ()
        kind = f"{waiver.kind}@" if waiver.kind else ""
        return [f"{kind}{line}" for line in lines if waiver.names(self._python_line(line))] or [text]

    def _python_line(self, line: SourceLine | None) -> SourceLine | None:
        return (_origin(self._written, line.line) if line and line.file == self._file else None) or line

    def _in_python(self, fault: KernelFault) -> KernelFault:
        def respell(found: re.Match[str]) -> str:
            return str(self._python_line(SourceLine(self._file, int(found[1]))))

        problem = re.sub(rf"{re.escape(self._file)}:(\d+)", respell, fault.problem)
        site = fault.site and fault.site._replace(source=self._python_line(fault.source))
        respelled = KernelFault(fault.kind, problem, site, fault.count)
        respelled.earlier = tuple(map(self._in_python, fault.earlier))
        return respelled

    def _by_python_line(self, counts: dict[SourceLine | None, int]) -> dict[SourceLine | None, int]:
        merged: Counter[SourceLine | None] = Counter()
        for line, count in counts.items():
            merged[self._python_line(line)] += count
        return dict(merged.most_common())


def _kept(source: Source) -> str:
    return str(store("sources", source.text.encode(), ".hip").absolute())


def _origin(source: Source, line: int) -> SourceLine | None:
    return source.origins[line - 1] if 0 < line <= len(source.origins) else None


def _show(printout: np.typing.NDArray[np.uint32]) -> None:
    text = printout[1:].tobytes().partition(b"\0")[0]
    sys.stdout.write(text.decode(errors="replace"))
    if printout[0] > len(text):
        sys.stdout.write(f"(cut short: a launch prints at most {PRINTOUT_BYTES} bytes)\n")
