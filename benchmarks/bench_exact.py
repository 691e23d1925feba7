"""What exact mode costs: examples/gemm.py in fp16, on an arch for each way of rounding."""

import functools

import numpy as np

from benchmarks.options import Options
from benchmarks.timing import best_cpu_ms
from examples import gemm
from opusgen import dsl

ARCHS = ("gfx908", "gfx90a", "gfx942", "gfx1100", "gfx1201")
SIZES = (256, 512)


def main(options: Options) -> None:
    print("CPU milliseconds for a checked, cubed GEMM")
    print(f"{'':16}{'fast':>8}{'exact':>8}{'ns for a product':>18}")
    for arch in (arch for arch in ARCHS if options.keyword in arch):
        built = gemm.gemm.using(dtype=dsl.fp16, result=dsl.fp16).build(arch, cxx=options.cxx)
        for size in SIZES:
            arrays = list(np.random.default_rng(0).standard_normal((3, size, size)).astype(np.float16))
            side = size // gemm.block_size(dsl.target(arch))
            launch = functools.partial(built.launch, (side, side), arrays, backend="emulator")
            launch()  # the first launch also builds the kernel's checked twin
            runs = {"fast": launch, "exact": functools.partial(launch, exact=True)}
            fast, exact = best_cpu_ms(runs, options.repeats).values()
            print(f"{arch:10}{size:6}{fast:8.0f}{exact:8.0f}{exact * 1e6 / size**3:18.1f}", flush=True)
