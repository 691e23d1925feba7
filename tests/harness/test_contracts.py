"""A default launch reports a broken rule of the headers, and shows nothing else of how it knows."""

import functools
import time

import numpy as np
import pytest

from opusgen.harness import KernelFault, build, compiler
from tests.support.kernels import PRELUDE, build_kernels, mnemonics

HEADERS = "#include <opus/ptx.hpp>\n#include <opus/tile.hpp>\n"
WHOLE_TILE = "tiles::store(tiles::global<float>{o, 32, 64, 64}, tiles::fill<float, tiles::spread<32, 64, 2>>(1.f))"
COPY = "async_load<1>(make_gmem(x, 256), lds + %s, t); s_waitcnt_vmcnt(0_I); o[t] = lds[t]"

# A statement, what its rule says, and the threads and `n` that keep the rule and that break it. x holds 0, 1, 2 ...
CASES = [
    ("o[0] = make_gmem(x, n * sizeof(float)).load<1>(1)[0]", "size must not be negative", (1, 0), (1, -3)),
    ("make_gmem(o, n).store<1>(1.f, 1)", "size must not be negative", (1, 8), (1, -1)),
    ("if (n != -1) o[0] = make_gmem(x, n).load<1>(0)[0]", "size must not be negative", (1, -1), (1, -2)),
    ("o[0] = make_gmem(x, -1).load<1>(n)[0]", "must not wrap", (1, 1), (1, 2**30)),
    ("o[0] = make_gmem(x, 16).load<1>(n)[0]", "must not wrap", (1, 2**30 + 4), (1, 2**30 + 3)),
    ("o[0] = make_gmem(x, 16).load<1>(n * (1ll << 32))[0]", "must not wrap", (1, 0), (1, 1)),
    ("o[0] = make_gmem(x, 16).load<1>(2, n)[0]", "s_os has no sign", (1, 1), (1, -1)),
    ("make_gmem(o, 16).atomic_add<1>(fp32x1_t{1}, n)", "must not wrap", (1, -1), (1, 2**30)),
    ("make_gmem(o, 64).store<8>(1.f, n)", "start before its buffer", (1, -8), (1, -1)),
    ("o[0] = make_gmem(x, 16).load<1>(make_layout(make_tuple(2_I, 1_I), make_tuple(n, 1_I), make_tuple(n, _)))[0]",
     "times its strides", (1, 2**10), (1, 2**16)),
    ("o[0] = make_gmem(x, 16).load<1>((int)x[1] * n)[0]", "must not wrap", (1, 1), (1, 2**30)),
    (COPY % "n * t", "cannot scatter", (64, 1), (64, 2)),
    (f"if (t >= n) {{ {COPY % 't'}; }}", "lane 0 must be active", (64, 0), (64, 1)),
    ("if (t < n) o[t] = wave::reduce_max<32>(x[t])", "all lanes of its group", (64, 32), (64, 20)),
    ("o[t] = wave::reduce_sum(x[t])", "all lanes of its group", (128, 0), (100, 0)),
    ("if (t % n == 0) o[t] = wave::reduce_across<6>(x[t], plus{})", "all lanes of its group", (64, 2), (64, 4)),
    ("if (t >= n) o[t] = wave::exclusive_scan<16>(x[t])", "a scan needs", (50, 16), (50, 15)),
    ("if (t < n) o[t] = wave::shuffle_xor<16>(x[t])", "source lane must be active", (64, 32), (64, 20)),
    ("o[t] = wave::shuffle_down(x[t], 1, n)", "width must be a power of two", (64, 4), (64, 3)),
    ("o[t] = wave::read_lane(x[t], t / n)", "the same in all lanes", (64, 64), (64, 2)),
    ("o[t] = wave::read_lane(x[t], n)", "an active lane", (8, 7), (8, 8)),
    ("o[t] = wave::write_lane(0, t / n, 1)", "the same in all lanes", (64, 64), (64, 2)),
    ("o[t] = workgroup::reduce_sum<128>(x[t])", "size of the workgroup", (128, 0), (256, 0)),
    ("if (t < n) o[t] = workgroup::reduce_sum(x[t])", "all threads", (100, 100), (128, 64)),
    (WHOLE_TILE, "all waves of the workgroup", (128, 0), (64, 0)),
    (f"if (t != n) {WHOLE_TILE}", "all lanes of a wave", (128, -1), (128, 70)),
    ("if (t < n) o[t] = tiles::column_sum(tiles::row_index<tiles::spread<32, 64, 2>>()).values[0]",
     "across waves needs all threads", (128, 128), (128, 64)),
    ("o[t] = tiles::element(tiles::row_index<tiles::spread<8, 64>>(), n, 0)", "within its tile", (64, 7), (64, 8)),
    ("o[t] = tiles::element(tiles::row_index<tiles::spread<8, 64>>(), t / n, 0)", "same slice", (64, 64), (64, 8)),
    ("lds[0] = 1; o[0] = make_smem(n ? lds : o).load<1>(0)[0]", "declared __shared__", (1, 1), (1, 0)),
    ("int v = t / n; sched::pin_scalar(v); o[t] = v", "the same in all lanes", (64, 64), (64, 8)),
    ("o[0] = cast<float>(cast<fp8_t>(x[6], float(n)))", "positive power of two", (1, 2), (1, 3)),
    ("o[0] = cast<float>(cast<fp8_t>(x[6]), x[2] * n)", "positive power of two", (1, 0), (1, -1)),
    ("if (t < n) o[t] = ptx::movmatrix(t)", "all 32 lanes", (64, 32), (64, 31)),
    ("o[0] = mdiv(n).div(6)", "divisor must not be 0", (1, 3), (1, 0)),
]  # fmt: skip


