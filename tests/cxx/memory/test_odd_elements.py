"""Element types and offsets that the instructions would get wrong are handled, or refused at the user's line."""

import itertools
import re

import numpy as np
import pytest

from opusgen.harness import CompileError
from tests.support.kernels import build_kernels


def row(length, stride=1):
    return f"make_layout(make_tuple({length}_I), make_tuple({stride}_I), make_tuple(_))"


REFUSED = {
    "make_gmem((bool*)p).load<8>(0)": "u8_t",
    "make_smem((bool*)p).store<4>(true, 0)": "u8_t",
    "make_gmem((vector_t<float, 3>*)p).load<2>(0)": "padded",
    "make_gmem((vector_t<int, 3>*)p).atomic_add<2>(vector_t<int, 6>{}, 0)": "padded",
    f"make_gmem((fp4_t*)p).load<1>({row(4)})": "whole bytes",
    f"make_smem((int4_t*)p).store<1>(vector_t<int4_t, 6>{{}}, {row(6)})": "whole bytes",
    f"make_gmem((fp6_t*)p).async_load<2>(p, {row(8)}, {row(8)})": "whole bytes",
    f"make_gmem((fp4_t*)p).store<2>(vector_t<fp4_t, 4>{{}}, {row(4, 2)})": "stride 1",
    "make_gmem((short*)p).atomic_add<2>(i16x2_t{}, 0)": "atomic_add on gfx942",
    "make_gmem((__int128*)p).atomic_add(__int128(1), 0)": "atomic_add on gfx942",
    "store<4>(make_gmem((float*)p), fp32x2_t{}, 0)": "size must be",
    f"tr_load<4>(make_smem((fp16_t*)p), {row(8)})": "tr_load: gfx942",
    "tr_load<4>(make_smem((bf16_t*)p), 0)": "tr_load: gfx942",
    "make_gmem((float*)p).load<0>(0)": "at least 1",
    "store<-1>(make_smem((int*)p), 7, 0)": "at least 1",
    "make_gmem((mdiv*)p).load(0)": "holds numbers",
    "load<2>(make_smem((int**)p), 0)": "holds numbers",
    f"load<0>(make_smem((short*)p), {row(2)})": "vec must divide",
    "plus{}(fp8_t{}, fp8_t{})": "cast to fp32_t",
}


def test_each_is_one_error_that_leads_to_the_call():
    source = "".join(f"KERNEL k{index}(void* p) {{ {call}; }}\n" for index, call in enumerate(REFUSED))
    with pytest.raises(CompileError) as caught:
        build_kernels(source, "gfx942", flags=["-ferror-limit=0"])
    errors = re.split(r"(?m)^\S+ error: ", caught.value.diagnostics)[1:]
    assert len(errors) == len(REFUSED), caught.value
    for index, (call, message) in enumerate(REFUSED.items()):
        assert [message in error.partition("\n")[0] for error in errors if f"k{index}(" in error] == [True], call


def test_a_wave_offset_does_not_bring_a_negative_lane_back(arch):
    source = """KERNEL k(const int* in, int* out, int wave_offset) {
        __shared__ int lds[64];
        const int t = thread_id_x();
        make_gmem(in, 64).async_load(lds, t % 2 ? -1 : t, wave_offset);
        s_waitcnt_vmcnt(0_I);
        out[t] = lds[t];
    }"""
    out = np.full(4, -1, np.int32)
    build_kernels(source, arch).kernel("k").launch(1, 4, [np.arange(100, 116, dtype=np.int32), out, np.int32(4)])
    assert out.tolist() == [104, 0, 106, 0]


def test_a_counted_wait_covers_a_copy_before_one_through_registers(arch):
    source = """KERNEL k(const int* in, int* out) {
        __shared__ int lds[384];
        const int t = thread_id_x();
        const auto from = make_gmem(in);
        from.async_load<1>(lds + t, t);
        from.async_load<2>(lds + 128 + 2 * t, 128 + 2 * t);
        s_waitcnt_vmcnt(1_I);
        sync_threads_unfenced();
        out[t] = lds[127 - t];
        s_waitcnt_vmcnt(0_I);
    }"""
    out = np.zeros(128, np.int32)
    build_kernels(source, arch).kernel("k").launch(1, 128, [np.arange(384, dtype=np.int32), out])
    assert out.tolist() == list(range(127, -1, -1))


@pytest.mark.parametrize(("dtype", "bits"), [("fp4_t", 4), ("fp6_t", 6)])
def test_rows_of_narrow_elements_count_bytes_in_every_kind_of_layout(dtype, bits):
    cases = list(itertools.product([-1, 0, 4, 16], [4, 8]))
    source = "".join(
        f"""KERNEL k{index}(const {dtype}* in, {dtype}* out, int pitch) {{
            const auto u = make_layout<{caching}>(make_tuple(3_I, 16_I), make_tuple(pitch, 1_I), make_tuple(_, _));
            make_gmem(out).store<48>(make_gmem(in).load<{vec}>(u + 5_I), 0);
        }}
        """
        for index, (caching, vec) in enumerate(cases)
    )
    module, data = build_kernels(source, "gfx942"), np.arange(60, dtype=np.uint8).reshape(3, 20)
    for index, case in enumerate(cases):
        out = np.zeros((3, 2 * bits), np.uint8)
        module.kernel(f"k{index}").launch(1, 1, [data, out, np.int32(20)])
        assert out.tolist() == data[:, 5 : 5 + 2 * bits].tolist(), case
