"""A float never becomes the code of an fp8 or bf16 number in silence."""

import re

import ml_dtypes
import numpy as np
import pytest

from opusgen.harness import CompileError, build, build_program
from tests.support.kernels import PRELUDE, build_kernels

LINES = [
    ("a[0] = x;", "fp8_t"),
    ("b[0] = x;", "bf8_t"),
    ("a[1] = 2.0f;", "fp8_t"),
    ("a[2] += (double)x;", "fp8_t"),
    ("a[3] = static_cast<fp8_t>(x);", "fp8_t"),
    ("((fp8x4_t*)a)[1][0] = (fp16_t)x;", "fp8_t"),
    ("[&](auto* p) { p[9] = x; }(b);", "bf8_t"),
    ("a[10] = 0.0f;", None),
    ("a[11] = 56;", None),
    ("a[12] = cast<fp8_t>(x);", None),
    ("*(i8_t*)c = x; ((int*)c)[1] = x;", None),
    ("c[4] = x;", "bf16_t"),
    ("c[5] = 2.0f;", "bf16_t"),
    ("[&](auto* p) { p[6] = x; }(c);", "bf16_t"),
    ("((unsigned short*)c)[7] = int(x);", None),
    ("constexpr fp8_t one = 1.0f;", "fp8_t"),
    ("constexpr fp8_t zero = 0.0f; // bf8_t two = 2.0f;", None),
]


def test_each_conversion_is_named_with_its_line(cxx, tmp_path):
    head = PRELUDE + "__global__ void k(fp8_t* a, bf8_t* b, bf16_t* c, float x) {\n"
    source = tmp_path / "é k.hip"
    source.write_text(head + "".join(f"{line}\n" for line, _ in LINES) + "}\n")
    with pytest.raises(CompileError) as caught:
        build(source, "gfx942", cxx=cxx)
    module = build(source, "gfx942", cxx=cxx, flags=["-Wno-float-conversion"])
    is_native = module.toolchain.clang_version > 19
    expected = {
        (str(number), name)
        for number, (_, name) in enumerate(LINES, head.count("\n") + 1)
        if name and not (name == "bf16_t" and is_native)
    }
    found = re.findall(rf"{re.escape(str(source))}:(\d+): error: .*opus::cast<(\w+)>", caught.value.diagnostics)
    assert set(found) == expected


def test_a_code_does_not_become_a_float(cxx, tmp_path, monkeypatch):
    wrong = ["o[0] = a[0] * 2.f;", "o[1] = static_cast<double>(b);", "o[2] += s->code;", "h[0] = a[1];"]
    right = ["o[3] = cast<float>(a[0]);", "o[4] = int(a[0]);", "o[5] = s->count;", "o[6] = *(const i8_t*)a;"]
    head = PRELUDE + "struct S { i8_t count; fp8_t code; };\n"
    head += "__global__ void k(fp8_t* a, bf8_t b, S* s, float* o, fp16_t* h) {\n"
    monkeypatch.chdir(tmp_path)
    (tmp_path / "é.hip").write_text(head + "\n".join([*wrong, *right, "}"]))
    with pytest.raises(CompileError) as caught:
        build("é.hip", "gfx942", cxx=cxx, flags=["-O0"])
    found = re.findall(r"é\.hip:(\d+): error: .*cast<float>", caught.value.diagnostics)
    assert [int(line) - head.count("\n") for line in found] == [1, 2, 3, 4]


def test_host_code_is_checked_too(tmp_path):
    (tmp_path / "main.hip").write_text(PRELUDE + "int main(int count, char**) { fp8_t x = count * .5f; return x; }")
    with pytest.raises(CompileError, match=r"main\.hip:4: .*cast<fp8_t>"):
        build_program(tmp_path / "main.hip", "gfx942")


def test_the_way_out_gives_the_value():
    out = np.zeros(1, ml_dtypes.float8_e4m3fn)
    kernel = build_kernels("KERNEL k(fp8_t* out, float x) { *out = cast<fp8_t>(x); }", "gfx950").kernel("k")
    kernel.launch(1, 1, [out, np.float32(2.5)])
    assert out[0] == 2.5
