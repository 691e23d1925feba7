"""Running totals and the places of extremes, in random layouts."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.cxx.tile.support import MATRIX_ARCHS, RandomLayout, build, matrix, wave_size

SOURCE = """
KERNEL scans(G<const T> from, tiles::batch<double> out) {
    const auto x = tiles::load<L>(from);
    tiles::store(out[0], tiles::row_cumsum(x));
    tiles::store(out[1], tiles::column_cumsum(x));
    tiles::store(out[2], tiles::scan_rows(x, [](auto a, auto b) { return a ? a : b; }, 0));
    tiles::store(out[3], tiles::broadcast<L>(tiles::row_argmax(x)));
    tiles::store(out[4], tiles::broadcast<L>(tiles::row_argmin(x)));
    tiles::store(out[5], tiles::broadcast<L>(tiles::column_argmax(x)));
    tiles::store(out[6], tiles::broadcast<L>(tiles::column_argmin(x)));
    tiles::store(out[7], tiles::fill<int, L>(tiles::argmax(x)));
    tiles::store(out[8], tiles::fill<int, L>(tiles::argmin(x)));
}
"""
TYPES = {"float": np.float32, "fp16_t": np.float16, "i64_t": np.int64, "double": np.float64, "u8_t": np.uint8}
QUICK = [("gfx942", 0)]
SLOW = [pytest.param(MATRIX_ARCHS[seed % 6], seed, marks=pytest.mark.exhaustive) for seed in range(1, 40)]


@pytest.mark.parametrize("arch, seed", QUICK + SLOW)
def test_scans_and_searches(arch, seed):
    rng = np.random.default_rng(seed)
    threads, (cxx, dtype) = wave_size(arch) << (seed + 2) % 4, list(TYPES.items())[seed % len(TYPES)]
    rows = 1 << int(rng.integers(0, 7))
    columns = max(threads << int(rng.integers(0, 4)) >> 1, rows) // rows
    layout = RandomLayout(rng, rows, columns, threads)
    kernel = build(f"using T = {cxx};\nusing L = {layout};{SOURCE}", arch).kernel("scans")

    for rare in [[7], [np.nan, np.inf, -np.inf, -0.0] if np.dtype(dtype).kind == "f" else [0]]:
        x = rng.integers(0, 3, (rows, columns)) * rng.integers(-3, 4, (rows, columns))
        x = np.where(rng.random(x.shape) < 0.02, rng.choice(rare, x.shape), x).astype(dtype)
        out = np.zeros((9, rows, columns))
        batch = (out, *map(np.int32, (9, rows, columns, columns)), np.int64(x.size))
        kernel.launch(1, threads, [matrix(x), batch])
        first_nonzero = np.take_along_axis(x, (x != 0).argmax(1, keepdims=True), 1)
        with np.errstate(invalid="ignore"):
            expected = [x.cumsum(1, float), x.cumsum(0, float), np.where((x != 0).cumsum(1), first_nonzero, 0)]
        expected += [find(axis, keepdims=True) for axis in (1, 0, None) for find in (x.argmax, x.argmin)]
        for got, wanted in zip(out, expected, strict=True):
            assert_array_equal(got, np.broadcast_to(wanted, x.shape), str(layout))
