"""The tables, resolved and checked."""

from opusgen.model.archs import Arch
from opusgen.model.loading import build_model, load_model
from opusgen.model.model import Model

__all__ = ["Arch", "Model", "build_model", "load_model"]
