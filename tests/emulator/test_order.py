"""Fences, flags, lanes and unwritten memory: each planted bug is caught where it stands, and its cure runs clean."""

import tracemalloc

import numpy as np
import pytest

from opusgen.errors import OpusgenError
from opusgen.harness import KernelFault, build
from opusgen.model import load_model
from tests.support.emulated import KERNELS, line_marked, module
from tests.support.kernels import CLANGS, build_kernels

QUICK = ("gfx90a", "gfx942", "gfx1100", "gfx1250")
each_arch = pytest.mark.parametrize(
    "arch", [*QUICK, *(pytest.param(arch, marks=pytest.mark.exhaustive) for arch in ("gfx908", "gfx950", "gfx1201"))]
)

BUGS = [
    ("no_acquire", "missing-fence", r'no acquire since a write by workgroup .*__ATOMIC_ACQUIRE, "agent"'),
    ("no_release", "missing-fence", r'has not released a write.*__ATOMIC_RELEASE, "agent"'),
    ("wrong_flag", "global-race", "nothing to order it after a write by workgroup"),
    ("early_ticket", "global-race", r"after a write by workgroup \(3, 0, 0\)"),
    ("store_at_bare_barrier", "missing-fence", r'in flight.*wait on (vs|store)cnt.*__ATOMIC_RELEASE, "workgroup"'),
    ("stale_cache", "missing-fence", r'__ATOMIC_ACQUIRE, "workgroup"'),
    ("race_after_ticket", "global-race", "is overwritten"),
    ("non_temporal", "global-race", "is overwritten"),
    ("volatile_store", "global-race", "is overwritten"),
    ("unfinished_sums", "global-race", "is read with no barrier since an atomic by wave"),
    ("one_of_many_readers_writes", "global-race", "after a read by workgroup"),
    ("lanes_in_global", "global-race", r"lanes 0 and 1 of one wave write different values to offset 0 of args\[1\]"),
    ("lanes_in_lds", "lds-race", "lanes 0 and 1 of one wave write different values to LDS address 0x0"),
    ("read_in_flight", "missing-wait", "is overwritten before a wait on (lgkm|ds)cnt covers the read by wave"),
    ("copy_overtakes_read", "missing-wait", "is overwritten before a wait on dscnt covers its read"),
    ("lds_ticket", "lds-race", "is read with no barrier"),
    ("unwritten_minimum", "unwritten", "LDS that nobody wrote is stored to global memory"),
    ("unwritten_address", "unwritten", "makes an address"),
    ("unwritten_branch", "unwritten", "decides a branch"),
    ("unwritten_and_moved", "unwritten", "LDS that nobody wrote is stored"),
    ("uncleared_histogram", "unwritten", "it was read by `ds_add"),
    ("unwritten_scratch", "unwritten", "scratch that nobody wrote"),
    ("last_element_unwritten", "unwritten", "LDS that nobody wrote is stored"),
    ("past_the_end", "unwritten", "past the end of the 512 bytes of LDS"),
]
CORRECT = [
    "discarded",
    "padding_after_a_char",
    "padding_after_an_int",
    "padding_in_a_dword",
    "lock_in_lds",
    "ticket_lock_in_lds",
    "ring_in_lds",
    "lds_through_device_flag",
    "lds_through_workgroup_flag",
    "lock_in_global",
    "chain_of_flags",
    "flag_for_each_thread",
    "volatile_partial_sums",
    "compare_and_swap_from_a_plain_load",
]
# By LLVM's memory model, the others keep a workgroup on one compute unit, or behind one cache.
ONLY_ON = {"store_at_bare_barrier": ("gfx11", "gfx12"), "stale_cache": ("gfx11", "gfx120")}


def launch(built, name, **options):
    data, (out, shared, flags) = np.arange(512, dtype=np.int32), np.zeros((3, 1024), np.int32)
    out, shared, flags = out.copy(), shared.copy(), flags.copy()
    result = built.kernel(name).launch(4, 128, [data, out, shared, flags], max_steps=100_000, **options)
    return result, np.array_equal(out[:512], data)


@each_arch
@pytest.mark.parametrize(("name", "kind", "words"), BUGS, ids=[bug[0] for bug in BUGS])
def test_planted_bug(arch, name, kind, words):
    if name == "copy_overtakes_read" and arch != "gfx1250":
        pytest.skip(f"{arch} has no such copy")
    built = module("order", arch)
    assert launch(built, f"{name}_right")[1]
    if not arch.startswith(ONLY_ON.get(name, "gfx")):
        assert launch(built, f"{name}_wrong")[1]
        return
    with pytest.raises(KernelFault, match=words) as caught:
        launch(built, f"{name}_wrong")
    assert (caught.value.kind, caught.value.source.line) == (kind, line_marked("order", name))


