"""What `launch` keeps from one call to the next, its build options, and the warning of spills."""

import types
import warnings

import numpy as np
import pytest

from opusgen import dsl
from opusgen.errors import OpusgenError
from opusgen.harness import SpillWarning, build_source

FACTOR = 2
SETTINGS = types.SimpleNamespace(table=np.zeros(5000, np.int32), extra=[0])


def result_of(kernel, **options):
    out = np.zeros(1, np.int32)
    kernel.launch(1, [out], arch="gfx942", **options)
    return out[0]


def offset():
    return int(SETTINGS.table[-1]) + sum(SETTINGS.extra)


def test_a_kernel_is_traced_again_only_when_what_it_reads_has_changed(monkeypatch):
    traces, trace, bias = [], dsl.Kernel.trace, 0
    monkeypatch.setattr(dsl.Kernel, "trace", lambda *arguments: traces.append(1) or trace(*arguments))

    @dsl.kernel
    def kernel(out: dsl.Pointer[dsl.i32], *, by=1):
        out[0] = by * FACTOR + offset() + bias

    assert [result_of(kernel.using(by=by)) for by in (1, 3, 1, 3)] == [2, 6, 2, 6] and len(traces) == 2
    kernel = kernel.using(by=1)
    monkeypatch.setitem(globals(), "FACTOR", 3)
    assert result_of(kernel) == 3
    bias = 3
    assert result_of(kernel) == 6
    SETTINGS.table[-1] = -3
    assert result_of(kernel) == 3
    SETTINGS.extra.append(-1)
    assert result_of(kernel) == 2 and len(traces) == 6


def test_a_change_is_seen_among_more_values_than_are_watched():
    values = list(range(5000))

    @dsl.kernel
    def kernel(out: dsl.Pointer[dsl.i32]):
        out[0] = values[-1]

    assert result_of(kernel) == 4999
    values[-1] = 1
    assert result_of(kernel) == 1


@dsl.kernel
def from_macro(out: dsl.Pointer[dsl.i32], *, waves=1):
    out[0] = dsl.cxx_value("VALUE + OPUS_WAVE_SIZE", dsl.i32)


def test_launch_takes_the_options_of_a_build(tmp_path):
    assert result_of(from_macro, flags=["-DVALUE=1"]) == 65
    for value in 2, 30:
        (tmp_path / "value.h").write_text(f"#define VALUE {value}")
        assert result_of(from_macro, flags=["-include", str(tmp_path / "value.h")], statistics=True) == 64 + value
    out = np.zeros(1, np.int32)
    from_macro.launch(1, [out], arch="gfx1201", wave_size=64, flags=["-DVALUE=0"])
    assert out[0] == 64


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"flag": []}, "did you mean 'flags'"),
        ({"waves": 2}, r"from_macro.using\(waves=...\).launch"),
        ({"flags": "-DVALUE=1"}, "list of strings"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(OpusgenError, match=message):
        result_of(from_macro, **options)


def test_the_emulator_does_not_time():
    with pytest.raises(OpusgenError, match="time needs a gfx942 GPU"):
        from_macro.time(1, [np.zeros(1, np.int32)], arch="gfx942", flags=["-DVALUE=1"], backend="emulator")


def test_a_build_that_spills_says_so_at_the_caller_s_line_also_from_the_cache():
    @dsl.kernel
    def crowded(x: dsl.Pointer[dsl.fp32], *, clobbered=256):
        held = x[dsl.thread_id()]
        registers = ", ".join(f'"v{number}"' for number in range(clobbered))
        dsl.cxx(f'asm volatile("" ::: "memory", {registers});')
        x[dsl.thread_id()] = held + 1

    for _ in range(2):
        with pytest.warns(SpillWarning) as caught:
            built = crowded.build("gfx1201")
        assert f"crowded spills {built.binary.vgpr_spills} vector register" in str(caught[0].message)
        assert [warning.filename for warning in caught] == [__file__]
    with pytest.warns(SpillWarning, match="on gfx1201, and uses [0-9]+ bytes of scratch"):
        build_source(built.source, "gfx1201")
    with warnings.catch_warnings(action="error"):
        crowded.using(clobbered=8).build("gfx1201")
