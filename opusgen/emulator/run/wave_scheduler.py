"""Chooses which waves of a batch run, and runs them.

The waves at the lowest PC go first, so those that a branch has parted meet again. Those that reach a barrier go last,
so that all arrive at once. A loop that goes on for long, or polls memory, rests until the others have had their turn.

In a loop that retries a compare and swap, only one lane wins each word each time round. So most waves queue, and just
enough run to keep the words busy.
"""

from enum import Enum, auto
from typing import NoReturn

import numpy as np

from opusgen.emulator.arrays import least, some
from opusgen.emulator.faults import Fault, Refusal
from opusgen.emulator.registers import MODE, Array
from opusgen.emulator.run.decoded_code import Decoded, DecodedCode
from opusgen.emulator.run.endless_loops import Repetition
from opusgen.emulator.run.progress import Progress
from opusgen.emulator.run.unwritten_values import UnwrittenValues
from opusgen.emulator.state.batch import ENDED, Batch
from opusgen.harness.faults import UnsupportedInstruction

_TURN_STEPS = 4096
_POLLING_TURN_STEPS = 48
_PATIENT_ROUNDS = 3
_AT_BARRIER = 1 << 61  # added to the PC of a wave that is about to arrive at one
_NOWHERE = np.iinfo(np.int64).max


class Outcome(Enum):
    """Why a batch has stopped running."""

    FINISHED = auto()
    WAITING = auto()  # it does nothing but poll global memory
    STUCK = auto()  # it will do nothing else until that memory changes


