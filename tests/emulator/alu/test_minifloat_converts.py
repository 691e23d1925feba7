"""fp8, fp6 and fp4 converts against ml_dtypes and values worked out from the guides."""

import ml_dtypes
import numpy as np
import pytest

from tests.emulator.alu.machine import DEFAULT_MODE, FP16_OVERFLOW, Machine, apply
from tests.emulator.alu.test_worked_values import INF, NAN, result_of

FP8 = [
    ("gfx942", "fp8", ml_dtypes.float8_e4m3fnuz),
    ("gfx942", "bf8", ml_dtypes.float8_e5m2fnuz),
    ("gfx950", "fp8", ml_dtypes.float8_e4m3fn),
    ("gfx1201", "bf8", ml_dtypes.float8_e5m2),
]
SMALLER = {"fp4": ml_dtypes.float4_e2m1fn, "fp6": ml_dtypes.float6_e2m3fn, "bf6": ml_dtypes.float6_e3m2fn}
# Every bf16, which includes every tie of these formats, and its neighbours in fp32.
PROBES = ((np.arange(1 << 16, dtype=np.uint32) << 16)[:, None] + np.uint32([0, 1, 0xFFFF])).ravel().view(np.float32)


@pytest.mark.parametrize(("arch", "name", "dtype"), FP8)
@np.errstate(all="ignore")
def test_fp8_both_ways(arch, name, dtype):
    codes = np.arange(256, dtype=np.uint8)
    widened = apply(arch, f"v_cvt_f32_{name}_e32 v0, v1", codes).view(np.float32)[:, 0]
    np.testing.assert_array_equal(widened, codes.view(dtype).astype(np.float32))
    narrowed = apply(arch, f"v_cvt_pk_{name}_f32 v0, 0, v1", PROBES)[:, 1]
    np.testing.assert_array_equal(narrowed, PROBES.astype(dtype).view(np.uint8))


@pytest.mark.parametrize("name", SMALLER)
@pytest.mark.parametrize("arch", ["gfx950", "gfx1250"])
@np.errstate(all="ignore")
def test_scaled_blocks_both_ways(arch, name):
    dtype, width = SMALLER[name], int(name[2])
    count = {"gfx950": {4: 2, 6: 32}, "gfx1250": {4: 8, 6: 16}}[arch][width]
    values = np.random.default_rng(3).choice(PROBES[(abs(PROBES) > 2**-5) & (abs(PROBES) < 2**8)], (count, 256))
    expected = (values / 4).astype(dtype)
    inputs = [f"v{32 + element}" for element in range(count)]
    packed, wide = f"v[8:{8 + (count * width - 1) // 32}]", f"v[64:{63 + count}]"
    narrow, widen = {
        2: (f"pk_fp4_f32 {packed}, v32, v33", f"scalef32_pk_f32_fp4 {wide}, {packed}, 4.0"),
        32: (f"2xpk16_{name}_f32 {packed}, v[32:47], v[48:63]", f"scalef32_pk32_f32_{name} {wide}, {packed}, 4.0"),
    }.get(
        count,
        (f"pk{count}_{name}_f32 {packed}, v[32:{31 + count}]", f"scale_pk{count}_f32_{name} {wide}, {packed}, 0x8181"),
    )
    if count == 32:
        inputs = [f"v{32 + element // 2 + 16 * (element % 2)}" for element in range(count)]
    text = f"v_cvt_scalef32_{narrow}, 0x40e00000; v_cvt_{widen}"  # only the exponent of 7.0 counts
    bits = np.unpackbits(apply(arch, text, *values, names=inputs, result=packed), axis=1, bitorder="little")
    codes = np.packbits(bits[:, : count * width].reshape(-1, count, width), axis=2, bitorder="little")
    np.testing.assert_array_equal(codes[:, :, 0].T, expected.view(np.uint8))
    restored = apply(arch, text, *values, names=inputs, result=wide).view(np.float32)
    np.testing.assert_array_equal(restored.T, expected.astype(np.float32) * 4)


