"""Mistakes are reported at the user's Python line, which these kernels mark."""

import linecache
import textwrap
from contextlib import nullcontext

import numpy as np
import pytest

from opusgen import dsl
from opusgen.dsl import KernelError, Matrix, fp32
from opusgen.errors import OpusgenError
from opusgen.harness import KernelFault

FILE = """\
from opusgen import dsl
from opusgen.dsl import *

@dsl.kernel
def kernel(x: Matrix[fp32], n: i32, *, waves=2):
    tile = dsl.load(x, (32, 32))
{body}
"""

WHEN = "import contextlib\n@contextlib.contextmanager\ndef when(c):\n    with if_(c):\n        yield\n"

WHILE_TRACING = {
    "Product(fp8, 32, 32, 32)  #!": r"gfx90a has no 16x16 matrix instruction for fp8 x fp8 into fp32 \(gfx942, gfx950",
    "Product(fp16, 32, 32, 8)  #!": "at k=8; make k a multiple of 16",
    "Product(fp16, 16, 16, 16)  #!": "2x1 waves need a product of at least 32x16",
    "Product(fp16, 64, 64, 16, waves=(2, 2))  #!": r"all the kernel's waves \(2\) or belongs to one, not 4",
    "p = Product(fp16, 32, 32, 32)\np.mma(p.zeros(), tile, tile)  #!": "A must be .* of fp16, not .* of fp32",
    "shared(fp32, 64, 128)\nshared(fp32, 64, 64, count=3)  #!": "too much LDS: these 49152 .* to 81920",
    "store(shared(fp32, 16, 32), tile)  #!": "the LDS tile is 16x32 and the register tile 32x32",
    "shared(fp32, 32, 32).part(16, 16, 2, 0)  #!": "index 2 is out of range",
    "shared(fp32, 32, 32, count=2)[-1]  #!": "index -1 is out of range",
    "fetch(shared(fp32, 32, 32), x)  #!": "never lands",
    "fetch(shared(fp16, 32, 32), x)  #!": "neither converts nor transposes",
    "land(fetch(shared(fp32, 32, 32), x), in_flight=n)  #!": "in_flight counts groups .* not a traced i32",
    "land(fetch(shared(fp32, 32, 32), x), in_flight=-1)  #!": "in_flight counts groups .* not -1",
    "land(in_flight=1)  #!": "land needs that group's fetches",
    "f = fetch(shared(fp32, 32, 32), x)\nland(f, f, in_flight=1)  #!": "the same fetch twice",
    "x.at(tile.max(axis=1), 0)  #!": "row indices are a single column or row of integers",
    "x.at(row_index((32, 32)), 0)  #!": "row indices are a single column or row of integers",
    "x.at(0, row_index((32, 1)))  #!": "names rows as they lie in memory",
    "store(x.at(row_index((16, 1)), 0), tile)  #!": "there are 16 row indices, and a tile of 32x32 needs 32",
    "fetch(shared(fp32, 8, 32), x.at(row_index((16, 1)), 0))  #!": "there are 16 row indices",
    "rows = row_index((32, 1))\nx.at(rows, 0).at(rows, 0)  #!": "has a tile of rows already",
    "x[row_index((32, 1)), 0]  #!": r"dsl.load\(x.at\(rows, 0\), layout\)",
    "tile + load(x, (16, 32))  #!": "16x32 does not broadcast to 32x32",
    "load(x, (0, 32))  #!": "rows must be a Python int from 1 to 32768",
    "spread(16, 32, run=6)  #!": "run must be a power of two",
    "load(x, (n, 32))  #!": "not a traced i32",
    "load(x, (1024, 1024))  #!": "the limit is 1024",
    "load(x)  #!": "expected a layout",
    "tile.to('fp61')  #!": "unknown number type 'fp61'",
    "tile % 2  #!": "% takes integers",
    "tile + 'a'  #!": "expected a number or a register tile, not 'a'",
    "n // 0  #!": "division by zero",
    "x.at(0.5, 0)  #!": "a row must be an integer",
    "var(0).set(0.5)  #!": "this variable holds i32",
    "if n > 0:  #!\n    pass": "Python cannot know this value",
    "for i in [0] * n:  #!\n    pass": "expected a number",
    "[1, 2][n]  #!": "loop with dsl.range",
    "with if_(tile > 0):  #!\n    pass": "a condition is a single value",
    "with else_():  #!\n    pass": "right after an if_",
    "if_(n > 0)  #!\nstore(x, tile)": "never entered",
    "with while_(n > 0):  #!\n    pass": "takes a function",
    "break_()  #!": "outside any dsl.range",
    "with if_(n > 0):\n    y = tile * 2\nstore(x, y)  #!": "a value from line 8, whose block",
    "for i in dsl.range(n):  #!\n    store(x, tile)\n    tile = tile * 2": "'tile' is assigned in this block",
    "row = 0\nfor i in dsl.range(n):  #!\n    store(x.at(row, 0), tile)\n    row += 32": "'row' is assigned",
    "y = tile * 2\nwith if_(n > 0):  #!\n    y = tile\nstore(x, y)": "'y' is assigned",
    "a = [tile]\nfor i in dsl.range(n):  #!\n    store(x, a[0])\n    a[0] = a[0] * 2": "'a' is assigned",
    "a = [tile, -tile]\nfor i in dsl.range(n):  #!\n    store(x, a[0])\n    a.reverse()": "'a' is assigned",
    "with if_(n > 0):\n    return  #!\nstore(x, tile)": r"use dsl.return_\(\)",
    "for i in dsl.range(n):\n    with if_(i > 2):\n        break  #!": r"use dsl.break_\(\)",
    "next(dsl.range(n))  #!": "right after the `in`",
    "for turn, i in enumerate(dsl.range(n)):  #!\n    pass": "right after the `in`",
    "for i, j in zip(dsl.range(n), (1, 2)):  #!\n    pass": "right after the `in`",
    "sum(1 for _ in dsl.range(3))  #!": "right after the `in`",
    "len([1 for _ in dsl.range(3)])  #!": "right after the `in`",
    "len([1 for _ in (1, 2) for i in dsl.range(3)])  #!": "right after the `in`",
    "len(list(dsl.range(3)))  #!": "right after the `in`",
    "def rows():\n    for i in dsl.range(n):  #!\n        yield i\nlist(rows())": "does not yield",
    "def rows():\n    yield from dsl.range(n)  #!\nlist(rows())": "does not yield",
    "for i in dsl.range(n):  #!\n    break_()\nelse:\n    store(x, tile)": "the else of this loop",
    "last = None\nfor i in dsl.range(n):  #!\n    last = tile + i": "'last' is assigned",
    "kind = fp16\nwith if_(n > 0):  #!\n    kind = fp32": "'kind' is assigned",
    "a = []\nfor i in dsl.range(n):  #!\n    a.append(tile)": "'a' is assigned",
    "a = {'b': [[0]]}\nfor i in dsl.range(n):  #!\n    a['b'][0][0] += 1": "'a' is assigned",
    "import numpy\na = numpy.zeros(2)\nwith if_(n > 0):  #!\n    a[1] = 1": "'a' is assigned",
    "class C: pass\na = C()\na.row = 0\nfor i in dsl.range(n):  #!\n    a.row += 1": "'a' is assigned",
    "class C: __slots__ = ['row']\na = C()\na.row = 0\nwith if_(n > 0):  #!\n    a.row = 1": "'a' is assigned",
    "global g\ng = 0\nfor i in dsl.range(n):  #!\n    g += 1": "'g' is assigned",
    "globals()['g'] = 0\ndef f():\n    global g\n    g += 1\nwith if_(n > 0):  #!\n    f()": "'f' is assigned",
    "for j in (1, 2):\n    pass\nwith if_(n > 0):  #!\n    for j in (3,):\n        pass\nx[0, 0] = j": "'j' is",
    "for j in (1, 2):\n    with if_(n > 0):  #!\n        for j in (3,):\n            pass\n    x[0, 0] = j": "'j' is",
    "a = {}\nwith if_(n > 0):  #!\n    a['seen'] = True": "'a' is assigned",
    "class C: row = 0\nfor i in dsl.range(n):  #!\n    C.row += 1": "'C' is assigned",
    "class C:\n    def f(s): s.row += 1\na = C()\na.row = 0\na = a.f\nwith if_(n > 0):  #!\n    a()": "'a' is assigned",
    "f = exp\nwith if_(n > 0):  #!\n    f = log\nstore(x, f(tile))": "'f' is assigned",
    "a = []\nwith if_(n > 0):  #!\n    a = [1]\nx[0, 0] = len(a)": "'a' is assigned",
    **{
        f"import itertools\na = {iterator}\nfor i in dsl.range(n):  #!\n    next(a)": "'a' is assigned"
        for iterator in [
            "iter([1, 1])",
            "itertools.count()",
            "zip('ab', 'cd')",
            "(1 for _ in 'ab')",
            "itertools.cycle('ab')",
        ]
    },
    "import random\na = random.Random()\nfor i in dsl.range(n):  #!\n    x[i, 0] = a.random()": "'a' is assigned",
    "import numpy\na = numpy.random.default_rng()\nfor i in dsl.range(n):  #!\n    a.random()": "'a' is assigned",
    f"{WHEN}y = 1\nwith when(n > 0):  #!\n    y = 2": "'y' is assigned",
    f"{WHEN}with when(n > 0):\n    return  #!\nstore(x, tile)": r"use dsl.return_\(\)",
    "with if_(n > 0), if_(n < 9):\n    barrier()\nwith else_():  #!\n    pass": "the first of two conditions",
    "x[0, 0] = n in {1, 2}  #!": "cannot look this value up",
    "x[0, 0] = {1: 5}.get(n, 0)  #!": "cannot look this value up",
    "n.to(u64) > -1  #!": "no type holds both",
    "for i in dsl.range(n.to(i64)):  #!\n    pass": "counts in 32 bits",
    "tile[:, 8:24]  #!": "starts at a multiple of its size",
    "tile[::-1, :]  #!": "a step of 1 or 2",
    "tile[:n, :]  #!": "constant bounds",
    "tile[0, -33]  #!": "index -33 is out of range",
    "var(tile)[:, ::2] = 0  #!": "cannot be set",
    "tile.sum(1, keepdims=False)  #!": "keeps both",
    "alternate(tile, tile > 0)  #!": "one shape and type",
    "tile[0, 0] = 1  #!": "only a variable can be set",
    "var(0).set(n.to(i64))  #!": "holds i32; convert the i64",
    "var(0).set(2**40)  #!": "holds i32; convert the i64",
    "a = var(0.0)\na += n.to(fp64)  #!": "holds fp32; convert the fp64",
    "x[-1, 0]  #!": "does not count from the end",
    "load(shared(fp32, 32, 32), pad=1)  #!": "does not know where the matrix ended",
    "load(x, (32, 32), i32, pad=0.5)  #!": "padded with an integer",
    "cxx('$y = 1;')  #!": "no such operand",
}

