"""`opusgen exec`."""

import dataclasses
import functools
import shutil
from pathlib import Path

import click

from opusgen.cli.harness_options import build_options, check_options, cxx_option, exact_option
from opusgen.cli.options import examples, idle_threads_asleep, specs_option
from opusgen.errors import OpusgenError
from opusgen.harness.builder import BuildOptions, build_program
from opusgen.harness.runtime.library import build_library
from opusgen.model import load_model

_SOURCE_SUFFIXES = (".hip", ".cu", ".cpp", ".cc", ".cxx")


@click.command(
    "exec",
    epilog=examples("exec --arch gfx950 examples/program.hip", "exec --arch gfx942 python test_kernels.py"),
    context_settings={"allow_interspersed_args": False},
)
@click.argument("program")
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[ARG]...")
@click.option("--arch", required=True, metavar="ARCH", help="The arch of the GPU that the program sees.")
@click.option("--compute-units", type=click.IntRange(1, 1024), default=32, show_default=True, help="Of that GPU.")
@click.option("--skip-repeats", is_flag=True, help="Skip a launch that repeats an earlier one, as in a benchmark.")
@build_options
@exact_option
@check_options
@cxx_option
@specs_option
def command(
    program: str,
    words: tuple[str, ...],
    arch: str,
    compute_units: int,
    skip_repeats: bool,
    macros: tuple[str, ...],
    flags: tuple[str, ...],
    wave_size: int | None,
    exact: bool,
    check: bool,
    max_steps: int | None,
    keep_going: bool,
    waive: tuple[str, ...],
    registers: bool,
    cxx: str | None,
    specs: tuple[Path, ...],
) -> None:
    """Run a HIP PROGRAM with its kernels in the emulator. A source file is built first.

    Options come before PROGRAM; all that follows it is the program's.
    """
    target = load_model(specs).arch(arch)
    flags += tuple(f"-D{macro}" for macro in macros)
    with idle_threads_asleep():
        library, built = build_library(), None
        if Path(program).suffix in _SOURCE_SUFFIXES:
            options = BuildOptions(flags=flags, wave_size=wave_size, cxx=cxx, specs=specs, for_launch=True)
            built = build_program(program, arch, link=[str(library)], **options)
            click.echo(built.warnings, err=True, nl=False)
        elif flags or wave_size:
            raise OpusgenError(f"-D, --flag and --wave-size are for a source file, and {program} is none")
        # The compiler has not had to wait for these, which need NumPy.
        from opusgen.cli.executing import execute
        from opusgen.harness import load
        from opusgen.harness.faults import FaultLog
        from opusgen.harness.runtime.launcher import Launcher
        from opusgen.harness.runtime.process import Device

    launcher = Launcher(FaultLog(waive, keep_going=keep_going), check, max_steps, skip_repeats, exact)
    device = Device(target, compute_units, functools.partial(load, arch=arch, specs=specs, cxx=cxx), launcher)
    if built:
        device = dataclasses.replace(device, twin=built.twin, hip_version=built.hip_version or device.hip_version)
    executable = str(built.path) if built else _executable(program)
    raise SystemExit(execute(executable, [program, *words], device, library, registers=registers))


def _executable(program: str) -> str:
    if found := shutil.which(program) or shutil.which(f"./{program}"):
        return found
    if not Path(program).exists():
        raise OpusgenError(f"found no program called {program}")
    way_out = (
        f"write `python {program}`" if program.endswith(".py") else f"a source ends in {', '.join(_SOURCE_SUFFIXES)}"
    )
    raise OpusgenError(f"{program} is not executable; {way_out}")
