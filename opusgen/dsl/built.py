"""Compiles and launches emitted HIP, and turns what the compiler and emulator report into Python lines."""

import dataclasses
import re
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any, Unpack, cast

import numpy as np
from numpy.typing import NDArray

from opusgen.cache import store
from opusgen.dsl.arguments import Parameter
from opusgen.dsl.dtypes import u32
from opusgen.dsl.locations import KernelError
from opusgen.dsl.memory import Pointer
from opusgen.dsl.packing import Packer, Slot, Values, read_values
from opusgen.dsl.printer import Source
from opusgen.dsl.trace import in_force
from opusgen.harness import CompileError, KernelFault, LaunchResult, Module, build
from opusgen.harness.arguments import POINTER_BYTES
from opusgen.harness.builder import BuildOptions
from opusgen.harness.dlpack import stream_handle
from opusgen.harness.faults import Waiver
from opusgen.harness.launch import Packed
from opusgen.harness.module import Extent
from opusgen.harness.options import LAUNCH_OPTIONS, TIME_OPTIONS, Checks, refuse_unknown
from opusgen.harness.source_lines import SourceLine
from opusgen.harness.tensors import of_numpy

PRINTOUT_BYTES = 1 << 20

_PRINTOUT = Parameter("printout", Pointer, u32)

_ASSERTION = re.compile(r"^static assertion failed.*?: (?:tiles(?:::\w+)?: )?(?=[a-z_]+[ :])(?!.*': )")
_TOO_MUCH_LDS = re.compile(r"local memory \((\d+)\) exceeds limit \((\d+)\) in (?:function )?'(\w+)'")


def compile_source(source: Source, arch: str, **options: Unpack[BuildOptions]) -> Module:
    """Build a file for one of its archs. A compile error is raised at its Python line."""
    file = _kept(source)
    try:
        return build(file, arch, **options)
    except CompileError as error:
        if found := _TOO_MUCH_LDS.search(error.diagnostics):
            kernel = next(kernel for kernel in source.kernels if kernel.first.name == found[3])
            trace = next((each for each in kernel.functions if each.trace.arch.name == arch), kernel.first).trace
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

    def __init__(self, source: Source, module: Module) -> None:
        function = source.kernels[0].first
        trace = function.trace
        self.source = source.text
        self.binary = module.kernel(function.name)
        self.threads = trace.waves * trace.wave_size
        self.trace = trace
        self._written = source
        self._file = _kept(source)
        self._parameters = [each.parameter for each in function.parameters]
        with in_force(trace.model):
            slots = [Slot(each.parameter, each.dtype, trace.arch, each.access.writes) for each in function.parameters]
            slots += [Slot(_PRINTOUT, u32, trace.arch, written=True)] * bool(trace.printout)
        self._packer = Packer(slots, self.binary.info.metadata)

    def launch(self, grid: Extent, args: Sequence[object], *, stream: object = None, **options: Any) -> LaunchResult:
        """Arrays and DLPack tensors are updated in place. Options are those of the harness's `launch`.

        Faults and statistics name Python lines.
        """
        handle = stream_handle(stream)
        return self.launch_values(grid, read_values(self.binary.name, self._parameters, args, handle), handle, options)

    def time(self, grid: Extent, args: Sequence[object], *, stream: object = None, **options: Any) -> float:
        """The milliseconds that a launch takes on a GPU. Options are those of the harness's `time`."""
        handle = stream_handle(stream)
        return self.time_values(grid, read_values(self.binary.name, self._parameters, args, handle), handle, options)

    def launch_values(self, grid: Extent, values: Values, stream: int | None, options: dict[str, Any]) -> LaunchResult:
        """`launch`, once the arguments have been read."""
        refuse_unknown(options, LAUNCH_OPTIONS, "launch")
        shape = self.binary.shape(grid, self.threads, options.pop("dynamic_lds", 0))
        backend, (packed, printout) = options.pop("backend", None), self._pack(values)
        if isinstance(waivers := options.get("waive"), (list, tuple)):
            options["waive"] = [written for waiver in waivers for written in self._in_written_lines(waiver)]
        try:
            result = self.binary.launch_packed(shape, packed, stream, backend, cast("Checks", options))
        except KernelFault as fault:
            raise self._in_python(fault) from None
        finally:
            if printout is not None:
                _show(printout)
        if result.backend == "gpu":
            return result
        if statistics := result.statistics:
            statistics.bank_conflicts = self._by_python_line(statistics.bank_conflicts)
            statistics.instructions_by_line = self._by_python_line(statistics.instructions_by_line)
        faults, waived = (tuple(map(self._in_python, found)) for found in (result.faults, result.waived))
        return dataclasses.replace(result, faults=faults, waived=waived)

    def time_values(self, grid: Extent, values: Values, stream: int | None, options: dict[str, Any]) -> float:
        """`time`, once the arguments have been read."""
        refuse_unknown(options, TIME_OPTIONS, "time")
        shape = self.binary.shape(grid, self.threads, options.pop("dynamic_lds", 0))
        backend = options.pop("backend", None)
        return self.binary.time_packed(shape, self._pack(values)[0], stream, backend, **options)

    def _pack(self, values: Values) -> tuple[Packed, NDArray[np.uint32] | None]:
        """The arguments, and the buffer that follows them if the kernel prints."""
        if not self.trace.printout:
            return self._packer.pack(values), None
        printout = np.zeros(PRINTOUT_BYTES // 4, np.uint32)
        packed = self._packer.pack(Values([*values.tensors, of_numpy(printout)], values.numbers))
        size = packed.places[-1][0] + POINTER_BYTES
        with_size = packed.values[:size] + np.uint32(printout.nbytes).tobytes() + packed.values[size + 4 :]
        return packed._replace(values=with_size), printout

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


def _show(printout: NDArray[np.uint32]) -> None:
    text = printout[1:].tobytes().partition(b"\0")[0]
    sys.stdout.write(text.decode(errors="replace"))
    if printout[0] > len(text):
        sys.stdout.write(f"(cut short: a launch prints at most {PRINTOUT_BYTES} bytes)\n")