@each_arch
@pytest.mark.parametrize("name", CORRECT)
def test_no_false_alarm(arch, name):
    assert launch(module("order", arch), name)[1]


@pytest.mark.parametrize(("name", "kind"), [("no_acquire", "missing-fence"), ("past_the_end", "unwritten")])
def test_a_launch_can_go_on(name, kind):
    built = module("order", "gfx942")
    result, is_right = launch(built, f"{name}_wrong", keep_going=True)
    assert is_right and [fault.kind for fault in result.faults] == [kind]
    result, _ = launch(built, f"{name}_wrong", waive=[kind])
    assert not result.faults and [fault.kind for fault in result.waived] == [kind]


@pytest.mark.exhaustive
@pytest.mark.parametrize(("arch", "flag", "is_spread"), [("gfx942", "-mtgsplit", True), ("gfx1100", "-mcumode", False)])
def test_the_kernel_descriptor_tells_whether_a_workgroup_is_spread(arch, flag, is_spread):
    built = build(KERNELS / "order.hip", arch, flags=[flag])
    result, _ = launch(built, "store_at_bare_barrier_wrong", keep_going=True)
    assert bool(result.faults) == is_spread
    assert launch(built, "store_at_bare_barrier_right")[1] and launch(built, "flag_for_each_thread")[1]
    assert launch(built, "race_after_ticket_right")[1]


@pytest.mark.exhaustive
@pytest.mark.parametrize("arch", ["gfx90a", "gfx942", "gfx1100", "gfx1201"])
def test_each_compiler_makes_fences_that_pass(arch, cxx):
    built = build(KERNELS / "order.hip", arch, cxx=cxx)
    for name in [*CORRECT, *(f"{name}_right" for name, *_ in BUGS if name != "copy_overtakes_read")]:
        if (arch, cxx) == ("gfx1201", CLANGS[19]) and name.startswith("lds_through"):
            with pytest.raises(KernelFault, match="wait on dscnt"):  # its code has no such wait before the flag
                launch(built, name)
        else:
            assert launch(built, name)[1], name


def test_an_arch_with_no_memory_model_is_checked_for_races_only(tmp_path):
    (tmp_path / "none.yaml").write_text("format: 1\nmemory_models: {gfx11: delete}\n")
    built = build(KERNELS / "order.hip", "gfx1100", specs=[tmp_path / "none.yaml"])
    for name in ("no_acquire_wrong", "no_release_wrong", "store_at_bare_barrier_wrong", *CORRECT):
        assert launch(built, name)[1], name
    with pytest.raises(KernelFault, match="global-race"):
        launch(built, "race_after_ticket_wrong")


def test_two_memory_models_for_one_arch_are_refused(tmp_path):
    (tmp_path / "more.yaml").write_text("format: 1\nmemory_models: {second: {needs: [wait_gfx11], device: {}}}\n")
    with pytest.raises(OpusgenError, match=r"more.yaml:2:\d+: .*both gfx11 and second"):
        load_model([tmp_path / "more.yaml"])


@pytest.mark.exhaustive
def test_a_loop_of_millions_of_instructions_may_end():
    body = """KERNEL k(int* out, int n) {
        int v = 0; while (n--) asm volatile("s_add_u32 %0, %0, 3" : "+s"(v) : : "scc"); *out = v; }"""
    out = np.zeros(1, np.int32)
    build_kernels(body, "gfx942").kernel("k").launch(1, 64, [out, np.int32(600_000)])
    assert out[0] == 1_800_000


def test_a_large_array_forgets_nothing_and_costs_a_few_times_its_size():
    body = """KERNEL k(int* out, int last) {
        const int b = block_id_x(); out[(b == last ? 0 : b) * 256 + thread_id_x()] += b + 1; }"""
    kernel, out = build_kernels(body, "gfx942").kernel("k"), np.zeros(8192 * 256, np.int32)
    peaks = []
    for check in (False, True):
        tracemalloc.start()
        kernel.launch(8192, 256, [out, np.int32(-1)], check=check)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 4 * out.nbytes
    with pytest.raises(KernelFault, match=r"after a write by workgroup \(0, 0, 0\)"):
        kernel.launch(8192, 256, [out, np.int32(8191)])
