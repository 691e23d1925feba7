"""Stands in front of a compiler in a build."""

import os
import re
import sys
from collections.abc import Sequence

from opusgen.errors import OpusgenError

_MAY_BE_HIP = re.compile(r"hipcc|^(?:-x)?hip$|\.(?:hip|cu)$|^(?:@|--config|--offload)")


def launch(command: Sequence[str]) -> None:
    """Do what the command does, and exit as it exits."""
    try:
        if any(map(_MAY_BE_HIP.search, command)):
            from opusgen.precompile.driver import run_precompiled  # which plain C++ need not wait for

            if outcome := run_precompiled(command, sparing=True):
                sys.stdout.buffer.write(os.fsencode(outcome.stdout))
                sys.stderr.write(outcome.stderr)
                sys.exit(outcome.status)
        os.execvp(command[0], list(command))
    except OpusgenError as error:
        sys.exit(str(error))
    except (OSError, ValueError) as error:
        sys.exit(f"cannot run {command[0]}: {getattr(error, 'strerror', error)}")
