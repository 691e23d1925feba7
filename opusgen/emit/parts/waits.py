"""One function for each family, which turns a threshold for each kind of event into wait instructions."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from opusgen.emit.conditions import has_features
from opusgen.model import Arch, Model
from opusgen.model.waits import PORTABLE_WAITS, Counter, WaitFamily, WaitInstruction
from opusgen.spec.records import Event

# The members of impl::at_most::no_limit.
_MEMBERS = {event: event for event in PORTABLE_WAITS} | {"export": "exports"}
_BUILTIN = "s_waitcnt"


class Step(NamedTuple):
    """One wait instruction, and when it is needed."""

    condition: str
    statement: str


class Family(NamedTuple):
    """The body of `wait_for` where `condition` holds."""

    condition: str
    intrinsics: list[tuple[str, str]]
    thresholds: list[tuple[Counter, str]]
    steps: list[Step]
    stores_and_copies: str


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """The wait families of `archs`, and the counters that no portable wait reaches."""
    families = {family.name: family for family in map(model.waits.of, archs)}
    own_waits = defaultdict(list)
    for family in families.values():
        for name, counter in family.counters.items():
            if counter.has_own_wait:
                # LLVM has no intrinsic for some of these.
                step = _step(counter.instruction, [counter], as_assembly=True)
                own_waits[name].append((has_features(family.needs), counter, step))
    return {"families": [_family(family) for family in families.values()], "own_waits": own_waits}


def _family(family: WaitFamily) -> Family:
    thresholds = []
    by_instruction = defaultdict(list)
    for counter in family.counters.values():
        if sources := [f"(Limit::{_MEMBERS[event]} & ...)" for event in counter.counts if event in _MEMBERS]:
            thresholds.append((counter, " & ".join(sources)))
            by_instruction[counter.instruction.mnemonic].append(counter)
    instructions = [family.instructions[mnemonic] for mnemonic in by_instruction]
    loads = family.counter_of("load")
    load_limit = next(counter.limit for counter in family.counters.values() if "load" in counter.counts)
    apart: tuple[Event, ...] = ("store", "copy")
    return Family(
        condition=has_features(family.needs),
        intrinsics=[
            (f"llvm_{one.mnemonic}", f"llvm.amdgcn.{one.mnemonic.replace('_', '.')}")
            for one in instructions
            if not one.register and one.mnemonic != _BUILTIN
        ],
        thresholds=thresholds,
        steps=[_step(one, by_instruction[one.mnemonic]) for one in instructions],
        stores_and_copies="".join(
            f", {event} = N < 0 || N == {load_limit} ? -1 : 0"
            for event in apart
            if family.counter_of(event) is not loads
        ),
    )


def _step(instruction: WaitInstruction, counters: Sequence[Counter], *, as_assembly: bool = False) -> Step:
    terms = []
    for counter in counters:
        done = 0
        for piece in instruction.fields[counter.name]:
            term = f"({counter.name} >> {done})" if done else counter.name
            done += piece.width
            term = f"({term} & {(1 << piece.width) - 1})" if done < counter.bits else term
            terms.append(f"{term} << {piece.lsb}" if piece.lsb else term)
    if idle := instruction.encode({counter.name: 0 for counter in counters}):
        terms.append(hex(idle))
    immediate = " | ".join(terms)
    if instruction.register or as_assembly:
        operands = f"{instruction.register}, %0" if instruction.register else "%0"
        statement = f'asm volatile("{instruction.mnemonic} {operands}" : : "n"({immediate}) : "memory")'
    else:
        prefix = "__builtin_amdgcn" if instruction.mnemonic == _BUILTIN else "llvm"
        statement = f"{prefix}_{instruction.mnemonic}({immediate})"
    return Step(" || ".join(f"{counter.name} < {counter.limit}" for counter in counters), statement)
