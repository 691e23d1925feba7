"""Fills and reads registers one element at a time, sharing no code with the emulator's transposes."""

import functools

import ml_dtypes
import numpy as np

NUMPY = {
    "fp64": np.float64,
    "fp32": np.float32,
    "fp16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "fp8": ml_dtypes.float8_e4m3fn,
    "bf8": ml_dtypes.float8_e5m2,
    "fp6": ml_dtypes.float6_e2m3fn,
    "bf6": ml_dtypes.float6_e3m2fn,
    "fp4": ml_dtypes.float4_e2m1fn,
    "e8m0": ml_dtypes.float8_e8m0fnu,
    "i32": np.int32,
    "i8": np.int8,
    "u8": np.uint8,
    "i4": ml_dtypes.int4,
    "u4": ml_dtypes.uint4,
}
FNUZ = {"fp8": ml_dtypes.float8_e4m3fnuz, "bf8": ml_dtypes.float8_e5m2fnuz}


def numpy_type(dtype, arch):
    return (NUMPY | FNUZ if arch.has("fp8_fnuz") else NUMPY)[dtype]


@functools.cache
def held(layout, chosen_set):
    """Lane, slot, block, row and column of every element."""
    places = layout.map(chosen_set)
    return np.array([(lane, slot, *at) for lane, row in enumerate(places) for slot, at in enumerate(row) if at]).T


def _slot_bits(waves, first, layout):
    words = np.ascontiguousarray(waves.v[first : first + layout.registers].transpose(1, 2, 0))
    bits = np.unpackbits(words.view(np.uint8), axis=2, bitorder="little")
    return bits.reshape(waves.total, waves.lanes, -1, layout.bits)


def put(waves, first, layout, matrix, chosen_set=0):
    """Store [wave, block, row, column] in the registers from `first`. Other slots keep their bits."""
    lane, slot, block, row, column = held(layout, chosen_set)
    codes = np.ascontiguousarray(matrix[:, block, row, column])[..., None].view(np.uint8)
    bits = _slot_bits(waves, first, layout)
    bits[:, lane, slot] = np.unpackbits(codes, axis=2, bitorder="little")[..., : layout.bits]
    words = np.packbits(bits.reshape(waves.total, waves.lanes, -1), axis=2, bitorder="little").view(np.uint32)
    waves.v[first : first + layout.registers] = words.transpose(2, 0, 1)
    return registers(first, layout.registers)


def get(waves, first, layout, numpy, chosen_set=0):
    lane, slot, block, row, column = held(layout, chosen_set)
    values = np.packbits(_slot_bits(waves, first, layout), axis=3, bitorder="little").view(numpy)[..., 0]
    matrix = np.zeros((waves.total, *layout.shape), numpy)
    matrix[:, block, row, column] = values[:, lane, slot]
    return matrix


def registers(first, count):
    return f"v[{first}:{first + count - 1}]" if count > 1 else f"v{first}"
