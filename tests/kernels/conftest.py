import re

import ml_dtypes
import numpy as np
import pytest

from opusgen.harness import build
from tests.support.kernels import REFERENCE
from tests.support.paths import ROOT, needs_shared

KERNELS = ROOT / "benchmarks" / "kernels"


def pytest_generate_tests(metafunc):
    """A test marked with a kernel file gets it as `module`, for each arch that it lists and for both headers."""
    if marker := metafunc.definition.get_closest_marker("kernel_file"):
        source = KERNELS / marker.args[0]
        archs = re.match(r"// arch: (.*)", source.read_text())[1].split()
        builds = [pytest.param((source, arch, None), id=f"{arch}-ours") for arch in archs]
        for arch in archs:  # the reference is slow to compile, so an ordinary run takes it for one arch only
            marks = [needs_shared] if arch == archs[0] else [needs_shared, pytest.mark.exhaustive]
            builds.append(pytest.param((source, arch, REFERENCE), id=f"{arch}-reference", marks=marks))
        metafunc.parametrize("module", builds, indirect=True)


@pytest.fixture
def module(request):
    source, arch, include = request.param
    return build(source, arch, include=include, flags=[] if include else ["-DNO_TDM_SHIM"])


@pytest.fixture
def on_reference(request):
    return request.node.callspec.params["module"][2] is not None


@pytest.fixture
def fp8(module):
    return ml_dtypes.float8_e4m3fnuz if module.arch == "gfx942" else ml_dtypes.float8_e4m3fn


@pytest.fixture
def to_bf16(module, on_reference):
    """The default cast of vectors of some length. A known fault of the reference: it truncates short ones on gfx942."""

    def cast(values, length):
        if on_reference and module.arch == "gfx942" and length <= 16:
            return (values.view(np.uint32) >> 16).astype(np.uint16).view(ml_dtypes.bfloat16)
        return values.astype(ml_dtypes.bfloat16)

    return cast


@pytest.fixture
def rng():
    return np.random.default_rng(7)
