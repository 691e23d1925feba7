"""RMSNorm with fp8 output and a scale for each row, for every arch: `python examples/rmsnorm.py gfx950`."""

import sys
from typing import Any

import numpy as np

from opusgen import dsl

T = dsl.TypeParameter("dtype", dsl.bf16)


@dsl.kernel
def rmsnorm(
    x: dsl.Matrix[T],
    gain: dsl.Matrix[T],
    out: dsl.Matrix[dsl.fp8],
    scales: dsl.Matrix[dsl.fp32],
    epsilon: dsl.fp32,
    *,
    width: int = 2048,
    waves: int = 4,
) -> None:
    """out * scales = x / rms(x) * gain. Each workgroup takes a row, `width` columns at a time."""
    row, layout = dsl.block_id(0), dsl.spread(1, width)
    squares, peaks = dsl.var(dsl.fill(layout, 0.0)), dsl.var(dsl.fill(layout, 0.0))
    for column in dsl.range(0, x.columns, width):
        values = dsl.load(x.at(row, column), layout, dsl.fp32)
        squares += values * values
        peaks.set(dsl.maximum(peaks, abs(values * dsl.load(gain.at(0, column), layout))))

    # The row's largest magnitude becomes the largest fp8, which differs between archs.
    unit = dsl.maximum(peaks.max(axis=1) / dsl.fp8.largest, 1e-30)
    dsl.store(scales.at(0, row), unit * dsl.rsqrt(squares.sum(axis=1) / x.columns + epsilon))

    per_unit = dsl.rcp(unit)
    for column in dsl.range(0, x.columns, width):
        gained = dsl.load(x.at(row, column), layout) * dsl.load(gain.at(0, column), layout)
        dsl.store(out.at(row, column), (gained * per_unit).to(dsl.fp8, saturate=True))


def normalise(
    x: np.ndarray, gain: np.ndarray, arch: str, epsilon: float = 1e-6, **options: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The fp8 values and each row's scale."""
    out, scales = np.empty(x.shape, dsl.fp8.numpy(arch)), np.empty(len(x), np.float32)
    rmsnorm.launch(len(x), [x, gain, out, scales, epsilon], arch=arch, **options)
    return out, scales


def reference(x: np.ndarray, gain: np.ndarray, epsilon: float = 1e-6) -> np.ndarray:
    x = x.astype(float)
    return x / np.sqrt((x * x).mean(axis=1, keepdims=True) + epsilon) * gain.astype(float)


if __name__ == "__main__":
    arch = sys.argv[1] if len(sys.argv) > 1 else "gfx950"
    gain, *x = np.random.default_rng(0).normal(size=(6, 3000)).astype(dsl.bf16.numpy(arch))
    out, scales = normalise(np.array(x), gain, arch)
    np.testing.assert_allclose(out.astype(float) * scales[:, None], reference(np.array(x), gain), rtol=2**-4, atol=1e-3)
    print(f"rmsnorm on {arch} agrees with NumPy")
