"""Whatever is done to a table, the result is headers or a located message."""

import random
import re

import pytest

from opusgen.compare.archs import diff_archs
from opusgen.compare.wording import sections
from opusgen.emit import render_headers
from opusgen.model import build_model
from opusgen.spec.problems import TableError
from opusgen.spec.tables import Tables, builtin_folder, read_layer
from tests.support.paths import ROOT

BUILTIN = read_layer(builtin_folder())
FROZEN = (ROOT / "tests/spec/format1/overlay.yaml").read_bytes()
WORD = re.compile(rb"[\w.]+")
ODD = [b"0", b"-1", b"1", b"2", b"64", b"999999999999", b"~", b"[]", b"{}", b"true", b"''", b"[[1]]", b"1e9", b"\xff"]
ODD += [b"*call", b"&x", b"<<", b"!!binary", b"? ", b"- ", b":", b"\t", b"\n", b'"', b"\0", "٣".encode()]


def mutated(rng, content):
    """Mostly a value swapped for one that stands elsewhere, which gets past the parser."""
    words = [word for word in WORD.finditer(content) if b"#" not in content[: word.start()].rpartition(b"\n")[2]]
    word = rng.choice([word for word in words if content[word.end() :][:1] != b":"] if rng.random() < 0.8 else words)
    kind = rng.random()
    if kind < 0.15:
        lines = content.splitlines(keepends=True)
        del lines[rng.randrange(len(lines))]
        return b"".join(lines)
    alike = [other[0] for other in words if other[0].isdigit() == word[0].isdigit()]
    return content[: word.start()] + rng.choice(ODD if kind < 0.45 else alike) + content[word.end() :]


def use(layers):
    try:
        model = build_model(Tables(layers))
        assert render_headers(model)["opus/opus.hpp"]
    except TableError as error:
        assert all(re.match(r"\S+:\d+:\d+: \S", line) for line in str(error).splitlines())
        return
    *_, last = archs = list(model.archs.values())
    assert sections(diff_archs(model, archs[0], last))


@pytest.mark.parametrize("seed", range(4))
def test_the_reader_survives_mutated_files(seed):
    rng, refused = random.Random(seed), 0
    for _ in range(60):
        try:
            Tables([{"t.yaml": mutated(rng, mutated(rng, FROZEN))}]).problems.raise_if_any()
        except TableError:
            refused += 1
    assert 0 < refused < 60


SEEDS = [*range(2), *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(2, 30))]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mutated_overlay_gives_headers_or_a_located_message(seed):
    rng = random.Random(seed)
    for _ in range(12):
        use([BUILTIN, {"t.yaml": mutated(rng, FROZEN)}])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mutated_built_in_table_gives_headers_or_a_located_message(seed):
    rng = random.Random(seed)
    for name in rng.sample(sorted(BUILTIN), 12):
        use([{**BUILTIN, name: mutated(rng, BUILTIN[name])}])
