"""What the `opusgen` process does before and around a command."""

import subprocess
import sys

import pytest

from opusgen import __version__
from tests.support.paths import ROOT

INTERRUPT_AT_IMPORT = """
import runpy, signal, sys
module = sys.argv.pop(1)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, args: event == "import" and args[0] == module and signal.raise_signal(signal.SIGINT))
runpy.run_module("opusgen", run_name="__main__")
"""


def python(*words):
    return subprocess.run([sys.executable, *words], cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize("module", ["click", "opusgen.errors", "msgspec"])
def test_ctrl_c_during_start_up_prints_no_traceback(module):
    result = python("-c", INTERRUPT_AT_IMPORT, module, "list")
    assert (result.returncode, result.stdout, result.stderr.strip()) == (1, "", "Aborted!")


def test_the_version_needs_no_installation():
    assert python("-m", "opusgen", "--version").stdout == f"opusgen, version {__version__}\n"
