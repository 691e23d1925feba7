import os
import shutil

import pytest

from opusgen.harness.signatures import Signatures
from tests.support.kernels import ARCHS, CLANGS
from tests.support.paths import ROOT

pytest_plugins = ["pytester"]

# Many tests expect the emulator's checks. `OPUSGEN_BACKEND=gpu pytest ...` overrides this.
os.environ.setdefault("OPUSGEN_BACKEND", "emulator")


@pytest.fixture(params=ARCHS)
def arch(request):
    """Each first-class arch."""
    return request.param


@pytest.fixture(params=CLANGS, ids="clang{}".format)
def cxx(request):
    """Each supported clang++ that is installed."""
    return CLANGS[request.param] or pytest.skip(f"clang {request.param} is not installed")


@pytest.fixture
def hipcc(tmp_path, monkeypatch):
    """A real hipcc. Debian's insists on the name clang-15, so clang 22 is lent that name."""
    if not shutil.which("hipcc") or not CLANGS[22]:
        pytest.skip("needs hipcc and clang 22")
    folder = tmp_path / "compilers"
    folder.mkdir()
    for name in ("clang", "clang++", "clang-15", "clang++-15"):
        (folder / name).symlink_to(CLANGS[22])
    monkeypatch.setenv("HIP_CLANG_PATH", str(folder))
    monkeypatch.delenv("OPUSGEN_CXX", raising=False)


@pytest.fixture
def tables(tmp_path):
    """A copy of specs/ to edit."""
    return shutil.copytree(ROOT / "specs", tmp_path / "specs")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Tests of instructions and headers pass bit patterns in any type that is handy, so types go unchecked there."""
    with pytest.MonkeyPatch.context() as patch:
        if any(item.path.is_relative_to(ROOT / "tests" / folder) for folder in ("cxx", "emulator")):
            patch.setattr(Signatures, "check", lambda *_: None)
        return (yield)


def pytest_configure(config):
    config.addinivalue_line("markers", "kernel_file(name): the file in benchmarks/kernels that a test runs")