@functools.cache
def cases_module(arch):
    head = "(const float* x, float* o, int n) { __shared__ float lds[128]; const int t = thread_id_x();\n"
    kernels = "".join(f"KERNEL k{index}{head}{case[0]};\n}}\n" for index, case in enumerate(CASES))
    return build_kernels(HEADERS + kernels, arch, wave_size=64)


def check_case(index, arch):
    statement, rule, kept, broken = CASES[index]
    kernel, x = cases_module(arch).kernel(f"k{index}"), np.arange(256, dtype=np.float32)
    kernel.launch(1, kept[0], [x, np.zeros(2048, np.float32), np.int32(kept[1])])
    out = np.zeros(2048, np.float32)
    with pytest.raises(KernelFault, match=rule) as caught:
        kernel.launch(1, broken[0], [x, out, np.int32(broken[1])])
    assert caught.value.kind == "contract"
    with open(caught.value.source.file) as source:  # noqa: PTH123
        assert source.readlines()[caught.value.source.line - 1] == f"{statement};\n"
    assert not out.any()
    assert "s_trap" not in mnemonics(kernel)


@pytest.mark.parametrize("index", range(len(CASES)))
def test_a_broken_rule_is_named_with_the_users_line(index):
    check_case(index, "gfx942")


@pytest.mark.exhaustive
@pytest.mark.parametrize("arch", ["gfx908", "gfx950", "gfx1100", "gfx1201"])
def test_the_rules_hold_on_other_archs(arch):
    for index in range(len(CASES)):
        check_case(index, arch)


STATEFUL = """
static __device__ int launches = 0;
__device__ int* place = &launches;
KERNEL count(int* total) {
    ++*place, ++total[0];
    total[1] = mdiv(3 - launches).div(6);
}
__device__ __attribute__((noinline)) unsigned share(unsigned by) { return mdiv(by).div(6); }
KERNEL calls(int* out, int by) { out[0] = share(by); }
KERNEL racy(int* out, int by) {
    __shared__ int lds[128];
    lds[thread_id_x()] = thread_id_x();
    out[thread_id_x()] = mdiv(by).div(lds[127 - thread_id_x()]);
}"""


def test_each_launch_changes_memory_once_and_sees_what_the_last_one_left(cxx):
    kernel, total = build_kernels(STATEFUL, "gfx942", cxx=cxx).kernel("count"), np.zeros(2, np.int32)
    for expected in ([1, 3], [2, 6]):
        kernel.launch(1, 1, [total])
        assert total.tolist() == expected
    with pytest.raises(KernelFault, match="divisor must not be 0"):
        kernel.launch(1, 1, [total])
    assert total.tolist() == [2, 6]


@pytest.mark.parametrize("flags", [[], ["-O0"], ["-g", "-Werror", "-Wall"], ["-DOPUS_CHECKED=1"]], ids=" ".join)
def test_a_rule_in_a_function_that_is_not_inlined(flags):
    kernel, out = build_kernels(STATEFUL, "gfx1201", flags=flags).kernel("calls"), np.zeros(1, np.int32)
    kernel.launch(1, 1, [out, np.int32(2)])
    assert out[0] == 3
    with pytest.raises(KernelFault, match="divisor must not be 0"):
        kernel.launch(1, 1, [out, np.int32(0)])


