"""Counts what a launch does, when asked to."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from opusgen.emulator.registers import Array
from opusgen.harness.code_object import CodeObject
from opusgen.harness.launch import Statistics
from opusgen.harness.source_lines import SourceLine


class Tally:
    """The counts so far. `executed` is by address."""

    def __init__(self, banks: int) -> None:
        self._banks = banks
        self.executed: Counter[int] = Counter()
        self._bytes: Counter[str] = Counter()
        self._conflicts: Counter[int] = Counter()

    def moved(self, what: str, address: Array, mask: Array | None, size: int) -> None:
        """Count the bytes of an access."""
        self._bytes[what] += size * (address.size if mask is None else int(np.count_nonzero(mask)))

    def lds_access(self, instruction: int, address: Array, mask: Array | None, size: int) -> None:
        """Count the extra cycles. Neighbouring lanes go together, as many as fill the banks; one word is broadcast."""
        dwords = -(-size // 4)
        lanes = min(self._banks >> (dwords - 1).bit_length(), address.shape[1])
        words = (address >> 2).astype(np.int64)[..., None] + np.arange(dwords)
        if mask is not None:
            words[~mask] = -1
        words = np.sort(words.reshape(-1, lanes * dwords), axis=1)
        distinct = np.diff(words, axis=1, prepend=-1) != 0
        slots = (np.arange(len(words))[:, None] * self._banks + words % self._banks)[distinct]
        cycles = np.bincount(slots, minlength=len(words) * self._banks).reshape(-1, self._banks).max(axis=1)
        self._conflicts[instruction] += int(np.maximum(cycles - 1, 0).sum())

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
