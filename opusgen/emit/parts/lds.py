"""The banks that a wide LDS read sees, from which tiles make their swizzles."""

from collections.abc import Sequence
from typing import Any

from opusgen.emit.conditions import has_features
from opusgen.model import Arch, Model
from opusgen.model.lds import covers

_WIDE_READS, _BYTES = ("ds_read_b128", "ds_load_b128"), 16


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """The condition and the banks of each row for that read, in table order."""
    rows = [row for row in model.lds.rows.values() if any(covers(row, mnemonic, _BYTES) for mnemonic in _WIDE_READS)]
    return {"rows": [(has_features(row.needs), row.banks) for row in rows if any(a.has(*row.needs) for a in archs)]}
