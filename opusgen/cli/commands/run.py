"""`opusgen run`."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from opusgen.cli.harness_options import backend_option, build_options, check_options, cxx_option, exact_option
from opusgen.cli.kernel_arguments import KernelArguments
from opusgen.cli.options import examples, specs_option
from opusgen.cli.out_option import out_folder_option
from opusgen.emit.output import replace_files
from opusgen.errors import OpusgenError
from opusgen.harness import Kernel, Module, Statistics, build
from opusgen.harness.faults import KernelFault, report
from opusgen.harness.loader import is_compiled, load


def _extent(_context: click.Context, _option: click.Parameter, text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\d{1,10}([,x]\d{1,10}){0,2}", text):
        raise click.BadParameter("write one to three numbers, as in 256 or 4,2")
    return tuple(map(int, re.split("[,x]", text)))


@click.command("run", epilog=examples("run scale.hip --arch gfx950 --grid 1 --block 64 x.npy float32:2"))
@click.argument("source", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("words", nargs=-1, metavar="[ARGUMENT]...")
@click.option("--arch", metavar="ARCH", help="The arch to build for, or whose code to take from a bundle.")
@click.option("--kernel", "name", metavar="NAME", help="The entry point.  [default: the only one]")
@click.option("--grid", required=True, metavar="X[,Y[,Z]]", callback=_extent, help="Workgroups.")
@click.option("--block", required=True, metavar="X[,Y[,Z]]", callback=_extent, help="Threads in a workgroup.")
@click.option("--lds", type=click.IntRange(min=0), default=0, metavar="BYTES", help="Dynamic LDS.")
@out_folder_option("Where the arrays are saved afterwards.", "results")
@build_options
@click.option("--stats", is_flag=True, help="Report instructions, bytes moved and LDS bank conflicts.")
@exact_option
@check_options
@backend_option
@cxx_option
@specs_option
def command(
    source: Path,
    words: tuple[str, ...],
    arch: str | None,
    name: str | None,
    grid: tuple[int, ...],
    block: tuple[int, ...],
    lds: int,
    out: Path,
    macros: tuple[str, ...],
    flags: tuple[str, ...],
    wave_size: int | None,
    stats: bool,
    exact: bool,
    check: bool,
    max_steps: int | None,
    keep_going: bool,
    waive: tuple[str, ...],
    registers: bool,
    backend: str | None,
    cxx: str | None,
    specs: tuple[Path, ...],
) -> None:
    """Launch one kernel of SOURCE, and save its arrays.

    SOURCE is HIP, assembly, a code object, an offload bundle, or a program or library that holds one.

    \b
    An ARGUMENT is one of:
      x.npy                 an array; the file is only read
      zeros:float32:64x64   a new array
      int32:5  float32:0.5  a scalar, with a type of NumPy or ml_dtypes
      null                  a null pointer
      { x.npy int32:5 }     a struct
      raw:args.bin  hex:ff  bytes; as the only argument, those of all parameters
      @8=x.npy  @16=i32:5   an array or a scalar, placed in the bytes before it
    """
    arguments = KernelArguments(words)
    targets = {out / f"{named.name}.npy": named for named in arguments.arrays}
    inputs = [named.file for named in arguments.arrays if named.file]
    for target in targets:
        if target.exists() and any(map(target.samefile, inputs)):
            raise OpusgenError(f"saving would overwrite the input {target}; choose another folder with --out")

    flags += tuple(f"-D{macro}" for macro in macros)
    if is_compiled(source):
        if flags or wave_size:
            raise OpusgenError(f"{source} is compiled already, so -D, --flag and --wave-size cannot apply")
        module = load(source, arch, kernel=name, specs=specs, cxx=cxx)
    elif arch is None:
        raise click.UsageError("Missing option '--arch', which a HIP source needs.")
    else:
        module = build(source, arch, flags=flags, wave_size=wave_size, cxx=cxx, specs=specs, for_launch=True)
    click.echo(module.warnings, err=True, nl=False)
    kernel = _only_kernel(module) if name is None else module.kernel(name)
    try:
        result = kernel.launch(
            grid,
            block,
            arguments.values,
            dynamic_lds=lds,
            backend=backend,
            check=check,
            exact=exact,
            statistics=stats,
            max_steps=max_steps,
            keep_going=keep_going,
            waive=waive,
        )
    except KernelFault as fault:
        raise OpusgenError(report([*fault.earlier, fault], [], counts=keep_going, registers=registers)) from None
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
