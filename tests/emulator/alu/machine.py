"""Runs a few lines of assembly on one wave, with registers given and read by name."""

import numpy as np

from opusgen.emulator.alu import decode
from opusgen.emulator.decode.instruction import parse_operand
from opusgen.emulator.registers import EXEC, MODE
from tests.support.waves import execute, make_waves

DEFAULT_MODE = 0x3F0  # IEEE, denormals kept, round to nearest
FP16_OVERFLOW = 1 << 23


def as_bits(value):
    """Floats count as fp32, unless they come as a NumPy array or scalar of another type."""
    array = np.asarray(value, np.float32 if isinstance(value, float) else None)
    return array.view(f"u{array.itemsize}")


class Machine:
    def __init__(self, arch, lanes=None, mode=DEFAULT_MODE, active=-1, **registers):
        self.arch = arch
        self.waves = make_waves(1, lanes or (64 if arch.startswith("gfx9") else 32))
        self.waves.s[MODE] = mode
        self.waves.s[EXEC : EXEC + 2, 0] = active & 0xFFFFFFFF, active >> 32 & 0xFFFFFFFF
        for name, value in registers.items():
            self[name] = value

    def _rows(self, name):
        operand = parse_operand(name)
        file = self.waves.v if operand.kind == "vector" else self.waves.s
        return file[operand.index : operand.index + operand.count, 0]

    def __setitem__(self, name, value):
        rows, bits = self._rows(name), as_bits(value).astype(np.uint64)
        for dword in range(len(rows)):
            rows[dword] = (bits >> 32 * dword).astype(np.uint32)

    def __getitem__(self, name):
        rows = self._rows(name)
        return rows[0] if len(rows) == 1 else rows[0] | rows[1].astype(np.uint64) << 32

    def run(self, text):
        for line in text.split(";"):
            execute(decode, line.strip(), self.waves, self.arch)
        return self


def apply(arch, text, *sources, result="v0", names=("v1", "v2", "v3"), mode=DEFAULT_MODE):
    """Run `text` once for every element of the sources, which are arrays of one length."""
    lanes = 64 if arch.startswith("gfx9") else 32
    size = len(sources[0])
    waves = make_waves(-(-size // lanes), lanes)
    waves.s[MODE] = mode
    for name, source in zip(names, sources, strict=False):
        operand, bits = parse_operand(name), np.resize(as_bits(source), (waves.total, lanes)).astype(np.uint64)
        for dword in range(operand.count):
            waves.v[operand.index + dword] = (bits >> 32 * dword).astype(np.uint32)
    for line in text.split(";"):
        execute(decode, line.strip(), waves, arch)
    operand = parse_operand(result)
    words = waves.v[operand.index : operand.index + operand.count].reshape(operand.count, -1)[:, :size]
    return np.ascontiguousarray(words.T).view(np.uint8)
