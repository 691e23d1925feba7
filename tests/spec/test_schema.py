"""`opusgen schema`, judged by an independent validator."""

import json

import jsonschema
import pytest
import yaml

from tests.support.cli import output
from tests.support.paths import ROOT


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(output("schema"))
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def as_an_editor_reads(text):
    return json.loads(json.dumps(yaml.load(text, yaml.CSafeLoader)))


def test_every_table_passes(validator):
    for path in [*(ROOT / "specs").rglob("*.yaml"), ROOT / "tests/spec/format1/overlay.yaml"]:
        validator.validate(as_an_editor_reads(path.read_text()))


@pytest.mark.parametrize(
    "text",
    [
        "matrx: {}",
        "archs: {MI400: {}}",
        "archs: {gfx960: {lds_byte: 1}}",
        "archs: {gfx960: {lds_bytes: big}}",
        "archs: {gfx960: {lds_bytes: 0}}",
        "archs: {gfx960: {wave_sizes: [48]}}",
        "archs: [{extends: gfx950}]",
        "matrix: [{rows: {m: {shape: 16 by 16}}}]",
        "layouts: {l: {recipes: {c: lane.q}}}",
    ],
)
def test_a_mistake_fails(validator, text):
    assert not validator.is_valid(as_an_editor_reads(f"format: 1\n{text}"))


def test_features_are_offered_for_completion(validator):
    assert (
        "mfma_wide_k" in validator.schema["definitions"]["archs"]["properties"]["add"]["anyOf"][0]["items"]["examples"]
    )
