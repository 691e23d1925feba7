"""Atomics in any space. Lanes that meet at one address take effect one after another."""

import functools
import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import ml_dtypes
import numpy as np

from opusgen.emulator.access import Storage, unit_type
from opusgen.emulator.arrays import chosen_from, greatest, some
from opusgen.emulator.decode.instruction import Operand
from opusgen.emulator.memory.transfers import Locate, as_dwords
from opusgen.emulator.registers import Array
from opusgen.emulator.state.batch import Batch, BatchDecoder, BatchStep

Function = Callable[..., Array]

_CROWD = 4  # waves for each winner, from which it pays to run fewer


def _compare_and_swap(old: Array, new: Array, expected: Array) -> Array:
    return np.where(old == expected, new, old)


def _pairwise_add(half: type) -> Function:
    return lambda old, x: (old.view(half) + x.view(half)).view(np.uint32)


_INTEGER_FUNCTIONS: dict[str, Function] = {
    "add": np.add,
    "sub": np.subtract,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "swap": lambda old, x: x,
    "cmpswap": _compare_and_swap,
    "rsub": lambda old, x: x - old,
    "inc": lambda old, x: np.where(old >= x, 0, old + 1),
    "dec": lambda old, x: np.where((old == 0) | (old > x), x, old - 1),
    "sub_clamp": lambda old, x: np.where(old < x, 0, old - x),
    "cond_sub": lambda old, x: np.where(old < x, old, old - x),
    "mskor": lambda old, cleared, added: old & ~cleared | added,
}
_FLOAT_FUNCTIONS: dict[str, Function] = {"add": np.add, "min": np.fmin, "max": np.fmax, "cmpswap": _compare_and_swap}
_PACKED_FUNCTIONS = {"pk_add_f16": _pairwise_add(np.float16), "pk_add_bf16": _pairwise_add(ml_dtypes.bfloat16)}
_SYNONYMS = {"wrxchg": "swap", "storexchg": "swap", "cmpst": "cmpswap", "cmpstore": "cmpswap", "csub": "sub_clamp"}
_NAME = re.compile(
    r"(?P<old_type>[suf](?=min|max|cmpswap))?(?P<base>.+?)(_num)?(_(?P<type>[buif])(?P<bits>32|64))?(?P<x2>_x2)?"
)


class Atomic(NamedTuple):
    """`function` takes the old value and then `inputs` more, and gives the new one."""

    function: Function
    dtype: np.dtype
    inputs: int

    @property
    def size(self) -> int:
        """In bytes."""
        return self.dtype.itemsize


def parse_atomic(name: str) -> Atomic | None:
    """From the end of an opcode, in any spelling: `smin_x2`, `min_i64`, `max_num_f32`."""
    if name in _PACKED_FUNCTIONS:
        return Atomic(_PACKED_FUNCTIONS[name], np.dtype(np.uint32), 1)
    parts = _NAME.fullmatch(name)
    if parts is None:
        return None
    base = _SYNONYMS.get(parts["base"], parts["base"])
    kind = {"s": "i", "i": "i", "f": "f"}.get(parts["type"] or parts["old_type"], "u")
    function = (_FLOAT_FUNCTIONS if kind == "f" else _INTEGER_FUNCTIONS).get(base)
    dtype = np.dtype(f"{kind}{8 if parts['x2'] or parts['bits'] == '64' else 4}")
    return function and Atomic(function, dtype, 2 if base in ("cmpswap", "mskor") else 1)


