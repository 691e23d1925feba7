"""Going on after a fault, waivers, and a fault's registers."""

import linecache

import numpy as np
import pytest

from opusgen import dsl
from opusgen.errors import OpusgenError
from opusgen.harness import KernelFault
from tests.support.cli import refusal, run
from tests.support.emulated import KERNELS, line_marked, module

GRID, BLOCK, WAVES = 3, 128, 6


def at(marker):
    return line_marked("several_bugs", marker)


def launch(name="several", arch="gfx942", flags=(), out=None, **options):
    arrays = [np.arange(BLOCK - 1, dtype=np.int32), np.arange(BLOCK - 2, dtype=np.int32)]
    out = np.zeros(GRID * BLOCK + 1, np.int32) if out is None else out
    kernel = module("several_bugs", arch, flags=flags).kernel(name)
    return kernel.launch(GRID, BLOCK, [*arrays, out, np.int32(5)], **options)


def listed(faults):
    return sorted((fault.kind, fault.source.line, fault.count) for fault in faults)


def test_a_default_launch_stops_at_the_first():
    with pytest.raises(KernelFault, match=r"^out-of-bounds") as caught:
        launch()
    assert caught.value.earlier == ()


def test_each_distinct_fault_is_listed_once_with_its_count():
    out = np.zeros(GRID * BLOCK + 1, np.int32)
    faults = launch(out=out, keep_going=True).faults
    assert [fault for fault in listed(faults) if fault[0] != "global-race"] == [
        ("lds-race", at("race"), WAVES),
        ("missing-wait", at("early"), 5 * WAVES),
        ("out-of-bounds", at("two_arrays"), GRID),
        ("out-of-bounds", at("two_arrays"), GRID),
    ]
    assert [fault.source.line for fault in faults if fault.kind == "global-race"] == [at("shared_output")]
    sums = [2 * thread for thread in range(BLOCK - 2)] + [BLOCK - 2, 0]  # what lies outside reads as zero
    assert out[:BLOCK].tolist() == [value + 5 for value in reversed(sums)]


@pytest.mark.parametrize(
    ("waiver", "kinds"),
    [
        ("lds-race", {"lds-race"}),
        (f"several_bugs.hip:{at('two_arrays')}", {"out-of-bounds"}),
        (f" missing-wait@kernels/several_bugs.hip:{at('early')} ", {"missing-wait"}),
        (f"lds-race@several_bugs.hip:{at('early')}", set()),
        (f"several_bugs.hip:{at('racing_write')}", set()),
    ],
)
def test_a_waiver_hides_nothing_else(waiver, kinds):
    result, every = launch(keep_going=True, waive=[waiver]), launch(keep_going=True).faults
    assert {fault.kind for fault in result.waived} == kinds
    assert listed(result.faults + result.waived) == listed(every)


def test_a_launch_stops_at_the_first_fault_that_is_not_waived():
    with pytest.raises(KernelFault, match=r"^lds-race"):
        launch(waive=["out-of-bounds"])
    assert launch(waive=["out-of-bounds", "lds-race", "missing-wait", "global-race"]).faults == ()


def test_two_faults_of_one_lds_read_are_told_apart():
    faults = launch("race_beside_missing_wait", keep_going=True).faults
    assert listed(faults) == [("lds-race", at("both"), WAVES), ("missing-wait", at("both"), WAVES)]


@pytest.mark.parametrize(
    ("waive", "words"),
    [
        (["missing-wiat"], "did you mean 'missing-wait'"),
        (["lds_race@several_bugs.hip:9"], "did you mean 'lds-race'"),
        (["severl_bugs.hip:9"], "did you mean 'several_bugs.hip'"),
        (["bugs.hip:9"], "unknown source file"),
        (["several_bugs.hip:1"], "made no code; the nearest"),
        (["several_bugs.hip"], "write KIND, FILE:LINE"),
        ([""], "unknown kind"),
        (["trap"], "no launch can go on"),
        ("lds-race", "must be a list"),
    ],
)
def test_a_misspelt_waiver_is_an_error(waive, words):
    with pytest.raises(OpusgenError, match=words) as caught:
        launch(waive=waive)
    assert not isinstance(caught.value, KernelFault)


def test_a_fault_that_ends_the_launch_lists_those_before_it():
    with pytest.raises(KernelFault, match=r"(?s)^out-of-bounds.*met 3 times\ntrap") as caught:
        launch("strays_then_traps", keep_going=True)
    assert (caught.value.kind, [fault.kind for fault in caught.value.earlier]) == ("trap", ["out-of-bounds"])


def test_registers_are_the_lanes_before_the_instruction():
    with pytest.raises(KernelFault) as caught:
        launch("loads_over_its_address")
    fault = caught.value
    assert (fault.lane, fault.registers["v10"], fault.registers["v11"]) == (7, 0xBAD0 + 4 * 7, 0)
    assert "v10 0000baec" in fault.describe(registers=True)
    assert "v10 0000baec" not in str(fault)


def test_a_fault_in_a_library_function_names_the_users_call():
    faults = launch("strays_in_opus", flags=("-O0", "-fno-inline"), keep_going=True).faults
    assert [fault.source.line for fault in faults] == [at("first_call"), at("second_call")]


def test_opusgen_run_lists_every_fault_and_saves_the_results(tmp_path):
    arrays = "zeros:int32:127 zeros:int32:126 zeros:int32:385 int32:5"
    line = (
        f"run {KERNELS}/several_bugs.hip --arch gfx942 --kernel several --grid 3 --block 128 --out {tmp_path} {arrays}"
    )
    first = refusal(line, "--registers")
    assert first.count("out-of-bounds") == 1 and "exec_lo ffffffff" in first and not any(tmp_path.iterdir())
    result = run(line, "--keep-going", "--waive", "lds-race")
    assert result.exit_code == 1 and any(tmp_path.iterdir())
    assert "met 30 times" in result.stderr and "waived: lds-race at" in result.stderr
    assert result.stderr.endswith("4 distinct faults\n")
    assert "did you mean 'lds-race'" in refusal(line, "--waive", "lds-rac")


def test_a_python_kernel_lists_and_waives_by_its_own_lines():
    @dsl.kernel
    def racy(x: dsl.Matrix[dsl.fp32], *, waves=2):
        lds = dsl.shared(dsl.fp32, 32, 32, arrangement="padded", piece=0)
        dsl.store(lds, dsl.load(x, dsl.spread(32, 32, run=4)))
        dsl.store(x, dsl.load(lds.T, dsl.spread(32, 32, run=1)))

    x = np.zeros((32, 32), np.float32)
    (line,) = {fault.source for fault in racy.launch(1, [x], arch="gfx90a", keep_going=True).faults}
    assert "lds.T" in linecache.getline(*line)
    waived = racy.launch(1, [x], arch="gfx90a", waive=[f"test_every_fault.py:{line.line}"]).waived
    assert {fault.source for fault in waived} == {line}
