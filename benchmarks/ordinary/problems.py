"""A problem for each kernel of kernels.hip, at a size that suits the launch. Nothing here imports opusgen."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Random = np.random.Generator


class Shape(NamedTuple):
    """`rounds` scales the work of each thread, which a small launch needs more of to take a measurable time."""

    grid: int
    block: int
    rounds: int

    @property
    def threads(self) -> int:
        return self.grid * self.block


class Problem(NamedTuple):
    """The kernel takes an array like `expected`, and then the inputs."""

    expected: Array
    inputs: list[Array | int]


def saxpy(random: Random, shape: Shape) -> Problem:
    x, y = random.standard_normal((2, 4 * shape.threads * shape.rounds - 3), np.float32)
    return Problem(2.5 * x + y, [x.copy(), y.copy(), len(x)])


def one_saxpy(random: Random, shape: Shape) -> Problem:
    x, y = random.standard_normal((2, shape.threads), np.float32)
    return Problem(2.5 * x + y, [x.copy(), y.copy(), len(x)])


def total(random: Random, shape: Shape) -> Problem:
    x = random.random((4 * shape.rounds, shape.grid, shape.block), np.float32)
    return Problem(x.sum(axis=(0, 2)), [x, x.size])


def softmax(random: Random, shape: Shape) -> Problem:
    x = random.standard_normal((shape.grid, 2 * shape.block * shape.rounds - 5), np.float32)
    return Problem(np.exp(x) / np.exp(x).sum(axis=1, keepdims=True), [x, *x.shape])


def histogram(random: Random, shape: Shape) -> Problem:
    x = random.integers(0, 256, 4 * shape.threads * shape.rounds, np.uint8)
    return Problem(np.bincount(x, minlength=256).astype(np.uint32), [x, len(x)])


def bitonic_sort(random: Random, shape: Shape) -> Problem:
    x = random.integers(-1000, 1000, (shape.grid, shape.block), np.int32)
    return Problem(np.sort(x), [x, len(x)])


def collatz(random: Random, shape: Shape) -> Problem:
    x = random.integers(1, 1000, shape.threads, np.uint32)
    steps, value = np.zeros(len(x), np.int32), x
    while (running := value != 1).any():
        steps, value = steps + running, np.where(running & (value & 1 == 1), 3 * value + 1, np.maximum(value // 2, 1))
    return Problem(steps, [x, len(x)])


def xorshift(random: Random, shape: Shape) -> Problem:
    state = x = random.integers(1, 1 << 32, shape.threads, np.uint32)
    for turn in range(rounds := 64 * shape.rounds):
        state = state ^ state << 13
        state ^= state >> 17
        state = (state ^ state << 5) + turn
    return Problem(state, [x, len(x), rounds])


def chase(random: Random, shape: Shape) -> Problem:
    following, at = random.permutation(shape.threads).astype(np.int32), np.arange(shape.threads, dtype=np.int32)
    for _ in range(rounds := 16 * shape.rounds):
        at = following[at]
    return Problem(at, [following, len(at), rounds])


def silu(random: Random, shape: Shape) -> Problem:
    x = random.standard_normal((shape.threads * shape.rounds, 8)).astype(np.float16)
    return Problem((x / (1 + np.exp(-x.astype(np.float32)))).astype(np.float16), [x, len(x)])


def stencil(random: Random, shape: Shape) -> Problem:
    x = random.standard_normal(4 * shape.threads * shape.rounds, np.float32)
    return Problem(np.convolve(x, np.array([1, -2, 1], np.float32), "same"), [x, len(x)])


def rmsnorm(random: Random, shape: Shape) -> Problem:
    x = random.standard_normal((shape.grid * shape.rounds, 3 * shape.block), np.float32)
    return Problem(x / np.sqrt((x * x).mean(axis=1, keepdims=True)), [x, *x.shape])


def scan(random: Random, shape: Shape) -> Problem:
    x = random.integers(-1000, 1000, (shape.grid * shape.rounds, shape.block), np.int32)
    return Problem(x.cumsum(axis=1, dtype=np.int32), [x, len(x)])


def insertion_sort(random: Random, shape: Shape) -> Problem:
    x = random.integers(-1000, 1000, (shape.threads, 8), np.int32)
    return Problem(np.sort(x), [x, len(x)])


def euclid(random: Random, shape: Shape) -> Problem:
    x, y = (random.integers(1, 1 << 20, shape.threads, np.uint32) for _ in range(2))
    return Problem(np.gcd(x, y), [x, y, len(x)])


def smooth(random: Random, shape: Shape) -> Problem:
    x = random.standard_normal((8 * shape.rounds, shape.threads), np.float32)
    means = x.copy()
    for turn in range(1, len(x)):
        means[turn] += 0.75 * means[turn - 1]
    return Problem(means, [x, shape.threads, len(x)])


class Case(NamedTuple):
    kernel: str
    make: Callable[[Random, Shape], Problem]


PROFILED = {
    "elementwise: saxpy": Case("saxpy", saxpy),
    "elementwise: one each": Case("saxpy", one_saxpy),
    "reduction: sum": Case("sum", total),
    "softmax": Case("softmax", softmax),
    "histogram: in LDS": Case("histogram", histogram),
    "sort: bitonic": Case("bitonic_sort", bitonic_sort),
    "divergent: Collatz": Case("collatz", collatz),
    "serial: xorshift": Case("xorshift", xorshift),
    "serial: pointer chase": Case("chase", chase),
}
HELD_OUT = {
    "elementwise: fp16 SiLU": Case("silu", silu),
    "elementwise: stencil": Case("stencil", stencil),
    "reduction: RMS norm": Case("rmsnorm", rmsnorm),
    "reduction: scan": Case("scan", scan),
    "histogram: global": Case("global_histogram", histogram),
    "sort: insertion": Case("insertion_sort", insertion_sort),
    "divergent: Euclid": Case("euclid", euclid),
    "serial: smoothing": Case("smooth", smooth),
}