WHILE_COMPILING = {
    "y = tile.T\nz = tile + y  #!\nstore(x, z)": "^layout mismatch: other threads hold",
    "p = Product(fp32, 32, 32, 32)\nc = p.zeros()\np.mma(c, tile, load(x, p.b))  #!": "^layout mismatch",
    "s = shared(fp32, 128, 128, arrangement='padded')  #!\nstore(s.part(32, 32), tile)\nbarrier()\nx[0, 0] = s[n, n]": (
        "too much LDS: with padding.* 67584 bytes, and gfx90a has 65536"
    ),
    "barrier()\ncxx('int a = 1;\\nnonsense(a);')  #!": "undeclared identifier 'nonsense'",
}


def load_kernel(folder, body):
    file = folder / "user.py"
    file.write_text(FILE.format(body=textwrap.indent(body, "    ")))
    names = {}
    exec(compile(file.read_text(), str(file), "exec"), names)
    return names["kernel"]


def is_marked(source):
    return linecache.getline(*source).rstrip().endswith("#!")


@pytest.mark.parametrize("body, message", [*WHILE_TRACING.items(), *WHILE_COMPILING.items()])
def test_a_mistake_names_its_line(tmp_path, body, message):
    kernel = load_kernel(tmp_path, body)
    with pytest.raises(KernelError) as caught:
        kernel.build("gfx90a") if body in WHILE_COMPILING else kernel.emit("gfx90a")
    assert is_marked(caught.value.source), caught.value
    assert str(caught.value).startswith(f"{tmp_path}/user.py:{caught.value.source.line}: ")
    with pytest.raises(ValueError, match=message):
        raise ValueError(caught.value.problem)


