"""Containers and layouts, on the host, against Python models."""

import itertools
import math
import random
from pathlib import Path

import pytest

from tests.support.host import STRICT, assert_compiles, compile_text, run_on_host
from tests.support.kernels import CLANGS

PROGRAM = """#define OPUS_HOST_ARCH gfx950
#include <opus/opus.hpp>
using namespace opus;
extern "C" int printf(const char*, ...);
template <typename C> void show(const C& c) {
    static_for<size<C>()>([&](auto i) { printf("%%d ", int(get<i.value>(c))); });
    printf("\\n");
}
int main() {\n%s\n}"""


def check_on_host(cases, folder, cxx):
    """Each case is statements that show one container, and the numbers expected."""
    lines = run_on_host(PROGRAM % "\n".join(f"{{ {code} }}" for code, _ in cases), folder, cxx=cxx)
    for (code, expected), line in zip(cases, lines, strict=True):
        assert [int(word) for word in line.split()] == expected, code


@pytest.mark.parametrize("standard", ["c++17", "c++20"])
def test_promises_hold_as_plain_cxx(cxx, standard):
    source = Path(__file__).with_name("containers.cpp").read_text()
    assert_compiles(source, "-x", "c++", f"-std={standard}", "-fsyntax-only", *STRICT, cxx=cxx)


def spell(rng, value):
    return f"number<{value}>{{}}" if rng.random() < 0.5 else str(value)


