"""Runs opusgen's commands in this process. Any exception that would be a traceback fails the test."""

import json
import shlex

from click.testing import CliRunner

from opusgen.cli import main

GFX960 = "format: 1\narchs:\n  gfx960: {extends: gfx950, lds_bytes: 262144}\n"


def run(line, *more):
    return CliRunner().invoke(main, [*shlex.split(line), *map(str, more)], catch_exceptions=False)


def output(line, *more):
    result = run(line, *more)
    assert result.exit_code == 0, result.output
    return result.stdout


def data(line, *more):
    return json.loads(run(line, *more, "--format", "json").stdout)


def refusal(line, *more):
    result = run(line, *more)
    assert result.exit_code != 0 and not result.stdout, result.output
    return result.stderr


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
