"""Host code gets what the header's archs agree on, and must name an arch for the rest."""

import itertools
import re

import pytest

from opusgen.emit import render_headers
from opusgen.emit.output import write_files
from opusgen.model import load_model
from tests.support.host import WITHOUT_ROCM, compile_text, run_on_host
from tests.support.kernels import skip_unless_compiler_knows

HOST_PASS = (*WITHOUT_ROCM, "--offload-host-only", "--offload-arch=gfx942")
PRELUDE = '#include <opus/opus.hpp>\nusing namespace opus;\nextern "C" int printf(const char*, ...);\n'
FACTS = ["get_warp_size()", "get_smem_size()", "finfo<fp8_t>::max()"]


def program(*expressions):
    shown = "".join(f'printf("%d\\n", int({expression}));' for expression in expressions)
    return f"{PRELUDE}int main() {{ {shown} }}"


def header_for(folder, *names):
    model = load_model()
    write_files(folder, render_headers(model, [model.arch(name) for name in names]))
    return folder


@pytest.mark.parametrize(
    ("archs", "facts"),
    [(["gfx942"], "64 65536 240"), (["gfx1100", "gfx1201"], "32 65536 448"), (["gfx1250"], "32 327680 448")],
)
def test_archs_that_agree_need_no_macro(archs, facts, tmp_path):
    assert run_on_host(program(*FACTS), tmp_path, include=header_for(tmp_path, *archs)) == facts.split()


@pytest.mark.parametrize(
    ("macros", "facts"),
    [("ARCH=gfx942", "64 65536 240"), ("ARCH=gfx950", "64 163840 448"), ("ARCH=gfx1201 WAVE_SIZE=64", "64 65536 448")],
)
def test_a_macro_names_the_arch(macros, facts, tmp_path):
    flags = [f"-DOPUS_HOST_{macro}" for macro in macros.split()]
    assert run_on_host(program(*FACTS), tmp_path, "-x", "c++", *flags) == facts.split()


def test_any_arch_can_be_asked_by_name(tmp_path):
    asked = program("archs::gfx1201.wave_size", "archs::gfx950.lds_bytes", "archs::gfx942.fp8_fnuz")
    assert run_on_host(asked, tmp_path) == ["32", "163840", "1"]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("fact", FACTS)
def test_a_call_at_run_time_is_refused_where_archs_disagree(fact, level):
    done = compile_text(program(f"4 * {fact}"), *HOST_PASS, level, "-S", "-o", "-")
    assert done.returncode
    assert re.search("error: .*OPUS_HOST_ARCH.*opusgen build --arch", done.stderr)


def test_constant_expressions_keep_the_values_of_the_reference(tmp_path):
    assert run_on_host(program(*(f"number<int({fact})>::value" for fact in FACTS)), tmp_path) == ["64", "65536", "448"]


# Each with the archs on which it is not what a header for every arch tells the host, by AMD's guides and the OCP spec.
DISAGREEING = {
    "get_warp_size()": {"gfx1100"},
    "get_smem_size()": {"gfx950"},
    "finfo<fp8_t>::max()": {"gfx942"},
    "finfo<bf8_t>::tiny()": {"gfx942"},
    "finfo<bf8_t>::max()": set(),
    "finfo<fp16_t>::max()": set(),
    "numeric_limits<fp8_t>::lowest()": {"gfx942"},
    "numeric_limits<bf8_t>::infinity()": {"gfx942"},
    "numeric_limits<fp8_t>::infinity()": set(),
    "cast<fp8_t>(1.0f)": {"gfx942"},
    "cast<float>(fp8_t(56))": {"gfx942"},
    "cast<fp16_t>(1.0f)": set(),
}
IN_HOST_CODE = [
    "constexpr auto global_{n} = {fact};",
    "int function_{n}() {{ return {fact}; }}",
    "template <int N> int local_{n}() {{ constexpr int x = {fact}; return N * x; }}",
]
IN_DEVICE_CODE = [
    "__global__ void kernel_{n}(int* x) {{ constexpr int fixed = {fact}; *x = fixed + int({fact}); }}",
    "template <int N> __global__ void __launch_bounds__(N + 0 * int({fact})) bounded_{n}() {{}}"
    " template __global__ void bounded_{n}<64>();",
    "template <int N = int({fact})> struct traits_{n} {{ static constexpr int x = {fact}; }};",
    "__device__ int defaulted_{n}(int x = {fact}) {{ return x; }}"
    " __device__ int user_{n}() {{ return defaulted_{n}(); }}",
    "constexpr int helper_{n}() {{ return {fact}; }} __device__ int caller_{n}() {{ return helper_{n}(); }}",
    "__device__ constexpr int constant_{n} = {fact};",
]
USES = [
    (fact, place)
    for fact, place in itertools.product(DISAGREEING, IN_HOST_CODE + IN_DEVICE_CODE)
    if not (fact.startswith("cast") and "__launch_bounds__" in place)  # there it would be an instruction
]
EVERY_USE = f"#include <opus/hip_minimal.hpp>\n{PRELUDE}#line 1\n" + "\n".join(
    place.format(n=n, fact=fact) for n, (fact, place) in enumerate(USES)
)


