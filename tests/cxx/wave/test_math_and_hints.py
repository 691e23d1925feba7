"""Fast and packed math, non-temporal access and scheduling hints."""

import re

import ml_dtypes
import numpy as np
import pytest

from tests.support.host import STRICT
from tests.support.kernels import assert_refused, build_kernels, mnemonics

FAST = {"exp2": np.exp2, "log2": np.log2, "rcp": np.reciprocal, "rsqrt": lambda x: x**-0.5, "sqrt": np.sqrt}
PACKED = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "max": np.maximum, "min": np.minimum}
FLOATS = {"fp32": np.float32, "fp16": np.float16, "bf16": ml_dtypes.bfloat16}


def stores(namespace, names, arguments):
    return "".join(f"*out++ = {namespace}::{name}({arguments});" for name in names)


SOURCE = f"""#include <opus/wave.hpp>
template <typename V> __device__ void fast_math(const V* in, V* out) {{
    out += {len(FAST)} * thread_id_x();
    {stores("fast", FAST, "in[thread_id_x()]")}
}}
KERNEL fast_fp32(fp32x2_t* in, fp32x2_t* out) {{ fast_math(in, out); }}
KERNEL fast_fp16(fp16x2_t* in, fp16x2_t* out) {{ fast_math(in, out); }}
KERNEL three(const float* in, float* out) {{
    const float a = in[3 * thread_id_x()], b = in[3 * thread_id_x() + 1], c = in[3 * thread_id_x() + 2];
    out += 5 * thread_id_x();
    {stores("fast", ["max3", "min3"], "a, b, c")} {stores("fast", ["exp", "log"], "a")}
    *out = fast::clamp(a, 1.0f, 2.0f);
}}
KERNEL pick(unsigned* p) {{ *p = fast::pick_bytes(p[0], p[1], p[2]); }}
template <typename V> __device__ void packed_math(const V* in, V* out) {{
    const V a = in[3 * thread_id_x()], b = in[3 * thread_id_x() + 1], c = in[3 * thread_id_x() + 2];
    out += {len(PACKED) + 1} * thread_id_x();
    {stores("packed", PACKED, "a, b")} *out = packed::fma(a, b, c);
}}
{"".join(f"KERNEL packed_{t}({t}x2_t* in, {t}x2_t* out) {{ packed_math(in, out); }}" for t in FLOATS)}

struct odd {{ short parts[3]; }};
struct alignas(16) wide {{ float parts[8]; }};
template <typename T> __device__ void stream(const T* in, T* out) {{
    wave::store_nontemporal(out + thread_id_x(), wave::load_nontemporal(in + thread_id_x()));
}}
KERNEL stream4(float* in, float* out) {{ stream(in, out); }}
KERNEL stream6(odd* in, odd* out) {{ stream(in, out); }}
KERNEL stream32(wide* in, wide* out) {{ stream(in, out); }}

KERNEL hinted(fp32x4_t* vectors, odd* odds, int step) {{
    sched::priority<3>();
    fp32x4_t v = vectors[thread_id_x()];
    odd o = odds[thread_id_x()];
    sched::pin(v), sched::pin_accumulator(v), sched::pin(o), sched::pin_scalar(step);
    sched::interleave<2, sched::vmem_read, 1, sched::valu | sched::salu, 2>();
    sched::barrier<sched::salu>(), sched::idle<5>(), sched::sleep<2>(), sched::compiler_fence();
    o.parts[2] += step;
    vectors[thread_id_x()] = v + float(step), odds[thread_id_x()] = o;
}}
"""


@pytest.fixture
def module(arch):
    return build_kernels(SOURCE, arch, flags=STRICT)


@pytest.mark.parametrize("name", ["fp32", "fp16"])
def test_fast_functions(module, name):
    x = np.random.default_rng(0).uniform(0.05, 9, (64, 2)).astype(FLOATS[name])
    out = np.zeros((64, len(FAST), 2), x.dtype)
    module.kernel(f"fast_{name}").launch(1, 64, [x, out])
    expected = np.stack([function(x.astype(np.float64)) for function in FAST.values()], 1)
    np.testing.assert_allclose(out, expected, rtol=2 * np.finfo(x.dtype).eps)


def test_scalar_helpers(module):
    x, out = np.random.default_rng(1).uniform(0.1, 4, (64, 3)).astype(np.float32), np.zeros((64, 5), np.float32)
    module.kernel("three").launch(1, 64, [x, out])
    a = x[:, 0].astype(np.float64)
    np.testing.assert_allclose(out.T, [x.max(1), x.min(1), np.exp(a), np.log(a), a.clip(1, 2)], rtol=1e-6)
    words = np.array([0x77665544, 0x33221100, 0x07000502], np.uint32)
    module.kernel("pick").launch(1, 1, [words])
    assert words[0] == 0x77005522


