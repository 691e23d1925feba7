"""What a cast accepts and returns, and the values that AMD's header gets wrong."""

import ml_dtypes
import numpy as np
import pytest

from tests.support.casts import CONVERT
from tests.support.host import STRICT
from tests.support.kernels import REFERENCE, assert_refused, build_kernels, mnemonics
from tests.support.paths import needs_shared


def evaluate(expressions, inputs, arch, **options):
    """The bits of each expression, of up to 4 bytes, where `x[i]` is a float that the compiler cannot know."""
    body = "".join(
        f"{{ auto y = {e}; __builtin_memcpy(out + {i}, &y, sizeof y); }}\n" for i, e in enumerate(expressions)
    )
    prelude = "" if "include" in options else CONVERT
    kernel = build_kernels(f"{prelude}KERNEL k(const float* x, u32_t* out) {{ {body} }}", arch, **options).kernel("k")
    out = np.zeros(len(expressions), np.uint32)
    kernel.launch(1, 1, [np.asarray(inputs, np.float32), out])
    return dict(zip(expressions, map(int, out), strict=True))


def assert_values(expected, inputs, arch, **options):
    assert evaluate(list(expected), inputs, arch, **options) == expected


def fp32(value):
    return int(np.float32(value).view(np.uint32))


def test_values_from_bug_reports(arch):
    fnuz = arch == "gfx942"
    expected = {
        "cast<fp8_ocp_t>(x[0])": 0x00,
        "cast<fp8_ocp_t>(x[1])": 0x02,
        "cast<fp8_ocp_t>(x[2])": 0x80,
        "cast<fp8_ocp_t>(x[3])": 0x7E,
        "cast<fp8_ocp_t>(x[4])": 0x7F,
        "saturating_cast<fp8_t>(x[4])": 0x7F if fnuz else 0x7E,
        "cast<fp8_t>(x[5])": 0x40 if fnuz else 0x38,
        "cast<fp8_fnuz_t>(x[5])": 0x40,
        "cast<fp8_t>(x[6])": 0x80 if fnuz else 0x7F,
        "cast<bf8_t>(x[6] * x[6])": 0x80 if fnuz else 0x7C,
        "cast<i8_t>(x[6])": 127,
        "cast<i8_t>(300.0f)": 127,
        "cast<i32_t>(x[5] > 0 ? __builtin_inff() : x[5])": 2**31 - 1,
        "cast<fp8_t>(fp32x2_t{x[5], x[5] * 2}, 1_I)": 0x4840 if fnuz else 0x4038,
        "cast<float>(cast<fp8_t>(fp32x2_t{0, x[5]}), 1_I)[1]": fp32(1),
    }
    assert_values(expected, [2**-10, 3 * 2**-10, -0.0, 464, 466, 1, 1000], arch)


def test_a_constant_out_of_range_saturates(cxx):
    expected = {
        "cast<i32_t>(x[0] > 0 ? 1e10f : x[0])": 2**31 - 1,
        "cast<u32_t>(fp32x8_t(1e10f))[5]": 2**32 - 1,
        "cast<u8_t>(x[0] > 0 ? -__builtin_inff() : x[0])": 0,
        'cast<i8_t>(fp32x4_t{1e10f, -129.0f, __builtin_nanf(""), -x[0]})': 0xFF00807F,
    }
    assert_values(expected, [1], "gfx942", cxx=cxx)


BF16_INPUTS = np.uint32([0x3F80FFFF, 0x3F808000, 0x3F818000, 0x7F800001, 0x7FFFFFFF, 0xFFFFFFFF, 0x7F7FFFFF, 0x8001])
NAN = "NaN"
NEAREST = [0x3F81, 0x3F80, 0x3F82, NAN, NAN, NAN, 0x7F80, 0x0001]
BF16_MODES = [
    NEAREST,
    [0x3F80, 0x3F80, 0x3F81, NAN, NAN, NAN, 0x7F7F, 0x0000],
    [0x3F80, 0x3F80, 0x3F81, 0x7F80, NAN, NAN, 0x7F7F, 0x0000],
    NEAREST,
    [0x3F81, 0x3F81, 0x3F82, NAN, NAN, NAN, 0x7F80, 0x0001],
]


def bf16_results(arch, modes, flags=()):
    """For each mode argument, what a vector gives and then what each scalar gives."""
    body = "".join(
        f"""out[{2 * n}] = cast<bf16_t>(*in{mode});
        for (int i = 0; i < 8; ++i) out[{2 * n + 1}][i] = fp32_to_bf16((*in)[i]{mode});"""
        for n, mode in enumerate(modes)
    )
    kernel = build_kernels(f"KERNEL k(const fp32x8_t* in, bf16x8_t* out) {{ {body} }}", arch, flags=flags).kernel("k")
    out = np.zeros((2 * len(modes), 8), np.uint16)
    kernel.launch(1, 1, [BF16_INPUTS, out])
    return [[NAN if code & 0x7FFF > 0x7F80 else code for code in row] for row in out.tolist()]


