"""Random gathers, scatters and fetches into parts, against NumPy's own indexing."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opusgen import dsl
from tests.cxx.tile.support import MATRIX_ARCHS, UNTOUCHED, archs
from tests.support.host import STRICT

T, Index = dsl.TypeParameter("dtype", dsl.i16), dsl.TypeParameter("index", dsl.i32)
EVERY_ARCH = ("gfx908", *MATRIX_ARCHS)
HEIGHT = 70


@dsl.kernel
def shuffle(
    x: dsl.Matrix[T],
    listed: dsl.Matrix[Index],
    row: dsl.i32,
    column: dsl.i32,
    seen: dsl.Batch[T],
    y: dsl.Matrix[T],
    *,
    shape=(8, 8),
    parts=(1, 1),
    arrangement="conflict_free",
    waves=1,
):
    """Gathers by a load and by a fetch, fetches a plain window beside that, and scatters what it gathered."""
    (rows, columns), (down, across) = shape, parts
    indices = dsl.load(listed, (1, rows))
    gathered = x.at(row, column).at(indices, 0)
    lds = dsl.shared(x.dtype, rows * down, columns * across, count=2, arrangement=arrangement)
    first, last = lds[0].part(rows, columns, down - 1, across - 1), lds[1].part(rows, columns, down - 1, across - 1)
    dsl.land(dsl.fetch(first, gathered), dsl.fetch(last, x.at(row, column)))
    dsl.barrier()
    for i, source in enumerate([gathered, first, last]):
        dsl.store(seen[i], dsl.load(source, shape))
    dsl.store(y.at(row, column).T.at(0, indices), dsl.load(first).T)


def random_case(rng):
    dtype = str(rng.choice(["i8", "i16", "i32", "i64"]))
    rows, columns = int(rng.choice([1, 2, 4, 8, 16, 32, 64, 24])), int(rng.choice([4, 8, 16, 32, 64, 128, 48]))
    while rows * columns * dsl.NumberType(dtype).bits > 8 * 8192:
        columns //= 2
    return {
        "dtype": dtype,
        "index": str(rng.choice(["i16", "i32", "u32", "i64", "u8"])),
        "shape": (rows, columns),
        "parts": [(1, 1), (1, 1), (2, 1), (3, 1), (1, 2)][rng.integers(5)],
        "arrangement": str(rng.choice(["conflict_free", "conflict_free", "swizzled", "padded"])),
        "waves": int(rng.choice([1, 2, 4, 8])),
    }


def check(arch, seed, **fixed):
    rng = np.random.default_rng(seed)
    case = random_case(rng) | fixed
    built, (rows, columns) = shuffle.using(**case).build(arch, flags=STRICT), case["shape"]
    dtype, index = (dsl.NumberType(case[name]).numpy(arch) for name in ("dtype", "index"))
    places = [(columns + 16, 0, 16), (columns + 16, 5, 32), *rng.integers([1, -9, -9], [150, 9, 20], (2, 3))]
    for width, row, column in places:
        x = rng.integers(1, 99, (HEIGHT, width)).astype(dtype)
        listed = rng.permutation(np.arange(-15, HEIGHT + 15))[:rows].astype(index)
        seen, y = np.ones((3, rows, columns), dtype), np.full_like(x, UNTOUCHED)
        built.launch(1, [x, listed, int(row), int(column), seen, y])

        expected, written = np.zeros_like(seen), np.full_like(x, UNTOUCHED)
        right = np.flatnonzero(np.isin(column + np.arange(columns), np.arange(width)))
        for i, down in enumerate(map(int, listed)):
            if down >= 0 and 0 <= row + down < HEIGHT:
                expected[:2, i, right] = written[row + down, column + right] = x[row + down, column + right]
            if 0 <= row + i < HEIGHT:
                expected[2, i, right] = x[row + i, column + right]
        assert_array_equal(seen, expected, str(case))
        assert_array_equal(y, written, str(case))
    return built


@pytest.mark.parametrize("arch, seed", [("gfx950", 0), ("gfx1250", 2)])
def test_random_gathers(arch, seed):
    check(arch, seed)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "arch, seed",
    [
        (arch, 100 * i + seed)
        for i, arch in enumerate(EVERY_ARCH)
        for seed in range(24 if arch in ("gfx950", "gfx1250") else 4)
    ],
)
def test_more_random_gathers(arch, seed):
    check(arch, seed)


@pytest.mark.parametrize(
    "arch, shape, wanted",
    [
        ("gfx950", (24, 96), "global_load_lds_dwordx4"),
        pytest.param("gfx950", (32, 192), "global_load_lds_dwordx4", marks=pytest.mark.exhaustive),
        pytest.param("gfx950", (80, 80), "global_load_lds_dwordx4", marks=pytest.mark.exhaustive),
        pytest.param("gfx1250", (80, 80), "global_load_async_to_lds_b128", marks=pytest.mark.exhaustive),
    ],
)
def test_gathered_rows_of_any_size_go_straight_to_lds(arch, shape, wanted):
    built = check(arch, 0, dtype="i16", shape=shape, parts=(1, 1), arrangement="conflict_free", waves=4)
    assert wanted in {each.mnemonic for each in built.binary.instructions}


@dsl.kernel
def update(
    x: dsl.Matrix[T],
    listed: dsl.Matrix[dsl.i32],
    sums: dsl.Matrix[T],
    peaks: dsl.Matrix[T],
    old: dsl.Matrix[T],
    *,
    waves=2,
):
    tile, rows = dsl.load(x, (16, 32)), dsl.load(listed.T, (16, 1), pad=-1)
    dsl.atomic_add(sums.at(rows, 0), tile)
    dsl.store(old, dsl.atomic_max(peaks.at(dsl.row_index((16, 1)) * 2 - 4, 0), tile))


@archs("gfx950", among=EVERY_ARCH)
@pytest.mark.parametrize(
    "dtype",
    ["bf16", pytest.param("fp32", marks=pytest.mark.exhaustive), pytest.param("i64", marks=pytest.mark.exhaustive)],
)
def test_scattered_atomics_may_name_a_row_twice(arch, dtype):
    built, numbers = update.using(dtype=dtype).build(arch, flags=STRICT), dsl.NumberType(dtype).numpy(arch)
    listed = np.int32([3, 0, 3, -1, 5, 6, 3, 2**31 - 1, 1, 0, -(2**31), 4, 2])
    for columns in 32, 21:
        x = np.random.default_rng(columns).integers(-8, 9, (16, columns))
        sums, peaks, old = (np.ones((rows, columns), numbers) for rows in (6, 20, 16))
        built.launch(1, [x.astype(numbers), listed, sums, peaks, old])
        expected, named = np.ones(sums.shape), np.flatnonzero((listed >= 0) & (listed < 6))
        np.add.at(expected, listed[named], x[named])
        assert_array_equal(sums.astype(float), expected)
        assert_array_equal(peaks[::2].astype(float), np.maximum(x[2:12], 1))
        assert (peaks[1::2] == 1).all()
        assert old.astype(float).mean(axis=1).tolist() == [0] * 2 + [1] * 10 + [0] * 4


@dsl.kernel
def row_maxima(x: dsl.Matrix[dsl.fp32], out: dsl.Matrix[dsl.fp32]):
    """The view keeps the indices that the variable held when the view was made."""
    rows = dsl.var(dsl.row_index((4, 1)) * 3)
    for turn in dsl.range(3):
        place = x.at(rows, 0)
        rows += 1
        dsl.store(out.at(turn, 0).T, dsl.load(place, (4, 16), pad=-99.0).max(axis=1))


def test_indices_may_change_and_missing_rows_are_padded():
    x, out = -np.random.default_rng(0).random((10, 11), np.float32), np.zeros((3, 4), np.float32)
    row_maxima.build("gfx950", flags=STRICT).launch(1, [x, out])
    assert_array_equal(out.T.ravel(), [*x.max(axis=1), -99, -99])


@dsl.kernel
def far_rows(x: dsl.Matrix[dsl.i32], listed: dsl.Matrix[dsl.i32], out: dsl.Matrix[dsl.i32]):
    rows, lds = dsl.load(listed, (1, 8)), dsl.shared(dsl.i32, 8, 32)
    dsl.land(dsl.fetch(lds, x.fast_at(rows, 0)))
    dsl.barrier()
    dsl.store(out, dsl.load(lds) + dsl.load(x.at(rows, 0), (8, 32)))
    dsl.barrier()
    dsl.atomic_add(x.at(rows, 0), dsl.load(lds))


@pytest.mark.exhaustive
@pytest.mark.parametrize("arch", ["gfx942", "gfx950", "gfx1250"])
def test_rows_may_lie_more_than_4_gib_apart(arch):
    x, listed, out = (
        np.zeros((1100, 1 << 20), np.int32),
        np.int32([1099, 0, 513, 1025, 1, 700, 1024, 2]),
        np.zeros((8, 32), np.int32),
    )
    x[listed, :32] = values = np.arange(1, 257).reshape(8, 32)
    far_rows.launch(1, [x, listed, out], arch=arch, check=False)
    assert_array_equal(out, 2 * values)
    assert_array_equal(x[listed, :32], 2 * values)


@dsl.kernel
def place_rows(x: dsl.Matrix[dsl.i32], listed: dsl.Matrix[Index], out: dsl.Batch[dsl.i32]):
    for start in dsl.range(0, x.rows, 8):
        tile, rows = dsl.load(x.at(start, 0), (8, 16)), dsl.load(listed.at(0, start), (1, 8))
        dsl.store(out[0].at(rows, 0), tile)
        dsl.store(out[1].at(rows.T.to(dsl.i64), 0), tile)
        dsl.store(out[2].at(start, 0), dsl.load(x.at(rows, 0), (8, 16)))


@pytest.mark.parametrize("index", [np.uint8, np.uint32, np.int64])
def test_an_index_from_past_the_end_of_its_list_names_no_row(index):
    x, listed = np.arange(1, 15 * 16 + 1, dtype=np.int32).reshape(15, 16), np.arange(15, dtype=index)[::-1].copy()
    out = np.full((3, 300, 16), -7, np.int32)
    place_rows.launch(1, [x, listed, out], arch="gfx942", flags=STRICT)
    expected = np.full_like(out, -7)
    expected[:, :15], expected[2, 15] = x[::-1], 0
    assert_array_equal(out, expected)
