"""Runs opusgen as a process, and the manual's examples with it."""

import os
import re
import shlex
import subprocess
import sys

from tests.support.kernels import CLANGS
from tests.support.pages import examples
from tests.support.paths import ROOT


def opusgen(line, folder, tables=None):
    """`tables` stand in for the built-in ones."""
    words = [CLANGS[int(word[8:])] if word.startswith("clang++-") else word for word in shlex.split(line)]
    settings = os.environ | {"PYTHONPATH": str(ROOT)} | ({"OPUSGEN_TABLES": str(tables)} if tables else {})
    command = [sys.executable, "-m", "opusgen", *words]
    return subprocess.run(
        command, cwd=folder, env=settings, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )


def follow(page, heading, folder, tables=None):
    """Save each YAML block under the name in its first line, and run each `$` line. Returns their exit codes.

    What the page shows below a command must be in its output, in that order; `...` stands for any text.
    """
    codes = []
    for _, _, language, text in examples(page, heading=heading):
        if language == "yaml":
            (folder / text.split()[1]).write_text(text)
            continue
        for line, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", text, re.MULTILINE):
            program, _, rest = line.partition(" ")
            if program == "cat":
                printed = (folder / rest).read_text()
            else:
                result = opusgen(rest, folder, tables)
                printed = result.stdout
                codes.append(result.returncode)
            remaining = " ".join(printed.split())
            for piece in filter(None, (" ".join(part.split()) for part in re.split(r"\.\.\.|\n", shown))):
                assert piece in remaining, f"{line}\nlacks {piece!r} in\n{printed}"
                remaining = remaining.partition(piece)[2]
    return codes
