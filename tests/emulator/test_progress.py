"""A long launch tells a terminal how far it has come, and leaves no trace."""

import io
import itertools

import numpy as np
import pytest

from opusgen.emulator.run import progress
from opusgen.harness import KernelFault
from tests.support.emulated import module


class Terminal(io.StringIO):
    def isatty(self):
        return True

    def last_line(self):
        line = ""
        for text in self.getvalue().split("\r"):
            line = text + line[len(text) :]
        return line


@pytest.fixture
def spin(monkeypatch):
    def spin(stderr, workgroups, rounds, seconds_for_each_look=3, **options):
        monkeypatch.setattr(progress, "monotonic", itertools.count(0, seconds_for_each_look).__next__)
        monkeypatch.setattr("sys.stderr", stderr)
        args = [np.zeros(256 * workgroups, np.int32), np.int32(rounds)]
        module("crowds", "gfx908").kernel("spin").launch(workgroups, 256, args, **options)

    return spin


def test_a_large_grid_counts_its_workgroups(spin):
    spin(terminal := Terminal(), 768, 1)
    assert "emulating 256 of 768 workgroups in 3 s, about 6 s left: spin" in terminal.getvalue()
    assert not terminal.last_line().strip() and "\n" not in terminal.getvalue()


def test_a_long_loop_counts_its_instructions_and_the_line_goes_before_a_fault(spin):
    with pytest.raises(KernelFault, match="max_steps"):
        spin(terminal := Terminal(), 1, 100_000, max_steps=10_000)
    assert "instructions in one wave: spin" in terminal.getvalue()
    assert not terminal.last_line().strip()


def test_a_short_launch_and_a_file_get_nothing(spin):
    spin(terminal := Terminal(), 768, 1, seconds_for_each_look=0.1)
    spin(file := io.StringIO(), 768, 1)
    assert terminal.getvalue() == file.getvalue() == ""
