"""Preprocessor conditions, spelled in one place."""

from collections.abc import Iterable


def has_features(features: Iterable[str]) -> str:
    return " && ".join(f"OPUS_HAS_{feature.upper()}" for feature in sorted(features)) or "1"


def clang_range(since: int | None, before: int | None = None) -> str:
    bounds = [f"__clang_major__ >= {since}"] * bool(since) + [f"__clang_major__ < {before}"] * bool(before)
    return " && ".join(bounds) or "1"
