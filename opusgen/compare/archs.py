"""Compares two profiles."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import msgspec

from opusgen.compare.profile import TOPICS, Entry, layout_text, profile
from opusgen.model import Arch, Model

Kind = Literal["changed", "lost", "gained"]


class Difference(msgspec.Struct, frozen=True, omit_defaults=True):
    """`silent` means that a kernel may still build, and give other results."""

    kind: Kind
    topic: str
    name: str
    silent: bool
    api: str = ""
    aspect: str = ""
    before: str | int | None = None
    after: str | int | None = None
    about: str = ""
    instructions: tuple[str, ...] = ()
    archs: tuple[str, ...] = ()
    """Between versions of the tables: the archs where it holds."""


def diff_archs(model: Model, old: Arch, new: Arch) -> list[Difference]:
    """The silent ones come first."""
    return in_order(compare(profile(model, old), profile(model, new)))


def in_order(differences: Iterable[Difference]) -> list[Difference]:
    """The silent ones first, and then by topic."""
    rank = {topic: number for number, topic in enumerate(TOPICS)}
    return sorted(differences, key=lambda one: (not one.silent, rank.get(one.topic, -1)))


def compare(old: Sequence[Entry], new: Sequence[Entry]) -> Iterator[Difference]:
    """What is lost, gained or changed. Entries are paired by name, or else by `identity`."""
    before, after = ({(entry.topic, entry.name): entry for entry in side} for side in (old, new))
    gained = {key: entry for key, entry in after.items() if key not in before}
    renamed = {entry.identity: key for key, entry in gained.items() if entry.identity}
    for key, entry in before.items():
        if key in after:
            yield from _changes(entry, after[key])
        elif entry.identity in renamed:
            yield from _changes(entry, gained.pop(renamed.pop(entry.identity)))
        else:
            yield _presence("lost", entry)
    yield from (_presence("gained", entry) for entry in gained.values())


def _presence(kind: Kind, entry: Entry) -> Difference:
    return Difference(
        kind, entry.topic, entry.name, entry.silent, entry.api, about=entry.about, instructions=entry.instructions
    )


def _changes(old: Entry, new: Entry) -> Iterator[Difference]:
    if old == new:
        return
    sides = ((True, old.meaning, new.meaning), (False, {"name": old.name} | old.facts, {"name": new.name} | new.facts))
    for silent, before, after in sides:
        for aspect, value in before.items():
            if value != after[aspect]:
                values = _shown(value, after[aspect]), _shown(after[aspect], value)
                yield Difference("changed", old.topic, old.name, silent, old.api, aspect, *values, "", old.instructions)


def _shown(value: object, other: object) -> str | int | None:
    """Layouts are spelled out only here, and only for the operands in which they differ."""
    if isinstance(value, tuple) and isinstance(other, tuple):
        changed = (pair for pair in value if pair not in other)
        return "; ".join(f"{name}: {' or '.join(map(layout_text, layouts))}" for name, layouts in changed)
    return value if value is None or isinstance(value, int) else str(value)