def update(
    d: BatchDecoder,
    atomic: Atomic,
    sources: list[Operand],
    destination: Operand | None,
    locate: Locate,
    places: int = 1,
) -> BatchStep:
    """At `places` addresses a lane. `sources` hold the inputs; for a compare and swap, the new value comes first."""
    dwords = atomic.size // 4
    parts = [source.dword(at, dwords) for source in sources for at in range(0, source.count, dwords)]
    reads = [d.read(part, 8 * atomic.size) for part in parts[: places * atomic.inputs]]
    write = d.write_block(destination.dword(0, places * dwords)) if destination else None

    def step(b: Batch) -> None:
        every_input = [read(b).view(atomic.dtype) for read in reads]

        def apply(inputs: list[Array], storage: Storage, offsets: Array, mask: Array | None) -> Array:
            chosen = [chosen_from(lanes, mask).ravel() for lanes in inputs]
            before = storage.gather(offsets, atomic.size)
            old = _apply(atomic, storage, offsets, before, chosen, returns=write is not None)
            b.memory.changes += storage.gather(offsets, atomic.size).tobytes() != before.tobytes()
            if atomic.function is _compare_and_swap and not b.is_rehearsing:
                _note_contention(b, old != chosen[1].view(old.dtype))
            return old

        old = np.zeros((places * dwords, *every_input[0].shape), np.uint32)
        for space, access, at in locate(b, b.mask):
            apply_here = functools.partial(apply, every_input[at // dwords :: places])
            old[at : at + dwords] |= as_dwords(space.update(b, access, apply_here))
        if write:
            write(b, old)

    return step


def _note_contention(b: Batch, lost: Array) -> None:
    """Tell the scheduler of a loop in which the losers try again."""
    losers = int(np.count_nonzero(lost))
    winners = len(lost) - losers
    is_retried, b.losers[b.address] = b.losers.get(b.address) == len(lost), losers
    b.crowd = winners if is_retried and b.count > _CROWD * max(winners, 1) else None
    b.retries_won += is_retried and winners > 0


def _apply(
    atomic: Atomic, storage: Storage, offsets: Array, before: Array, inputs: list[Array], *, returns: bool
) -> Array:
    """Update memory, where each lane now finds `before`. Gives what each lane found in its turn, if it `returns`."""
    function, dtype, size = atomic.function, atomic.dtype, atomic.size
    if not returns and isinstance(function, np.ufunc) and not some(offsets & size - 1):
        function.at(storage.data[: len(storage.data) & -size].view(dtype), offsets // size, *inputs)
        return before
    if (scan := _scan_of(function)) and not some(offsets != offsets[0]):
        history = scan(before[:1].view(dtype), *inputs).view(before.dtype)
        storage.scatter(offsets[:1], history[-1:])
        return history[:-1]
    order = offsets.argsort(kind="stable")
    ordered = offsets[order]
    edges = np.concatenate(([True], ordered[1:] != ordered[:-1], [True])).nonzero()[0]
    values = before[order[edges[:-1]]].view(dtype)
    old = _in_turn(function, values, order, edges, inputs)
    storage.scatter(ordered[edges[:-1]], values.view(unit_type(size)))
    return old.view(unit_type(size))


def _in_turn(function: Function, values: Array, order: Array, edges: Array, inputs: list[Array]) -> Array:
    """Update each of `values` for its lanes, which lie between two `edges` of `order`, and give what each found."""
    old, starts = np.empty(len(order), values.dtype), edges[:-1]
    crowds = edges[1:] - starts
    scan = _scan_of(function)
    if scan and len(values) < greatest(crowds):
        for index, (start, stop) in enumerate(pairwise(edges.tolist())):
            lanes = order[start:stop]
            history = scan(values[index : index + 1], *(x[lanes] for x in inputs))
            old[lanes], values[index] = history[:-1], history[-1]
        return old
    busy = np.arange(len(values))
    for turn in range(greatest(crowds)):
        busy = busy[crowds[busy] > turn]
        lanes = order[starts[busy] + turn]
        old[lanes] = values[busy]
        values[busy] = function(values[busy], *(x[lanes] for x in inputs))
    return old


def _scan_of(function: Function) -> Function | None:
    """A quicker way to every value that one crowded address takes, the first and the last included."""
    if isinstance(function, np.ufunc):
        return lambda start, x: function.accumulate(np.concatenate([start, x]), dtype=x.dtype)
    if function is _INTEGER_FUNCTIONS["swap"]:
        return lambda start, x: np.concatenate([start, x])
    return _scan_compare_and_swap if function is _compare_and_swap else None


def _scan_compare_and_swap(start: Array, new: Array, expected: Array) -> Array:
    history = np.full(len(new) + 1, start[0])
    lane = 0
    while some(winners := (expected[lane:] == history[lane]) & (new[lane:] != history[lane])):
        lane += int(winners.argmax()) + 1
        history[lane:] = new[lane - 1]
    return history
