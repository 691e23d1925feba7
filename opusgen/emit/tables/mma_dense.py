"""The rows behind `mfma` and `wmma`: dense instructions of one block whose layouts an adaptor can describe."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from opusgen.emit import matrix_calls
from opusgen.emit.conditions import has_features
from opusgen.grouping import grouped
from opusgen.model import Arch, Model
from opusgen.model.matrix import Instruction, Layout
from opusgen.model.selector import ranked

_LINE_WIDTH = 110
# As in cxx/mma/adaptors.hpp: a lane loads 16 bytes of k at once, or 32 sub-byte values.
_PACK_BITS = 128
_SUB_BYTE_PACK = 32


class DenseRow(NamedTuple):
    """`struct row` of cxx/mma/plan.hpp."""

    name: str
    fields: list[object]


class Choices(NamedTuple):
    """What a refusal offers on the targets where `condition` holds."""

    condition: str
    plain: list[str]
    scaled: list[str]


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    instructions = [row for row in ranked(matrix_calls.rows_of(model, archs)) if is_dense(row)]
    groups = grouped(instructions, lambda row: matrix_calls.condition(model, row))
    holders = ", ".join(arch.name for arch in model.archs.values() if arch.first_class and _has_matrix(model, arch))
    return {
        "groups": {condition: [_row(row) for row in rows] for condition, rows in groups.items()},
        **matrix_calls.issue_context(model, instructions),
        "choices": _choices(model, archs, instructions),
        "holders": holders,
    }


def _has_matrix(model: Model, arch: Arch) -> bool:
    return any(row.runs_on(arch) for row in model.matrix.first_of_gate.values())


def is_dense(instruction: Instruction) -> bool:
    plain = instruction.blocks == 1 and not instruction.sparse and not instruction.tied
    return plain and instruction.c.type == instruction.d.type and _k_order_fits(instruction) and _c_fits(instruction)


def _run(layout: Layout, axis: str) -> int:
    """How many consecutive values of a coordinate a lane holds."""
    return 1 << min((bit.index for bit in layout.lanes if bit.axis == axis), default=len(layout.slots))


def _k_order_fits(instruction: Instruction) -> bool:
    """An adaptor picks its own order of k, which must be the hardware's where scales or mixed widths reveal it."""
    layouts = instruction.a.layouts + instruction.b.layouts
    if not instruction.scaled and len({layout.bits for layout in layouts}) == 1:
        return True
    return all(
        _run(layout, "k") == (_SUB_BYTE_PACK if layout.bits < 8 else _PACK_BITS // layout.bits) for layout in layouts
    )


def _c_fits(instruction: Instruction) -> bool:
    """Low lane bits count the columns, and the others count runs of rows, upwards or downwards."""
    groups = matrix_calls.lane_bits(instruction.c, "m")
    order = ["n"] * (instruction.n.bit_length() - 1) + ["m"] * len(groups)
    in_a_row = not groups or max(groups) - min(groups) + 1 == len(groups)
    return [bit.axis for bit in instruction.c.layout.lanes] == order and in_a_row


def _row(instruction: Instruction) -> DenseRow:
    c_groups = matrix_calls.lane_bits(instruction.c, "m")
    traits = {
        "wmma_family": instruction.family == "wmma",
        "optional_scales": instruction.unscaled_mnemonic,
        "reversed_groups": c_groups != sorted(c_groups),
        "spread_c": instruction.c.layout.sets > 1,
    }
    bits = {argument.role: argument.type.bits for argument in instruction.signature(instruction.since).arguments}
    # C is handed over without its gaps, so there is no other half for opsel to pick.
    takes = [field for field in matrix_calls.settable(instruction) if field != "opsel"]
    for field, scales in (("scale_select_a", instruction.scale_a), ("scale_select_b", instruction.scale_b)):
        if scales and field in takes:
            takes[takes.index(field)] = f"setting({field}, {scales.layout.sets - 1})"
    rare = [" | ".join(name for name, holds in traits.items() if holds), bits.get("scale_a", 0) // 8]
    return DenseRow(
        instruction.name,
        [
            *(instruction.a.type, instruction.b.type, instruction.c.type),
            *(instruction.m, instruction.n, instruction.k),
            *(bits["a"] // 32, bits["b"] // 32),
            1 << len(matrix_calls.lane_bits(instruction.a, "k")),
            _run(instruction.c.layout, "m"),
            " | ".join(takes) or 0,
            *([field or 0 for field in rare] if any(rare) else []),
        ],
    )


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
