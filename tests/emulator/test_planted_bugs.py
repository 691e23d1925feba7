"""Each planted bug is caught where it stands, and the same kernel without it runs clean."""

import numpy as np
import pytest

from opusgen.harness import KernelFault
from tests.support.emulated import each_target, line_marked, module

pytestmark = each_target

# The kernel, the kind of fault, and words that the message must have.
BUGS = [
    ("global_wait", "missing-wait", r"v\d+ is read before a wait on (vm|load)cnt .*global_load"),
    ("lds_wait", "missing-wait", r"wait on (lgkm|ds)cnt"),
    ("scalar_order", "missing-wait", r"s\d+ is read before a wait on (lg)?kmcnt"),
    ("overwritten_register", "missing-wait", "is overwritten"),
    ("unwaited_store", "missing-wait", "must come before the barrier"),
    ("own_copy", "missing-wait", r"LDS address .* wait on (vm|async)cnt covers its write"),
    ("reused_buffer", "missing-wait", "covers its write"),
    ("copy_waited_after_barrier", "missing-wait", "must come before the barrier"),
    ("read_after_write", "lds-race", "is read with no barrier since a write"),
    ("write_after_read", "lds-race", "is overwritten with no barrier since a read"),
    ("write_after_write", "lds-race", "two waves"),
    ("race_in_one_workgroup", "lds-race", r"workgroup \(2, 0, 0\)"),
    ("unfinished_histogram", "lds-race", "is read with no barrier"),
    ("store_after_signal", "lds-race", "is read with no barrier"),
    ("global_read_after_write", "global-race", r"of args\[0\] is read with no barrier since a write by wave"),
    ("reversed_in_place", "global-race", r"of args\[1\] is overwritten with no barrier since a read by wave"),
    ("forgotten_workgroup", "global-race", r"offset 0 .* after a write by workgroup \(2, 0, 0\)"),
    ("cleared_by_another_workgroup", "global-race", r"offset 512 .* updated .* a write by workgroup \(0, 0, 0\)"),
    ("load_past_the_end", "out-of-bounds", r"read at offset 1536 .*\n.*workgroup \(2, 0, 0\), wave 0, lane 0"),
    ("store_before_the_start", "out-of-bounds", "written at offset -4"),
    ("oversized_buffer", "out-of-bounds", "which has 1536 bytes"),
    ("lds_overflow", "out-of-bounds", r"LDS address 0x200 .* was lost.*\n.*wave 0, lane 0"),
    ("descriptor_type", "invalid-descriptor", "type is not 0"),
    ("unbound_descriptor", "invalid-descriptor", "unbound"),
    ("missing_signal", "barrier-deadlock", r"workgroup barrier, which has \d of its \d signals"),
    ("flag_never_set", "runaway-loop", "polls memory"),
    ("missed_bound", "runaway-loop", "more than 3000 instructions"),
    ("failed_assertion", "trap", r"workgroup \(2, 0, 0\)"),
]
NEAR_MISSES = [
    "neighbouring_bytes",
    "all_written_by_every_wave",
    "last_workgroup_copies",
    "flag_in_global_memory",
    "table_written_by_every_wave",
    "early_exit",
    "staggered_barriers",
    "flag_in_lds",
    "last_one_copies",
    "compare_and_swap_at_different_times",
]
ONLY_ON = {
    "reused_buffer": ("gfx9", "gfx1250"),
    "own_copy": ("gfx9", "gfx1250"),
    "copy_waited_after_barrier": ("gfx9", "gfx1250"),
    "store_after_signal": ("gfx12",),
    "missing_signal": ("gfx12",),
    "unbound_descriptor": ("gfx9", "gfx11", "gfx120"),
}


def reverses_each_workgroup(target, name, **options):
    data, out = np.arange(384, dtype=np.int32), np.zeros(384, np.int32)
    module("bugs", *target).kernel(name).launch(3, 128, [data, out], max_steps=3000, **options)
    return np.array_equal(out, data ^ 127)


@pytest.mark.parametrize(("name", "kind", "words"), BUGS, ids=[bug[0] for bug in BUGS])
def test_planted_bug(target, name, kind, words):
    if not target[0].startswith(ONLY_ON.get(name, "gfx")):
        pytest.skip(f"{target[0]} cannot have this bug")
    assert reverses_each_workgroup(target, f"{name}_right")
    with pytest.raises(KernelFault, match=words) as caught:
        reverses_each_workgroup(target, f"{name}_wrong")
    fault = caught.value
    assert (fault.kind, fault.source.line) == (kind, line_marked("bugs", name))
    assert None not in (fault.workgroup, fault.wave, fault.lane, fault.instruction)


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_no_false_alarm(target, name):
    assert reverses_each_workgroup(target, name)


def test_without_checks_a_race_passes_by_luck(target):
    assert reverses_each_workgroup(target, "read_after_write_wrong", check=False)
