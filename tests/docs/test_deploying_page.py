"""Follows deploying.md: its listings are saved, its commands are run, and its Makefile builds the program."""

import os
import runpy
import shlex
import subprocess
import sys

import pytest

from opusgen.harness.runtime.library import build_library
from tests.support.cli import write
from tests.support.kernels import hip_compiler, needs_rocm
from tests.support.manual import run, save
from tests.support.pages import examples
from tests.support.paths import ROOT


@pytest.fixture
def folder(tmp_path):
    for block in examples("deploying.md"):
        save(block, tmp_path)
    return tmp_path


@needs_rocm
def test_the_cxx_project(folder, monkeypatch):
    emit, execute = examples("deploying.md", "console")
    assert run(emit, folder) == [0]
    programs = {
        "opusgen": f'{shlex.quote(sys.executable)} -m opusgen "$@"',
        "hipcc": f'{shlex.join(hip_compiler())} -x hip "$@" -x none {shlex.quote(str(build_library()))}',
    }
    for name, command in programs.items():
        write(folder / "bin" / name, f"#!/bin/sh\nexec {command}\n").chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)
        patch.setenv("PYTHONPATH", str(ROOT))
        subprocess.run(["make", "-f", "program.mk"], cwd=folder, check=True)
    assert run(execute, folder) == [0]


def test_the_torch_example(folder, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.syspath_prepend(folder)
    runpy.run_path(str(folder / "in_torch.py"))
