"""Renders one template from the context that its module computes."""

import functools
import importlib
import json
from collections.abc import Sequence
from pathlib import Path

import jinja2

from opusgen.model import Arch, Model


def comment(text: object) -> str:
    """Text that cannot leave a `//` comment."""
    return "".join(c for c in " ".join(str(text).split()) if c.isprintable()).replace("??/", "?? /").rstrip("\\ ")


def string_literal(text: object) -> str:
    return json.dumps(comment(text), ensure_ascii=False)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"comment": comment, "string_literal": string_literal}
    return environment


def render_table(name: str, model: Model, archs: Sequence[Arch]) -> str:
    context = importlib.import_module(f"opusgen.emit.tables.{name}").context(model, archs)
    return _environment().get_template(f"{name}.hpp.j2").render(context)
