"""The wait after an edit to a file that includes hip_runtime.h, and for a CMake target of ten such files."""

import functools
import itertools
import os
import shlex
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.options import Options
from benchmarks.small_kernels import write_small_kernels
from benchmarks.startup import OPUSGEN, compile_python
from benchmarks.timing import Command, Job, Times, best_times, times_of
from opusgen import api
from opusgen.cache import scratch_folder
from opusgen.harness import build
from opusgen.harness.rocm import find_rocm, rocm_flags
from opusgen.harness.toolchain import find_toolchain
from opusgen.harness.tools import tool_output

_ARCH = "gfx950"
_PROGRAM = Path(__file__).resolve().parents[1] / "examples" / "program.hip"
_EDITED = {"scale": "", "gelu": "", "bounded": "has a contract", "quantise": "names fp8"}
_PROJECT = """cmake_minimum_required(VERSION 3.18)
project(small CXX)
file(GLOB sources *.hip)
set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX)
add_library(small OBJECT ${sources})
target_compile_options(small PRIVATE "SHELL:${FLAGS}")
if(REFERENCE)
  target_include_directories(small PRIVATE "${REFERENCE}")
else()
  find_package(opusgen CONFIG REQUIRED)
  opusgen_add_headers(small ARCHS ${ARCH})
endif()
"""
_edits = itertools.count()


def main(options: Options) -> None:
    toolchain = find_toolchain(_ARCH, options.cxx)
    rocm = find_rocm(toolchain, [])
    if rocm is None:
        print("skipped: it needs HIP's headers; run scripts/install-hip.sh")
        return
    # Where there is no hipcc for this arch, clang gets the flags that one would give it.
    hipcc = [*toolchain.start(whole_program=True, with_rocm=True), *rocm_flags(rocm, toolchain)]
    hipcc += ["-D__OPUSGEN_WAVE_SIZE=64", "-Qunused-arguments", "-x", "hip"]
    compile_python()
    print(f"Milliseconds of CPU / of waiting for {_ARCH}, against {toolchain.name} alone")
    with scratch_folder() as scratch:
        sources = write_small_kernels(scratch)
        alone = [*hipcc, f"-I{api.include_dir(_ARCH)}", "-c", "-o", str(scratch / "alone.o")]
        for name, note in _EDITED.items():
            if options.keyword in name:
                _print_kernel(sources[name], note, alone, options)
        if options.keyword in _PROGRAM.name:
            _print_program(Path(shutil.copy(_PROGRAM, scratch / "program.cpp")), alone, options)
        for name, alike in (("CMake, same includes", True), ("CMake, differing includes", False)):
            if options.keyword in name:
                write_small_kernels(scratch, alike=alike)
                _print_cmake(name, scratch, hipcc, options)


def _after_edit(source: Path, run: Callable[[], object]) -> Job:
    """The edit changes the code object, so that nothing which depends on that is cached either."""

    def job() -> None:
        text = source.read_text().partition("\n__device__ int edit")[0]
        source.write_text(f"{text}\n__device__ int edit = {next(_edits) + os.getpid() * 1000};\n")
        run()

    job()
    return job


def _command(words: Command, options: Options) -> Callable[[], object]:
    name, *rest = words
    return functools.partial(tool_output, [*OPUSGEN, name, "--arch", _ARCH, f"--cxx={options.cxx or ''}", *rest])


def _print_kernel(source: Path, note: str, alone: Sequence[str], options: Options) -> None:
    launch = ["--grid", "1", "--block", "256", "--out", str(source.parent), "zeros:fp32:1024", "i32:256"]
    jobs: dict[str, Job] = {
        "both": [*alone, source],
        "device": [*alone, "--offload-device-only", source],
        "harness.build": _after_edit(source, lambda: build(source, _ARCH, cxx=options.cxx)),
        "run": _after_edit(source, _command(["run", source, *launch], options)),
    }
    times = best_times(jobs, options.repeats)
    both, device = times.pop("both"), times.pop("device")
    print(f"{source.name}{note and f', which {note}'}: {both} alone, and {device} for the device only")
    for name, time in times.items():
        print(f"  {name}: {time}, {time.against(both)} faster; {time.against(device)} the device only")


def _print_program(source: Path, alone: Sequence[str], options: Options) -> None:
    jobs: dict[str, Job] = {"alone": [*alone, source], "exec": _after_edit(source, _command(["exec", source], options))}
    unlinked, run = best_times(jobs, options.repeats).values()
    print(f"{_PROGRAM.name}: {unlinked} alone, not linked\n  exec: {run}, {run.against(unlinked)} faster")


def _print_cmake(name: str, folder: Path, hipcc: Sequence[str], options: Options) -> None:
    if options.reference is None or not shutil.which("cmake"):
        print(f"{name}: skipped, since it needs cmake and --reference DIR")
        return
    (folder / "CMakeLists.txt").write_text(_PROJECT)
    common = [f"-DCMAKE_CXX_COMPILER={hipcc[0]}", "-DCMAKE_CXX_COMPILER_WORKS=1", f"-DFLAGS={shlex.join(hipcc[1:])}"]
    package = Path(api.__file__).with_name("cmake")
    program = Path(OPUSGEN[0]).with_name("opusgen")
    sides = {
        "reference": [f"-DREFERENCE={options.reference}"],
        "ours": [f"-Dopusgen_DIR={package}", f"-DOPUSGEN_EXECUTABLE={program}", f"-DARCH={_ARCH}"],
    }

    def from_clean(side: str) -> Times:
        """Each turn of the ten files has a new build folder and a new cache. Configuring is not timed."""
        out = folder / f"{side}-{next(_edits)}"
        cmake = ["env", f"OPUSGEN_CACHE={out}-cache", "cmake"]
        tool_output([*cmake, "-S", folder, "-B", out, *common, *sides[side]])
        return times_of([*cmake, "--build", out, "--parallel", str(os.cpu_count())])

    runs = [[from_clean(side) for side in sides] for _ in range(min(options.repeats, 3))]
    theirs, ours = map(Times.best, zip(*runs, strict=True))
    print(f"{name}: {ours}, {ours.against(theirs)} faster than {theirs} on the reference")
