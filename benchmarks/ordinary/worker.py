"""Times launches with whichever opusgen comes first on the path. Each line of input asks for one, and gets a time."""

import functools
import json
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.ordinary.problems import HELD_OUT, PROFILED, Problem, Shape
from opusgen.harness import Module, build


@functools.cache
def _module(arch: str, cxx: str | None) -> Module:
    return build(Path(__file__).with_name("kernels.hip"), arch, cxx=cxx)


@functools.lru_cache(maxsize=1)
def _problem(name: str, shape: Shape) -> Problem:
    return (PROFILED | HELD_OUT)[name].make(np.random.default_rng(0), shape)


def launch_ms(arch: str, cxx: str | None, name: str, grid: int, block: int, rounds: int) -> float:
    """The CPU time of one whole launch. A block of 0 is one wave."""
    kernel = _module(arch, cxx).kernel((PROFILED | HELD_OUT)[name].kernel)
    shape = Shape(grid, block or kernel.wave_size, rounds)
    expected, inputs = _problem(name, shape)
    out = np.zeros_like(expected)
    args = [out, *(np.int32(one) if isinstance(one, int) else one for one in inputs)]
    start = time.process_time()
    kernel.launch(shape.grid, shape.block, args, backend="emulator")
    spent = time.process_time() - start
    relative, absolute = (2e-3, 1e-5) if out.dtype.kind == "f" else (0, 0)
    np.testing.assert_allclose(out, expected, relative, absolute, err_msg=name)
    return 1000 * spent


if __name__ == "__main__":
    for request in sys.stdin:
        print(launch_ms(*json.loads(request)), flush=True)
