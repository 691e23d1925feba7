"""async_load gives the same LDS on every arch, at every width, for both ways of naming the destination."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opusgen.harness import KernelFault
from tests.support.kernels import build_kernels
from tests.support.targets import Target, on_every_target

STALE = 0xEE
WIDTHS = [("u8_t", 1, 1), ("fp16_t", 1, 2), ("u8_t", 3, 3), ("float", 1, 4), ("float", 2, 8), ("float", 3, 12)]
WIDTHS += [("bf16_t", 8, 16), ("float", 8, 32)]

# The barrier has no fence, so the wait for loads alone must cover the copy. A second wave reads the result.
FRAME = """
constexpr int W = get_warp_size(), LDS = 2304;
template <typename Copy> __device__ void through_lds(u32_t* out, Copy copy) {
    __shared__ __align__(16) u32_t lds[LDS / 4];
    const int t = thread_id_x();
    for (int i = t; i < LDS / 4; i += 2 * W) lds[i] = 0xEEEEEEEE;
    sync_threads();
    if (t < W) copy(reinterpret_cast<u8_t*>(lds), t);
    s_waitcnt_vmcnt(0_I);
    sync_threads_unfenced();
    for (int i = t - W; i >= 0 && i < LDS / 4; i += W) out[i] = lds[i];
}
#define COPY(name, T, ...) KERNEL name(const T* in, u32_t* out, unsigned bytes, int n) { \\
    through_lds(out, [&](u8_t* lds, int lane) { [[maybe_unused]] auto g = make_gmem(in, bytes); __VA_ARGS__; }); }
constexpr auto rows = [](int lane) {
    return make_layout_packed(make_tuple(2_I, number<W>{}, 1_I), make_tuple(_, lane, _));
};
"""
SOURCE = FRAME + "".join(
    f"COPY(width_{size}, {t}, g.async_load<{vec}>(lds + n * lane * {size}, (W - 1 - lane) * {vec}))\n"
    for t, vec, size in WIDTHS
)
SOURCE += """
COPY(pairs, fp32x2_t, g.async_load(lds, rows(lane), rows(n * lane)))
COPY(predicated, float, g.async_load_if([&](auto row, auto) { return (lane + row) % 3 != 0; },
                                        lds, rows(lane), rows(n * lane), 0, 64_I))
COPY(unbounded, float, make_gmem(in).async_load<4>(lds, lane * 4, n, 16_I))
"""
BROKEN = f"""{FRAME}
COPY(spread, float, g.async_load(lds + n * lane, lane))
COPY(late_start, float, if (lane >= n) g.async_load(lds, lane))
"""
DATA = np.random.default_rng(0).integers(1, STALE, 4096, np.uint8)


def lds_after(module, name, target, size, n):
    out = np.zeros(2304, np.uint8)
    module.kernel(name).launch(1, 2 * target.lanes, [DATA[: size or None].copy(), out, np.uint32(size), np.int32(n)])
    return out


def assert_lds_holds(lds, expected, at=0):
    wanted = np.full_like(lds, STALE)
    wanted[at : at + expected.size] = expected.ravel()
    assert_array_equal(lds, wanted)


@on_every_target
@pytest.mark.parametrize("own_place", [0, 1])
def test_lanes_land_packed_and_read_zeros_past_the_end(target, own_place):
    for _, _, size in WIDTHS:
        bound = 20 * size + (4 if size % 4 == 0 else 0)  # where it can, the buffer ends within a lane's bytes
        source = np.where(np.arange(target.lanes * size) < bound, DATA[: target.lanes * size], 0)
        lds = lds_after(target.build(SOURCE), f"width_{size}", target, bound, own_place)
        assert_lds_holds(lds, source.reshape(-1, size)[::-1])


@on_every_target
@pytest.mark.parametrize("own_place", [0, 1])
def test_layouts_predicates_and_the_immediate_offset(target, own_place):
    module, lanes = target.build(SOURCE), target.lanes
    assert_lds_holds(lds_after(module, "pairs", target, 4096, own_place), DATA[: 16 * lanes])
    passes = (np.arange(lanes) + np.arange(2)[:, None]) % 3 != 0
    expected = DATA[64 : 64 + 8 * lanes].reshape(2, lanes, 4) * passes[..., None]
    assert_lds_holds(lds_after(module, "predicated", target, 4096, own_place), expected, at=64)
    start = 16 + 16 * own_place
    assert_lds_holds(lds_after(module, "unbounded", target, 0, 4 * own_place), DATA[start : start + 16 * lanes], at=16)


@pytest.mark.parametrize("target", [Target("gfx942", 64), Target("gfx1201", 32), Target("gfx1250", 32)], ids=str)
def test_the_checked_build_traps_on_a_broken_contract(target):
    module = target.build(BROKEN, "-DOPUS_CHECKED=1")
    for name, kept, broken in [("spread", 4, 8), ("late_start", 0, 1)]:
        assert_lds_holds(lds_after(module, name, target, 4096, kept), DATA[: 4 * target.lanes])
        with pytest.raises(KernelFault, match="trap"):
            lds_after(module, name, target, 4096, broken)


def test_gfx1250_issues_one_load_whatever_the_bounds():
    source = """KERNEL k(const float* in, unsigned n) {
        __shared__ float lds[64];
        make_gmem(in, n).async_load(lds, lane_id());
    }"""
    assembly = build_kernels(source, "gfx1250").kernel("k").assembly
    assert assembly.count("global_load_async_to_lds") == 1
    assert "s_cbranch" not in assembly
