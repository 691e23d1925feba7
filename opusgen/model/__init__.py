"""The tables, resolved and checked.

A module here that defines `resolve(model)` is a domain. It reports mistakes to `model.problems`, leaves the bad
rows out and carries on, so that one run finds them all.
"""

from opusgen.model.archs import Arch
from opusgen.model.model import Model, load_model

__all__ = ["Arch", "Model", "load_model"]