@pytest.mark.parametrize(
    "body",
    [
        "for i in dsl.range(n):\n    y = tile + i\n    store(x, y)\n" * 2,
        "for j in (1, 2):\n    x[j, 0] = 1\nfor i in dsl.range(n):\n    for j in (3,):\n        x[j, i] = 1",
        "for _ in (1, 2):\n    barrier()\nfor i in dsl.range(n):\n    for _ in (3,):\n        x[0, i] = 1",
        "def turns():\n    return dsl.range(n)\nfor i in turns():\n    x.at(1, 1)[-1, i] = 1",
        "y = tile * 2\nstore(x, y)\nfor i in dsl.range(n):\n    y = tile + i\n    store(x, y)",
        "for i in dsl.range(n):\n    for j in (1, 2):\n        if j == 2:\n            break\n        store(x, tile)",
        f"{WHEN}for i in dsl.range(n):\n    with when(i > 0):\n        y = tile + i\n        store(x, y)",
        "for i in dsl.range(n):\n    f, a = lambda: i, [i]\n    x[f(), a[0]] = 1\n" * 2,
        "a = enumerate('ab')\nfor j, _ in a:\n    for i in dsl.range(n):\n        x[i, j] = 1",
    ],
)
def test_harmless_python_passes(tmp_path, body):
    assert "for (int i = 0; i < n; ++i) {" in load_kernel(tmp_path, body).emit("gfx90a")


