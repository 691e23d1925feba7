"""Instructions and encodings that hand-written kernels use, and compilers seldom or never emit."""

import numpy as np
import pytest

from opusgen.harness import KernelFault, UnsupportedInstruction, build_source

CLOBBERS = ", ".join(f'"{name}"' for name in ("memory", "scc", "s20", "s21", "s22", "s23", "v10", "v11", "v12", "v13"))


def kernel(arch, assembly):
    """Each thread stores %0, which starts as its id. %1 is `data`, and %2 the wave's number if waves have 32 lanes."""
    text = "\\n".join(assembly.split(";"))
    source = f"""extern "C" __global__ void k(int* out, int* data) {{
        const int thread = __builtin_amdgcn_workitem_id_x();
        int value = thread;
        asm volatile("{text}" : "+v"(value) : "s"(data), "s"(__builtin_amdgcn_readfirstlane(thread / 32)) : {CLOBBERS});
        out[__builtin_amdgcn_workgroup_id_x() * 128 + thread] = value; }}"""
    return build_source(source, arch).kernel("k")


def run(arch, assembly, data=None, grid=1, block=128):
    out = np.zeros((grid, 128), np.int32)
    kernel(arch, assembly).launch(grid, block, [out, data])
    return out.squeeze()[..., :block]


def test_vskip_skips_the_vector_instructions_of_its_own_wave():
    code = "s_setvskip %2, 1; v_add_u32 %0, 1000, %0; s_mov_b32 s20, 7; s_setvskip 0, 0; v_add_u32 %0, s20, %0"
    assert run("gfx942", code).tolist() == [*range(1007, 1071), *range(71, 135)]


def test_scalar_stores_and_atomics():
    data = np.array([0, 0, 10, 100], np.int32)
    code = (
        "s_mov_b32 s20, 5; s_mov_b32 s21, 6; s_store_dwordx2 s[20:21], %1, 0; s_atomic_add s20, %1, 8;"
        "s_mov_b32 s22, 1; s_atomic_sub s22, %1, 12 glc; s_waitcnt lgkmcnt(0); s_dcache_wb; v_mov_b32 %0, s22"
    )
    assert sorted(run("gfx942", code, data, grid=2)[:, ::64].ravel()) == [97, 98, 99, 100]
    assert data.tolist() == [5, 6, 30, 96]
    with pytest.raises(KernelFault, match="out-of-bounds: 4 bytes are updated at offset 12"):
        run("gfx942", code, data[:3])


def test_lanes_are_read_and_written_through_the_index_mode():
    code = (
        "v_mov_b32 v12, 0; v_mov_b32 v13, %0; s_mov_b32 s21, 3; s_set_gpr_idx_on s21, gpr_idx(SRC0);"
        "v_readlane_b32 s20, v10, 9; s_nop 0; s_set_gpr_idx_on 2, gpr_idx(DST); v_writelane_b32 v10, s20, 1;"
        "s_set_gpr_idx_off; v_mov_b32 %0, v12"
    )
    assert {at: value for at, value in enumerate(run("gfx942", code).tolist()) if value} == {1: 9, 65: 73}


@pytest.mark.parametrize(
    ("load", "waits", "other"),
    [
        ("v_mov_b32 v10, 0; global_load_b32 v11, v10, %1", "vmcnt", "lgkmcnt"),
        ("s_load_b32 s20, %1", "lgkmcnt", "vmcnt"),
    ],
)
def test_waits_on_one_counter_on_gfx11(load, waits, other):
    code = f"s_version 6; {load}; s_waitcnt_{{}} null, 0; v_mov_b32 %0, {'v11' if waits == 'vmcnt' else 's20'}"
    assert (run("gfx1100", code.format(waits), np.array([42], np.int32)) == 42).all()
    with pytest.raises(KernelFault, match=f"missing-wait.*{waits}"):
        run("gfx1100", code.format(other), np.array([42], np.int32))


@pytest.mark.parametrize(
    ("arch", "field", "expected"),
    [
        ("gfx942", "HW_REG_XCC_ID, 0, 4", [[group % 8] * 4 for group in range(10)]),
        ("gfx942", "HW_REG_HW_ID, 4, 2", [[0, 0, 1, 1]] * 10),
        ("gfx90a", "HW_REG_HW_ID, 13, 2", [[group // 8] * 4 for group in range(10)]),
        ("gfx1100", "HW_REG_HW_ID1, 8, 2", [[0, 1, 2, 3]] * 10),
        ("gfx1201", "HW_REG_HW_ID1, 10, 4", [[group % 8] * 4 for group in range(10)]),
    ],
)
def test_hardware_ids(arch, field, expected):
    assert run(arch, f"s_getreg_b32 s20, hwreg({field}); v_mov_b32 %0, s20", grid=10)[:, ::32].tolist() == expected


def in_bank_one(choice):
    """v266 starts as 1. After `choice`, 7 goes to v10 of the destination's bank. Gives v266."""
    start = "s_set_vgpr_msb 64; v_mov_b32 v10, 1; s_set_vgpr_msb 0"
    end = "s_set_vgpr_msb 1; v_mov_b32 %0, v10; s_set_vgpr_msb 0"
    return run("gfx1250", f"{start}; {choice}; s_nop 0; v_mov_b32 v10, 7; {end}")[::32].tolist()


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 12, 8), 1", [7] * 4),
        ("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 23, 1), 0x1001", [7] * 4),
        ("s_set_vgpr_msb 64; s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 23, 1), 1", [1] * 4),
        ("s_setreg_b32 hwreg(HW_REG_WAVE_MODE, 12, 1), %2", [1, 7, 1, 7]),
        ("s_bitcmp1_b32 %2, 1; s_cbranch_scc1 1; s_set_vgpr_msb 64", [7, 7, 1, 1]),
    ],
)
def test_each_wave_has_its_own_register_banks(choice, expected):
    assert in_bank_one(choice) == expected


def test_unused_bits_that_llvm_does_not_expect():
    words = ".long 0xd0310000, 0, 0x7c7c2420; .long 0xcc350000, 0x0402a564, 0xcc88006c, 0x1a021108"
    listed = [instruction.text for instruction in kernel("gfx1250", words).instructions]
    assert "tensor_load_to_lds s[32:35], s[36:43]" in listed
    assert "v_wmma_scale_f32_32x16x128_f4 v[108:123], v[8:23], v[8:15], 0, v100, v82" in listed


@pytest.mark.parametrize(
    ("code", "words"),
    [(".long 0xffffffff", "cannot decode"), (".long 0xcc350000, 0x0402a564", "no matrix instruction")],
)
def test_what_has_no_meaning_is_refused(code, words):
    with pytest.raises(UnsupportedInstruction, match=words):
        run("gfx1250", code)


def test_arithmetic_is_indexed_by_each_waves_own_index():
    code = (
        "v_mov_b32 v10, 100; v_mov_b32 v12, 200; s_set_gpr_idx_on %2, gpr_idx(SRC1);"
        "v_add_u32 %0, %0, v10; s_set_gpr_idx_off"
    )
    assert run("gfx942", code).tolist() == [*range(100, 164), *range(264, 328)]
