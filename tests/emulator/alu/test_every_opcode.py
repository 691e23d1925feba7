"""Every ALU opcode that LLVM knows runs, with random operands and modifiers too."""

import random
import re
import struct
import subprocess
from contextlib import suppress
from functools import cache

import numpy as np
import pytest

from opusgen.emulator.alu import decode
from opusgen.emulator.decode.decoder import Decoder
from opusgen.emulator.decode.instruction import parse
from opusgen.emulator.faults import Refusal
from opusgen.emulator.registers import EXEC, M0, MODE, SCC
from opusgen.harness.tools import llvm_tool
from opusgen.model import load_model
from tests.support.waves import execute, make_waves

OTHER_UNITS = re.compile(
    r"v_(mfma|smfmac|wmma|swmmac)|s_(nop|wait|c?branch|call|[gs]et_?pc|swap_?pc|add_pc|rfe|[gs]etreg|sendmsg|sleep"
    r"|version|subvector|alloc|setvskip|get_shader|(get_|wakeup_)?barrier)"
)
LACKING = re.compile(r"v_(interp|screen_partition|swaprel|mqsad_u32)")
NOP, V2, V4, V6 = 0xBF800000, 258, 260, 262
MODIFIERS = (
    ("", "", "", "op_sel:[1,0]", "op_sel:[0,1,1]", "op_sel:[1,0,1,1]", "byte_sel:2", "scale_sel:3", "bitop3:0x6c"),
    ("",) * 9 + ("op_sel_hi:[0,1]", "op_sel_hi:[1,0,1]", "neg_lo:[1,0] neg_hi:[0,1]", "neg_lo:[0,1,1] neg_hi:[1,0,1]"),
    ("", "", "", "", "clamp", "mul:2"),
    ("", "", "", "", "row_shr:3 bank_mask:0x7", "dpp8:[1,0,3,2,7,7,7,7]", "src0_sel:WORD_1", "dst_sel:BYTE_1"),
)


def llvm_mc(arch, lines, *options):
    """What it prints for the lines that it accepts."""
    features = "" if arch.startswith("gfx9") else "+real-true16"
    command = [llvm_tool("llvm-mc"), "-triple=amdgcn-amd-amdhsa", f"-mcpu={arch}", f"-mattr={features}", *options]
    output = subprocess.run(command, input="\n".join(lines), text=True, capture_output=True).stdout
    printed = (line.strip() for line in output.splitlines())
    return [line for line in printed if re.match("[sv]_", line) and not OTHER_UNITS.match(line) and "/*" not in line]


def encodings(arch):
    vop3, vop3p = (0xD0000000, 0xD3800000) if arch.startswith("gfx9") else (0xD4000000, 0xCC000000)
    three_sources = (V2 | V4 << 9 | V6 << 18, V2 | V4 << 9 | 6 << 18, V2 | 4 << 9 | 6 << 18, 2 | 4 << 9, V2, 2)
    for sources in (V2 | V4 << 9, *three_sources):
        yield from ([vop3 | op << 16 | 40, sources] for op in range(1024))
        yield from ([vop3p | op << 16 | 1 << 14 | 40, sources | 3 << 27] for op in range(128))
    for base, shift, count in (
        (0x80280402, 23, 96),  # SOP2
        (0xB028FFF0, 23, 20),  # SOPK
        (0xBEA80002, 8, 256),  # SOP1
        (0xBF000402, 16, 128),  # SOPC
        (0x00500902, 25, 62),  # VOP2
        (0x7E500102, 9, 256),  # VOP1
        (0x7C000902, 17, 256),  # VOPC
    ):
        yield from ([base | op << shift, NOP, NOP] for op in range(count))


@cache
def one_of_each(arch):
    listing = (str(list(struct.pack(f"<{len(words)}I", *words))) for words in encodings(arch))
    legal = llvm_mc(arch, dict.fromkeys(llvm_mc(arch, listing, "-disassemble")))
    lines = [line for line in legal if not LACKING.match(line)]
    examples = {}
    for line in sorted(lines, key=lambda line: -len(re.findall(r" v[\d\[]", line))):
        examples.setdefault(parse(line).opcode, line)
    return list(examples.values())


