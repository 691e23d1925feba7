"""The emulator against what AMD's chips were seen to do. tests/data/README.md has the sources and the format."""

import itertools
import json
import re

import numpy as np
import pytest

from opusgen.emulator import matrix
from opusgen.emulator.alu.formats import FLOATS
from opusgen.emulator.registers import SCC
from opusgen.harness import build_source
from tests.emulator.alu.machine import DEFAULT_MODE, Machine
from tests.support.paths import ROOT
from tests.support.waves import execute, make_waves


def captures(*names):
    files = (ROOT / f"tests/data/hardware/{name}.json" for name in names)
    return [case for file in files for case in json.loads(file.read_text())["cases"]]


def agrees(ours, case, expected):
    mask, kind = int(case.get("mask", "ffffffff"), 16), FLOATS[case.get("float", "f32")]
    pair = int(ours) & mask, int(expected, 16) & mask
    both_nan = all(bits % (1 << kind.bits - 1) > kind.infinity for bits in pair)
    return both_nan or abs(pair[0] - pair[1]) <= case.get("ulp", 0)


@pytest.mark.parametrize("name", ["rocjitsu_valu", "rocjitsu_dot2", "mesa_errata"])
def test_the_alu_gives_what_was_captured(name):
    missed = []
    for case in captures(name):
        inputs = {f"{file}{n}": 0 for file in "vs" for n in range(8)} | {r: int(x, 16) for r, x in case["in"].items()}
        machine = Machine(case["arch"], mode=int(case.get("mode", f"{DEFAULT_MODE:x}"), 16), vcc_lo=0, **inputs)
        machine.run(";".join(case["asm"]))
        for register, expected in case["out"].items():
            ours = np.ravel(machine.waves.s[SCC] if register == "scc" else machine[register])[0]
            if not agrees(ours, case, expected):
                missed.append((case, f"{ours:x}"))
    assert not missed


def first_output(case, *, exact):
    dot, waves, text = case["dot"], make_waves(1, case["wave"]), case["asm"][0]
    waves.exact = exact
    d, a, b, _ = (int(first) for first in re.findall(r"v\[(\d+):", text))
    waves.v[d : d + 32] = int(dot["c"], 16)
    for first, values in (a, dot["a"]), (b, dot["b"]):
        words = np.array([int(x, 16) for x in values], np.uint16).view(np.uint32)
        by_lane = np.repeat(words.reshape(case["wave"] // dot["spread"], -1), dot["spread"], axis=0)
        waves.v[first : first + by_lane.shape[1], 0] = by_lane.T
    execute(matrix.decode, text, waves, case["arch"])
    return waves.v[d, 0, 0]


@pytest.mark.parametrize("name", ["rocjitsu_mfma_gfx942", "rocjitsu_wmma_gfx1201"])
def test_exact_mode_gives_what_was_captured_and_the_fast_product_does_not(name):
    def missed(exact):
        return [case for case in captures(name) if not agrees(first_output(case, exact=exact), case, case["dot"]["d"])]

    assert not missed(exact=True)
    assert missed(exact=False)


PAIR = """extern "C" __attribute__((global)) void pair(const int* trials) {
    const int* trial = trials + 3 * __builtin_amdgcn_workgroup_id_x();
    const int lane = __builtin_amdgcn_workitem_id_x();
    if (lane == trial[0] || lane == trial[1])
        asm volatile("%s\\n s_waitcnt lgkmcnt(0)" :: "v"(lane == trial[1] ? trial[2] : 0) : "v4", "v5", "v6", "v7");
}"""


@pytest.mark.parametrize("case", captures("hipkittens_lds"), ids=lambda case: case["id"])
def test_two_lanes_conflict_in_lds_just_where_they_were_measured_to(case):
    kernel = build_source(PAIR % case["asm"][1].replace("v0", "%0"), case["arch"]).kernel("pair")
    phase = {lane: number for number, lanes in enumerate(case["phases"]) for lane in lanes}
    trials = {(i, j, 1024): phase[i] == phase[j] for i, j in itertools.combinations(range(64), 2)}
    trials |= {(0, 1, apart): apart % (4 * case["banks"]) == 0 for apart in range(16, 513, 16)}
    for conflicts in False, True:
        chosen = np.array([trial for trial in trials if trials[trial] == conflicts], np.int32)
        result = kernel.launch(len(chosen), 64, [chosen], dynamic_lds=2048, check=False, statistics=True)
        assert sum(result.statistics.bank_conflicts.values()) == len(chosen) * conflicts
