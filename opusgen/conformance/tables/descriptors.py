"""A buffer resource, which the compiler packs on its own terms, and tensor DMA tiles of each rank."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from opusgen.conformance.case import Case
from opusgen.harness.module import Kernel
from opusgen.model import Arch, Model
from opusgen.model.descriptors import BUFFER, Descriptor

_TENSOR, _TILE, _ORIGIN = (3, 4, 3, 5, 11), (2, 3, 2, 3, 8), (1, 2, 1, 3, 5)


def cases(model: Model, arch: Arch, clang_version: int) -> Iterable[Case]:
    """A case for the arch's buffer, and one for each rank of tile if it has tensor DMA."""
    descriptors = model.descriptors.of(arch)
    if BUFFER in descriptors:
        yield _buffer_case(descriptors[BUFFER])
    if "tdm_group0" in descriptors:
        for rank in range(2, len(_TILE) + 1):
            yield _tile_case(rank)


def _buffer_case(descriptor: Descriptor) -> Case:
    return Case(
        name=descriptor.name,
        source="""KERNEL(const int* in, unsigned bytes, int* out, const void* probe, unsigned* dwords) {
            const int lane = thread_id_x();
            out[lane] = __builtin_amdgcn_raw_buffer_load_b32(make_buffer_rsrc(in, bytes), 4 * lane, 0, 0);
            const auto packed = make_buffer_rsrc(static_cast<const char*>(probe) + 0x123456789abc, ~bytes);
            __builtin_memcpy(dwords, &packed, sizeof(packed));
        }""",
        expect=("buffer_load_",),
        check=partial(_check_buffer, descriptor),
    )


def _check_buffer(descriptor: Descriptor, kernel: Kernel) -> None:
    data, out, dwords = np.arange(1, 33, dtype=np.int32), np.full(32, -1, np.int32), np.zeros(4, np.uint32)
    kernel.launch(1, 32, [data, np.uint32(40), out, None, dwords])
    np.testing.assert_array_equal(dwords, descriptor.pack(base=0x1234_5678_9ABC, num_records=2**32 - 41))
    np.testing.assert_array_equal(out, np.where(data <= 10, data, 0))


def _tile_case(rank: int) -> Case:
    tensor, tile, origin = _TENSOR[-rank:], _TILE[-rank:], _ORIGIN[-rank:]
    elements = int(np.prod(tile))

    def check(kernel: Kernel) -> None:
        data, out = np.arange(1, np.prod(tensor) + 1, dtype=np.int32).reshape(tensor), np.full(tile, -1, np.int32)
        kernel.launch(1, 32, [data, out])
        window = tuple(slice(start, start + extent) for start, extent in zip(origin, tile, strict=True))
        np.testing.assert_array_equal(out, np.pad(data, [(0, extent) for extent in tile])[window])

    return Case(
        name=f"tdm_rank{rank}",
        source=f"""KERNEL(const int* in, int* out) {{
            __shared__ int lds[{elements}];
            const auto whole = make_layout_packed(make_tuple({_listed(tensor, "_I")}), make_tuple({_listed(origin)}));
            make_tdm<int, seq<{_listed(tile[::-1])}>>(unsigned(reinterpret_cast<size_t>(lds)), in, whole).async_load();
            s_wait_tensorcnt<0>();
            for (int i = thread_id_x(); i < {elements}; i += 32) out[i] = lds[i];
        }}""",
        expect=("tensor_load_to_lds",),
        check=check,
    )


def _listed(values: Iterable[int], suffix: str = "") -> str:
    return ", ".join(f"{value}{suffix}" for value in values)
