"""Tensor DMA windows against NumPy, and their descriptors against AMD's header."""

import numpy as np
import pytest

from opusgen.harness import KernelFault
from tests.support.host import STRICT
from tests.support.kernels import REFERENCE, assert_refused, build_kernels
from tests.support.paths import needs_shared

ARCH = "gfx1250"
UNTOUCHED = 0x7777

COMMON = "namespace tt = tdm_traits;\n"
COPIES = f"""{COMMON}
struct place {{ unsigned columns, rows, stride, column, row; int step0, step1; }};
__shared__ short lds[1024];
__device__ unsigned lds_address() {{ return unsigned(reinterpret_cast<size_t>(lds)); }}
template <typename... Policies> __device__ auto window_at(const short* tensor, place p) {{
    auto window = make_tdm<short, seq<16, 8>, Policies...>(
        lds_address(), tensor, p.columns, p.rows, p.stride, p.column, p.row);
    window.move(p.step0, p.step1);
    return window;
}}
template <typename Window> __device__ void load_and_dump(const Window& window, short* out, unsigned lds_offset = 0) {{
    for (int i = thread_id_x(); i < 1024; i += 32) lds[i] = {UNTOUCHED};
    sync_threads();
    async_load(window, lds_offset);
    s_wait_tensorcnt<0>();
    for (int i = thread_id_x(); i < 1024; i += 32) out[i] = lds[i];
}}
KERNEL plain(const short* in, place p, short* out) {{ load_and_dump(window_at(in, p), out); }}
KERNEL padded(const short* in, place p, short* out) {{
    auto window = window_at<tt::cache<0>, tt::padding_auto<short, 16>>(in, p);
    window.set_tile_dim1(5);
    load_and_dump(window, out, 48);
}}
KERNEL shifted(const short* in, short* out) {{
    const auto u = make_layout(make_tuple(8, 16), make_tuple(20, 1)) + 3 + 40_I;
    load_and_dump(make_tdm<tdm<short, seq<16, 8>>>(lds_address(), in, u), out);
}}
template <int Bits> __device__ void gather(const short* in, place p, const int* rows, int count, short* out) {{
    auto window = window_at<tt::gather<Bits>>(in, p);
    window.set_indices(rows, count);
    load_and_dump(window, out);
}}
KERNEL gather16(const short* in, place p, const int* rows, int count, short* out) {{
    gather<16>(in, p, rows, count, out);
}}
KERNEL gather32(const short* in, place p, const int* rows, int count, short* out) {{
    gather<32>(in, p, rows, count, out);
}}
KERNEL put(short* tensor, place p) {{
    for (int i = thread_id_x(); i < 128; i += 32) lds[i] = -1 - i;
    sync_threads();
    const auto window = window_at(tensor, p);
    async_store(window, make_descriptor(window));
    s_wait_tensorcnt<0>();
}}
"""
TENSOR = np.arange(1, 1 + 21 * 44, dtype=np.int16).reshape(21, 44)
COLUMNS = 37


@pytest.fixture
def module(cxx):
    return build_kernels(COPIES, ARCH, cxx=cxx, flags=STRICT)


def place(start, end):
    """A window that is made at `start` and moved to `end`, each as (row, column)."""
    fields = (COLUMNS, len(TENSOR), TENSOR.shape[1], start[1], start[0], end[1] - start[1], end[0] - start[0])
    return tuple(map(np.int32, fields))


def tile_at(row, column, rows=8):
    return np.pad(TENSOR[:, :COLUMNS], (0, 64))[row : row + rows, column : column + 16]


def random_places():
    """Inside, across each edge, and beyond; some start before the tensor."""
    rng = np.random.default_rng(0)
    return zip(rng.integers(-20, 45, (24, 2)), rng.integers(0, (26, 42), (24, 2)), strict=True)


def dump(kernel, *arguments):
    out = np.zeros(1024, np.int16)
    kernel.launch(1, 32, [TENSOR, *arguments, out])
    return out


def test_a_moved_window_loads_its_tile_and_zeros_outside(module):
    for start, end in random_places():
        out = dump(module.kernel("plain"), place(start, end))
        np.testing.assert_array_equal(out[:128].reshape(8, 16), tile_at(*end), err_msg=f"{start} to {end}")
        assert (out[128:] == UNTOUCHED).all()


def test_a_window_moved_before_the_tensor_is_empty(module):
    for end in ((0, -16), (-8, 0)):
        assert not dump(module.kernel("plain"), place((0, 0), end))[:128].any()


