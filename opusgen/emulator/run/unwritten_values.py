"""Follows values from unwritten LDS and scratch through the registers, to a store, an address or a branch.

Kernels often read such memory and discard it, so only a use is a fault. An instruction that touches a doubtful
register is rehearsed, once as things are and once in each imagined world. A result is doubtful exactly where the
rehearsals disagree, so selects, masks, shuffles and matrix products need no rules of their own.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from opusgen.emulator.access import Access, Storage, unit_type
from opusgen.emulator.checks.counters import flags
from opusgen.emulator.checks.doubts import PATTERNS, as_bytes
from opusgen.emulator.faults import Fault, Refusal
from opusgen.emulator.registers import EXEC, SCALAR_ROWS, Array, register_bits
from opusgen.emulator.run.decoded_code import Decoded, DecodedCode
from opusgen.emulator.state.batch import Batch
from opusgen.emulator.state.host import HOST_BASE
from opusgen.emulator.state.spaces import OwnSpace, Space, Update

_REHEARSED = ("salu", "valu", "matrix", "vmem", "smem", "lds", "scratch", "tensor")
_SPACES = ("lds", "scratch", "memory")


class _Origin(NamedTuple):
    """The load that first brought a doubtful value."""

    address: int
    what: str


class _Call(NamedTuple):
    """An access in a rehearsal. `data` is [wave, lane, byte] of what it would leave in memory."""

    space: Space
    access: Access
    data: Array | None


class _StandIn:
    """Takes a space's place in a rehearsal, and changes nothing. Global memory, alike in all worlds, reads 0."""

    def __init__(self, space: Space, world: int | None, calls: list[_Call]) -> None:
        self._space = space
        self._world = world
        self._calls = calls

    def __getattr__(self, name: str) -> Any:
        return getattr(self._space, name)

    def load(self, b: Batch, access: Access) -> Array:
        access = access.unfolded(b.count)
        self._calls.append(_Call(self._space, access, None))
        return self._contents(b, access)

    def store(self, b: Batch, access: Access, units: Array) -> None:
        self._calls.append(_Call(self._space, access.unfolded(b.count), as_bytes(units).copy()))

    def update(self, b: Batch, access: Access, update: Update) -> Array:
        access = access.unfolded(b.count)
        old, lanes = self._contents(b, access), access.lanes
        addresses = access.address + (self._space.starts(b) if isinstance(self._space, OwnSpace) else 0)
        _, firsts, cells = np.unique(addresses[lanes], return_index=True, return_inverse=True)
        values, new = old[lanes][firsts], old.copy()
        if len(values):
            old[lanes] = update(Storage(values.view(np.uint8)), cells * access.size, lanes)
            new[lanes] = values[cells]
        self._calls.append(_Call(self._space, access, as_bytes(new)))
        return old if isinstance(self._space, OwnSpace) else np.zeros_like(old)

    def _contents(self, b: Batch, access: Access) -> Array:
        data = np.zeros((*access.address.shape, access.size), np.uint8)
        if isinstance(space := self._space, OwnSpace):
            inside, places = space.places(b, access)
            data[inside] = space.bytes.data[places]
            if self._world is not None:
                data[access.lanes] = PATTERNS[self._world]  # which stays past the end
                data[inside] = space.track(b).imagine(self._world, places, space.bytes.data[places])
        return data.view(unit_type(access.size))[..., 0]


class _Outcome(NamedTuple):
    target: int | Array | None
    results: dict[int, Array]  # by row
    calls: list[_Call]