@pytest.mark.parametrize(
    ("arch", "text", "sources", "expected"),
    [
        ("gfx950", "v_cvt_pk_fp8_f32 v0, v1, -v2 op_sel:[0,0,1]", [1.0, 2.0], 0xC038BBBB),
        ("gfx950", "v_cvt_f32_fp8_sdwa v0, v1 src0_sel:BYTE_2", [0x00380000], 0x3F800000),
        ("gfx950", "v_cvt_pk_f32_fp8_sdwa v[0:1], v2 src0_sel:WORD_1", [0, 0x40380000], 0x3F800000),
        ("gfx1201", "v_cvt_f32_fp8_e64 v0, v1 byte_sel:1", [0x3800], 0x3F800000),
        ("gfx1201", "v_cvt_pk_f32_fp8_e32 v[0:1], v2.h", [0, 0x40380000], 0x3F800000),
        ("gfx950", "v_cvt_scalef32_f16_fp8 v0, v1, 2.0 op_sel:[0,1,1]", [0x00380000], 0x4000BBBB),
        ("gfx950", "v_cvt_scalef32_pk_bf16_fp4 v0, v1, 0.5 op_sel:[1,1,0]", [0x7A000000], 0x4040BF00),
        ("gfx950", "v_cvt_scalef32_pk_fp4_f16 v0, v1, 1.0 op_sel:[0,0,0,1]", [0x7C003C00], 0xAA72BBBB),
        ("gfx950", "v_cvt_scalef32_pk_fp8_bf16 v0, v1, 2.0 op_sel:[0,0,1]", [0x40003F80], 0x3830BBBB),
        ("gfx950", "v_cvt_scalef32_pk_fp8_f32 v0, v1, v1, 0", [2.0**-126], 0xAAAA4040),
        ("gfx1250", "v_cvt_pk_fp8_f16 v0.h, v1 op_sel:[0,1]", [0x40003C00], 0x4038BBBB),
        ("gfx1250", "v_cvt_pk_fp8_f32 v0.l, v1, v2 clamp", [1.0, 114688.0], 0xAAAAFE78),
        ("gfx1250", "v_cvt_f32_fp8_e64 v0, v1 clamp", [0x80], 0x40000000),
        # 1 + 1/32 is a quarter of the way from one fp8 to the next.
        ("gfx950", "v_cvt_sr_fp8_f32 v0, v1, v2 op_sel:[0,0,1,0]", [1.03125, 0xBFFFFFFF], 0xAAAA38BB),
        ("gfx1201", "v_cvt_sr_fp8_f32 v0, v1, v2 byte_sel:3", [1.03125, 0xC0000000], 0x39AABBBB),
        ("gfx950", "v_cvt_sr_bf16_f32 v0, v1, v2 op_sel:[0,0,1]", [0x3F804000, 0xC0000000], 0x3F81BBBB),
        ("gfx1250", "v_cvt_sr_pk_bf16_f32 v0, v1, v1, v2", [0x3F804000, 0xC000BFFF], 0x3F813F80),
        # The second element sees the seed shifted left by one.
        ("gfx950", "v_cvt_scalef32_sr_pk_fp4_f16 v0, v1, v2, 1.0", [0x3D003D00, 0x40000000], 0xAAAABB32),
    ],
)
def test_worked_values(arch, text, sources, expected):
    assert result_of(arch, text, sources) == hex(expected)


@pytest.mark.parametrize(
    ("name", "sources", "expected"),
    [("fp8", [1e6, INF | 1 << 31], 0xFE7E), ("bf8", [1e6, INF], 0x7B7B), ("fp8", [NAN, 1.0], 0x387F)],
)
def test_fp16_overflow_mode_saturates(name, sources, expected):
    result = result_of("gfx950", f"v_cvt_pk_{name}_f32 v0, v1, v2", sources, DEFAULT_MODE | FP16_OVERFLOW)
    assert result == hex(0xAAAA0000 | expected)


@pytest.mark.parametrize(
    ("source", "select", "lower", "upper"),
    [
        ("fp4 v[0:7], v8", 0, (0, 0), (0, 1)),
        ("fp4 v[0:7], v8", 3, (1, 2), (1, 3)),
        ("fp4 v[0:7], v8", 6, (0, 1), (0, 3)),
        ("fp8 v[0:7], v[10:11]", 1, (1, 0), (1, 0)),
        ("fp8 v[0:7], v[10:11]", 4, (0, 1), (0, 1)),
    ],
)
def test_scales_come_from_one_half_of_the_wave(source, select, lower, upper):
    """`lower` and `upper` give the half and the byte that scale lanes 3 and 19."""
    scales = np.arange(100, 228, dtype=np.uint8).reshape(32, 4)
    machine = Machine("gfx1250", v8=0x2, v10=0x38, v12=scales.view(np.uint32)[:, 0])
    result = machine.run(f"v_cvt_scale_pk8_f32_{source}, v12 scale_sel:{select}")["v0"]
    assert list(result[[3, 19]] >> 23) == [scales[16 * half + 3, byte] for half, byte in (lower, upper)]
