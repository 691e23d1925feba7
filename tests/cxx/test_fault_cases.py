"""Programs that AMD's header gets wrong, each judged by its own `// expect` lines. See tests/data/README.md."""

import functools
import re
import subprocess

import pytest

from tests.support.host import DEFAULT_CXX, INCLUDE
from tests.support.kernels import skip_unless_compiler_knows
from tests.support.paths import DATA

FLAGS = "-x hip --offload-device-only -nogpulib -nogpuinc -O3 -std=c++17 -D__HIPCC_RTC__ -fno-caret-diagnostics -S -o -"
MISSING_NAME = re.compile(r"undeclared identifier|unknown type name|no (template|member) named|file not found")


def stated(source, key):
    return re.findall(rf"(?m)^// {key}: (.*\S)", source)


@functools.lru_cache(maxsize=2)
def compiled(source, *more):
    """The compiler's output, or None if it failed, and the text of its errors."""
    (arch,) = stated(source, "arch")
    flags = [f"--offload-arch={arch}", f"-I{INCLUDE}", *" ".join([FLAGS, *stated(source, "flags")]).split(), *more]
    done = subprocess.run([DEFAULT_CXX, *flags, "-"], input=source, capture_output=True, text=True)
    return None if done.returncode else done.stdout, "\n".join(re.findall(r"\berror: (.*)", done.stderr))


def holds(check, source):
    assembly, errors = compiled(source)
    match check.split(" ", 1):
        case ["compiles"]:
            return assembly is not None
        case ["error", pattern]:
            return assembly is None and not MISSING_NAME.search(errors) and bool(re.search(pattern, errors))
        case ["asm" | "no-asm" as kind, pattern]:
            return assembly is not None and bool(re.search(pattern, assembly)) == (kind == "asm")
        case ["ir", pattern]:
            return assembly is not None and bool(re.search(pattern, compiled(source, "-emit-llvm")[0]))
    raise ValueError(f"malformed check `{check}`")


def unmet(source):
    expectations = stated(source, "expect")
    assert expectations
    return [line for line in expectations if not any(holds(check, source) for check in line.split(" || "))]


@pytest.mark.parametrize("case", sorted(DATA.glob("faults/*.hip")), ids=lambda path: path.stem)
def test_a_fault_of_amds_header_is_not_ours(case):
    source = case.read_text()
    skip_unless_compiler_knows(DEFAULT_CXX, *stated(source, "arch"))
    assert unmet(source) == [], f"{stated(source, 'why')[0]}\n{compiled(source)[1]}"


@pytest.mark.parametrize(
    ("code", "met", "broken"),
    [
        ("__attribute__((global)) void k() {}", ["compiles", "error . || ir define"], ["no-asm s_endpgm", "asm v_add"]),
        ('static_assert(false, "refused");', ["error refused"], ["compiles", "no-asm v_add", "error other"]),
        ("int x = refused;", [], ["error refused"]),
    ],
)
def test_the_judge_can_fail(code, met, broken):
    assert unmet("// arch: gfx942\n" + "".join(f"// expect: {line}\n" for line in met + broken) + code) == broken
