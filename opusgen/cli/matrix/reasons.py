"""Says why the selector ranks as it does, or why it found nothing."""

from itertools import pairwise
from typing import Any

from opusgen.model import Arch, Model
from opusgen.model.archs import anonymous
from opusgen.model.lookup import arch_names
from opusgen.model.matrix.selector import Choice, Rank, Request, fits, rank, select, tiles

# For each field of a rank: what speaks for the better of two instructions, and against the worse.
_REASONS = {
    "multi_block": ("one block", "several blocks"),
    "narrower_k": ("widest K", "narrower K"),
    "scaled": ("needs no scales", "takes scales as well"),
    "dtype_choices": ("made for these dtypes", "takes its dtypes as arguments"),
    "narrower_accumulator": ("widest accumulator", "narrower accumulator"),
    "tied": ("D is free to be any register", "ties D to C"),
    "smaller_tile": ("largest tile", "smaller tile"),
}


def _deciding_field(better: Choice, worse: Choice) -> str | None:
    fields = zip(Rank._fields, rank(better.instruction), rank(worse.instruction), strict=True)
    return next((field for field, one, other in fields if one != other), None)


def reasons(ranking: list[Choice]) -> list[str]:
    """What puts the first before all others, and each other one after the one above it."""
    if len(ranking) == 1:
        return ["the only one that fits"]
    decisive = {_deciding_field(ranking[0], other) for other in ranking[1:]}
    found = [", ".join(_REASONS[field][0] for field in Rank._fields if field in decisive) or "first of equals"]
    for place, (better, worse) in enumerate(pairwise(ranking), 1):
        field = _deciding_field(better, worse)
        found.append(f"behind {place}: {_REASONS[field][1]}" if field else f"as good as {place}")
    return found


def nothing_fits(model: Model, arch: Arch, request: Request) -> str:
    """Names the request, what would fit here without one of its conditions, and the archs that can do it all."""
    wanted = ["single-rate"] * request.single_rate + ["sparse"] * request.sparse
    wanted += ["x".join(str(size) for size in (request.m, request.n, request.k) if size), "matrix instruction"]
    wanted += [f"for {request.a} x {request.b}", f"into {request.c}" * bool(request.c)]
    wanted += [f"with a scale for every {request.scale_block}" * bool(request.scale_block)]
    parts = [f"{arch.name} has no {' '.join(filter(None, wanted))}"]
    wave = request.wave or arch.wave_size
    shapes = [
        f"{tile.m}x{tile.n}x{row.k}"
        for row in model.matrix.on(arch, wave)
        if fits(row, request._replace(k=None))
        for tile in tiles(row)
    ]
    if shapes:
        parts.append(f"its shapes are {', '.join(dict.fromkeys(shapes))}")
    if request.c and (others := select(model.matrix, arch, request._replace(c=None))):
        parts.append(f"it can accumulate in {' or '.join(dict.fromkeys(c.instruction.c.type for c in others))}")
    relaxations: dict[str, dict[str, Any]] = {
        "without --single-rate": {"single_rate": False},
        "without --sparse": {"sparse": False},
        "without scales": {"scale_block": 0},
    }
    parts += [
        f"one fits {text}" for text, new in relaxations.items() if select(model.matrix, arch, request._replace(**new))
    ]
    can = {twin: bool(select(model.matrix, twin, request)) for twin in set(map(anonymous, model.archs.values()))}
    if able := [other for other in model.archs.values() if can[anonymous(other)]]:
        parts.append(f"{arch_names(able)} can do it")
    return "; ".join(parts if len(parts) > 1 else [*parts, f"see `opusgen list --arch {arch.name}`"])
