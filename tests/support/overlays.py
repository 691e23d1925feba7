"""Overlays written in a test. Their rows start on line 2 of t.yaml."""

import pytest

from opusgen.model import build_model
from opusgen.spec.problems import TableError
from opusgen.spec.tables import Tables, builtin_folder, read_layer
from tests.support.cli import write

BUILTIN = read_layer(builtin_folder())


def overlaid(*texts):
    return build_model(Tables([BUILTIN, *({"t.yaml": f"format: 1\n{text}".encode()} for text in texts)]))


def problems(text):
    with pytest.raises(TableError) as caught:
        overlaid(text)
    return str(caught.value).splitlines()


def overlay_file(folder, text):
    return write(folder / "t.yaml", f"format: 1\n{text}\n")
