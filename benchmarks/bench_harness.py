"""What needs a compiler: `harness.build` against clang alone, and the commands that build and run kernels."""

import functools
import itertools
from pathlib import Path

from benchmarks.options import Options
from benchmarks.startup import OPUSGEN
from benchmarks.timing import Job, best_cpu_ms, cpu_ms
from opusgen import api
from opusgen.cache import scratch_folder
from opusgen.harness import build
from opusgen.harness.toolchain import find_toolchain

_ARCH = "gfx950"
_KERNEL_COUNTS = (1, 30, 300)


def main(options: Options) -> None:
    print(f"CPU milliseconds for {_ARCH}, the compiler's included")
    with scratch_folder() as scratch:
        for count in _KERNEL_COUNTS:
            _print_build(_source(scratch, count), count, options)
        launch: list[str | Path] = ["--grid", "1", "--block", "64", "--out", scratch, "zeros:float32:256"]
        commands: dict[str, list[str | Path]] = {
            "run": [_source(scratch, 1), *launch],
            "verify": [],
            "import": [],
            "test": ["--jobs", "1"],
        }
        for name, words in commands.items():
            if options.keyword in name:
                _print_command(name, words, scratch / f"{name}-cache", options)


def _source(folder: Path, kernels: int) -> Path:
    body = "auto g = opus::make_gmem(x); int at = 4 * opus::thread_id_x(); g.store<4>(g.load<4>(at) * {}.5f, at);"
    lines = [f"__global__ void scale{number}(float* x) {{ {body.format(number)} }}\n" for number in range(kernels)]
    path = folder / f"{kernels}.hip"
    path.write_text("".join(["#include <opus/opus.hpp>\n", *lines]))
    return path


def _print_build(source: Path, kernels: int, options: Options) -> None:
    def built(*flags: str) -> object:
        return build(source, _ARCH, flags=flags, cxx=options.cxx).kernels

    unseen = (f"-DRUN={number}" for number in itertools.count())
    compiler = [*find_toolchain(_ARCH, options.cxx).command, f"-I{api.include_dir(_ARCH)}"]
    jobs: dict[str, Job] = {
        "new": lambda: built(next(unseen)),
        "cached": functools.partial(built, "-DRUN=0"),
        "clang": [*compiler, "-x", "hip", source, "-o", source.with_suffix(".co")],
    }
    new, cached, clang = best_cpu_ms(jobs, options.repeats).values()
    print(f"harness.build of {kernels} kernel(s): {new:.0f}, {new / clang:.2f}x clang alone; {cached:.1f} when cached")


def _print_command(name: str, words: list[str | Path], cache: Path, options: Options) -> None:
    compiler = ["--cxx", options.cxx] if options.cxx else []
    command = ["env", f"OPUSGEN_CACHE={cache}", *OPUSGEN, name, "--arch", _ARCH, *compiler, *words]
    print(f"opusgen {name}: {cpu_ms(command):.0f} with an empty cache, {cpu_ms(command):.0f} the second time")
