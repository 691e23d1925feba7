"""Scaled WMMA is listed alike however a compiler fills its unused source."""

import struct

import pytest

from opusgen.harness.code_object import CodeObject
from tests.support.kernels import CLANGS, build_kernels

SOURCE = """KERNEL k(const i32x16_t* in, fp32x8_t* sums, const int* scales, const long* wide) {
    const int l = lane_id();
    auto c = __builtin_amdgcn_wmma_scale_f32_16x16x128_f8f6f4(0, in[l], 0, in[l + 32], 0, sums[l],
                                                              0, 0, scales[l], 0, 0, scales[l + 32], 0, 0);
    sums[l] = __builtin_amdgcn_wmma_scale16_f32_16x16x128_f8f6f4(0, in[l], 0, in[l + 32], 0, c,
                                                                 1, 0, wide[l], 1, 0, wide[l + 32], 0, 0);
}"""
SCALED = ["v_wmma_scale_f32_16x16x128_f8f6f4", "v_wmma_scale16_f32_16x16x128_f8f6f4"]


def listing(code):
    return [instruction.text for instruction in code.instructions.values()]


def with_third_source(code, source):
    data = code.data
    scaled = [instruction.words for instruction in code.instructions.values() if instruction.mnemonic in SCALED]
    assert len(scaled) == 2
    for first, second, *_ in scaled:
        changed = second & ~(0x1FF << 18) | source << 18
        data = data.replace(struct.pack("<2I", first, second), struct.pack("<2I", first, changed))
    assert data != code.data
    return CodeObject(data)


def test_each_compilers_encoding_is_read(cxx):
    kernel = build_kernels(SOURCE, "gfx1250", cxx=cxx).kernel("k")
    assert [i.mnemonic for i in kernel.instructions if i.mnemonic.startswith(("v_wmma", "."))] == SCALED


@pytest.mark.skipif(not CLANGS[22], reason="clang 22 is not installed")
def test_any_filler_for_the_unused_source_is_read():
    code = build_kernels(SOURCE, "gfx1250", cxx=CLANGS[22]).code
    for filler in 0x080, 0x081:
        assert listing(with_third_source(code, filler)) == listing(code)
