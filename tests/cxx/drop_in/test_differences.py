"""What builds on AMD's header builds on ours, in both passes, and gives the same value."""

import functools
import re

import numpy as np
import pytest

from opusgen.harness import build_source
from opusgen.model import load_model
from tests.cxx.drop_in.names import public_names
from tests.cxx.drop_in.uses import read_uses, source_of
from tests.support.host import INCLUDE, WITHOUT_ROCM, compile_text
from tests.support.kernels import CLANGS, REFERENCE
from tests.support.paths import needs_shared

CXX = CLANGS[22]  # AMD's header needs 20 or later, and fails on the fp16 builtins of 23
OTHER_ARCHS = ("gfx942", "gfx1250")
# No use of these builds there: the macros expand to one that it undefines, and the function calls a tuple.
UNUSABLE = {"OPUS_ADAPTOR_LAYOUT_API_DEFINE", "OPUS_ADAPTOR_LAYOUT_API_DEFINE_FOR", "partition_layout"}
SWITCHES = ("-DOPUS_FP32_to_BF16_DEFAULT=2", "-w")
KERNEL = """extern "C" __global__ void run_{n}(const float* in, float* out, digest_t* results) {{
    __shared__ float lds[1024];
    const int lane = __builtin_amdgcn_workitem_id_x();
    _Pragma("nounroll") for (int i = lane; i < 1024; i += get_warp_size()) lds[i] = i;
    results[lane] = device_{n}(lane, in, out, lds);
}}"""

pytestmark = needs_shared


def failures(arch, include, items, one_pass="device"):
    """The first error of each (use, context) that does not build. An error can hide others, so this takes rounds."""
    flags = [
        *flags_for(arch, one_pass),
        "-fsyntax-only",
        "-ferror-limit=0",
        "-fno-caret-diagnostics",
        "-fno-spell-checking",
    ]
    failed = {}
    while left := [item for item in items if item not in failed]:
        source = source_of(use.code(context) for use, context in left)
        done = compile_text(source, *flags, f"-I{INCLUDE}", cxx=CXX, include=include)
        if not done.returncode:
            break
        errors = re.split(r"(?m)^(?=\S+ error: |Stack dump)", done.stderr)
        blamed = [(line[1], error) for error in errors if (line := re.search(r"(?m)^(?:1\.\t)?uses:(\d+):", error))]
        assert blamed, done.stderr[:3000]
        for line, error in blamed:
            failed.setdefault(left[int(line) - 1], error.partition("\n")[0].partition("error: ")[2])
    return failed


def flags_for(arch, one_pass):
    return [
        *WITHOUT_ROCM,
        *SWITCHES,
        f"--offload-arch={arch}",
        f"-DOPUS_HOST_ARCH={arch}",
        f"--offload-{one_pass}-only",
    ]


def only_ours_fails(arch, items):
    """`items` build in the reference's device pass. Its host pass is asked only about the uses that fail in ours."""
    in_host_pass = failures(arch, INCLUDE, items, "host")
    suspects = {use for use, _ in in_host_pass}
    there_too = failures(arch, REFERENCE, [item for item in items if item[0] in suspects], "host")
    return {item: error for item, error in in_host_pass.items() if item not in there_too} | failures(
        arch, INCLUDE, items
    )


@functools.cache
def on_the_reference(arch):
    """Its public names, and each (use, context) that builds in its device pass."""
    names = public_names(flags_for(arch, "device"), CXX)
    uses = read_uses(sorted(name.name for name in names if name.is_alias))
    items = [(use, context) for use in uses for context in use.contexts()]
    failed = failures(arch, REFERENCE, items)
    return names, [item for item in items if item not in failed]


def built(arch, include, lines):
    flags = [*SWITCHES, "-O1", "-nogpuinc"]
    return build_source(source_of(lines), arch, include=include, cxx=CXX, flags=flags)


def constant_values(arch, include, items):
    """The digest of each use that is a constant."""
    uses = [use for use, context in items if context == "constant"]
    lines = [use.code(context) for use, context in items if context in ("file", "constant")]
    lines += [f"__device__ const digest_t table[] = {{{', '.join(f'value_{use.n}' for use in uses)}}};"]
    lines += ['extern "C" __global__ void copy(digest_t* to) { to[block_id_x()] = table[block_id_x()]; }']
    digests = np.zeros(len(uses), np.uint64)
    built(arch, include, lines).kernel("copy").launch(len(uses), 1, [digests], check=False)
    return dict(zip(uses, digests.tolist(), strict=True))


def run_time_values(arch, include, items):
    """What each other use returns in each lane, and what it writes to `out`."""
    uses = [use for use, context in items if context == "device" and (use, "constant") not in items]
    lines = [use.code(context) for use, context in items if context == "file"]
    module = built(arch, include, lines + [use.code("device") + KERNEL.format(n=use.n) for use in uses])
    lanes, found = load_model().arch(arch).wave_size, {}
    for use in uses:
        given, out, results = np.arange(1024, dtype=np.float32), np.zeros(1024, np.float32), np.zeros(lanes, np.uint64)
        module.kernel(f"run_{use.n}").launch(1, lanes, [given, out, results], check=False)
        found[use] = results.tobytes(), out.tobytes()
    return found


@pytest.fixture(params=["gfx950", *(pytest.param(arch, marks=pytest.mark.exhaustive) for arch in OTHER_ARCHS)])
def target(request):
    return request.param if CXX else pytest.skip("clang 22 is not installed")


def test_every_public_name_has_a_use(target):
    names, building = on_the_reference(target)
    assert len(names) > 500
    words = [use.words() for use in {use for use, _ in building}]
    unused = {str(name) for name in names if not any({name.name, name.owner or name.name} <= one for one in words)}
    if target != "gfx950":
        unused = {name for name in unused if "tr_load" not in name}  # declared everywhere, and refused
    assert not unused - UNUSABLE, " ".join(sorted(unused))


def test_what_builds_there_builds_here(target):
    _, building = on_the_reference(target)
    failed = only_ours_fails(target, [(use, context) for use, context in building if not use.marked("refused", target)])
    assert not failed, "\n".join(f"{use}  ({context}): {error}" for (use, context), error in failed.items())


@pytest.mark.parametrize("values", [constant_values, pytest.param(run_time_values, marks=pytest.mark.exhaustive)])
def test_it_gives_the_same_value(target, values):
    _, building = on_the_reference(target)
    items = [item for item in building if not any(item[0].marked(word, target) for word in ("refused", "differs"))]
    theirs, ours = values(target, REFERENCE, items), values(target, INCLUDE, items)
    assert len({*theirs.values()}) > len(theirs) / 3
    differing = [str(use) for use in sorted(theirs) if theirs[use] != ours[use]]
    assert not differing, "\n".join(differing)
