"""`opusgen exec`: starting a program, and what each kind of HIP call costs at two sizes."""

import functools

from benchmarks.options import Options
from benchmarks.startup import OPUSGEN
from benchmarks.timing import best_cpu_ms
from opusgen.cache import store
from opusgen.harness import build_program
from opusgen.harness.runtime.library import build_library

_ARCH = "gfx950"
_PROGRAM = b"""#include <opus/hip_minimal.hpp>
#include <opus/opus.hpp>
#include <cstdlib>

__global__ void fill(int* x) { x[opus::block_id_x() * 256 + opus::thread_id_x()] = 1; }

int main(int, char** words) {
    const int count = atoi(words[2]);
    int *x, *host = (int*)calloc(1 << 20, 1);
    hipMalloc(&x, 1 << 20);
    for (int turn = 0; turn < count; ++turn) switch (words[1][0]) {
        case 'a': hipMalloc(&x, 64); break;
        case 'c': hipMemcpy(x, host, 1 << 20, hipMemcpyHostToDevice); break;
        case 'l': fill<<<1, 256>>>(x); break;
        case 'w': fill<<<1024, 256>>>(x); break;
    }
    return hipDeviceSynchronize();
}
"""
_CASES = {
    "allocation": ((), 2000),
    "copy of 1 MiB": ((), 200),
    "launch of one workgroup": ((), 100),
    "wide launch, 1024 workgroups": ((), 10),
    "wide launch, under --skip-repeats": (("--skip-repeats",), 100),
}


def main(options: Options) -> None:
    source = store("sources", _PROGRAM, ".hip")
    program = build_program(source, _ARCH, link=[str(build_library())], cxx=options.cxx).path
    timed = functools.partial(best_cpu_ms, repeats=options.repeats)
    start = [*OPUSGEN, "exec", "--arch", _ARCH]
    starts = timed({"an executable": [*start, program, "l", "1"], "a built source": [*start, source, "l", "1"]})
    for name, time in starts.items():
        print(f"opusgen exec of {name}, with one launch: {time:.0f} ms")
    for name, (flags, count) in _CASES.items():
        if options.keyword in name:
            jobs = {str(turns): [*start, *flags, str(program), name, str(turns)] for turns in (1, count, 10 * count)}
            once, some, many = timed(jobs).values()
            each = (some - once) / count, (many - once) / (10 * count)
            print(f"{name}: {each[0]:.3f} ms each of {count}, and {each[1]:.3f} of ten times as many")
