"""How the cost of reading, checking and rendering grows with the tables."""

import json
import time
from typing import Any

import yaml

from benchmarks.options import Options
from opusgen.emit import render_headers
from opusgen.model import Model
from opusgen.spec.tables import Layer, builtin_folder, read_layer

_LONG_SECTIONS = ("archs", "features", "matrix", "conversions", "memory", "transposes")
_COPIES = (1, 10, 100)


def main(options: Options) -> None:
    builtin, previous = read_layer(builtin_folder()), None
    for copies in _COPIES:
        layers = [builtin, *(_copy(builtin, number) for number in range(1, copies))]
        seconds = min(_build(layers) for _ in range(options.repeats if copies < _COPIES[-1] else 1))
        tables = Model(layers).tables
        rows = sum(len(list(tables.names(section))) for section in _LONG_SECTIONS)
        growth = f", {seconds / previous[1]:.1f}x the time for {rows / previous[0]:.1f}x the rows" if previous else ""
        print(f"{rows} rows: {1000 * seconds:.0f} ms{growth}")
        previous = rows, seconds


def _build(layers: list[Layer]) -> float:
    started = time.process_time()
    render_headers(Model(layers))
    return time.process_time() - started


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
