"""How much work a kernel hands the compiler. Unlike times, these counts repeat exactly."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from opusgen.cache import scratch_folder
from opusgen.harness.tools import tool_output

KERNELS = Path(__file__).with_name("kernels")

# With these, both headers do the same work: bf16 is truncated, and tr_load leaves its wait to the kernel.
SAME_WORK = ("-DOPUS_FP32_to_BF16_DEFAULT=2", "-DOPUS_UNWAITED_TR_LOAD")


class Work(NamedTuple):
    instantiations: int
    functions: int


def archs_of(kernel: Path) -> list[str]:
    """The archs that a kernel's first line lists."""
    return kernel.read_text().partition("\n")[0].removeprefix("// arch:").split()


def sizes_of(kernel: Path) -> dict[str, tuple[str, ...]]:
    """The flags for each size that a kernel comes in, by the suffix of its name in reports."""
    return {"": (), " x10": ("-DTENFOLD",)} if "#ifdef TENFOLD" in kernel.read_text() else {"": ()}


def count_work(command: Sequence[str], kernel: Path) -> Work:
    """Templates instantiated, and functions handed to LLVM, when `command` compiles `kernel`."""
    with scratch_folder() as scratch:
        trace = ["-Xclang", f"-ftime-trace={scratch / 'trace.json'}", "-Xclang", "-ftime-trace-granularity=0"]
        unoptimised = ["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", str(scratch / "kernel.ll")]
        tool_output([*command, *trace, *unoptimised, "-x", "hip", kernel])
        functions = len(re.findall(r"^define ", (scratch / "kernel.ll").read_text(), re.MULTILINE))
        events = json.loads((scratch / "trace.json").read_bytes())["traceEvents"]
    return Work(sum(event["name"] in ("InstantiateFunction", "InstantiateClass") for event in events), functions)
