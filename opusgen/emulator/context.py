"""The decoder for instructions that reach past the registers: memory, control flow and synchronisation."""

from collections.abc import Callable

from opusgen.emulator.batch import Batch
from opusgen.emulator.checks.counters import Stream
from opusgen.emulator.decoder import Decoder
from opusgen.emulator.instruction import parse
from opusgen.emulator.state import Array
from opusgen.emulator.target import Target
from opusgen.harness.code_object import CodeObject

ENDED = 1 << 62  # the PC of a wave that has ended

BatchStep = Callable[[Batch], int | Array | None]
"""Gives None to go on, a PC for all the running waves, or an array of PCs, which makes the scheduler choose anew."""


class Context(Decoder):
    def __init__(self, code: CodeObject, address: int, target: Target, wave_size: int) -> None:
        listed = code.instructions[address]
        super().__init__(parse(listed.text), target.model, target.arch.name, wave_size)
        self.code = code
        self.target = target
        self.address = address
        self.next = address + listed.size
        self.words = listed.words
        self.streams: tuple[Stream, ...] = ()  # the counters that it raises
        self.reaches_lds = False
        self.holds_lds = False  # whether LDS is unsafe to use until it completes

    def ignore(self, *names: str) -> None:
        """Accept modifiers that change no result; with no names, all of them."""
        for name in names or self.instruction.modifiers:
            self.modifier(name)


def nothing(b: Batch) -> None:
    """The step of an instruction that only steers timing or caches."""
