"""The operands of a product come from LDS without bank conflicts, whatever the length of a row."""

import numpy as np
from numpy.testing import assert_array_equal

from tests.cxx.tile.support import MATRIX_ARCHS, archs, build, matrix, wave_size

ROWS = 32
KERNEL = """
template <int K, int Side> __global__ __launch_bounds__(64) void operands(G<const fp16_t> a, G<float> c) {
    using product = tiles::product<fp16_t, fp16_t, float, 32, 32, K, 1, 1, 0, Side>;
    __shared__ tiles::shared<fp16_t, 32, K> lds;
    tiles::land(tiles::fetch<1>(lds, a));
    sync_threads();
    tiles::tile<float, typename product::c> sum{};
    product::mma(sum, tiles::load<typename product::a>(lds), tiles::load<typename product::b>(lds.transposed()));
    tiles::store(c, sum);
}
"""


@archs("gfx942", "gfx950", "gfx1100", among=("gfx908", *MATRIX_ARCHS))
def test_operands_are_free_of_conflicts(arch):
    shapes = [(k, side) for k in (32, 64, 128) for side in (16, 32) if side == 16 or arch.startswith("gfx9")]
    uses = "".join(
        f"template __global__ void operands<{k}, {side}>(G<const fp16_t>, G<float>);\n" for k, side in shapes
    )
    module, conflicts = build(KERNEL + uses, arch), {}
    for k, side in shapes:
        a, c = np.random.default_rng(k).integers(0, 5, (ROWS, k)), np.zeros((ROWS, ROWS), np.float32)
        kernel = module.kernel(f"operands<{k}, {side}>")
        result = kernel.launch(1, wave_size(arch), [matrix(a.astype(np.float16)), matrix(c)], statistics=True)
        assert_array_equal(c, a @ a.T)
        conflicts[k, side] = sum(result.statistics.bank_conflicts.values())
    assert conflicts == dict.fromkeys(shapes, 0)


TRANSPOSED = """
template <int N, unsigned Options> __global__ __launch_bounds__(64) void transposed(G<const fp16_t> b, G<fp16_t> out) {
    using product = tiles::product<fp16_t, fp16_t, float, 16, N, 32, 1, 1, Options | tiles::row_major_b>;
    __shared__ tiles::shared<fp16_t, 32, N, tiles::conflict_free<32>> lds;
    tiles::land(tiles::fetch<1>(lds, b));
    sync_threads();
    tiles::store(out, tiles::load<typename product::b>(lds));
}
"""


def test_transposing_loads_are_free_of_conflicts():
    forms = [(n, f"transposed<{n}, {chained}u>") for n in (32, 64, 128) for chained in (0, 256)]
    uses = "".join(f"template __global__ void {name}(G<const fp16_t>, G<fp16_t>);\n" for _, name in forms)
    module = build(TRANSPOSED + uses, "gfx950")
    for n, name in forms:
        b, kernel = np.random.default_rng(n).normal(size=(ROWS, n)).astype(np.float16), module.kernel(name)
        result = kernel.launch(1, 64, [matrix(b), matrix(out := np.zeros_like(b))], statistics=True)
        assert_array_equal(out, b)
        assert "ds_read_b64_tr_b16" in kernel.assembly and not result.statistics.bank_conflicts, name