def test_races_statistics_and_code_are_those_of_the_build_that_ships():
    module, plain = (build_kernels(STATEFUL, "gfx942", flags=flags) for flags in ([], ["-UOPUS_MARK_RULES"]))
    assert module.kernel("racy").assembly == plain.kernel("racy").assembly
    with pytest.raises(KernelFault, match="lds-race"):
        module.kernel("racy").launch(1, 128, [np.zeros(128, np.int32), np.int32(1)])
    args = [np.zeros(1, np.int32), np.int32(2)]
    counts = [m.kernel("calls").launch(1, 1, args, statistics=True).statistics.instructions for m in (module, plain)]
    assert counts[0] == counts[1]


def test_an_unchecked_launch_lets_a_broken_rule_through():
    out = np.zeros(1, np.int32)
    build_kernels(STATEFUL, "gfx942").kernel("calls").launch(1, 1, [out, np.int32(0)], check=False)
    assert out[0] == 6


def test_a_source_that_changed_since_its_build_is_not_taken_for_it(tmp_path):
    source, out = tmp_path / "kernel.hip", np.zeros(1, np.int32)
    source.write_text(PRELUDE + "__global__ void k(int* out, int by) { *out = mdiv(by).div(6); }")
    kernel = build(source, "gfx942").kernel("k")
    source.write_text(source.read_text().replace("(by)", "(by - 2)"))
    with pytest.warns(UserWarning, match="not checked: it has changed"):
        kernel.launch(1, 1, [out, np.int32(2)])
    assert out[0] == 3


VIRTUAL = """
struct Shape { virtual __device__ unsigned share(unsigned by) const { return 0; } };
struct Sixth : Shape { __device__ unsigned share(unsigned by) const override { return mdiv(by).div(6); } };
__device__ unsigned long long kept;
KERNEL make() { Sixth made; __builtin_memcpy(&kept, (void*)&made, 8); }
KERNEL use(int* out, int by) { *out = __builtin_launder((const Shape*)&kept)->share(by); }
KERNEL differs(int* out, int by) { out[OPUS_CHECKED ? 99 : 0] = 1; out[0] = mdiv(out[1] + by).div(6); }"""


def test_rules_hold_behind_the_address_of_a_function_that_an_earlier_launch_kept():
    module, out = build_kernels(VIRTUAL, "gfx942"), np.zeros(1, np.int32)
    module.kernel("make").launch(1, 1)
    module.kernel("use").launch(1, 1, [out, np.int32(2)])
    assert out == 3
    with pytest.raises(KernelFault, match="divisor must not be 0"):
        module.kernel("use").launch(1, 1, [out, np.int32(0)])


def test_a_twin_that_stops_early_is_not_taken_for_a_pass():
    with pytest.warns(UserWarning, match="not checked: the checked twin of differs stops"):
        build_kernels(VIRTUAL, "gfx942").kernel("differs").launch(1, 1, [np.zeros(2, np.int32), np.int32(1)])


def test_a_build_for_a_launch_prepares_the_twin_that_its_source_needed_before(tmp_path, monkeypatch):
    source, x = tmp_path / "k.hip", np.zeros(4, np.float32)
    text = PRELUDE + "__global__ void k(float* x, int n) { make_gmem(x, n).store<1>(VALUE, 0); }\n"
    source.write_text(text.replace("VALUE", "1.f"))
    build(source, "gfx942").kernel("k").launch(1, 1, [x, np.int32(16)])
    source.write_text(text.replace("VALUE", "2.f"))
    time.sleep(0.02)  # a file that is as new as the build is not trusted
    kernel = build(source, "gfx942", for_launch=True).kernel("k")
    monkeypatch.setattr(compiler, "_run", lambda _: pytest.fail("it compiled again"))
    kernel.launch(1, 1, [x, np.int32(16)])
    assert x[0] == 2
    with pytest.raises(KernelFault, match="must not be negative"):
        kernel.launch(1, 1, [x, np.int32(-16)])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("arch", ["gfx942", "gfx1100"])
def test_a_twin_stops_at_a_trap_of_the_kernels_own_and_not_before(arch):
    body = """KERNEL k(float* x, int n, int at) {
        if (thread_id_x() == at) __builtin_trap();
        make_gmem(x, n).store<1>(1.f, 0);
    }"""
    kernel, x = build_kernels(body, arch).kernel("k"), np.zeros(4, np.float32)
    for size, at, kind in ((-16, 99, "contract"), (-16, 0, "trap"), (16, 0, "trap")):
        with pytest.raises(KernelFault) as caught:
            kernel.launch(1, 1, [x, np.int32(size), np.int32(at)])
        assert caught.value.kind == kind
