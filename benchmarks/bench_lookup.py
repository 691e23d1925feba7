"""How long the commands take that only read the tables."""

from benchmarks.options import Options
from benchmarks.startup import OPUSGEN, print_against_baseline

_COMMANDS = (
    "list",
    "select --arch gfx950 --dtype fp16",
    "show v_mfma_f32_32x32x8_f16 --arch gfx942",
    "diff gfx942 gfx950",
)


def main(options: Options) -> None:
    print_against_baseline({line: [*OPUSGEN, *line.split()] for line in _COMMANDS}, options.repeats)
