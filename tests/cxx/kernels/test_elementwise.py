"""The benchmark kernels without matrix instructions, against NumPy models."""

from functools import partial

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_allclose, assert_array_equal

UNTOUCHED = 77


def f32(values):
    return values.astype(np.float32)


@pytest.mark.kernel_file("01_empty.hip")
def test_empty_kernel_only_ends(module):
    kernel = module.kernel("empty_kernel")
    result = kernel.launch(3, kernel.wave_size, statistics=True)
    assert sum(result.statistics.instructions.values()) == 3 * len(kernel.instructions)
    assert not any(result.statistics.bytes_moved.values())


@pytest.mark.kernel_file("02_vector_add.hip")
def test_vector_add(module, rng, to_bf16):
    n = 2 * 2 * 4096 + 1000  # two full strides of the grid, and a tail
    for name, dtype, alpha in [("add_f32", np.float32, 1), ("axpy_f16", np.float16, 2), ("axpy_bf16", bfloat16, 0.5)]:
        x, y = rng.standard_normal((2, n)).astype(dtype)
        out = np.full(n + 64, UNTOUCHED, dtype)
        scalars = [np.int32(n)] if name == "add_f32" else [np.float32(alpha), np.int32(n)]
        module.kernel(name).launch(2, 256, [x, y, out, *scalars])
        exact = f32(x) * np.float32(alpha) + f32(y)
        assert_array_equal(f32(out[:n]), f32(to_bf16(exact, 8) if dtype is bfloat16 else exact.astype(dtype)), name)
        assert (out[n:] == UNTOUCHED).all()


@pytest.mark.kernel_file("03_rmsnorm.hip")
def test_rmsnorm(module, rng, to_bf16):
    variants = [
        ("rmsnorm_bf16_2k", bfloat16, 2000),
        ("add_rmsnorm_bf16_4k", bfloat16, 4096),
        ("add_rmsnorm_bf16_8k", bfloat16, 7000),
        ("add_rmsnorm_f16_8k", np.float16, 8192),
    ]
    for name, dtype, columns in variants:
        narrow = partial(to_bf16, length=-(-columns // 2048) * 8) if dtype is bfloat16 else np.float16
        rows, stride, eps = 3, columns + 8, 0.25
        x, residual = (rng.standard_normal((2, rows, stride)) * [[1], [2], [3]]).astype(dtype)
        gamma = rng.standard_normal(columns).astype(dtype)
        out = np.full((rows, stride), UNTOUCHED, dtype)
        summed = (f32(x) + f32(residual) if name.startswith("add") else f32(x))[:, :columns]
        scalars = [np.int32(columns), np.int32(stride), np.float32(eps)]
        module.kernel(name).launch(rows, 256, [out, x, residual, gamma, *scalars])

        expected = f32(narrow(summed / np.sqrt((summed**2).mean(axis=1, keepdims=True) + eps) * f32(gamma)))
        assert_allclose(f32(out[:, :columns]), expected, rtol=2**-7 if dtype is bfloat16 else 2**-10, atol=1e-7)
        assert (f32(out[:, :columns]) == expected).mean() > 0.99, name
        assert (out[:, columns:] == UNTOUCHED).all()
        if name.startswith("add"):
            assert_array_equal(f32(residual[:, :columns]), f32(narrow(summed)), name)


QUANT_COUNT = 256 * 64 + 1280


@pytest.mark.kernel_file("04_quant_cast.hip")
def test_casts_to_bf16(module, rng):
    x = f32(rng.standard_normal(QUANT_COUNT))
    x[:4] = [1 + 2**-8, 1 + 3 * 2**-8, np.inf, -0.0]  # the first two are ties
    for name in ("f32_to_bf16", "f32_to_bf16_rne"):
        out = np.zeros(QUANT_COUNT, bfloat16)
        module.kernel(name).launch(2, 256, [x, out, np.int32(QUANT_COUNT)])
        assert_array_equal(out.view(np.uint16), x.astype(bfloat16).view(np.uint16), name)


@pytest.mark.kernel_file("04_quant_cast.hip")
def test_group_quantisation(module, rng, fp8):
    x = f32(rng.standard_normal((QUANT_COUNT // 128, 128)))
    for name, dtype, largest in [
        ("quant_fp8", fp8, 240 if module.arch == "gfx942" else 448),
        ("quant_i8", np.int8, 127),
    ]:
        out, scales = np.zeros(x.shape, dtype), np.zeros(len(x), np.float32)
        module.kernel(name).launch(2, 256, [x, out, scales, np.int32(QUANT_COUNT)])
        assert_allclose(scales, np.abs(x).max(axis=1) / largest, rtol=2**-22)
        expected = np.clip(x * (1 / scales[:, None]), -largest, largest).astype(dtype)
        assert_array_equal(f32(out), f32(expected), name)


@pytest.mark.kernel_file("04_quant_cast.hip")
def test_dequantisation(module, rng, fp8):
    x = (rng.standard_normal((QUANT_COUNT // 128, 128)) * 30).astype(fp8)
    scales, out = f32(rng.random(len(x))), np.zeros(x.shape, bfloat16)
    module.kernel("dequant_fp8").launch(2, 256, [x, scales, out, np.int32(QUANT_COUNT)])
    assert_array_equal(f32(out), f32((f32(x) * scales[:, None]).astype(bfloat16)))


def magic_divider(divisor):
    """An opus::mdiv, by Granlund and Montgomery's method: divisor, multiplier and shift."""
    shift = (divisor - 1).bit_length()
    return tuple(map(np.uint32, (divisor, ((2**shift - divisor) << 32) // divisor + 1, shift)))


@pytest.mark.kernel_file("10_layout_algebra.hip")
def test_tile_shuffles(module, rng):
    variants = [
        ("shuffle_bf16_16x32", np.uint16, (2, 4, 16), (2, 4, 8), (0, 1, 3, 4, 2, 5)),
        ("shuffle_bf16_32x16", np.uint16, (1, 4, 32), (4, 2, 8), (3, 0, 1, 4, 2, 5)),
        ("shuffle_fp8_16x64", np.uint8, (4, 4, 16), (1, 4, 16), (1, 0, 3, 4, 2, 5)),
        ("shuffle_f32_8x32", np.uint32, (3, 4, 8), (2, 8, 4), (3, 4, 0, 1, 2, 5)),
    ]
    for name, bits, row_axes, column_axes, order in variants:
        rows, columns = np.prod(row_axes), np.prod(column_axes)
        m, width = 2 * rows - 5, 3 * columns
        padded = rng.integers(1, 0x7F, (2 * rows, width)).astype(bits)
        padded[m:] = 0
        out = np.full(padded.size, UNTOUCHED, bits)
        module.kernel(name).launch(6, 256, [padded[:m], out, np.int32(m), np.int32(width), magic_divider(3)])
        tiles = padded.reshape(2, rows, 3, columns).swapaxes(1, 2).reshape(6, *row_axes, *column_axes)
        assert_array_equal(out, tiles.transpose(0, *(axis + 1 for axis in order)).ravel(), name)
