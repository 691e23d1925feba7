"""printf, assert and abort in kernels, under each of clang's lowerings."""

import json
import random

import numpy as np
import pytest

from opusgen.harness import KernelFault, UnsupportedInstruction, build
from opusgen.harness.rocm import find_rocm
from opusgen.harness.toolchain import find_toolchain
from tests.support.emulated import KERNELS, line_marked, module
from tests.support.kernels import ARCHS, build_kernels, needs_rocm

HOSTCALL, BUFFERED, NO_ROCM = ("-DWITH_HIP",), ("-DWITH_HIP", "-mprintf-kind=buffered"), ("-nogpuinc",)
QUICK = [("gfx942", HOSTCALL), ("gfx1201", BUFFERED), ("gfx1100", NO_ROCM), ("gfx908", (*NO_ROCM, "-O0"))]
EVERY = [
    (arch, (*flags, level)) for arch in ARCHS for flags in (HOSTCALL, BUFFERED, NO_ROCM) for level in ("-O0", "-O2")
]


def case(arch, flags, *marks):
    return pytest.param((arch, flags), id=arch + "".join(flags), marks=[*marks, *[needs_rocm] * (HOSTCALL[0] in flags)])


@pytest.fixture(params=[*(case(*one) for one in QUICK), *(case(*one, pytest.mark.exhaustive) for one in EVERY)])
def kernel(request):
    arch, flags = request.param
    libraries = BUFFERED[1] in flags and find_rocm(find_toolchain(arch), []).libraries
    if libraries and b"__printf_alloc" not in (libraries / "ockl.bc").read_bytes():
        pytest.skip("these device libraries are older than the buffered printf")
    cxx = find_toolchain(arch).clang if NO_ROCM[0] in flags else None  # a hipcc would bring its own ROCm
    return build(KERNELS / "printing.hip", arch, flags=flags, cxx=cxx).kernel


def test_formats_are_those_of_c(kernel, capsys):
    text = np.frombuffer(b"a text of more than fifty-six bytes, which takes two requests, and 5%d\0", np.uint8)
    kernel("formats").launch(1, 1, [text, np.int32(-3), np.float32(1 / 3)])
    assert capsys.readouterr().out.splitlines() == [
        "-3|4294967293|fd|-3|010|+0042|-3298534883328|8|x|100%",
        "0.333| -1.23e+03|1e-05|0x1.8p-1|2.2   |inf|3.",
        f"{text[:-1].tobytes().decode()}|     a t|7  |0.33|0x1230||café",
    ]


def test_output_goes_by_workgroup_barrier_wave_call_and_lane(kernel, capsys):
    kernel("ordered").launch(3, 128)
    assert capsys.readouterr().out == "".join(f"a{g}.0 a{g}.1 b{g}.0 a{g}.64 a{g}.65 b{g}.64 c{g}\n" for g in range(3))


def test_a_failed_assertion_names_its_line_and_expression(kernel, capsys):
    kernel("asserts").launch(1, 128, [np.int32(128)])
    with pytest.raises(KernelFault, match=r"asserts\(int\).*`THREAD < limit' failed") as caught:
        kernel("asserts").launch(1, 128, [np.int32(70)])
    fault = caught.value
    assert (fault.kind, fault.source.line) == ("assertion", line_marked("printing", "assertion"))
    assert fault.wave * kernel("asserts").wave_size + fault.lane == 70
    assert capsys.readouterr() == ("before\nbefore\n", "")


def test_abort_is_a_trap_at_its_line(kernel):
    with pytest.raises(KernelFault, match=r"^trap") as caught:
        kernel("asserts").launch(1, 64, [np.int32(1000)])
    assert caught.value.source.line == line_marked("printing", "abort")


def test_printing_hides_no_race(kernel, capsys):
    with pytest.raises(KernelFault, match=r"^global-race"):
        kernel("prints_and_races").launch(2, 64, [np.zeros(1, np.int32)])
    assert capsys.readouterr().out == "0\n1\n"


@needs_rocm
@pytest.mark.parametrize("size", [16, 1 << 20])
def test_malloc_is_refused_by_name(size):
    with pytest.raises(UnsupportedInstruction, match=r"malloc.*printing\.hip"):
        module("printing", "gfx942", flags=HOSTCALL).kernel("allocates").launch(1, 1, [None, np.uint32(size)])


def test_random_formats_agree_with_pythons(capsys):
    choose, lines, expected = random.Random(0), [], ""
    for _ in range(60):
        letter = choose.choice("dxefgs")
        value = {
            "d": choose.randint(-(10**9), 10**9),
            "x": choose.getrandbits(31),
            "s": "abcdefghij"[: choose.randrange(11)],
        }
        argument = value.get(letter, choose.gauss(0, 1) * 10 ** choose.randint(-8, 8))
        flag = choose.choice(("", "-") if letter in "xs" else ("", "-", "+", " ", "0"))
        precision = "" if letter in "dx" else choose.choice(("", ".0", ".3", ".12"))
        form = f"[%{flag}{choose.choice(('', 1, 9, 20))}{precision}{letter}]"
        lines.append(f'printf("{form}", {json.dumps(argument)});')
        expected += form % argument
    build_kernels(f"KERNEL k() {{ {' '.join(lines)} }}", "gfx942").kernel("k").launch(1, 1)
    assert capsys.readouterr().out == expected
