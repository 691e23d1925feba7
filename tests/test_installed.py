"""Installed outside the checkout, opusgen finds its own tables, templates and C++."""

import os
import subprocess
import sys

import pytest

from tests.support.paths import ROOT


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(_folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_build_and_the_harness_work(package, tmp_path):
    site = tmp_path / "site"
    offline = ("--no-deps", "--no-build-isolation", "--no-index")
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, package(tmp_path))
    elsewhere = {
        "cwd": tmp_path,
        "env": os.environ | {"PYTHONPATH": str(site), "OPUSGEN_CACHE": str(tmp_path / "cache")},
    }

    locate = "from opusgen.spec.tables import builtin_folder; print(builtin_folder())"
    assert run(sys.executable, "-c", locate, **elsewhere).startswith(str(site))
    run(site / "bin" / "opusgen", "build", "--arch", "gfx950", **elsewhere)
    built = {path.name for path in (tmp_path / "generated" / "gfx950" / "opus").iterdir()}
    assert built >= {"opus.hpp", "hip_minimal.hpp"}
    assert "Agrees with NumPy" in run(sys.executable, ROOT / "examples" / "demo.py", **elsewhere)
