"""Kernels on tile.hpp and in the kernel language: main loops, resources and compile time."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from benchmarks.compile_work import KERNELS, SAME_WORK
from benchmarks.options import Options
from benchmarks.startup import OPUSGEN
from benchmarks.timing import Command, best_cpu_ms, cpu_ms
from examples import attention, gemm, rmsnorm
from opusgen import dsl
from opusgen.cache import scratch_folder
from opusgen.emit import render_headers
from opusgen.emit.output import write_files
from opusgen.harness import Kernel, LaunchResult, build
from opusgen.harness.toolchain import find_toolchain
from opusgen.model import load_model

ARCHS = ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250")
COMPARED_ON = ("gfx942", "gfx950")
HAND_WRITTEN = KERNELS / "05_gemm_bf16.hip"
EXAMPLES = Path(__file__).parents[1] / "examples"
IN_CXX = EXAMPLES / "tile_gemm.hip"

_DEPTHS = (512, 1024)


class Loop(NamedTuple):
    """What further turns of a GEMM's main loop execute."""

    per_product: float
    bank_conflicts: int


def main(options: Options) -> None:
    archs = [arch for arch in ARCHS if options.keyword in arch]
    print("Main loops are counted in the emulator: instructions of every kind for each matrix instruction, and the")
    print("extra LDS cycles of 512 more columns. None of this has run on a GPU.")
    _row("", "per MMA", "conflicts", "VGPRs", "LDS", "scratch")
    for arch in archs:
        _print_kernels(arch, options)
    with scratch_folder() as scratch:
        write_files(scratch, render_headers(load_model()))
        print("\nCPU milliseconds, on the headers for all archs")
        _row("", "front end", "whole")
        for arch in archs:
            if arch in COMPARED_ON:
                _print_compile_times(arch, scratch, options)
    if options.reference is None:
        print("Give --reference DIR to compare with AMD's header.")
    _print_tracing_times(options)


def loop_of_built(built: dsl.BuiltKernel, arch: str, dtype: dsl.NumberType = dsl.bf16) -> Loop:
    block = gemm.block_size(dsl.target(arch))
    c = np.zeros((block, block), ml_dtypes.bfloat16)
    return _loop(lambda k: built.launch(1, [*np.zeros((2, block, k), dtype.numpy(arch)), c], statistics=True))


def loop_of_hand_written(arch: str, reference: Path | None, cxx: str | None) -> Loop:
    kernel = build(HAND_WRITTEN, arch, include=reference, cxx=cxx).kernels[0]

    def launch(k: int) -> LaunchResult:
        a, c = np.zeros((256, k), ml_dtypes.bfloat16), np.zeros((256, 256), ml_dtypes.bfloat16)
        arguments: Any = (a, a, np.zeros(256, np.float32), c, *map(np.int32, (256, 256, k, k, k, 256)))
        return kernel.launch(1, 512, [arguments], statistics=True, check=False)

    return _loop(launch)


def _loop_of_cxx(kernel: Kernel) -> Loop:
    block = 4 * kernel.wave_size

    def matrix(columns: int) -> Any:
        return (np.zeros((block, columns), ml_dtypes.bfloat16), *map(np.int32, (block, columns, columns)))

    return _loop(lambda k: kernel.launch(1, 2 * block, [matrix(k), matrix(k), matrix(block)], statistics=True))


def _loop(launch: Callable[[int], LaunchResult]) -> Loop:
    """The difference between two depths leaves out all that is not the loop."""
    short, long = (launch(depth).statistics for depth in _DEPTHS)
    assert short and long
    instructions = sum(long.instructions.values()) - sum(short.instructions.values())
    conflicts = sum(long.bank_conflicts.values()) - sum(short.bank_conflicts.values())
    return Loop(instructions / (long.instructions["matrix"] - short.instructions["matrix"]), conflicts)


def _print_kernels(arch: str, options: Options) -> None:
    def show(name: str, kernel: Kernel, loop: Loop | None = None) -> None:
        figures = (f"{loop.per_product:.3f}", loop.bank_conflicts) if loop else ("", "")
        _row(f"{arch} {name}", *figures, kernel.vgprs, kernel.lds_bytes, kernel.scratch_bytes)

    if arch in COMPARED_ON:
        for include in dict.fromkeys([options.reference, None]):
            kernel = build(HAND_WRITTEN, arch, include=include, cxx=options.cxx).kernels[0]
            name = f"{HAND_WRITTEN.name} on {'the reference' if include else 'our header'}"
            show(name, kernel, loop_of_hand_written(arch, include, options.cxx))
    kernel = build(IN_CXX, arch, cxx=options.cxx).kernel("gemm")
    show(IN_CXX.name, kernel, _loop_of_cxx(kernel))
    for dtype in dsl.fp16, dsl.bf16, dsl.fp8:
        if dsl.has_product(arch, dtype):
            built = gemm.gemm.using(dtype=dtype).build(arch, cxx=options.cxx)
            show(f"gemm.py in {dtype}", built.binary, loop_of_built(built, arch, dtype))
    for example in attention.attention, rmsnorm.rmsnorm:
        show(f"{example.name}.py", example.build(arch, cxx=options.cxx).binary)


def _print_compile_times(arch: str, ours: Path, options: Options) -> None:
    files: dict[str, tuple[Path, Path]] = {}
    if options.reference:
        files[f"{HAND_WRITTEN.name} on the reference"] = (HAND_WRITTEN, options.reference)
    files[f"{HAND_WRITTEN.name} on our header"] = (HAND_WRITTEN, ours)
    files[IN_CXX.name] = (IN_CXX, ours)
    texts = {f"{each.name}.py, emitted": each.emit(arch) for each in (gemm.gemm, attention.attention, rmsnorm.rmsnorm)}
    for number, (name, text) in enumerate(texts.items()):
        files[name] = (ours / f"{number}.hip", ours)
        files[name][0].write_text(text)

    compiler = [*find_toolchain(arch, options.cxx).command, *SAME_WORK, "-w"]
    timed: dict[str, Command] = {}
    for name, (file, include) in files.items():
        command = [*compiler, f"-I{include}", f"-I{ours}", "-x", "hip", str(file)]
        timed |= {
            f"{name} front": [*command, "-fsyntax-only"],
            f"{name} whole": [*command, "-S", "-o", ours / "kernel.s"],
        }
    times = best_cpu_ms(timed, options.repeats)
    for name in files:
        _row(f"{arch} {name}", f"{times[f'{name} front']:.0f}", f"{times[f'{name} whole']:.0f}")


def _print_tracing_times(options: Options) -> None:
    print("\nThe kernel language, in CPU milliseconds, for gfx950")
    _row("", "tracing", "emit", "with check")
    for kernel in gemm.gemm, attention.attention, rmsnorm.rmsnorm:
        emit: Command = [*OPUSGEN, "emit", EXAMPLES / f"{kernel.name}.py", "--arch", "gfx950"]
        times = best_cpu_ms({"unchecked": [*emit, "--no-check"], "checked": emit}, max(options.repeats, 2))
        tracing = min(cpu_ms(functools.partial(kernel.emit, "gfx950")) for _ in range(5 * options.repeats))
        _row(f"{kernel.name}.py", f"{tracing:.1f}", *(f"{each:.0f}" for each in times.values()))
    print("Tracing includes writing the HIP. `opusgen emit` is a whole process, and its check finds the build cached.")


def _row(name: str, *cells: object) -> None:
    print(f"{name:46}" + "".join(f"{cell:>11}" for cell in cells), flush=True)
