"""Finds the pairs of instructions that may stand too close, by looking ahead from the first along every branch.

Correct code has none, and so costs nothing as it runs. Whether a wave takes the path between a pair is left to
`run/wait_state_watch.py`. The search ends at a call, a return or a computed jump, as clang's does.
"""

import functools
import heapq
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from opusgen.emulator.decode.footprint import Footprint
from opusgen.emulator.decode.instruction import Instruction, banked, banks_set_by, branch_target, parse
from opusgen.harness.disassembly import Instruction as Listed
from opusgen.model import Arch, Model
from opusgen.spec.hazard_records import WaitStateRow

OVER = 1 << 10
"""More wait states than any rule needs."""

_CYCLES_IN_A_PASS = 4
_CLANG_LOOKS_BACK = 20  # wait states
_NO_FORK = -OVER
_BRANCHES = ("s_branch", "s_cbranch_")
_LEAVES = ("s_endpgm", "s_setpc", "s_set_pc", "s_swappc", "s_swap_pc", "s_call", "s_add_pc", "s_code_end", "s_rfe")


class Hazard(NamedTuple):
    """An instruction, and those that can follow it too soon under one rule."""

    name: str
    rule: WaitStateRow
    first: int
    waits: int
    seconds: dict[int, int]  # by address: the fewest wait states before it
    worth: dict[int, int]  # by address: the wait states that each instruction within reach gives


class _Kind(NamedTuple):
    """What instructions of one opcode, with the same modifiers, have in common."""

    classes: frozenset[str]
    starts: tuple[tuple[str, WaitStateRow], ...]
    meets: frozenset[str]  # the rules in which it may be the second


class _Node(NamedTuple):
    instruction: Instruction
    kind: _Kind
    footprint: Footprint
    wait_states: int
    is_matrix: bool
    successors: tuple[int, ...]
    banks: int | None  # after it; None if it leaves them as they were


class _Way(NamedTuple):
    """A path from a hazard's first instruction."""

    elapsed: int
    address: int
    banks: int
    fork: int  # the wait states up to its last conditional branch


class Rules:
    """The rules of one arch, indexed by the instructions that they apply to."""

    def __init__(self, model: Model, arch: Arch, wave_size: int) -> None:
        self.rows = model.wait_states.on(arch)
        self.matrix = model.matrix.by_mnemonic(arch, wave_size)
        self.has_banks = arch.has("vgpr_banks")
        self.nop_mask = 0x7F if arch.generation >= 12 else 0xF
        self._table = model.wait_states
        self._kinds: dict[tuple[str, tuple[str, ...], int], _Kind] = {}

    def kind(self, instruction: Instruction, word: int) -> _Kind:
        """An instruction's classes and rules."""
        modifiers = (instruction.encoding, *_spelled(instruction))
        key = (instruction.opcode, modifiers, word * instruction.opcode.startswith("s_wait"))
        if key not in self._kinds:
            classes = self._table.classes_of(instruction.opcode, modifiers, word)
            starts = tuple((name, row) for name, row in self.rows.items() if classes.intersection(row.first.classes))
            meets = frozenset(name for name, row in self.rows.items() if classes.intersection(row.then.classes))
            self._kinds[key] = _Kind(classes, starts, meets)
        return self._kinds[key]

    def waits(self, rule: WaitStateRow, first: Instruction) -> int:
        """How many wait states a rule needs after this instruction."""
        row = self.matrix.get(first.opcode) if rule.by_passes else None
        if row is None:
            return rule.waits
        # Formats 0 and 1 are the 8-bit ones.
        is_narrow = row.narrow_cycles and all(first.modifiers.get(name, 0) not in (0, 1) for name in ("cbsz", "blgp"))
        by_cycles: dict[int | None, int] = {_CYCLES_IN_A_PASS * n: waits for n, waits in rule.by_passes.items()}
        return by_cycles.get(row.narrow_cycles if is_narrow else row.cycles, rule.waits)


@functools.lru_cache(maxsize=64)
def rules_of(model: Model, arch: str, wave_size: int) -> Rules:
    """Shared by all code for one target."""
    return Rules(model, model.arch(arch), wave_size)


def _spelled(instruction: Instruction) -> Iterator[str]:
    """Numbers, such as offsets, are left out: no class depends on one, and there are many."""
    for name, value in instruction.modifiers.items():
        if isinstance(value, int):
            yield name
        else:
            yield f"{name}:{value if isinstance(value, str) else ','.join(map(str, value))}"


