"""What each opt-in header costs a kernel that includes it and uses nothing."""

from benchmarks.options import Options
from benchmarks.timing import Command, best_cpu_ms
from opusgen import api
from opusgen.harness.cache import store
from opusgen.harness.toolchain import find_toolchain

_ARCHS = ("gfx950", "gfx1250")
_BASE = ("hip_minimal.hpp", "opus.hpp")


def main(options: Options) -> None:
    headers = api.include_dir()
    names = sorted(path.name for path in (headers / "opus").glob("*.hpp") if path.name not in _BASE)
    included = {"nothing": (), "opus.hpp": _BASE} | {name: (*_BASE, name) for name in names if options.keyword in name}
    files = {
        name: store("sources", "".join(f"#include <opus/{one}>\n" for one in listed).encode(), ".hip")
        for name, listed in included.items()
    }
    print("Front end in CPU milliseconds, on the headers for all archs. Each counts the headers that it includes.")
    for arch in _ARCHS:
        compiler = [*find_toolchain(arch, options.cxx).command, f"-I{headers}", "-fsyntax-only", "-x", "hip"]
        commands: dict[str, Command] = {name: [*compiler, file] for name, file in files.items()}
        times = best_cpu_ms(commands, 2 * options.repeats)
        nothing, base = times.pop("nothing"), times.pop("opus.hpp")
        above = ", ".join(f"{name} {time - base:+.0f}" for name, time in times.items())
        print(f"{arch}: opus.hpp {base - nothing:+.0f} above an empty file's {nothing:.0f}; above that, {above}")
