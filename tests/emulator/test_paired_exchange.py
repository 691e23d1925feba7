"""The LDS exchange that has two addresses in each lane."""

import numpy as np
import pytest

from opusgen.harness import build_source

SOURCE = """extern "C" __attribute__((global)) void exchange(unsigned* data) {
    __attribute__((shared)) volatile unsigned lds[256];
    for (int i = 0; i < 256; ++i) lds[i] = data[i];
    unsigned long old;
    asm volatile("%s %%0, %%1, %%2, %%3 offset0:1 offset1:3\\n s_waitcnt lgkmcnt(0)"
                 : "=v"(old) : "v"(unsigned(long(lds))), "v"(1000), "v"(2000) : "memory");
    for (int i = 0; i < 256; ++i) data[i] = lds[i];
    data[256] = old, data[257] = old >> 32;
}"""


@pytest.mark.parametrize(
    "arch, mnemonic, stride", [("gfx942", "ds_wrxchg2st64_rtn_b32", 64), ("gfx1100", "ds_storexchg_2addr_rtn_b32", 1)]
)
def test_each_address_takes_its_own_value_and_returns_the_old_one(arch, mnemonic, stride):
    data, expected = np.arange(258, dtype=np.uint32), np.arange(258)
    build_source(SOURCE % mnemonic, arch).kernel("exchange").launch(1, 1, [data])
    expected[[stride, 3 * stride, 256, 257]] = 1000, 2000, stride, 3 * stride
    np.testing.assert_array_equal(data, expected)
