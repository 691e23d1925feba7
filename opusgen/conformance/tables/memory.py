"""Cases for specs/memory.yaml. Data moves between the row's instruction and plain pointers, one wave at a time."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.testing import assert_array_equal
from numpy.typing import NDArray

from opusgen.conformance.case import Case, without_buffer
from opusgen.harness import Kernel
from opusgen.model import Arch, Model
from opusgen.model.dtypes import Dtype
from opusgen.model.memory import MemoryInstruction

_PITCH = 16  # bytes between lanes in global memory
_LANES_IN_BOUNDS = 20
_UNTOUCHED = 0xFF
_ATOMIC_SLOTS = 4
_WIDEST_TESTED_OFFSET_BITS = 14  # a larger shift would leave LDS


def cases(model: Model, arch: Arch, clang_version: int) -> Iterator[Case]:
    """A case for each memory instruction that the arch has."""
    for row in model.memory.on(arch):
        expect = f"({'|'.join(map(re.escape, row.mnemonics))}) "
        if row.op == "atomic_add" and row.dtype:
            dtype = model.dtypes[row.dtype]
            source, check = _atomic_source(row, dtype), partial(_check_atomic, row, dtype)
        elif row.op in ("load", "store"):
            source, check = _transfer_source(row), partial(_check_transfer, row)
        else:
            source, check = _lds_copy_source(row), partial(_check_lds_copy, row)
            expect += f".*offset:{_lds_shift(row)}\\b"
        yield Case(name=row.name, source=source, expect=(expect,), check=check, skip=without_buffer(arch))


def _random_bytes(*shape: int) -> NDArray[np.uint8]:
    return np.random.default_rng(0).integers(1, _UNTOUCHED, shape, np.uint8)


def _transfer_source(row: MemoryInstruction) -> str:
    steps = {
        "load": f"""const auto value = make_gmem(in, bound).load<{row.bytes}>(at);
            __builtin_memcpy(out + at, &value, {row.bytes});""",
        "store": f"""vector_t<u8_t, {row.bytes}> value{{}};
            __builtin_memcpy(&value, in + at, {row.bytes});
            make_gmem(out, bound).store<{row.bytes}>(value, at);""",
    }
    return f"""KERNEL(const u8_t* in, u8_t* out, unsigned bound) {{
            const int at = thread_id_x() * {_PITCH};
            {steps[row.op]}
        }}"""


def _check_transfer(row: MemoryInstruction, kernel: Kernel) -> None:
    data = _random_bytes(kernel.wave_size, _PITCH)
    out, expected = np.full_like(data, _UNTOUCHED), np.full_like(data, _UNTOUCHED)
    kernel.launch(1, kernel.wave_size, [data, out, np.uint32(_LANES_IN_BOUNDS * _PITCH)])
    if row.op == "load":
        expected[:, : row.bytes] = 0
    expected[:_LANES_IN_BOUNDS, : row.bytes] = data[:_LANES_IN_BOUNDS, : row.bytes]
    assert_array_equal(out, expected)


def _lds_shift(row: MemoryInstruction) -> int:
    """The largest aligned immediate offset that the row allows."""
    return max(0, (1 << min(row.offset_bits, _WIDEST_TESTED_OFFSET_BITS)) - _PITCH)


def _lds_copy_source(row: MemoryInstruction) -> str:
    shift, stride = _lds_shift(row), row.lane_stride or row.bytes
    if row.packs_lanes:
        copy = f"buffer.async_load<{row.bytes}, {shift}>(lds, at)"
    else:  # async_load never uses such a row
        copy = f"impl::buffer_load_to_lds(buffer.cached_rsrc, (OPUS_LDS_ADDR u8_t*)lds, {row.bytes}, at, 0, {shift}, 0)"
    return f"""__device__ __forceinline__ void through_lds(gmem<u8_t> buffer, u8_t* out) {{
            __shared__ __align__(16) u8_t lds[{shift} + 64 * {_PITCH}];
            const int lane = thread_id_x(), at = lane * {_PITCH};
            {copy};
            s_waitcnt_vmcnt(0_I);
            sync_threads();
            __builtin_memcpy(out + at, lds + {shift} + lane * {stride}, {row.bytes});
            sync_threads();
        }}
        KERNEL(const u8_t* in, u8_t* whole, u8_t* bounded, unsigned bound) {{
            through_lds(make_gmem(in), whole);
            through_lds(make_gmem(in, bound + {shift}), bounded);
        }}"""


def _check_lds_copy(row: MemoryInstruction, kernel: Kernel) -> None:
    data = _random_bytes(_lds_shift(row) // _PITCH + kernel.wave_size, _PITCH)
    out = np.full((2, kernel.wave_size, _PITCH), _UNTOUCHED, np.uint8)
    kernel.launch(1, kernel.wave_size, [data, *out, np.uint32(_LANES_IN_BOUNDS * _PITCH)])
    expected = np.stack(2 * [data[-kernel.wave_size :, : row.bytes]])
    expected[1, _LANES_IN_BOUNDS:] = 0
    assert_array_equal(out[..., : row.bytes], expected)


def _atomic_source(row: MemoryInstruction, dtype: Dtype) -> str:
    length = 8 * row.bytes // dtype.bits
    return f"""using value = vector_t<{dtype.cxx}, {length}>;
        KERNEL({dtype.cxx}* totals, const value* addends, value* before) {{
            const int lane = thread_id_x(), slot = lane % {_ATOMIC_SLOTS};
            before[lane] = make_gmem(totals).atomic_add<{length}>(addends[slot], slot * {length});
        }}"""


def _check_atomic(row: MemoryInstruction, dtype: Dtype, kernel: Kernel) -> None:
    """Lanes that share a slot add the same number, so each partial sum is seen once, in whatever order they go."""
    shape, turns = (_ATOMIC_SLOTS, 8 * row.bytes // dtype.bits), kernel.wave_size // _ATOMIC_SLOTS
    steps = np.arange(1, 1 + shape[0] * shape[1]).reshape(shape)
    start = -50 + steps  # sums stay exact in bf16, and the integers' cross zero, which carries through every bit
    totals, before = start.astype(dtype.numpy), np.zeros((turns, *shape), dtype.numpy)
    kernel.launch(1, kernel.wave_size, [totals, (steps + 4).astype(dtype.numpy), before])
    partial_sums = (start + np.arange(turns + 1)[:, None, None] * (steps + 4)).astype(dtype.numpy).astype(np.float64)
    assert_array_equal(np.sort(before.astype(np.float64), axis=0), partial_sums[:-1])
    assert_array_equal(totals.astype(np.float64), partial_sums[-1])
