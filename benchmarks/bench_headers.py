"""What each header costs a kernel that includes it and uses nothing."""

from benchmarks.options import Options
from benchmarks.timing import Command, best_cpu_ms
from opusgen import api
from opusgen.cache import scratch_folder, store
from opusgen.harness.toolchain import find_toolchain
from opusgen.harness.tools import tool_output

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
        compiler = [*find_toolchain(arch, options.cxx).command, f"-I{headers}", "-x", "hip"]
        commands: dict[str, Command] = {name: [*compiler, "-fsyntax-only", file] for name, file in files.items()}
        with scratch_folder() as scratch:
            tool_output([*compiler, "-S", "-Xclang", "-emit-pch", "-o", scratch / "opus.pch", files["opus.hpp"]])
            commands["precompiled"] = [*commands["opus.hpp"], "-include-pch", scratch / "opus.pch"]
            times = best_cpu_ms(commands, 2 * options.repeats)
        nothing, base, precompiled = map(times.pop, ("nothing", "opus.hpp", "precompiled"))
        above = ", ".join(f"{name} {time - base:+.0f}" for name, time in times.items())
        print(f"{arch}: an empty file takes {nothing:.0f}")
        print(f"  opus.hpp {base - nothing:+.0f}, or precompiled {precompiled - nothing:+.0f}")
        print(f"  above opus.hpp: {above}")
