"""Bit operations that several families of instructions share. They take unsigned arrays unless they say otherwise."""

import numpy as np

from opusgen.emulator.alu.formats import bits_of
from opusgen.emulator.arrays import INT64, UINT64, some
from opusgen.emulator.registers import Array

_REVERSED_BYTES = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)
_NOT_FOUND = np.uint32(0xFFFFFFFF)


def _amount(value: Array, amount: Array) -> Array:
    return (amount & 8 * value.itemsize - 1).astype(value.dtype, copy=False)


def shift_left(value: Array, amount: Array) -> Array:
    """The amount wraps at the value's width."""
    return np.asarray(value << _amount(value, amount))


def shift_right(value: Array, amount: Array) -> Array:
    """Arithmetic if the value is signed."""
    return np.asarray(value >> _amount(value, amount))


def reverse_bits(value: Array) -> Array:
    """Bit 0 changes places with the top bit, and so on."""
    return _REVERSED_BYTES[np.ascontiguousarray(value).view(np.uint8)].view(value.dtype).byteswap()


def count_ones(value: Array) -> Array:
    """The number of set bits."""
    return np.asarray(np.bitwise_count(value), np.uint32)


def trailing_zeros(value: Array) -> Array:
    """The position of the lowest set bit; all ones for zero."""
    return np.where(value == 0, _NOT_FOUND, count_ones(~value & value - 1))


def leading_zeros(value: Array) -> Array:
    """The zeros above the highest set bit; all ones for zero."""
    return trailing_zeros(reverse_bits(value))


def leading_signs(value: Array) -> Array:
    """Takes a signed array."""
    return leading_zeros(bits_of(value ^ value >> 8 * value.itemsize - 1))


def extract(value: Array, offset: Array, width: Array) -> Array:
    """A bit field, sign-extended if the value is signed. A width beyond the type keeps all the bits."""
    size = 8 * value.itemsize
    spare = (size - np.minimum(width, size)).astype(value.dtype)
    return np.asarray(shift_right(value, offset) << spare >> spare)


def field_mask(width: Array, offset: Array, dtype: str) -> Array:
    """`width` ones, from bit `offset` up."""
    return shift_left(shift_left(np.ones((1, 1), dtype), width) - 1, offset)


def multiply_wide(a: Array, b: Array) -> Array:
    """The 64-bit product of 32-bit values."""
    wide = INT64 if a.dtype.kind == "i" else UINT64
    return np.asarray(a.astype(wide) * b.astype(wide))


def multiply_high(a: Array, b: Array) -> Array:
    """The upper half of that product."""
    return multiply_wide(a, b) >> 32


def add_with_carry(a: Array, b: Array, carry: Array | None = None) -> tuple[Array, Array]:
    """The unsigned sum, and the carry out of it."""
    total = a + b
    if carry is None or not some(carry):
        return total, total < a
    carried = total + carry.astype(total.dtype)
    return carried, (total < a) | (carried < total)


def subtract_with_borrow(a: Array, b: Array, borrow: Array | None = None) -> tuple[Array, Array]:
    """The unsigned difference, and the borrow out of it."""
    difference = a - b
    if borrow is None:
        return difference, a < b
    return difference - borrow, (a < b) | (difference < borrow)


def fields(value: Array, width: int, signed: bool = False) -> list[Array]:
    """The fields of an unsigned array, lowest first, as int64."""
    parts = [(value >> at & (1 << width) - 1).astype(np.int64) for at in range(0, 8 * value.itemsize, width)]
    sign = 1 << width - 1
    return [(part ^ sign) - sign for part in parts] if signed else parts


def from_fields(parts: list[Array], width: int) -> Array:
    """Join fields of `width` bits, the lowest first."""
    return np.asarray(sum((part.astype(np.uint64) & (1 << width) - 1) << at * width for at, part in enumerate(parts)))


def stack(parts: list[Array]) -> Array:
    """Arrays that broadcast together, along a new first axis."""
    return np.stack(np.broadcast_arrays(*parts))


def pack_fields(codes: Array, width: int) -> Array:
    """Lay elements of `width` bits end to end in uint32 [dword, wave, lane]."""
    words = np.zeros((-(-len(codes) * width // 32), *codes.shape[1:]), np.uint32)
    for element, code in enumerate(codes.astype(np.uint32)):
        dword, offset = divmod(element * width, 32)
        words[dword] |= code << offset
        if offset + width > 32:
            words[dword + 1] |= code >> 32 - offset
    return words


def unpack_fields(words: Array, width: int, count: int) -> Array:
    """The fields of a run of dwords, along the first axis."""
    codes = np.empty((count, *words.shape[1:]), np.uint32)
    for element in range(count):
        dword, offset = divmod(element * width, 32)
        codes[element] = words[dword] >> offset
        if offset + width > 32:
            codes[element] |= words[dword + 1] << 32 - offset
    return codes & (1 << width) - 1


def next_random(state: Array) -> Array:
    """The shift register of v_prng_b32."""
    return np.asarray(state << 1 ^ (state >> 31) * 197)
