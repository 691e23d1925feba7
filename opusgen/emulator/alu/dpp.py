"""DPP: the first source comes from another lane."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from opusgen.emulator.decoder import Decoder, Refusal
from opusgen.emulator.state import Array, Waves

_OUTSIDE = -1


@dataclass(frozen=True)
class Dpp:
    source_lanes: Array
    in_range: Array
    unmasked: Array  # by row_mask and bank_mask
    bound_ctrl: bool  # an invalid source reads as zero, instead of disabling its lane
    fetch_inactive: bool

    def _valid(self, w: Waves) -> Array:
        if self.fetch_inactive or w.all_active:
            return self.in_range
        valid: Array = self.in_range & w.active[:, self.source_lanes]
        return valid

    def gather(self, w: Waves, bits: Array) -> Array:
        moved: Array = bits.take(self.source_lanes, axis=1) * self._valid(w)
        return moved

    def enabled(self, w: Waves) -> Array:
        """The lanes that write, EXEC aside."""
        return self.unmasked if self.bound_ctrl else self.unmasked & self._valid(w)


def _source_lanes(d: Decoder) -> Array:
    lane = np.arange(d.wave_size)
    row, column = lane & ~15, lane & 15
    patterns: dict[str, Callable[[Any], Array]] = {
        "dpp8": lambda picks: lane & ~7 | np.take(picks, lane & 7),
        "quad_perm": lambda picks: lane & ~3 | np.take(picks, lane & 3),
        "row_shl": lambda n: np.where(column + n < 16, lane + n, _OUTSIDE),
        "row_shr": lambda n: np.where(column >= n, lane - n, _OUTSIDE),
        "row_ror": lambda n: row | (column - n) % 16,
        "row_mirror": lambda _: lane ^ 15,
        "row_half_mirror": lambda _: lane ^ 7,
        "row_xmask": lambda mask: lane ^ mask,
        "row_share": lambda n: row | n,
        "row_newbcast": lambda n: row | n,
        "row_bcast": lambda last: (lane & ~last) - 1,
        "wave_shl": lambda _: np.where(lane + 1 < d.wave_size, lane + 1, _OUTSIDE),
        "wave_shr": lambda _: lane - 1,
        "wave_rol": lambda _: (lane + 1) % d.wave_size,
        "wave_ror": lambda _: (lane - 1) % d.wave_size,
    }
    for name, pattern in patterns.items():
        if (argument := d.modifier(name)) is not None:
            return np.asarray(pattern(argument))
    raise Refusal(f"the DPP control of {d.instruction.text}")


def decode_dpp(d: Decoder) -> Dpp | None:
    if not {"row_mask", "dpp8"} & d.instruction.modifiers.keys():  # v_cmpx carries no _dpp suffix
        return None
    lanes, lane = _source_lanes(d), np.arange(d.wave_size)
    unmasked = d.modifier("row_mask", 15) >> lane // 16 & d.modifier("bank_mask", 15) >> lane // 4 % 4 & 1
    bound_ctrl = d.modifier("bound_ctrl") is not None or d.modifier("dpp8") is not None
    return Dpp(np.maximum(lanes, 0), lanes != _OUTSIDE, unmasked == 1, bound_ctrl, bool(d.modifier("fi")))
