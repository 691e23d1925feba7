"""The examples in docs/kernel-language.md and docs/api-tile.md work as shown."""

import re
import runpy

import numpy as np
from numpy.testing import assert_allclose

from opusgen import dsl
from opusgen.harness import build_source
from tests.cxx.tile.support import archs, matrix, wave_size
from tests.support.cli import refusal
from tests.support.host import STRICT
from tests.support.pages import examples
from tests.support.paths import ROOT

PAGE = "kernel-language.md"


def test_the_python_runs_and_prints_the_hip_that_is_shown(tmp_path, capsys):
    (tmp_path / "page.py").write_text("\n\n".join(block.text for block in examples(PAGE, "python")))
    runpy.run_path(str(tmp_path / "page.py"))
    (hip,), (_, printed) = examples(PAGE, "cpp"), examples(PAGE, "text")
    assert capsys.readouterr().out == f"{hip.text}\n{printed.text}"


def test_the_error_is_as_shown(monkeypatch):
    monkeypatch.chdir(ROOT)
    command, error = examples(PAGE, "text")[0].text.split("\n", 1)
    assert refusal(command.removeprefix("$ opusgen")).split() == error.split()


def test_the_page_names_all_that_a_kernel_calls():
    classes = {"BuiltKernel", "Kernel", "Layout", "NumberType", "Shared", "SharedArray", "Value", "Variable"}
    names = [name for name in set(dsl.__all__) - classes if not isinstance(getattr(dsl, name), dsl.NumberType)]
    page = "".join((ROOT / "docs" / name).read_text() for name in (PAGE, "tile-products.md", "tile-pipelines.md"))
    assert [name for name in names if not re.search(rf"[`.]{name}\b", page)] == []


@archs("gfx950")
def test_the_cxx_runs(arch):
    (example,) = examples("api-tile.md")
    a, b = (np.random.default_rng(rows).normal(size=(rows, 40)).astype(np.float16) for rows in (100, 50))
    out = np.zeros((100, 50), np.float32)
    kernel = build_source(example.text, arch, flags=STRICT).kernel("scores")
    kernel.launch(2, 4 * wave_size(arch), [matrix(a), matrix(b), matrix(out)])
    e = np.exp(a.astype(float) @ b.astype(float).T)
    assert_allclose(out, e / e.sum(axis=1, keepdims=True), rtol=1e-4)
