"""Inputs and uses that the recordings lack, against the PTX manual's definitions."""

import functools
import operator

import ml_dtypes
import numpy as np
import pytest

from opusgen.harness import KernelFault
from tests.cxx.ptx.expected import MMA_TYPES, math_errors, mma_errors
from tests.cxx.ptx.operations import MATH, MMA, OPERATIONS, PRELUDE, build, every_kernel, run, source
from tests.support.host import STRICT, WITHOUT_ROCM, assert_compiles
from tests.support.kernels import PRELUDE as INCLUDES
from tests.support.kernels import assert_refused, mnemonics, skip_unless_compiler_knows
from tests.support.targets import TARGETS, Target, on_every_target

FULL = 0xFFFFFFFF
CDNA3, RDNA4 = Target("gfx942", 64), Target("gfx1201", 32)
on_both_wave_sizes = pytest.mark.parametrize(
    "target", [t if t in (CDNA3, RDNA4) else pytest.param(t, marks=pytest.mark.exhaustive) for t in TARGETS], ids=str
)

USES = """
KERNEL butterfly(float* x) {
    float sum = x[ptx::tid().x];
    _Pragma("unroll") for (int step = 16; step; step /= 2) sum += ptx::shfl_sync_bfly(sum, step, 31, ~0u);
    x[ptx::tid().x] = sum;
}
KERNEL wide_shuffle(double* x) { x[ptx::tid().x] = ptx::shfl_sync_down(x[ptx::tid().x], 3, 0x181f, ~0u); }
KERNEL after_exits(u32* d) {
    const u32 i = ptx::tid().x;
    if (i % 3 == 0) return;
    d[4 * i] = ptx::vote_sync_all(true, ~0u), d[4 * i + 1] = ptx::match_all_sync(1.5f, ~0u);
    d[4 * i + 2] = ptx::match_any_sync(i / 8, ~0u), d[4 * i + 3] = ptx::redux_sync_add(i, ~0u);
}
KERNEL either_branch(u32* d) { d[ptx::tid().x] = ptx::tid().x % 4 ? ptx::activemask() : ptx::activemask(); }
// The warps of a wave take different branches, while both hold values that an mma must not disturb.
KERNEL parted(const u32 (*a)[4], const u32 (*b)[2], float (*c)[4], u32 warps) {
    const u32 i = ptx::tid().x;
    float d[4] = {c[i][0], c[i][1], c[i][2], c[i][3]};
    if (warps >> ptx::warpid() & 1) ptx::mma_sync_m16n8k16_f16(d, a[i], b[i], d);
    else ptx::mma_sync_m16n8k16_bf16(d, a[i], {b[i][0], b[i][1]}, d);
    for (int j = 0; j < 4; ++j) c[i][j] = d[j];
}
KERNEL constant_prmt(u32* x) { x[ptx::tid().x] = ptx::prmt(x[ptx::tid().x], x[ptx::tid().x + 64], 0x6240); }
KERNEL sleep(const u32* t) { ptx::nanosleep(t[ptx::tid().x]); }
KERNEL asserts(const u32* x) { if (x[ptx::tid().x]) ptx::assertfail("x == 0", __FILE__, __LINE__, __func__); }
static_assert(ptx::bfe(0xabcdu, 4, 8) == 0xbc && ptx::bfe(0xabcd, 4, 8) == -0x44 && ptx::bfe(-1L, 64, 1) == -1);
static_assert(ptx::bfi(1, 0ull, 40, 1) == 1ull << 40);
"""


def words(random, *shape):
    return random.integers(0, 2**32, shape, np.uint32)


def mma_operands(name, random, cases, scale=1.0):
    kind = name.split("_")[1]
    if kind == "s8":
        return {"a": words(random, cases, 32, 4), "b": words(random, cases, 32, 2), "c": words(random, cases, 32, 4)}

    def values(registers, dtype, scale):
        count = 4 * registers // np.dtype(dtype).itemsize
        return (random.standard_normal((cases, 32, count)) * scale).astype(dtype).view(np.uint32)

    dtype = MMA_TYPES[kind]
    return {"a": values(4, dtype, scale), "b": values(2, dtype, 64), "c": values(4, np.float32, scale)}


def math_operands(count):
    """Any bits, then values near powers of two at both ends of the range, then moderate ones."""
    random = np.random.default_rng(1)

    def operand():
        exponents = random.choice([0, 1, 2, 24, 30, 31, 32, 126, 127, 128, 252, 253, 254, 255], count)
        edges = (exponents << 23) + random.integers(-3, 4, count) + (random.integers(0, 2, count) << 31)
        moderate = (random.uniform(-160, 160, count) * 2.0 ** random.integers(-16, 1, count)).astype(np.float32)
        return np.concatenate([words(random, count), edges.astype(np.uint32), moderate.view(np.uint32)])

    return {"a": operand(), "b": operand()}


