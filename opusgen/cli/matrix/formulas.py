"""A layout as integer expressions that can be pasted into C."""

from collections import defaultdict

from opusgen.model.matrix import Bit, Layout

Wire = tuple[Bit, Bit]
"""A bit of an input, and the bit of a result that equals it."""


def _wires(layout: Layout) -> list[Wire]:
    places = (("slot", layout.slots), ("lane", layout.lanes))
    return [(Bit(place, index), bit) for place, bits in places for index, bit in enumerate(bits)]


def _expressions(wires: list[Wire]) -> dict[str, str]:
    widths = {source.axis: source.index + 1 for source, _ in sorted(wires, key=lambda wire: wire[0].index)}
    runs: dict[str, list[list[Wire]]] = defaultdict(list)
    for source, result in sorted(wires, key=lambda wire: wire[1].index):
        found = runs[result.axis]
        if found and found[-1][-1][0] == Bit(source.axis, source.index - 1):
            found[-1].append((source, result))
        else:
            found.append([(source, result)])

    def term(run: list[Wire]) -> str:
        source, result = run[0]
        text = source.axis + f" / {1 << source.index}" * (source.index > 0)
        text += f" % {1 << len(run)}" * (source.index + len(run) < widths[source.axis])
        return text + f" * {1 << result.index}" * (result.index > 0)

    return {name: " + ".join(map(term, found)) for name, found in runs.items()}


def element_formulas(layout: Layout) -> dict[str, str]:
    """Each coordinate from `lane` and `slot`. A slot holds data where `unused` is 0 and `set` is the chosen one."""
    found = _expressions(_wires(layout))
    shown = layout.axes[layout.shape[0] == 1 :]
    return {axis: found.get(axis, "0") for axis in shown} | {
        axis: found[axis] for axis in ("set", "unused") if axis in found
    }


def place_formulas(layout: Layout) -> dict[str, str]:
    """`lane` and `slot` from the coordinates, and from `set` and `copy` where the layout has them."""
    found = _expressions([(bit, place) for place, bit in _wires(layout) if bit.axis != "unused"])
    return {place: found.get(place, "0") for place in ("lane", "slot")}
