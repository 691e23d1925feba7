import pytest

from tests.support.kernels import conformance_failures


def test_every_row_conforms(arch):
    assert conformance_failures("memory", arch) == {}


@pytest.mark.exhaustive
def test_every_row_conforms_with_every_compiler(arch, cxx):
    assert conformance_failures("memory", arch, cxx=cxx) == {}


@pytest.mark.parametrize(
    ("arch_name", "row", "mutation", "failure"),
    [
        ("gfx950", "buffer_load_lds_b96", "lane_stride: 12", "unwritten"),
        ("gfx942", "buffer_load_lds_b32", "offset_bits: 13", "no instruction matches"),
        ("gfx1100", "raw_buffer_store_b64", "mnemonics: [buffer_store_b32]", "no instruction matches"),
        ("gfx942", "buffer_atomic_add_i32", "intrinsic: sub.i32", "not equal"),
        ("gfx90a", "buffer_atomic_add_bf16x2", "needs: [mfma]", "made no code object"),
    ],
)
def test_mutated_row_fails(tmp_path, arch_name, row, mutation, failure):
    (tmp_path / "mutated.yaml").write_text(f"format: 1\nmemory:\n  {row}: {{{mutation}}}\n")
    assert failure in conformance_failures("memory", arch_name, [row], specs=[tmp_path])[row]