def test_extents_and_origins_take_all_32_bits():
    body = """KERNEL k(unsigned extent, unsigned origin, int* out) {
        const auto d = make_tdm<char, seq<8, 8>>(0, nullptr, extent, 1, 0, origin).make_descriptor();
        out[0] = d.group0[2], out[1] = d.group0[3] & 0xffff, out[2] = unsigned(d.group1[1]) >> 16 | d.group1[2] << 16;
    }"""
    for origin in (5, 0x9000_0000):
        out = np.zeros(3, np.uint32)
        build_kernels(body, ARCH).kernel("k").launch(1, 32, [np.uint32(0xF000_0000), np.uint32(origin), out])
        assert out.tolist() == [origin, 0, 0xF000_0000 - origin]


def test_a_store_stops_at_the_edges(module):
    for start, (row, column) in random_places():
        tensor, expected = TENSOR.copy(), TENSOR.copy()
        module.kernel("put").launch(1, 32, [tensor, place(start, (row, column))])
        inside = expected[:, :COLUMNS][row : row + 8, column : column + 16]
        inside[:] = (-1 - np.arange(128)).reshape(8, 16)[: inside.shape[0], : inside.shape[1]]
        np.testing.assert_array_equal(tensor, expected)


def test_padding_skips_lds(module):
    expected = np.full(1024, UNTOUCHED)
    expected[48 : 48 + 5 * 24].reshape(5, 24)[:, :16] = tile_at(2, 3, rows=5)
    np.testing.assert_array_equal(dump(module.kernel("padded"), place((2, 3), (2, 3))), expected)


def test_a_layouts_offset_counts(module):
    expected = TENSOR.ravel()[43 : 43 + 160].reshape(8, 20)[:, :16]
    np.testing.assert_array_equal(dump(module.kernel("shifted"))[:128], expected.ravel())


@pytest.mark.parametrize(("bits", "rows"), [(16, [*range(6, 21), 65537]), (16, [9, 3, 3]), (32, [0, 7, 20, 65537])])
def test_a_gather_takes_the_listed_rows(module, bits, rows):
    out = dump(module.kernel(f"gather{bits}"), place((0, 30), (0, 30)), np.array(rows, np.int32), np.int32(len(rows)))
    expected = np.concatenate([tile_at(min(row, len(TENSOR)), 30, rows=1)[0] for row in rows])
    np.testing.assert_array_equal(out[: expected.size], expected)
    assert (out[expected.size :] == UNTOUCHED).all()


def test_too_many_rows_trap(module):
    with pytest.raises(KernelFault, match="trap"):
        dump(module.kernel("gather32"), place((0, 0), (0, 0)), np.arange(9, dtype=np.int32), np.int32(9))


def test_the_checked_build_traps_on_a_tile_across_the_tensors_start():
    kernel = build_kernels(COPIES, ARCH, flags=["-DOPUS_CHECKED=1"]).kernel("plain")
    dump(kernel, place((0, 0), (0, -16)))
    with pytest.raises(KernelFault, match="trap"):
        dump(kernel, place((0, 0), (0, -15)))


WINDOWS = (
    "char, seq<64, 3>",
    "array<fp4_t, 2>, seq<128, 65535>, tt::multicast<0, 5, 15>, tt::padding<char, 1024, 512>",
    "short, seq<8, 4, 3>, tt::padding_auto<short, 8>",
    "float, seq<65535, 2, 3, 65534>",
    "double, seq<5, 4, 3, 2, 65533>",
    "short, seq<8, 16>, tt::gather<16>",
    "int, seq<8, 8>, tt::gather<32>, tt::padding<int, 4, 1>",
)
DESCRIPTORS = f"""{COMMON}
template <typename Window> __device__ void describe(const unsigned* n, const u64_t* wide, int* out) {{
    unsigned extents[Window::ndim], origin[Window::ndim];
    u64_t strides[Window::ndim - 1];
    for (unsigned i = 0; i < Window::ndim; ++i) extents[i] = n[i], origin[i] = n[5 + i];
    for (unsigned i = 1; i < Window::ndim; ++i) strides[i - 1] = wide[i];
    Window window;
    window.make_from_layout(n[10], reinterpret_cast<void*>(wide[0]), extents, strides, origin);
    if constexpr (Window::ndim == 5) window.move(0_I, 7, 0_I, 2, -1);
    else window.move(-1, 3_I);
    if constexpr (Window::is_gather) window.set_indices(reinterpret_cast<const unsigned short*>(n), 7);
    if constexpr (Window::ndim == 3) window.set_tile_dim1(2), window.set_workgroup_mask(tt::peers_along_y<3, 4>());
    if constexpr (Window::ndim == 4) window.set_workgroup_mask(tt::peers_along_x<3, 4>());
    const auto d = window.make_descriptor(24);
    for (int i = 0; i < 4; ++i) out[i] = d.group0[i];
    for (int i = 0; i < 8; ++i) out[4 + i] = d.group1[i];
    if constexpr (Window::needs_groups23) {{
        for (int i = 0; i < 4; ++i) out[12 + i] = d.groups23.group2[i], out[16 + i] = d.groups23.group3[i];
    }}
}}
KERNEL k(const unsigned* n, const u64_t* wide, int* out) {{
    {"".join(f"describe<tdm<{window}>>(n, wide, out + {20 * index});" for index, window in enumerate(WINDOWS))}
}}"""


