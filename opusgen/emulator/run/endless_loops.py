"""Proves that a batch will loop for ever, long before it reaches the limit on steps.

Only the registers from which some branch's condition is computed steer a loop. If they hold the same values after two
rounds of the same instructions, and any memory that they read is as it was, every later round is the same too.
"""

import functools
import operator
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from opusgen.emulator.checks.counters import flags
from opusgen.emulator.registers import EXEC, MODE, SCALAR_ROWS, Array, register_bits
from opusgen.emulator.run.decoded_code import Decoded, DecodedCode
from opusgen.emulator.state.batch import Batch

_ARITHMETIC = ("salu", "valu", "matrix")
_IMPLICIT = register_bits(EXEC, 2, vector=False) | register_bits(MODE, 1, vector=False)


class _Steering(NamedTuple):
    scalar_rows: Array
    vector_rows: Array
    reads_memory: bool


class Repetition:
    """Compares each round of a batch with the one before."""

    def __init__(self, batch: Batch, decoded: DecodedCode) -> None:
        self._batch = batch
        self._decoded = decoded
        self._executed: set[int] = set()
        self._steering = _Steering(np.arange(0), np.arange(0), reads_memory=False)
        self._scalars = b""
        self._bulk: int | None = None

    @property
    def depends_on_memory(self) -> bool:
        """Whether a change to memory could end the loop."""
        return self._steering.reads_memory

    def observe(self, executed: set[int], pcs: Array, *, memory_changed: bool) -> bool:
        """Take the instructions that a round executed, and tell whether it repeated the round before."""
        b = self._batch
        if executed != self._executed:
            self._executed, self._scalars = executed, b""
            self._steering = _find_steering(executed, self._decoded, b)
        scalar_rows, vector_rows, reads_memory = self._steering
        earlier, self._scalars = self._scalars, b.s[scalar_rows].tobytes() + pcs.tobytes()
        if earlier != self._scalars or (reads_memory and memory_changed):
            self._bulk = None
            return False
        parts = [b.v[vector_rows], *([b.lds.bytes.data, b.scratch.bytes.data] if reads_memory else [])]
        earlier_bulk, self._bulk = self._bulk, hash(tuple(part.tobytes() for part in parts))
        return earlier_bulk == self._bulk


def _find_steering(executed: set[int], decoded: DecodedCode, b: Batch) -> _Steering:
    operations = [decoded.operations[key] for key in executed]
    mnemonics = " ".join(decoded.code.instructions[one.address].mnemonic for one in operations)
    rows = SCALAR_ROWS + b.vector_rows
    registers = _IMPLICIT | _reads(one for one in operations if one.kind in ("branch", "barrier"))
    if any(one.indexes for one in operations):
        registers = (1 << 2 * rows) - 1  # M0 may index any register
    while (wider := registers | _reads(one for one in operations if one.writes & registers)) != registers:
        registers = wider
    halves = flags(registers, 2 * rows)
    chosen = halves[::2] | halves[1::2]
    reads_memory = "gws" in mnemonics or any(
        one.writes & registers and one.kind not in _ARITHMETIC for one in operations
    )
    return _Steering(np.flatnonzero(chosen[:SCALAR_ROWS]), np.flatnonzero(chosen[SCALAR_ROWS:]), reads_memory)


def _reads(operations: Iterable[Decoded]) -> int:
    return functools.reduce(operator.or_, (one.reads for one in operations), 0)
