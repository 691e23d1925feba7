"""Wait and barrier instructions."""

from collections.abc import Callable, Iterator

import numpy as np

from opusgen.emulator.access import Stream
from opusgen.emulator.decode.instruction import Operand, parse_operand, signed_immediate
from opusgen.emulator.faults import Fault
from opusgen.emulator.registers import SCC, Array
from opusgen.emulator.state.barriers import WORKGROUP
from opusgen.emulator.state.batch import Batch, BatchDecoder, BatchStep, nothing
from opusgen.emulator.state.launch_plan import NEEDS_COOPERATION

# Waits for hazards between instructions, which the emulator does not have.
_HAZARD_WAITS = {"s_waitcnt_depctr", "s_wait_alu", "s_wait_event"}


def decode(d: BatchDecoder) -> BatchStep | None:
    """The step of a wait or a barrier."""
    if d.opcode.startswith("s_wait"):
        d.kind = "wait"
        d.ignore()
        return _wait(d)
    if d.opcode == "ds_gws_barrier":
        return _grid_barrier(d)
    if d.opcode not in _BARRIERS:
        return None
    d.kind = "barrier"
    step, following = _BARRIERS[d.opcode](d), np.array([d.next])

    def then_choose_anew(b: Batch) -> Array | None:
        step(b)
        return None if b.count == b.total and not b.has_parked else following

    return step if d.streams else then_choose_anew


def _wait(d: BatchDecoder) -> BatchStep | None:
    if d.opcode in _HAZARD_WAITS:
        return nothing
    if d.operands and d.operands[0].kind == "scalar":
        d.refuse(f"a count in an SGPR for {d.opcode}")
    limits = d.target.wait_limits(d.opcode, d.words[0] & 0xFFFF)
    if limits is None:
        return None

    def step(b: Batch) -> None:
        for stream, allowed in limits:
            b.counters.wait(stream, allowed)

    return step


def _named(d: BatchDecoder, operand: Operand) -> Callable[[Batch], Iterator[tuple[int, Array, Array]]]:
    """For each barrier that the running waves name: its number, which of them name it, and the member counts in M0."""
    if operand.kind == "int":
        barrier = signed_immediate(int(operand.value))
        return lambda b: iter([(barrier, np.ones(b.count, np.bool_), np.zeros(b.count, np.int64))])
    read = d.read_scalar(operand)

    def each(b: Batch) -> Iterator[tuple[int, Array, Array]]:
        m0 = read(b).astype(np.int64)
        for barrier in np.unique(m0 & 31).tolist():
            chosen = m0 & 31 == barrier
            yield barrier, chosen, m0[chosen] >> 16 & 127

    return each


def _whole_barrier(d: BatchDecoder) -> BatchStep:
    def step(b: Batch) -> None:
        b.barriers_passed[b.rows] += 1
        if b.count == b.total:
            b.clocks.synchronise()
            return
        b.barriers.signal(WORKGROUP, b.indices)
        b.barriers.wait(WORKGROUP, b.indices)

    return step


def _signal(d: BatchDecoder) -> BatchStep:
    named, sets_scc = _named(d, d.operands[0]), d.opcode.endswith("isfirst")
    if sets_scc:
        d.defines(parse_operand("scc"))

    is_plain = not sets_scc and d.operands[0].kind == "int" and signed_immediate(int(d.operands[0].value)) == WORKGROUP

    def step(b: Batch) -> None:
        if is_plain and b.count == b.total and b.barriers.signal_together():
            return
        for barrier, chosen, members in named(b):
            came_first = b.barriers.signal(barrier, b.indices[chosen], members if members.any() else None)
            if sets_scc:
                b.s[SCC, b.indices[chosen]] = came_first

    return step


def _barrier_wait(d: BatchDecoder) -> BatchStep:
    barrier = signed_immediate(d.words[0])

    def step(b: Batch) -> None:
        b.barriers_passed[b.rows] += barrier == WORKGROUP
        b.barriers.wait(barrier, b.indices)

    return step


def _grid_barrier(d: BatchDecoder) -> BatchStep:
    """A wave takes a ticket, and then polls until as many have come as fill its round, some from later batches."""
    d.kind = "barrier"
    d.ignore("gds")
    read, here, following = d.read(d.operands[0]), d.address, d.next

    def step(b: Batch) -> Array:
        if not b.plan.launch.cooperative:
            raise Fault("barrier-deadlock", NEEDS_COOPERATION)
        memory, tickets = b.memory, b.barriers.grid_tickets
        if len(new := b.indices[tickets[b.indices] == 0]):
            members = int(read(b)[0, b.active[0].argmax()]) + 1
            tickets[new] = ((memory.grid_arrivals + np.arange(len(new))) // members + 1) * members
            memory.grid_arrivals += len(new)
            memory.changes += 1
            memory.last_arrival = b.clocks.now
        waiting = tickets[b.indices] > memory.grid_arrivals
        tickets[b.indices[~waiting]] = 0
        b.clocks.pass_grid_barrier(b.indices[~waiting], memory.last_arrival)
        memory.polls += bool(waiting.any())
        return np.where(waiting, here, following)

    return step


def _initialise(d: BatchDecoder) -> BatchStep:
    named = _named(d, d.operands[0])

    def step(b: Batch) -> None:
        for barrier, chosen, members in named(b):
            b.barriers.initialise(barrier, b.indices[chosen], members)

    return step


def _join(d: BatchDecoder) -> BatchStep:
    named = _named(d, d.operands[0])

    def step(b: Batch) -> None:
        for barrier, chosen, _ in named(b):
            b.barriers.joined[b.indices[chosen]] = max(barrier, 0)

    return step


def _leave(d: BatchDecoder) -> BatchStep:
    write = d.write_scalar(parse_operand("scc"))
    return lambda b: write(b, b.barriers.leave(b.indices))


def _state(d: BatchDecoder) -> BatchStep:
    named, write = _named(d, d.operands[1]), d.write_scalar(d.operands[0])
    d.streams = (Stream.SCALAR,)

    def step(b: Batch) -> None:
        state = np.empty(b.count, np.int64)
        allocated = b.plan.launch.kernel.descriptor.compute_pgm_rsrc3 >> 14 & 7  # in fours
        for barrier, chosen, _ in named(b):
            members, signals = b.barriers.counts(barrier, b.indices[chosen])
            state[chosen] = allocated << 24 | signals << 16 | members << 4 | 1
        write(b, state)

    return step


_BARRIERS: dict[str, Callable[[BatchDecoder], BatchStep]] = {
    "s_barrier": _whole_barrier,
    "s_barrier_signal": _signal,
    "s_barrier_signal_isfirst": _signal,
    "s_barrier_wait": _barrier_wait,
    "s_barrier_init": _initialise,
    "s_barrier_join": _join,
    "s_barrier_leave": _leave,
    "s_get_barrier_state": _state,
}
