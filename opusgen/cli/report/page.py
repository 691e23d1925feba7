"""Fills the page. The commands' own code works out every answer, and the script only looks them up and draws."""

import base64
import hashlib
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import msgspec

from opusgen.cli.matrix.summary import WHEN_NARROW
from opusgen.cli.report.instructions import matrix_data
from opusgen.compare.archs import compare, in_order
from opusgen.compare.profile import CONVERSIONS, FEATURES, LANES, MEMORY, WAITS, Entry, profile
from opusgen.compare.support import COLUMNS, supports, twins
from opusgen.compare.wording import SILENT, sections
from opusgen.errors import OpusgenError
from opusgen.grouping import grouped
from opusgen.model import Arch, Model
from opusgen.model.archs import NOT_IN_PRODUCT_KEY, product_key

MAX_DISTINCT_ARCHS = 48

_FOLDER = Path(__file__).parent
_SCRIPTS = ("common", "archs", "compare", "search", "query", "grids", "layout", "address")


def render_report(model: Model, archs: Sequence[Arch]) -> str:
    """One HTML page, which needs no other file."""
    groups = twins(archs)
    if len(groups) > MAX_DISTINCT_ARCHS:
        raise OpusgenError(
            f"a report compares each pair of up to {MAX_DISTINCT_ARCHS} unlike archs; name some in --arch"
        )
    leaders = [group[0] for group in groups]
    group_of = {arch.name: number for number, group in enumerate(groups) for arch in group}
    profiles = [profile(model, arch) for arch in leaders]
    first_class = [arch.name for arch in archs if arch.first_class]
    # Lists that have an item for each group are in the order of `leaders`.
    data = {
        "archs": [_arch(arch, group_of[arch.name]) for arch in archs],
        "notInProductKey": NOT_IN_PRODUCT_KEY,
        "leaders": [arch.name for arch in leaders],
        "compared": first_class[2:4] if len(first_class) > 3 else [archs[0].name, archs[-1].name],
        "silent": SILENT,
        "capabilities": _capabilities(profiles),
        **_diffs(profiles),
        **matrix_data(model, leaders),
    }
    script = "\n".join((_FOLDER / "script" / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    loader = jinja2.FileSystemLoader(_FOLDER)
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.get_template("report.html.j2").render(
        supports=supports(model, archs),
        columns=COLUMNS,
        when_narrow=WHEN_NARROW,
        data=base64.b64encode(zlib.compress(msgspec.json.encode(data, enc_hook=str))).decode(),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=(_FOLDER / "report.css").read_text("utf-8"),
    )


def _arch(arch: Arch, group: int) -> dict[str, Any]:
    keys = [product_key(name) for name in (arch.name, arch.family, *arch.products)]
    return {"name": arch.name, "family": arch.family, "firstClass": arch.first_class, "group": group, "keys": keys}


def _diffs(profiles: Sequence[Sequence[Entry]]) -> dict[str, Any]:
    """`diffs[old][new][title][topic]` lists positions in `lines`, since most lines stand in many pairs."""
    lines: dict[str, int] = {}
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


def _capabilities(profiles: Sequence[Sequence[Entry]]) -> list[dict[str, Any]]:
    """The features, and the instructions that are no matrix instructions, each with the groups that have it."""
    found = []
    for topic in (FEATURES, CONVERSIONS, MEMORY, WAITS, LANES):
        held = ((group, entry) for group, entries in enumerate(profiles) for entry in entries if entry.topic == topic)
        for name, holders in sorted(grouped(held, lambda pair: pair[1].name).items()):
            patterns = (one for _, entry in holders for one in _instructions(entry))
            mnemonics = dict.fromkeys(one for one in patterns if one.strip("* ") != name)
            entry, groups = holders[0][1], [group for group, _ in holders]
            about = entry.about or entry.api
            found.append({"topic": topic, "name": name, "about": about, "mnemonics": list(mnemonics), "on": groups})
    return found


def _instructions(entry: Entry) -> Sequence[str]:
    return [str(entry.facts["instruction"])] if entry.topic == WAITS else entry.instructions
