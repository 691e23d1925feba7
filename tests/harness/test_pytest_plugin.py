import os
import re

import pytest

from tests.support.kernels import ARCHS
from tests.support.paths import ROOT

USER_TESTS = """
import numpy as np, pytest

def test_runs(opus_build, opus_arch):
    out = np.zeros(1, np.int32)
    opus_build("k.hip").kernel("k").launch(1, 1, [out])
    assert out[0] == (64 if opus_arch.startswith("gfx9") else 32)

@pytest.mark.opus_needs("mfma_scale")
def test_by_feature(opus_arch): pass

@pytest.mark.opus_archs("gfx90a", "gfx1030")
def test_by_name(opus_arch): pass
"""


@pytest.fixture
def run(pytester, monkeypatch):
    pytester.makepyfile(**{"kernels/test_user": USER_TESTS})
    (pytester.path / "kernels/k.hip").write_text("__global__ void k(int* p) { *p = __builtin_amdgcn_wavefrontsize(); }")
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return lambda *words: pytester.runpytest_subprocess("-p", "opusgen.pytest_plugin", "--strict-markers", *words)


def test_default_archs_and_markers(run):
    collected = re.findall(r"::test_(\w+)\[(.*)\]", run("--collect-only", "-q").stdout.str())
    expected = [
        *(("runs", arch) for arch in ARCHS),
        ("by_feature", "gfx950"),
        ("by_name", "gfx90a"),
        ("by_name", "gfx1030"),
    ]
    assert collected == expected


def test_chosen_archs_run(run, pytester):
    pytester.makeini("[pytest]\nopus_archs = gfx908")
    run("--opus-arch=gfx90a,gfx1100").assert_outcomes(passed=3, skipped=1)


def test_unknown_names_are_errors(run, pytester):
    assert "did you mean 'gfx950'" in run("--opus-arch=gfx9500").stderr.str()
    pytester.makepyfile(test_typo=USER_TESTS.replace("mfma_scale", "mfma_scael"))
    assert "did you mean 'mfma_scale'" in run("test_typo.py").stdout.str()
