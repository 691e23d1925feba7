"""The matrix instructions: their layouts, their calls, and which one a request gets."""

from opusgen.model.matrix.catalog import Catalog
from opusgen.model.matrix.instruction import Argument, Change, CType, Instruction, Operand, Signature
from opusgen.model.matrix.layout import Bit, Layout, Place

__all__ = ["Argument", "Bit", "CType", "Catalog", "Change", "Instruction", "Layout", "Operand", "Place", "Signature"]
