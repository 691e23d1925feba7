"""`opusgen exec`."""

import dataclasses
import functools
import shutil
import signal
from collections.abc import Iterator
from pathlib import Path

import click

from opusgen.cli.harness_options import build_options, check_options, cxx_option, exact_option
from opusgen.cli.options import examples, specs_option
from opusgen.errors import OpusgenError
from opusgen.harness import build_program, load
from opusgen.harness.faults import FaultLog
from opusgen.harness.runtime.launcher import Launcher
from opusgen.harness.runtime.library import build_library
from opusgen.harness.runtime.process import Device
from opusgen.harness.runtime.server import Server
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
    launcher = Launcher(FaultLog(waive, keep_going=keep_going), check, max_steps, skip_repeats, exact)
    device = Device(target, compute_units, functools.partial(load, arch=arch, specs=specs, cxx=cxx), launcher)
    library = build_library()
    flags += tuple(f"-D{macro}" for macro in macros)
    if Path(program).suffix in _SOURCE_SUFFIXES:
        built = build_program(
            program, arch, link=[str(library)], flags=flags, wave_size=wave_size, cxx=cxx, specs=specs, for_launch=True
        )
        click.echo(built.warnings, err=True, nl=False)
        executable = str(built.path)
        device = dataclasses.replace(device, twin=built.twin, hip_version=built.hip_version or device.hip_version)
    elif flags or wave_size:
        raise OpusgenError(f"-D, --flag and --wave-size are for a source file, and {program} is none")
    else:
        executable = _executable(program)

    server = Server(device)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the program ends too
    try:
        status = server.run(executable, [program, *words], library)
    finally:
        for line in filter(None, [launcher.faults.report(registers=registers), *server.stops]):
            click.echo(line, err=True)
    for note in (*device.unnoticed.values(), *_notes(launcher, status)):
        device.say_once(note)
    if status < 0:
        status = 128 - status  # as a shell reports a signal
    raise SystemExit(status or int(bool(launcher.faults.faults or server.stops)))


def _executable(program: str) -> str:
    if found := shutil.which(program) or shutil.which(f"./{program}"):
        return found
    if not Path(program).exists():
        raise OpusgenError(f"found no program called {program}")
    way_out = (
        f"write `python {program}`" if program.endswith(".py") else f"a source ends in {', '.join(_SOURCE_SUFFIXES)}"
    )
    raise OpusgenError(f"{program} is not executable; {way_out}")


def _notes(launcher: Launcher, status: int) -> Iterator[str]:
    if launcher.skipped:
        yield f"skipped {launcher.skipped:,} launches that repeated"
    if launcher.lossy:
        kernels = ", ".join(sorted(launcher.lossy))
        yield f"results differ from a GPU's, since each run of {kernels} changes its own input"
    if status < 0:
        hint = "; host code can use neither device memory nor freed memory" * (-status == signal.SIGSEGV)
        yield f"the program was ended by signal {-status} ({signal.strsignal(-status)}){hint}"