def test_bf16_modes_are_obeyed_and_the_default_rounds(arch):
    results = bf16_results(arch, [*(f", {mode}_I" for mode in range(5)), ""])
    assert results[::2] == results[1::2] == [*BF16_MODES, NEAREST]


def test_the_users_default_bf16_mode_holds_where_it_did(arch):
    expected = NEAREST if arch in ("gfx950", "gfx1201", "gfx1250") else BF16_MODES[2]
    assert bf16_results(arch, [""], flags=["-DOPUS_FP32_to_BF16_DEFAULT=2"]) == [expected] * 2


BF16_FORMS = {
    "vector": "y = cast<bf16_t>(x, mode);",
    "scalars": "for (int i = 0; i < 8; ++i) y[i] = cast<bf16_t>(x[i], mode);",
}


def bf16_kernel(form, mode, arch, **options):
    body = f"""KERNEL k(const fp32x8_t* in, bf16x8_t* out) {{
        const int at = block_id_x() * 256 + thread_id_x();
        const auto x = in[at];
        const auto mode = {mode}_I;
        bf16x8_t y;
        {BF16_FORMS[form]}
        out[at] = y;
    }}"""
    return build_kernels(body, arch, **options).kernel("k")


@pytest.mark.parametrize("form", BF16_FORMS)
@pytest.mark.parametrize("arch", ["gfx908", "gfx942", "gfx1100"])
def test_software_rounds_every_upper_half_to_bf16(arch, form):
    """Each sign, exponent and kept mantissa, with the lower halves at which the result may change."""
    bits = np.uint32(np.arange(1 << 16)[:, None] << 16 | [0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF]).ravel()
    out = np.zeros(bits.size, ml_dtypes.bfloat16)
    bf16_kernel(form, 0, arch).launch(bits.size // 2048, 256, [bits, out])
    is_nan = np.isnan(bits.view(np.float32))
    assert np.array_equal(out.view(np.uint16) & 0x7FFF > 0x7F80, is_nan)
    assert out[~is_nan].tobytes() == bits[~is_nan].view(np.float32).astype(ml_dtypes.bfloat16).tobytes()


@pytest.mark.parametrize("form", BF16_FORMS)
def test_rounding_to_bf16_costs_three_instructions_a_value_and_no_branch(form, cxx):
    rounding, truncating = (mnemonics(bf16_kernel(form, mode, "gfx942", cxx=cxx)) for mode in (0, 2))
    extra = sum(m.startswith("v_") for m in rounding) - sum(m.startswith("v_") for m in truncating)
    assert extra <= 3 * 8 + 1  # the half may be moved to a register
    assert not [m for m in rounding if "exec" in m]


def test_rounding_a_constant_to_bf16_costs_nothing():
    kernel = build_kernels("KERNEL k(bf16_t* out) { float x = 0.1f; *out = cast<bf16_t>(x); }", "gfx942").kernel("k")
    assert "0x3dcd" in kernel.assembly


def test_an_fma_on_fp16_survives_a_cast_to_bf16(cxx):
    fma = "__builtin_fmaf(x[0], x[1], cast<float>(reinterpret_cast<const fp16_t*>(x)[4]))"
    inputs = np.concatenate([np.float32([2, 3]), np.float16([10, 0]).view(np.float32)])
    expected = {f"cast<bf16_t>({fma})": 0x4180, f"cast<bf16_t>(fp32x2_t({fma} + 0 * x[0]))[0]": 0x4180}
    assert_values(expected, inputs, "gfx1250", cxx=cxx)


def test_no_shape_of_vector_lets_an_fma_fuse_with_its_cast_to_bf16(cxx):
    """Clang turns a vector convert into a scalar one when its inputs are equal, or all but one unused."""
    shapes = ["fp32x8_t(f)", "fp32x16_t{f}", "fp32x2_t{1, f}", "__builtin_shufflevector(pair, pair, -1, -1, -1, 0)"]
    kernels = "".join(
        f"""KERNEL k{i}(const float* x, const _Float16* h, void* out) {{
            const float f = __builtin_fmaf(x[lane_id()], x[64], h[lane_id()]);
            const fp32x2_t pair = f;
            auto y = cast<bf16_t>({shape});
            static_cast<decltype(y)*>(out)[lane_id()] = y;
        }}"""
        for i, shape in enumerate(shapes)
    )
    module = build_kernels(kernels, "gfx1250", cxx=cxx)
    for i in range(len(shapes)):
        assert "v_cvt_pk_bf16_f32" in mnemonics(module.kernel(f"k{i}"))
        assert not [m for m in mnemonics(module.kernel(f"k{i}")) if m.endswith(("mixlo_bf16", "mixhi_bf16"))]


AMD_SPELLINGS = {
    "fp32_to_fp32(x[0])": fp32(1),
    "fp16_to_fp32(fp32_to_fp16(x[1]))": fp32(6),
    "bf16_to_fp32(fp32_to_bf16(x[1]))": fp32(6),
    "fp32_to_bf16_rtn_raw(x[1])": 0x40C0,
    "fp8_to_fp32(fp32_to_fp8(x[1]))": fp32(6),
    "i8_to_fp32(fp32_to_i8(-x[1]))": fp32(-6),
    "fp8_to_fp32_packed_x2(fp32_to_fp8_packed_x2(fp32x2_t{x[0], x[1]}))[1]": fp32(6),
    "fp8_to_fp32_packed_x4(fp32_to_fp8_packed_x4(fp32x4_t{0, 0, x[0], x[1]}))[2]": fp32(1),
    "fp32_to_fp4_packed_x2(fp32x2_t{x[0], x[1]})": 0x72,
    "fp32_to_fp4_packed_x4(fp32x4_t{x[0], x[1], 0, -x[1]}, 2.0f)": 0xD051,
    "fp4_to_fp32_packed_x8(fp32_to_fp4_packed_x8(fp32x8_t(x[1]), 2.0f), 4.0f)[7]": fp32(12),
    "fp4_to_fp32_packed_x4(cast<fp4_t>(fp32x4_t(x[1])), 0.5f)[3]": fp32(3),
    "bf16_to_fp4_packed_x2(cast<bf16_t>(fp32x2_t{x[0], x[1]}))": 0x72,
    "fp4_to_bf16_packed_x2(__builtin_bit_cast(fp4_t, u8_t(0x72 * x[0])))": 0x40C03F80,
    "fp4_to_fp32_packed_x2(__builtin_bit_cast(fp4_t, u8_t(0x72 * x[0])))[1]": fp32(6),
    "fp32x2_t(cast<float>(__builtin_bit_cast(fp4_t, u8_t(0x72 * x[0]))))[1]": fp32(6),
    "cast<float>(__builtin_bit_cast(fp4_t, u8_t(0x72 * x[0])))[1]": fp32(6),
    "get<1>(cast<fp16_t>(opus::make_tuple(x[0], x[1])))": 0x4600,
    "cast<fp8_t>(make_array(x[0], x[1], x[1], x[0]))[3]": None,
    "med3(x[1], -x[0], x[0])": fp32(1),
}


def test_the_named_casts(arch):
    one = 0x40 if arch == "gfx942" else 0x38
    assert_values({text: bits or one for text, bits in AMD_SPELLINGS.items()}, [1, 6], arch)


@needs_shared
def test_amds_header_gives_the_same_where_it_works():
    assert_values({text: bits or 0x38 for text, bits in AMD_SPELLINGS.items()}, [1, 6], "gfx950", include=REFERENCE)


@pytest.mark.parametrize("arch", ["gfx90a", "gfx950"])
def test_containers_and_stand_ins(arch):
    pair = "fp32x2_t{x[0], x[1]}"
    expected = {
        f"cast<fp16_t>(make_array({pair}, -{pair}))[1]": 0xC600BC00,
        f"get<1>(cast<bf16_t>(make_tuple(1, {pair})))": 0x40C03F80,
        f"cast<float>(cast<fp4_t>({pair})[1])": fp32(6),
        "cast<float>(cast<fp4_t>(x[1])) * 2": fp32(12),
        "cast<fp16_t>(cast<float>(cast<fp4_t>(x[1])))": 0x4600,
        "get<0>(cast<float>(make_tuple(cast<fp4_t>(x[1]))))": fp32(6),
        "cast<fp4_t>(x[1] * 4, cast<e8m0_t>(x[0] * 4))": 0x7,
        "cast<fp4_t>(x[1] * 4, 4.0)": 0x7,
        "cast<_Float16>(cast<__fp16>(x[1]))": 0x4600,
        "cast<char>(cast<long>(-x[1]))": 0xFA,
        # Each part of a container goes on with the next draws.
        "cast<fp8_t>(make_array(fp32x2_t(1.07f), fp32x2_t(1.07f)), stochastic{0})": 0x39383938,
        "cast<fp8_t>(fp32x4_t(1.07f), stochastic{0})": 0x39383938,
    }
    assert_values(expected, [1, 6], arch)


def test_result_types(cxx):
    types = {
        "cast<fp16_t>(fp32x8_t{})": "fp16x8_t",
        "cast<fp8_t>(array<float, 3>{})": "array<fp8_t, 3>",
        "cast<fp4_t>(fp32x8_t{})": "array<fp4_t, 8>",
        "cast<fp4_t>(fp32x16_t{})": "vector_t<fp4_t, 16>",
        "cast<float>(array<fp4_t, 8>{})": "fp32x8_t",
        "cast<float>(array<fp4_t, 16>{})": "array<float, 16>",
        "cast<float>(vector_t<fp6_t, 32>{})": "fp32x32_t",
        "cast<i8_t>(tuple<float, fp32x2_t>{})": "tuple<i8_t, i8x2_t>",
    }
    checks = "".join(f"static_assert(is_same_v<decltype({text}), {name}>);\n" for text, name in types.items())
    constants = """static_assert(cast<float>(cast<fp8_t>(1.6f)) == 1.625f && cast<float>(cast<bf16_t>(257.0f)) == 256);
        static_assert(!is_dtype_v<void> && !is_dtype_v<int[2]> && !is_dtype_v<bool> && is_dtype_v<const fp4_t&>);
        static_assert(cast<u8_t>(-1.0f) == 0 && cast<float>(cast<fp16_t>(0.5f)) == 0.5f);"""
    assert not build_kernels(f"KERNEL k() {{ {checks} {constants} }}", "gfx942", cxx=cxx, flags=STRICT).warnings


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("cast<fp16x2_t>(fp32x2_t{})", "name the element"),
        ("cast<float>(nullptr)", "a number, or a vector"),
        ("cast<fp16_t>(1.0f, 2.0f)", "scaled cast"),
        ("cast<fp8_t>(fp4_t{}, 2.0f)", "scaled cast"),
        ("cast<e8m0_t>(1.0f, 2.0f)", "scaled cast"),
        ("cast<fp8_t>(1.0f, 2.0f, 2.0f)", "at most one each"),
        ("cast<fp16_t>(1.0f, 2_I)", "bf16_t result only"),
        ("cast<bf16_t>(1.0f, 5_I)", "modes 0 to 4"),
        ("cast<fp8_t>(fp32x2_t{}, 2_I)", "sel"),
        ("cast<float>(1.0, stochastic{1})", "narrower than 32 bits"),
        ("fp32_to_fp8_packed_x4(fp32x2_t{})", "number of values in its name"),
    ],
)
def test_misuse_is_refused(expression, message):
    assert_refused(f"{CONVERT}KERNEL k() {{ (void){expression}; }}", "gfx950", message)


