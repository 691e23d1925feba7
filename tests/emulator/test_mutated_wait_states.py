"""Takes one wait state from one nop at a time. `pytest -m exhaustive -s` prints the shares caught."""

import itertools
import os
import re

import pytest

from tests.emulator.mutation import Mutant, summary, survey

MEMORY = r"(buffer|global|flat|scratch)_\w+|s_(buffer_)?load\w+"
TRANS = "rcp|rsq|sqrt|exp|log|sin|cos"
PLAIN = rf"\nv_(?!cmp|dot|read|writel|div_|{TRANS}|.*(_co_|swap|dpp|sdwa|op_sel)).*"
NO_MFMA = r"\A(?!(?s:.*)v_s?mfma)(?s:.*)"
# Why clang leaves a nop that no guide asks for. Each pattern is matched against the lines around the nop, which is @.
SPARE = {
    "it precedes the message that frees the VGPRs": r"@\ns_sendmsg.*DEALLOC",
    "it aligns a loop": r"s_set_inst_prefetch_distance.*\n(s_nop 0\n)*@",
    "the guides let a carry or a mask be read at once": r"@\nv_(cndmask|addc|subb)",
    "it parts a clause, for a replay after a page fault": rf"({MEMORY}) .*\n@\n({MEMORY}) ",
    "the guides let a buffer load into LDS follow a write of M0": r" m0, .*\n@\nbuffer_load.* lds",
    "clang takes a packed result for a shifted one": r"\nv_(pk_|fma_mix).*\n@\nv_(?!mfma|read|.*(swap|dpp))",
    "clang takes inline assembly, even empty, for a shifted result": rf"{NO_MFMA}{PLAIN}{PLAIN}\n@{PLAIN}",
    "clang takes the destination of a DPP move for a source": r"\nv_\w+ (v\d+),.*\n(.*\n)?@\nv_mov_b32_dpp \1, (?!\1 )",
    "a load overwrites an MFMA's register, which the guides allow": r"v_mfma(?s:.*)@\n(ds_read|\w+_load)",
}
# A v_nop soon after a branch, with no WMMA or transcendental between, is for the shortest of the ways there.
AFTER_A_BRANCH = rf"s_branch.*(\n(?!v_wmma|v_({TRANS})).*){{0,7}}\n@"
PADDING = 8  # the v_nops that tile.hpp puts before transcendentals under clang 22


def around(code, listed):
    """The 40 dwords before a nop, and the two instructions after it."""
    earlier, later = (
        [
            code.instructions[at].text
            for at in range(listed.address + start, listed.address + stop, 4)
            if at in code.instructions
        ]
        for start, stop in ((-160, 0), (4, 80))
    )
    return "\n".join(["", *earlier, "@", *[text for text in later if not text.startswith("s_nop")][:2]])


def nops_in_a_row(code, listed):
    def reach(step):
        neighbours = (code.instructions.get(at) for at in itertools.count(listed.address + step, step))
        return len(list(itertools.takewhile(lambda one: one and one.mnemonic == "v_nop", neighbours)))

    return reach(-4) + 1 + reach(4)


def why_spare(code, listed):
    context = around(code, listed)
    if listed.mnemonic == "v_nop" and nops_in_a_row(code, listed) >= PADDING:
        return "tile.hpp pads for the slowest WMMA, whether one came before or not"
    if listed.mnemonic == "v_nop" and re.search(AFTER_A_BRANCH, context):
        return "the way that is taken from its WMMA is long enough"
    return next((why for why, pattern in SPARE.items() if re.search(pattern, context)), "needed")


def shortenings(target, code, listed):
    if listed.mnemonic not in ("s_nop", "v_nop"):
        return
    note = why_spare(code, listed)
    if listed.mnemonic == "s_nop" and (count := listed.words[0] & 0x7F):
        yield Mutant("s_nop", [listed._replace(operands=str(count - 1), words=(listed.words[0] - 1,))], note)
    elif before := next(filter(None, (code.instructions.get(listed.address - 4 * n) for n in range(1, 6))), None):
        # Nothing is shorter than one wait state, so the instruction before grows over it.
        yield Mutant(listed.mnemonic, [before._replace(words=(*before.words, 0))], note)


@pytest.mark.exhaustive
def test_what_is_needed_is_caught(arch, tmp_path):
    results = survey(arch, shortenings, tmp_path, each=int(os.environ.get("OPUSGEN_MUTANTS", "12")))
    print(f"\n{arch}\n{summary(results)}")
    assert {result["caught"] for result in results} <= {None, "missing-wait-state"}
    assert [result for result in results if result["note"] == "needed" and not result["caught"]] == []
