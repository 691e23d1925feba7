"""A matrix instruction's modifiers, read from the disassembly. The decoder refuses those that its row lacks."""

from dataclasses import dataclass

from opusgen.emulator.decode.decoder import Decoder
from opusgen.model.matrix import Instruction, Operand
from opusgen.model.matrix.layout import a_lanes, b_lanes

# How llvm-objdump names the codes of the WMMA format and scale fields.
_CODES = {
    **{f"MATRIX_FMT_{name}": code for code, name in enumerate(("FP8", "BF8", "FP6", "BF6", "FP4"))},
    **{f"MATRIX_SCALE_FMT_{name}": code for code, name in enumerate(("E8", "E5M3", "E4M3"))},
    **{f"MATRIX_SCALE_ROW{code}": code for code in range(2)},
}
_NONE = (0, 0, 0)


@dataclass(slots=True)
class Input:
    """How to read A or B, and its scales."""

    dtype: str
    lanes: tuple[int, ...] | None = None  # the lane that each lane reads
    flip: int = 0  # sign bits to flip in each register
    scale_dtype: str = ""
    scale_set: int = 0


@dataclass(slots=True)
class Controls:
    """All that a matrix instruction's modifiers say."""

    a: Input
    b: Input
    index_set: int = 0
    accumulator_set: int = 0
    negate_product: bool = False
    negate_c: bool = False
    absolute_c: bool = False
    clamp: bool = False


def read_controls(d: Decoder, row: Instruction) -> Controls:
    """Read the modifiers that the row allows."""
    controls = Controls(Input(row.a.dtypes[0]), Input(row.b.dtypes[0]))
    (_read_mfma if row.family == "mfma" else _read_wmma)(d, row, controls)
    return controls


def _pick(d: Decoder, operand: Operand, code: int | str) -> str:
    position = _CODES.get(code, -1) if isinstance(code, str) else code
    if not 0 <= position < len(operand.dtypes):
        d.refuse(f"the format {code} for {operand.name} of {d.opcode}")
    return operand.dtypes[position]


def _read_mfma(d: Decoder, row: Instruction, controls: Controls) -> None:
    a, b = controls.a, controls.b
    if "format_a" in row.call.roles:
        a.dtype, b.dtype = _pick(d, row.a, d.modifier("cbsz", 0)), _pick(d, row.b, d.modifier("blgp", 0))
    if row.scale_a and row.scale_b:
        low, high = d.modifier("op_sel", _NONE), d.modifier("op_sel_hi", (1, 1, 1))  # the assembler's default
        a.scale_dtype, a.scale_set = row.scale_a.dtypes[0], low[0] + 2 * high[0]
        b.scale_dtype, b.scale_set = row.scale_b.dtypes[0], low[1] + 2 * high[1]
    if row.index and "abid_index" in row.modifiers:
        cbsz, abid = d.modifier("cbsz", 0), d.modifier("abid", 0)
        controls.index_set = 0 if cbsz & 3 else abid % row.index.layout.sets
    if "blgp_neg" in row.modifiers:
        d.modifier("cbsz"), d.modifier("abid")  # fp64 ignores both
        negate_a, negate_b, negate_c = d.modifier("neg", _NONE)
        controls.negate_product, controls.negate_c = negate_a != negate_b, bool(negate_c)
    try:
        if "cbsz" in row.modifiers and any(broadcast := (d.modifier("cbsz", 0), d.modifier("abid", 0))):
            a.lanes = tuple(a_lanes(row.a.layout, *broadcast))
        if "blgp" in row.modifiers and (blgp := d.modifier("blgp", 0)):
            b.lanes = tuple(b_lanes(row.b.layout, blgp))
    except ValueError as error:
        d.refuse(f"a broadcast that the ISA guide leaves undefined: {error}")


def _read_wmma(d: Decoder, row: Instruction, controls: Controls) -> None:
    low, high = list(d.modifier("neg_lo", _NONE)), list(d.modifier("neg_hi", _NONE))
    sides = (("a", controls.a, row.a, row.scale_a), ("b", controls.b, row.b, row.scale_b))
    for side, (name, settings, operand, scale) in enumerate(sides):
        if "sign" in row.modifiers:
            settings.dtype, low[side] = _pick(d, operand, low[side]), 0
        if "neg_ab" in row.modifiers:
            settings.flip, low[side], high[side] = low[side] << 15 | high[side] << 31, 0, 0
        if f"format_{name}" in row.call.roles:
            settings.dtype = _pick(d, operand, d.modifier(f"matrix_{name}_fmt", 0))
        if scale:
            settings.scale_dtype = _pick(d, scale, d.modifier(f"matrix_{name}_scale_fmt", 0))
            settings.scale_set = _CODES[d.modifier(f"matrix_{name}_scale", "MATRIX_SCALE_ROW0")] % scale.layout.sets
        if "reuse" in row.modifiers:
            d.modifier(f"matrix_{name}_reuse")  # a hint
    if row.sparse:  # measured: a value of B is negated by the half that holds the value of A which picked it
        controls.a.flip, controls.b.flip = controls.a.flip ^ controls.b.flip, 0
    if "neg_c" in row.modifiers:
        controls.negate_c, controls.absolute_c, low[2], high[2] = bool(low[2]), bool(high[2]), 0, 0
    if any(low + high):
        d.refuse(f"a neg_lo or neg_hi bit of {d.opcode} that the ISA guide requires to be zero")
    if "clamp" in row.modifiers:
        controls.clamp = d.modifier("clamp", False)
    if "opsel" in row.modifiers:
        controls.accumulator_set = d.modifier("op_sel", _NONE)[2]
    if row.index and "index_key" in row.modifiers:
        controls.index_set = d.modifier("index_key", 0)
        if controls.index_set >= row.index.layout.sets:
            d.refuse(f"index_key:{controls.index_set} of {d.opcode}, whose indices fill their registers")
