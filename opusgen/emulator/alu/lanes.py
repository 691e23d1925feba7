"""Instructions that move data between lanes, or between a lane and an SGPR, and the register swaps."""

from collections.abc import Callable

import numpy as np

from opusgen.emulator.alu.bit_tricks import pack_fields, stack, unpack_fields
from opusgen.emulator.alu.formats import U16, U32
from opusgen.emulator.alu.operands import Operands
from opusgen.emulator.arrays import Scalar
from opusgen.emulator.decode.decoder import Decoder, Step
from opusgen.emulator.faults import Refusal
from opusgen.emulator.registers import Array, Waves

# Takes the lane ids and the sources after the first; gives the lane that each lane reads.
Pattern = Callable[..., Array]


def _gather(values: Array, picks: Array, axis: int = 1) -> Array:
    values, picks = np.broadcast_arrays(values, picks.astype(np.intp))
    return np.take_along_axis(values, picks, axis)


def _read_lane(d: Decoder) -> Step:
    write, source, last = d.write_scalar(d.operands[0]), d.operands[1], d.wave_size - 1
    if source.kind != "vector":
        d.refuse(f"'{source.text}' as the source of {d.opcode}")
    read = d.read(source)
    choose = d.read_number(d.operands[2]) if len(d.operands) == 3 else _first_active

    def step(w: Waves) -> None:
        lane = choose(w) & last
        write(w, read(w)[:, lane] if type(lane) is int else np.take_along_axis(read(w), lane, axis=1))

    return step


def _first_active(w: Waves) -> Scalar:
    return 0 if w.all_active else w.active.argmax(axis=1, keepdims=True)


def _write_lane(d: Decoder) -> Step:
    row, value, lane = d.operands[0].index, d.read(d.operands[1]), d.read_number(d.operands[2])
    d.defines(d.operands[0])

    def step(w: Waves) -> None:
        w.vgprs[row] = np.where(w.lane_ids == lane(w) & w.lanes - 1, value(w), w.vgprs[row])

    return step


def _in_row(lane: Array, *selectors: Array) -> Array:
    if len(selectors) == 1:
        return np.asarray(lane & 48 | selectors[0] & 15)
    return np.asarray(lane & 48 | np.where(lane & 8, selectors[1], selectors[0]) >> 4 * (lane & 7) & 15)


def _across_rows(lane: Array, *selectors: Array) -> Array:
    return _in_row(lane, *selectors) ^ 16


def _in_groups(pattern: Pattern) -> Pattern:
    def checked(lane: Array, argument: Array, width: Array) -> Array:
        if ((np.bitwise_count(width) != 1) | (width > lane.size)).any():
            raise Refusal("a meaning for a lane group whose width is not a power of two within the wave")
        return pattern(lane, argument.astype(np.int64), width, lane & width - 1)

    return checked


_ROW_PATTERNS = {"16": _in_row, "16_var": _in_row, "x16": _across_rows, "x16_var": _across_rows}
_PATTERNS: dict[str, Pattern] = _ROW_PATTERNS | {
    "64": lambda lane: lane ^ 32,
    "_bcast": _in_groups(lambda lane, pick, width, place: lane - place + (pick & width - 1)),
    "_up": _in_groups(lambda lane, by, width, place: np.where(place >= by, lane - by, lane)),
    "_down": _in_groups(lambda lane, by, width, place: np.where(place + by < width, lane + by, lane)),
    "_xor": _in_groups(
        lambda lane, mask, width, place: np.where(lane ^ mask < lane - place + width, lane ^ mask, lane)
    ),
}


