"""The wait and descriptor tables against sources that are not ours, and their mistakes."""

import random
import re
import shutil
import subprocess

import numpy as np
import pytest

from opusgen.errors import OpusgenError
from opusgen.model import load_model

MODEL = load_model()
LLVM_MC = shutil.which("llvm-mc-22")


@pytest.mark.skipif(not LLVM_MC, reason="llvm-mc is not installed")
@pytest.mark.parametrize("name", ["gfx942", "gfx1030", "gfx1100"])
def test_s_waitcnt_is_encoded_as_llvm_does(name):
    family = MODEL.waits.of(MODEL.arch(name))
    instruction = family.instructions["s_waitcnt"]
    waits = [{counter: n} for counter in instruction.fields for n in range(family.counters[counter].limit + 1)]
    text = "".join(f"s_waitcnt {counter}({n})\n" for wait in waits for counter, n in wait.items())
    command = [LLVM_MC, "-triple=amdgcn", f"-mcpu={name}", "-show-encoding"]
    listing = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    encoded = [int(high + low, 16) for low, high in re.findall(r"encoding: \[0x(..),0x(..)", listing)]
    assert encoded == [instruction.encode(wait) for wait in waits]
    assert all(wait.items() <= instruction.decode(bits).items() for wait, bits in zip(waits, encoded, strict=True))


@pytest.mark.parametrize(
    ("name", "dword3"),
    [("gfx90c", 0x20000), ("gfx1030", 0x31014000), ("gfx1151", 0x31004000), ("gfx1201", 0x31004000), ("gfx1250", 0)],
)
def test_raw_buffers_are_those_of_amds_libraries(name, dword3):
    assert MODEL.descriptors.of(MODEL.arch(name))["buffer"].pack() == (0, 0, 0, dword3)


@pytest.mark.parametrize("descriptor", MODEL.descriptors.by_name.values(), ids=lambda descriptor: descriptor.name)
def test_fields_survive_packing(descriptor):
    rng = random.Random(0)
    rows = [{name: rng.randint(0, field.limit) for name, field in descriptor.fields.items()} for _ in range(20)]
    packed = [descriptor.pack(**row) for row in rows]
    assert [descriptor.unpack(dwords) for dwords in packed] == rows
    for name, field in descriptor.fields.items():
        assert field.read(np.array(packed, np.uint64).T).tolist() == [row[name] for row in rows]


def test_pack_refuses_what_does_not_fit():
    group = MODEL.descriptors.by_name["tdm_group1"]
    with pytest.raises(OpusgenError, match="0 to 65535, not 65536"):
        group.pack(tile_dim0=65536)
    with pytest.raises(OpusgenError, match="did you mean 'tile_dim"):
        group.pack(tile_dim=1)


def extra(fields):
    return f"descriptors:\n  extra: {{needs: [tdm], dwords: 4, fields: {{{fields}}}}}"


def gfx9(change):
    return f"wait_families:\n  gfx9: {{{change}}}"


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (extra("a: {bits: 40..0}, b: {bits: 7..4}, c: {bits: 41..40}"), r"c \(41\.\.40\) overlaps a \(40\.\.0, line 3"),
        (extra("a: {bits: 128..100}"), "past the last bit, 127"),
        (extra("a: {bits: 64..0}"), "at most 64"),
        (extra("a: {bits: 1..0, default: 4}"), "default 4 does not fit a"),
        (
            "descriptors:\n  b: {role: buffer, needs: tdm, dwords: 4, fields: {}}",
            "lacks base, stride, num_records",
        ),
        ("descriptors:\n  mine: {needs: [tdm], role: tdm_group0, dwords: 1, fields: {}}", "gfx1250 has both"),
        (gfx9("instructions: {s_waitcnt: {vmcnt: [3..0], lgkmcnt: [4..3], expcnt: [7]}}"), "overlaps vmcnt"),
        (gfx9("instructions: {s_waitcnt: {vmcnt: [3..0], lgkcnt: [5..4], expcnt: [7]}}"), "did you mean 'lgkmcnt'"),
        (gfx9("counters: {vmcnt: [load], lgkmcnt: [lds, scalar], expcnt: []}"), "nothing counts 'store'"),
        ("lane_exchanges:\n  swizzle: {xor_masks: [31, 1]}", r"the lowest comes first: \[1, 31\]"),
    ],
)
def test_a_bad_row_is_located(table, message, tmp_path):
    (tmp_path / "bad.yaml").write_text(f"format: 1\n{table}\n")
    with pytest.raises(OpusgenError, match=rf"bad\.yaml:3:\d+: .*{message}"):
        load_model([tmp_path])


def test_an_arch_without_wait_counters_is_reported(tmp_path):
    (tmp_path / "bad.yaml").write_text("format: 1\nwait_families: {gfx1250: {needs: [wait_gfx1250, mfma]}}\n")
    with pytest.raises(OpusgenError, match=r"bad\.yaml:2:\d+: gfx1250 has no wait family"):
        load_model([tmp_path])
