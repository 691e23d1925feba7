"""Launches through AMD's own Python bindings, judged by the calls that reach the stand-in runtime."""

import sys
from collections import Counter
from pathlib import Path

import pytest
from click.testing import CliRunner

from opusgen.cli import main
from opusgen.harness.runtime.process import Process
from opusgen.harness.runtime.server import Server
from tests.support.paths import ROOT

pytest.importorskip("hip")

LAUNCH = "hipModuleLaunchKernel"


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    """For each stage of framework.py, its calls: each a name, and then whether it is on the script's own stream."""
    calls, output = [], tmp_path_factory.mktemp("framework") / "output"
    answer, find_stream = Server._result, Process.stream
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Server, "_result", lambda self, caller: calls.append([caller.name]) or answer(self, caller))
        patch.setattr(Process, "stream", lambda self, handle: calls[-1].append(handle) or find_stream(self, handle))
        patch.delenv("OPUSGEN_BACKEND")
        patch.setenv("PYTHONPATH", str(ROOT), prepend=":")
        words = [sys.executable, str(Path(__file__).with_name("framework.py")), str(output)]
        result = CliRunner().invoke(main, ["exec", "--arch", "gfx942", "sh", "-c", '"$0" "$1" > "$2"', *words])
    assert result.exit_code == 0, result.output
    stream, *names = output.read_text().splitlines()
    parts = [[]]
    for name, *handles in calls:
        if name == "hipDriverGetVersion":
            parts.append([])
        elif not name.startswith("hipGetDevice"):  # these only ask
            parts[-1].append((name, *(handle == int(stream) for handle in handles)))
    return dict(zip(names, parts[1:], strict=True))


@pytest.mark.parametrize("stage", ["harness", "language"])
def test_tensors_on_the_gpu_need_one_load_and_no_copy_or_wait(stages, stage):
    assert stages[stage] == [("hipModuleLoadData",), ("hipModuleGetFunction",), *[(LAUNCH, True)] * 3]


def test_without_a_stream_the_default_one_is_used(stages):
    assert stages["default stream"] == [(LAUNCH, False)]


def test_only_the_host_s_arrays_are_copied(stages):
    copy = ("hipMemcpyWithStream", True)
    assert stages["mixed"] == [("hipMalloc",), copy, (LAUNCH, True), ("hipStreamSynchronize", True), copy, ("hipFree",)]


def test_the_emulator_borrows_a_gpu_s_tensors_and_a_refusal_runs_nothing(stages):
    assert Counter(name for name, *_ in stages["emulator"]) == {"hipMemcpyWithStream": 2, "hipMemcpy": 1}
    assert stages["refusals"] == []


def test_each_timed_launch_lies_between_two_events_of_its_stream(stages):
    record, launch = ("hipEventRecord", True), (LAUNCH, True)
    assert stages["time"] == [
        *[("hipEventCreate",)] * 6,
        launch,
        *[record, launch, record] * 3,
        ("hipEventSynchronize",),
        *[("hipEventElapsedTime",)] * 3,
        *[("hipEventDestroy",)] * 6,
    ]
