"""What the values of fields mean: range checks, stride scales, cache hints and the formats of matrix operands."""

from collections.abc import Mapping

Codes = Mapping[str, Mapping[int, str]]
"""By row, each value's meaning."""

STRIDE_SCALE = "stride_scale"
ENUMS = {"load_temporal_hint": "temporal_hint", "store_temporal_hint": "temporal_hint", "scope": "scope"}
"""The rows that become C++ enums, each with the field of a cache policy that takes it."""
