"""The emitted HIP, and `opusgen emit`."""

import random
import re
from contextlib import nullcontext

import numpy as np
import pytest
from click.testing import CliRunner

from examples import attention, gemm, rmsnorm
from opusgen import dsl
from opusgen.cli import main
from opusgen.dsl.wrapping import WIDTH, wrapped
from opusgen.harness import CompileError, build_source
from tests.cxx.tile.support import MATRIX_ARCHS
from tests.support.host import STRICT
from tests.support.paths import ROOT


def emit(*arguments):
    return CliRunner().invoke(main, ["emit", *map(str, arguments)])


@pytest.mark.parametrize("kernel", [gemm.gemm, attention.attention, rmsnorm.rmsnorm], ids=lambda kernel: kernel.name)
def test_the_examples_read_as_if_written_by_hand(kernel):
    for arch in MATRIX_ARCHS:
        text = kernel.emit(arch)
        lines = text.splitlines()
        assert max(map(len, lines)) <= WIDTH and len(lines) < 80
        assert not re.search(r"\b(value|tile|window|variable)(_\d+)? = | \n|\n\n\n|{\n\n", text), (
            "a made-up name or gap"
        )
        assert text == kernel.emit(arch)


def test_names_and_comments_cannot_become_code():
    @dsl.kernel
    def main(int: dsl.Pointer[dsl.i32], INT: dsl.i32, *, note="a\n#error b \\"):
        """#error a docstring\r#error that ends in \\"""
        # A comment that would swallow the next line \
        tiles, NULL, größe, bf16_t, __x = (INT + i for i in range(1, 6))
        # and a trigraph ??/
        int[0] = tiles * NULL * größe * bf16_t * __x

    out = np.zeros(1, np.int32)
    main.build("gfx942", flags=[*STRICT, "-Wno-trigraphs"]).launch(1, [out, 1])
    assert out[0] == 720


@pytest.mark.parametrize(
    ("figure", "right_for"),
    [
        (lambda: 1, ["gfx950", "gfx90a", "gfx942"]),
        (lambda: dsl.fp8.largest, ["gfx950", "gfx90a"]),
        (lambda: dsl.target().lds_bytes, ["gfx950"]),
    ],
)
def test_hip_compiles_only_where_what_the_trace_took_from_its_arch_holds(figure, right_for):
    @dsl.kernel
    def kernel(out: dsl.Pointer[dsl.fp32]):
        out[0] = figure()

    for arch in ("gfx950", "gfx90a", "gfx942", "gfx1201"):
        with nullcontext() if arch in right_for else pytest.raises(CompileError, match="traced for gfx950"):
            build_source(kernel.emit("gfx950"), arch)


def test_a_long_chain_is_split():
    @dsl.kernel
    def chain(out: dsl.Pointer[dsl.i32]):
        out[0] = sum(out[i] for i in range(3000))

    assert max(map(len, chain.emit("gfx942").splitlines())) <= WIDTH


def test_wrapping_changes_only_white_space():
    rng = random.Random(0)

    def term(depth):
        if not depth:
            return rng.choice(["x", "a_longer_name", "1.5f", '"a, b + (c"'])
        form = rng.choice(["f({}, {})", "tiles::load<{}, 4>({})", "{} + {}", "({} >> {})", "{} > {}", "a[{}] * {}"])
        return form.format(term(depth - 1), term(rng.randrange(depth)))

    for _ in range(200):
        line = f"const auto result = {term(6)};"
        lines = wrapped(line, 8)
        assert " ".join(map(str.strip, lines)) == line
        assert all(each.count('"') % 2 == 0 for each in lines)


def test_emit_prints_what_the_kernel_emits():
    result = emit(
        ROOT / "examples/gemm.py", "--arch", "gfx1201", "--set", "dtype=fp8", "--set", "waves=4", "--no-check"
    )
    assert result.stdout == gemm.gemm.using(dtype=dsl.fp8, waves=4).emit("gfx1201")
    assert "tiles::product<fp8_t, fp8_t, float, 128, 128, 128, 2, 2>" in result.stdout


TWO_KERNELS = """\
from opusgen import dsl
from neighbour import SIZE
print("noise")

@dsl.kernel
def first(x: dsl.Matrix[dsl.fp32], *, flip=False, by=2):
    tile = dsl.load(x, (SIZE, SIZE)) * (8 // by)
    dsl.store(x, tile + (tile.T if flip else 1))

second = first.using(by=4)
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "neighbour.py").write_text("SIZE = 32")
    (tmp_path / "kernels.py").write_text(TWO_KERNELS)
    return tmp_path / "kernels.py"


def test_emit_takes_all_kernels_or_some(file):
    both = emit(file, "--arch", "gfx942")
    assert re.findall(r"^void (\w+)", both.stdout, re.MULTILINE) == ["first", "second"]
    assert "noise" not in both.stdout
    assert "void first" not in emit(file, "--arch", "gfx942", "--kernel", "second", "--no-check").stdout


@pytest.mark.parametrize(
    "options, message",
    [
        (["--set", "flip=True"], "kernels.py:8: layout mismatch"),
        (["--set", "by=0"], "kernels.py:7: ZeroDivisionError"),
        (["--set", "flap=1"], "did you mean 'flip'"),
        (["--set", "flip"], "NAME=VALUE"),
        (["--kernel", "secnd"], "did you mean 'second'"),
        (["--arch", "gfx943"], "unknown arch"),
    ],
)
def test_emit_reports_mistakes(file, options, message):
    result = emit(file, "--arch", "gfx942", *options)
    assert result.exit_code and isinstance(result.exception, SystemExit)
    assert message in result.stderr and not result.stdout


@pytest.mark.parametrize(
    "content, message",
    [
        (b"x = 1", "has no @dsl.kernel"),
        (b"def (", "kernels.py:1: "),
        (b"\xff\0", "kernels.py"),
        (b"exit()", "SystemExit"),
    ],
)
def test_emit_reports_bad_files(file, content, message):
    file.write_bytes(content)
    result = emit(file, "--arch", "gfx942")
    assert result.exit_code and isinstance(result.exception, SystemExit)
    assert message in result.stderr
