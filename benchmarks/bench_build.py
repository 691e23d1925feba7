"""How long `opusgen build` takes to write every header: as usual, and with nothing cached."""

import tempfile

from benchmarks.options import Options
from benchmarks.startup import OPUSGEN, print_against_baseline

_LINE = "build --arch gfx950"
_BEFORE = {"": "true", ", empty cache or changed tables": "rm -rf cache"}


def main(options: Options) -> None:
    with tempfile.TemporaryDirectory() as folder:
        script = '(cd "$0"; rm -rf out; {}); OPUSGEN_CACHE="$0/cache" exec "$@" --out "$0/out"'
        commands = {
            _LINE + case: ["sh", "-c", script.format(before), folder, *OPUSGEN, *_LINE.split()]
            for case, before in _BEFORE.items()
        }
        print_against_baseline(commands, options.repeats)
