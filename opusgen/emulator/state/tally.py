"""Counts what a launch does, when asked to."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from opusgen.emulator.registers import Array
from opusgen.harness.code_object import CodeObject
from opusgen.harness.launch import Launch, Statistics
from opusgen.harness.source_lines import SourceLine


class Tally:
    """The counts so far. `executed` is by address."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._services: dict[int, tuple[int, Array]] = {}
        self.executed: Counter[int] = Counter()
        self._bytes: Counter[str] = Counter()
        self._conflicts: Counter[int] = Counter()

    def count(self, keys: Iterable[int], waves: int) -> None:
        """Count instructions, each given by a key whose low 32 bits are its address."""
        for key in keys:
            self.executed[key & 0xFFFFFFFF] += waves

    def moved(self, what: str, address: Array, mask: Array | None, size: int) -> None:
        """Count the bytes of an access."""
        self._bytes[what] += size * (address.size if mask is None else int(np.count_nonzero(mask)))

    def lds_access(self, instruction: int, address: Array, mask: Array | None, size: int) -> None:
        """Count the extra cycles of each phase. A word that several of its lanes want is broadcast."""
        banks, phases = self._service(instruction, size, address.shape[1])
        words = (address >> 2).astype(np.int64)[..., None] + np.arange(-(-size // 4))
        if mask is not None:
            words[~mask] = -1
        words = np.sort(words[:, phases].reshape(len(words) * len(phases), -1), axis=1)
        distinct = np.diff(words, axis=1, prepend=-1) != 0
        slots = (np.arange(len(words))[:, None] * banks + words % banks)[distinct]
        cycles = np.bincount(slots, minlength=len(words) * banks).reshape(-1, banks).max(axis=1)
        self._conflicts[instruction] += int(np.maximum(cycles - 1, 0).sum())

    def _service(self, instruction: int, size: int, wave: int) -> tuple[int, Array]:
        """The banks that an instruction sees, and its lanes as [phase, lane]."""
        if instruction not in self._services:
            model, mnemonic = self._launch.model, self._launch.code.instructions[instruction].mnemonic
            banking = model.lds.banking(model.arch(self._launch.arch), mnemonic, size)
            self._services[instruction] = banking.banks, np.array(banking.phases(wave))
        return self._services[instruction]

    def report(self, code: CodeObject, kinds: Mapping[int, str]) -> Statistics:
        """`kinds` has the class of each instruction, by its address."""
        by_kind: Counter[str] = Counter()
        for address, count in self.executed.items():
            by_kind[kinds[address]] += count
        return Statistics(
            instructions=dict(by_kind.most_common()),
            bytes_moved=dict(sorted((+self._bytes).items())),
            bank_conflicts=_by_line(code, self._conflicts),
            instructions_by_line=_by_line(code, self.executed),
            instructions_by_address=dict(sorted(self.executed.items())),
        )


def _by_line(code: CodeObject, counts: Counter[int]) -> dict[SourceLine | None, int]:
    lines: Counter[SourceLine | None] = Counter()
    for address, count in (+counts).items():
        lines[code.source_line(address)] += count
    return dict(lines.most_common())