def check_packed(module, name):
    x = (np.random.default_rng(2).integers(-200, 200, (64, 3, 2)) / 16).astype(FLOATS[name])
    out = np.zeros((64, len(PACKED) + 1, 2), x.dtype)
    module.kernel(f"packed_{name}").launch(1, 64, [x, out])
    a, b, c = x.astype(np.float64).transpose(1, 0, 2)
    expected = np.stack([*(function(a, b) for function in PACKED.values()), a * b + c], 1).astype(x.dtype)
    np.testing.assert_array_equal(out.astype(np.float32), expected.astype(np.float32))


@pytest.mark.parametrize("name", FLOATS)
def test_packed_math(module, name):
    check_packed(module, name)


@pytest.mark.parametrize("length", [1, 2, 8])
def test_packed_bf16_math_with_constants(cxx, length):
    source = f"""#include <opus/wave.hpp>
    using V = vector_t<bf16_t, {length}>;
    KERNEL constants(const V* in, V* out) {{
        const V a = in[thread_id_x()], half = 0.5, four = 4;
        out += {len(PACKED) + 1} * thread_id_x();
        {stores("packed", PACKED, "a, half")} *out = packed::fma(a, four, half);
    }}"""
    x = (np.arange(-16 * length, 16 * length).reshape(32, length) / 8).astype(ml_dtypes.bfloat16)
    out = np.zeros((32, len(PACKED) + 1, length), x.dtype)
    build_kernels(source, "gfx1250", cxx=cxx).kernel("constants").launch(1, 32, [x, out])
    a = x.astype(np.float64)
    expected = np.stack([*(function(a, 0.5) for function in PACKED.values()), a * 4 + 0.5], 1)
    np.testing.assert_array_equal(out.astype(np.float64), expected)


def test_packed_math_under_each_compiler(cxx):
    """The types behind fp16_t and bf16_t differ between them."""
    for name in FLOATS:
        check_packed(build_kernels(SOURCE, "gfx942", cxx=cxx), name)


@pytest.mark.parametrize("size", [4, 6, 32])
def test_nontemporal_access(module, size):
    kernel = module.kernel(f"stream{size}")
    data, out = np.random.default_rng(size).integers(0, 256, (2, 64 * size), np.uint8)
    kernel.launch(1, 64, [data, out])
    np.testing.assert_array_equal(out, data)
    accesses = [line for line in kernel.assembly.splitlines() if re.search(r"global_(load|store)", line)]
    assert accesses
    assert all(re.search(r"\b(nt|slc)\b|_NT\b", line) for line in accesses), accesses


def test_hints_change_no_result(module):
    kernel = module.kernel("hinted")
    vectors, odds = np.arange(256, dtype=np.float32), np.arange(192, dtype=np.int16).reshape(64, 3)
    kernel.launch(1, 64, [vectors, odds, np.int32(7)])
    np.testing.assert_array_equal(vectors, np.arange(256) + 7)
    np.testing.assert_array_equal(odds, np.arange(192).reshape(64, 3) + np.array([0, 0, 7]))
    assert {"s_setprio", "s_nop", "s_sleep"} <= set(mnemonics(kernel))


def test_any_type_can_be_pinned(cxx):
    sizes = {"fp8_t": 1, "vector_t<float, 1>": 4, "double": 8, "vector_t<fp16_t, 64>": 128, "array<float, 64>": 256}
    kernels = "".join(
        f"KERNEL k{size}({name}* p) {{ auto x = p[0]; sched::pin_scalar(x), sched::pin(x), sched::pin_accumulator(x);"
        "p[1] = x; }"
        for name, size in sizes.items()
    )
    module = build_kernels(f"#include <opus/wave.hpp>\n{kernels}", "gfx942", cxx=cxx)
    for size in sizes.values():
        data = np.random.default_rng(size).integers(0, 256, (2, size), np.uint8)
        expected = data[[0, 0]]
        module.kernel(f"k{size}").launch(1, 1, [data])
        np.testing.assert_array_equal(data, expected)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("fast::exp2(1.0)", "fast::exp2 takes fp32"),
        ("packed::add(i32x2_t{}, i32x2_t{})", "vectors of fp32, fp16 or bf16"),
        ("sched::priority<4>()", "0 to 3"),
    ],
)
def test_misuse_is_refused(statement, message):
    assert_refused(f"#include <opus/wave.hpp>\nKERNEL k() {{ {statement}; }}", "gfx942", message)
