"""Arguments are checked against the types of the kernel's parameters."""

import ml_dtypes
import numpy as np
import pytest

from opusgen.errors import OpusgenError
from opusgen.harness import Raw, build, build_source, compiler, load
from tests.support.kernels import CLANGS, build_kernels, needs_rocm

SOURCE = """
enum class Mode : short { a };
struct Base { const fp16_t* halves; };
struct Pair { float x, y; };
struct Args : Base { Mode mode; float factors[2]; union { int count; float ratio; }; const Pair* pairs; };
using real = double;

KERNEL plain(float* x, float factor) { *x *= factor; }
KERNEL aliased(real* __restrict__ x, const real factor) {}
KERNEL narrow(const fp8_t* a, const bf16x4_t* b, const void* c, const unsigned char* d) {}
KERNEL record(Args args) {}
namespace inner { KERNEL hidden(real* x) {} }
template <class T> __global__ void generic(T* x) {}
template __global__ void generic(unsigned*);
KERNEL small(const fp4_t* a, const e8m0_t* scales, const fp8_ocp_t* b) {}
KERNEL pairs(const Pair* many, Pair one) {}
namespace left { __global__ void twin(float* x) {} }
namespace right { __global__ void twin(double* x) noexcept {} }
"""
F32, F64, F16, I32, I64, U8, U16 = (np.ones(8, name) for name in ("f4", "f8", "f2", "i4", "i8", "u1", "u2"))
BF16, FNUZ, OCP = (np.ones(8, getattr(ml_dtypes, name)) for name in ("bfloat16", "float8_e4m3fnuz", "float8_e4m3fn"))
f32, f64, i16, i32 = np.float32(1), np.float64(1), np.int16(0), np.int32(1)
FP4, E8M0 = np.ones(8, ml_dtypes.float4_e2m1fn), np.ones(8, ml_dtypes.float8_e8m0fnu)
PAIRS, MIXED = np.ones(2, [("xy", "f4", 2)]), np.ones(2, [("x", "f4"), ("y", "i4")])

RIGHT = [
    ("small", [U8, E8M0, OCP]),
    ("narrow", [U8, U8, FP4, FP4]),
    ("pairs", [PAIRS, PAIRS[0]]),
    ("plain", [F32, f32]),
    ("plain", [F32.view(np.uint8), f32.tobytes()]),
    ("aliased", [F64, f64]),
    ("narrow", [FNUZ, BF16, F64, I64]),
    ("narrow", [U8.view(np.int8), U16, None, F32]),
    ("record", [(F16, i16, f32, f32, i32, F32)]),
    ("record", [(U8, i16, (f32, f32), f32, np.ones(2, np.complex64))]),
    ("hidden", [F64]),
    ("generic", [I32]),
]
WRONG = [
    ("small", [FP4, E8M0, OCP], "one value in each byte"),
    ("small", [U8, OCP, OCP], "a pointer to float8_e8m0fnu"),
    ("small", [U8, U8, FNUZ], "a pointer to float8_e4m3fn "),
    ("pairs", [MIXED, PAIRS[0]], r"args\[0\]\['y'\] is an array of int32"),
    ("pairs", [PAIRS, MIXED[0]], r"args\[1\]\['y'\] is of type int32"),
    ("right::twin", [F32], "a pointer to float64"),
    ("plain", [F32, i32], r"args\[1\] is of type int32, but plain takes float32 there"),
    ("plain", [F64, f32], r"args\[0\] is an array of float64, but plain takes a pointer to float32 there"),
    ("plain", [I32, f32], "array of int32"),
    ("aliased", [F64, np.int64(1)], "int64, but aliased takes float64"),
    ("aliased", [F64, F64], "array of float64, but aliased takes float64"),
    ("narrow", [OCP, BF16, None, None], "float8_e4m3fn, but narrow takes a pointer to float8_e4m3fnuz"),
    ("narrow", [F32, BF16, None, None], "array of float32"),
    ("narrow", [FNUZ, F16, None, None], "array of float16"),
    ("record", [(BF16, i16, f32, f32, i32, F32)], r"args\[0\]\[0\] is an array of bfloat16"),
    ("record", [(F16, np.float16(0), f32, f32, i32, F32)], r"args\[0\]\[1\] .* takes int16"),
    ("record", [(F16, i16, f32, i32, i32, F32)], r"args\[0\]\[3\] .* takes float32"),
    ("record", [(F16, i16, f32, f32, i32, F64)], r"args\[0\]\[5\] .* a pointer to float32"),
    ("record", [Raw(bytes(32), {0: F32})], r"args\[0\]\[0\] .* a pointer to float16"),
    ("hidden", [F32], "a pointer to float64"),
    ("generic", [I64], "a pointer to int32"),
]


def check(module):
    for name, args in RIGHT:
        module.kernel(name).launch(1, 1, args)
    for name, args, message in WRONG:
        with pytest.raises(OpusgenError, match=message):
            module.kernel(name).launch(1, 1, args)


def test_types_come_from_the_source(cxx):
    check(build_kernels(SOURCE, "gfx942", cxx=cxx))


def test_types_come_from_debug_information_and_without_any_all_pass():
    check(load(build_kernels(SOURCE, "gfx942", flags=["-g", "-fstandalone-debug"]).code.data))
    load(build_kernels(SOURCE, "gfx942").code.data).kernel("plain").launch(1, 1, [I32.copy(), f32])


@needs_rocm
def test_hips_half_is_no_integer_and_no_bf16():
    source = "#include <hip/hip_runtime.h>\n#include <hip/hip_fp16.h>\n__global__ void k(__half2* x, __half y) {}"
    kernel = build_source(source, "gfx942").kernel("k")
    kernel.launch(1, 1, [F16, F16[0]])
    for args in [BF16, F16[0]], [F16, BF16[0]], [F16, i16]:
        with pytest.raises(OpusgenError, match="float16 there"):
            kernel.launch(1, 1, args)


def test_the_check_can_be_left_out():
    x = np.float32([3]).view(np.uint32)
    build_kernels(SOURCE, "gfx942").kernel("plain").launch(1, 1, [x, np.uint32(0x40000000)], check_types=False)
    assert x.view(np.float32) == 6


def test_the_text_never_refuses_what_the_compiler_accepts():
    source = "#define float int\n__global__ void k(float* x) { *x = 3; }"
    out = np.zeros(1, np.int32)
    build_source(source, "gfx942").kernel("k").launch(1, 1, [out])
    assert out == 3


def test_a_plain_signature_costs_no_second_build(tmp_path, monkeypatch):
    (tmp_path / "k.hip").write_text("__global__ void k(const float* __restrict__ x,\n unsigned n) {}")
    kernel = build(tmp_path / "k.hip", "gfx942", cxx=CLANGS[22]).kernel("k")
    monkeypatch.setattr(compiler, "_run", lambda *_, **__: pytest.fail("it compiled again"))
    kernel.launch(1, 1, [F32, i32])


def test_a_source_that_has_changed_does_not_judge_the_old_code(tmp_path):
    (tmp_path / "k.hip").write_text("using T = int; __global__ void k(T* x) { *x = 3; }")
    kernel = build(tmp_path / "k.hip", "gfx942").kernel("k")
    (tmp_path / "k.hip").write_text("using T = float; __global__ void k(T* x) { *x = 3; }")
    out = np.zeros(1, np.int32)
    kernel.launch(1, 1, [out])
    assert out == 3
