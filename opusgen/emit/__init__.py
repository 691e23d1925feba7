"""The model in, header text out."""

from opusgen.emit.headers import render_headers

__all__ = ["render_headers"]
