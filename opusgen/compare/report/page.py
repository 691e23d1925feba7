"""Fills the page. Python works everything out; the script only filters and draws."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from opusgen.compare.archs import compare, in_order
from opusgen.compare.profile import profile
from opusgen.compare.support import HEADER, inputs, supports, twins
from opusgen.compare.wording import SILENT, sections
from opusgen.errors import OpusgenError
from opusgen.model import Arch, Model
from opusgen.model.matrix import Instruction, Layout
from opusgen.model.matrix.instruction import CONFIRMATIONS

MAX_DISTINCT_ARCHS = 48

_FOLDER = Path(__file__).parent


def render_report(model: Model, archs: Sequence[Arch]) -> str:
    """One HTML page, which needs no other file."""
    groups = twins(archs)
    if len(groups) > MAX_DISTINCT_ARCHS:
        raise OpusgenError(
            f"a report compares each pair of up to {MAX_DISTINCT_ARCHS} unlike archs; name some in --arch"
        )
    leaders = [group[0] for group in groups]
    rows = [row for row in model.matrix.instructions if any(map(row.runs_on, leaders))]
    layouts = list(dict.fromkeys(one for row in rows for operand in row.operands.values() for one in operand.layouts))
    numbers = {layout: number for number, layout in enumerate(layouts)}
    data = {
        "groups": {arch.name: number for number, group in enumerate(groups) for arch in group},
        "silent": SILENT,
        **_diffs(model, leaders),
        "instructions": [_instruction(row, leaders, numbers) for row in rows],
        "layouts": list(map(_layout, layouts)),
    }
    script = (_FOLDER / "report.js").read_text("utf-8")
    loader = jinja2.FileSystemLoader(_FOLDER)
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    first_class = [arch.name for arch in archs if arch.first_class]
    return environment.get_template("report.html.j2").render(
        archs=archs,
        header=HEADER,
        groups=[(group, one.cells()) for group, one in zip(groups, supports(model, leaders), strict=True)],
        leaders=leaders,
        features=model.feature_rows,
        dtypes=sorted({name for row in rows for name in inputs(row)}),
        compared=first_class[2:4] if len(first_class) > 3 else [archs[0].name, archs[-1].name],
        data=data,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=(_FOLDER / "report.css").read_text("utf-8"),
    )


def _diffs(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """`diffs[old][new][title][topic]` lists positions in `lines`, since most lines stand in many pairs."""
    lines: dict[str, int] = {}
    profiles = [profile(model, arch) for arch in archs]
    diffs = [
        [
            {
                title: {topic: [lines.setdefault(line, len(lines)) for line in texts] for topic, texts in found.items()}
                for title, found in sections(in_order(compare(old, new))).items()
            }
            for new in profiles
        ]
        for old in profiles
    ]
    return {"diffs": diffs, "lines": list(lines)}


def _instruction(row: Instruction, archs: Sequence[Arch], layouts: dict[Layout, int]) -> dict[str, Any]:
    there = [row.where(arch.features) if row.runs_on(arch) else None for arch in archs]
    return {
        "name": row.name,
        "cells": [row.shape + f" x{row.blocks}" * (row.blocks > 1), row.a.type, row.b.type, row.d.type, row.wave],
        "kind": "sparse" if row.sparse else "scaled" if row.scaled else "dense",
        "inputs": inputs(row),
        "on": [one and {"mnemonic": one.mnemonic, "cycles": one.cycles} for one in there],
        "note": f"Layout: {CONFIRMATIONS[row.confirmed]}. {row.doubt}".strip(),
        "operands": [
            {"name": name, "dtype": dtype, "layout": layouts[layout]}
            for name, operand in row.operands.items()
            for dtype, layout in zip(operand.dtypes or ["index"], operand.layouts, strict=True)
        ],
    }


def _layout(layout: Layout) -> dict[str, Any]:
    """An element's coordinates are the OR of its lane's and its slot's. None holds nothing."""
    return {
        "axes": layout.axes,
        "shape": layout.shape,
        "bits": layout.bits,
        "lanes": [layout.at(lane, 0) for lane in range(layout.wave)],
        "slots": [layout.at(0, slot) for slot in range(layout.elements)],
    }
