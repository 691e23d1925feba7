"""Renders one template from the context that its module computes."""

import functools
import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from jinja2.bccache import Bucket

from opusgen.cache_folder import keep, read_kept
from opusgen.model import Arch, Model

_SYNTAX: dict[str, Any] = {"trim_blocks": True, "lstrip_blocks": True, "keep_trailing_newline": True}


def comment(text: object) -> str:
    """Text that cannot leave a `//` comment."""
    line = " ".join(str(text).split())
    printable = line if line.isprintable() else "".join(filter(str.isprintable, line))
    return printable.replace("??/", "?? /").rstrip("\\ ")


def string_literal(text: object) -> str:
    return msgspec.json.encode(comment(text)).decode()


class _TemplateCache(jinja2.BytecodeCache):
    """Compiling the templates takes longer than rendering them. Jinja drops an entry whose template has changed."""

    def get_source_checksum(self, source: str) -> str:
        return super().get_source_checksum(f"{jinja2.__version__} {_SYNTAX} {source}")

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(read_kept(f"templates/{bucket.key}") or b"")

    def dump_bytecode(self, bucket: Bucket) -> None:
        keep(f"templates/{bucket.key}", bucket.bytecode_to_string())


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("parts")),
        undefined=jinja2.StrictUndefined,
        bytecode_cache=_TemplateCache(),
        **_SYNTAX,
    )
    environment.filters |= {"comment": comment, "string_literal": string_literal}
    return environment


def render_table(name: str, model: Model, archs: Sequence[Arch]) -> str:
    context = importlib.import_module(f"opusgen.emit.parts.{name}").context(model, archs)
    return _environment().get_template(f"{name}.hpp.j2").render(context)
