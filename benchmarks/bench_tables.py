"""How the cost of reading, checking and rendering grows with the tables."""

import functools
import itertools
import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from benchmarks.options import Options
from benchmarks.startup import OPUSGEN
from benchmarks.timing import best_cpu_ms
from opusgen.cache import scratch_folder
from opusgen.emit.output import write_files
from opusgen.emit.render import render
from opusgen.model import build_model
from opusgen.spec.tables import Layer, Tables, builtin_folder, read_layer

_LONG_SECTIONS = ("archs", "features", "matrix", "conversions", "transposes")
_COPIES = (1, 10, 100)
_LOOKUPS = ("archs", "list --arch gfx950", "show mfma_f32_32x32x8f16", "diff gfx942 gfx950")


def main(options: Options) -> None:
    builtin = read_layer(builtin_folder())
    layers = [builtin, *(_copy(builtin, number) for number in range(1, _COPIES[-1]))]
    rows = (sum(len(Tables(layers[:copies]).names(name)) for name in _LONG_SECTIONS) for copies in _COPIES)
    print(f"CPU milliseconds for {', '.join(map(str, rows))} rows, and the growth from each to the next")
    repeats = min(options.repeats, 2)
    builds = {str(copies): functools.partial(_build, layers[:copies]) for copies in _COPIES}
    _print_growth("reading, checking and rendering", list(best_cpu_ms(builds, repeats).values()))
    with scratch_folder() as scratch:
        commands = [f"build --out {shlex.quote(str(scratch / 'out'))}", *_LOOKUPS]
        times = [_time_commands(commands, layers[1:copies], scratch / str(copies), repeats) for copies in _COPIES]
    for name, growing in zip(["build", *_LOOKUPS], zip(*times, strict=True), strict=True):
        _print_growth(f"opusgen {name}", growing)


def _build(layers: list[Layer]) -> None:
    render(build_model(Tables(layers)), [])


def _time_commands(commands: list[str], overlays: list[Layer], folder: Path, repeats: int) -> list[float]:
    """The first run of the first command checks the tables, and the others find them cached."""
    files = (content.decode() for layer in overlays for content in layer.values())
    write_files(folder, {f"{number:05}.yaml": text for number, text in enumerate(files)})
    specs = ["--specs", str(folder)] if overlays else []
    return list(best_cpu_ms({line: [*OPUSGEN, *shlex.split(line), *specs] for line in commands}, repeats).values())


def _print_growth(name: str, times: Sequence[float]) -> None:
    growth = ", ".join(f"{longer / shorter:.1f}x" for shorter, longer in itertools.pairwise(times))
    print(f"{name}: {', '.join(f'{time:.0f}' for time in times)} ({growth})")


def _copy(builtin: Layer, number: int) -> Layer:
    """The long sections again under other names. The new rows need the same features, so the headers grow too."""
    files = {}
    for name, content in builtin.items():
        found = yaml.load(content, yaml.CSafeLoader)
        sections = {key: _renamed(key, body, number) for key, body in found.items() if key in _LONG_SECTIONS}
        files[name] = json.dumps({"format": 1} | sections).encode()
    return files


def _renamed(section: str, body: Any, number: int) -> Any:
    if section == "archs":
        return {f"{name}-{number}": row | {"products": []} for name, row in body.items()}
    return [
        {key: value for key, value in group.items() if key != "slot"}
        | {"rows": {f"copy{number}_{name}": row for name, row in group["rows"].items()}}
        for group in body
    ]