class WaveScheduler:
    """Holds the PC of each wave of one batch."""

    def __init__(self, batch: Batch, decoded: DecodedCode, progress: Progress) -> None:
        self._progress = progress
        self.batch = batch
        self._decoded = decoded
        self._pcs = np.full(batch.total, batch.plan.launch.kernel.entry, np.int64)
        self._steps = np.zeros(batch.total, np.int64)
        self._resting = np.zeros(batch.total, np.bool_)
        self._queue: list[Array] = []  # groups of waves that wait to enter a crowded loop, the next one last
        self._queued = np.zeros(batch.total, np.bool_)
        self._last_pc_in_crowd = 0  # the next group's turn comes when no wave is at or below it
        self._may_queue, self._changes_at_rest = True, -1
        self._turn = 0  # steps since a loop last rested
        self._polls = self._retries_won = 0  # as they stood then
        self._looping_wave = self._last_branch = 0
        self._executed: set[tuple[int, ...]] = set()  # the keys of the stretches of this round
        self._repetition = Repetition(batch, decoded)
        self._unwritten = UnwrittenValues(decoded)
        batch.meet_doubt = self._unwritten.load

    def run(self) -> Outcome:
        """Run until the batch ends, or until only other batches can help it on."""
        memory, idle_rounds = self.batch.memory, 0
        while True:
            changes, polls, fresh_reads = memory.changes, memory.polls, memory.fresh_reads
            self._run_round()
            if not some(self._resting):
                return Outcome.FINISHED
            self._resting[:] = False
            changed = memory.changes != changes
            if self._repetition.observe(set().union(*self._executed), self._pcs, memory_changed=changed):
                if memory.polls == polls or not self._repetition.depends_on_memory:
                    self.runaway("nothing that its branches depend on changes")
                return Outcome.STUCK
            only_polled = not changed and memory.polls != polls and memory.fresh_reads == fresh_reads
            idle_rounds = idle_rounds + 1 if only_polled else 0
            if idle_rounds > _PATIENT_ROUNDS:
                return Outcome.WAITING

    def _run_round(self) -> None:
        """Run until every wave has ended, rests or is parked."""
        b = self.batch
        self._polls, self._executed = b.memory.polls, set()
        self._may_queue, self._changes_at_rest = True, -1
        while b.ended < b.total:
            ready = self._pcs.copy()
            ready[self._resting | b.barriers.parked if b.has_parked else self._resting] = _NOWHERE
            if self._queue:
                ready[self._queued] = _NOWHERE
            pc = least(ready)
            if self._queue and pc > self._last_pc_in_crowd:
                self._queued[self._queue.pop()] = False
                continue
            if pc >= ENDED:
                break
            chosen = ready == pc
            if self._decoded.variant_bits:  # waves that would decode an instruction differently take turns
                variants = b.s[MODE] & self._decoded.variant_bits
                variant = int(variants[chosen.argmax()])
                chosen &= variants == variant
                b.variant = variant << 32
            indices = chosen.nonzero()[0]
            if indices.tobytes() != b.indices.tobytes():
                b.select(indices)
            ready[b.rows] = _NOWHERE
            self._run_waves(pc, min(least(ready), self._last_pc_in_crowd + 1) if self._queue else least(ready))
        if b.has_parked and not some(self._resting):
            wave = int(b.barriers.parked.argmax())
            problem = f"no wave can go on: this one waits for {b.barriers.describe(wave)}"
            self._stop(wave, int(self._pcs[wave]) - 4, Fault("barrier-deadlock", problem))

    def _run_waves(self, pc: int, others: int) -> None:
        """Run the selected waves until they part, park, rest, or reach `others`, the lowest PC of any other."""
        b, decoded, steps = self.batch, self._decoded, 0
        counters, counted, unwritten, tally = b.counters, b.reporter.counted, self._unwritten, b.tally
        stretches, executed = decoded.stretches, self._executed
        arrivals = decoded.arrivals if others < ENDED else ()
        has_waited, pc = divmod(pc, _AT_BARRIER)
        next_look = 0  # at whether the turn is over, in steps
        target: int | Array | None
        try:
            while True:
                if pc in arrivals and (steps or not has_waited):
                    target = pc + _AT_BARRIER
                    break
                stretch = stretches.get(pc + b.variant) or decoded.stretch_from(pc + b.variant)
                if stretch and stretch.end < others and not stretch.registers & (counters.busy | unwritten.registers):
                    if stretch.writes & b.memo_registers:
                        b.forget(stretch.writes)
                    for b.address, step in stretch.steps:
                        target = step(b)
                    last, keys = stretch.last, stretch.keys
                else:
                    keys = (pc + b.variant,)
                    last, target = self._run_one(pc)
                if last.writes & b.memo_registers:
                    b.forget(last.writes)
                if counted:
                    counted.clear()
                if tally:
                    tally.count(keys, b.count)
                executed.add(keys)
                steps += len(keys)
                pc = last.address
                if target is None:
                    target = last.next
                elif type(target) is not int:
                    break
                elif target <= pc and (steps >= next_look or b.crowd is not None):
                    if b.crowd is not None or self._turn_is_over(steps):
                        break
                    next_look = steps + _POLLING_TURN_STEPS
                if target >= others:
                    break
                pc = target
        except Fault as fault:
            b.report(fault)
            raise
        except Refusal as refusal:
            where = b.reporter.describe(b.address, b.indices)
            message = f"the emulator lacks {refusal}, needed on {b.plan.launch.arch} by {where}"
            raise UnsupportedInstruction(message) from None
        self._pcs[b.rows] = target
        self._steps[b.rows] += steps
        self._turn += steps
        if (b.crowd is not None or self._turn_is_over(0)) and some(looping := self._pcs[b.rows] <= pc):
            if self._turn_is_over(0):
                self._rest(b.indices[looping], pc)
            elif self._may_queue:
                self._thin_out(b.indices[looping], pc)
            b.crowd = None

    def _run_one(self, pc: int) -> tuple[Decoded, int | Array | None]:
        """Run one instruction, which may be new, or may touch a register that is awaited or in doubt."""
        b, unwritten = self.batch, self._unwritten
        b.address, key = pc, pc + b.variant
        operation = self._decoded.operations.get(key) or self._decoded.decode(key)
        if operation.registers & b.counters.busy:
            b.counters.check(b, operation.reads, operation.writes, operation.streams)
        target = unwritten.run(b, operation) if operation.registers & unwritten.registers else operation.step(b)
        return operation, target

    def _turn_is_over(self, steps: int) -> bool:
        b, steps = self.batch, self._turn + steps
        if steps < _POLLING_TURN_STEPS:
            return steps >= b.plan.max_steps
        is_polling = b.memory.polls != self._polls and b.retries_won == self._retries_won
        return is_polling or steps >= min(_TURN_STEPS, b.plan.max_steps)

    def _thin_out(self, waves: Array, branch: int) -> None:
        """Waves that win words one after another meet again after their loop. One that wins a lock must go on."""
        size = self.batch.crowd or 1
        self._queue += (waves[start : start + size] for start in reversed(range(size, len(waves), size)))
        self._queued[waves[size:]] = True
        self._last_pc_in_crowd = branch if self.batch.crowd else _AT_BARRIER - 1

    def _rest(self, waves: Array, branch: int) -> None:
        self._resting[waves] = True
        self._turn, self._polls, self._retries_won = 0, self.batch.memory.polls, self.batch.retries_won
        self._looping_wave, self._last_branch = int(waves[self._steps[waves].argmax()]), branch
        self._progress.update(int(self._steps[self._looping_wave]))
        if self._queue and self.batch.memory.changes == self._changes_at_rest:  # they all wait for something else
            self._queue, self._queued[:], self._may_queue = [], False, False
        self._changes_at_rest = self.batch.memory.changes
        if self._steps[self._looping_wave] > (most := self.batch.plan.max_steps):
            self.runaway(f"it has run more than {most} instructions; if that is meant, raise max_steps")

    def runaway(self, reason: str) -> NoReturn:
        """Stop the launch at the loop that rested last."""
        self._stop(self._looping_wave, self._last_branch, Fault("runaway-loop", f"a loop does not end: {reason}"))

    def _stop(self, wave: int, address: int, fault: Fault) -> NoReturn:
        self.batch.select(np.array([wave]))
        self.batch.reporter.report(self.batch, address, fault)
        raise fault