def refused_uses(arch, *flags, **options):
    """The uses that the device pass refuses. Each must give the ways out."""
    flags = (*WITHOUT_ROCM, "--offload-device-only", f"--offload-arch={arch}", "-ferror-limit=0", *flags)
    stderr = compile_text(EVERY_USE, *flags, "-fsyntax-only", **options).stderr
    first_errors = dict(reversed(re.findall(r"(?m)^\S+?:(\d+):\d+: error: (.*)", stderr)))
    assert not [text for text in first_errors.values() if not re.search("OPUS_HOST_ARCH.*opusgen build --arch", text)]
    return {USES[int(line) - 1] for line in first_errors}


def host_uses(*facts):
    return set(itertools.product(facts, IN_HOST_CODE))


@pytest.mark.parametrize("arch", ["gfx90a", "gfx942", "gfx950", "gfx1100"])
def test_just_the_host_uses_that_disagree_are_refused(arch, cxx):
    skip_unless_compiler_knows(cxx, arch)
    assert refused_uses(arch, cxx=cxx) == host_uses(*(fact for fact in DISAGREEING if arch in DISAGREEING[fact]))


@pytest.mark.parametrize(
    ("arch", "flags", "refused"),
    [
        ("gfx942", "-DOPUS_HOST_ARCH=gfx942", []),
        ("gfx1250", "-DOPUS_HOST_INDEPENDENT", []),
        ("gfx1250", "-D__HIPCC_RTC__", []),
        ("gfx950", "-DOPUS_HOST_ARCH=gfx1201", ["get_warp_size()", "get_smem_size()"]),
        ("gfx1100", "-DOPUS_HOST_ARCH=gfx1100 -mwavefrontsize64", ["get_warp_size()"]),
        ("gfx1100", "-DOPUS_HOST_ARCH=gfx1100 -mwavefrontsize64 -DOPUS_HOST_WAVE_SIZE=64", []),
    ],
)
def test_what_the_host_is_told_is_held_against_the_target(arch, flags, refused):
    assert refused_uses(arch, *flags.split()) == host_uses(*refused)


def test_a_header_for_the_arch_needs_no_macro(tmp_path):
    assert not refused_uses("gfx1250", include=header_for(tmp_path, "gfx1250"))


@pytest.mark.parametrize(
    ("flag", "warnings"), [("", 1), ("-DOPUS_HOST_ARCH=gfx942", 0), ("-DOPUS_HOST_INDEPENDENT", 0)]
)
def test_the_host_pass_says_once_that_it_guesses(flag, warnings, cxx):
    done = compile_text(EVERY_USE, *HOST_PASS, "-Werror", "-fsyntax-only", *flag.split(), cxx=cxx)
    assert (done.returncode, done.stderr.count(": warning: this header's archs disagree")) == (0, warnings), done.stderr


def test_the_host_pass_is_silent_about_a_kernels_body():
    source = f"{PRELUDE}__attribute__((device)) int f() {{ return get_warp_size() * finfo<fp8_t>::max(); }}"
    assert compile_text(source, *HOST_PASS, "-fsyntax-only").stderr == ""
