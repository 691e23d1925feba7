"""The emulator on ordinary kernels with every default check on, against the first release."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import geometric_mean

from benchmarks.options import Options
from benchmarks.ordinary.problems import HELD_OUT, PROFILED, Shape
from opusgen.errors import OpusgenError

_ROOT = Path(__file__).resolve().parents[1]
_RELEASE = "1698855"
_ARCHS = ("gfx942", "gfx1201")
_SHAPES = {"256 workgroups": Shape(256, 256, 1), "one workgroup": Shape(1, 256, 8), "one wave": Shape(1, 0, 8)}

Timer = Callable[..., float]


def _unpack_release(folder: Path) -> bool:
    """False if the history is not at hand."""
    archive = folder / "release.tar"
    command = ["git", "-C", str(_ROOT), "archive", "--output", str(archive), _RELEASE, ":!benchmarks"]
    if not shutil.which("git") or subprocess.run(command, capture_output=True, check=False).returncode:
        return False
    shutil.unpack_archive(archive, folder)
    return True


@contextmanager
def _worker(tree: Path) -> Iterator[Timer]:
    """A process that times launches with the opusgen in `tree`."""
    command = [sys.executable, "-m", "benchmarks.ordinary.worker"]
    path, pipe = os.pathsep.join(map(str, (tree, _ROOT))), subprocess.PIPE
    environment = os.environ | {"PYTHONPATH": path, "PYTHONSAFEPATH": "1"}
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True) as process:

        def launch_ms(*request: object) -> float:
            assert process.stdin and process.stdout
            print(json.dumps(request), file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise OpusgenError(f"the emulator in {tree} failed on {request}")
            return float(answer)

        yield launch_ms


def _table(title: str, names: list[str], arch: str, timers: list[Timer], options: Options) -> None:
    print(f"\n{f'{arch}, {title}':26}" + "".join(f"{shape:>22}" for shape in _SHAPES))
    gains = []
    for name in names:
        times = []
        for shape in _SHAPES.values():
            runs = [[timer(arch, options.cxx, name, *shape) for timer in timers] for _ in range(options.repeats)]
            times.append([min(column) for column in zip(*runs, strict=True)])
        gains.append([release / ours for ours, *others in times for release in others])
        cells = (f"{ours:.2f} ms" + "".join(f" {other / ours:5.1f}x" for other in others) for ours, *others in times)
        print(f"{name:26}" + "".join(f"{cell:>22}" for cell in cells))
    if means := "".join(f"{geometric_mean(column):21.1f}x" for column in zip(*gains, strict=True)):
        print(f"{'Geometric mean':26}{means}")


def main(options: Options) -> None:
    """Each version has a process of its own, and they take turns."""
    with ExitStack() as stack:
        release = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        timers = [stack.enter_context(_worker(_ROOT))]
        if _unpack_release(release):
            timers.append(stack.enter_context(_worker(release)))
            print(f"The CPU time of a whole launch, and how many times faster that is than at commit {_RELEASE}.")
        else:
            print(f"There is no comparison with the release: git cannot find its commit, {_RELEASE}, in this copy.")
        for arch in _ARCHS:
            for title, cases in (("profiled", PROFILED), ("held out", HELD_OUT)):
                if names := [name for name in cases if options.keyword in f"{arch} {title} {name}"]:
                    _table(title, names, arch, timers, options)
