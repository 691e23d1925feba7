"""Runs kernels of the kernel language."""

import pytest

from tests.support.host import STRICT


def run(kernel, *arguments, arch="gfx942", grid=1, **options):
    """Builds with every warning as an error, and launches."""
    return kernel.build(arch, flags=STRICT).launch(grid, arguments, **options)


def slow(*values):
    """A case that only the exhaustive run takes."""
    return pytest.param(*values, marks=pytest.mark.exhaustive)
