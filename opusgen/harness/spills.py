"""Says so when a kernel has more values alive than registers to hold them."""

import sys
import warnings
from pathlib import Path

from opusgen.harness.kernel_info import KernelMetadata
from opusgen.model import Arch

_PACKAGE = f"{Path(__file__).parents[1]}/"
_DEFAULT_BOUND = 1024


class SpillWarning(UserWarning):
    """A kernel keeps values outside its registers, which is right but slow."""


def warn_of_spills(name: str, metadata: KernelMetadata, arch: Arch) -> None:
    """Name the kernel, the counts and what to try."""
    counts = {"vector": metadata.vgpr_spill_count, "scalar": metadata.sgpr_spill_count}
    spilled = " and ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    scratch = metadata.private_segment_fixed_size
    cost = f", and uses {scratch} bytes of scratch memory for each thread" if scratch else ""
    message = f"{name} spills {spilled} register{'s' * (sum(counts.values()) > 1)} on {arch.name}{cost}. "
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):  # the warning names the user's line
        frame, level = frame.f_back, level + 1
    warnings.warn(message + _advice(metadata, arch), SpillWarning, stacklevel=level)


def _advice(metadata: KernelMetadata, arch: Arch) -> str:
    if not metadata.vgpr_spill_count:
        return "Try less unrolling, or keep fewer arguments, addresses and masks alive at once."
    threads = metadata.max_flat_workgroup_size
    if metadata.vgpr_count >= arch.vgprs:
        return "Try smaller tiles, more waves to share them, or less unrolling."
    advice = (
        f"It has {metadata.vgpr_count} of the {arch.vgprs} vector registers that a thread can have, in workgroups of "
        f"up to {threads} threads. Try smaller tiles, less unrolling or fewer waves"
    )
    return advice + (". If yours are smaller, say so with __launch_bounds__." if threads == _DEFAULT_BOUND else ".")