@on_both_wave_sizes
def test_math_over_the_whole_range(target):
    inputs = math_operands(8192)
    for name in MATH:
        bits = run(every_kernel(target), name, inputs, like={"d": inputs["a"]})["d"]
        (wrong,) = np.nonzero(math_errors(name, inputs, bits))
        assert not [f"{inputs['a'][i]:08x} {inputs['b'][i]:08x} {bits[i]:08x}" for i in wrong[:5]], name


@pytest.mark.parametrize("flag", ["-ffast-math", "-fno-hip-fp32-correctly-rounded-divide-sqrt"])
def test_flags_do_not_loosen_rounded_math(flag):
    rounded = {name: MATH[name] for name in ("div_rn", "rcp_rn", "sqrt_rn")}
    module = build(CDNA3, source(rounded), flag)
    a, b = np.random.default_rng(2).integers(1, 0x7F800000, (2, 20000), np.uint32)
    inputs = {"a": a, "b": b}
    for name in rounded:
        assert not math_errors(name, inputs, run(module, name, inputs, like={"d": a})["d"]).any(), name


@on_every_target
def test_mma_keeps_subnormals_and_takes_an_odd_number_of_warps(target):
    random = np.random.default_rng(3)
    for name in MMA:
        dtype = MMA_TYPES[name.split("_")[1]]
        smallest_normal = 1 if dtype == np.int8 else float(ml_dtypes.finfo(dtype).smallest_normal)
        inputs = mma_operands(name, random, 7, smallest_normal)
        bits = run(every_kernel(target), name, inputs, like={"d": inputs["c"]})["d"]
        assert not mma_errors(name, inputs, bits).any(), name


@pytest.mark.parametrize("target", [t for t in TARGETS if t.arch != "gfx1030"], ids=str)
def test_mma_runs_on_the_matrix_cores(target):
    for name in MMA:
        a, b, c = mma_operands(name, np.random.default_rng(0), 2).values()
        result = every_kernel(target).kernel(name).launch(1, 64, [a, b, c, c.copy(), np.uint32(64)], statistics=True)
        assert result.statistics.instructions["matrix"] >= 2, name


@on_both_wave_sizes
def test_mma_in_warps_that_part(target):
    random = np.random.default_rng(4)
    inputs = mma_operands("mma_bf16", random, 8)  # finite as fp16 too
    d, warps = inputs["c"].copy(), 0b00_11_10_01
    build(target, USES).kernel("parted").launch(1, 256, [inputs["a"], inputs["b"], d, np.uint32(warps)])
    for warp in range(8):
        assert not mma_errors("mma_f16" if warps >> warp & 1 else "mma_bf16", inputs, d)[warp].any(), warp


@on_both_wave_sizes
def test_groups_of_any_shape(target):
    random = np.random.default_rng(5)
    groups = random.integers(0, np.arange(1, 41)[:, None] % 6 + 1, (40, 32))
    same = groups[:, :, None] == groups[:, None, :]
    mask = (same << np.arange(32)).sum(2).astype(np.uint32)
    a = random.choice(words(random, 5), (40, 32))

    def found(name):
        return run(every_kernel(target), name, {"a": a, "mask": mask}, like={"d": a})["d"]

    assert (found("match_any_b32") == ((same & (a[:, :, None] == a[:, None, :])) << np.arange(32)).sum(2)).all()
    assert (found("redux_add_u32") == (same * a[:, None, :]).sum(2, np.uint32)).all()
    assert (
        found("redux_min_s32").view(np.int32) == np.where(same, a.view(np.int32)[:, None, :], 2**31 - 1).min(2)
    ).all()


