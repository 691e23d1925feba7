"""Cuts the kernels of a checked build, as LLVM IR, down to what their rules depend on.

Most rules depend only on ids and arguments. Their kernels lose all loads, stores and matrix instructions, and so take
little time to compile and to run. A kernel whose rules or branches depend on memory stays whole.
"""

import re

_RULE = ".opus.rules"
_FUNCTION = re.compile(r"^(define [^\n]*\{\n)(.*?)^\}", re.MULTILINE | re.DOTALL)
_NAME = r'(?:[-\w$.]+|"[^"]*")'
_VALUE = re.compile(f"%{_NAME}")
_DEFINITION = re.compile(rf"  (%{_NAME}) = ")
_EFFECT = re.compile(r"  (store|fence|(\w+ )?call| *#dbg_\w+)\b")
_CALL = re.compile(rf"  (%{_NAME} = )?(\w+ )?call ")
# On gfx11, LLVM expands a trap into a loop, on which clang 22 can crash. The emulator stops at the instruction alone.
_TRAP = re.compile(r"call void @llvm\.trap\(\)(?: #\d+)?")
_PLAIN_TRAP = 'call void asm sideeffect "s_trap 2", ""()'
_READ = re.compile(r"= (atomicrmw|cmpxchg|load(?![^,]*, ptr addrspace\(4\)))\b")  # 4 is constant memory


def slice_kernels(module: str) -> tuple[str, set[str]]:
    """The module with its kernels cut down, and the names of those that may break a rule."""
    helpers_have_rules = any(_RULE in body for head, body in _FUNCTION.findall(module) if "amdgpu_kernel" not in head)
    pure = _pure_intrinsics(module)
    kernels_with_rules = set()

    def cut(function: re.Match[str]) -> str:
        head, body = function.groups()
        if "amdgpu_kernel" not in head:
            return function[0]
        lines = body.splitlines(keepends=True)
        calls_rules = helpers_have_rules and any(_calls_function(line) for line in lines)
        if _RULE not in body and not calls_rules:
            return f"{head}  ret void\n}}"
        kernels_with_rules.add(head.partition("@")[2].partition("(")[0].strip('"'))
        needed = _needed(lines)
        if calls_rules or any(_depends_on_memory(line, pure) for line in needed):
            return function[0]
        return f"{head}{''.join(needed)}}}"

    return _TRAP.sub(_PLAIN_TRAP, _FUNCTION.sub(cut, module)), kernels_with_rules


def _pure_intrinsics(module: str) -> set[str]:
    """Those that read no memory, such as ids and ballots."""
    groups = re.findall(r"^attributes (#\d+) = .*memory\(none\)", module, re.MULTILINE)
    declared = re.findall(r"^declare [^@]*@(llvm\.[\w.]+).* (#\d+)$", module, re.MULTILINE)
    return {"llvm.trap", *(name for name, group in declared if group in groups)}


def _needed(lines: list[str]) -> list[str]:
    """The labels, branches, rules and calls that do not return, and every value that those use."""
    defined_at = {found[1]: at for at, line in enumerate(lines) if (found := _DEFINITION.match(line))}
    waiting = [
        at
        for at, line in enumerate(lines)
        if not (_DEFINITION.match(line) or _EFFECT.match(line))
        or _RULE in line
        or lines[at + 1].startswith("  unreachable")
    ]
    kept = set(waiting)
    while waiting:
        used = {defined_at[value] for value in _VALUE.findall(lines[waiting.pop()]) if value in defined_at}
        waiting += used - kept
        kept |= used
    return [lines[at] for at in sorted(kept)]


def _calls_function(line: str) -> bool:
    return bool(_CALL.match(line)) and " asm " not in line and "@llvm." not in line


def _depends_on_memory(line: str, pure: set[str]) -> bool:
    if not _CALL.match(line):
        return bool(_READ.search(line))
    if assembly := re.search(r' asm [\w ]*"([^"]*)"', line):  # an empty one only hides a value from the optimiser
        return bool(assembly[1]) and _RULE not in line
    return line.partition("@")[2].partition("(")[0] not in pure
