"""Random expression kernels give, bit for bit, what the same source gives on the host."""

import ctypes
import subprocess
from functools import cache

import numpy as np
import pytest

from opusgen.harness import build_source
from opusgen.harness.toolchain import find_toolchain
from tests.emulator.alu.random_programs import ROWS, ROWS_PER_GROUP, Program
from tests.support.emulated import TARGETS
from tests.support.kernels import ARCHS, CLANGS, skip_unless_compiler_knows

FLAGS = ["-ffp-contract=off", "-fwrapv", "-fno-strict-aliasing", "-w"]
HOST_FLAGS = [*FLAGS, "-fexcess-precision=16", "-shared", "-fPIC"]
LEVELS = ("-O0", "-O1", "-O2", "-O3")
# By seed: the versions of clang that get the program wrong, and the fault as it shows in their assembly.
MISCOMPILED = {
    101: ((19, 22), "drops a 24-bit mask before v_mad_u64_u32"),
    111: ((22, 23), "adds +0 to a product in v_fma_mixlo_f16"),
    128: ((23,), "crashes: cannot scavenge a register"),
    129: ((22, 23), "takes the sign for an fp16 copysign from an unrelated register"),
    134: ((19,), "takes the upper dword of x | ~zext(y) from a lane mask"),
    135: ((23,), "never sets the upper half of a 16-bit pair"),
}


@pytest.fixture(scope="module")
def on_host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host")
    host_cxx = CLANGS[22] or find_toolchain("gfx950", None).command[0]

    @cache
    def run(seed, statements, held=0):
        program, library = Program(seed, statements, held), folder / f"{seed}_{statements}_{held}.so"
        command = [host_cxx, "-std=c++17", *HOST_FLAGS, "-xc++", "-", "-lm", "-o", library]
        subprocess.run(command, input=program.source, text=True, check=True)
        expected = np.zeros((len(program.statements), ROWS), np.uint64)
        ctypes.CDLL(library).host(program.inputs.ctypes, expected.ctypes)
        return program, expected

    return run


def check(program, expected, arch, level, **options):
    module = build_source(program.source, arch, flags=[level, *FLAGS], **options)
    for name, grid in (("divergent", ROWS // ROWS_PER_GROUP), ("uniform", ROWS)):
        actual = np.zeros_like(expected)
        module.kernel(name).launch(grid, ROWS_PER_GROUP, [program.inputs, actual])
        wrong = [
            f"{name}, row {row}: {actual[at, row]:#x} for {expected[at, row]:#x} in {program.statements[at]}"
            for at, row in np.argwhere(actual != expected)[:1]
        ]
        assert not wrong, wrong[0]
    return module


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("arch", ARCHS)
def test_agrees_with_the_host(on_host, arch, level):
    wave_size = 64 if (arch, 64) in TARGETS and level == "-O2" else None
    program, expected = on_host(LEVELS.index(level), 12 if level == "-O0" else 40)
    check(program, expected, arch, level, wave_size=wave_size)


@pytest.mark.parametrize(
    ("seed", "held"), [(4, 300), *(pytest.param(n, 60 * n, marks=pytest.mark.exhaustive) for n in range(5, 15))]
)
def test_agrees_with_the_host_past_256_vgprs(on_host, seed, held):
    kernel = check(*on_host(seed, 30, held), "gfx1250", "-O2").kernel("divergent")
    assert kernel.vgprs > 256
    assert any(one.mnemonic == "s_setreg_imm32_b32" and one.words[1] >> 12 for one in kernel.instructions)


@pytest.mark.exhaustive
@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(("arch", "wave_size"), TARGETS)
def test_agrees_with_the_host_under_every_compiler(on_host, arch, wave_size, level, cxx):
    skip_unless_compiler_knows(cxx, arch)
    seed = 100 + len(LEVELS) * TARGETS.index((arch, wave_size)) + LEVELS.index(level)
    versions, fault = MISCOMPILED.get(seed, ((), ""))
    if cxx in [CLANGS[version] for version in versions]:
        pytest.xfail(f"clang {fault}")
    program, expected = on_host(seed, 30 if level == "-O0" else 60)
    check(program, expected, arch, level, wave_size=wave_size, cxx=cxx)
