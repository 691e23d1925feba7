"""A matrix instruction's modifiers, read from the disassembly. The decoder refuses those that its row lacks."""

from dataclasses import dataclass

from opusgen.emulator.decode.decoder import Decoder
from opusgen.model.matrix import Instruction, Operand
from opusgen.model.matrix.controls import Control
from opusgen.model.matrix.layout import a_lanes, b_lanes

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
    if row.scale_a and row.scale_b:
        controls.a.scale_dtype, controls.b.scale_dtype = row.scale_a.dtypes[0], row.scale_b.dtypes[0]
    for control in d.model.matrix.controls.values():
        if spelling := control.assembly.get(row.family):
            _read_control(d, row, control, spelling, controls)
    (_read_mfma if row.family == "mfma" else _read_wmma)(d, row, controls)
    return controls


def _read_control(d: Decoder, row: Instruction, control: Control, spelling: str, controls: Controls) -> None:
    """A control whose row gives its spelling. A new one that is no hint and picks no dtype gets its meaning here."""
    if control.hint:
        d.modifier(spelling)
    if control.hint or control.name not in row.call.roles:
        return
    value, side = _value(d, control, spelling), (control.picks or control.name)[-1]
    settings, scale = (controls.a, row.scale_a) if side == "a" else (controls.b, row.scale_b)
    if control.picks in ("a", "b"):
        settings.dtype = _pick(d, row.operands[side], value)
    elif control.picks and scale:
        settings.scale_dtype = _pick(d, scale, value)
    elif control.name in ("scale_select_a", "scale_select_b") and scale:
        settings.scale_set = value % scale.layout.sets
    elif value:
        d.refuse(f"the meaning of the control {control.name} ({control.means}) of {d.opcode}")


def _value(d: Decoder, control: Control, spelling: str) -> int:
    name, _, position = spelling.partition(".")
    printed = d.modifier(name, 0)
    if isinstance(printed, tuple):
        return int(any(printed[int(position) :][:1] if position else printed))
    if not isinstance(printed, str):
        return int(printed)
    codes = {meaning: code for code, meaning in d.model.codes.get(control.codes or "", {}).items()}
    if printed not in codes:
        d.refuse(f"{name}:{printed} of {d.opcode}, which the tables give no code")
    return codes[printed]


def _pick(d: Decoder, operand: Operand, position: int) -> str:
    if not 0 <= position < len(operand.dtypes):
        d.refuse(f"the format {position} for {operand.name} of {d.opcode}")
    return operand.dtypes[position]


def _read_mfma(d: Decoder, row: Instruction, controls: Controls) -> None:
    a, b = controls.a, controls.b
    if row.scale_a and row.scale_b:
        low, high = d.modifier("op_sel", _NONE), d.modifier("op_sel_hi", (1, 1, 1))  # the assembler's default
        a.scale_set, b.scale_set = low[0] + 2 * high[0], low[1] + 2 * high[1]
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
    for side, (settings, operand) in enumerate(((controls.a, row.a), (controls.b, row.b))):
        if "sign" in row.modifiers:
            settings.dtype, low[side] = _pick(d, operand, low[side]), 0
        if "neg_ab" in row.modifiers:
            settings.flip, low[side], high[side] = low[side] << 15 | high[side] << 31, 0, 0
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
