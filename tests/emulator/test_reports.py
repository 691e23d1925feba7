"""Statistics, refusals, and the faults that are alike on every arch."""

import tracemalloc

import numpy as np
import pytest

from opusgen.harness import KernelFault, UnsupportedInstruction
from tests.support.emulated import line_marked, module


def launch(name, arguments, arch="gfx950", grid=1, **options):
    return module("reports", arch).kernel(name).launch(grid, 64, arguments, **options)


def strided(arch, stride, **options):
    return launch("strided", [np.zeros(192, np.int32), np.zeros(192, np.int32), np.int32(stride)], arch, 3, **options)


def test_instructions_and_bytes_are_counted():
    assert strided("gfx950", 1).statistics is None
    statistics = strided("gfx950", 1, statistics=True).statistics
    listed = module("reports", "gfx950").kernel("strided").instructions
    assert statistics.instructions_by_address == {instruction.address: 3 for instruction in listed}
    assert sum(statistics.instructions.values()) == sum(statistics.instructions_by_line.values()) == 3 * len(listed)
    assert [statistics.instructions[kind] for kind in ("vmem", "lds", "barrier")] == [6, 6, 3]
    for what in ("global_read", "global_written", "lds_read", "lds_written"):
        assert statistics.bytes_moved[what] == 192 * 4


# Extra cycles of one wave: 32 banks serve it in two halves. Of gfx950's 64, a store sees 32.
@pytest.mark.parametrize(
    ("arch", "stride", "extra"),
    [("gfx908", 1, 0), ("gfx908", 2, 2), ("gfx908", 32, 62), ("gfx908", 33, 0), ("gfx950", 32, 62), ("gfx950", 64, 62)],
)
def test_bank_conflicts_by_source_line(arch, stride, extra):
    conflicts = strided(arch, stride, statistics=True).statistics.bank_conflicts
    expected = {line_marked("reports", "strided_store"): 3 * extra} if extra else {}
    assert {source.line: cycles for source, cycles in conflicts.items()} == expected


def test_an_unknown_opcode_is_named_once_a_wave_reaches_it():
    out = np.zeros(64, np.int32)
    launch("unknown_opcode", [out, np.int32(0)])
    assert out.all()
    line = line_marked("reports", "unknown_opcode")
    with pytest.raises(UnsupportedInstruction, match=rf"opcode s_sendmsghalt.*gfx950.*reports.hip:{line}"):
        launch("unknown_opcode", [out, np.int32(1)])


def test_an_unknown_modifier_is_named():
    with pytest.raises(UnsupportedInstruction, match="modifier 'gds'"):
        launch("unknown_modifier", [None], "gfx908")


def test_what_nobody_wrote_is_not_a_number():
    out = np.zeros(128, np.float32)
    launch("unwritten", [out], check=False)
    assert np.isnan(out).all()


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("write_one", [None], "out-of-bounds: address 0x0, which is in no argument or allocation"),
        ("write_one", [np.zeros(0, np.int32)], "out-of-bounds: .* which has 0 bytes"),
        ("write_one", [np.frombuffer(bytes(4), np.int32)], "read-only"),
        ("endless", [np.zeros(64, np.int32)], "runaway-loop: .* nothing that its branches depend on"),
        ("wild_call", [None], "invalid-jump: .* 0x0"),
        ("private_overflow", [np.zeros(64, np.int32), np.int32(100)], "out-of-bounds: scratch address"),
        ("misaligned", [np.zeros(8, np.uint8)], "misaligned-atomic"),
    ],
)
def test_fault(name, arguments, words):
    with pytest.raises(KernelFault, match=words):
        launch(name, arguments, max_steps=50_000)


@pytest.mark.parametrize(
    ("name", "result"), [("counts_in_memory", 64 * 1501), ("counts_in_lds", 2000), ("waits_for_the_clock", 1)]
)
def test_a_loop_that_memory_or_time_steers_is_no_runaway(name, result):
    out = np.zeros(1, np.int32)
    launch(name, [out])
    assert out[0] == result


def test_a_scalar_load_that_the_compiler_widened_is_no_fault():
    out = np.zeros(64, np.int32)
    launch("three_uniform_words", [np.array([2, 3, 4], np.int32), out])
    np.testing.assert_array_equal(out, 2 * np.arange(64) + 12)


def test_memory_does_not_grow_with_the_grid():
    def peak(workgroups):
        data = np.zeros(workgroups * 64, np.int32)
        tracemalloc.start()
        launch("strided", [data, data, np.int32(1)], grid=workgroups)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(10240) < 1.1 * peak(1024)
