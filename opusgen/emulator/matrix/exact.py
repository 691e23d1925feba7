"""A times B plus C, summed and rounded by the instruction's rule, for many waves at once."""

from collections.abc import Callable

import numpy as np

from opusgen.emulator.alu.formats import F32, FLOATS, current_mode
from opusgen.emulator.alu.sums import Factors, Summation
from opusgen.emulator.decode.decoder import Decoder
from opusgen.emulator.matrix.controls import Controls
from opusgen.emulator.matrix.product import Product
from opusgen.emulator.registers import Array, Waves
from opusgen.model.matrix import Bit, Instruction
from opusgen.spec.measured_records import RoundingRow

_PRODUCTS_AT_ONCE = 1 << 16  # few enough for a step's arrays to stay in the cache


def summed_by_rule(
    d: Decoder, row: Instruction, rule: RoundingRow, product: Product, controls: Controls
) -> Callable[[Waves, Array], Array]:
    """Takes C and gives D, as [wave, block, m, n] in the product's order."""
    dtypes = [d.model.dtypes[name].on(d.arch) for name in (controls.a.dtype, controls.b.dtype, row.d.dtypes[0])]
    a_exponent, b_exponent, _ = (1 - dtype.bias for dtype in dtypes)
    result = next((kind for kind in FLOATS.values() if kind.dtype == dtypes[2].numpy), F32)
    obeys_denormal_mode = rule.method == "fma" and result is F32
    turns = _turns(product.depth, next((bits for wave, bits in rule.swapped_k.items() if wave == row.wave), ()))
    chunk = max(_PRODUCTS_AT_ONCE // (row.m * row.n * min(rule.step, len(turns))), 1)

    def total(w: Waves, c: Array) -> Array:
        mode = current_mode(w)
        summation = Summation(rule, result, mode.fp16_overflow)
        a, b = (_k_first(operand, turns) for operand in product.factors(w))
        if obeys_denormal_mode and mode.controls["f32"].flush_inputs:
            a, b = F32.flushed(a), F32.flushed(b)
        if controls.negate_product:
            a = -a
        if row.flushes_denormals:
            c = np.where(np.abs(c) < 2.0**result.min_exponent, 0, c)
        shape = (w.count, row.blocks, row.m, row.n)
        sums = np.broadcast_to(c, shape).astype(np.float64, order="C").reshape(-1, row.m, row.n)
        for start in range(0, len(sums), chunk):
            some = slice(start, start + chunk)
            sums[some] = summation(Factors.of(a[:, some], a_exponent), Factors.of(b[:, some], b_exponent), sums[some])
        return sums.reshape(shape)

    return total


def _turns(depth: tuple[Bit, ...], swapped: tuple[int, ...]) -> Array:
    """Positions along an axis with these bits of k, highest first, in the order in which the chip takes them."""
    weights = dict(zip(swapped, reversed(swapped), strict=True))
    positions = np.arange(1 << len(depth))
    turn = np.zeros_like(positions)
    for shift, bit in enumerate(reversed(depth)):
        turn |= (positions >> shift & 1) << weights.get(bit.index, bit.index)
    return np.argsort(turn)


def _k_first(operand: Array, turns: Array) -> Array:
    """[wave, block, k, m, n] to [k, wave and block, m, n]."""
    return np.moveaxis(operand, 2, 0)[turns].reshape(len(turns), -1, *operand.shape[3:])