def layout_cases(rng):
    rank = rng.randint(1, 5)
    shape = [rng.choice([1, 2, 3, 4, 8]) for _ in range(rank)]
    strides = [rng.randint(-20, 200) for _ in range(rank)]
    open_axes = sorted(rng.sample(range(rank), rng.randint(1, min(rank, 2))))
    fixed = [0 if axis in open_axes else rng.randrange(shape[axis]) for axis in range(rank)]
    widths = [width for width in (1, 2, 3, 4) if shape[open_axes[-1]] % width == 0]
    vec, caching = rng.choice(widths), rng.choice([-1, 0, *widths])
    shifts = [f"number<{rng.randint(0, 50)}>{{}}"] * rng.randint(0, 2) + ["17"] * (caching >= 0)
    rng.shuffle(shifts)
    origin = sum(map(math.prod, zip(fixed, strides, strict=True))) + sum(int(s.strip("number<>{}")) for s in shifts)

    def offset(point):
        return origin + sum(y * strides[axis] for y, axis in zip(point, open_axes, strict=True))

    extents = ", ".join(f"{n}_I" if axis in open_axes else spell(rng, n) for axis, n in enumerate(shape))
    coord = ", ".join("_" if axis in open_axes else spell(rng, at) for axis, at in enumerate(fixed))
    stride = ", ".join(spell(rng, value) for value in strides)
    make = f"make_layout<{caching}>(make_tuple({extents}), make_tuple({stride}), make_tuple({coord}))"
    declare = f"const auto u = {' + '.join([make, *shifts])};"
    points = list(itertools.product(*(range(shape[axis]) for axis in open_axes)))
    yield f"{declare} show(layout_to_offsets<{vec}>(u));", [offset(point) for point in points[::vec]]

    unit = max(caching, 1)  # a cached layout's last coordinate counts vectors
    *outer, last = point = rng.choice(points[::unit])
    call = ", ".join(spell(rng, y) for y in (*outer, last // unit))
    yield f"{declare} show(make_array<int>(u({call}), u(make_tuple({call}))));", [offset(point)] * 2


def unfolding_case(rng):
    groups = [[rng.randint(1, 5) for _ in range(rng.randint(1, 3))] for _ in range(rng.randint(1, 3))]
    pitches = [rng.randint(0, 99) for _ in groups]
    dims = ", ".join(f"tuple<{', '.join(rng.choice(['p_dim', 'y_dim']) for _ in group)}>" for group in groups)
    constant = rng.random() < 0.6
    shape = ", ".join(f"{n}_I" if constant else spell(rng, n) for group in groups for n in group)
    x_stride = ", ".join(spell(rng, pitch) for pitch in pitches)
    expected = [
        p * math.prod(group[i + 1 :]) for group, p in zip(groups, pitches, strict=True) for i in range(len(group))
    ]
    return f"show(unfold_x_stride(tuple<{dims}>{{}}, make_tuple({shape}), make_tuple({x_stride})));", expected


def test_layouts_match_a_model(cxx, tmp_path):
    rng = random.Random(1)
    cases = [case for _ in range(40) for case in layout_cases(rng)] + [unfolding_case(rng) for _ in range(20)]
    check_on_host(cases, tmp_path, cxx)


def slice_cases(rng):
    length = rng.choice([3, 4, 8, 12, 16])
    kind, element = rng.choice(["vector", "array", "tuple"]), rng.choice(["int", "short", "i8_t"])
    values = [rng.randint(0, 99) for _ in range(length)]
    start, step = rng.choice([0, 4 % length, rng.randrange(length)]), rng.choice([1, 1, 2, 3])
    end = rng.choice([length, rng.randint(start + 1, length)])
    count = len(values[start:end:step])

    def make(numbers):
        return f"make_{kind}({', '.join(f'{element}({n})' for n in numbers)})"

    bounds = f"{start}_I, {end}_I, {step}_I"
    yield f"show(slice({make(values)}, {bounds}));", values[start:end:step]
    if kind != "tuple":
        yield f"int at = {start}; show(slice<{count}>({make(values)}, at, {end}, {step}));", values[start:end:step]
        yield f"show(concat_{kind}({make(values)}, {make(values[:2])}, {make([7])}));", [*values, *values[:2], 7]
    patch, patched = [100 + i for i in range(count)], list(values)
    patched[start:end:step] = patch
    yield f"auto c = {make(values)}; set_slice(c, {make(patch)}, {bounds}); show(c);", patched


def test_slices_match_pythons(cxx, tmp_path):
    rng = random.Random(2)
    check_on_host([case for _ in range(30) for case in slice_cases(rng)], tmp_path, cxx)


@pytest.mark.parametrize(("dtype", "bits"), [("fp4_t", 4), ("fp6_t", 6)])
def test_narrow_elements_pack_lowest_bits_first(dtype, bits, cxx, tmp_path):
    codes = random.Random(bits).choices(range(1 << bits), k=16)

    def packed(some):
        return list(sum(code << bits * i for i, code in enumerate(some)).to_bytes(bits * len(some) // 8, "little"))

    fill = f"""vector_t<{dtype}, 16> v; const int codes[] = {{{", ".join(map(str, codes))}}};
        v.fill({dtype}{{{{0xff}}}}); for (int i = 15; i >= 0; --i) v[i] = {dtype}{{{{u8_t(codes[i])}}}};"""
    as_bytes = "show(__builtin_bit_cast(array<u8_t, sizeof(w)>, w));"
    moved = codes[:8] + codes[1:9]
    cases = [
        (f"{fill} auto w = v; {as_bytes}", packed(codes)),
        (f"{fill} auto w = slice(v, 3_I, 11_I); {as_bytes}", packed(codes[3:11])),
        (f"{fill} auto w = v; set_slice(w, slice(v, 1_I, 9_I), 8_I, 16_I); {as_bytes}", packed(moved)),
    ]
    check_on_host(cases, tmp_path, cxx)


ROW = "make_layout(make_tuple(4_I, 4_I), make_tuple(4_I, 1_I), make_tuple(_, _))"
MISUSES = {
    "slice(i32x4_t{}, 2_I, 6_I)": "past the end",
    "slice(array<int, 4>{}, 5_I)": "past the end",
    "slice(make_tuple(1, 2), 1_I, 3_I)": "past the end",
    "slice(i32x4_t{}, 3_I, 1_I)": "must not end before",
    "slice<8>(i32x4_t{}, 0, 8)": "longer than the container",
    "set_slice(i32x4_t{}, i32x2_t{}, 3_I, 5_I)": "past the end of the target",
    "set_slice(i32x4_t{}, fp32x2_t{}, 2_I)": "same element type",
    "set_slice(make_tuple(1, 2), make_tuple(1.5f), 1_I)": "same element type",
    "set_slice(i32x8_t{}, i32x2_t{}, 4_I)": "longer than the source",
    "get<2>(make_tuple(1, 2))": "out of range for this tuple",
    "get<-1>(array<int, 2>{})": "out of range for this array",
    "get<4>(i32x4_t{})": "out of range for this vector",
    "make_index_seq<0, 4, 0>{}": "step must not be 0",
    "4294967296_I": "fits in an int",
    f"{ROW}(3)": "one coordinate for each open dimension",
    f"{ROW}(1, 2, 3)": "one coordinate for each open dimension",
    f"layout_to_offsets<3>({ROW})": "vec must divide",
    "layout_to_offsets<1>(make_layout(make_tuple(4), make_tuple(1), make_tuple(_)))": "compile-time extents",
    "make_layout(make_tuple(4, 4), make_tuple(1))": "one stride for each extent",
    "make_layout(make_tuple(4, 4), make_tuple(4, 1), make_tuple(_))": "one entry for each extent",
    "make_layout(make_tuple(4), 1)": "must be tuples",
    "make_layout<2>(make_tuple(4_I, 2_I), make_tuple(2_I, 1_I), make_tuple(_, _))(1)": "one coordinate for each open",
    "static_for<-1>([](auto) {})": "must not be negative",
    "make_layout<4>(make_tuple(4_I), make_tuple(1_I), make_tuple(_))(1_I)": "counts vectors of cached_vec",
    "merge_peepholed_tuple(make_tuple(_, _), make_tuple(1))": "a coordinate for each underscore",
    "unfold_p_coord(tuple<tuple<p_dim, p_dim>>{}, make_tuple(1))": "one coordinate for each p_dim",
}


@pytest.mark.parametrize("expression", MISUSES)
def test_misuse_is_a_compile_error(expression):
    source = f"#include <opus/opus.hpp>\nusing namespace opus;\nvoid f() {{ (void){expression}; }}"
    errors = [
        line for line in compile_text(source, "-x", "c++", "-fsyntax-only").stderr.splitlines() if "error:" in line
    ]
    assert errors
    assert MISUSES[expression] in errors[0]


def test_a_float_given_for_an_element_is_converted_by_value(cxx, tmp_path):
    forms = [
        "auto v = make_vector<T>(1.5f, 1.5);",
        "auto v = make_array<T>(1.5f, 1.5);",
        "array<T, 2> v{1.5f, 1.5f};",
        "array<T, 2> v; fill(v, 1.5f);",
        "vector_t<T, 2> v; fill(v, 1.5f);",
    ]
    codes = {"fp8_t": 0x3C, "bf8_t": 0x3E, "short": 1} | ({"bf16_t": 0x3FC0} if cxx == CLANGS[19] else {})
    shown = "show(make_array<int>(__builtin_bit_cast(impl::integer<8 * sizeof(T)>, T(v[1]))));"
    cases = [(f"using T = {name}; {form} {shown}", [code]) for name, code in codes.items() for form in forms]
    check_on_host(cases, tmp_path, cxx)
