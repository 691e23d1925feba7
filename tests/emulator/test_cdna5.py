"""Tensor DMA, asynchronous copies, named barriers, clusters and the high VGPRs."""

import numpy as np
import pytest

from opusgen.errors import OpusgenError
from opusgen.harness import KernelFault, UnsupportedInstruction
from tests.support.emulated import line_marked, module

UNTOUCHED = 0xEE


def launch(name, *arguments, **options):
    return module("cdna5", "gfx1250").kernel(name).launch(*arguments, **options)


def assert_fault(kind, words, marker, name, *arguments, **options):
    with pytest.raises(KernelFault, match=words) as caught:
        launch(name, *arguments, **options)
    assert (caught.value.kind, caught.value.source.line) == (kind, line_marked("cdna5", marker))


def descriptor(tensor, tile, origin=None, lds=0, padding=None, rows=None, control=0, kind=2):
    """Packed by hand from the CDNA5 guide's tables. `tile` and `origin` are in NumPy's order, outermost first."""
    origin = origin or (0,) * tensor.ndim
    extents = [*(np.subtract(tensor.shape, origin)[::-1].tolist()), 0, 0, 0, 0]
    strides = [*(stride // tensor.itemsize for stride in tensor.strides[-2::-1]), 0, 0, 0, 0]
    tiles = [*tile[::-1], 0, 0, 0, 0]
    group0 = 1 | lds << 32 | int(np.dot(origin, tensor.strides)) << 64 | kind << 126
    group1 = control | tensor.itemsize.bit_length() - 1 << 16 | extents[0] << 48 | extents[1] << 80
    group1 |= tiles[0] << 112 | tiles[1] << 128 | tiles[2] << 144 | strides[0] << 160 | strides[1] << 208
    if padding:
        group1 |= 1 << 20 | padding[0].bit_length() - 4 << 22 | padding[1] // 4 - 1 << 25
    upper = extents[2] | extents[3] << 32 | strides[2] << 64 | tiles[3] << 112
    upper |= (strides[3] | extents[4] << 48 | tiles[4] << 80) << 128
    if rows is not None:
        group0 |= 1 << 31 | (rows.itemsize == 4) << 30
        upper = int.from_bytes(rows.tobytes(), "little")
    return np.frombuffer((group0 | upper << 128 | group1 << 512).to_bytes(96, "little"), np.uint8)


def load(descriptors, tensor, size, workgroups=1, waits=1):
    image = np.full((workgroups, size), UNTOUCHED, np.uint8)
    arguments = [np.concatenate(descriptors), tensor, image, np.int32(size), np.int32(waits)]
    launch("tensor_load", workgroups, 32 * len(descriptors) // workgroups, arguments, dynamic_lds=size)
    return image


def random_case(seed):
    rng = np.random.default_rng(seed)
    rank, dtype = seed % 5 + 1, rng.choice(["u1", "u2", "u4", "u8"])
    shape, tile = rng.integers(2, 6, (2, rank)).tolist()
    shape[-1], tile[-1] = rng.integers(1, 20, 2).tolist()
    origin = tuple(rng.integers(0, shape).tolist())
    window = tuple(slice(start, start + side) for start, side in zip(origin, tile, strict=True))
    return rng.integers(1, 200, shape).astype(dtype), tile, origin, window


@pytest.mark.parametrize("seed", range(15))
def test_a_tile_is_loaded_with_zeros_past_the_tensor(seed):
    tensor, tile, origin, window = random_case(seed)
    expected = np.pad(tensor, [(0, side) for side in tile])[window]
    image = load([descriptor(tensor, tile, origin)], tensor, expected.nbytes)
    assert image.tobytes() == expected.tobytes()


@pytest.mark.parametrize("seed", range(15))
def test_a_tile_is_stored_as_far_as_the_tensor_goes(seed):
    tensor, tile, origin, window = random_case(seed)
    image = np.arange(np.prod(tile)).astype(tensor.dtype).reshape(tile)
    expected = np.pad(tensor, [(0, side) for side in tile])
    expected[window] = image
    arguments = [descriptor(tensor, tile, origin), tensor, image, np.int32(image.nbytes), np.int32(1)]
    launch("tensor_store", 1, 32, arguments, dynamic_lds=max(image.nbytes, 4))
    np.testing.assert_array_equal(tensor, expected[tuple(map(slice, tensor.shape))])


def test_padding_is_skipped():
    tensor = np.arange(4 * 16, dtype=np.uint16).reshape(4, 16)
    image = load([descriptor(tensor, (4, 16), padding=(32, 12))], tensor, 4 * 44).reshape(4, 44)
    assert image[:, :32].tobytes() == tensor.tobytes()
    assert (image[:, 32:] == UNTOUCHED).all()


@pytest.mark.parametrize("index_type", [np.uint16, np.uint32])
def test_a_gather_of_rows(index_type):
    tensor, rows = np.arange(1, 81, dtype=np.uint8).reshape(10, 8), np.array([7, 0, 7, 3, 1, 2, 9, 12], index_type)
    image = load([descriptor(tensor, (8, 8), rows=rows)], tensor, 64)
    np.testing.assert_array_equal(image.reshape(8, 8), np.pad(tensor, [(0, 3), (0, 0)])[rows])


def test_dimensions_above_an_unused_one_are_ignored():
    tensor = np.arange(64, dtype=np.uint8).reshape(4, 16)
    fields = descriptor(tensor, (4, 16)).copy()
    fields[16:48] = 3
    assert load([fields], tensor, 64).tobytes() == tensor.tobytes()


def test_waves_with_different_tiles():
    tensor = np.arange(128, dtype=np.uint8).reshape(8, 16)
    splits = [(1, 0, 0), (3, 1, 16), (2, 4, 0), (2, 6, 32)]
    descriptors = [descriptor(tensor, (rows, 16), (start, 0), lds) for rows, start, lds in splits]
    assert load(descriptors, tensor, 64, workgroups=2).tobytes() == tensor.tobytes()


def test_tensor_bugs():
    tensor = np.arange(64, dtype=np.uint8).reshape(4, 16)
    whole, image, size = descriptor(tensor, (4, 16)), np.zeros(64, np.uint8), np.int32(64)
    for name in ("tensor_load", "tensor_store"):
        arguments = [whole, tensor.copy(), image, size, np.int32(0)]
        assert_fault("missing-wait", "tensorcnt", name, name, 1, 32, arguments, dynamic_lds=64)
    for descriptors, source, words in [
        ([descriptor(tensor, (4, 16), kind=0)], tensor, "invalid-descriptor: .* type is not 2"),
        ([descriptor(tensor, (4, 16), control=3)], tensor, "invalid-descriptor: .* no clusters"),
        ([descriptor(tensor, (65535, 65535))], tensor, "invalid-descriptor: .* more than LDS"),
        ([whole], tensor[:3], "out-of-bounds: .* offset 48"),
        ([whole, descriptor(tensor, (1, 16), (1, 0))], tensor, "lds-race"),
    ]:
        with pytest.raises(KernelFault, match=words):
            load(descriptors, source, 64)
    with pytest.raises(UnsupportedInstruction, match="iterate"):
        load([descriptor(tensor, (4, 16), control=1 << 19)], tensor, 64)


def test_asynchronous_copies_in_and_out():
    data, out = np.arange(256, dtype=np.int32).reshape(64, 4), np.zeros((64, 4), np.int32)
    launch("asynchronous_copies", 1, 64, [data, out, np.int32(1)])
    np.testing.assert_array_equal(out, data[::-1])
    name = "asynchronous_copies"
    assert_fault("missing-wait", "overwritten before a wait on asynccnt", name, name, 1, 64, [data, out, np.int32(0)])


def test_a_named_barrier_orders_its_members_only():
    data, name = np.arange(256, dtype=np.int32), "named_barriers"
    launch(name, 2, 128, [data, np.int32(2), np.int32(32)])
    np.testing.assert_array_equal(data, np.arange(256) ^ 32)
    assert_fault("lds-race", "wave 2", "named_barrier_read", name, 2, 128, [data, np.int32(2), np.int32(64)])
    too_many = [data, np.int32(3), np.int32(32)]
    assert_fault("barrier-deadlock", "barrier 1, which has 2 of its 3", "named_barrier_wait", name, 2, 128, too_many)


def test_one_wave_of_each_workgroup_signals_first():
    out = np.zeros((3, 4), np.int32)
    launch("first_to_signal", 3, 128, [out])
    assert out.sum(axis=1).tolist() == [1, 1, 1]


def test_cluster_ids_and_barrier():
    ids, neighbours = np.full((2, 4, 6), -1, np.int32)
    launch("clusters", (6, 4), 64, [ids, neighbours, np.int32(4)])
    y, x = np.indices((4, 6))
    np.testing.assert_array_equal(ids, y // 2 * 100 + x // 2 * 10 + y % 2 * 2 + x % 2)
    np.testing.assert_array_equal(neighbours, ids[y ^ 1, x ^ 1])
    arguments = [ids, neighbours, np.int32(3)]
    assert_fault(
        "barrier-deadlock", "cluster barrier, which has 3 of its 4", "clusters", "clusters", (6, 4), 64, arguments
    )
    with pytest.raises(OpusgenError, match="clusters"):
        launch("clusters", (5, 4), 64, arguments)


def test_registers_past_255():
    assert module("cdna5", "gfx1250").kernel("high_registers").vgprs > 256
    before = np.arange(400 * 32, dtype=np.int32).reshape(400, 32)
    data = before.copy()
    launch("high_registers", 1, 32, [data])
    np.testing.assert_array_equal(data, 3 * before[::-1] + before)
