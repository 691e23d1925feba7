"""What LLVM makes of loops and predicated loads, which small changes in the header can spoil."""

import itertools

import pytest

from tests.support.kernels import build_kernels, mnemonics

MANY_BRANCHES = """
KERNEL k(volatile int* out, int n) {
    BRANCHES
    const auto clear_some = [&](auto... i) { if (out[(i.value + ...)]) out[n] = 1; };
    static_for<2>(clear_some), static_for<2>(clear_some);
    static_for(clear_some, 1_I, 3_I), static_for(clear_some, 1_I, 3_I);
    static_ford<1, 1, 1, 1, 2>(clear_some), static_ford<1, 1, 1, 1, 2>(clear_some);
}""".replace("BRANCHES", "if (out[n]) out[n] = 0;" * 600)

WIDENED = """
KERNEL k(const {element}* in, fp32x4_t* out, int n) {{
    const auto u = make_layout_packed(make_tuple(8_I, 64_I, 4_I), make_tuple(_, thread_id_x(), _));
    const auto inside = [&](auto... y) {{ return u(y...) < n; }};
    const auto tile = load_if<4>(make_gmem(in), inside, u);
    fp32x4_t sum{{}};
    static_for<8>([&](auto i) {{ sum += cast<float>(slice(tile, i * 4_I, i * 4_I + 4_I)); }});
    out[thread_id_x()] = sum;
}}"""


def test_loops_are_inlined_into_a_kernel_of_very_many_branches():
    used = mnemonics(build_kernels(MANY_BRANCHES, "gfx942").kernel("k"))
    assert sum(name.startswith("s_cbranch") for name in used) >= 600
    assert "s_swappc_b64" not in used


@pytest.mark.parametrize("element", ["fp16_t", "bf16_t", "fp8_t"])
def test_predicated_loads_are_all_issued_before_one_is_waited_for(element):
    kernel = build_kernels(WIDENED.format(element=element), "gfx942").kernel("k")
    before_a_wait = itertools.takewhile(lambda line: "vmcnt" not in line, kernel.assembly.splitlines())
    assert sum("buffer_load" in line for line in before_a_wait) == 8