@pytest.mark.parametrize("jump", ["return", "break", "continue", "pass"])
@pytest.mark.parametrize("after", ["barrier()", "if j: store(x, tile)", "with else_(): barrier()"])
def test_a_jump_is_found_without_the_source(jump, after):
    body = f"for j in (0, 1):\n    with if_(n > j):\n        x[0, 0] = 1\n        {jump}\n    {after}\nx[0, 1] = 2"
    names = {}
    exec(FILE.format(body=textwrap.indent(body, "    ")), names)
    with nullcontext() if jump == "pass" else pytest.raises(KernelError, match=r":8: Python leaves this block"):
        names["kernel"].emit("gfx90a")


def test_a_fault_and_the_statistics_name_python_lines():
    @dsl.kernel
    def racy(x: Matrix[fp32], *, waves=2, safe=False):
        lds = dsl.shared(fp32, 32, 32, arrangement="padded", piece=0)
        dsl.store(lds, dsl.load(x, dsl.spread(32, 32, run=4)))
        if safe:
            dsl.barrier()
        column = dsl.load(lds.T, dsl.spread(32, 32, run=1))  #!
        dsl.store(x, column)

    x = np.arange(1024, dtype=np.float32).reshape(32, 32)
    with pytest.raises(KernelFault, match=r"lds-race.*test_errors\.py:\d+") as caught:
        racy.launch(1, [x], arch="gfx90a")
    assert "dsl.load(lds.T" in linecache.getline(*caught.value.source)
    conflicts = racy.using(safe=True).launch(1, [x], arch="gfx90a", statistics=True).statistics.bank_conflicts
    assert list(conflicts) == [caught.value.source]


def test_bad_declarations():
    def untyped(x): ...
    def defaulted(n: dsl.i32 = 1): ...
    def three_waves(*, waves=3): ...
    def open_constant(*, size): ...
    def returning():
        return 1

    for function, message in {
        untyped: "'x' needs a type",
        defaulted: "have no default",
        three_waves: "waves must be a power of two",
        open_constant: "'size' has no value",
        returning: "returns nothing",
    }.items():
        with pytest.raises(KernelError, match=message) as caught:
            dsl.kernel(function).emit("gfx942")
        assert caught.value.source.line == function.__code__.co_firstlineno
    with pytest.raises(OpusgenError, match="did you mean 'waves'"):
        dsl.kernel(three_waves).using(wave=2)
    with pytest.raises(KernelError, match="only while"):
        dsl.barrier()


def test_limits():
    @dsl.kernel
    def endless():
        while True:
            dsl.barrier()

    @dsl.kernel
    def deep(n: dsl.i32):
        def nest():
            with dsl.if_(n > 0):
                nest()

        nest()

    with pytest.raises(KernelError, match="over 100000 operations"):
        endless.emit("gfx942")
    with pytest.raises(KernelError, match="nested more than 64 deep"):
        deep.emit("gfx942")