def _permute(d: Decoder) -> Step:
    name = d.opcode.removeprefix("v_permlane").removesuffix("_b32")
    if name == "64" and d.wave_size == 32:
        return lambda w: None
    pattern, write, row = _PATTERNS[name], d.write(d.operands[0]), d.operands[0].index
    source, *controls = (d.read(operand) for operand in d.operands[1:])
    fetch_inactive, bound_ctrl = d.modifier("op_sel", (0, 0))[:2] if name in _ROW_PATTERNS else (True, False)

    def step(w: Waves) -> None:
        lanes = pattern(w.lane_ids, *[read(w) for read in controls])
        values = _gather(source(w), lanes)
        if not (fetch_inactive or w.all_active):
            values = np.where(_gather(w.active, lanes), values, 0 if bound_ctrl else w.vgprs[row])
        write(w, values)

    return step


def _swap_rows(d: Decoder) -> Step:
    """The odd rows of the first register change places with the even rows of the second."""
    size = 32 if "32_swap" in d.opcode else 16
    (read_first, read_second), (write_first, write_second) = map(d.read, d.operands), map(d.write, d.operands)
    lane = np.arange(d.wave_size)
    partner, odd = lane ^ size, lane & size != 0
    # Only the wave32 guide says what an inactive partner gives: its value.
    defined = bool(d.modifier("fi")) or d.wave_size == 32
    bound_ctrl = d.modifier("bound_ctrl") is not None

    def step(w: Waves) -> None:
        first, second = read_first(w), read_second(w)
        to_first, to_second = second[:, partner], first[:, partner]
        if not (defined or w.all_active):  # fi and bound_ctrl then act as in DPP
            valid = w.active[:, partner]
            to_first = np.where(valid, to_first, 0 if bound_ctrl else first)
            to_second = np.where(valid, to_second, 0 if bound_ctrl else second)
        to_first, to_second = np.where(odd, to_first, first), np.where(odd, second, to_second)
        write_first(w, to_first)
        if d.operands[0].index == d.operands[1].index:
            to_second = np.where(odd, to_first, to_second)
        write_second(w, to_second)

    return step


def _swap(d: Decoder) -> Step:
    operands, halves = Operands(d), d.opcode.endswith("16")
    first, second = (operands.source(None, x, U16 if halves else U32, x.half == 1) for x in d.operands)
    to_first, to_second = (operands.field(x, 16 * (x.half == 1), 16) if halves else d.write(x) for x in d.operands)

    def step(w: Waves) -> None:
        saved = first(w)
        to_first(w, second(w))
        to_second(w, saved)

    return step


def _dwords(*values: Array) -> Array:
    return stack([(value >> at).astype(np.uint32) for value in values for at in range(0, 8 * value.itemsize, 32)])


def _look_up(d: Decoder) -> Step:
    """Sixteen 4-bit indices into a table of sixteen entries, whose low dwords are the second source."""
    width, write = int(d.opcode.removeprefix("v_perm_pk16_b")[0]), d.write_block(d.operands[0])
    sizes = (64 if width == 8 else 32, 32 if width == 4 else 64, 64)
    high, low, indices = (d.read(operand, bits) for operand, bits in zip(d.operands[1:], sizes, strict=True))

    def step(w: Waves) -> None:
        entries, picks = unpack_fields(_dwords(low(w), high(w)), width, 16), unpack_fields(_dwords(indices(w)), 4, 16)
        write(w, pack_fields(_gather(entries, picks, axis=0), width))

    return step


DECODERS: dict[str, Callable[[Decoder], Step]] = {
    "v_readlane_b32": _read_lane,
    "v_readfirstlane_b32": _read_lane,
    "v_writelane_b32": _write_lane,
    "v_permlane16_swap_b32": _swap_rows,
    "v_permlane32_swap_b32": _swap_rows,
    "v_swap_b16": _swap,
    "v_swap_b32": _swap,
    **{f"v_permlane{name}_b32": _permute for name in _PATTERNS},
    **{f"v_perm_pk16_b{width}_u4": _look_up for width in (4, 6, 8)},
    **dict.fromkeys(("v_nop", "v_pipeflush", "v_clrexcp"), lambda d: lambda w: None),
}
