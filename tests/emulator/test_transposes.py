"""Transposing loads move each element as the oracle says."""

from functools import cache

import numpy as np
import pytest

from opusgen.errors import OpusgenError
from opusgen.harness import KernelFault, build_source
from opusgen.model import load_model
from tests.support.emulated import KERNELS
from tests.support.oracle import confirmed, digest

# The arch, the load, and the load of the oracle that has its map.
LOADS = [
    *(("gfx950", name, name) for name in ("ds_read_b64_tr_b16", "ds_read_b64_tr_b8", "ds_read_b64_tr_b4")),
    *(("gfx1250", name, name) for name in ("ds_load_tr16_b128", "ds_load_tr8_b64", "ds_load_tr4_b64")),
    ("gfx1250", "global_load_tr16_b128", "ds_load_tr16_b128"),
    ("gfx1250", "global_load_tr4_b64", "ds_load_tr4_b64"),
    ("gfx1201", "global_load_tr_b128", "ds_load_tr16_b128"),
]


def kernel_source(name):
    in_lds = name.startswith("ds_")
    row = f"vec<int, {4 if 'b128' in name else 2}>"
    return f"""
    KERNEL {name}({row}* in, {row}* out, int lanes) {{
        __shared__ {row} staged[64];
        staged[TID] = in[TID];
        sync();
        {row} result;
        if (TID >= lanes) return;
        asm volatile("{name} %0, %1{"" if in_lds else ", off"}\\n" WAIT_LDS(0) WAIT_LOADS(0) : "=&v"(result)
                     : "v"({"lds_address(staged + (TID ^ 5))" if in_lds else "in + (TID ^ 5)"}) : "memory");
        out[TID] = result;
    }}"""


@cache
def module(arch, specs=()):
    kernels = "".join(kernel_source(name) for owner, name, _ in LOADS if owner == arch)
    return build_source(f'#include "{KERNELS}/prelude.hpp"\n{kernels}', arch, specs=list(specs))


def agrees_with_oracle(arch, name, twin, specs=()):
    row = load_model().transposes[twin]
    assert digest(row.sources) == confirmed("transposes")[twin]["map"]
    lanes, bits = row.lanes, row.bits
    data = np.random.default_rng(1).integers(0, 256, (lanes, row.elements * bits // 8), np.uint8)
    out = np.zeros_like(data)
    module(arch, specs).kernel(name).launch(1, lanes, [data, out, np.int32(lanes)])
    before, after = (np.unpackbits(x, axis=1, bitorder="little").reshape(lanes, -1, bits) for x in (data, out))
    lane, element = np.moveaxis(row.sources, -1, 0)
    return np.array_equal(after, before[lane ^ 5, element])


@pytest.mark.parametrize(("arch", "name", "twin"), LOADS)
def test_each_element_lands_where_the_oracle_says(arch, name, twin):
    assert agrees_with_oracle(arch, name, twin)


def test_every_row_is_tested():
    assert set(load_model().transposes) == {name for _, name, _ in LOADS}


def overlay(folder, lane_bits):
    row = f"{{needs: [ds_read_tr], bits: 16, element: [l0, l1], lane: [{lane_bits}]}}"
    (folder / "transposes.yaml").write_text(f"format: 1\ntransposes:\n  ds_read_b64_tr_b16: {row}\n")
    return (folder,)


def test_a_mutated_row_fails(tmp_path):
    assert not agrees_with_oracle(*LOADS[0], specs=overlay(tmp_path, "l2, l3, e1, e0, l4, l5"))


def test_a_row_that_loses_elements_is_refused(tmp_path):
    with pytest.raises(OpusgenError, match=r"transposes.yaml:3.*loses elements"):
        load_model(overlay(tmp_path, "l2, l2, e0, e1, l4, l5"))


def test_an_inactive_lane_is_a_fault():
    data = np.zeros((64, 8), np.uint8)
    with pytest.raises(KernelFault, match="every lane") as caught:
        module("gfx950").kernel("ds_read_b64_tr_b16").launch(1, 64, [data, data.copy(), np.int32(40)])
    assert caught.value.lane == 40
