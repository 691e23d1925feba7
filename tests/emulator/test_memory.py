"""Plain kernels give the values that NumPy does, on every target."""

import numpy as np
import pytest

from tests.support.emulated import each_target, module

pytestmark = each_target


@pytest.fixture(params=["-O3", pytest.param("-O0", marks=pytest.mark.exhaustive)])
def kernel(target, request):
    return module("memory", *target, flags=(request.param,)).kernel


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def test_ids_of_a_three_dimensional_launch_with_a_partial_wave(kernel):
    out = np.zeros((2, 2, 3, 3, 5, 7, 7), np.int32)
    kernel("ids").launch((3, 2, 2), (7, 5, 3), [out])
    np.testing.assert_array_equal(out[..., :6], np.moveaxis(np.indices(out.shape[:-1]), 0, -1))
    assert (out[..., 6] == 10).all()


def test_a_grid_of_several_batches(kernel, rng):
    n = 80_001
    a, b, total = rng.random(n, np.float32), rng.random(n, np.float32), np.zeros(n, np.float32)
    kernel("add").launch(-(-n // 192), 192, [a, b, total, np.int32(n)])
    np.testing.assert_array_equal(total, a + b)


@pytest.mark.parametrize("size", [1, 2, 4, 5, 8, 12, 16])
def test_each_width_through_lds(kernel, rng, size):
    data = rng.integers(0, 256, (3, 128, size), np.uint8)
    out = np.zeros_like(data)
    kernel(f"reverse_{size}").launch(3, 128, [data, out])
    np.testing.assert_array_equal(out, data[:, ::-1])


def test_signed_and_half_register_accesses(kernel, rng):
    small, shorts = rng.integers(-128, 128, 64, np.int8), rng.integers(-30000, 30000, 64, np.int16)
    wide, pairs, highs = np.zeros(64, np.int32), np.zeros((64, 2), np.int16), np.zeros(64, np.int16)
    kernel("narrow").launch(1, 64, [small, shorts, wide, pairs, highs])
    np.testing.assert_array_equal(wide, small.astype(int) * 100000 + shorts)
    np.testing.assert_array_equal(pairs, np.stack([shorts, small], axis=1)[::-1])
    np.testing.assert_array_equal(highs, wide >> 16)


def test_two_address_forms(kernel, rng):
    data, out = rng.integers(0, 99, 64, np.int32), np.zeros(64, np.int32)
    kernel("two_addresses").launch(1, 64, [data, out])
    np.testing.assert_array_equal(out, -9 * data[::-1] + 200 * data + 1000 * np.append(2 * data[1:], 7))


def test_dynamic_lds_follows_the_static(kernel):
    data = np.arange(64, dtype=np.int32)
    kernel("dynamic_lds").launch(1, 64, [data], dynamic_lds=256)
    np.testing.assert_array_equal(data, 1063 - np.arange(64))


def test_constant_data_and_a_variable_that_outlives_a_launch(kernel):
    before, after = np.zeros(64, np.int32), np.zeros(64, np.int32)
    kernel("variables").launch(1, 64, [before])
    kernel("variables").launch(1, 64, [after])
    np.testing.assert_array_equal(before % 100, (np.arange(64) % 8) ** 2)
    np.testing.assert_array_equal(after, before + 100)


def test_scratch(kernel, rng):
    picks, out = rng.integers(0, 100, 256, np.int32), np.zeros(256, np.int32)
    assert kernel("private_array").scratch_bytes >= 400
    kernel("private_array").launch(2, 128, [picks, out])
    np.testing.assert_array_equal(out, picks * np.arange(256))


def test_one_flat_access_reaches_three_spaces(kernel):
    lane = np.arange(64, dtype=np.int32)
    data, out = 100 + lane, np.zeros(64, np.int32)
    kernel("flat").launch(1, 64, [data, out])
    np.testing.assert_array_equal(out, (100 * (lane % 3 + 1) + lane) * 10 + lane % 3)
    np.testing.assert_array_equal(data, np.where(lane % 3, 100 + lane, -1))


def test_recursion_and_calls_through_pointers(kernel):
    n = np.arange(128, dtype=np.int32) // 16
    data = n.copy()
    kernel("calls").launch(1, 128, [data])
    np.testing.assert_array_equal(data, np.where(np.arange(128) % 2, -n, np.array([0, 1, 1, 2, 3, 5, 8, 13])[n]))


def test_loops_of_differing_lengths(kernel):
    def steps(n):
        return 0 if n == 1 else 1 + steps(3 * n + 1 if n % 2 else n // 2)

    data = np.arange(1, 513, dtype=np.int32)
    kernel("collatz").launch(4, 128, [data])
    assert data.tolist() == [steps(n) for n in range(1, 513)]


@pytest.mark.parametrize(("dwords", "skipped"), [(0, 0), (37, 0), (37, 8), (256, 0)])
def test_a_buffer_checks_each_dword(kernel, dwords, skipped):
    data, loaded, stored = np.arange(1, 257, dtype=np.int32), np.full(256, -1, np.int32), np.zeros(256, np.int32)
    kernel("buffer_bounds").launch(1, 64, [data, loaded, stored, np.int32(4 * dwords), np.int32(4 * skipped)])
    index = np.arange(256)
    np.testing.assert_array_equal(loaded, np.where(index + skipped < dwords, index + skipped + 1, 0))
    np.testing.assert_array_equal(stored, np.where((skipped <= index) & (index < min(dwords, 128)), 7 + index % 2, 0))


def test_a_structured_buffer_checks_the_index(target, kernel):
    records, out = np.arange(1, 61, dtype=np.int32).reshape(20, 3), np.full(64, -1, np.int32)
    in_bytes = target[0] == "gfx1250"
    kernel("structured").launch(1, 64, [records, out, np.int32(records.nbytes if in_bytes else 20)])
    np.testing.assert_array_equal(out, np.pad(records[:, 2], (0, 44)))


def test_a_scalar_load_from_a_buffer_stops_at_its_end(target):
    out = np.zeros(4, np.int32)
    module("memory", *target, flags=("-O3",)).kernel("scalar_buffer").launch(
        1, 1, [np.arange(1, 8, dtype=np.int32), out]
    )
    assert out.tolist() == [5, 6, 7, 0]


def test_a_buffer_atomic_out_of_range_does_nothing(kernel):
    cells, old = np.full(8, 5, np.int32), np.full(8, -1, np.int32)
    kernel("buffer_atomic").launch(1, 8, [cells, old])
    assert (cells.tolist(), old.tolist()) == ([5, 6, 7, 8, 5, 5, 5, 5], [5, 5, 5, 5, 0, 0, 0, 0])


def test_the_mode_register_and_the_clock(kernel):
    out = np.zeros(3, np.int32)
    kernel("hardware_registers").launch(1, 1, [out])
    assert out.tolist() == [0xF0, 0xF3, 1]


@pytest.mark.parametrize("space", ["global", "lds"])
@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "float32", "float64"])
def test_arithmetic_atomics(kernel, rng, space, dtype):
    values = rng.integers(-1000, 1000, 80).astype(dtype)
    cells, tickets = np.zeros(6, dtype), np.zeros(80, dtype)
    kernel(f"{space}_{dtype}").launch(1, 80, [cells, values, tickets])
    expected = [40, 40, min(values.min(), 0), values[::2].max(), values[1::2].max(), values.sum(dtype=dtype)]
    np.testing.assert_array_equal(cells, expected)
    assert sorted(tickets[::2]) == sorted(tickets[1::2]) == list(range(40))


def test_bitwise_wrapping_and_swapping_atomics(kernel, rng):
    values, cells = rng.integers(0, 1 << 32, 128, np.uint32), np.zeros(136, np.uint32)
    cells[2] = 0xFFFF
    kernel("bit_atomics").launch(1, 128, [cells, values])
    assert cells[:5].tolist() == [np.bitwise_xor.reduce(values), 0xF0F, 0xFF00, 128 % 10, -128 % 10]
    assert sorted([cells[5], *cells[8:]]) == list(range(129))


def test_exchanges_between_lanes(kernel):
    out, lane = np.zeros((6, 64), np.int32), np.arange(64)
    kernel("exchanges").launch(1, 64, [out])
    half, reversed_bits = lane & 32, np.array([int(f"{i % 32:05b}"[::-1], 2) for i in lane])
    expected = [lane ^ 5, half | lane - 1 & 31, lane ^ 16, lane ^ 3, half | lane + 1 & 31, half | reversed_bits]
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("workgroups", [5, 150])
def test_a_barrier_across_the_grid(kernel, workgroups):
    values, out = np.zeros(workgroups, np.int32), np.zeros((workgroups, 256), np.int32)
    kernel("grid_barrier").launch(workgroups, 256, [np.zeros(1, np.int32), values, out, np.int32(workgroups)])
    assert (out == np.arange(workgroups)[::-1, None] ** 2).all()


def test_each_workgroup_waits_for_a_later_one(kernel):
    order = np.zeros(35, np.int32)
    kernel("backward_chain").launch(35, 1024, [np.zeros(1, np.int32), order, np.int32(35)])
    np.testing.assert_array_equal(order, np.arange(35)[::-1])
