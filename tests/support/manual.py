"""Runs opusgen as a process, and the manual's examples with it."""

import os
import re
import shlex
import subprocess
import sys

from tests.support.kernels import CLANGS
from tests.support.pages import examples
from tests.support.paths import ROOT


def _python(words, folder, tables=None):
    settings = os.environ | {"PYTHONPATH": str(ROOT)} | ({"OPUSGEN_TABLES": str(tables)} if tables else {})
    return subprocess.run(
        [sys.executable, *words], cwd=folder, env=settings, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )


def opusgen(line, folder, tables=None):
    """`tables` stand in for the built-in ones."""
    words = [CLANGS[int(word[8:])] if word.startswith("clang++-") else word for word in shlex.split(line)]
    return _python(["-m", "opusgen", *words], folder, tables)


def save(block, folder):
    """Save a listing under the name in its first line, or apply a diff of one hunk."""
    if block.language == "diff":
        source, target, *lines = block.text.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
        text = (folder / source.split()[1]).read_text()
        assert text.count(old) == 1, block.text
        (folder / target.split()[1]).write_text(text.replace(old, new))
    elif named := re.match(r"(?:#|//) (\S+\.\w+)\n", block.text):
        (folder / named[1]).write_text(block.text)


def follow(page, heading, folder, tables=None):
    """Save each listing of a section, or of the whole page, and run each `$` line. Returns their exit codes.

    What the page shows below a command must be in its output, in that order; `...` stands for any text.
    """
    codes = []
    for block in examples(page, heading=heading):
        save(block, folder)
        codes += run(block, folder, tables)
    return codes


def run(block, folder, tables=None):
    """`follow`, for the `$` lines of one block."""
    codes = []
    for line, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", block.text.replace("\\\n", ""), re.MULTILINE):
        command, _, output_file = line.partition(" > ")
        program, _, rest = command.partition(" ")
        if program == "cat":
            printed = (folder / rest).read_text()
        else:
            result = _python(rest.split(), folder) if program == "python" else opusgen(rest, folder, tables)
            printed = result.stdout
            codes.append(result.returncode)
        if output_file:
            (folder / output_file).write_text(printed)
        remaining = " ".join(printed.split())
        for piece in filter(None, (" ".join(part.split()) for part in re.split(r"\.\.\.|\n", shown))):
            assert piece in remaining, f"{line}\nlacks {piece!r} in\n{printed}"
            remaining = remaining.partition(piece)[2]
    return codes
