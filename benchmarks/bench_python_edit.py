"""From an edit of a Python kernel to its code object, beside Triton. Both sides are already running."""

import itertools
import os

from benchmarks.options import Options
from benchmarks.timing import cpu_ms
from benchmarks.triton_process import recompile_ms, triton_version
from examples.attention import attention
from examples.gemm import gemm
from examples.moe import moe
from opusgen import dsl

_ARCHS = ("gfx942", "gfx950")
_KERNELS = {"gemm": gemm, "moe": moe, "attention": attention.using(dim=192)}
_edits = (f"-DEDIT={os.getpid()}{number}" for number in itertools.count())


def main(options: Options) -> None:
    version = triton_version(options.triton)
    if version is None:
        return
    print(f"CPU milliseconds, ours / Triton {version}'s")
    for (name, kernel), arch in itertools.product(_KERNELS.items(), _ARCHS):
        if options.keyword in f"{name} {arch}":
            _rebuild_ms(kernel, arch, options)
            turns = range(options.repeats)
            runs = [(_rebuild_ms(kernel, arch, options), recompile_ms(options.triton, name, arch)) for _ in turns]
            ours, theirs = map(min, zip(*runs, strict=True))
            print(f"{name}, {arch}: {ours:.0f} / {theirs:.0f}, {theirs / ours:.2f}x faster")


def _rebuild_ms(kernel: dsl.Kernel, arch: str, options: Options) -> float:
    """A new macro has the kernel traced and compiled again, just as an edit does."""
    return cpu_ms(lambda: kernel.build(arch, flags=[next(_edits)], cxx=options.cxx))
