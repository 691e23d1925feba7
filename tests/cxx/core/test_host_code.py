"""Host code gets what the header's archs agree on, and must name an arch for the rest."""

import pytest

from opusgen.emit import render_headers
from opusgen.emit.output import write_files
from opusgen.model import load_model
from tests.support.host import WITHOUT_ROCM, compile_text, run_on_host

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
    assert "OPUS_HOST_ARCH" in done.stderr


def test_constant_expressions_keep_the_values_of_the_reference(tmp_path):
    assert run_on_host(program(*(f"number<int({fact})>::value" for fact in FACTS)), tmp_path) == ["64", "65536", "448"]
