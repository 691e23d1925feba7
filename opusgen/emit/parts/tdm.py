"""The fields of the tensor DMA descriptor."""

from collections.abc import Sequence
from typing import Any

from opusgen.emit.descriptor_fields import variants
from opusgen.model import Arch, Model


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    return {"roles": variants(model, ("tdm_group0", "tdm_group1", "tdm_group2", "tdm_group3", "cache_policy"))}
