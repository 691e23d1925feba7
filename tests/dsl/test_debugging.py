"""What a kernel prints, and what a failed assertion reports."""

import linecache

import numpy as np
import pytest

from opusgen import dsl
from opusgen.dsl import Matrix, fp32, i32
from opusgen.harness import KernelFault
from tests.cxx.tile.support import archs, wave_size
from tests.dsl.support import run

AWKWARD = 'x "; \\ é ??/ {} %0 | $1 @ // \n.byte 1'


def table(array):
    return ["".join(f"{value:13.5e}" for value in row) for row in np.asarray(array, float)]


@archs("gfx942")
def test_tiles_are_printed(arch, capsys):
    @dsl.kernel
    def kernel(x: Matrix[fp32], *, waves=2):
        tile, lds = dsl.load(x, (2, 4)), dsl.shared(dsl.fp16, 2, 4)
        with dsl.if_(dsl.block_id(1) == 10):
            dsl.print(AWKWARD, tile, tile.max(axis=1) > 0)
            dsl.store(lds, dsl.row_index((2, 4)) * 4 + dsl.column_index((2, 4)))
            dsl.print("lds", lds, lds.T.part(2, 2, 1, 0))
            dsl.store(lds, tile)
            with dsl.if_(dsl.wave_id() == 1):
                dsl.print("own", dsl.fill(dsl.spread(1, 1, waves=1), -(2**63)))

    x = np.array([[0, -1.5, 9.999999, 1e-30], [-np.inf, np.nan, -3e38, -0.1]], np.float32)
    run(kernel, x, arch=arch, grid=(1, 11))
    who, counted = ", in workgroup (0, 10, 0)", np.arange(8).reshape(2, 4)
    lines = [f"{AWKWARD}{who}:", *table(x), f"{AWKWARD}{who}:", f"{1:13}", f"{0:13}"]
    lines += [f"lds{who}:", *table(counted), f"lds{who}:", *table(counted.T[2:])]
    lines += [f"own{who}, wave 1:", f"{-(2**63):21}"]
    assert capsys.readouterr().out == "\n".join(lines) + "\n"


@archs("gfx1201")
def test_each_thread_prints_its_number(arch, capsys):
    @dsl.kernel
    def kernel(*, waves=2):
        dsl.print("wave", dsl.wave_id())
        dsl.print("thread", dsl.thread_id() - dsl.block_id())
        with dsl.if_(dsl.thread_id() == 3):
            dsl.print("half", (dsl.block_id() / 2).to(dsl.bf16))
            dsl.print("here")

    run(kernel, arch=arch, grid=2)
    lanes, lines = wave_size(arch), []
    for block in 0, 1:
        who = f", in workgroup ({block}, 0, 0), thread"
        lines += [f"wave{who}s {wave * lanes} to {wave * lanes + lanes - 1}:{wave:13}" for wave in (0, 1)]
        lines += [f"thread{who} {thread}:{thread - block:13}" for thread in range(2 * lanes)]
        lines += [f"half{who} 3:{block / 2:13.5e}", f"here{who} 3"]
    assert sorted(capsys.readouterr().out.splitlines()) == sorted(lines)


def test_a_long_printout_is_cut_between_entries(capsys):
    @dsl.kernel
    def kernel():
        dsl.print("i" * 400, dsl.thread_id())

    run(kernel, grid=48)
    *lines, last = capsys.readouterr().out.splitlines()
    assert len(lines) > 2000
    assert all(line.split()[-2] == f"{line.split()[-1]}:" for line in lines)
    assert "cut short" in last


@archs("gfx1100")
def test_a_failed_assertion_names_its_line_and_thread(arch):
    @dsl.kernel
    def kernel(x: Matrix[fp32], n: i32, *, waves=2):
        dsl.assert_(n != 1, AWKWARD)  # first
        dsl.assert_(n != 2, AWKWARD)  # second
        dsl.assert_((n != 3) | (dsl.thread_id() != 5) | (dsl.block_id() != 1))  # third
        dsl.assert_(dsl.load(x, (32, 64)) >= 0, "no negative input")  # fourth

    x = np.zeros((32, 64), np.float32)
    run(kernel, x, 0, arch=arch, grid=2)
    expected = {"first": AWKWARD, "second": AWKWARD, "third": "does not hold", "fourth": "no negative input"}
    for n, (mark, message) in enumerate(expected.items(), 1):
        x[17, 35] = -(mark == "fourth")
        with pytest.raises(KernelFault) as caught:
            run(kernel, x, n, arch=arch, grid=2, check=n != 2)
        fault = caught.value
        assert fault.kind == "assertion"
        assert message in fault.problem
        assert linecache.getline(*fault.source).rstrip().endswith(mark)
        assert mark != "third" or (fault.workgroup, fault.wave, fault.lane) == ((1, 0, 0), 0, 5)
