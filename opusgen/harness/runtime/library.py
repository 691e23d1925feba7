"""Builds the stand-in for libamdhip64: shim.hpp, and an entry point for each of HIP's names."""

from pathlib import Path

from opusgen.cache import code_stamp, remember, scratch_folder, store
from opusgen.harness.tools import llvm_tool, tool_output

_SHIM = Path(__file__).with_name("shim.hpp")
_FLAGS = ("-std=c++17", "-O1", "-shared", "-fPIC", "-fno-exceptions", "-nostdlib++", "-Wl,-soname,libamdhip64.so")

# A program names the version of each symbol. One that has no version serves, if the library knows of that version.
_VERSIONS = "".join(f"hip_{major}.{minor} {{}};\n" for major in range(4, 9) for minor in range(10))


def build_library() -> Path:
    """The stand-in, from the cache if it is there. It needs only the C library."""

    def build() -> tuple[str, list[Path]]:
        from opusgen.harness.runtime.entries import entry_points  # brings in the whole runtime

        source = f"{_SHIM.read_text()}\n{entry_points()}"
        with scratch_folder() as scratch:
            (scratch / "versions").write_text(_VERSIONS)
            files = [f"-Wl,--version-script={scratch / 'versions'}", "-x", "c++", "-", "-o", str(scratch / "library")]
            tool_output([llvm_tool("clang++"), *_FLAGS, *files], stdin=source)
            library = store("runtimes", (scratch / "library").read_bytes(), ".so", executable=True)
        return str(library), [library]

    return Path(remember(("runtime", code_stamp()), str, build))
