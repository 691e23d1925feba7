"""The emulator's speed and memory, on the README's GEMM with every check on."""

import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np

from benchmarks.options import Options
from benchmarks.timing import best_cpu_ms, cpu_ms
from opusgen.errors import OpusgenError
from opusgen.harness import Kernel, build

_GEMM = Path(__file__).resolve().parents[1] / "examples" / "gemm.hip"
_SIZE = 1024
_TILES = (128, 64)
_TILE_K = 32
_THREADS = 256
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")


class _Problem:
    def __init__(self, kernel: Kernel, tile: int, m: int, n: int, k: int) -> None:
        random = np.random.default_rng(0)
        self.a, self.b = (random.standard_normal((rows, k)).astype(np.float16) for rows in (m, n))
        self.c = np.zeros((m, n), np.float32)
        self._kernel, self._grid = kernel, (n // tile, m // tile)

    def run(self) -> None:
        n, k = self.b.shape
        self._kernel.launch(
            self._grid, _THREADS, [self.a, self.b, self.c, np.int32(n), np.int32(k)], backend="emulator"
        )


def _against_numpy(problem: _Problem, repeats: int) -> tuple[float, float]:
    a, b = problem.a.astype(np.float32), problem.b.astype(np.float32).T
    ours, numpy = best_cpu_ms({"ours": problem.run, "NumPy": lambda: a @ b}, repeats).values()
    if not np.allclose(problem.c, a @ b, atol=1e-2):
        raise OpusgenError("the emulated GEMM differs from NumPy's")
    return ours, numpy


def _peak_mib(problem: _Problem) -> float:
    tracemalloc.start()
    problem.run()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 2**20


def _measure(repeats: int, cxx: str | None) -> None:
    kernels = {tile: build(_GEMM, "gfx950", flags=[f"-DTILE={tile}"], cxx=cxx).kernel("gemm") for tile in _TILES}
    for tile, kernel in kernels.items():
        ours, numpy = _against_numpy(_Problem(kernel, tile, _SIZE, _SIZE, _SIZE), repeats)
        print(
            f"{_SIZE}-cubed fp16 GEMM, {tile}x{tile} tiles: {ours:.0f} ms, "
            f"{ours / numpy:.1f}x one thread of NumPy's fp32 matmul ({numpy:.1f} ms)"
        )
    tile = _TILES[-1]
    small = _Problem(kernels[tile], tile, tile, tile, _TILE_K)
    print(f"One workgroup, one step of K: {min(cpu_ms(small.run) for _ in range(repeats)):.1f} ms")
    for workgroups in (256, 2560):
        peak = _peak_mib(_Problem(kernels[tile], tile, tile * workgroups // 16, tile * 16, _TILE_K))
        print(f"Peak memory beside the arguments, {workgroups} workgroups: {peak:.1f} MiB")


def main(options: Options) -> None:
    """BLAS reads its thread count once, as it loads, so the measuring is done in a new process."""
    command = [sys.executable, "-m", __name__, str(options.repeats), options.cxx or ""]
    if subprocess.run(command, env=os.environ | _ONE_THREAD, check=False).returncode:
        raise OpusgenError("the emulator's benchmark failed")


if __name__ == "__main__":
    try:
        _measure(int(sys.argv[1]), sys.argv[2] or None)
    except OpusgenError as problem:
        sys.exit(str(problem))
