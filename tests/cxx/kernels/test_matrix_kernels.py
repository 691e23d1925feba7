"""The benchmark kernels that use the matrix cores, against NumPy models.

GEMM inputs are small integers, so that sums are exact in any order and results compare bit for bit.
"""

import subprocess
import sys

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.paths import ROOT

UNTOUCHED = 96


def f32(values):
    return values.astype(np.float32)


def integers(rng, shape, dtype):
    return rng.integers(-4, 5, shape).astype(dtype)


def ints(*values):
    return tuple(map(np.int32, values))


def test_demo_agrees_with_numpy():
    demo = subprocess.run([sys.executable, "-m", "examples.demo"], cwd=ROOT, capture_output=True, text=True)
    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert "v_mfma_f32_16x16x32_f16" in demo.stdout
    assert "Agrees with NumPy" in demo.stdout


@pytest.mark.kernel_file("05_gemm_bf16.hip")
def test_bf16_gemm(module, rng):
    m, n, k = 300, 264, 192
    a, b = integers(rng, (m, k + 8), bfloat16), integers(rng, (n, k + 16), bfloat16)
    bias = integers(rng, n, np.float32) / 8
    c = np.full((m, n + 4), UNTOUCHED, bfloat16)
    module.kernel("gemm_bf16_256x256x64").launch((2, 2), 512, [(a, b, bias, c, *ints(m, n, k, k + 8, k + 16, n + 4))])
    assert_array_equal(f32(c[:, :n]), f32((f32(a[:, :k]) @ f32(b[:, :k]).T + bias).astype(bfloat16)))
    assert (c[:, n:] == UNTOUCHED).all()


def shuffled_scales(exponents, waves):
    """E8M0 scales in the kernel's order: [tile][k step][wave][k group][row of the MFMA][repeat]."""
    rows, groups = exponents.shape
    split = (exponents + 127).astype(np.uint8).reshape(rows // (64 * waves), 4, waves, 16, groups // 4, 4)
    return np.ascontiguousarray(split.transpose(0, 4, 2, 5, 3, 1))


@pytest.mark.kernel_file("06_gemm_mxfp8.hip")
def test_mxfp8_gemm(module, rng, fp8):
    m, n, k, out_scale = 200, 512, 512, 2**-4
    a, b = integers(rng, (m, k), fp8), integers(rng, (n, k), fp8)
    a_exponents, b_exponents = rng.integers(-1, 2, (256, k // 32)), rng.integers(-1, 2, (n, k // 32))
    scales = shuffled_scales(a_exponents, 2), shuffled_scales(b_exponents, 4)
    scaled_a = f32(a) * 2.0 ** a_exponents[:m].repeat(32, axis=1)
    scaled_b = f32(b) * 2.0 ** b_exponents.repeat(32, axis=1)
    for name, dtype in [("mxfp8_gemm_bf16", bfloat16), ("mxfp8_gemm_fp8", fp8)]:
        c = np.zeros((m, n), dtype)
        module.kernel(name).launch((2, 2), 512, [(a, b, *scales, c, np.float32(out_scale), *ints(m, n, k, k, k, n))])
        assert_array_equal(f32(c), f32(f32(scaled_a @ scaled_b.T * out_scale).astype(dtype)), name)


@pytest.mark.kernel_file("07_flash_attn.hip")
@pytest.mark.parametrize("name", ["attn_full", "attn_causal"])
def test_flash_attention(module, rng, name):
    queries, keys, heads, width = 270, 410, 2, 128
    q = rng.standard_normal((queries, heads, width)).astype(bfloat16)
    k, v = rng.standard_normal((2, keys, width)).astype(bfloat16)
    out, lse = np.zeros_like(q), np.zeros((heads, queries), np.float32)
    scale_log2 = np.float32(np.log2(np.e) / np.sqrt(width))
    sizes = ints(queries, keys, heads * width, width, heads)
    module.kernel(name).launch((2, heads), 512, [(q, k, v, out, lse, *sizes, scale_log2)])

    weights = np.exp2(f32(q).swapaxes(0, 1) @ f32(k).T * scale_log2)
    if name == "attn_causal":
        weights = np.tril(weights, keys - queries)
    totals = weights.sum(axis=2)
    assert_allclose(lse, np.log2(totals), rtol=1e-5)
    assert_allclose(f32(out).swapaxes(0, 1), weights @ f32(v) / totals[..., None], rtol=2**-8, atol=2e-3)


@pytest.mark.kernel_file("08_wmma_gemm.hip")
def test_wmma_gemm(module, rng, fp8):
    m, n, k = 150, 136, 96
    for name, dtype in [("wmma_gemm_f16", np.float16), ("wmma_gemm_fp8", fp8)]:
        a, b, c = integers(rng, (m, k), dtype), integers(rng, (n, k), dtype), np.zeros((m, n), np.float16)
        module.kernel(name).launch((2, 2), 256, [a, b, c, *ints(m, n, k), np.float32(0.5)])
        assert_array_equal(c, (f32(a) @ f32(b).T / 2).astype(np.float16), name)


@pytest.mark.kernel_file("09_tdm_wmma.hip")
def test_tdm_gemm(module, rng):
    m, n, k = 150, 136, 448
    a, b = integers(rng, (m, k + 8), bfloat16), integers(rng, (n, k + 16), bfloat16)
    c = np.full((m, n + 8), UNTOUCHED, bfloat16)
    module.kernel("tdm_gemm_bf16").launch((2, 2), 128, [(a, b, c, *ints(m, n, k, k + 8, k + 16, n + 8))])
    assert_array_equal(f32(c[:, :n]), f32((f32(a[:, :k]) @ f32(b[:, :k]).T).astype(bfloat16)))
    assert (c[:, n:] == UNTOUCHED).all()
