"""The host pass parses matrix kernels without a warning, and has every row's traits and maps."""

import json

import numpy as np
import pytest

from opusgen.emit import render_headers
from opusgen.emit.output import write_files
from tests.cxx.matrix.gemm import MODEL, PRELUDE, Gemm
from tests.cxx.matrix.test_warp_gemm import EXAMPLE
from tests.support.host import STRICT, WITHOUT_ROCM, assert_compiles, run_on_host
from tests.support.kernels import PRELUDE as INCLUDES

HOST_ONLY = (*WITHOUT_ROCM, *STRICT, "--offload-host-only", "-no-hip-rt")

DUMP = """#include <opus/matrix.hpp>
extern "C" int printf(const char*, ...);
using namespace opus;
template <typename O> void dump(const char* name) {
    if constexpr (!__is_void(O)) {
        printf("\\"%s\\": [%d, %d, [", name, O::bits, O::registers);
        for (int lane = 0; lane < O::layout::wave; ++lane)
            for (int slot = 0; slot < O::elements; ++slot) {
                const auto e = O::at(lane, slot, O::sets - 1);
                const auto back = O::find(e.block, e.row, e.column, O::sets - 1);
                printf(lane + slot ? "," : "");
                if (e.held) printf("[%d,%d,%d,%d,%d]", e.block, e.row, e.column, back.lane, back.slot);
                else printf("null");
            }
        printf("]],");
    }
}
template <typename I> void row() {
    printf("{");
    dump<typename I::a>("a"), dump<typename I::b>("b"), dump<typename I::c>("c"), dump<typename I::d>("d");
    dump<typename I::index>("index"), dump<typename I::scale_a>("scale_a"), dump<typename I::scale_b>("scale_b");
    printf("\\"facts\\": [\\"%s\\", %d, %d, %d, %d, %d]}\\n", I::name, I::m, I::n, I::k, I::blocks, I::wave);
}
"""


@pytest.fixture(scope="module")
def include(tmp_path_factory):
    folder = tmp_path_factory.mktemp("headers")
    write_files(folder, render_headers(MODEL))
    return folder


def expected_map(layout):
    last = layout.sets - 1
    return [at and [*at, *layout.places(*at, last)[0]] for lane in layout.map(last) for at in lane]


@pytest.mark.parametrize("stride", [7, pytest.param(1, marks=pytest.mark.exhaustive)])
def test_maps_are_those_of_the_tables(include, tmp_path, stride):
    """The tables in turn are held to independent data, in tests/model."""
    rows = [(row, row.a.dtypes[-1], row.b.dtypes[0]) for row in MODEL.matrix.instructions[::stride]]
    calls = ""
    for row, a, b in rows:
        types = f", {MODEL.dtypes[a].cxx}, {MODEL.dtypes[b].cxx}" * (len(row.a.dtypes) > 1)
        calls += f"row<matrix::instruction<matrix::id::{row.name}{types}>>();\n"
    lines = run_on_host(f"{DUMP}int main() {{ {calls} }}", tmp_path, *HOST_ONLY, include=include)
    for (row, a, b), line in zip(rows, lines, strict=True):
        layouts = {name: o.layout for name, o in row.operands.items()} | {
            "a": row.a.layout_of(a),
            "b": row.b.layout_of(b),
        }
        expected = {name: [layout.bits, layout.registers, expected_map(layout)] for name, layout in layouts.items()}
        assert json.loads(line) == expected | {"facts": [row.name, row.m, row.n, row.k, row.blocks, row.wave]}


def test_packing_on_the_host(include, tmp_path):
    source = """#include <opus/matrix.hpp>
    extern "C" int printf(const char*, ...);
    using namespace opus::matrix;
    int main() {
        const signed char row[16] = {0, 5, 0, 7,  0, 0, 0, 0,  0, 0, 0, 9,  1, 0, 0, 0};
        const auto p = pack_2_of_4<instruction<id::smfmac_i32_16x16x64_i8>>(0, [&](int, int, int k) { return row[k]; });
        for (int i = 0; i < 8; ++i) printf("%d %d\\n", p.a[i], p.index[0] >> 2 * i & 3);
    }"""
    values, positions = np.loadtxt(run_on_host(source, tmp_path, *HOST_ONLY, include=include), dtype=int).T
    assert values.tolist() == [5, 7, 0, 0, 0, 9, 1, 0]
    assert positions.tolist() == [1, 3, 0, 1, 0, 3, 0, 1]


@pytest.mark.parametrize("target", ["--offload-host-only", "--offload-arch=gfx1201 --offload-arch=gfx942"])
def test_kernels_parse_without_a_warning(include, cxx, target):
    by_types = """KERNEL by_types(fp16x16_t* a, float* c) {
        auto mma = make_tiled_mma<fp16_t, fp16_t, float>(seq<1, 1, 1>{}, seq<1, 1, 1>{}, seq<16, 16, 32>{},
                                                         wmma_adaptor_swap_ab{});
        using V = typename decltype(mma)::vtype_a;
        *c = mma(*reinterpret_cast<V*>(a), *reinterpret_cast<V*>(a))[0];
    }"""
    source = f'{INCLUDES}#define KERNEL extern "C" __global__ void\n{by_types}'
    source += EXAMPLE.read_text()
    if "host" in target:
        wave32 = Gemm(("fp16", "fp16", "fp32"), (16, 16, 16), (2, 2, 1), family="wmma")
        source += f"namespace tiled {{ {PRELUDE}{wave32.source('k')} }}"
    flags = [*WITHOUT_ROCM, *STRICT, *target.split(), "-Wshadow", "-Wno-unused-parameter", "-fsyntax-only"]
    assert_compiles(source, *flags, cxx=cxx, include=include)
