"""Launching: how Python values reach a kernel, and what is refused."""

import random
import struct

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opusgen.errors import OpusgenError
from opusgen.harness import KernelFault, Raw, build_source
from tests.support.kernels import build_kernels

SOURCE = """
#define KERNEL extern "C" __global__ void
#define THREAD __builtin_amdgcn_workitem_id_x()
struct Inner { short tag; const int* values; };
struct Outer { char flag; Inner inner; double factor; int* out; };

KERNEL twice(const int* in, int* out) { out[THREAD] = 2 * in[THREAD]; }
KERNEL nested(char first, Outer s) { s.out[0] = first + s.flag + s.inner.tag + s.inner.values[1] * int(s.factor); }
KERNEL write_then_read(volatile int* a, volatile int* b, int* out) { a[2] = 41; *out = b[0] + 1; }
KERNEL is_null(const int* p, int* out) { *out = p == nullptr; }
KERNEL copy_bits(unsigned short* out, const unsigned short* in, unsigned short last) { out[0] = in[0]; out[1] = last; }
KERNEL shape(unsigned* out) {
    const unsigned* hidden = (const unsigned*)__builtin_amdgcn_implicitarg_ptr();
    for (int i = 0; i < 3; ++i) out[i] = hidden[i];
    out[3] = __builtin_amdgcn_workgroup_size_x();
    out[4] = __builtin_amdgcn_workgroup_size_y();
    out[5] = __builtin_amdgcn_workgroup_size_z();
}
KERNEL through_lds(int* out, int at) { extern __shared__ volatile int lds[]; lds[at] = 7; *out = lds[at]; }
__device__ int counts[2] = {10, 20};
__device__ int* cursor = counts + 1;
KERNEL count(int* out) { *out = ++*cursor; }
KERNEL __attribute__((amdgpu_flat_work_group_size(1, 64))) bounded() {}
template <int N> __global__ __attribute__((amdgpu_flat_work_group_size(1, N))) void mangled(int*) {}
template __global__ void mangled<64>(int*);
"""


@pytest.fixture
def module():
    return build_source(SOURCE, "gfx942")


def zeros(count=1):
    return np.zeros(count, np.int32)


def test_view_is_updated_in_place(module):
    whole = np.arange(12, dtype=np.int32).reshape(3, 4)
    result = module.kernel("twice").launch(1, 4, [whole[2], whole[1]])
    assert whole.tolist() == [[0, 1, 2, 3], [16, 18, 20, 22], [8, 9, 10, 11]]
    assert result.backend == "emulator"


def test_overlapping_arrays_overlap_on_the_device(module):
    whole, out = zeros(4), zeros()
    module.kernel("write_then_read").launch(1, 1, [whole[:3], whole[2:], out])
    assert (whole.tolist(), out[0]) == ([0, 0, 41, 0], 42)


def test_view_ends_where_it_ends(module):
    whole = zeros(8)
    with pytest.raises(KernelFault):
        module.kernel("twice").launch(1, 5, [zeros(5), whole[:4]])


def test_read_only_array_is_read_but_never_written(module):
    frozen, out = np.frombuffer(np.int32(3).tobytes(), np.int32), zeros()
    module.kernel("twice").launch(1, 1, [frozen, out])
    with pytest.raises(KernelFault):
        module.kernel("twice").launch(1, 1, [out, frozen])
    assert (frozen[0], out[0]) == (3, 6)


def test_tuples_are_structs(module):
    out = zeros()
    inner = (np.int16(300), np.array([0, 1000], np.int32))
    module.kernel("nested").launch(1, 1, [np.int8(1), (np.int8(20), inner, np.float64(4), out)])
    assert out[0] == 4321


def test_none_is_null_but_an_empty_array_is_not(module):
    out = zeros()
    for pointer, expected in [(None, 1), (zeros(0), 0)]:
        module.kernel("is_null").launch(1, 1, [pointer, out])
        assert out[0] == expected


def test_ml_dtypes_arrays_and_scalars(module):
    out = np.zeros(2, ml_dtypes.bfloat16)
    module.kernel("copy_bits").launch(1, 1, [out, np.array(1.5, ml_dtypes.bfloat16), ml_dtypes.bfloat16(-3)])
    assert out.tolist() == [1.5, -3]


def test_hidden_arguments_give_the_shape(module):
    out = zeros(6)
    module.kernel("shape").launch((2, 3, np.int64(4)), [5, 6, 7], [out])
    assert out.tolist() == [2, 3, 4, 5, 6, 7]


def test_dynamic_lds(module):
    out = zeros()
    module.kernel("through_lds").launch(1, 1, [out, np.int32(16383)], dynamic_lds=65536)
    assert out[0] == 7


def test_device_variables_last_as_long_as_their_module(module):
    out = zeros(3)
    for index, owner in enumerate([module, module, build_source(SOURCE, "gfx942")]):
        owner.kernel("count").launch(1, 1, [out[index:]])
    assert out.tolist() == [21, 22, 21]


def deeply_nested(depth):
    value = (np.int32(0),)
    for _ in range(depth):
        value = (value, value)
    return value


