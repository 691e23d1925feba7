"""Errors that are the user's to fix. The command line prints them without a traceback."""

from collections.abc import Iterable

_LISTED_CHOICES = 12


class OpusgenError(Exception):
    """Bad input or a missing tool. The message says what is wrong and what would work."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> str:
    """Say that `name` is no known `kind`, and offer the nearest choice."""
    import difflib  # only on the way to an error, so start-up stays quick

    known = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(name.lower()[:80], known, n=1)
    if nearest:
        return f"unknown {kind} '{name}'; did you mean '{known[nearest[0]]}'?"
    listed = list(known.values())
    more = ", ..." if len(listed) > _LISTED_CHOICES else ""
    return f"unknown {kind} '{name}'; choose from {', '.join(listed[:_LISTED_CHOICES])}{more}"