@on_both_wave_sizes
def test_threads_that_have_exited_take_no_part(target):
    d = np.zeros((64, 4), np.uint32)
    build(target, USES).kernel("after_exits").launch(1, 64, [d])
    for i in filter(lambda i: i % 3, range(64)):
        members = [j for j in range(64) if j % 3 and j // 32 == i // 32]
        peers = [j for j in members if j // 8 == i // 8]
        masks = [functools.reduce(operator.or_, (1 << j % 32 for j in lanes)) for lanes in (members, peers)]
        assert d[i].tolist() == [1, *masks, sum(members)]

    d = np.zeros((256, 6), np.uint32)
    every_kernel(target).kernel("bar_red").launch(1, 256, [np.ones(256, np.uint8), d, np.uint32(70)])
    assert (d[:70] == [1, 0, 1, 0, 70, 0]).all()


@pytest.mark.parametrize("target", [CDNA3, RDNA4], ids=str)
def test_activemask_stays_in_its_branch(target, cxx):
    skip_unless_compiler_knows(cxx, target.arch)
    d = np.zeros(64, np.uint32)
    build(target, USES, cxx=cxx).kernel("either_branch").launch(1, 64, [d])
    assert d.tolist() == [0x11111111, 0xEEEEEEEE, 0xEEEEEEEE, 0xEEEEEEEE] * 16


@on_both_wave_sizes
def test_constant_operands_get_short_code(target):
    module = build(target, USES)
    x = np.arange(64, dtype=np.float32)
    module.kernel("butterfly").launch(1, 64, [x])
    assert x.tolist() == [sum(range(32))] * 32 + [sum(range(32, 64))] * 32
    assert "ds_bpermute_b32" not in mnemonics(module.kernel("butterfly"))
    assert [x for x in mnemonics(module.kernel("constant_prmt")) if "perm" in x or "mul" in x] == ["v_perm_b32"]


@on_both_wave_sizes
def test_a_shuffle_moves_any_type(target):
    x = np.arange(64) / 7
    wanted = [x[i + 3 if i % 8 < 5 else i] for i in range(64)]
    build(target, USES).kernel("wide_shuffle").launch(1, 64, [x])
    assert x.tolist() == wanted


@on_both_wave_sizes
def test_sleep_follows_the_shortest_request_up_to_a_millisecond(target):
    kernel = build(target, USES).kernel("sleep")

    def nanoseconds(*requests):
        t = np.resize(np.array(requests, np.uint32), 32)
        counts = kernel.launch(1, 32, [t], statistics=True).statistics.instructions_by_address
        sleeps = [x for x in kernel.instructions if x.mnemonic == "s_sleep"]
        return sum(counts.get(x.address, 0) * int(x.text.split()[1], 0) * 64 for x in sleeps) / 2  # at 2 GHz

    assert nanoseconds(0) == 0
    assert 500 <= nanoseconds(1000, 50000) <= 1000
    assert 990_000 <= nanoseconds(FULL) <= 1_000_000


@on_both_wave_sizes
def test_a_failed_assertion_stops_the_kernel(target):
    kernel, x = build(target, USES).kernel("asserts"), np.zeros(64, np.uint32)
    kernel.launch(1, 64, [x])
    x[40] = 1
    with pytest.raises(KernelFault, match="trap"):
        kernel.launch(1, 64, [x])


def test_a_checked_build_traps_on_a_broken_promise():
    body = """
    KERNEL load(u32* d, u32 offset) {
        __shared__ __align__(16) char rows[32];
        rows[ptx::laneid()] = 0;
        ptx::ldmatrix(*d, rows + offset);
    }
    KERNEL multiply(float (*d)[4]) { ptx::mma_sync_m16n8k16_f16(d[ptx::tid().x], {1, 2, 3, 4}, {5, 6}, {0, 0, 0, 0}); }
    """
    module = build(CDNA3, body, "-DOPUS_CHECKED=1", "-DOPUS_PTX_WHOLE_WAVES=1")
    load, multiply, d = module.kernel("load"), module.kernel("multiply"), np.zeros((64, 4), np.float32)
    load.launch(1, 32, [d, np.uint32(16)])
    multiply.launch(1, 64, [d])
    for kernel, threads, args in [(load, 32, [d, np.uint32(8)]), (load, 16, [d, np.uint32(0)]), (multiply, 32, [d])]:
        with pytest.raises(KernelFault, match="trap"):
            kernel.launch(1, threads, args)


def test_what_ptx_lacks_is_refused():
    body = """KERNEL k(u32 (*r)[3], float x, short s) {
        ptx::bar_sync(1, 64);
        ptx::ldmatrix(*r, 0u);
        ptx::redux_sync_add(x, ~0u);
        ptx::match_any_sync(s, ~0u);
        ptx::bfe(s, 0, 1);
    }"""
    patterns = [
        "count of threads .* gfx942",
        "1, 2 or 4 registers",
        "int or an unsigned",
        "compare 32",
        "integers of 32",
    ]
    assert_refused(PRELUDE + body, "gfx942", *patterns)


def test_the_host_pass_parses_every_operation(cxx):
    text = f'{INCLUDES}#define KERNEL extern "C" __global__ void\n{PRELUDE}{source(OPERATIONS)}{USES}'
    assert_compiles(text, *WITHOUT_ROCM, *STRICT, "--offload-host-only", "-fsyntax-only", cxx=cxx)
