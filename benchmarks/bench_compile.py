"""Compile time and code size of benchmarks/kernels, on our header and on AMD's."""

import itertools
import warnings
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.compile_work import KERNELS, SAME_WORK, Work, archs_of, count_work, sizes_of
from benchmarks.options import Options
from benchmarks.timing import Command, best_cpu_ms
from opusgen.cache import scratch_folder
from opusgen.emit import render_headers
from opusgen.emit.output import write_files
from opusgen.harness import SpillWarning, build
from opusgen.harness.toolchain import find_toolchain
from opusgen.harness.tools import tool_output
from opusgen.model import load_model


class Case(NamedTuple):
    name: str
    kernel: Path
    arch: str
    flags: tuple[str, ...]


class Code(NamedTuple):
    instructions: int
    vgprs: int
    spills: int


class Side(NamedTuple):
    """One kernel file on one header. `code` is by entry point."""

    front_ms: float
    whole_ms: float
    work: Work
    code: dict[str, Code]

    def total(self, figure: str) -> int:
        figures: list[int] = [getattr(code, figure) for code in self.code.values()]
        return max(figures) if figure == "vgprs" else sum(figures)


class Result(NamedTuple):
    """`floor_ms` is what clang takes on our IR once it is optimised: no header can do better."""

    name: str
    ours: Side
    theirs: Side
    floor_ms: float


def main(options: Options) -> None:
    if options.reference is None:
        print("skipped: give --reference DIR (make bench REFERENCE=DIR), the folder that holds AMD's opus/opus.hpp")
        return
    with scratch_folder() as scratch:
        write_files(scratch, render_headers(load_model()))
        empty, *kernels = sorted(KERNELS.glob("*.hip"))
        print("Each cell is ours / the reference's. Times are CPU milliseconds, on the header for all archs.")
        _print_row("", "front end", "whole", "floor", "instructions", "VGPRs", "spills", "instantiations", "functions")
        results = []
        for case in [case for kernel in kernels for case in _cases(kernel) if options.keyword in case.name]:
            results.append(_compare(case, scratch, options.reference, options))
            _print_result(results[-1])
        if results:
            _print_larger_code(results)
            _print_means(results)
        if options.keyword in empty.stem:
            _print_include_cost(empty, scratch, options.reference, options)


def _cases(kernel: Path) -> list[Case]:
    """A larger size is slow to measure, so it is built for the first arch only."""
    archs = archs_of(kernel)
    return [
        Case(f"{kernel.stem}{suffix} {arch}", kernel, arch, flags)
        for suffix, flags in sizes_of(kernel).items()
        for arch in (archs[:1] if flags else archs)
    ]


def _commands(arch: str, ours: Path, reference: Path, options: Options) -> dict[str, list[str]]:
    compiler = [*find_toolchain(arch, options.cxx).command, *SAME_WORK, "-w"]
    # The reference's folder has no hip_minimal.hpp, so both sides use ours.
    return {"ours": [*compiler, f"-I{ours}"], "theirs": [*compiler, f"-I{reference}", f"-I{ours}"]}


def _compare(case: Case, ours: Path, reference: Path, options: Options) -> Result:
    name, kernel, arch, flags = case
    commands = {side: [*command, *flags] for side, command in _commands(arch, ours, reference, options).items()}
    optimised, output = ours / "optimised.ll", ["-S", "-o", str(ours / "kernel.s")]
    tool_output([*commands["ours"], "-S", "-emit-llvm", "-o", optimised, "-x", "hip", kernel])
    back_end = [commands["ours"][0], "--target=amdgcn-amd-amdhsa", f"-mcpu={arch}", "-nogpulib", "-O3"]
    timed: dict[str, Command] = {"floor": [*back_end, "-Xclang", "-disable-llvm-passes", *output, optimised]}
    for side, command in commands.items():
        timed[f"{side} front"] = [*command, "-fsyntax-only", "-x", "hip", kernel]
        timed[f"{side} whole"] = [*command, *output, "-x", "hip", kernel]
    times = best_cpu_ms(timed, options.repeats)

    def side_of(side: str, include: Path) -> Side:
        with warnings.catch_warnings(action="ignore", category=SpillWarning):  # spills have their column
            module = build(kernel, arch, flags=[*SAME_WORK, *flags], cxx=options.cxx, include=include)
        code = {k.name: Code(_length(k.assembly), k.vgprs, k.spills) for k in module.kernels}
        return Side(times[f"{side} front"], times[f"{side} whole"], count_work(commands[side], kernel), code)

    return Result(name, side_of("ours", ours), side_of("theirs", reference), times["floor"])


