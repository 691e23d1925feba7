"""The examples' main loops beside Triton's for the same tiles. Both run in the emulator, and must agree with NumPy."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import ml_dtypes
import numpy as np

from benchmarks.options import Options
from benchmarks.triton_process import TritonKernel, compile_case, triton_version
from examples import attention, deep_gemm, gemm, moe, mxfp4_gemm, paged_decode
from opusgen import dsl
from opusgen.errors import OpusgenError
from opusgen.harness import Kernel, LaunchResult

ARCH = "gfx950"

_Outcome = tuple[np.ndarray, LaunchResult]


class Problem(NamedTuple):
    """Inputs of one size, with a way to run each side on them. Each gives its output and the launch's result."""

    expected: np.ndarray
    ours: Callable[[], _Outcome]
    triton: Callable[[TritonKernel], _Outcome]


class Comparison(NamedTuple):
    """Launches of the sizes in `weights`, summed with those weights, leave `turns` turns of the loop and no more."""

    title: str
    kernel: dsl.Kernel
    problem: Callable[[int], Problem]
    weights: dict[int, int]
    turns: int


def _random(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).normal(size=shape).astype(ml_dtypes.bfloat16)


def _gemm(matmul: Callable[..., _Outcome], side: int, depth: int) -> Problem:
    (a, b), c = _random(2, side, depth), _random(side, side)
    return Problem(
        a.astype(float) @ b.astype(float).T,
        lambda: matmul(a, b, ARCH, statistics=True),
        lambda kernel: (c, kernel.launch(1, a, b, c, *c.shape, depth)),
    )


def _moe(depth: int) -> Problem:
    """Expert 1 gets every token, so one workgroup does all the work."""
    tokens, weights, out = _random(32, depth), _random(2, 128, depth), np.zeros((32, 128), np.float32)
    gates = np.full((32, 1), 0.5, np.float32)
    routed, experts = np.random.default_rng(0).permutation(32).astype(np.int32), np.ones(1, np.int32)
    return Problem(
        gates * tokens.astype(float) @ weights[1].astype(float).T,
        lambda: moe.mix(tokens, weights, np.ones((32, 1), int), gates, ARCH, statistics=True),
        lambda kernel: (out, kernel.launch(1, tokens, weights, out, routed, experts, gates, *out.shape, depth)),
    )


