"""The short names that AMD's header has for some shapes. They are part of the API, whatever the tables hold."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from opusgen.model import Arch, Model

_CXX = {"f32": "float", "f16": "fp16_t"}
_HALVES = ["f16", "bf16"]
_BYTE_PAIRS = ["fp8_fp8", "fp8_bf8", "bf8_fp8", "bf8_bf8"]
_HALF_PRODUCTS = [("f32", "f16"), ("f32", "bf16"), ("f16", "f16"), ("bf16", "bf16")]

# The family, the types of C, the shapes, the types of A and B, and what ends the name.
_GROUPS = [
    ("mfma", ["f32"], ["32x32x2", "16x16x4"], ["f32"], ""),
    ("mfma", ["f32"], ["32x32x8", "32x32x16", "16x16x16", "16x16x32"], _HALVES, ""),
    ("mfma", ["f32"], ["32x32x16", "16x16x32"], ["fp8_fp8", "bf8_bf8"], ""),
    ("mfma", ["f32"], ["32x32x64", "16x16x128"], ["fp8_fp8", "fp4_fp4"], ""),
    ("mfma_scale", ["f32"], ["32x32x64", "16x16x128"], ["fp8_fp8", "fp4_fp4"], ""),
    ("wmma", ["f32"], ["16x16x4"], ["f32"], ""),
    *(("wmma", [c], ["16x16x16", "16x16x32"], [ab], end) for c, ab in _HALF_PRODUCTS for end in ("", "_w64")),
    *(("wmma", [c], ["16x16x32"], [ab], "_w32") for c, ab in _HALF_PRODUCTS),
    ("wmma", ["f32"], ["16x16x16"], _BYTE_PAIRS, ""),
    ("wmma", ["f32", "f16"], ["16x16x64", "16x16x128"], _BYTE_PAIRS, ""),
    ("wmma_scale", ["f32"], ["16x16x128"], ["fp8_fp8", "fp4_fp4"], ""),
    ("wmma_scale", ["f32"], ["32x16x128"], ["fp4_fp4"], ""),
]


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """What matrix_aliases.hpp.j2 lists."""
    return {"aliases": sorted(_aliases())}


def _aliases() -> Iterator[tuple[str, str]]:
    for family, sums, shapes, inputs, end in _GROUPS:
        for c, shape, ab in itertools.product(sums, shapes, inputs):
            a, _, b = ab.partition("_")
            types = [_CXX.get(name, f"{name}_t") for name in (a, b or a, c)]
            arguments = [*types, *shape.split("x"), *([end.removeprefix("_w")] if end else [])]
            yield f"{family}_{c}_{shape}_{ab}{end}", f"{family.removesuffix('_scale')}<{', '.join(arguments)}>"
