"""Runs kernels of the kernel language."""

from tests.support.host import STRICT


def run(kernel, *arguments, arch="gfx942", grid=1, **options):
    """Builds with every warning as an error, and launches."""
    return kernel.build(arch, flags=STRICT).launch(grid, arguments, **options)
