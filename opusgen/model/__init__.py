"""The tables, resolved and checked."""

from opusgen.model.archs import Arch
from opusgen.model.loading import load_model
from opusgen.model.model import Model, build_model

__all__ = ["Arch", "Model", "build_model", "load_model"]