def test_every_opcode_is_known(arch):
    model, lines = load_model(), one_of_each(arch)
    assert len(lines) > 500
    assert [text for text in lines if not decode(Decoder(parse(text), model, arch, model.arch(arch).wave_size))] == []


def varied(text, choose):
    instruction = parse(text)
    operands = [operand.text for operand in instruction.operands]
    for at, operand in list(enumerate(operands))[1:]:
        on_sgprs = operand.replace("v", "s").removesuffix(".l")
        others = (on_sgprs, "3", "-2", "1.0", "0x12345", f"-{operand}", f"|{operand}|", operand.replace(".l", ".h"))
        operands[at] = choose.choice(others) if choose.random() < 0.4 else operand
    modifiers = [choose.choice(group) for group in MODIFIERS] if text.startswith("v_") else []
    return " ".join((instruction.opcode, ", ".join(operands), *modifiers))


def random_waves(rng, lanes):
    waves = make_waves(4, lanes)
    waves.v[:80] = rng.integers(0, 1 << 32, waves.v[:80].shape)
    waves.s[:MODE] = rng.integers(0, 1 << 32, waves.s[:MODE].shape)
    waves.s[EXEC : EXEC + 2, 0] = 0xFFFFFFFF
    waves.s[M0] &= 3
    waves.s[SCC] &= 1
    return waves


@pytest.mark.parametrize("tries", [1, pytest.param(12, marks=pytest.mark.exhaustive)])
def test_waves_give_the_same_results_together_as_alone(arch, tries):
    """Operands broadcast over waves and lanes in many shapes, and waves that run together need not be neighbours."""
    choose = random.Random(tries)
    lines = llvm_mc(arch, (varied(text, choose) for text in one_of_each(arch) * tries))
    start = random_waves(np.random.default_rng(0), load_model().arch(arch).wave_size)
    together, alone, refused = make_waves(4, start.lanes), make_waves(4, start.lanes), []
    for text in lines:
        mode = choose.choice((0x3F0, 0x3F0, 0x000, 0x8003F0, 0x3F3))
        try:
            for waves, groups in ((together, [[0, 1, 3], [2]]), (alone, [[0], [1], [2], [3]])):
                waves.v[:], waves.s[:], waves.s[MODE] = start.v, start.s, mode
                for group in groups:
                    waves.select(np.array(group))
                    execute(decode, text, waves, arch)
        except Refusal:
            refused.append(text)
            continue
        assert np.array_equal(together.v, alone.v) and np.array_equal(together.s, alone.s), text
    assert len(refused) < 0.05 * len(lines), refused


@pytest.mark.parametrize("stride", [4, pytest.param(1, marks=pytest.mark.exhaustive)])
def test_many_waves_give_the_same_results_as_few(arch, stride):
    """Many lanes take other ways through NumPy, and scalars on which waves agree take none."""
    choose = random.Random(stride)
    lines = llvm_mc(arch, (varied(text, choose) for text in one_of_each(arch) if choose.randrange(stride) == 0))
    start = random_waves(np.random.default_rng(1), load_model().arch(arch).wave_size)
    start.s[:MODE:3] = start.s[:MODE:3, :1]
    # Which of two NaNs passes on its payload is left open, and -2 is one as a float.
    start.v[:80] &= 0xFBFFFBFF
    start.s[:EXEC] &= 0xFBFFFBFF
    lines = [text for text in lines if " -2" not in text]
    few, many = make_waves(4, start.lanes), make_waves(72, start.lanes)
    for text in lines:
        mode = choose.choice((0x3F0, 0x000))
        with suppress(Refusal):
            for waves in (few, many):
                waves.v[:80], waves.s[:] = (
                    np.tile(file, (1, waves.total // 4, 1)[: file.ndim]) for file in (start.v[:80], start.s)
                )
                waves.s[MODE] = mode
                execute(decode, text, waves, arch)
            assert np.array_equal(few.v[:80], many.v[:80, -4:]) and np.array_equal(few.s, many.s[:, -4:]), text
