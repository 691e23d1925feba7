"""Targets, as an arch and a wave size, for tests whose results depend on the number of lanes."""

import functools
from typing import NamedTuple

import pytest

from opusgen.model import load_model
from tests.support.kernels import ARCHS, build_kernels


class Target(NamedTuple):
    arch: str
    lanes: int

    def __str__(self):
        return f"{self.arch}w{self.lanes}"

    def build(self, body, *flags, cxx=None):
        """`body` may use opus/wave.hpp."""
        return _build(self, body, flags, cxx)


@functools.cache
def _build(target, body, flags, cxx):
    source = f"#include <opus/wave.hpp>\n{body}"
    return build_kernels(source, target.arch, wave_size=target.lanes, flags=list(flags), cxx=cxx)


_MODEL = load_model()
FIRST_CLASS_TARGETS = [Target(name, lanes) for name in ARCHS for lanes in _MODEL.arch(name).wave_sizes]
# gfx1030 alone has no instruction that crosses the halves of a wave of 64.
TARGETS = [*FIRST_CLASS_TARGETS, Target("gfx1030", 64)]
on_every_target = pytest.mark.parametrize("target", TARGETS, ids=str)
