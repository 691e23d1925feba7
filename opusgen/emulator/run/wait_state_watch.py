"""Counts each wave's wait states along the paths between a hazard's instructions, and reports those that fall short."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from opusgen.emulator.checks.wait_states import OVER, Hazard, HazardFinder, rules_of
from opusgen.emulator.decode.target import Target
from opusgen.emulator.faults import Fault
from opusgen.emulator.registers import BANKS, BANKS_LSB, SKIPS_VECTORS, Array
from opusgen.emulator.state.batch import Batch, BatchStep
from opusgen.harness.disassembly import Instruction
from opusgen.model.wait_states import pair

_LONGEST_NOP = 16


class Watches:
    """The hazards of the instructions that waves have reached so far."""

    def __init__(self, listing: Mapping[int, Instruction], target: Target, wave_size: int) -> None:
        self._finder = HazardFinder(listing, rules_of(target.model, target.arch.name, wave_size))
        self._watches: dict[int, list[_Watch]] = defaultdict(list)  # by each address that they cover
        self._keys: dict[int, list[int]] = defaultdict(list)  # by address

    def add(self, key: int) -> Iterator[tuple[int, Callable[[BatchStep], BatchStep]]]:
        """Take in an instruction that was just decoded. Gives the keys whose steps must now be wrapped, and how."""
        mode, address = divmod(key, 1 << 32)
        if mode & SKIPS_VECTORS:
            return
        self._keys[address].append(key)
        for watch in self._watches.get(address, ()):
            yield key, partial(watch.around, address)
        for hazard in self._finder.after(address, (mode & BANKS) >> BANKS_LSB):
            watch = _Watch(hazard)
            for covered in {address, *hazard.worth}:
                self._watches[covered].append(watch)
                yield from ((known, partial(watch.around, covered)) for known in self._keys.get(covered, ()))


class _Watch:
    """A wave that leaves the hazard's reach has had enough wait states, so nothing need be counted elsewhere."""

    def __init__(self, hazard: Hazard) -> None:
        self._hazard = hazard
        self._elapsed: WeakKeyDictionary[Batch, Array] = WeakKeyDictionary()  # [wave]: since the first instruction

    def around(self, address: int, step: BatchStep) -> BatchStep:
        """The step of the instruction at `address`, with the count kept before it runs."""
        hazard = self._hazard

        def watched(b: Batch) -> int | Array | None:
            if b.checked:
                if b not in self._elapsed:
                    self._elapsed[b] = np.full(b.total, OVER)
                elapsed = self._elapsed[b]
                if address in hazard.seconds and (early := elapsed[b.rows] < hazard.waits).any():
                    b.report(self._fault(early, int(elapsed[b.rows][early][0])))
                elapsed[b.rows] = 0 if address == hazard.first else elapsed[b.rows] + hazard.worth[address]
            return step(b)

        return watched

    def _fault(self, guilty: Array, elapsed: int) -> Fault:
        name, rule, first, waits, *_ = self._hazard
        missing = waits - elapsed
        if rule.counts:
            cure = f"insert {rule.cure or f'{missing} x v_nop'}"
        else:
            nops = (f"s_nop {min(left, _LONGEST_NOP) - 1}" for left in range(missing, 0, -_LONGEST_NOP))
            cure = f"insert {rule.cure or ' and '.join(nops)}"
        problem = (
            f"{missing} wait state{'s are' if missing > 1 else ' is'} missing after {{other}}: "
            f"the rule {name}, `{pair(rule)}`, needs {waits} and the wave had {elapsed}; {cure}"
        )
        return Fault("missing-wait-state", problem, guilty, first)
