"""What `opusgen exec` does once it has a program: serves its calls of HIP, and reports."""

import signal
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from opusgen.harness.runtime.launcher import Launcher
from opusgen.harness.runtime.process import Device
from opusgen.harness.runtime.server import Server


def execute(executable: str, words: Sequence[str], device: Device, library: Path, *, registers: bool) -> int:
    """Run a program, whose own name is the first of the `words`, and give the status to exit with."""
    launcher = device.launcher
    server = Server(device)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the program ends too
    try:
        status = server.run(executable, list(words), library)
    finally:
        for line in filter(None, [launcher.faults.report(registers=registers), *server.stops]):
            click.echo(line, err=True)
    for note in (*device.unnoticed.values(), *_notes(launcher, status)):
        device.say_once(note)
    if status < 0:
        status = 128 - status  # as a shell reports a signal
    return status or int(bool(launcher.faults.faults or server.stops))


def _notes(launcher: Launcher, status: int) -> Iterator[str]:
    if launcher.skipped:
        yield f"skipped {launcher.skipped:,} launches that repeated"
    if launcher.lossy:
        kernels = ", ".join(sorted(launcher.lossy))
        yield f"results differ from a GPU's, since each run of {kernels} changes its own input"
    if status < 0:
        hint = "; host code can use neither device memory nor freed memory" * (-status == signal.SIGSEGV)
        yield f"the program was ended by signal {-status} ({signal.strsignal(-status)}){hint}"
