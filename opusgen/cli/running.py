"""What `opusgen run` does once it has a module: launches a kernel, saves its arrays and reports."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from opusgen.cli.kernel_arguments import KernelArguments
from opusgen.emit.output import replace_files
from opusgen.errors import OpusgenError
from opusgen.harness import Kernel, Module, Statistics
from opusgen.harness.faults import KernelFault, report


def run_kernel(
    module: Module, name: str | None, words: Sequence[str], out: Path, registers: bool, **launch: Any
) -> None:
    """`launch` has the options of `Kernel.launch`, and `words` are its arguments as the user wrote them."""
    arguments = KernelArguments(words)
    targets = {out / f"{named.name}.npy": named for named in arguments.arrays}
    inputs = [named.file for named in arguments.arrays if named.file]
    for target in targets:
        if target.exists() and any(map(target.samefile, inputs)):
            raise OpusgenError(f"saving would overwrite the input {target}; choose another folder with --out")

    click.echo(module.warnings, err=True, nl=False)
    kernel = _only_kernel(module) if name is None else module.kernel(name)
    try:
        result = kernel.launch(args=arguments.values, **launch)
    except KernelFault as fault:
        raise OpusgenError(
            report([*fault.earlier, fault], [], counts=launch["keep_going"], registers=registers)
        ) from None
    click.echo(f"{kernel.cxx_name} ran for {module.arch} on the {result.backend}: {kernel.resources}")
    replace_files(out, {target.name: _npy(named.array) for target, named in targets.items()})
    for target, named in targets.items():
        click.echo(f"{target}: {named.array.dtype} {named.array.shape}")
    if result.statistics:
        click.echo("\n".join(_statistics_lines(result.statistics)))
    if result.faults or result.waived:
        click.echo(report(result.faults, result.waived, counts=True, registers=registers), err=True)
    if result.faults:
        raise SystemExit(1)


def _only_kernel(module: Module) -> Kernel:
    if len(module.kernels) != 1:
        names = ", ".join(kernel.cxx_name for kernel in module.kernels)
        raise OpusgenError(f"choose one of {names} with --kernel" if names else "the source has no __global__ function")
    return module.kernels[0]


def _npy(array: NDArray[Any]) -> bytes:
    # The format has no names for ml_dtypes' types, so they go as raw elements, to be read back with `view`.
    is_foreign = array.dtype.type.__module__ != "numpy"
    file = io.BytesIO()
    np.save(file, array.view(f"V{array.itemsize}") if is_foreign else array)
    return file.getvalue()


def _statistics_lines(statistics: Statistics) -> Iterator[str]:
    conflicts = {str(line or "unknown line"): count for line, count in statistics.bank_conflicts.items()}
    sections = {"instructions": statistics.instructions, "bytes moved": statistics.bytes_moved}
    for title, counts in (sections | {"LDS bank conflicts": conflicts}).items():
        yield f"{title}: {sum(counts.values()):,}"
        yield from (f"{count:>14,}  {label}" for label, count in sorted(counts.items(), key=lambda item: -item[1]))
