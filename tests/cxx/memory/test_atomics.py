"""atomic_add gives the same sums whether the arch has the instruction or loops."""

import ml_dtypes
import numpy as np
from numpy.testing import assert_array_equal

from tests.support.kernels import build_kernels

TYPES = {
    "float": np.float32,
    "double": np.float64,
    "int": np.int32,
    "u32_t": np.uint32,
    "i64_t": np.int64,
    "fp16_t": np.float16,
    "bf16_t": ml_dtypes.bfloat16,
}
SOURCE = "".join(
    f"""KERNEL add_{t}({t}* sums, const vector_t<{t}, 4>* addends, vector_t<{t}, 4>* old) {{
        const int t = thread_id_x();
        old[t] = make_gmem(sums, 12 * sizeof({t})).atomic_add<4, 4>(addends[t], t % 3 * 4);
    }}"""
    for t in TYPES
)
SOURCE += """KERNEL add_tile(float* sums) {
    const auto u = make_layout(make_tuple(2_I, 2_I), make_tuple(4_I, 1_I), make_tuple(_, _));
    make_gmem(sums).atomic_add<2>(fp32x4_t{1, 2, 3, 4}, u);
}"""


def test_sums_and_old_values(arch, cxx):
    module = build_kernels(SOURCE, arch, cxx=cxx)
    for name, dtype in TYPES.items():
        sums, old = np.full((4, 4), 5, dtype), np.full((12, 4), 99, dtype)
        module.kernel(f"add_{name}").launch(1, 12, [sums, np.tile(np.arange(1, 5).astype(dtype), (12, 1)), old])
        added = 5 + 4 * np.arange(1, 5)
        assert_array_equal(sums.astype(float), [[5] * 4, added, added, [5] * 4], name)
        assert_array_equal(np.sort(old[0::3, 1].astype(float)), [5, 7, 9, 11], name)

    sums = np.zeros(6, np.float32)
    module.kernel("add_tile").launch(1, 8, [sums])
    assert_array_equal(sums, [8, 16, 0, 0, 24, 32])

    # Three quarters of a unit in the last place rounds up, and a NaN in memory ends the loop.
    sums = np.array([0] * 4 + [1, 1, np.nan, 1] + [0] * 4, ml_dtypes.bfloat16)
    addend = np.full(4, 0.005859375, ml_dtypes.bfloat16)
    module.kernel("add_bf16_t").launch(1, 1, [sums, addend, np.zeros_like(addend)])
    assert_array_equal(sums[4:8].astype(float), [1.0078125, 1.0078125, np.nan, 1.0078125])
