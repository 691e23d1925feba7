"""The tensor data mover: copies a tile of up to five dimensions, or a list of rows, between global memory and LDS."""

import math
from typing import NamedTuple

import numpy as np

from opusgen.emulator.access import Access, Stream
from opusgen.emulator.decode.instruction import CACHE_POLICIES
from opusgen.emulator.faults import Fault, Refusal
from opusgen.emulator.registers import Array
from opusgen.emulator.state.batch import Batch, BatchDecoder, BatchStep

_DIMENSIONS = 5
_WIDEST_UNIT = 16
_UNSUPPORTED = {"iterate_enable": "tensor descriptors that iterate", "atomic_barrier_enable": "barriers held in LDS"}
_UNLESS_STATED = {"count": 1, "type": 0, **dict.fromkeys(_UNSUPPORTED, 0)}  # fields that a row may lack


class _Shape(NamedTuple):
    """The fields that the waves of one vectorised copy must share."""

    data_size: int
    pad_enable: int
    pad_interval: int
    pad_amount: int
    gather_enable: int
    gather_index_32bit: int
    tile_dim0: int
    tile_dim1: int
    tile_dim2: int
    tile_dim3: int
    tile_dim4: int


def decode(d: BatchDecoder) -> BatchStep | None:
    """The step of a tensor load or store."""
    if d.opcode not in ("tensor_load_to_lds", "tensor_store_from_lds"):
        return None
    d.kind, d.streams, d.reaches_lds = "tensor", (Stream.TENSOR,), True
    d.ignore(*CACHE_POLICIES)
    loads = d.opcode == "tensor_load_to_lds"
    layouts = [d.target.descriptors[f"tdm_group{group}"] for group in range(4)]
    reads = [d.read_block(operand) for operand in d.operands]
    valid_type = layouts[0].fields["type"].default if "type" in layouts[0].fields else 0

    def step(b: Batch) -> None:
        groups = [np.zeros((layout.dwords, b.count, 1), np.uint64) for layout in layouts]
        for group, read in zip(groups, reads, strict=False):
            group[:] = read(b)
        fields = {name: np.full((b.count, 1), value) for name, value in _UNLESS_STATED.items()} | {
            name: field.read(group).view(np.int64)
            for layout, group in zip(layouts, groups, strict=True)
            for name, field in layout.fields.items()
        }
        live = _valid(b, fields, valid_type, loads=loads)
        indices = np.ascontiguousarray(np.concatenate(groups[2:])[..., 0].T, np.uint32)
        used = (fields["tile_dim1"] != 0) & (fields["gather_enable"] == 0)
        for name in ("tile_dim2", "tile_dim3", "tile_dim4"):  # the tile ends at its first extent of 0
            used &= fields[name] != 0
            fields[name] = fields[name] * used
        shapes = np.concatenate([fields[name] for name in _Shape._fields], axis=1)
        b.clocks.copy_streams.add(Stream.TENSOR)
        for shape in sorted(set(map(tuple, shapes[live[:, 0]].tolist()))):
            chosen = live & (shapes == shape).all(axis=1, keepdims=True)
            _copy(b, _Shape(*shape), fields, indices, chosen, loads=loads)

    return step


def _valid(b: Batch, fields: dict[str, Array], valid_type: int, *, loads: bool) -> Array:
    """The waves that have something to copy."""
    asked = live = fields["count"] != 0
    problems = {
        f"its type is not {valid_type}": fields["type"] != valid_type,
        "its count is neither 0 nor 1": fields["count"] > 1,
        "it has a workgroup mask, but the kernel has no clusters": (fields["workgroup_mask"] != 0)
        & (loads and b.plan.cluster_size == 1),
    }
    for problem, guilty in problems.items():
        if (guilty & asked).any():
            _report(b, problem, guilty & asked)
            live = live & ~guilty
    for name, what in _UNSUPPORTED.items():
        if fields[name][live].any():
            raise Refusal(what)
    return np.asarray(live)


def _report(b: Batch, problem: str, guilty: Array) -> None:
    b.report(Fault("invalid-descriptor", f"the tensor descriptor is invalid: {problem}", guilty[:, 0], subject=problem))


def _copy(b: Batch, shape: _Shape, fields: dict[str, Array], indices: Array, chosen: Array, *, loads: bool) -> None:
    element = 1 << shape.data_size
    row_bytes = shape.tile_dim0 * element
    outer = [max(extent, 1) for extent in shape[-_DIMENSIONS + 1 :]]
    if shape.gather_enable:
        outer = [shape.tile_dim1]
    if (tile_bytes := row_bytes * math.prod(outer)) > b.plan.target.arch.lds_bytes:
        return _report(b, f"its tile has {tile_bytes} bytes, more than LDS can hold", chosen)
    if not shape.gather_index_32bit:
        indices = indices.view(np.uint16)
    if shape.gather_enable and shape.tile_dim1 > indices.shape[1]:
        return _report(b, f"it gathers {shape.tile_dim1} rows, but holds {indices.shape[1]} indices", chosen)
    if tile_bytes == 0:
        return None
    row_start, row_inside = _rows(shape, outer, fields, indices)
    valid_bytes = np.minimum(fields["tensor_dim0"], shape.tile_dim0) * element
    interval, padding = (8 << shape.pad_interval, 4 + 4 * shape.pad_amount) if shape.pad_enable and loads else (0, 0)
    unit = math.gcd(_WIDEST_UNIT, row_bytes, interval, *np.unique(valid_bytes[chosen]).tolist())

    column = np.arange(0, row_bytes, unit)
    address = (fields["global_addr"] + row_start * element)[..., None] + column
    inside = ((chosen & row_inside)[..., None] & (column < valid_bytes)[:, None]).reshape(b.count, -1)
    in_memory = Access(address.reshape(b.count, -1), None if inside.all() else inside, unit, Stream.TENSOR)
    position = np.arange(0, tile_bytes, unit)
    if interval:
        position += position // interval * padding
    lds_address = (fields["lds_addr"] + position).astype(np.uint32)
    if loads:
        written = None if chosen.all() else np.broadcast_to(chosen, inside.shape)
        return b.lds.store(b, Access(lds_address, written, unit, Stream.TENSOR), b.memory.load(b, in_memory))
    return b.memory.store(b, in_memory, b.lds.load(b, Access(lds_address, in_memory.mask, unit, Stream.TENSOR)))


def _rows(shape: _Shape, outer: list[int], fields: dict[str, Array], indices: Array) -> tuple[Array, Array]:
    """Where each row of the tile starts, in elements, and whether it is inside the tensor; both [wave, row]."""
    if shape.gather_enable:
        rows = indices[:, : shape.tile_dim1].astype(np.int64)
        return rows * fields["tensor_dim0_stride"], rows < fields["tensor_dim1"]
    start = np.zeros((len(indices), math.prod(outer)), np.int64)
    inside = np.ones(start.shape, np.bool_)
    coordinates = np.unravel_index(np.arange(start.shape[1]), outer, order="F")
    for axis, coordinate in enumerate(coordinates, start=1):
        if getattr(shape, f"tile_dim{axis}"):  # an extent of 0 leaves the dimension unused
            start += coordinate * fields[f"tensor_dim{axis - 1}_stride"]
            inside &= coordinate < fields[f"tensor_dim{axis}"]
    return start, inside
