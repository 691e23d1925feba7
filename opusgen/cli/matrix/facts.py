"""What is known of an instruction, as blocks for people and as data for programs."""

from collections.abc import Iterator
from typing import Any

from opusgen.cli.matrix import cxx
from opusgen.cli.matrix.formulas import element_formulas, place_formulas
from opusgen.cli.matrix.queries import Views
from opusgen.cli.matrix.summary import WHEN_NARROW, per_cycle, summary
from opusgen.cli.matrix.view import OperandView
from opusgen.cli.render import Block, Facts, Name, Table
from opusgen.model import Arch, Model
from opusgen.model.matrix import Instruction, Signature
from opusgen.model.matrix.instruction import CONFIRMATIONS


def _register_files(arch: Arch, row: Instruction) -> str:
    if not arch.has("agprs"):
        return "VGPRs"
    if not arch.has("unified_agprs"):
        return "A and B in VGPRs or AGPRs; C and D in AGPRs"
    return "VGPRs or AGPRs, with C and D in the same file; a run starts at an even register" + (
        "; the index and the scales in VGPRs" if row.sparse or row.scaled else ""
    )


def _field(row: Instruction, title: str) -> str:
    """Where the encoding names the operand."""
    fields = {"A": "src0", "B": "src1", "C": "vdst" if row.sparse else "src2", "D": "vdst", "index": "src2"}
    return fields.get(title) or f"scale {fields[title[-1]]}"


def _valu_cycles(row: Instruction, cycles: int | None) -> int | None:
    """The cycles in which vector instructions can issue alongside."""
    if cycles is None or row.valu_delay is None:
        return None
    return max(cycles - row.valu_delay, 0) if row.valu_delay else 0


def _signature_text(row: Instruction, signature: Signature) -> str:
    passed = next((argument.type.bits for argument in signature.arguments if argument.role == "index"), 0)
    read = row.index.layout.bits * row.index.layout.elements // row.index.layout.sets if row.index else 0
    return cxx.declaration(signature) + f"; this passes only {passed} of the {read} index bits" * (passed < read)


def instruction_facts(model: Model, arch: Arch, row: Instruction, views: Views) -> Facts:
    """The figures, and how C++ reaches the instruction. Of the views, only A and B are read."""
    cycles = row.cycles_with(views["A"].layout, views["B"].layout)
    overlap = _valu_cycles(row, cycles)
    signatures = model.matrix[row.name].signatures  # an unscaled form is reached through the scaled builtin
    timing = f"{cycles}, or {per_cycle(row, cycles)} operations a cycle on each SIMD" if cycles else "unknown"
    if row.narrow_cycles not in (None, cycles):
        timing += f"; {row.narrow_cycles} {WHEN_NARROW}"
    kinds = {
        f"{row.blocks} blocks": row.blocks > 1,
        "A is 2:4 sparse": row.sparse,
        f"a scale for every {row.scale_block} values of k": row.scaled,
        f"A and B keep {row.a.mantissa} mantissa bits": row.a.mantissa,
        "denormals in A and B are flushed": row.flushes_denormals,
    }
    return Facts(
        {
            "instruction": Name(row.mnemonic),
            "target": f"{arch.name} ({arch.family}), wave{row.wave}; needs {', '.join(sorted(row.needs))}",
            "shape": "; ".join([row.shape, *(text for text, holds in kinds.items() if holds)]),
            "opcode": row.opcode and f"{row.opcode} ({row.opcode:#x})",
            "operations": row.operations,
            "cycles": timing,
            "VALU overlap": None if overlap is None else f"{overlap} cycles",
            "registers": _register_files(arch, row),
            "modifiers": ", ".join(sorted(row.modifiers)),
            "layout": f"{CONFIRMATIONS[row.confirmed]}; opusgen has not checked it on hardware",
            "doubt": row.doubt,
            "C++": Name(cxx.instruction_type(model, row, views["A"].dtype, views["B"].dtype)),
            "builtin": Name(row.builtin),
            "scales": "a constant 0 for both gives this form" if "scale_a" in row.call.roles and not row.scaled else "",
            **{f"from clang {major}": _signature_text(row, found) for major, found in signatures.items()},
        }
    )


def fact_blocks(model: Model, arch: Arch, row: Instruction, views: Views) -> Iterator[Block]:
    """The figures, the builtin's constants and a line for each operand."""
    yield instruction_facts(model, arch, row, views)
    conditional = (control for control in model.matrix.controls.values() if control.obeyed_with)
    unused = {control.name for control in conditional if row.modifiers.isdisjoint(control.obeyed_with)}
    controls = {role: "pass 0" if role in unused else means for role, _, means, _ in row.call.parameters if means}
    if controls:
        yield Table(["constant", "meaning"], [[Name(role), means] for role, means in controls.items()])
    yield Table(
        ["operand", "field", "dtype", "size", "registers", "sets", "lane bits", "slot bits"],
        [
            [
                view.title,
                _field(row, view.title),
                _dtype_text(model, arch, row, view),
                "x".join(map(str, view.layout.shape[row.blocks == 1 :])),
                view.layout.registers,
                view.layout.sets,
                " ".join(map(str, view.layout.lanes)),
                " ".join(map(str, view.layout.slots)),
            ]
            for view in views.values()
        ],
    )


def _dtype_text(model: Model, arch: Arch, row: Instruction, view: OperandView) -> str:
    """The dtype in this arch's flavour, and the others that the operand takes."""
    dtypes = row.operands[view.title.lower()].dtypes
    shown = model.dtypes[view.dtype].on(arch).name if view.dtype in dtypes else view.dtype
    return shown + f" (takes {', '.join(dtypes)})" * (len(dtypes) > 1)


def formula_facts(view: OperandView) -> Facts:
    """The formulas from a place to its element, and back."""
    formulas = element_formulas(view.layout) | place_formulas(view.layout)
    return Facts({f"{name} =": Name(text) for name, text in formulas.items()})


def _operand_data(row: Instruction, view: OperandView) -> dict[str, Any]:
    layout = view.layout
    return {
        "dtype": view.dtype,
        "dtypes": row.operands[view.title.lower()].dtypes,
        "bits": layout.bits,
        "regs": layout.registers,
        "field": _field(row, view.title),
        "sets": layout.sets,
        "set": view.set,
        **({"block_k": row.scale_block} if view.title.startswith("scale") else {}),
        "lane_bits": list(map(str, layout.lanes)),
        "slot_bits": list(map(str, layout.slots)),
        "formulas": element_formulas(layout) | place_formulas(layout),
        "map": view.map(),
    }


def fact_data(model: Model, arch: Arch, row: Instruction, views: Views, shown: list[OperandView]) -> dict[str, Any]:
    """The same facts for JSON, with the whole map of each operand that is `shown`."""
    cycles = row.cycles_with(views["A"].layout, views["B"].layout)
    return summary(row) | {
        "arch": arch.name,
        "cycles": cycles,
        "operations": row.operations,
        "valu_overlap_cycles": _valu_cycles(row, cycles),
        "modifiers": sorted(row.modifiers),
        "signatures": {
            major: cxx.declaration(signature) for major, signature in model.matrix[row.name].signatures.items()
        },
        "operands": {view.title: _operand_data(row, view) for view in shown},
    }
