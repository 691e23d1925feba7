"""`opusgen test` itself, on a made-up table whose cases fail at each stage."""

from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner

from opusgen.cli import main
from opusgen.conformance.case import Case
from tests.support.kernels import CLANGS

STORE = "KERNEL(int* out) { *out = 7; }"


def expect_stored(value, length=1):
    def check(kernel):
        out = np.zeros(length, np.int32)
        kernel.launch(1, 1, [out])
        np.testing.assert_array_equal(out, [value])

    return check


def made_up_cases(model, arch, clang_version):
    good = {"source": STORE, "expect": ("global_store",), "check": expect_stored(7)}
    changes = {
        "good": {},
        "good_in_software": {"expect": ()},
        "bad_source": {"source": 'static_assert(false, "<&> \\x1b");'},
        "bad_instruction": {"expect": ("global_store", "v_mfma")},
        "bad_result": {"check": expect_stored(8)},
        "bad_access": {"check": expect_stored(7, length=0)},
        "bad_check": {"check": lambda kernel: None},
        "too_new": {"source": "not even C++", "skip": "needs clang 99"},
    }
    return [Case(name=name, **good | change) for name, change in changes.items()]


@pytest.fixture
def made_up_table(monkeypatch):
    monkeypatch.setattr("opusgen.conformance.suite.TABLES", {"made_up": made_up_cases})


def opusgen_test(*words):
    return CliRunner().invoke(main, ["test", *map(str, words)], catch_exceptions=False)


def test_each_stage_is_reported_and_one_bad_row_spoils_no_other(made_up_table, tmp_path):
    result = opusgen_test("--arch", "gfx942", "-j1", "--junit", tmp_path / "new" / "report.xml")
    rows = [" ".join(line.replace("gfx942/made_up/", "").split()) for line in result.stdout.splitlines()]
    assert rows[:8] == [
        "passed good compiled, instruction found, ran on emulator",
        "passed good_in_software compiled, no instruction expected, ran on emulator",
        "FAILED bad_source did not compile",
        "FAILED bad_instruction compiled, instruction missing, ran on emulator",
        "FAILED bad_result compiled, instruction found, ran on emulator",
        "FAILED bad_access compiled, instruction found, did not run",
        "FAILED bad_check compiled, instruction found, did not run",
        "skipped too_new needs clang 99",
    ]
    assert (rows[-1], result.exit_code) == ("2 passed, 5 failed, 1 skipped", 1)

    (suite,) = ElementTree.parse(tmp_path / "new" / "report.xml").getroot()
    assert suite.attrib == {"name": "gfx942", "tests": "8", "failures": "5", "skipped": "1"}
    assert "<&>" in suite.find("testcase[@name='bad_source']/failure").text


def test_keywords_choose_rows(made_up_table):
    result = opusgen_test("--arch", "gfx942,gfx1100", "-j1", "-k", "GOOD", "-k", "gfx942/made_up/too_new")
    assert (result.stdout.splitlines()[-1], result.exit_code) == ("4 passed, 0 failed, 1 skipped", 0)
    nothing = opusgen_test("--arch", "gfx942", "-k", "absent")
    assert (nothing.exit_code, nothing.stderr) == (1, "no row's ARCH/TABLE/NAME contains 'absent'\n")


def test_forced_gpu_that_is_absent_passes_nothing(made_up_table):
    result = opusgen_test("--arch", "gfx900", "-k", "good", "--backend", "gpu")
    assert "cannot run on a gfx900 GPU" in result.stdout
    assert result.stdout.endswith("0 passed, 2 failed, 0 skipped\n")


@pytest.mark.skipif(not CLANGS[19], reason="needs clang 19")
def test_archs_that_the_compiler_lacks_are_left_out_unless_named(made_up_table):
    words = ["-j1", "-k", "gfx942/made_up/good", "--cxx", CLANGS[19]]
    result = opusgen_test(*words)
    assert (result.exit_code, result.stderr.partition(":")[0]) == (0, "not testing gfx950, gfx1250")
    assert "no compiler for gfx950" in opusgen_test(*words, "--arch", "gfx950").stderr


def test_parallel_jobs_report_what_one_job_does():
    words = ["--arch", "gfx942,gfx1201", "-k", "memory/raw_buffer_load"]
    alone, parallel = opusgen_test(*words, "-j1"), opusgen_test(*words, "-j2")
    assert (parallel.exit_code, parallel.stdout) == (0, alone.stdout)
