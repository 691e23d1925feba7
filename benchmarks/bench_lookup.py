"""How long the matrix commands take, against importing opusgen's usual libraries and doing nothing."""

import compileall
import sys
from pathlib import Path

import opusgen
from benchmarks.options import Options
from benchmarks.timing import best_cpu_ms

_BASELINE = "import click, yaml, jinja2"
_COMMANDS = ("list", "select --arch gfx950 --dtype fp16", "show v_mfma_f32_32x32x8_f16 --arch gfx942")


def main(options: Options) -> None:
    compileall.compile_dir(Path(opusgen.__file__).parent, quiet=1)  # as installing does
    commands = {line: [sys.executable, "-m", "opusgen", *line.split()] for line in _COMMANDS}
    times = best_cpu_ms(commands | {_BASELINE: [sys.executable, "-c", _BASELINE]}, options.repeats + 1)
    baseline = times.pop(_BASELINE)
    for line, time in times.items():
        print(f"opusgen {line}: {time:.0f} ms, {time / baseline:.2f}x `{_BASELINE}` ({baseline:.0f} ms)")
