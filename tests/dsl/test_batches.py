"""Arguments of three and four dimensions, indexed as NumPy does."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opusgen import dsl
from opusgen.dsl import Batch, Matrix, Tensor, i32
from opusgen.errors import OpusgenError
from tests.dsl.support import run

WHOLE = np.arange(1, 1 + 3 * 5 * 4 * 24, dtype=np.float16).reshape(3, 5, 4, 24)
VIEWS = {
    "dense": WHOLE,
    "heads first": WHOLE.transpose(0, 2, 1, 3),
    "batch third": WHOLE.transpose(1, 2, 0, 3),
    "cut": WHOLE[1:, ::2, 1:, 3:20],
    "one head for all": np.broadcast_to(WHOLE[:, :, :1], WHOLE.shape),
    "single": WHOLE[:1, :1, :1],
    "empty": WHOLE[:, :0],
}


@dsl.kernel
def pick(x: Tensor[dsl.fp16], along: Tensor[dsl.fp16], across: Tensor[dsl.fp16], shape: Matrix[i32]):
    i, j = dsl.block_id(0), dsl.block_id(1)
    dsl.store(along[i][j], dsl.load(x[i, j, :, :], (8, 32)))
    dsl.store(across[i, :, j], dsl.load(x[i, :, j], (8, 32)))
    for axis, size in enumerate([*x.shape, *x[0].shape, *x[0][:, 0].T.shape]):
        shape[0, axis] = size


@pytest.mark.parametrize("view", VIEWS)
def test_any_view_of_four_dimensions(view):
    x, shape = VIEWS[view], np.zeros(9, np.int32)
    along, across = np.ones((2, 6, 6, 6, 32), np.float16)
    run(pick, x, along.transpose(1, 0, 2, 3), across, shape, grid=(6, 6))
    padded = np.pad(x, [(0, full - size) for full, size in zip(along.shape, x.shape, strict=True)])
    assert_array_equal(along.transpose(1, 0, 2, 3), padded)
    assert_array_equal(across, padded)
    assert not x.size or tuple(shape) == (*x.shape, *x.shape[1:], x.shape[3], x.shape[1])


def test_packed_elements_across_a_batch():
    @dsl.kernel
    def kernel(x: Batch[dsl.fp4], out: Matrix[dsl.fp4]):
        dsl.store(out, dsl.load(x[:, 2], (4, 16)))

    x, out = np.arange(96, dtype=np.uint8).reshape(4, 3, 8), np.zeros((4, 8), np.uint8)
    run(kernel, x, out)
    assert_array_equal(out, x[:, 2])


def test_wrong_ranks_and_indices_are_refused():
    with pytest.raises(OpusgenError, match="is a Tensor, so it has 4 dimensions, not 3"):
        run(pick, WHOLE[0], WHOLE, WHOLE, np.zeros(9, np.int32))
    for place in np.s_[:, 0], np.s_[0, 1:], np.s_[0, 0, 0], np.s_[0, :, :, 0], np.s_[-1], np.s_[0, :2, 0], ():

        @dsl.kernel
        def kernel(x: Tensor[i32], *, place=place):
            x[place]

        with pytest.raises(dsl.KernelError):
            kernel.emit("gfx942")
