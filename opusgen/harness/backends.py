"""Decides where a launch runs: on a GPU of the kernel's arch, or in the emulator."""

import os
from contextlib import nullcontext

from opusgen.errors import OpusgenError, unknown
from opusgen.harness import gpu
from opusgen.harness.contracts import Twin
from opusgen.harness.launch import Launch, LaunchResult
from opusgen.harness.options import BACKENDS, Checks
from opusgen.model import Model

_NEED_EMULATOR = ("statistics", "cooperative", "keep_going")


def runs_on_gpu(arch: str, device: int | None, backend: str | None, checks: Checks) -> bool:
    """`backend`, else OPUSGEN_BACKEND, else "auto": a GPU, unless only the emulator can do what is asked.

    That is the `device` that holds the tensors, whatever its arch, or else one of the kernel's arch.
    """
    choice = _choice(backend)
    if choice == "emulator":
        return False
    if choice == "gpu":
        if checks.get("statistics"):
            raise OpusgenError("only the emulator collects statistics, but the GPU back end was asked for")
        if checks.get("cooperative"):
            raise OpusgenError("only the emulator makes cooperative launches, but the GPU back end was asked for")
        return True
    if checks and (any(map(checks.get, _NEED_EMULATOR)) or checks.get("max_steps") is not None):
        return False
    return device is not None or arch in gpu.device_archs()


def require_gpu(arch: str, device: int | None, backend: str | None) -> None:
    """Refuse to time what would run in the emulator."""
    if not runs_on_gpu(arch, device, backend, {}):
        reason = "the emulator was asked for" if _choice(backend) == "emulator" else gpu.describe_devices()
        raise OpusgenError(
            f"time needs a {arch} GPU, and {reason}. The emulator's speed says nothing of a GPU's; "
            "launch with statistics=True to count instructions and bytes"
        )


def emulate(launch: Launch, twin: Twin | None) -> LaunchResult:
    """Run a launch in the emulator, after the `twin` that checks its contracts."""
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
