"""Plain clang builds with no program beside it but a linker, as conda-forge's must."""

from opusgen.harness.toolchain import find_toolchain
from opusgen.harness.tools import run_tool


def test_a_build_runs_no_bundler(cxx, tmp_path):
    (tmp_path / "empty.hip").touch()
    steps = run_tool([*find_toolchain("gfx942", cxx).command, "-###", tmp_path / "empty.hip"]).stderr
    assert "elf64_amdgpu" in steps
    assert "clang-offload-bundler" not in steps
