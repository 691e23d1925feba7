"""Groups differences into a few lines, for the terminal, Markdown and the HTML report alike."""

from collections.abc import Iterable, Iterator, Sequence

from opusgen.compare.archs import Difference
from opusgen.compare.profile import CONVERSIONS, DESCRIPTORS, WAIT_STATES
from opusgen.grouping import grouped
from opusgen.model.lookup import folded_name

SILENT = "Results can change without an error"
_TITLES = {"changed": "Changed", "lost": "Lost", "gained": "Gained"}
_TOO_LONG_TO_SHOW = ("layout", "signature", "builtin")
_LISTED_ARCHS = 6


def sections(differences: Sequence[Difference], *, as_api: bool = False) -> dict[str, dict[str, list[str]]]:
    """Lines by topic, under the titles that have any. `as_api` names things as C++ does."""
    by_title = grouped(differences, lambda one: SILENT if one.silent else _TITLES[one.kind])
    return {
        title: {
            topic: [
                line + _where(archs)
                for archs, alike in grouped(members, lambda one: one.archs).items()
                for line in _lines(alike, as_api)
            ]
            for topic, members in grouped(by_title[title], lambda one: one.topic).items()
        }
        for title in (SILENT, *_TITLES.values())
        if title in by_title
    }


def sentence(difference: Difference) -> str:
    """One difference as a line."""
    return _lines([difference], as_api=False)[0]


def _where(archs: Sequence[str]) -> str:
    more = f" and {len(archs) - _LISTED_ARCHS} more" * (len(archs) > _LISTED_ARCHS)
    return f" [on {', '.join(archs[:_LISTED_ARCHS])}{more}]" if archs else ""


def _lines(differences: Sequence[Difference], as_api: bool) -> list[str]:
    def names(members: Iterable[Difference]) -> str:
        return _api_names(members) if as_api else _names(list(members))

    lines = []
    for (kind, aspect), members in grouped(differences, lambda one: (one.kind, one.aspect)).items():
        if members[0].topic == WAIT_STATES and kind == "lost":  # a spare nop does no harm
            lines.append(f"{len(members)} rule{'s' * (len(members) > 1)}, which --format json lists")
        elif members[0].topic == WAIT_STATES:
            lines += [f"{one.name}: {one.about or f'needs {one.before} -> {one.after}'}" for one in members]
        elif kind != "changed" and members[0].silent:
            lines += [f"{kind} {names([one])}: {one.about}" for one in members]
        elif kind != "changed":
            lines.append(names(members))
        elif aspect == "name":
            lines.append("renamed " + ", ".join(f"{one.before} -> {one.after}" for one in members))
        elif aspect in _TOO_LONG_TO_SHOW:
            lines.append(f"another {aspect}: {names(members)}")
        else:
            for (before, after), alike in grouped(members, lambda one: (one.before, one.after)).items():
                change = f"{aspect} {_value(before)} -> {_value(after)}"
                lines.append(f"{names(alike)}: {change}")
    return lines


def _value(value: object) -> str:
    return "not stated" if value is None else str(value)


def _api_names(members: Iterable[Difference]) -> str:
    return ", ".join(
        api if all(one.name.lower() in api.lower() for one in alike) else f"{api} ({_names(alike)})"
        for api, alike in grouped(members, lambda one: one.api or one.name).items()
    )


def _names(members: Sequence[Difference]) -> str:
    if members[0].topic == CONVERSIONS and members[0].kind != "changed":
        return _conversions(members)
    if members[0].topic == DESCRIPTORS:
        roles = grouped((one.name.partition(".") for one in members), lambda parts: parts[0])
        return "; ".join(f"{role} {', '.join(parts[2] for parts in fields)}" for role, fields in roles.items())
    return ", ".join(_folded([one.name for one in members]))


def _folded(names: Sequence[str]) -> Iterator[str]:
    """Four names that end in each pair of fp8 and bf8 stand as one."""
    for folded, alike in grouped(names, folded_name).items():
        yield from [folded] if len(set(alike)) == 4 else alike


def _conversions(members: Sequence[Difference]) -> str:
    """By what they do, as in `scaled fp32/fp16 to fp8/bf8`: their names would fill a screen."""
    pairs = dict.fromkeys(tuple(f" {one.about}".replace(" to ", " ").rsplit(" ", 2)) for one in members)
    results = {key: "/".join(pair[2] for pair in same) for key, same in grouped(pairs, lambda pair: pair[:2]).items()}
    merged = grouped(results, lambda key: (key[0], results[key]))
    return ", ".join(
        f"{kind} {'/'.join(source for _, source in keys)} to {to}".strip() for (kind, to), keys in merged.items()
    )
