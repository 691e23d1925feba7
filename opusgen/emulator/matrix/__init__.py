"""MFMA, SMFMAC, WMMA and SWMMAC. Shapes, types and layouts come from the tables; no instruction is named here.

These instructions ignore EXEC. Float sums are NumPy's, unless the launch asks for the chip's own rounding.
"""

import functools

import numpy as np

from opusgen.emulator.decode.decoder import Decoder, Reader, Step
from opusgen.emulator.decode.instruction import Operand as Registers
from opusgen.emulator.faults import Refusal
from opusgen.emulator.matrix.controls import Controls, read_controls
from opusgen.emulator.matrix.exact import summed_by_rule
from opusgen.emulator.matrix.product import Product
from opusgen.emulator.matrix.values import arranger, pack, register_scatterer, scatterer, unpack
from opusgen.emulator.registers import MODE, Array, Waves
from opusgen.model.dtypes import Dtype
from opusgen.model.matrix import Instruction
from opusgen.spec.measured_records import RoundingRow

_FP16_OVFL = 1 << 23


def decode(d: Decoder) -> Step | None:
    """The step of a matrix instruction."""
    row = d.model.matrix.by_mnemonic(d.arch, d.wave_size).get(d.opcode)
    if row is None:
        return None
    d.kind = "matrix"
    controls = read_controls(d, row)
    product = Product(d, row, controls)
    target = d.operands[0].dword(0, row.d.registers)
    source = d.operands[0 if row.sparse else 3]
    c, result = d.model.dtypes[row.c.dtypes[0]], d.model.dtypes[row.d.dtypes[0]]
    adjusted = controls.negate_product or controls.negate_c or controls.absolute_c or controls.clamp
    rule = d.model.roundings.among(row.rounding, d.arch)

    def general(rule: RoundingRow | None) -> Step:
        return _general_step(d, row, product, controls, source, target, rule)

    if controls.clamp and rule:  # where a sum saturates is more than a matter of its last place
        return general(rule)
    fast = (
        _plain_step(d, row, product, source, target, c)
        if c == result and c.bits == 32 and not adjusted
        else general(None)
    )
    if not (result.is_float or controls.clamp):
        return fast

    @functools.cache
    def exact() -> Step:
        if rule is None:
            d.refuse(f"a rule for how {d.opcode} rounds, which exact mode needs and no source gives")
        return general(rule)

    return lambda w: exact()(w) if w.exact else fast(w)


def _plain_step(d: Decoder, row: Instruction, product: Product, source: Registers, target: Registers, c: Dtype) -> Step:
    """The loop of every GEMM: with one element in each register, the sum is taken in the register file."""
    read, write = d.read_block(source), d.write_block(target, masked=False)
    scatter = register_scatterer(row.d.layout, product.order)
    run, number = slice(target.index, target.index + target.count), c.numpy

    def step(w: Waves) -> None:
        terms = scatter(product(w)).astype(number, copy=False)
        if w.dense:
            np.add(read(w).view(number), terms, out=w.v[run, w.rows].view(number))
        else:
            write(w, (read(w).view(number) + terms).view(np.uint32))

    return step


def _general_step(
    d: Decoder,
    row: Instruction,
    product: Product,
    controls: Controls,
    source: Registers,
    target: Registers,
    rule: RoundingRow | None,
) -> Step:
    layout, result = row.d.layout, d.model.dtypes[row.d.dtypes[0]]
    read_c = _accumulator(d, row, product, controls, source)
    scatter, write = scatterer(layout, product.order), d.write_block(target, masked=False)
    run = slice(target.index, target.index + target.count)
    chosen_slots = [slot for slot in range(layout.elements) if layout.at(0, slot, controls.accumulator_set)]
    by_rule = summed_by_rule(d, row, rule, product, controls) if rule else None

    def step(w: Waves) -> None:
        if by_rule:
            rounded = by_rule(w, read_c(w)).astype(result.numpy)
        else:
            total = read_c(w) + (-product(w) if controls.negate_product else product(w))
            rounded = _round(w, total, result, clamp=controls.clamp)
        values = scatter(rounded)
        if layout.sets > 1:  # the other halves of the destination keep their bits
            merged = unpack(w.v[run, w.rows], layout.bits).view(values.dtype)
            merged[:, chosen_slots] = values
            values = merged
        write(w, pack(values))

    return step


def _accumulator(d: Decoder, row: Instruction, product: Product, controls: Controls, source: Registers) -> Reader:
    """C, in the order of the product and in a type that holds any sum."""
    dtype = d.model.dtypes[row.c.dtypes[0]]
    wide = np.float32 if dtype.is_float and dtype.bits <= 32 else np.float64
    words, arrange = d.read_block(source), arranger(row.c.layout, product.order, controls.accumulator_set)
    if source.kind == "float" and dtype.is_float:
        constant = np.array(source.value).astype(dtype.numpy)
    elif source.kind in ("int", "float"):
        constant = np.array(d.constant(source, dtype.bits), f"u{dtype.bits // 8}").view(dtype.numpy)
    elif source.kind != "vector":
        d.refuse(f"'{source.text}' as C of {d.opcode}")

    def read(w: Waves) -> Array:
        values = arrange(unpack(words(w), dtype.bits)).view(dtype.numpy) if source.kind == "vector" else constant
        values = values.astype(wide)
        if controls.absolute_c:
            values = np.abs(values)
        return -values if controls.negate_c else values

    return read


def _round(w: Waves, total: Array, dtype: Dtype, *, clamp: bool) -> Array:
    if not dtype.is_float:
        limits = np.iinfo(dtype.numpy)
        return (total.clip(limits.min, limits.max) if clamp else total).astype(np.int64).astype(dtype.numpy)
    rounded = total.astype(dtype.numpy)
    if dtype.bits == 16 and (w.s[MODE, w.rows] & _FP16_OVFL).any() and np.isinf(rounded).any():
        raise Refusal("a 16-bit matrix result that overflows while MODE.FP16_OVFL is set, outside exact mode")
    return rounded