def _length(assembly: str) -> int:
    """Instructions up to the last s_endpgm; what follows is padding."""
    return assembly.rpartition("s_endpgm")[0].count("\n") + 1


def _print_row(name: str, *cells: str) -> None:
    print(
        f"{name:27}"
        + "".join(f"{cell:>{width}}" for cell, width in zip(cells, (18, 19, 7, 14, 9, 8, 15, 11), strict=True)),
        flush=True,
    )


def _print_result(result: Result) -> None:
    ours, theirs = result.ours, result.theirs
    times = [f"{a:.0f}/{b:.0f} {b / a:.2f}x" for a, b in zip(ours[:2], theirs[:2], strict=True)]
    code = [f"{ours.total(figure)}/{theirs.total(figure)}" for figure in Code._fields]
    work = [f"{a}/{b}" for a, b in zip(ours.work, theirs.work, strict=True)]
    _print_row(result.name, *times, f"{result.floor_ms:.0f}", *code, *work)


def _set_of(result: Result) -> str:
    """Kernels 11 and up also come ten times as large."""
    return "Kernels 02-10" if result.name < "11" else "Kernels 11-15" + ", tenfold" * (" x10" in result.name)


def _entry_points(results: list[Result]) -> list[tuple[str, Code, Code]]:
    """Each one's name, our code and the reference's."""
    return [(f"{r.name} {name}", code, r.theirs.code[name]) for r in results for name, code in r.ours.code.items()]


def _print_larger_code(results: list[Result]) -> None:
    print("\nEntry points with more of anything than on the reference")
    for name, ours, theirs in _entry_points(results):
        if more := [f"{f} {a}/{b}" for f, a, b in zip(Code._fields, ours, theirs, strict=True) if a > b]:
            print(f"  {name}: {', '.join(more)}")


def _print_means(results: list[Result]) -> None:
    """Times count once for each build, and instructions once for each entry point."""
    sets = {title: list(group) for title, group in itertools.groupby(sorted(results, key=_set_of), _set_of)}
    row = "{:24}{:>8}{:>14}{:>12}{:>16}{:>18}{:>15}".format
    print("\nGeometric means: how many times as fast as the reference, and what share of its instructions")
    print(row("", "builds", "entry points", "front end", "whole compile", "times the floor", "instructions"))
    for title, group in {**sets, "All kernels": results}.items():
        entries = _entry_points(group)
        ratios = (
            [r.theirs.front_ms / r.ours.front_ms for r in group],
            [r.theirs.whole_ms / r.ours.whole_ms for r in group],
            [r.ours.whole_ms / r.floor_ms for r in group],
            [ours.instructions / theirs.instructions for _, ours, theirs in entries],
        )
        print(row(title, len(group), len(entries), *(f"{geometric_mean(each):.2f}" for each in ratios)))


def _print_include_cost(kernel: Path, ours: Path, reference: Path, options: Options) -> None:
    (ours / "nothing.hip").touch()
    for arch in archs_of(kernel):
        commands = _commands(arch, ours, reference, options)
        timed: dict[str, Command] = {side: [*c, "-fsyntax-only", "-x", "hip", kernel] for side, c in commands.items()}
        timed["nothing"] = [*commands["ours"], "-fsyntax-only", "-x", "hip", ours / "nothing.hip"]
        times = best_cpu_ms(timed, 3 * options.repeats)
        a, b = (times[side] - times["nothing"] for side in commands)
        print(
            f"Including opus.hpp on {arch}, above an empty file's {times['nothing']:.0f}: {a:.0f}/{b:.0f} {b / a:.2f}x"
        )
