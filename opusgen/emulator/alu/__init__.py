"""The scalar and the vector ALU of every arch, after AMD's ISA guides.

Most opcodes are a row in one of the `*_ops` tables. A row may name more types than any chip has: only what the
disassembler prints is ever looked up.
"""

from dataclasses import replace
from functools import cache

from opusgen.emulator.alu import convert_ops, division, float_ops, integer_ops, lanes, scalar_arithmetic, scalar_ops
from opusgen.emulator.alu.compare_ops import comparison
from opusgen.emulator.alu.elementwise import Stages, bind, pair
from opusgen.emulator.alu.indexing import decode_indexing, under_index_mode
from opusgen.emulator.alu.minifloat_converts import decode_minifloat_convert
from opusgen.emulator.alu.operation import Operation, Table
from opusgen.emulator.alu.packed import decode_packed
from opusgen.emulator.decode.decoder import Decoder, Step


@cache
def _operations() -> Table:
    floats = float_ops.table() | convert_ops.table()
    on_sgprs = {prefix + name[2:]: operation for name, operation in floats.items() for prefix in ("s_", "v_s_")}
    return on_sgprs | floats | division.table() | integer_ops.table() | scalar_ops.table()


def _operation(d: Decoder, opcode: str) -> Operation | None:
    if opcode.startswith("v_bitop"):
        return integer_ops.truth_table(d.modifier("bitop3", 0), f"u{opcode[-2:]}", sources=int(opcode[7]))
    operation = _operations().get(opcode) or comparison(d)
    if operation and opcode == "v_cndmask_b32" and len(d.operands) == 3:  # VOPD leaves VCC unsaid
        return replace(operation, signature=f"{operation.signature}@vcc")
    return operation


def _stages(d: Decoder) -> Stages | None:
    opcode = d.opcode.replace("v_dual_", "v_")
    if opcode == "s_cvt_hi_f32_f16":
        target, source = d.operands
        low_form = replace(d.instruction, opcode="s_cvt_f32_f16", operands=(target, replace(source, half=1)))
        return d.half(low_form, _stages)
    operation = _operation(d, opcode)
    return bind(d, operation) if operation else decode_packed(d, opcode, _operations())


def _half_of_pair(d: Decoder) -> Stages:
    return _stages(d) or d.refuse(f"the opcode {d.opcode}")


def _step(d: Decoder) -> Step | None:
    if second := d.instruction.dual:
        return pair(d.half(replace(d.instruction, dual=None), _half_of_pair), d.half(second, _half_of_pair))
    if arithmetic := scalar_arithmetic.decode(d):
        return arithmetic
    if stages := _stages(d):
        return stages.step()
    if decoder := lanes.DECODERS.get(d.opcode):
        return decoder(d)
    return decode_minifloat_convert(d) or decode_indexing(d)


def decode(d: Decoder) -> Step | None:
    """The step of a scalar or vector ALU instruction."""
    step = _step(d)
    if step and d.opcode.startswith("v_") and d.may_index and d.arch.has("gpr_index_mode"):
        return under_index_mode(d, step, _step)
    return step