def _mxfp4(depth: int) -> Problem:
    (values, scales, numbers), c = mxfp4_gemm.random_operand(512, depth), _random(256, 256)
    operands, scales_of_each = np.split(values, 2), np.split(scales, 2)
    shuffled = [dsl.shuffle_scales(each, "mfma") for each in scales_of_each]
    return Problem(
        numbers[:256] @ numbers[256:].T,
        lambda: mxfp4_gemm.matmul(*operands, *scales_of_each, ARCH, statistics=True),
        lambda kernel: (c, kernel.launch(1, *operands, *shuffled, c, 256, depth // 2)),
    )


def _attention(length: int) -> Problem:
    q, k, v, out = _random(4, 1, length, 192)
    return Problem(
        attention.reference(q, k, v),
        lambda: attention.attend(q, k, v, ARCH, statistics=True),
        lambda kernel: (out, kernel.launch(length // 64, q, k, v, out, length, np.float32(192**-0.5))),
    )


def _paged_decode(length: int) -> Problem:
    q, out = _random(2, 1, 32, 128)
    k, v, table, lengths = paged_decode.random_cache([length], 16, 2, 128, q.dtype)
    return Problem(
        paged_decode.reference(q, k, v, table, lengths),
        lambda: paged_decode.decode(q, k, v, table, lengths, ARCH, statistics=True),
        lambda kernel: (out, kernel.launch(2, q, k, v, table, lengths, out, table.size, np.float32(128**-0.5))),
    )


COMPARISONS = {
    "gemm": Comparison(
        "bf16 GEMM, 256x256x64 on eight waves",
        gemm.gemm,
        functools.partial(_gemm, gemm.matmul, 256),
        {1024: 1, 512: -1},
        8,
    ),
    "three-stage gemm": Comparison(
        "Three-stage bf16 GEMM, 128x128x64 on four waves",
        deep_gemm.deep_gemm.using(stages=3),
        functools.partial(_gemm, deep_gemm.matmul, 128),
        {1024: 1, 512: -1},
        8,
    ),
    "moe": Comparison("MoE with gathered rows, bf16 32x128x128 on four waves", moe.moe, _moe, {2048: 1, 1024: -1}, 8),
    "mxfp4": Comparison(
        "MXFP4 GEMM, 256x256x256 on eight waves", mxfp4_gemm.mxfp4_gemm, _mxfp4, {2048: 1, 1024: -1}, 4
    ),
    # Each further workgroup sees 64 keys more than the one before it.
    "attention": Comparison(
        "Causal attention at head size 192, 64 queries by 32 keys on four waves",
        attention.attention.using(dim=192),
        _attention,
        {256: 1, 192: -2, 128: 1},
        2,
    ),
    "paged decode": Comparison(
        "Paged decode at head size 128, 16 queries by 64 keys in pages of 16 on four waves",
        paged_decode.paged_decode.using(dim=128, page=16),
        _paged_decode,
        {512: 1, 256: -1},
        8,
    ),  # in two workgroups
}


def main(options: Options) -> None:
    if not (version := triton_version(options.triton)):
        return
    print(f"One turn of each main loop on {ARCH}, counted in the emulator. None of this has run on a GPU.")
    print("MFMAs and conflicts are the workgroup's. A wave executes `all` instructions, of which `memory` reach global")
    print("memory, and `drains` wait for all of those.")
    _row("", "per MFMA", "MFMAs", "all", "memory", "drains", "conflicts", "VGPRs", "LDS", "scratch")
    for name, comparison in COMPARISONS.items():
        if options.keyword in name:
            print(comparison.title)
            problems = [comparison.problem(size) for size in comparison.weights]
            ours, theirs = comparison.kernel.build(ARCH), compile_case(options.triton, name, ARCH)
            results = [_checked(each, *each.ours()) for each in problems]
            _print_loop("opusgen", comparison, results, ours.binary, theirs.waves, ours.binary.lds_bytes)
            results = [_checked(each, *each.triton(theirs)) for each in problems]
            _print_loop(f"Triton {version}", comparison, results, *theirs)


def _checked(problem: Problem, output: np.ndarray, result: LaunchResult) -> LaunchResult:
    if not abs(output.astype(float) - problem.expected).max() <= 0.01 * abs(problem.expected).max():
        raise OpusgenError("the next row's kernel disagrees with NumPy")
    return result


def _count(binary: Kernel, result: LaunchResult) -> Counter[str]:
    assert result.statistics
    counts = Counter(conflicts=sum(result.statistics.bank_conflicts.values()))
    executed = result.statistics.instructions_by_address
    shift = min(executed) - binary.instructions[0].address  # a launch's variant may have a longer name before its code
    for each in binary.instructions:
        times = executed.get(each.address + shift, 0)
        counts["all"] += times
        counts["mfma"] += times * each.mnemonic.startswith("v_mfma")
        counts["memory"] += times * each.mnemonic.startswith(("buffer_", "global_", "flat_", "scratch_"))
        counts["drains"] += times * ("vmcnt(0)" in each.text)
    if (counts["all"], counts["mfma"]) != (sum(executed.values()), result.statistics.instructions["matrix"]):
        raise OpusgenError(f"the example launched another variant than {binary.name}")
    return counts


def _print_loop(
    name: str, comparison: Comparison, results: Sequence[LaunchResult], binary: Kernel, waves: int, lds_bytes: int
) -> None:
    turn = dict.fromkeys(["all", "mfma", "memory", "drains", "conflicts"], 0.0)
    for weight, result in zip(comparison.weights.values(), results, strict=True):
        for kind, count in _count(binary, result).items():
            turn[kind] += weight * count / comparison.turns
    counts = [turn["mfma"], *(turn[kind] / waves for kind in ("all", "memory", "drains")), turn["conflicts"]]
    figures = [f"{turn['all'] / turn['mfma']:.2f}", *(f"{count:.0f}" for count in counts)]
    _row(f"  {name}", *figures, binary.vgprs, lds_bytes, binary.scratch_bytes)


def _row(name: str, *cells: object) -> None:
    print(f"{name:18}" + "".join(f"{cell:>10}" for cell in cells), flush=True)
