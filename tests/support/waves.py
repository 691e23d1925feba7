"""Run single ALU and matrix instructions on registers that a test sets by hand."""

import numpy as np

from opusgen.emulator.decode.decoder import Decoder
from opusgen.emulator.decode.instruction import parse
from opusgen.emulator.registers import EXEC, MODE, POISON, Waves
from opusgen.model import load_model


def make_waves(count=1, lanes=64):
    waves = Waves(count, lanes)
    waves.v[:] = POISON
    waves.s[EXEC : EXEC + 2] = 0xFFFFFFFF
    waves.s[MODE] = 0x3F0
    return waves


def execute(decode, text, waves, arch):
    decoder = Decoder(parse(text), load_model(), arch, waves.lanes)
    step = decode(decoder)
    assert step is not None, f"no decoder for {text}"
    decoder.finish()
    waves.exec_changed()
    waves.forget(-1)
    with np.errstate(all="ignore"):
        step(waves)
