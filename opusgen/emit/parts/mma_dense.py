"""The rows behind `mfma` and `wmma`: dense instructions of one block whose layouts an adaptor can describe."""

import textwrap
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from opusgen.emit import matrix_calls
from opusgen.emit.conditions import has_features
from opusgen.grouping import grouped
from opusgen.model import Arch, Model
from opusgen.model.matrix import Instruction, Layout, Operand
from opusgen.model.matrix.selector import ranked

_LINE_WIDTH = 110
# As in cxx/mma/adaptors.hpp: a lane loads 16 bytes of k at once, or 32 sub-byte values.
_PACK_BITS = 128
_SUB_BYTE_PACK = 32
# The controls that `modifiers_fit` of cxx/matrix/modifiers.hpp has a rule for.
_RESTRICTED = {"mod_c", "scale_format_a", "scale_format_b"}


class DenseRow(NamedTuple):
    """`struct row` of cxx/mma/rows.hpp."""

    about: str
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
    ids = _ids(groups.values())
    tables: dict[int, dict[str, list[DenseRow]]] = {}
    for condition, rows in groups.items():
        for row in rows:
            for size in {-(-model.dtypes[name].bits // 8) for name in row.a.dtypes}:
                tables.setdefault(size, {}).setdefault(condition, []).append(_row(row, ids[row.name]))
    return {
        "needs": _needs(instructions),
        "tables": dict(sorted(tables.items())),
        **matrix_calls.issue_context(model, instructions, lambda row: ids[row.name]),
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


def _ids(groups: Collection[list[Instruction]]) -> dict[str, int]:
    """Each group counts from a round number, so that a new row renumbers only its own."""
    stride = 10 ** len(str(max(map(len, groups), default=0)))
    return {row.name: stride * i + j for i, rows in enumerate(groups, 1) for j, row in enumerate(rows)}


def _needs(instructions: list[Instruction]) -> dict[str, str]:
    """The condition under which a target has a row of each kind."""
    kinds = {
        "MFMA": [row for row in instructions if row.family == "mfma"],
        "WMMA": [row for row in instructions if row.family == "wmma"],
        "ODD_LANES": [row for row in instructions if _copy_bits(row) or _has_reversed_groups(row)],
        "SPREAD_C": [row for row in instructions if _spreads_c(row)],
        "RESTRICTED": [row for row in instructions if not _RESTRICTED.isdisjoint(_takes(row))],
        "VECTOR_SCALES": [row for row in instructions if row.scaled and not row.unscaled_mnemonic],
    }
    return {
        kind: " || ".join(sorted({f"({has_features(row.needs)} && OPUS_WAVE_SIZE == {row.wave})" for row in rows}))
        or "0"
        for kind, rows in kinds.items()
    }


def _copy_bits(instruction: Instruction) -> int:
    return sum(bit.axis not in ("m", "k") for bit in instruction.a.layout.lanes)


def _has_reversed_groups(instruction: Instruction) -> bool:
    groups = matrix_calls.lane_bits(instruction.c, "m")
    return groups != sorted(groups)


def _spreads_c(instruction: Instruction) -> bool:
    return instruction.c.layout.sets > 1


def _takes(instruction: Instruction) -> dict[str, int]:
    """The bits of the control word that a caller may set, by field."""
    # C is handed over without its gaps, so there is no other half for opsel to pick.
    fields = {name: matrix_calls.CONTROL_FIELDS[name] for name in matrix_calls.settable(instruction) if name != "opsel"}
    for name, scales in (("scale_select_a", instruction.scale_a), ("scale_select_b", instruction.scale_b)):
        if scales and name in fields:
            fields[name] = fields[name]._replace(limit=scales.layout.sets - 1)
    return {name: field.mask for name, field in fields.items() if field.mask}


def _padded(operand: Operand, argument_bits: int) -> int:
    is_padded = any(layout.elements * layout.bits < argument_bits for layout in operand.layouts)
    return argument_bits // 8 * is_padded


def _row(instruction: Instruction, number: int) -> DenseRow:
    bits = {argument.role: argument.type.bits for argument in instruction.signature(instruction.since).arguments}
    takes = _takes(instruction)
    rare = [
        instruction.family == "wmma",
        bits.get("scale_a", 0) // 8,
        bool(instruction.unscaled_mnemonic),
        *(_padded(instruction.a, bits["a"]), _padded(instruction.b, bits["b"])),
        *(_copy_bits(instruction), _has_reversed_groups(instruction), _spreads_c(instruction)),
    ]
    while rare and not rare[-1]:
        rare.pop()
    return DenseRow(
        f"{instruction.name} takes {' '.join(takes)}" if takes else instruction.name,
        [
            number,
            *(instruction.a.type, instruction.b.type, instruction.c.type),
            *(instruction.m, instruction.n, instruction.k),
            _run(instruction.c.layout, "m"),
            matrix_calls.hexadecimal(sum(takes.values())),
            *(str(value).lower() for value in rare),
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
