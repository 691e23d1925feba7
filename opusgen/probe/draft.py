"""Puts the drafts together as an overlay, with a comment on all that the compiler cannot tell."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from opusgen.errors import OpusgenError
from opusgen.grouping import grouped
from opusgen.model import Model
from opusgen.model.archs import TARGET_NAME
from opusgen.probe.builtins import BuiltinDraft, draft_builtins
from opusgen.probe.checks import in_parallel, missing_builtins, missing_targets
from opusgen.probe.clang import Clang
from opusgen.probe.signatures import CallDraft, draft_calls
from opusgen.probe.targets import TargetDraft, draft_target
from opusgen.spec.matrix_records import CTypeSpec
from opusgen.spec.tables import FORMAT

_WIDTH = 116
_GROUP_FIELDS = ("call", "wave", "since")


def draft_overlay(model: Model, clang: Clang, only: Sequence[str] = ()) -> str | None:
    """The overlay's text, or None if the tables lack nothing. `only` names targets, new or known."""
    scope = _scope(model, clang, only)
    new = in_parallel(
        lambda name: draft_target(model, clang, name), [name for name in scope if name not in model.archs]
    )
    missing = missing_builtins(model, clang)
    in_parallel(clang.offered, scope if missing else [])
    groups = grouped(draft_builtins(model, clang, missing, scope), lambda draft: draft.targets)
    features = {_feature_name(model, drafts[0], number): drafts for number, drafts in enumerate(groups.values(), 1)}
    drafted = {draft.name for drafts in groups.values() for draft in drafts}
    left = [name for name in missing if name not in drafted and not only]
    calls = list(draft_calls(model, clang))
    sections = {
        "features": [f"  {name}: {{about: {_about(drafts)}}}" for name, drafts in features.items()],
        "archs": list(_arch_lines(model, new, scope, features)),
        "matrix_calls": [line for call in calls for line in _call_lines(call, clang)],
        "matrix": [line for name, drafts in features.items() for line in _matrix_lines(name, drafts)],
    }
    if not any(sections.values()) and not left:
        return None
    lines = _comment(f"Drafted by `opusgen import` from clang {clang.version}. Each TODO needs the ISA guide.")
    if left:
        lines += _comment(f"TODO: no target builds these, or their names state no shape: {', '.join(left)}")
    lines.append(f"format: {FORMAT}")
    lines += [line for name, body in sections.items() if body for line in ("", f"{name}:", *body)]
    return "\n".join(lines) + "\n"


def _scope(model: Model, clang: Clang, only: Sequence[str]) -> list[str]:
    """The targets to look at. Those that extend a named one come along, as they would inherit its new features."""
    known = [name for name in model.archs if name in clang.targets]
    if not only:
        return [*known, *missing_targets(model, clang)]
    wanted = set()
    for name in only:
        bare = name.lower().partition(":")[0].replace("_", "-")
        target = bare if TARGET_NAME.fullmatch(bare) or bare in clang.targets else model.arch(name).name
        if target not in clang.targets:
            raise OpusgenError(f"clang {clang.version} does not know {target}; name a later one with --cxx")
        wanted.add(target)
    return [name for name in known if wanted & set(_lineage(model, name))] + sorted(wanted - model.archs.keys())


def _lineage(model: Model, name: str | None) -> Iterator[str]:
    while name:
        yield name
        name = model.archs[name].parent


def _feature_name(model: Model, first: BuiltinDraft, number: int) -> str:
    name = f"{first.name.partition('_')[0]}_new{number}"
    return name if name not in model.feature_rows else _feature_name(model, first, number + 100)


def _about(drafts: Sequence[BuiltinDraft]) -> str:
    return drafts[0].name + f" and {len(drafts) - 1} more" * (len(drafts) > 1)


def _comment(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")


def _flow(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, CTypeSpec):
        return value.element + f" x{value.count}" * bool(value.count)
    return f"[{', '.join(map(str, value))}]" if isinstance(value, list) else str(value)


def _arch_lines(
    model: Model, new: Sequence[TargetDraft], scope: Sequence[str], features: Mapping[str, Sequence[BuiltinDraft]]
) -> Iterator[str]:
    drafts = {draft.name: draft for draft in new}
    leaders: dict[str, str] = {}
    # A generic target comes first, so that the chips which answer as it does can extend it.
    for name in sorted(scope, key=lambda name: (name in drafts, name in drafts and not name.endswith("-generic"))):
        draft = drafts.get(name)
        lists = defaultdict[str, list[str]](list, {"add": [*draft.add], "remove": [*draft.remove]} if draft else {})
        ancestors = _lineage(model, draft.parent.name if draft else model.archs[name].parent)
        parent = next((ancestor for ancestor in ancestors if ancestor in scope), None)
        for feature, (first, *_) in features.items():
            if (name in first.targets) != (parent in first.targets):
                lists["add" if name in first.targets else "remove"].append(feature)
        stated = {field: names for field, names in lists.items() if names}
        if draft:
            row = {"extends": draft.parent.name, **draft.figures, **stated}
            leader = leaders.setdefault(_flow(row), name)
            yield from _target_lines(draft, row) if leader == name else [f"  {name}: {{extends: {leader}}}"]
        elif stated:
            yield f"  {name}: {_flow(stated)}"


def _target_lines(draft: TargetDraft, row: Mapping[str, object]) -> Iterator[str]:
    yield f"  {draft.name}:"
    yield from (f"    {key}: {_flow(value)}" for key, value in row.items())
    yield from (line for doubt in draft.doubts for line in _comment(f"TODO: {doubt.removesuffix('.')}.", "    "))
    yield "    draft: true"


def _call_lines(draft: CallDraft, clang: Clang) -> Iterator[str]:
    if draft.call:
        yield f"  {draft.name}: {_flow({'c_types': draft.call.c_types, 'c_types_before': draft.call.c_types_before})}"
    else:
        found = "; ".join(f"{name} is {clang.matrix_builtins[name]}" for name in draft.rows)
        yield from _comment(f"TODO: {draft.name} no longer fits, and other C types alone do not mend it: {found}", "  ")


def _matrix_lines(feature: str, drafts: Sequence[BuiltinDraft]) -> Iterator[str]:
    for (missing, values), alike in grouped(
        drafts, lambda draft: (tuple(draft.unknown), tuple(map(draft.fields.get, _GROUP_FIELDS)))
    ).items():
        shared = dict(zip(_GROUP_FIELDS, values, strict=True))
        yield f"  - needs: [{feature}]"
        yield from (f"    {key}: {value}" for key, value in shared.items() if value)
        yield f"    # TODO: {', '.join(missing)}; if known, also modifiers, cycles and opcode."
        yield "    draft: true"
        yield "    rows:"
        for draft in alike:
            yield f"      {draft.name}: {_flow({key: v for key, v in draft.fields.items() if key not in shared})}"
