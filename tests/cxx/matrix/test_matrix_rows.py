"""Every row through matrix.hpp: it compiles to its mnemonic, and its result is NumPy's."""

import pytest

from tests.support.kernels import CLANGS, conformance_failures


def test_every_row(arch):
    assert not conformance_failures("matrix", arch)


@pytest.mark.exhaustive
def test_every_row_on_each_compiler(arch, cxx):
    assert not conformance_failures("matrix", arch, cxx=cxx)


@pytest.mark.skipif(not CLANGS[19], reason="needs clang 19")
def test_indices_that_an_old_builtin_would_drop():
    assert not conformance_failures("matrix", "gfx1201", ["swmmac_i32_16x16x64_iu4_w32"], cxx=CLANGS[19])
