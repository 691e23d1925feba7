"""Ids, shfl, mdiv, buffer resources and barriers, by running them."""

import numpy as np
import pytest

from opusgen.harness import KernelFault
from tests.support.kernels import assert_refused, build_kernels
from tests.support.targets import on_every_target

SOURCE = """
__device__ int flat_thread() {
    return (thread_id_z() * block_size_y() + thread_id_y()) * block_size_x() + thread_id_x();
}
KERNEL ids(int* out) {
    const int threads = block_size_x() * block_size_y() * block_size_z();
    out += 11 * (((block_id_z() * 3 + block_id_y()) * 2 + block_id_x()) * threads + flat_thread());
    out[0] = lane_id(), out[1] = waveid_in_workgroup(), out[2] = get_warp_size();
    out[3] = grid_size_x(), out[4] = grid_size_y(), out[5] = grid_size_z();
    out[6] = cluster_id_x(), out[7] = cluster_id_y(), out[8] = cluster_id_z();
    out[9] = cluster_workgroup_flat_id(), out[10] = cluster_workgroup_id_x();
}
KERNEL broadcasts(int* out) {
    out += 4 * thread_id_x();
    const int lane = lane_id();
    out[0] = shfl(lane, 0, 32), out[1] = shfl(lane, 0);
    out[2] = mov_dpp(lane, number<0xb1>{});
    out[3] = upd_dpp(-1, lane, number<0x111>{}, 15_I, 15_I, false_type{});
}
KERNEL divide(const unsigned* divisors, unsigned* values) {
    const int i = block_id_x() * block_size_x() + thread_id_x();
    mdiv(divisors[i]).divmod(values[2 * i], values[2 * i], values[2 * i + 1]);
}
KERNEL read_at(const int* in, unsigned long long bytes, int* out) {
    out[thread_id_x()] = __builtin_amdgcn_raw_buffer_load_b32(make_buffer_rsrc(in, bytes), 4 * thread_id_x(), 0, 0);
}
template <typename Barrier> __device__ void reverse(int* out, Barrier barrier) {
    __shared__ int lds[256];
    lds[thread_id_x()] = thread_id_x();
    barrier();
    out[thread_id_x()] = lds[255 - thread_id_x()];
}
KERNEL by_sync_threads(int* out) { reverse(out, [] { sync_threads(); }); }
KERNEL by_sync_workgroup(int* out) { reverse(out, [] { sync_workgroup(); }); }
KERNEL by_sync_cluster(int* out) { reverse(out, [] { sync_cluster(); }); }
KERNEL by_hand(int* out) { reverse(out, [] { s_waitcnt_lgkmcnt(0_I), sync_threads_unfenced(); }); }
KERNEL unwaited(int* out) { reverse(out, [] { sync_threads_unfenced(); }); }

// The last workgroup goes first, and each adds one to what the one after it wrote.
KERNEL relay(unsigned* counters, int* data) {
    workgroup_barrier barrier(counters);
    const int turn = 3 - block_id_x(), t = flat_thread();
    barrier.wait_eq(turn, 1);
    data[256 * (turn + 1) + t] = data[256 * turn + 255 - t] + 1;
    barrier.inc(1);
    barrier.wait_lt(4, 1);
    if (t == 0) counters[2 + turn] = barrier.ld(1);
}
"""


