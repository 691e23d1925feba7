"""How long `opusgen build` takes to write every header: as usual, after an edit, and with nothing cached."""

import tempfile

from benchmarks.options import Options
from benchmarks.startup import OPUSGEN, print_against_baseline

_LINE = "build --arch gfx950"
_EDIT = 'echo "{format: 1, archs: {gfx950: {lds_bytes: $(($$ * 4))}}}" > edit.yaml'
_CASES = {"": ("true", ""), ", after a table edit": (_EDIT, "--specs edit.yaml"), ", empty cache": ("rm -rf cache", "")}
_SCRIPT = 'mkdir -p "$0"; cd "$0"; rm -rf out; {}; OPUSGEN_CACHE=cache exec "$@" --out out {}'


def main(options: Options) -> None:
    with tempfile.TemporaryDirectory() as folder:
        commands = {
            _LINE + case: ["sh", "-c", _SCRIPT.format(*script), f"{folder}/{number}", *OPUSGEN, *_LINE.split()]
            for number, (case, script) in enumerate(_CASES.items())
        }
        print_against_baseline(commands, options.repeats)
