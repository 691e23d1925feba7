"""Decides where a launch runs: on a GPU of the kernel's arch, or in the emulator."""

import os

from opusgen.errors import OpusgenError, unknown
from opusgen.harness import gpu
from opusgen.harness.launch import Launch, LaunchResult

BACKENDS = ("auto", "emulator", "gpu")


def run_launch(launch: Launch, backend: str | None) -> LaunchResult:
    """`backend`, else OPUSGEN_BACKEND, else "auto": a matching GPU, unless only the emulator can do what is asked."""
    choice = backend or os.environ.get("OPUSGEN_BACKEND") or "auto"
    if choice not in BACKENDS:
        raise OpusgenError(unknown("back end", choice, BACKENDS))
    if choice == "gpu" and launch.statistics:
        raise OpusgenError("only the emulator collects statistics, but the GPU back end was asked for")
    needs_emulator = launch.statistics or launch.max_steps is not None
    if choice == "gpu" or (choice == "auto" and not needs_emulator and gpu.has_device(launch.arch)):
        gpu.run(launch)
        return LaunchResult("gpu")

    from opusgen.harness import emulator  # slow to import, and of no use to a mere build

    return LaunchResult("emulator", emulator.run(launch))