@pytest.mark.parametrize(
    ("name", "launch", "message"),
    [
        ("twice", {"args": [zeros()]}, r"takes 2 arguments \(a pointer, a pointer\), but got 1"),
        ("twice", {"args": zeros(2)}, "args must be a list"),
        ("twice", {"args": [zeros(), np.int64(0)]}, r"args\[1\] is a scalar"),
        ("twice", {"args": [zeros(), [1, 2]]}, r"args\[1\] is a list"),
        ("twice", {"args": [zeros(4)[::2], zeros()]}, "not C-contiguous"),
        ("twice", {"args": [zeros(4).reshape(2, 2).T, zeros()]}, "not C-contiguous"),
        ("twice", {"args": [zeros().astype(">i4"), zeros()]}, "cannot read"),
        ("twice", {"args": [zeros().astype(object), zeros()]}, "cannot read"),
        ("through_lds", {"args": [zeros(), 3]}, r"Python int.*np\.int32"),
        ("through_lds", {"args": [zeros(), np.int64(3)]}, "is 8 bytes, but through_lds takes 4"),
        ("through_lds", {"args": [zeros(), zeros()]}, "is an array"),
        ("through_lds", {"args": [zeros(), deeply_nested(30)]}, "ends past the 4 bytes"),
        ("through_lds", {"args": [zeros(), deeply_nested(5000)]}, "nests tuples"),
        ("nested", {"args": [np.int8(1), (np.int8(1), zeros())]}, "is 16 bytes, but nested takes 40"),
        ("bounded", {"block": (8, 9)}, "72 threads; bounded allows at most 64"),
        ("mangled", {}, "^mangled<64> takes 1 arguments"),
        ("mangled", {"block": 65}, "; mangled<64> allows at most 64"),
        ("bounded", {"grid": 0}, "positive integers"),
        ("bounded", {"grid": 4 / 2}, "positive integers"),
        ("bounded", {"grid": (1, 1, 1, 1)}, "one to three"),
        ("bounded", {"grid": 2**26, "block": 64}, r"2\*\*32"),
        ("bounded", {"dynamic_lds": 65537}, "gfx942 has 65536"),
        ("bounded", {"dynamic_lds": -1}, "number of bytes"),
        ("bounded", {"max_steps": 0}, "positive integer"),
        ("bounded", {"backend": "emulatr"}, "did you mean 'emulator'"),
    ],
)
def test_bad_launch_is_refused(module, name, launch, message):
    with pytest.raises(OpusgenError, match=message) as caught:
        module.kernel(name).launch(**{"grid": 1, "block": 1, **launch})
    assert not isinstance(caught.value, KernelFault)


SCALARS = {"signed char": np.int8, "short": np.int16, "int": np.int32, "long": np.int64, "float": np.float32}


def random_struct(rng, path, leaves, depth=0):
    """A C++ struct type and a tuple for it. `leaves` gains each scalar's C++ expression and value."""
    members, values = [], []
    for index in range(rng.randint(1, 4)):
        kind = rng.choice([*SCALARS, "const int*", *["struct"] * (3 if depth < 3 else 0)])
        place, number = f"{path}.m{index}", rng.randint(1, 100)
        if kind == "struct":
            kind, value = random_struct(rng, place, leaves, depth + 1)
        elif kind in SCALARS:
            value, leaves[place] = SCALARS[kind](number), number
        else:
            value, leaves[f"*{place}"] = np.array([number], np.int32), number
        members.append(f"{kind} m{index};")
        values.append(value)
    return f"struct {{ {' '.join(members)} }}", tuple(values)


def test_random_structs_are_laid_out_as_the_compiler_lays_them_out():
    rng, source, cases = random.Random(3), "", []
    for index in range(30):
        leaves = {}
        declaration, value = random_struct(rng, "s", leaves)
        stores = " ".join(f"*out++ = {place};" for place in leaves)
        source += f"struct S{index}{declaration.removeprefix('struct')};\n"
        source += f'extern "C" __global__ void k{index}(char, S{index} s, int* out) {{ {stores} }}\n'
        cases.append((value, list(leaves.values())))
    module = build_source(source, "gfx942")
    for index, (value, expected) in enumerate(cases):
        out = zeros(len(expected))
        module.kernel(f"k{index}").launch(1, 1, [np.int8(0), value, out])
        assert_array_equal(out, expected)


RAW = """struct Input { int skip; const int* values; };
KERNEL k(Input in, int* out, int add) { *out = in.values[in.skip] + add; }"""


def test_raw_bytes_stand_for_one_parameter_or_for_all():
    kernel = build_kernels(RAW, "gfx942").kernel("k")
    values, out = np.int32([10, 20, 30]), np.zeros(1, np.int32)
    kernel.launch(1, 1, [Raw(struct.pack("<i12x", 1), {8: values}), out, np.int32(1)])
    assert out[0] == 21
    kernel.launch(1, 1, Raw(struct.pack("<i20xi", 0, 2), {16: out, 8: values[2:]}))
    assert out[0] == 32


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (Raw(bytes(27)), "takes 28 bytes of arguments, but got 27"),
        (Raw(bytes(28), {24: None}), "the value at byte 24 ends at 32"),
        (Raw(bytes(28), {8: None, 12: None}), "at byte 12, inside the one before it"),
        (Raw(bytes(28), {-8: None}), "no offset"),
        (Raw(28), "must be Raw"),
    ],
)
def test_raw_bytes_that_do_not_fit_are_refused(raw, message):
    with pytest.raises(OpusgenError, match=message):
        build_kernels(RAW, "gfx942").kernel("k").launch(1, 1, raw)
