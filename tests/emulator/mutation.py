"""Mutation runs: change one instruction of the benchmark kernels and examples at a time, and see if a check notices.

`survey` runs their own tests in a process of its own, with this module as a plugin. Before a kernel's first launch,
the plugin makes dry runs of it, each with one decoded instruction replaced, so nothing is compiled anew.

A mutator is a function of an arch's `Target`, a code object and one of its instructions. It gives `Mutant`s.
"""

import dataclasses
import importlib
import json
import os
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

from opusgen import emulator
from opusgen.emulator.run.decoded_code import decoded_code
from opusgen.harness.disassembly import Instruction
from opusgen.harness.faults import FaultLog, KernelFault
from tests.support.paths import ROOT

SUBJECTS = ["tests/cxx/kernels", "tests/cxx/tile/test_examples.py", "tests/cxx/matrix/test_warp_gemm.py"]
LEFT_OUT = "not reference and not compiler and not exact and not wave64 and not main_loop and not fp16"


class Mutant(NamedTuple):
    kind: str
    replacements: list[Instruction]
    note: str = ""  # why it may be harmless, or "needed" if the code alone shows that it is not


def as_nop(listed):
    """An instruction of the same size that does nothing."""
    return listed._replace(mnemonic="s_nop", operands="0", words=(0xBF800000,) * len(listed.words))


def survey(arch, mutator, folder, each=4, seed=0):
    """Try up to `each` mutants of each kind on every kernel. Gives a dict for each, with `caught` the kind of fault."""
    log = folder / f"{arch}.jsonl"
    log.write_text("")
    plan = {"mutator": [mutator.__module__, mutator.__name__], "log": str(log), "each": each, "seed": seed}
    command = [sys.executable, "-m", "pytest", "-q", "-p", __name__, *SUBJECTS, "-k", f"{arch} and {LEFT_OUT}"]
    environment = os.environ | {"OPUSGEN_MUTATION": json.dumps(plan)}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:]
    return [json.loads(line) for line in log.read_text().splitlines()]


def summary(results):
    """The share caught of each kind of mutant, and the survivors by their notes."""
    lines = []
    for kind in sorted({result["kind"] for result in results}):
        tried = [result for result in results if result["kind"] == kind]
        survivors = Counter(result["note"] for result in tried if not result["caught"])
        lines.append(f"{kind}: {len(tried) - survivors.total()} of {len(tried)} caught")
        lines += [f"  {count} survived: {note}" for note, count in survivors.most_common()]
    return "\n".join(lines)


def fault_of(emulate, launch, mutant):
    """The kind of fault that a launch meets with the mutant in place, or None."""
    instructions, decoded = launch.code.instructions, decoded_code(launch)
    originals = [instructions[listed.address] for listed in mutant.replacements]

    def install(listing):
        instructions.update((listed.address, listed) for listed in listing)
        decoded.forget(listed.address for listed in listing)

    install(mutant.replacements)
    try:
        emulate(dataclasses.replace(launch, faults=FaultLog()))
    except KernelFault as fault:
        return fault.kind
    finally:
        install(originals)
    return None


def _try_mutants(emulate, launch, plan):
    launch = dataclasses.replace(launch, dry_run=True, statistics=False)
    executed = emulate(dataclasses.replace(launch, statistics=True)).instructions_by_address
    module, name = plan["mutator"]
    mutator, target, code = getattr(importlib.import_module(module), name), decoded_code(launch).target, launch.code
    mutants = [mutant for at in sorted(executed) for mutant in mutator(target, code, code.instructions[at])]
    random.Random(plan["seed"]).shuffle(mutants)
    tried = Counter()
    for mutant in mutants:
        tried[mutant.kind] += 1
        if tried[mutant.kind] <= plan["each"]:
            first = code.instructions[mutant.replacements[0].address]
            where = {"kernel": launch.kernel.name, "at": first.address, "text": first.text}
            where["line"] = str(code.source_line(first.address))
            yield where | {"kind": mutant.kind, "note": mutant.note, "caught": fault_of(emulate, launch, mutant)}


@pytest.fixture(autouse=True)
def mutate_first_launches(monkeypatch):
    plan, emulate, seen = json.loads(os.environ["OPUSGEN_MUTATION"]), emulator.emulate, set()

    def mutate_then_emulate(launch):
        if not launch.dry_run and launch.kernel.name not in seen:
            seen.add(launch.kernel.name)
            with Path(plan["log"]).open("a") as log:
                log.writelines(json.dumps(result) + "\n" for result in _try_mutants(emulate, launch, plan))
        return emulate(launch)

    monkeypatch.setattr(emulator, "emulate", mutate_then_emulate)
