"""Wave and workgroup reductions and scans against NumPy."""

import itertools

import numpy as np
import pytest

from opusgen.harness import KernelFault
from tests.support.targets import Target, on_every_target

OPERATIONS = {
    "plus": np.add,
    "wave::maximum": np.maximum,
    "wave::bit_xor": np.bitwise_xor,
    "multiplies": np.multiply,
}
MORE_OPERATIONS = {"wave::minimum": np.minimum, "wave::bit_and": np.bitwise_and, "wave::bit_or": np.bitwise_or}
TYPES = {"float": np.float32, "double": np.float64, "_Float16": np.float16, "short": np.int16, "long long": np.int64}

# Composing maps x -> scale * x + shift is associative but not commutative, so it shows the order of a scan.
COMMON = """
struct affine { unsigned scale, shift; };
struct then {
    __device__ affine operator()(affine f, affine g) const { return {f.scale * g.scale, f.shift * g.scale + g.shift}; }
};
struct best { float score; int lane; };
struct better { __device__ best operator()(best a, best b) const { return a.score > b.score ? a : b; } };
"""


def widths(lanes):
    return [1 << bits for bits in range(lanes.bit_length())]


def integer_calls(lanes):
    """Each call, with what it gives for an array of one value a lane."""

    def reduced(op, width):
        return lambda x: op.reduce(x.reshape(-1, width), 1, dtype=x.dtype).repeat(width)

    def scanned(op, width):
        return lambda x: op.accumulate(x.reshape(-1, width), 1, dtype=x.dtype).ravel()

    def across(bits):
        lane = np.arange(lanes)
        return lambda x: ((lane & ~bits)[:, None] == (lane & ~bits)).astype(x.dtype) @ x

    calls = {}
    pairs = [*itertools.product(OPERATIONS.items(), widths(lanes)), *((op, lanes) for op in MORE_OPERATIONS.items())]
    for (name, op), width in pairs:
        calls[f"reduce<{width}>(x, {name}{{}})"] = reduced(op, width)
        calls[f"inclusive_scan<{width}>(x, {name}{{}})"] = scanned(op, width)
    for width in (4, 32, lanes):
        calls[f"exclusive_scan<{width}>(x, 9)"] = lambda x, width=width: scanned(np.add, width)(x) - x + 9
    for bits in (4, 6, 12, 16, 21, 30, lanes // 2, lanes - 16, lanes - 2):
        calls[f"reduce_across<{bits}>(x, plus{{}})"] = across(bits)
    return calls


def wave_source(lanes):
    stores = "".join(f"*out = wave::{call}; out += {lanes};\n" for call in integer_calls(lanes))
    typed = "".join(
        f"""KERNEL typed{index}({name}* p) {{
            p += lane_id();
            const {name} x = *p;
            p[0] = wave::reduce_sum(x), p[{lanes}] = wave::reduce_max(x), p[2 * {lanes}] = wave::reduce_min<8>(x);
            p[3 * {lanes}] = wave::inclusive_scan(x);
        }}"""
        for index, name in enumerate(TYPES)
    )
    return f"""{COMMON}{typed}
    KERNEL integers(const unsigned* in, unsigned* out) {{
        const unsigned x = in[lane_id()];
        out += lane_id();
        {stores}
    }}
    KERNEL squares(float* p) {{ p += thread_id_x(); *p = wave::reduce_sum<4>(*p * *p); }}
    KERNEL ordered(affine* p) {{ p[lane_id()] = wave::inclusive_scan(p[lane_id()], then{{}}); }}
    KERNEL arg_max(const float* in, int* out) {{
        out[lane_id()] = wave::reduce(best{{in[lane_id()], int(lane_id())}}, better{{}}).lane;
    }}"""


def check_integers(target, cxx=None):
    calls, rng = integer_calls(target.lanes), np.random.default_rng(4)
    noise = rng.integers(0, 2**32, (6, target.lanes), np.uint32)
    for values in (noise[0] | 1, np.bitwise_and.reduce(noise), np.bitwise_or.reduce(noise)):
        out = np.zeros((len(calls), target.lanes), np.uint32)
        target.build(wave_source(target.lanes), cxx=cxx).kernel("integers").launch(1, target.lanes, [values, out])
        for found, (call, expected) in zip(out, calls.items(), strict=True):
            np.testing.assert_array_equal(found, expected(values), err_msg=call)


@on_every_target
def test_each_width_and_operation(target):
    check_integers(target)


@pytest.mark.exhaustive
@on_every_target
def test_each_width_and_operation_under_each_compiler(target, cxx):
    check_integers(target, cxx)


@on_every_target
@pytest.mark.parametrize("sign", [1, -1])
def test_each_type(target, sign):
    """All of one sign, so that a stray zero would win a maximum or a minimum."""
    for index, (name, dtype) in enumerate(TYPES.items()):
        x = (sign * np.random.default_rng(index).integers(1, 30, target.lanes)).astype(dtype)
        out = np.tile(x, (4, 1))
        target.build(wave_source(target.lanes)).kernel(f"typed{index}").launch(1, target.lanes, [out])
        expected = np.broadcast_arrays(x.sum(), x.max(), x.reshape(-1, 8).min(1).repeat(8), x.cumsum())
        np.testing.assert_array_equal(out, expected, err_msg=name)


@on_every_target
def test_a_scan_keeps_order_and_needs_no_higher_lane(target):
    for threads in (target.lanes, target.lanes - 13, 17):
        maps = np.random.default_rng(threads).integers(0, 2**32, (threads, 2), np.uint32) | 1
        composed = itertools.accumulate(maps.tolist(), lambda f, g: [f[0] * g[0] % 2**32, (f[1] * g[0] + g[1]) % 2**32])
        expected = list(composed)
        target.build(wave_source(target.lanes)).kernel("ordered").launch(1, threads, [maps])
        assert maps.tolist() == expected


@on_every_target
def test_all_lanes_of_a_group_round_alike(target):
    values = np.random.default_rng(7).random((64, 4), np.float32)
    expected = (values * values).reshape(64, 2, 2).sum(2).sum(1, keepdims=True).repeat(4, 1)
    target.build(wave_source(target.lanes)).kernel("squares").launch(1, 256, [values])
    np.testing.assert_array_equal(values, expected)


@on_every_target
def test_a_struct_is_reduced_whole(target):
    scores, out = -np.random.default_rng(5).random(target.lanes, np.float32), np.zeros(target.lanes, np.int32)
    target.build(wave_source(target.lanes)).kernel("arg_max").launch(1, target.lanes, [scores, out])
    assert (out == scores.argmax()).all()


WORKGROUP = """
template <int Threads> __device__ void twice(float* p) {
    const int threads = block_size_x() * block_size_y() * block_size_z();
    p += 3 * threads * block_id_x() + (thread_id_z() * block_size_y() + thread_id_y()) * block_size_x() + thread_id_x();
    const float x = *p;
    p[0] = workgroup::reduce_sum<Threads>(x);
    p[threads] = workgroup::reduce_sum<Threads>(x * x);
    p[2 * threads] = workgroup::reduce_max<Threads>(x);
}
KERNEL of0(float* p) { twice<0>(p); }
KERNEL of64(float* p) { twice<64>(p); }
KERNEL of96(float* p) { twice<96>(p); }
KERNEL of256(float* p) { twice<256>(p); }
template <typename Barrier> __device__ void reverse(int* p, Barrier barrier) {
    __shared__ int lds[256];
    lds[thread_id_x()] = p[thread_id_x()];
    barrier();
    p[thread_id_x()] = lds[block_size_x() - 1 - thread_id_x()];
}
KERNEL fenced(int* p) { reverse(p, [] { workgroup::barrier(); }); }
KERNEL lds_only(int* p) { reverse(p, [] { workgroup::lds_barrier(); }); }
KERNEL split(int* p) { reverse(p, [] { workgroup::arrive(), workgroup::wait(); }); }
KERNEL by_hand(int* p) { reverse(p, [] { s_wait_dscnt<0>(), workgroup::bare_barrier(); }); }
KERNEL by_fences(int* p) {
    using namespace wave;
    reverse(p, [] { fence<scope::device, order::release>(), workgroup::bare_barrier(), fence<scope::cluster>(); });
}
KERNEL one_wave(int* p) { reverse(p, [] { wave::barrier(); }); }
"""


@on_every_target
def test_workgroups_of_any_shape(target):
    free = [(0, block) for block in [(1, 1, 1), (33, 1, 1), (10, 7, 3), (1024, 1, 1)]]
    for stated, block in [*free, (64, (64, 1, 1)), (96, (96, 1, 1)), (256, (16, 16, 1))]:
        x = -np.random.default_rng(6).integers(1, 50, (2, 1, np.prod(block))).astype(np.float32)
        out = x.repeat(3, 1)
        target.build(WORKGROUP).kernel(f"of{stated}").launch(2, block, [out])
        expected = np.stack([x.sum(2), (x * x).sum(2), x.max(2)], 1)
        np.testing.assert_array_equal(out, np.broadcast_to(expected, out.shape), err_msg=str(block))


@on_every_target
def test_barriers_order_lds(target):
    for name in ("fenced", "lds_only", "split", "by_hand", "by_fences", "one_wave"):
        threads = target.lanes if name == "one_wave" else 256
        values = np.arange(threads, dtype=np.int32)
        target.build(WORKGROUP).kernel(name).launch(1, threads, [values])
        assert values.tolist() == list(reversed(range(threads))), name


def test_the_checked_build_traps_on_a_missing_lane_and_a_wrong_size():
    body = """KERNEL part(int* p) { *p = wave::reduce_sum<16>(1); }
              KERNEL all(int* p) { *p = workgroup::reduce_sum<128>(1); }"""
    module, total = Target("gfx942", 64).build(body, "-DOPUS_CHECKED=1"), np.zeros(1, np.int32)
    for name, right, wrong, expected in (("part", 48, 40, 16), ("all", 128, 64, 128)):
        module.kernel(name).launch(1, right, [total])
        assert total[0] == expected
        with pytest.raises(KernelFault, match="trap"):
            module.kernel(name).launch(1, wrong, [total])
