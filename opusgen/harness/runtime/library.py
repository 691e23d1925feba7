"""Builds the stand-in for libamdhip64: shim.hpp, and an entry point for each of HIP's names."""

from pathlib import Path

from opusgen.cache import remember, scratch_folder, store
from opusgen.harness.runtime.api import CALLS
from opusgen.harness.tools import llvm_tool, tool_output

_SHIM = Path(__file__).with_name("shim.hpp")
_LACKING = Path(__file__).with_name("lacking.txt")
_FLAGS = ("-std=c++17", "-O1", "-shared", "-fPIC", "-fno-exceptions", "-nostdlib++", "-Wl,-soname,libamdhip64.so")

# A program names the version of each symbol. One that has no version serves, if the library knows of that version.
_VERSIONS = "".join(f"hip_{major}.{minor} {{}};\n" for major in range(4, 9) for minor in range(10))

NAMES = ("", *CALLS, *(name for line in _LACKING.read_text().splitlines() for name in line.partition("#")[0].split()))
"""By the number that the shim sends. No call has 0, which ends a callback."""


def build_library() -> Path:
    """The stand-in, from the cache if it is there. It needs only the C library."""
    source = "\n".join([_SHIM.read_text(), *(_entry(number, name) for number, name in enumerate(NAMES) if name)])

    def build() -> tuple[str, list[Path]]:
        with scratch_folder() as scratch:
            (scratch / "versions").write_text(_VERSIONS)
            files = [f"-Wl,--version-script={scratch / 'versions'}", "-x", "c++", "-", "-o", str(scratch / "library")]
            tool_output([llvm_tool("clang++"), *_FLAGS, *files], stdin=source)
            library = store("runtimes", (scratch / "library").read_bytes(), ".so", executable=True)
        return str(library), [library]

    return Path(remember((source, _FLAGS, _VERSIONS), str, build))


def _entry(number: int, name: str) -> str:
    sizes = CALLS[name].words if name in CALLS else []
    parameters = ", ".join(f"words<{size}> a{index}" for index, size in enumerate(sizes))
    arguments = "".join(f", a{index}" for index in range(len(sizes)))
    call = f"forward({number}, __builtin_return_address(0){arguments})"
    return f'extern "C" word {name}({parameters}) {{ return {call}; }}'
