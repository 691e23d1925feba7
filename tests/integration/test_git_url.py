"""Installed from a git URL, opusgen finds its own tables, templates and C++."""

import os
import subprocess
import sys

import pytest

from tests.support.paths import ROOT


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_build_and_the_harness_work(tmp_path):
    site = tmp_path / "site"
    settings = os.environ | {"PYTHONPATH": str(site), "OPUSGEN_CACHE": str(tmp_path / "cache")}

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    offline = ("--no-deps", "--no-build-isolation", "--no-index")
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, f"git+{ROOT.as_uri()}")
    locate = "from opusgen.spec.tables import builtin_folder; print(builtin_folder())"
    assert run(sys.executable, "-c", locate).startswith(str(site))
    run(site / "bin" / "opusgen", "build", "--arch", "gfx950")
    assert (tmp_path / "generated" / "gfx950" / "opus" / "opus.hpp").is_file()
    assert "Agrees with NumPy" in run(sys.executable, ROOT / "examples" / "demo.py")
