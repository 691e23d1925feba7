import numpy as np
import pytest

from opusgen.harness import build
from tests.support.host import STRICT
from tests.support.paths import ROOT
from tests.support.targets import TARGETS

QUICK = ("gfx942w64", "gfx1201w32")


@pytest.mark.parametrize("whole_waves", [0, 1])
@pytest.mark.parametrize(
    "target", [t if str(t) in QUICK else pytest.param(t, marks=pytest.mark.exhaustive) for t in TARGETS], ids=str
)
def test_the_ported_gemm_agrees_with_numpy(target, whole_waves):
    m, n, k = 128, 192, 96
    random = np.random.default_rng(0)
    a, b = (random.standard_normal(shape).astype(np.float16) for shape in [(m, k), (k, n)])
    c = np.full((m, n), np.nan, np.float32)
    flags = [f"-DOPUS_PTX_WHOLE_WAVES={whole_waves}", *STRICT]
    kernel = build(ROOT / "examples" / "cuda_gemm.hip", target.arch, wave_size=target.lanes, flags=flags).kernel("gemm")
    result = kernel.launch((n // 64, m // 64), 128, [a, b, c, np.int32(n), np.int32(k)], statistics=True)
    np.testing.assert_allclose(c, a.astype(np.float64) @ b.astype(np.float64), rtol=0, atol=1e-4)
    assert kernel.scratch_bytes == 0 and not result.statistics.bank_conflicts
