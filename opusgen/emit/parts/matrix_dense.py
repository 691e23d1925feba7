"""The rows behind `mfma` and `wmma`, and what a refusal offers in place of one."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from opusgen.emit import matrix_calls, matrix_rows
from opusgen.emit.conditions import has_features
from opusgen.model import Arch, Model
from opusgen.model.matrix import Bit, Instruction, Layout
from opusgen.model.matrix.selector import ranked

_LINE_WIDTH = 110


class Choices(NamedTuple):
    """What a refusal offers on the targets where `condition` holds."""

    condition: str
    plain: list[str]
    scaled: list[str]


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """What matrix_dense.hpp.j2 lists."""
    rows = ranked(filter(matrix_rows.is_dense, matrix_calls.rows_of(model, archs)))
    irregular = [row for row in rows if not (_inputs_suit_adaptors(row) and _c_suits_adaptors(row))]
    odd_lanes = {matrix_calls.condition(model, row) for row in rows if _has_odd_lanes(row)}
    gates = model.matrix.first_of_gate.values()
    holders = [arch.name for arch in model.archs.values() if arch.first_class and any(g.runs_on(arch) for g in gates)]
    return {
        **matrix_rows.context(model, rows, brief=True),
        **matrix_calls.context(model, rows),
        "irregular": " || ".join(f"which == {matrix_rows.ids(model)[row.name]:#x}" for row in irregular) or "false",
        "odd_lanes": " || ".join(f"({condition})" for condition in sorted(odd_lanes)) or "0",
        "vector_scales": matrix_calls.any_of(row for row in rows if row.scaled and not row.unscaled_mnemonic),
        "families": {
            family: matrix_calls.any_of(row for row in rows if row.family == family) for family in ("mfma", "wmma")
        },
        "choices": _choices(model, archs, rows),
        "holders": ", ".join(holders),
    }


def _has_odd_lanes(row: Instruction) -> bool:
    groups = [bit.index for bit in row.c.layout.lanes if bit.axis == "m"]
    return matrix_rows.has_spare_lanes(row.a) or groups != sorted(groups) or row.c.layout.sets > 1


def _counts(bits: Sequence[Bit], axis: str, first: int = 0) -> bool:
    return list(bits) == [Bit(axis, first + i) for i in range(len(bits))]


def _inputs_suit_adaptors(row: Instruction) -> bool:
    """Low lane bits count the rows. An adaptor's own order of k must be the hardware's wherever that can show."""
    side = min(row.m, row.n).bit_length() - 1
    layouts = row.a.layouts + row.b.layouts

    def k_order(layout: Layout) -> list[Bit | None]:
        return [bit if bit.axis == "k" else None for bit in layout.lanes + layout.slots]

    def comes_in_packs(layout: Layout) -> bool:
        pack = 32 if layout.bits < 8 else 128 // layout.bits  # `largest_pack` of cxx/matrix/amd/adaptors.hpp
        return _counts(layout.lanes[side:], "k", pack.bit_length() - 1)

    hidden = not row.scaled and len({(layout.bits, *k_order(layout)) for layout in layouts}) == 1
    leading = [_counts(one.lanes[:side], axis) for o, axis in ((row.a, "m"), (row.b, "n")) for one in o.layouts]
    return all(leading) and (hidden or all(map(comes_in_packs, layouts)))


def _c_suits_adaptors(row: Instruction) -> bool:
    """Low lane bits count the columns, and the others runs of rows, upwards or downwards. Slots count upwards."""
    layout, side = row.c.layout, min(row.m, row.n).bit_length() - 1
    groups, slots = layout.lanes[side:], [bit.index for bit in layout.slots if bit.axis == "m"]
    run = min((bit.index for bit in groups), default=0)
    whole_runs = (layout.bits << run) <= 128 or run + len(groups) == side
    in_order = _counts(groups, "m", run) or _counts(groups[::-1], "m", run)
    return _counts(layout.lanes[:side], "n") and bool(groups) and in_order and whole_runs and slots == sorted(slots)


def _choices(model: Model, archs: Sequence[Arch], instructions: list[Instruction]) -> list[Choices]:
    """One for each set of features, the largest first, so that the first whose condition holds is the target's."""
    gates = {row.needs for row in instructions}
    needs = {frozenset().union(*(gate for gate in gates if gate <= arch.features)) for arch in archs}
    with_scales = {row.gate: row for row in model.matrix.instructions if row.scaled}.values()
    holders = ", ".join(arch.name for arch in model.archs.values() if any(row.runs_on(arch) for row in with_scales))
    found = []
    for features in sorted(filter(None, needs), key=lambda features: (-len(features), sorted(features))):
        rows = [row for row in instructions if row.needs <= features]
        plain = _offer(row for row in rows if not row.scaled or row.unscaled_mnemonic)
        sizes = " or ".join(sorted({str(32 * row.scale_a.registers) for row in rows if row.scale_a}))
        scaled = _offer(row for row in rows if row.scaled)
        found.append(
            Choices(
                has_features(features),
                _lines(f"it has, with any multiple of K, {plain}"),
                _lines(f"it has, with scales of {sizes} bits, {scaled}" if scaled else f"these have scales: {holders}"),
            )
        )
    return found


def _offer(instructions: Iterable[Instruction]) -> str:
    """Such as `mfma bf16/fp16 to fp32 32x32x8, 16x16x16`, with only the narrowest K of each tile."""
    narrowest: dict[tuple[str, str, str], dict[tuple[int, int], str]] = {}
    for row in sorted(instructions, key=lambda row: (-row.m, -row.k)):
        narrowest.setdefault((row.family, row.a.type, row.c.type), {})[row.m, row.n] = row.shape
    inputs: dict[tuple[str, str, str], list[str]] = {}
    for (family, a, c), shapes in sorted(narrowest.items()):
        inputs.setdefault((family, c, ", ".join(shapes.values())), []).append(a)
    return "; ".join(f"{family} {'/'.join(a)} to {c} {shapes}" for (family, c, shapes), a in inputs.items())


def _lines(text: str) -> list[str]:
    return textwrap.wrap(text, _LINE_WIDTH, drop_whitespace=False)
