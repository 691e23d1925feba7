"""The emulator's own test kernels, and the targets on which they run."""

from functools import cache

import pytest

from opusgen.harness import build
from tests.support.kernels import ARCHS
from tests.support.paths import ROOT

KERNELS = ROOT / "tests" / "emulator" / "kernels"
TARGETS = [(arch, None) for arch in ARCHS] + [("gfx1100", 64), ("gfx1201", 64)]

each_target = pytest.mark.parametrize("target", TARGETS, ids=lambda target: target[0] + "-wave64" * bool(target[1]))


@cache
def module(name, arch, wave_size=None, flags=()):
    return build(KERNELS / f"{name}.hip", arch, wave_size=wave_size, flags=list(flags))


def line_marked(name, marker):
    lines = (KERNELS / f"{name}.hip").read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if line.endswith(f"// {marker}")]
    return number
