"""A well-formed new row gives headers that compile, or a message at its line. No command trips over it."""

import json
import random
import re

import pytest

from tests.spec.new_rows import MODEL, updates
from tests.support.cli import output, run, write
from tests.support.host import STRICT, WITHOUT_ROCM, assert_compiles
from tests.support.kernels import ARCHS

SEEDS = [6, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(7, 42))]


def accepted(pending, folder, arch):
    """Writes each update to a file, and drops those that `build` refuses. Gives the options that name the others."""
    files = {}
    for number, update in enumerate(pending):
        lines = (f"{section}: {json.dumps({name: row})}" for section, name, row in update)
        files[str(write(folder / f"update{number}.yaml", "\n".join(["format: 1", *lines])))] = update
    while True:
        options = [f"--specs={file}" for file in files]
        result = run(f"build --arch {arch} --out", folder, *options)
        if result.exit_code == 0:
            return options, [name for update in files.values() for _, name, _ in update]
        places = [re.match(r"(?:Error: )?(\S+):\d+:\d+: \S", line) for line in result.stderr.splitlines()]
        assert all(places), result.stderr
        blamed = {place[1] for place in places} & files.keys()
        assert blamed, result.stderr
        files = {file: update for file, update in files.items() if file not in blamed}


@pytest.mark.parametrize("seed", SEEDS)
def test_new_rows_give_headers_that_compile_or_a_located_message(seed, tmp_path):
    arch = ARCHS[seed % len(ARCHS)]
    options, names = accepted(updates(random.Random(seed), MODEL.arch(arch)), tmp_path, arch)
    assert len(options) >= 6
    headers = "".join(f"#include <opus/{path.name}>\n" for path in sorted(tmp_path.glob("opus/*"), reverse=True))
    assert_compiles(headers, *WITHOUT_ROCM, *STRICT, f"--offload-arch={arch}", "-fsyntax-only", include=tmp_path)
    assert "added" in run("diff", *options).stdout
    assert output(f"diff gfx906 {arch}", *options)
    output("report --out", tmp_path / "report.html", *options)
    # A made-up instruction fails its case, with a verdict like any other.
    wanted = [f"-k/{name}" for name in names] + ["-k/descriptors/buffer"]
    assert re.search(r"\d+ passed, \d+ failed", (tested := run(f"test -j1 --arch {arch}", *wanted, *options)).stdout)
    assert "Traceback" not in tested.output and not re.search(r"\b(Key|Index|Type|Attribute)Error", tested.output)