class UnwrittenValues:
    """`registers` are the doubtful ones, in any wave of the batch. Rows count the scalar file, then the vector one."""

    def __init__(self, decoded: DecodedCode) -> None:
        self._decoded = decoded
        self.registers = 0
        self._differences: dict[int, Array] = {}  # by row: [world, wave, ...], the bits that are unlike the real ones
        self._origins: dict[int | str, _Origin] = {}  # by row, or by the name of a space
        self._rehearsed_at = -1

    def run(self, b: Batch, operation: Decoded) -> int | Array | None:
        """Run an instruction that touches a doubtful register."""
        listed = self._decoded.code.instructions[operation.address]
        is_affected = bool(operation.reads & self.registers) or operation.kind != "salu"
        if operation.indexes:  # it may change any register
            self._differences, self.registers = {}, 0
        elif is_affected and (operation.kind in _REHEARSED or listed.mnemonic.startswith("s_cbranch")):
            self._rehearse(b, operation)
        else:
            for row in _rows(b, operation.writes & self.registers):
                self._set_differences(b, row, np.zeros(1, np.uint32))
        b.is_rehearsed = True
        target = operation.step(b)
        b.is_rehearsed = False
        return target

    def load(self, b: Batch) -> None:
        """The running instruction has met doubtful memory, and has yet to write its registers."""
        if not b.is_rehearsed and self._rehearsed_at != b.clocks.now:
            self._rehearsed_at = b.clocks.now
            self._rehearse(b, self._decoded.operations[b.address + b.variant])

    def _rehearse(self, b: Batch, operation: Decoded) -> None:
        written, doubtful = _rows(b, operation.writes), _rows(b, (operation.reads | operation.writes) & self.registers)
        real, *imagined = (
            self._in_world(b, operation, world, written, doubtful) for world in (None, *range(len(PATTERNS)))
        )
        if real is None:
            return
        worlds = [outcome or real for outcome in imagined]
        origin = self._origin(b, operation, real.calls, doubtful)
        for world in worlds:
            if real.target is not None and (parted := np.asarray(world.target) != real.target).any():
                _report(b, origin, "decides a branch", np.broadcast_to(parted, b.count))
        self._compare_accesses(b, origin, real.calls, [world.calls for world in worlds])
        for row, value in real.results.items():
            differences = np.stack([world.results[row] for world in worlds]) ^ value
            if EXEC <= row <= EXEC + 1:
                if differences.any():
                    _report(b, origin, "decides a branch", differences.any(axis=0))
            else:
                self._set_differences(b, row, differences)
                self._origins[row] = origin

    def _in_world(
        self, b: Batch, operation: Decoded, world: int | None, written: list[int], doubtful: list[int]
    ) -> _Outcome | None:
        """Run the instruction, and undo it. None if the world's values make it impossible."""
        saved = {row: _file(b, row)[b.rows].copy() for row in {*written, *doubtful}}
        spaces, calls, outcome = {name: getattr(b, name) for name in _SPACES}, list[_Call](), None
        for row in doubtful if world is not None else ():
            _file(b, row)[b.rows] ^= self._differences[row][world, b.rows]
        for name, space in spaces.items():
            setattr(b, name, _StandIn(space, world, calls))
        memo = b.memo, b.memo_registers
        b.is_rehearsing, b.memo = True, {}
        with suppress(Fault, Refusal):
            target = operation.bare_step(b)
            outcome = _Outcome(target, {row: _file(b, row)[b.rows].copy() for row in written}, calls)
        b.is_rehearsing, (b.memo, b.memo_registers) = False, memo
        for name, space in spaces.items():
            setattr(b, name, space)
        for row, value in saved.items():
            _file(b, row)[b.rows] = value
        b.exec_changed()
        return outcome

    def _origin(self, b: Batch, operation: Decoded, calls: list[_Call], doubtful: list[int]) -> _Origin:
        sources = [row for row in _rows(b, operation.reads & self.registers) if self._differences[row][:, b.rows].any()]
        for space, access, _ in () if sources else calls:
            if isinstance(space, OwnSpace):
                inside, places = space.places(b, access)
                if (access.lanes & ~inside).any():
                    return _Origin(operation.address, f"past the end of the {space.size} bytes of {space.name}")
                if space.track(b).any_unwritten(places):
                    return _Origin(operation.address, f"{space.name} that nobody wrote")
                if space.name in self._origins:
                    return self._origins[space.name]
        return next((self._origins[row] for row in sources + doubtful), _Origin(operation.address, "unwritten memory"))

    def _compare_accesses(self, b: Batch, origin: _Origin, calls: list[_Call], worlds: list[list[_Call]]) -> None:
        if any(len(world) != len(calls) for world in worlds):
            _report(b, origin, "makes an address", None)
            return
        for (space, access, data), *others in zip(calls, *worlds, strict=True):
            if any(other.space is not space or other.access.address.shape != access.address.shape for other in others):
                _report(b, origin, "makes an address", None)
                continue
            lanes = access.lanes
            for _, other, _ in others:
                if (moved := (other.lanes != lanes) | lanes & (other.address != access.address)).any():
                    _report(b, origin, "makes an address", moved)
            if data is None:
                continue
            imagined = np.stack([data if other.data is None else other.data for other in others])
            if isinstance(space, OwnSpace):
                inside, places = space.places(b, access)
                if space.track(b).derive(places, data[inside], imagined[:, inside]):
                    self._origins[space.name] = origin
            elif (spoilt := _spoilt_lanes(b, data, imagined) & lanes & (access.address < HOST_BASE)).any():
                _report(b, origin, "is stored to global memory", spoilt)

    def _set_differences(self, b: Batch, row: int, differences: Array) -> None:
        if row not in self._differences:
            if not differences.any():
                return
            self._differences[row] = np.zeros((len(PATTERNS), *_file(b, row).shape), np.uint32)
        self._differences[row][:, b.rows] = differences
        self.registers |= (bits := register_bits(row, 1, vector=False))
        if not self._differences[row].any():
            del self._differences[row]
            self.registers &= ~bits


def _spoilt_lanes(b: Batch, data: Array, imagined: Array) -> Array:
    """The lanes that store doubtful bytes, other than those that may be the padding of a struct.

    Padding is copied unchanged, and follows a member that is stored with it or just beside it.
    """
    doubtful = (imagined != data).any(axis=0)
    if not doubtful.any():
        return np.zeros(data.shape[:-1], np.bool_)
    is_copied = ((imagined == PATTERNS[:, None, None, None]).all(axis=0) | ~doubtful).all(axis=-1)
    # Half a dword may as well be a bf16 that has become a float.
    follows_member = ~doubtful[..., 0] & ((doubtful.sum(axis=-1) == 1) | (data.shape[-1] > 4))
    is_padding = is_copied & (follows_member | b.plan.rules.intents[b.address].continues_struct)
    return np.asarray(doubtful.any(axis=-1) & ~is_padding)


def _rows(b: Batch, registers: int) -> list[int]:
    halves = flags(registers, 2 * (SCALAR_ROWS + b.vector_rows))
    return list(np.flatnonzero(halves[::2] | halves[1::2]).tolist())


def _file(b: Batch, row: int) -> Array:
    """One register of every wave."""
    return np.asarray(b.s[row] if row < SCALAR_ROWS else b.v[row - SCALAR_ROWS])


def _report(b: Batch, origin: _Origin, use: str, guilty: Array | None) -> None:
    b.report(Fault("unwritten", f"a value from {origin.what} {use}; it was read by {{other}}", guilty, origin.address))
