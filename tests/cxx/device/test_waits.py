"""Each spelling of a wait, as LLVM's disassembler reads it back."""

import re

import pytest

from tests.support.kernels import build_kernels, conformance_failures

ARCHS = ("gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250")

# The call, then what it becomes on each of ARCHS. A wait that promises gfx9's order drains what is counted apart.
EXPECTED = {
    "s_waitcnt_vmcnt(37_I)": (
        "vmcnt 37",
        "vmcnt 37 vscnt 0",
        "vmcnt 37 vscnt 0",
        "loadcnt 37 storecnt 0",
        "loadcnt 37 storecnt 0 asynccnt 0",
    ),
    "s_waitcnt_vmcnt(100_I)": (
        "vmcnt 62",
        "vmcnt 62 vscnt 0",
        "vmcnt 62 vscnt 0",
        "loadcnt 62 storecnt 0",
        "loadcnt 62 storecnt 0 asynccnt 0",
    ),
    "s_waitcnt_lgkmcnt(0_I)": ("lgkmcnt 0", "lgkmcnt 0", "lgkmcnt 0", "dscnt 0 kmcnt 0", "dscnt 0 kmcnt 0"),
    "s_waitcnt_lgkmcnt(20_I)": ("lgkmcnt 14", "lgkmcnt 20", "lgkmcnt 20", "dscnt 20", "dscnt 20"),
    "s_waitcnt(63_I, 3_I, 2_I)": (*["lgkmcnt 3 expcnt 2"] * 3, "dscnt 3 expcnt 2", "dscnt 3"),
    "s_wait_loadcnt<5>()": ("vmcnt 5", "vmcnt 5", "vmcnt 5", "loadcnt 5", "loadcnt 5"),
    "s_wait_storecnt<5>()": ("vmcnt 5", "vscnt 5", "vscnt 5", "storecnt 5", "storecnt 5"),
    "s_wait_asynccnt<5>()": ("vmcnt 5", "", "", "", "asynccnt 5"),
    "s_wait_dscnt(5_I)": ("lgkmcnt 5", "lgkmcnt 5", "lgkmcnt 5", "dscnt 5", "dscnt 5"),
    "s_wait_kmcnt(0_I)": ("lgkmcnt 0", "lgkmcnt 0", "lgkmcnt 0", "kmcnt 0", "kmcnt 0"),
    "s_wait_tensorcnt<5>()": ("", "", "", "", "tensorcnt 5"),
}
SOURCE = "".join(f"KERNEL k{index}() {{ {call}; }}\n" for index, call in enumerate(EXPECTED))


@pytest.mark.parametrize("arch", ARCHS)
def test_every_spelling_works_on_every_family(arch, cxx):
    module = build_kernels(SOURCE, arch, cxx=cxx)
    for index, (call, columns) in enumerate(EXPECTED.items()):
        waits = re.findall(r"([a-z]+cnt)(?:\(| | null, )(0x\w+|\d+)", module.kernel(f"k{index}").assembly)
        found = {(counter, int(count, 0)) for counter, count in waits}
        expected = {(counter, int(count)) for counter, count in re.findall(r"(\w+) (\d+)", columns[ARCHS.index(arch)])}
        assert found == expected, call


@pytest.mark.parametrize("table", ["waits", "descriptors", "lanes"])
def test_rows_conform(table, arch):
    assert not conformance_failures(table, arch)


@pytest.mark.parametrize(
    ("table", "arch", "overlay"),
    [
        (
            "waits",
            "gfx942",
            "wait_families: {gfx9: {instructions: "
            "{s_waitcnt: {vmcnt: [3..0, 15..14], lgkmcnt: [12..9], expcnt: [6..4]}}}}",
        ),
        (
            "descriptors",
            "gfx1250",
            "descriptors: {buffer_gfx1250: {fields: "
            "{base: {bits: 55..0}, num_records: {bits: 100..56}, stride: {bits: 121..108}}}}",
        ),
        ("lanes", "gfx942", "lane_exchanges: {row_mirror: {xor_masks: [14, 15]}}"),
    ],
    ids=["waits", "descriptors", "lanes"],
)
def test_a_wrong_row_fails_to_conform(table, arch, overlay, tmp_path):
    (tmp_path / "wrong.yaml").write_text(f"format: 1\n{overlay}\n")
    assert conformance_failures(table, arch, specs=[tmp_path])
