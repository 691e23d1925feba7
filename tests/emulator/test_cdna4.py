"""Loads into LDS at a base in M0, packed atomics, and preloaded arguments."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

from tests.support.emulated import module


@pytest.mark.parametrize("family", ["buffer", "global"])
@pytest.mark.parametrize(
    ("suffix", "size"), [("ubyte", 1), ("sshort", 2), ("dword", 4), ("dwordx3", 12), ("dwordx4", 16)]
)
def test_a_load_into_lds(family, suffix, size):
    data, image = np.random.default_rng(3).integers(0, 256, 8 + 64 * size, np.uint8), np.full(1088, 0xEE, np.uint8)
    expected = image.copy()
    module("cdna4", "gfx950").kernel(f"{family}_{suffix}").launch(1, 64, [data, image, np.int32(size), np.int32(50)])
    rows = data[8:].reshape(64, size)[::-1].copy()
    if family == "buffer":
        rows[:4] = 0  # past the buffer's end
    if size < 4:
        rows = rows.view(np.uint8 if size == 1 else np.int16).astype(np.int32).view(np.uint8)
    step = 4 if size <= 4 else 16
    expected[32 : 32 + 50 * step].reshape(50, step)[:, : rows.shape[1]] = rows[:50]
    np.testing.assert_array_equal(image, expected)


def test_packed_atomics_add_each_half():
    values, cells = np.random.default_rng(3).integers(-2, 3, (64, 2)), np.zeros(4, np.uint16)
    packed = np.concatenate([values.astype(dtype).view(np.uint16) for dtype in (np.float16, bfloat16)])
    module("cdna4", "gfx950").kernel("packed_atomics").launch(1, 64, [cells, packed])
    assert cells[:2].view(np.float16).tolist() == cells[2:].view(bfloat16).tolist() == values.sum(axis=0).tolist()


@pytest.mark.parametrize("arch", ["gfx950", "gfx1250"])
def test_arguments_preloaded_into_sgprs(arch):
    kernel = module("memory", arch, flags=("-mllvm", "-amdgpu-kernarg-preload-count=16")).kernel("add")
    assert kernel.info.descriptor.kernarg_preload
    a, total = np.arange(200, dtype=np.float32), np.zeros(200, np.float32)
    kernel.launch(4, 64, [a, a, total, np.int32(200)])
    np.testing.assert_array_equal(total, 2 * a)
