"""Code that was compiled elsewhere: code objects, bundles and assembly. LLVM's own tools make the inputs."""

import hashlib
import random
import re
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import zstandard

from opusgen.cache import store
from opusgen.errors import OpusgenError
from opusgen.harness import CompileError, load
from opusgen.harness.bundle import image_size
from opusgen.harness.toolchain import find_toolchain
from opusgen.harness.tools import llvm_tool, tool_output
from tests.support.paths import ROOT

INCLUDE = ROOT / "generated" / "all"

SOURCE = 'extern "C" __attribute__((global)) void store(int* out) { *out = VALUE; }'
TARGETS = ["gfx90a:xnack+", "gfx90a:xnack-", "gfx942", "gfx9-4-generic", "gfx11-generic"]
# As people write it by hand: no target, and no size for the kernel.
ASSEMBLY = """.text
.globl store
.p2align 8
.type store,@function
store:
    s_load_dwordx2 s[0:1], s[0:1], 0
    v_mov_b32 v0, 0
    v_mov_b32 v1, 41
    s_waitcnt lgkmcnt(0)
    global_store_dword v0, v1, s[0:1]
    s_endpgm
.rodata
.p2align 6
.amdhsa_kernel store
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 4
    .amdhsa_next_free_sgpr 4
    .amdhsa_accum_offset 4
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 0]
amdhsa.kernels:
  - {.name: store, .symbol: store.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8, .wavefront_size: 64,
     .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .sgpr_count: 4, .vgpr_count: 4,
     .max_flat_workgroup_size: 64,
     .args: [{.size: 8, .offset: 0, .value_kind: global_buffer, .address_space: global}]}
.end_amdgpu_metadata
"""


def stored(module, name="store"):
    out = np.zeros(1, np.int32)
    module.kernel(name).launch(1, 1, [out])
    return out[0]


def clang(*words, source=SOURCE):
    file = store("sources", source.encode(), ".hip")
    command = [find_toolchain("gfx950").clang, "-O1", "-nogpulib", "-nogpuinc", file, *words]
    return subprocess.run(command, capture_output=True, check=True).stdout


def device(target, value, *words, **options):
    flags = ["--offload-device-only", "--no-gpu-bundle-output", f"--offload-arch={target}", f"-DVALUE={value}"]
    return clang(*flags, *words, **options)


def bundle(output, objects, *options):
    targets = ["host-x86_64-unknown-linux-gnu-", *(f"hipv4-amdgcn-amd-amdhsa--{target}" for target in objects)]
    inputs = [f"--input={file}" for file in ["/dev/null", *objects.values()]]
    command = [llvm_tool("clang-offload-bundler"), "--type=o", f"--targets={','.join(targets)}", *inputs, *options]
    tool_output([*command, f"--output={output}"])
    return output.read_bytes()


def compressed(data, version, method):
    stream = [zlib.compress, zstandard.compress][method](data)
    sizes = {
        1: struct.pack("<I", len(data)),
        2: struct.pack("<II", 24 + len(stream), len(data)),
        3: struct.pack("<QQ", 32 + len(stream), len(data)),
    }
    return b"CCOB" + struct.pack("<HH", version, method) + sizes[version] + hashlib.md5(data).digest()[:8] + stream


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A code object for each target, which stores that target's place in TARGETS, and bundles of them all."""
    folder = tmp_path_factory.mktemp("code")
    objects = {target: folder / f"{number}.hsaco" for number, target in enumerate(TARGETS)}
    for number, (target, file) in enumerate(objects.items()):
        device(target, number, "-o", file)
    fat = bundle(folder / "fat", objects)
    return {
        "object": objects["gfx942"].read_bytes(),
        "fat": fat,
        "compressed": bundle(folder / "compressed", objects, "--compress"),
        **{f"version {v}, method {m}": compressed(fat, v, m) for v in (1, 2, 3) for m in (0, 1)},
    }


@pytest.mark.parametrize(
    ("arch", "chosen"),
    [
        ("gfx90a", "gfx90a:xnack-"),
        ("gfx90a:sramecc+:xnack+", "gfx90a:xnack+"),
        ("MI300X", "gfx942"),
        ("gfx942:xnack+", "gfx942"),
        ("gfx950", "gfx9-4-generic"),
        ("gfx1100", "gfx11-generic"),
    ],
)
def test_the_entry_is_chosen_by_arch(files, arch, chosen):
    assert stored(load(files["fat"], arch)) == TARGETS.index(chosen)


def test_every_format_is_read_and_its_length_is_found_without_reading_past_it(files):
    assert files["compressed"].startswith(b"CCOB")
    for data in files.values():

        def read(offset, size, data=data):
            assert offset + size <= len(data)
            return data[offset : offset + size]

        assert image_size(read) == len(data)
        assert stored(load(data, "gfx942")) == TARGETS.index("gfx942")


