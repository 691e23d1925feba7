"""The archs that are not first class run too, and what no source gives for one is refused by name."""

import numpy as np
import pytest

from opusgen.errors import OpusgenError
from opusgen.harness import UnsupportedInstruction, load
from opusgen.harness.tools import llvm_tool
from opusgen.model import load_model
from tests.support.cli import data, output, refusal, run, write
from tests.support.kernels import CLANGS, assert_refused, build_kernels, needs_rocm
from tests.support.manual import opusgen
from tests.support.paths import ROOT

needs_clang22 = pytest.mark.skipif(not CLANGS[22], reason="clang 22 is not installed")
needs_clang23 = pytest.mark.skipif(not CLANGS[23], reason="clang 23 is not installed")
BOUNDED_LOAD = "KERNEL k(const int* x, int* out) { int t = thread_id_x(); out[t] = make_gmem(x, 8%s).load<1>(t)[0]; }"


def bounded_load(module):
    out = np.full(3, -1, np.int32)
    module.kernel("k").launch(1, 3, [np.array([1, 2, 3], np.int32), out])
    return out.tolist()


@pytest.mark.parametrize("name", ["gfx1012", "gfx1030", "gfx1151"])
def test_every_row_runs(name):
    assert output(f"test -j 1 --arch {name}").endswith(" 0 failed, 0 skipped\n")


@needs_clang23
@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["gfx1154", "gfx1170", "gfx12-5-generic", "gfx1310"])
def test_every_row_runs_on_the_archs_of_clang23(name):
    assert " 0 failed" in output(f"test -j 1 --arch {name} --cxx", CLANGS[23])


@needs_clang22
def test_all_is_every_arch_that_the_compiler_can_build():
    result = run("test -j 1 --arch all -k gfx1013/descriptors -k gfx90c/descriptors -k gfx1170/ --cxx", CLANGS[22])
    assert result.exit_code == 0 and result.stdout.endswith("2 passed, 0 failed, 0 skipped\n")
    later = [name for name, arch in load_model().archs.items() if arch.since_clang > 22]
    assert f"not testing {', '.join(later)}:" in result.stderr


@needs_clang22
def test_an_arch_names_the_clang_that_it_needs():
    assert "gfx1170, which needs clang 23" in refusal("test --arch gfx1170 --cxx", CLANGS[22])


@needs_clang23
def test_clang23_puts_rdna4s_lanes_and_opcode_on_gfx1170():
    """ROCm/hip-ep#800 ran it there: lane t holds eight values of row t % 16, from 8 * (t / 16) on."""
    source = """#include <opus/matrix.hpp>
        using Op = matrix::instruction<matrix::id::wmma_f32_16x16x16_f16_w32_gfx12>;
        KERNEL k(Op::a::vtype* a, Op::b::vtype* b, Op::d::vtype* d) {
            static_assert(Op::cycles == 0);
            const int t = thread_id_x(), at = t % 16 * 2 + t / 16;
            d[at] = Op{}(a[at], b[at], Op::d::vtype{});
        }"""
    a, b = np.random.default_rng(0).integers(0, 5, (2, 16, 16)).astype(np.float16)
    kernel, d = build_kernels(source, "gfx1170", cxx=CLANGS[23]).kernel("k"), np.zeros((16, 16), np.float32)
    kernel.launch(1, 32, [a, b, d])
    assert (a.astype(np.float32) @ b.T == d.T).all()
    (product,) = (one for one in kernel.instructions if one.mnemonic.startswith("v_wmma"))
    assert product.words[0] >> 16 & 0x7F == load_model().matrix["wmma_f32_16x16x16_f16_w32_gfx12"].opcode


@needs_clang23
def test_clang23_code_is_listed_when_it_is_loaded():
    built = build_kernels(BOUNDED_LOAD % "", "gfx1171", cxx=CLANGS[23])
    assert bounded_load(load(built.code.data, cxx=CLANGS[23])) == [1, 2, 0]
    if CLANGS[22] and llvm_tool("llvm-objdump").name.endswith("-22"):
        with pytest.raises(OpusgenError, match="does not know gfx1171; install a later LLVM"):
            bounded_load(load(built.code.data, cxx=CLANGS[22]))


@needs_clang23
@needs_rocm
def test_clang23_runs_a_whole_program_on_an_arch_that_the_bundler_lacks(tmp_path):
    done = opusgen(f"exec --arch gfx1170 --cxx clang++-23 '{ROOT}/examples/program.hip'", tmp_path)
    assert done.returncode == 0 and "gfx1170: 0 of 64000 values are wrong" in done.stdout, done.stdout


@needs_clang23
def test_clang23_refuses_gfx13s_buffer_until_an_overlay_gives_it(tmp_path):
    assert_refused(BOUNDED_LOAD % "", "gfx1310", "no source gives the buffer resource of gfx1310", cxx=CLANGS[23])
    with pytest.raises(UnsupportedInstruction, match="buffer resource of gfx1310, which no source gives"):
        bounded_load(build_kernels(BOUNDED_LOAD % ", 0x31004000", "gfx1310", cxx=CLANGS[23]))
    specs = write(tmp_path / "t.yaml", "format: 1\narchs: {gfx1310: {add: [buffer_gfx12], remove: [buffer_unknown]}}")
    assert bounded_load(build_kernels(BOUNDED_LOAD % "", "gfx1310", cxx=CLANGS[23], specs=specs)) == [1, 2, 0]


@needs_clang23
def test_clang23_runs_ids_lds_and_casts_on_gfx13():
    source = """KERNEL k(const float* x, float* out) {
        __shared__ bf16_t lds[64];
        const int t = thread_id_x(), at = 64 * (2 * block_id_y() + block_id_x());
        lds[t] = cast<bf16_t>(x[at + t]);
        sync_workgroup();
        out[at + t] = shfl(cast<float>(lds[63 - t]), lane_id() ^ 1);
    }"""
    x, out = np.arange(256, dtype=np.float32), np.zeros(256, np.float32)
    build_kernels(source, "gfx1310", cxx=CLANGS[23]).kernel("k").launch((2, 2), 64, [x, out])
    assert (out == np.arange(256) ^ 62).all()


def test_borrowed_matrix_rows_have_no_timing():
    facts = [data(f"show wmma_f32_16x16x16_fp8_fp8 --arch {name}") for name in ("gfx1201", "gfx1170")]
    assert [(one["cycles"], one["confirmed"]) for one in facts] == [(8, "calculator"), (None, "borrowed")]


def test_unknown_banks_are_refused_where_they_matter(tmp_path):
    specs = write(tmp_path / "t.yaml", "format: 1\narchs: {gfx1152: {unknown: [lds_banks]}}")
    source = """#include <opus/tile.hpp>
        KERNEL k(float* out) { __shared__ tiles::shared<float, 16, 16, tiles::%s<>> s; s(1, 2) = 3; *out = s(1, 2); }"""
    assert_refused(source % "swizzled", "gfx1152", "no source gives this arch's lds_banks", specs=specs)
    kernel, out = build_kernels(source % "padded", "gfx1152", specs=specs).kernel("k"), np.zeros(1, np.float32)
    kernel.launch(1, 1, [out])
    assert out[0] == 3
    with pytest.raises(OpusgenError, match="no source gives the 'lds_banks' of gfx1152"):
        kernel.launch(1, 1, [out], statistics=True)
