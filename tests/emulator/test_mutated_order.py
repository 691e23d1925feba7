"""Removes or weakens one wait, barrier or fence at a time. `pytest -m exhaustive -s` prints the shares caught."""

import dataclasses
import os
import re
from itertools import islice, takewhile

import pytest

from opusgen import emulator
from opusgen.emulator.decode.instruction import parse
from opusgen.emulator.run.decoded_code import decoded_code
from tests.emulator.mutation import Mutant, as_nop, fault_of, summary, survey
from tests.emulator.test_order import each_arch, launch
from tests.support.emulated import module

EVENTS = {
    "load": r"(global|buffer|scratch)_load(?!.*lds)",
    "store": r"(global|buffer|scratch)_(store|atomic)",
    "lds": r"ds_",
    "scalar": r"s_(buffer_)?load",
    "copy": r"(global|buffer)_.*lds",
    "tensor": r"tensor_",
}
JUMPS = r"s_(c?branch|s\w+_?pc|endpgm)"


def straight_line(code, listed, step):
    """The instructions that follow, or with a step of -4 those before, as far as a jump."""
    near = (code.instructions.get(listed.address + step * distance) for distance in range(1, 1000))
    return takewhile(lambda one: not re.match(JUMPS, one.mnemonic), filter(None, near))


def thresholds(family, listed):
    wait = family.instructions.get(listed.mnemonic)
    counts = wait.decode(listed.words[0] & 0xFFFF) if wait else {}
    return {name: count for name, count in counts.items() if count < family.counters[name].limit}


def registers(operands):
    chosen = (one for one in operands if one.kind in ("vector", "scalar"))
    return {(one.kind, one.index + at) for one in chosen for at in range(one.count)}


def role_of_wait(family, code, listed, counter, count):
    """From the text alone, so that it does not share the checker's mistakes. The wait is for one operation only."""
    pattern = "|".join(EVENTS.get(event, "$") for event in family.counters[counter].counts)
    counted = []
    for one in straight_line(code, listed, -4):
        if thresholds(family, one).get(counter, 99) + len(counted) <= count:
            return "an earlier wait covers the operation"
        counted += [one] * bool(re.match(pattern, one.text))
        if len(counted) > count:
            break
    else:
        return "the operation is in another basic block"
    if not re.match(r"\w+_(load|read|bpermute|swizzle)", counted[-1].mnemonic) or re.match(
        EVENTS["copy"], counted[-1].text
    ):
        return "it waits for a store or a copy, whose bytes no other wave touches before a later wait"
    loaded, later = registers(parse(counted[-1].text).operands[:1]), count
    for one in straight_line(code, listed, 4):
        if thresholds(family, one).get(counter, 99) <= later:
            return "a later wait covers the load before its use"
        later += bool(re.match(pattern, one.text))
        if loaded & registers(parse(one.text).operands[1:]):
            return "needed"
    return "the load is used in another basic block"


def weakenings(target, code, listed):
    family = target.model.waits.of(target.arch)
    counts = thresholds(family, listed)
    for counter, count in counts.items():
        if EVENTS.keys() & set(family.counters[counter].counts):
            immediate = family.instructions[listed.mnemonic].encode(counts | {counter: count + 1})
            weaker = listed._replace(words=(listed.words[0] & ~0xFFFF | immediate,))
            yield Mutant("wait", [weaker], role_of_wait(family, code, listed, counter, count))
    if listed.mnemonic in ("s_barrier", "s_barrier_signal"):
        waits = (one for one in straight_line(code, listed, 4) if one.mnemonic == "s_barrier_wait")
        halves = [listed, *islice(waits, listed.mnemonic != "s_barrier")]
        yield Mutant("barrier", list(map(as_nop, halves)), "no two waves share bytes across this barrier alone")
    if re.match(r"(buffer|global)_(gl\d_)?(inv|wb)", listed.mnemonic):
        yield Mutant("fence", [as_nop(listed)], "no global data passes between waves here")


@each_arch
def test_each_fence_between_workgroups_is_missed_where_data_passes(arch, monkeypatch):
    """The benchmark kernels pass none, so their fences cannot show this."""
    emulate, faults = emulator.emulate, []

    def try_fences(request):
        target, code, dry = decoded_code(request).target, request.code, dataclasses.replace(request, dry_run=True)
        for listed in code.instructions_of(request.kernel):
            if re.search(r"wbl2|wbinvl1|gl1_inv|buffer_inv|global_(wb|inv).*DEV", listed.text):
                faults.extend(fault_of(emulate, dry, mutant) for mutant in weakenings(target, code, listed))
        return emulate(request)

    monkeypatch.setattr(emulator, "emulate", try_fences)
    assert launch(module("order", arch), "no_acquire_right")[1]
    assert set(faults) == {"missing-fence"}


@pytest.mark.exhaustive
def test_what_is_needed_is_caught(arch, tmp_path):
    results = survey(arch, weakenings, tmp_path, each=int(os.environ.get("OPUSGEN_MUTANTS", "8")))
    print(f"\n{arch}\n{summary(results)}")
    needed = [result for result in results if result["note"] == "needed"]
    assert needed and [result for result in needed if not result["caught"]] == []
    barriers = [bool(result["caught"]) for result in results if result["kind"] == "barrier"]
    assert sum(barriers) >= 0.8 * len(barriers)
