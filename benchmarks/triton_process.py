"""Reaches Triton in a process of its own, so that it may be installed for another interpreter."""

import os
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from opusgen.cache import scratch_folder
from opusgen.errors import OpusgenError
from opusgen.harness import Kernel, LaunchResult, load
from opusgen.harness.module import Extent

_KERNELS = Path(__file__).with_name("triton_kernels.py")


class TritonKernel(NamedTuple):
    """Triton leaves the workgroup's size and its LDS to the launch."""

    binary: Kernel
    waves: int
    lds_bytes: int

    def launch(self, grid: Extent, *arguments: Any) -> LaunchResult:
        """In the emulator, with statistics. Triton appends two pointers to scratch memory, which these do not use."""
        given = [np.int32(each) if isinstance(each, int) else each for each in arguments] + [None, None]
        threads = self.waves * self.binary.wave_size
        return self.binary.launch(grid, threads, given, dynamic_lds=self.lds_bytes, statistics=True, check=False)


def triton_version(python: str) -> str | None:
    """If that interpreter has no Triton, this says so in one line and gives None."""
    try:
        return _output([python, "-c", "import triton; print(triton.__version__)"])
    except OpusgenError:
        print(f"Skipped: {python} cannot import Triton. Install it, or name another Python with TRITON= or --triton.")
        return None


def compile_case(python: str, name: str, arch: str) -> TritonKernel:
    """One of triton_kernels.CASES."""
    with scratch_folder() as scratch:
        file = scratch / "kernel.hsaco"
        figures = _output([python, str(_KERNELS), name, arch, str(file)], TRITON_CACHE_DIR=str(scratch))
        return TritonKernel(load(file.read_bytes()).kernels[0], *map(int, figures.split()))


def recompile_ms(python: str, name: str, arch: str) -> float:
    """The CPU time in which a running Triton compiles one of triton_kernels.CASES anew."""
    with scratch_folder() as scratch:
        return float(_output([python, str(_KERNELS), name, arch], TRITON_CACHE_DIR=str(scratch)))


def _output(command: list[str], **environment: str) -> str:
    try:
        done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
    except OSError as error:
        raise OpusgenError(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        raise OpusgenError(f"Triton failed:\n{done.stderr}")
    return done.stdout.strip()