@needs_shared
def test_descriptors_equal_those_of_amds_header():
    kernels = [build_kernels(DESCRIPTORS, ARCH, **options).kernel("k") for options in ({}, {"include": REFERENCE})]
    rng = np.random.default_rng(1)
    for _ in range(8):
        arguments = [rng.integers(1, 2**31 - 8, 11, np.uint32), rng.integers(0, 2**48, 5, np.uint64)]
        ours, theirs = np.zeros((2, len(WINDOWS), 20), np.int32)
        for kernel, out in zip(kernels, (ours, theirs), strict=True):
            kernel.launch(1, 32, [*arguments, out], check=False)  # random rows break a gather's contract
        assert ours.any(axis=1).all()
        np.testing.assert_array_equal(ours, theirs)


def use(arguments, call="async_load()"):
    return f"{COMMON}KERNEL k(const void* p) {{ make_tdm<{arguments}>(0, p, 64, 64, 64).{call}; }}"


def test_cache_policies_are_what_the_assembler_prints():
    policy = "tt::make_cache_policy(tt::load_temporal_hint::non_temporal, tt::scope::se)"
    kernel = build_kernels(use(f"int, seq<8, 8>, tt::cache<{policy}>"), ARCH).kernel("k")
    assert "th:TH_LOAD_NT scope:SCOPE_SE" in kernel.assembly


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (use("fp4_t, seq<8, 8>"), r"array<fp4_t, 2>"),
        (use("int, seq<8, 65536>"), "1 to 65535"),
        (use("int, seq<8, 8>, tt::cache<0>, tt::cache<1>"), "same kind"),
        (use("int, seq<8, 8>, tt::padding<int, 6, 4>"), "power of two"),
        (use("int, seq<8, 8>, tt::padding<int, 8, 0>"), "multiple of 4 from 4"),
        (use("int, seq<8, 8>, tt::multicast<3>"), "one peer"),
        (use("int, seq<8, 8>, tt::cache<7>"), "stores only"),
        (use("int, seq<8, 8>, tt::padding_auto<int, 8>", "async_store()"), "ignores padding"),
        (use("int, seq<8, 8>", "move(1, 2, 3)"), "more steps than dimensions"),
        (use("int, seq<8, 8>", "set_indices((int*)p, 2)"), "needs the policy"),
        (
            "KERNEL k(int* p) { make_tdm<int, seq<8, 8>>(0, p, make_layout(make_tuple(8, 8), make_tuple(1_I, 8_I))); }",
            "last stride",
        ),
    ],
    ids=lambda value: "" if "KERNEL" in value else value,
)
def test_misuse_is_refused(body, message):
    assert_refused(body, ARCH, message)


@pytest.mark.parametrize("arguments", ["int, seq<8, 8>", "tdm<int, seq<8, 8>, tt::padding_auto<int, 8>>"])
def test_an_arch_without_tdm_says_so_first(arguments):
    assert "tdm: gfx950 lacks it" in assert_refused(use(arguments), "gfx950").splitlines()[0]


def test_a_build_can_ask_for_a_trap_instead():
    kernel = build_kernels(use("int, seq<8, 8>"), "gfx950", flags=["-DOPUS_TRAP_UNSUPPORTED=1"]).kernel("k")
    with pytest.raises(KernelFault, match="trap"):
        kernel.launch(1, 64, [None])


CARELESS = """KERNEL k(const int* tensor, const int* rows, int spread, int offset_spread) {
    auto window = make_tdm<int, seq<8, 4>, tdm_traits::gather<16>>(0, tensor, 8, 4, 8, spread * lane_id());
    __shared__ int lds[1024];
    window.lds_base_addr = unsigned(reinterpret_cast<size_t>(lds));
    window.set_indices(rows, 3);
    window.async_load(offset_spread * lane_id());
    s_wait_tensorcnt<0>();
}"""


@pytest.mark.parametrize(
    ("rows", "spreads", "rule"),
    [([0, 1, 2], (1, 0), "same values"), ([0, 1, 2], (0, 1), "same values"), ([0, 9, 2], (0, 0), "in order")],
)
def test_a_default_launch_reports_careless_uses(rows, spreads, rule):
    kernel, tensor = build_kernels(CARELESS, ARCH).kernel("k"), np.zeros(32, np.int32)
    for harmless in ([3, 0, 2], [0, 2, 9]):
        kernel.launch(1, 32, [tensor, np.int32(harmless), np.int32(0), np.int32(0)])
    with pytest.raises(KernelFault, match=rule):
        kernel.launch(1, 32, [tensor, np.int32(rows), *map(np.int32, spreads)])