@on_every_target
def test_ids(target):
    out = np.zeros((2, 3, 2, 210, 11), np.int32)
    target.build(SOURCE).kernel("ids").launch((2, 3, 2), (10, 7, 3), [out])
    z, y, x, thread = np.indices(out.shape[:-1])
    expected = (thread % target.lanes, thread // target.lanes, target.lanes, 20, 21, 6, x, y, z, 0, 0)
    np.testing.assert_array_equal(out, np.stack(np.broadcast_arrays(*expected), -1))


@on_every_target
def test_shfl_and_dpp(target):
    out, lane = np.zeros((64, 4), np.int32), np.arange(64) % target.lanes
    target.build(SOURCE).kernel("broadcasts").launch(1, 64, [out])
    np.testing.assert_array_equal(out.T, [lane & 32, 0 * lane, lane ^ 1, np.where(lane % 16, lane - 1, -1)])


def division_cases():
    rng = np.random.default_rng(0)
    edges = {value for bits in range(33) for value in (2**bits - 1, 2**bits, 2**bits + 1) if 0 < value < 2**32}
    spread = rng.integers(1, 2**32, 256 - len(edges)) >> rng.integers(0, 32, 256 - len(edges)) | 1
    divisors = np.array([*sorted(edges), *spread], np.int64)
    last_multiple = (2**32 - 1) // divisors * divisors
    dividends = [0, 2**32 - 1, 2**31, divisors - 1, divisors, last_multiple, last_multiple - 1]
    dividends = np.array(np.broadcast_arrays(*dividends, *rng.integers(0, 2**32, (9, 256))))
    return np.tile(divisors, len(dividends)).astype(np.uint32), dividends.ravel().astype(np.uint32)


@on_every_target
def test_mdiv_is_exact(target):
    divisors, dividends = division_cases()
    values = np.stack([dividends, dividends], 1)
    target.build(SOURCE).kernel("divide").launch(len(values) // 256, 256, [divisors, values])
    np.testing.assert_array_equal(values.T, np.divmod(dividends, divisors))


@on_every_target
def test_a_buffer_is_bounded_and_its_size_does_not_wrap(target):
    data = np.arange(1, 33, dtype=np.int32)
    for size, readable in ((16, 4), (2**32 + 16, 32), (2**32, 32), (0, 0)):
        out = np.full(32, -1, np.int32)
        target.build(SOURCE).kernel("read_at").launch(1, 32, [data, np.uint64(size), out])
        np.testing.assert_array_equal(out, np.where(data <= readable, data, 0))


def test_a_size_from_a_32_bit_count_does_not_wrap(cxx):
    """The compiler decides for itself which of these products need no clamp."""
    products = [(count, width) for count in ("int", "unsigned") for width in (1, 2, 4, 8)]
    reads = "".join(
        f"out[{i}] = make_gmem(data, {count}(n) * {width}ul).load(16)[0];" for i, (count, width) in enumerate(products)
    )
    kernel = build_kernels(f"KERNEL k(const int* data, unsigned n, int* out) {{ {reads} }}", "gfx942", cxx=cxx).kernel(
        "k"
    )
    for n in (17, 2**29 + 1, 2**30 + 1, 2**31 - 1):
        out = np.zeros(len(products), np.int32)
        kernel.launch(1, 1, [np.arange(32, dtype=np.int32), np.uint32(n), out])
        assert out.tolist() == [16 * (n * width >= 68) for _, width in products]


@on_every_target
@pytest.mark.parametrize("name", ["by_sync_threads", "by_sync_workgroup", "by_sync_cluster", "by_hand"])
def test_barriers_make_lds_writes_visible(target, name):
    out = np.zeros(256, np.int32)
    target.build(SOURCE).kernel(name).launch(1, 256, [out])
    np.testing.assert_array_equal(out, np.arange(256)[::-1])


def test_the_unfenced_barrier_waits_for_nothing():
    with pytest.raises(KernelFault):
        build_kernels(SOURCE, "gfx942").kernel("unwaited").launch(1, 256, [np.zeros(256, np.int32)])


@on_every_target
def test_workgroups_of_two_dimensions_take_turns(target):
    counters, data = np.zeros(6, np.uint32), np.zeros((5, 256), np.int32)
    data[0] = np.arange(256)
    target.build(SOURCE).kernel("relay").launch(4, (64, 4), [counters, data])
    assert counters.tolist() == [0, 4, 4, 4, 4, 4]
    np.testing.assert_array_equal(data[4], np.arange(256) + 4)


@pytest.mark.parametrize(("arch", "invalidation"), [("gfx942", "buffer_inv"), ("gfx1201", "global_inv")])
def test_a_wait_between_workgroups_drops_stale_cache_lines(arch, invalidation):
    """The emulator has no caches, so this reads the code."""
    body = "KERNEL k(unsigned* c, int* p) { workgroup_barrier(c).wait_eq(1); p[thread_id_x()] += 1; }"
    names = [instruction.mnemonic for instruction in build_kernels(body, arch).kernel("k").instructions]
    loads = [index for index, name in enumerate(names) if name.startswith("global_load")]
    assert loads[0] < names.index(invalidation) < loads[-1]


NAMED = """KERNEL k(int* out) {
    DECLARE_NAMED_BARRIERS();
    __shared__ int lds[64];
    const int t = thread_id_x();
    if (t < 32) s_barrier_init_ptr(&__nbar_1, 2);
    sync_threads();
    if (t >= 64) return;
    s_barrier_join_ptr(&__nbar_1);
    lds[t] = t;
    s_wait_dscnt<0>();
    #if OPUS_HAS_NAMED_BARRIER
    __builtin_amdgcn_s_barrier_signal(1), __builtin_amdgcn_s_barrier_wait(1);
    #endif
    out[t] = lds[63 - t];
}"""


def test_a_named_barrier_joins_part_of_a_workgroup():
    out = np.zeros(64, np.int32)
    build_kernels(NAMED, "gfx1250").kernel("k").launch(1, 128, [out])
    np.testing.assert_array_equal(out, np.arange(64)[::-1])


@pytest.mark.parametrize(
    ("body", "arch", "message"),
    [
        (NAMED, "gfx950", "s_barrier_init_ptr: gfx950 .*gfx1250"),
        ("KERNEL k(int* p) { *p = mov_dpp(*p, number<0x142>{}); }", "gfx1100", "mov_dpp: gfx1100 has no such"),
        ("KERNEL k(int* p) { *p = upd_dpp(0, *p, number<0x161>{}); }", "gfx942", "upd_dpp: gfx942 has no such"),
        ("KERNEL k(int* p) { *p = make_atomic_cpol(); }", "gfx942", "make_atomic_cpol: gfx942"),
    ],
    ids=["named barrier", "row_bcast", "row_xmask", "atomic policy"],
)
def test_what_an_arch_lacks_is_refused(body, arch, message):
    assert_refused(body, arch, message)


def test_atomic_policies_are_what_the_assembler_prints():
    body = """
    __device__ int add(int, i32x4_t, int, int, int) __asm("llvm.amdgcn.raw.buffer.atomic.add.i32");
    KERNEL k(i32x4_t buffer) {
        constexpr int policy = make_atomic_cpol(atomic_scope::sys, false, true);
        add(1, buffer, 0, 0, policy);
    }"""
    assert "th:TH_ATOMIC_NT scope:SCOPE_SYS" in build_kernels(body, "gfx1250").kernel("k").assembly
