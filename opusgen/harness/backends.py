"""Decides where a launch runs: on a GPU of the kernel's arch, or in the emulator."""

import os
from contextlib import nullcontext

from opusgen.errors import OpusgenError, unknown
from opusgen.harness import gpu
from opusgen.harness.contracts import Twin
from opusgen.harness.launch import Launch, LaunchResult
from opusgen.model import Model

BACKENDS = ("auto", "emulator", "gpu")


def run_launch(launch: Launch, backend: str | None, twin: Twin | None = None) -> LaunchResult:
    """`backend`, else OPUSGEN_BACKEND, else "auto": a matching GPU, unless only the emulator can do what is asked."""
    choice = _choice(backend)
    if choice == "gpu" and launch.statistics:
        raise OpusgenError("only the emulator collects statistics, but the GPU back end was asked for")
    if choice == "gpu" and launch.cooperative:
        raise OpusgenError("only the emulator makes cooperative launches, but the GPU back end was asked for")
    needs_emulator = launch.statistics or launch.cooperative or launch.faults.keep_going or launch.max_steps is not None
    if choice == "gpu" or (choice == "auto" and not needs_emulator and launch.arch in gpu.device_archs()):
        gpu.run(launch)
        return LaunchResult("gpu")

    from opusgen import emulator  # slow to import, and of no use to a mere build

    with twin.checking(launch) if twin else nullcontext():
        statistics = emulator.emulate(launch)
    return LaunchResult("emulator", statistics, tuple(launch.faults.faults), tuple(launch.faults.waived))


def default_archs(model: Model, backend: str | None) -> list[str]:
    """What to test when no arch is named: the first-class archs and this machine's GPUs, as the back end allows."""
    choice = _choice(backend)
    present = () if choice == "emulator" else gpu.device_archs()
    names = [name for name, arch in model.archs.items() if name in present or (arch.first_class and choice != "gpu")]
    if not names:
        raise OpusgenError(f"found no GPU that the tables know: {gpu.describe_devices()}")
    return names


def _choice(backend: str | None) -> str:
    choice = backend or os.environ.get("OPUSGEN_BACKEND") or "auto"
    if choice not in BACKENDS:
        raise OpusgenError(unknown("back end", choice, BACKENDS))
    return choice
