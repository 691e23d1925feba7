"""Runs other programs."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from opusgen.errors import OpusgenError

Finished = subprocess.CompletedProcess[str]


def run_program(command: Sequence[str | Path], *, stdin: str = "", env: Mapping[str, str] | None = None) -> Finished:
    """Run a program to its end. `env` adds to this process's environment."""
    environment = {**os.environ, **env} if env else None
    try:
        # LLVM writes its messages a few bytes at a time, and through a pipe each write would wake this process.
        with tempfile.TemporaryFile("w+", errors="replace") as messages:
            result = subprocess.run(
                command, input=stdin, stdout=subprocess.PIPE, stderr=messages, errors="surrogateescape", env=environment
            )
            messages.seek(0)
            result.stderr = messages.read()
            return result
    except (OSError, ValueError) as error:
        raise OpusgenError(f"cannot run {command[0]}: {error}") from None
