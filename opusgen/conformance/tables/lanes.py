"""Each way to move a register between lanes, on the patterns for which the arch picks it."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from opusgen.conformance.case import Case
from opusgen.harness.module import Kernel
from opusgen.model import Arch, Model
from opusgen.spec.records import Pattern

Sources = NDArray[np.int64]


def cases(model: Model, arch: Arch, clang_version: int) -> Iterable[Case]:
    """A case for each exchange and wave size, with the patterns that no cheaper exchange serves."""
    for wave_size in arch.wave_sizes:
        unclaimed = dict(_patterns(wave_size))
        for way in model.lanes.exchanges.values():
            served = [(pattern, n) for pattern, span in way.serves.items() for n in span] * arch.has(*way.needs)
            if calls := {call: read for key in served for call, read in unclaimed.pop(key, {}).items()}:
                stores = "".join(f"*out = wave::{call}(lane); out += {wave_size};" for call in calls)
                yield Case(
                    name=f"{way.name}/wave{wave_size}",
                    source=f"KERNEL(int* out) {{ const int lane = lane_id(); out += lane; {stores} }}",
                    expect=(r"\w+_dpp|v_permlane|ds_swizzle",),
                    check=partial(_check, np.array(list(calls.values()))),
                    headers=("opus/wave.hpp",),
                    wave_size=wave_size,
                )


def _patterns(wave_size: int) -> Iterator[tuple[tuple[Pattern, int], dict[str, Sources]]]:
    """The calls of each pattern, with the lane that every lane reads."""
    lane = np.arange(wave_size)

    def shifts(distance: int, width: int) -> dict[str, Sources]:
        return {
            f"shuffle_up<{distance}, {width}>": np.where(lane % width >= distance, lane - distance, lane),
            f"shuffle_down<{distance}, {width}>": np.where(lane % width + distance < width, lane + distance, lane),
        }

    for mask in range(1, wave_size):
        yield ("xor_masks", mask), {f"shuffle_xor<{mask}>": lane ^ mask}
    for width in (1 << bits for bits in range(1, wave_size.bit_length())):
        if width < wave_size:  # a whole wave reads a scalar register
            yield ("broadcast_widths", width), {f"shuffle<1, {width}>": lane - lane % width + 1}
        yield ("shift_widths", width), shifts(width - 1, width)
        yield ("step_widths", width), shifts(1, width)


def _check(sources: Sources, kernel: Kernel) -> None:
    out = np.full(sources.shape, -1, np.int32)
    kernel.launch(1, sources.shape[1], [out])
    np.testing.assert_array_equal(out, sources)
