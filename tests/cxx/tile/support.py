"""Builds kernels on tile.hpp, and makes the matrices and layouts that they take."""

import numpy as np
import pytest

from opusgen import dsl
from tests.support.host import STRICT
from tests.support.kernels import build_kernels

PRELUDE = "#include <opus/tile.hpp>\nusing namespace tiles::bits;\ntemplate <typename T> using G = tiles::global<T>;\n"
MATRIX_ARCHS = ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250")
UNTOUCHED = 99


def archs(*quick, among=MATRIX_ARCHS):
    """Runs a test on some archs by default, and on the others in the exhaustive run."""
    slow = [pytest.param(arch, marks=pytest.mark.exhaustive) for arch in among if arch not in quick]
    return pytest.mark.parametrize("arch", [*quick, *slow])


def build(body, arch, flags=(), **options):
    module = build_kernels(PRELUDE + body, arch, flags=[*STRICT, *flags], **options)
    assert not any(kernel.scratch_bytes for kernel in module.kernels)
    return module


def wave_size(arch):
    return dsl.target(arch).wave_size


def matrix(array, columns=None, skip=0):
    """A tiles::global over the first `columns` of a 2-D array, or over those after the first `skip`."""
    rows, stride = array.shape
    return (array.ravel()[skip:], *map(np.int32, (rows, stride - skip if columns is None else columns, stride)))


def padded_block(array, row, column, rows, columns):
    """What a bounded load should see."""
    margin = 1024
    return np.pad(array, margin)[margin + row :, margin + column :][:rows, :columns]


class RandomLayout:
    """Any assignment of a tile's bits to threads and slots."""

    def __init__(self, rng, rows, columns, threads, keep_waves_of=None):
        self.shape, self.room = (rows, columns), [(size - 1).bit_length() for size in (rows, columns)]
        bits = [f"{axis}{i}" for axis, count in zip("mn", self.room, strict=True) for i in range(count)]
        fixed = keep_waves_of or []
        count = threads.bit_length() - 1 - len(fixed)
        free = list(rng.permutation([bit for bit in bits if bit not in fixed]))
        copies = max(min(int(rng.integers(0, 3)), 5 + count - len(free)), count - len(free))
        self.threads = [*rng.permutation(free[: count - copies] + ["copy0"] * copies), *fixed]
        self.slots = free[count - copies :]

    def __str__(self):
        whole = f"tiles::layout<tiles::threads<{', '.join(self.threads)}>, tiles::slots<{', '.join(self.slots)}>>"
        return f"tiles::trimmed<{whole}, {self.shape[0]}, {self.shape[1]}>"

    def held(self, array):
        """[thread, slot] of the elements. A spare slot gets zero."""
        numbers = np.arange(1 << len(self.threads))[:, None] | np.arange(1 << len(self.slots)) << len(self.threads)
        place = {"m": 0 * numbers, "n": 0 * numbers, "c": 0 * numbers}
        for position, bit in enumerate(self.threads + self.slots):
            place[bit[0]] |= (numbers >> position & 1) << int(bit[-1])
        return np.pad(array, (0, 1 << max(self.room)))[place["m"], place["n"]]