class HazardFinder:
    """Searches one listing."""

    def __init__(self, listing: Mapping[int, Listed], rules: Rules) -> None:
        self._listing = listing
        self._rules = rules
        self._nodes: dict[tuple[int, int], _Node] = {}

    def after(self, address: int, banks: int = 0) -> Iterator[Hazard]:
        """The hazards in which this instruction is the first. `banks` are gfx1250's banks of VGPRs."""
        first = self._node(address, banks)
        searches: dict[object, list[tuple[str, WaitStateRow, int, int]]] = {}
        for name, rule in first.kind.starts:
            held = first.footprint.of(rule.first)
            if (held or not rule.first.verb) and (waits := self._rules.waits(rule, first.instruction)):
                alike = (held, rule.first.verb, rule.until, *rule.counts.items())
                searches.setdefault(alike, []).append((name, rule, held, waits))
        for members in searches.values():
            _, rule, held, _ = members[0]
            reached, worth = self._reach(first, banks, rule, held, max(waits for *_, waits in members))
            for name, rule, held, waits in members:
                seconds = {
                    way.address: way.elapsed
                    for way, node in reached
                    if way.elapsed < waits
                    and name in node.kind.meets
                    and _depends(rule, first, held, node)
                    and not self._has_detour(address, banks, rule, waits, way)
                }
                if seconds:
                    yield Hazard(name, rule, address, waits, seconds, worth)

    def _reach(
        self, first: _Node, banks: int, rule: WaitStateRow, held: int, horizon: int
    ) -> tuple[list[tuple[_Way, _Node]], dict[int, int]]:
        """The shortest way to all that can follow within `horizon` wait states, and what each is worth."""
        reached, worth = [], {}
        queue = [_Way(0, at, banks, _NO_FORK) for at in sorted(first.successors)]
        while queue:
            way = elapsed, at, banks, fork = heapq.heappop(queue)
            if at in worth or at not in self._listing:
                continue
            node = self._node(at, banks)
            reached.append((way, node))
            worth[at] = _worth(rule, first, held, node)
            if (elapsed := elapsed + worth[at]) < horizon:
                banks = banks if node.banks is None else node.banks
                for successor in node.successors:
                    heapq.heappush(queue, _Way(elapsed, successor, banks, elapsed if node.successors[1:] else fork))
        return reached, worth

    def _has_detour(self, address: int, banks: int, rule: WaitStateRow, waits: int, short: _Way) -> bool:
        """Whether a way that clang may have measured, in place of the short one, has enough wait states.

        Looking back, clang enters each block only once. It makes no detour of nothing but nops.
        """
        looks_back = waits + max(rule.counts.values()) - 1 if rule.counts else _CLANG_LOOKS_BACK
        first = self._node(address, banks)
        held, seen, stack = first.footprint.of(rule.first), set(), [(at, 0) for at in first.successors]
        while stack:
            at, elapsed = state = stack.pop()
            if state in seen or elapsed >= short.fork + looks_back or at not in self._listing:
                continue
            seen.add(state)
            if at == short.address and elapsed >= waits:
                return True
            if at not in (short.address, address):
                node = self._node(at, banks)
                successors = node.successors[:1] if self._skips_nops(node) else node.successors
                stack += [(successor, elapsed + _worth(rule, first, held, node)) for successor in successors]
        return False

    def _skips_nops(self, node: _Node) -> bool:
        skipped = range(node.successors[1], node.successors[0], 4) if len(node.successors) > 1 else ()
        return bool(skipped) and all(self._mnemonic(at) in ("s_nop", "v_nop") for at in skipped)

    def _mnemonic(self, address: int) -> str:
        return self._listing[address].mnemonic if address in self._listing else ""

    def _node(self, address: int, banks: int) -> _Node:
        if node := self._nodes.get((address, banks)):
            return node
        listed, rules = self._listing[address], self._rules
        instruction, word = banked(parse(listed.text), banks), listed.words[0]
        opcode = instruction.opcode
        successors: tuple[int, ...] = (address + listed.size,)
        if opcode == "s_branch" or (opcode.startswith("s_cbranch_") and not opcode.endswith(("fork", "join"))):
            successors = (branch_target(address, word), *successors[: opcode != "s_branch"])
        elif opcode.startswith(_LEAVES):
            successors = ()
        new_banks = banks_set_by(word) if opcode == "s_set_vgpr_msb" else None
        wait_states = 1 + (word & rules.nop_mask) * (opcode == "s_nop")
        # Clang counts all the branches that end a block, whichever is taken.
        while len(successors) > 1 and self._mnemonic(address + 4 * wait_states).startswith(_BRANCHES):
            wait_states += 1
        if not successors or (rules.has_banks and opcode.startswith("s_setreg")):  # what follows is not known
            wait_states = OVER
        node = self._nodes[address, banks] = _Node(
            instruction,
            rules.kind(instruction, word),
            Footprint(instruction, word),
            wait_states,
            opcode in rules.matrix,
            successors,
            new_banks,
        )
        return node


def _depends(rule: WaitStateRow, first: _Node, held: int, second: _Node) -> bool:
    used = second.footprint.of(rule.then)
    if rule.then.verb and not (used & held if rule.first.verb else used):
        return False
    if rule.when is None:
        return True
    same = used == held if rule.when.endswith("registers") else first.instruction.opcode == second.instruction.opcode
    return same == rule.when.startswith("same")


def _worth(rule: WaitStateRow, first: _Node, held: int, node: _Node) -> int:
    """The wait states that an instruction gives. One that takes over the registers ends the hazard."""
    classes, footprint, writes = node.kind.classes, node.footprint, rule.first.verb == "writes"
    if first.is_matrix and node.is_matrix:
        takes_over = bool(held & (footprint.writes if writes else footprint.of(rule.first)))
    else:
        takes_over = writes and not held & ~footprint.writes
    if takes_over or node.wait_states == OVER or not classes.isdisjoint(rule.until):
        return OVER
    if rule.counts:
        return max((worth for name, worth in rule.counts.items() if name in classes), default=0)
    return node.wait_states
