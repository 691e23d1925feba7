from itertools import product

import ml_dtypes
import numpy as np
import pytest

from benchmarks.compile_work import KERNELS, archs_of, sizes_of
from opusgen.harness import build
from tests.support.kernels import REFERENCE
from tests.support.paths import needs_shared


def pytest_generate_tests(metafunc):
    """A test marked with a kernel file gets it as `module`, for each of its archs and sizes and both headers."""
    if marker := metafunc.definition.get_closest_marker("kernel_file"):
        source = KERNELS / marker.args[0]
        archs = archs_of(source)
        builds = []
        for arch, (size, flags), include in product(archs, sizes_of(source).items(), (None, REFERENCE)):
            marks = [needs_shared] if include else []
            if flags or (include and arch != archs[0]):  # the reference and the larger sizes are slow to compile
                marks.append(pytest.mark.exhaustive)
            name = "-".join([arch, *size.split(), "reference" if include else "ours"])
            builds.append(pytest.param((source, arch, include, flags), id=name, marks=marks))
        metafunc.parametrize("module", builds, indirect=True)


@pytest.fixture
def module(request):
    source, arch, include, flags = request.param
    return build(source, arch, include=include, flags=flags if include else [*flags, "-DNO_TDM_SHIM"])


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
