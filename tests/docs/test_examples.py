"""Every code block of the manual works, or is listed here with the test that runs it.

Examples run in a copy of project/. A page's C++ fragments take the places of the `// example` lines in
contexts/PAGE.hip, in order.
"""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from opusgen.model import load_model
from tests.support.cli import write
from tests.support.host import DEFAULT_CXX
from tests.support.kernels import build_kernels
from tests.support.manual import follow
from tests.support.pages import PAGES, TUTORIAL, blocks
from tests.support.paths import ROOT

HERE = Path(__file__).parent

# By page, or by page and section: the tests that check more about an example than that it works.
RUN_ELSEWHERE = {
    **{page.name: "tests/docs/test_tutorial.py" for page in TUTORIAL},
    "README.md#update-a-table": "tests/docs/test_readme.py",
    "api-tile.md": "tests/dsl/test_docs.py",
    "kernel-language.md": "tests/dsl/test_docs.py",
    "deploying.md": "tests/docs/test_deploying_page.py",
    "comparing.md#two-archs": "tests/compare/test_diff.py",
    "updating.md#an-arch-in-one-row": "tests/probe/test_updates.py",
    "updating.md#clang-23s-new-targets": "tests/probe/test_updates.py",
    "updating.md#clang-23s-changed-builtins": "tests/probe/test_updates.py",
    "integrating.md#python": "tests/integration/test_installed.py",
    "integrating.md#shell-completion": "tests/integration/test_installed.py",
}
ILLUSTRATIONS = "text"
LANGUAGES = ("cpp", "python", "yaml", "sh", "console", "cmake", "make")

ALL_BLOCKS = [block for page in PAGES for block in blocks(page)]
BLOCKS = [block for block in ALL_BLOCKS if not {block.page, str(block)} & RUN_ELSEWHERE.keys()]


def each_block(language):
    return pytest.mark.parametrize("block", [block for block in BLOCKS if block.language == language], ids=str)


def each_page(language):
    pages = {}
    for block in BLOCKS:
        if block.language == language:
            pages.setdefault(block.page, []).append(block.text)
    return pytest.mark.parametrize(("page", "texts"), pages.items(), ids=list(pages))


def shell(script):
    return subprocess.run(["bash", "-ec", script], text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def succeed(script):
    done = shell(script)
    assert done.returncode == 0, f"{script}\n{done.stdout}"
    return done.stdout


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working folder, with the files that examples name, and with this checkout's `opusgen` on PATH."""
    folder = shutil.copytree(HERE / "project", tmp_path / "project")
    (folder / "examples").symlink_to(ROOT / "examples")
    for name in "ab":
        np.save(folder / name, np.ones((256, 64), np.float16))
    write(tmp_path / "bin/opusgen", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m opusgen "$@"\n').chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.chdir(folder)
    return folder


def test_no_block_is_passed_over():
    assert [str(block) for block in BLOCKS if block.language not in (*LANGUAGES, ILLUSTRATIONS)] == []
    for place, file in RUN_ELSEWHERE.items():
        block = next(block for block in ALL_BLOCKS if place in (block.page, str(block)))
        test = (ROOT / file).read_text()
        assert block.page in test and (place == block.page or block.heading in test), place


@each_page("cpp")
def test_cxx_compiles(page, texts):
    context = (HERE / "contexts" / page).with_suffix(".hip").read_text()
    around = re.split(r"^ *// example\n", context, flags=re.MULTILINE)
    source = "".join(before + text for before, text in zip(around, [*texts, ""], strict=True))
    for arch in re.match(r"// archs: (.*)", context)[1].split():
        assert build_kernels(source, arch, flags=["-Wall", "-Werror"]).kernels


@each_page("python")
def test_python_runs(page, texts, project):
    script = write(project / "example.py", "\n\n".join(texts))
    if "\ndef test_" in script.read_text():
        plugin = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTEST_PLUGINS=opusgen.pytest_plugin"
        assert "1 passed" in succeed(f"{plugin} {shlex.quote(sys.executable)} -m pytest --opus-arch gfx950 example.py")
    else:
        runpy.run_path(str(script))


@each_block("yaml")
def test_yaml_loads_as_an_overlay(block, tmp_path):
    text = block.text if "format: 1\n" in block.text else f"format: 1\n{block.text}"
    load_model([write(tmp_path / "example.yaml", text)])


@each_block("sh")
def test_commands_succeed(block, project):
    for line in block.text.replace("\\\n", "").splitlines():
        command = line.partition("  #")[0]
        if command.startswith("make "):
            succeed(f"{command} --dry-run -C {shlex.quote(str(ROOT))}")
            continue
        assert command.startswith("opusgen "), f"nothing runs {command}"
        if command.startswith("opusgen test"):
            command = re.sub(r" -k \S+", "", command) + " -j 1 -k memory/raw_buffer_load_b32"
            command += "" if "--arch" in command or "--backend" in command else " --arch gfx942"
        if "origin/main" in command:
            commit = "git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -m tables"
            shutil.copytree(ROOT / "specs", project / "specs")
            succeed(f"git init; git add specs; {commit}; git update-ref refs/remotes/origin/main HEAD")
        if "--backend gpu" in command:
            done = shell(command)
            assert done.returncode == 0 or "found no GPU" in done.stdout, done.stdout
        else:
            succeed(command)


@each_block("console")
def test_commands_print_what_is_shown(block, project):
    assert set(follow(block.page, block.heading, project)) == {0}


@pytest.mark.skipif(not shutil.which("cmake"), reason="CMake is not installed")
@each_block("cmake")
def test_cmake_makes_the_headers(block, project, monkeypatch):
    monkeypatch.setenv("CXX", DEFAULT_CXX)
    write(project / "example.cmake", block.text)
    succeed('cmake -B build -Dopusgen_DIR="$(opusgen cmake-dir)"; cmake --build build')
    assert list(project.glob("build/**/opus/opus.hpp"))


@each_block("make")
def test_make_finds_the_headers(block, project):
    write(project / "Makefile", block.text)
    include = re.search(r" -I(\S+)", succeed("make --dry-run"))[1]
    assert Path(include, "opus/opus.hpp").is_file()
