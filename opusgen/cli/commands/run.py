"""`opusgen run`."""

import re
from pathlib import Path

import click

from opusgen import harness
from opusgen.cli.harness_options import backend_option, build_options, check_options, cxx_option, exact_option
from opusgen.cli.options import examples, idle_threads_asleep, specs_option
from opusgen.cli.out_option import out_folder_option
from opusgen.errors import OpusgenError
from opusgen.harness.bundle import is_compiled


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
    flags += tuple(f"-D{macro}" for macro in macros)
    with idle_threads_asleep():
        if is_compiled(source):
            if flags or wave_size:
                raise OpusgenError(f"{source} is compiled already, so -D, --flag and --wave-size cannot apply")
            module = harness.load(source, arch, kernel=name, specs=specs, cxx=cxx)
        elif arch is None:
            raise click.UsageError("Missing option '--arch', which a HIP source needs.")
        else:
            module = harness.build(
                source, arch, flags=flags, wave_size=wave_size, cxx=cxx, specs=specs, for_launch=True
            )
        from opusgen.cli.running import run_kernel  # the compiler has not had to wait for NumPy

    checks = {"check": check, "exact": exact, "max_steps": max_steps, "keep_going": keep_going, "waive": waive}
    shape = {"grid": grid, "block": block, "dynamic_lds": lds}
    run_kernel(module, name, words, out, registers, backend=backend, statistics=stats, **shape, **checks)