@pytest.mark.parametrize(
    ("name", "arch", "message"),
    [
        ("fat", None, "code for gfx90a, gfx942, .*; name the arch"),
        ("fat", "gfx908", r"no code for gfx908, only for gfx90a:xnack\+, "),
        ("fat", "gfx1250", "no code for gfx1250"),
        ("fat", "gfx90a:xnack", "'xnack' is no mode"),
        ("object", "gfx950", "no code for gfx950, only for gfx942"),
    ],
)
def test_a_wrong_arch_is_named(files, name, arch, message, tmp_path):
    (tmp_path / name).write_bytes(files[name])
    with pytest.raises(OpusgenError, match=f"^{re.escape(str(tmp_path / name))}: .*{message}"):
        load(tmp_path / name, arch)


def test_a_mode_that_conflicts_is_refused(tmp_path):
    device("gfx90a:xnack+", 1, "-o", tmp_path / "k.co")
    with pytest.raises(OpusgenError, match=r"no code for gfx90a:xnack-, only for gfx90a:xnack\+"):
        load(tmp_path / "k.co", "gfx90a:xnack-")


def test_a_library_of_several_sources_is_searched_by_kernel(tmp_path):
    head = "#include <opus/hip_minimal.hpp>\n"
    for value, name in enumerate(["first", "second"], 5):
        flags = ["--offload-arch=gfx942", f"-DVALUE={value}", f"-I{INCLUDE}", "-fPIC", "--no-offload-new-driver"]
        clang(*flags, "-c", "-o", tmp_path / f"{name}.o", source=head + SOURCE.replace("store", name))
    tool_output([llvm_tool("ld.lld"), "-shared", *tmp_path.glob("*.o"), "-o", tmp_path / "lib.so"])
    assert stored(load(tmp_path / "first.o"), "first") == 5
    assert stored(load(tmp_path / "lib.so", kernel="second"), "second") == 6
    with pytest.raises(OpusgenError, match="2 source files; name one of their kernels"):
        load(tmp_path / "lib.so")


@pytest.mark.parametrize("words", [["gfx950"], ["gfx90a:xnack+"], ["gfx1100", "-mwavefrontsize64"], ["gfx1250"]])
def test_a_compilers_assembly_runs(words):
    module = load(device(words[0], 7, *words[1:], "-S", "-o", "-"))
    assert (module.code.target, stored(module)) == (words[0], 7)


def test_the_assembly_of_several_archs_in_one_file(tmp_path):
    device("gfx908,gfx1201", 8, "--gpu-bundle-output", "-S", "-o", tmp_path / "k.s")
    assert [stored(load(tmp_path / "k.s", arch)) for arch in ("gfx908", "gfx1201")] == [8, 8]


@pytest.mark.parametrize("save", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_assembly_by_hand_runs_and_its_arch_is_read_from_the_elf(tmp_path, save):
    (tmp_path / "k.s").write_bytes(save(ASSEMBLY))
    with pytest.raises(OpusgenError, match="name its arch"):
        load(tmp_path / "k.s")
    module = load(tmp_path / "k.s", "gfx942")
    assert b"amdhsa.target" not in module.code.data
    again = load(module.code.data)
    assert (again.arch, stored(again), again.kernel("store").assembly.count("\n")) == ("gfx942", 41, 6)


def test_errors_and_faults_name_the_line_of_assembly(tmp_path):
    (tmp_path / "k.s").write_text(ASSEMBLY.replace("v_mov_b32 v1", "v_move v1"))
    with pytest.raises(CompileError, match=r"k\.s:8:"):
        load(tmp_path / "k.s", "gfx942")
    (tmp_path / "k.s").write_text(ASSEMBLY.replace("s_waitcnt lgkmcnt(0)", ""))
    with pytest.raises(OpusgenError, match=r"k\.s:10"):
        stored(load(tmp_path / "k.s", "gfx942"))


@pytest.mark.parametrize("path", ["absent.co", ROOT, ROOT / "LICENSE", sys.executable, "/dev/zero", "a\0b", b""])
def test_other_files_are_refused(path):
    with pytest.raises(OpusgenError, match=r"cannot read|code object"):
        load(path)


def test_a_bundle_that_unpacks_to_more_than_it_says_is_refused():
    bomb = bytearray(compressed(bytes(1 << 26), 3, 1))
    bomb[16:24] = struct.pack("<Q", 100)
    with pytest.raises(OpusgenError, match="do not match its header"):
        load(bytes(bomb))
    bomb[16:24] = struct.pack("<Q", 1 << 40)
    with pytest.raises(OpusgenError, match="more than 2 GiB"):
        load(bytes(bomb))


@pytest.mark.parametrize("rounds", [60, pytest.param(1500, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("name", ["object", "fat", "compressed", "version 1, method 0"])
def test_damage_gives_a_message_and_never_a_traceback(files, name, rounds):
    generator = random.Random(name)
    whole, refused = files[name], 0
    for _ in range(rounds):
        data = bytearray(whole)
        at = generator.randrange(generator.choice([64, 512, len(data)]))
        if generator.random() < 0.2:
            del data[at:]
        else:
            patch = generator.choice([generator.randbytes(1), generator.randbytes(8), b"\xff" * 8, bytes(4)])
            data[at : at + len(patch)] = patch
        try:
            for kernel in load(bytes(data), "gfx942").kernels:
                if name == "object":
                    kernel.launch(1, 1, [np.zeros(1, np.int32)], max_steps=1000)
        except OpusgenError:
            refused += 1
    assert refused
