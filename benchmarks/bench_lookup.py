"""How long the commands take that only read the tables."""

from benchmarks.options import Options
from benchmarks.startup import OPUSGEN, print_against_baseline
from opusgen.harness.tools import tool_output

_COMMANDS = (
    "list",
    "select --arch gfx950 --dtype fp16",
    "show v_mfma_f32_32x32x8_f16 --arch gfx942",
    "diff gfx942 gfx950",
    "report --out -",
)


def main(options: Options) -> None:
    print_against_baseline({line: [*OPUSGEN, *line.split()] for line in _COMMANDS}, options.repeats)
    print(f"the report: {len(tool_output([*OPUSGEN, 'report', '--out', '-'])) // 1024} KiB")
