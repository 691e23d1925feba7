"""Preprocessor conditions, spelled in one place."""

from collections.abc import Iterable


def has_features(features: Iterable[str]) -> str:
    """True where the target has all of them."""
    return " && ".join(f"OPUS_HAS_{feature.upper()}" for feature in sorted(features)) or "1"


def clang_range(since: int | None, before: int | None = None) -> str:
    """True from clang `since` up to, but not including, clang `before`."""
    bounds = [f"__clang_major__ >= {since}"] * bool(since) + [f"__clang_major__ < {before}"] * bool(before)
    return " && ".join(bounds) or "1"