@pytest.mark.parametrize(
    ("name", "numpy_type"),
    [("fp8_t", ml_dtypes.float8_e4m3fn), ("bf8_t", ml_dtypes.float8_e5m2), ("fp6_t", ml_dtypes.float6_e2m3fn)],
)
def test_min_max_and_med3_compare_values(name, numpy_type):
    source = f"""KERNEL k({name} (*v)[6]) {{
        auto& p = v[thread_id_x()];
        p[3] = opus::min(p[0], p[1]), p[4] = opus::max(p[0], p[1]), p[5] = med3(p[0], p[1], p[2]);
    }}"""
    values = np.random.default_rng(0).normal(0, 3, (256, 6)).astype(numpy_type)
    build_kernels(source, "gfx950").kernel("k").launch(1, 256, [values.view(np.uint8)])
    got = values.astype(np.float32)
    np.testing.assert_array_equal(got[:, 3:].T, [got[:, :2].min(1), got[:, :2].max(1), np.median(got[:, :3], 1)])


def test_min_and_max_on_vectors_and_halves(cxx):
    expected = {
        "opus::max(cast<bf16_t>(-x[0]), cast<bf16_t>(-x[1]))": 0xBF80,
        "opus::min(cast<bf16_t>(fp32x2_t{-x[0], x[0]}), cast<bf16_t>(fp32x2_t{-x[1], x[1]}))": 0x3F80C0C0,
        'opus::max(cast<fp8_t>(fp32x2_t{-x[0], x[0]}), cast<fp8_t>(fp32x2_t{-x[1], __builtin_nanf("")}))': 0x38B8,
        "opus::min(cast<int4_t>(-x[1]), cast<int4_t>(x[0]))": 0xA,
        "opus::max(cast<fp4_t>(-x[1]), cast<fp4_t>(x[0]))": 0x2,
        "med3(cast<fp16_t>(x[1]), cast<fp16_t>(-x[0]), cast<fp16_t>(x[0]))": 0x3C00,
        "med3(int(x[1]), 7, -3)": 6,
    }
    assert_values(expected, [1, 6], "gfx1201", cxx=cxx)
