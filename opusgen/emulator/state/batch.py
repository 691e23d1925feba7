"""A batch is all the state of some workgroups that run together. Steps that act on it come from a BatchDecoder."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from opusgen.emulator.access import Stream
from opusgen.emulator.arrays import some
from opusgen.emulator.decode.decoder import Decoder
from opusgen.emulator.decode.instruction import banked, parse
from opusgen.emulator.decode.target import Target
from opusgen.emulator.registers import Array
from opusgen.emulator.state.barriers import Barriers
from opusgen.emulator.state.global_memory import GlobalMemory
from opusgen.emulator.state.launch_plan import LaunchPlan
from opusgen.emulator.state.lds import Lds
from opusgen.emulator.state.spaces import Scratch
from opusgen.emulator.state.tally import Tally
from opusgen.emulator.state.workgroups import Workgroups
from opusgen.harness.code_object import CodeObject


class Batch(Workgroups):
    """Workgroups with all that they can reach."""

    def __init__(self, plan: LaunchPlan, turns: range, memory: GlobalMemory, tally: Tally | None) -> None:
        super().__init__(plan, turns, tally)
        self.memory = memory
        self.ended = 0
        self._gone: list[Array] = []  # the waves that ended before there were barriers to tell
        self.losers: dict[int, int] = {}  # by address: how many lanes lost when a compare and swap last ran
        self.retries_won = 0  # a loop that wins these gets on, though it keeps to one address
        self.crowd: int | None = None  # how many won a retried one, if far more waves ran; the scheduler clears it
        self.variant = 0  # the running waves' bits of MODE that change how instructions are decoded, times 2**32

    @cached_property
    def barriers(self) -> Barriers:
        """Like the other parts that many kernels do without, it is made when it is first needed."""
        barriers = Barriers(self.clocks, self.workgroups, self.plan.width, self.plan.cluster_size)
        if self._gone:
            barriers.exit(np.sort(np.concatenate(self._gone)))
        return barriers

    def end_waves(self) -> None:
        """The running waves end, so no barrier waits for them."""
        self.ended += self.count
        if self.ended < self.total:
            self.counters.drain()
            if "barriers" in vars(self):
                self.barriers.exit(self.indices)
            else:
                self._gone.append(self.indices)

    @property
    def has_parked(self) -> bool:
        """Whether any wave waits at a barrier."""
        return "barriers" in vars(self) and some(self.barriers.parked)

    @cached_property
    def lds(self) -> Lds:
        """The workgroups' shares."""
        return Lds(self.plan.lds_bytes, self.workgroups)

    @cached_property
    def scratch(self) -> Scratch:
        """The lanes' stacks."""
        return Scratch(self.plan.scratch_bytes, self.total, self.lanes)


ENDED = 1 << 62  # the PC of a wave that has ended

BatchStep = Callable[[Batch], int | Array | None]
"""Gives None to go on, a PC for all the running waves, or an array of PCs, which makes the scheduler choose anew."""


class BatchDecoder(Decoder):
    """The decoder for instructions that reach past the registers: memory, control flow and synchronisation."""

    def __init__(self, code: CodeObject, address: int, target: Target, wave_size: int, banks: int) -> None:
        listed = code.instructions[address]
        super().__init__(banked(parse(listed.text), banks), target.model, target.arch.name, wave_size)
        self.code = code
        self.target = target
        self.address = address
        self.next = address + listed.size
        self.words = listed.words
        self.streams: tuple[Stream, ...] = ()  # the counters that it raises
        self.reaches_lds = False

    def ignore(self, *names: str) -> None:
        """Accept modifiers that change no result; with no names, all of them."""
        for name in names or self.instruction.modifiers:
            self.modifier(name)


def nothing(b: Batch) -> None:
    """The step of an instruction that only steers timing or caches."""
