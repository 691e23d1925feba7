"""What a raw buffer resource holds besides its address and size, and the fields of an atomic's cache policy."""

from collections.abc import Sequence
from typing import Any

from opusgen.emit.conditions import has_features
from opusgen.emit.descriptor_fields import variants
from opusgen.model import Arch, Model
from opusgen.model.descriptors import BUFFER


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    buffers = (model.descriptors.of(arch)[BUFFER] for arch in archs)
    return {
        "configs": {
            has_features(buffer.needs): buffer.config.read(buffer.pack()) for buffer in buffers if buffer.config
        },
        "policies": variants(model, ["atomic_policy"])[0],
    }
