import random
import resource
import struct
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner

from opusgen.cli import main
from opusgen.cli.kernel_arguments import KernelArguments
from opusgen.errors import OpusgenError
from opusgen.harness import build

SOURCE = """
#define THREAD __builtin_amdgcn_workitem_id_x()
struct Input { const float* values; float factor; };
__global__ void scale(Input in, float* out, int offset) { out[THREAD] = in.values[THREAD] * in.factor + offset + BIAS; }
__global__ void copy(const void* in, void* out) { ((short*)out)[THREAD] = ((const short*)in)[THREAD]; }
"""
SCALE = "--kernel scale { x.npy float32:0.5 }"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("run") / "k.hip"
    path.write_text(SOURCE)
    return path


@pytest.fixture
def run(source, monkeypatch):
    monkeypatch.chdir(source.parent)
    np.save("x.npy", np.asfortranarray(np.array([[2, 4], [6, 8]], ">f4")))

    def run(words):
        common = "run k.hip --arch gfx942 -DBIAS=TEN*TEN --flag=-DTEN=10 --grid 1 --block 4"
        return CliRunner().invoke(main, f"{common} {words}".split(), catch_exceptions=False)

    return run


def test_results_are_saved_and_inputs_kept(run):
    result = run(f"{SCALE} zeros:float32:2x2 int32:-0x10 --stats")
    assert result.exit_code == 0, result.output
    assert "on the emulator" in result.output
    assert "bytes moved: " in result.output
    assert np.load("results/arg1.npy").tolist() == [[85, 86], [87, 88]]

    assert run(f"{SCALE} ./x.npy int32:0 --out in/place").exit_code == 0
    assert np.load("in/place/arg0_0.npy").tolist() == [[101, 102], [103, 104]]
    assert np.load("x.npy").tolist() == [[2, 4], [6, 8]]


@pytest.mark.parametrize("name", ["bfloat16", "float8_e5m2"])
def test_ml_dtypes_survive_the_round_trip(run, name):
    values = np.arange(8).astype(getattr(ml_dtypes, name))
    np.save("narrow.npy", values.view(np.uint8))
    assert run(f"--kernel copy narrow.npy zeros:{name}:8").exit_code == 0
    assert np.load("results/arg1.npy").view(values.dtype)[:4].tolist() == [0, 1, 2, 3]


def test_fault_names_its_line_and_saves_nothing(run, tmp_path):
    result = run(f"{SCALE} zeros:float32:3 int32:0 --out {tmp_path}/out")
    assert result.exit_code == 1
    assert "lane 3" in result.output
    assert "k.hip:4" in result.output
    assert not (tmp_path / "out").exists()


def test_an_input_is_never_overwritten(run):
    np.save("arg0.npy", np.arange(4, dtype=np.int16))
    assert "would overwrite the input" in run("--kernel copy zeros:int16:4 arg0.npy --out .").output
    assert np.load("arg0.npy").tolist() == [0, 1, 2, 3]


@pytest.mark.filterwarnings("ignore")
def test_damaged_files_are_refused_or_read_within_their_size(tmp_path):
    file, rng, refused = tmp_path / "damaged.npy", random.Random(1), 0
    np.save(file, np.zeros((2, 3), np.float32))
    whole = file.read_bytes()
    for _ in range(500):
        damaged = bytearray(whole)
        damaged[rng.randrange(75)] = rng.choice(b"(){}[]',:-09 \n\0\xffb")
        file.write_bytes(damaged)
        try:
            assert KernelArguments([str(file)]).values[0].nbytes <= len(whole)
        except OpusgenError:
            refused += 1
    assert refused > 400


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (f"{SCALE} x.npy", "takes 3 arguments"),
        (f"{SCALE} x.npy int64:1", "is 8 bytes"),
        (f"{SCALE} x.npy 1", "cannot read argument '1'"),
        (f"{SCALE} x.npy in32:1", "did you mean 'int32'"),
        (f"{SCALE} x.npy float:1", "a kernel's float is float32"),
        (f"{SCALE} x.npy fp8:1", "unknown type 'fp8'"),
        (f"{SCALE} x.npy int32:1.5", "not a value of int32"),
        (f"{SCALE} x.npy int32:4294967296", "not a value of int32"),
        (f"{SCALE} x.npy float32:1e99", "not a value of float32"),
        (f"{SCALE} absent.npy int32:1", "absent.npy: No such file"),
        (f"{SCALE} objects.npy int32:1", "not a .npy file of numbers"),
        (f"{SCALE} text.npy int32:1", "not a .npy file of numbers"),
        (f"{SCALE} zeros:int8:999999999999x999999999999 int32:1", "cannot make an array"),
        (f"{SCALE} }}", "closes no struct"),
        ("--kernel scale { x.npy", "lacks its '}'"),
        ("{ " * 5000, "nest more than"),
        ("x.npy x.npy", "with --kernel"),
        ("--grid 1,,2", "one to three numbers"),
    ],
    ids=lambda value: value[-30:],
)
def test_bad_arguments_are_refused(run, source, words, message):
    np.save("objects.npy", np.array([{}]))
    source.with_name("text.npy").write_text("1 2 3")
    result = run(words)
    assert result.exit_code
    assert message in result.output


@pytest.mark.parametrize(("short", "name"), [("fp32", "float32"), ("bf16", "bfloat16"), ("u8", "uint8")])
def test_types_also_go_by_the_headers_names(short, name):
    assert [value.dtype.name for value in KernelArguments([f"{short}:1", f"zeros:{short}:2"]).values] == [name, name]


def test_a_code_object_runs_on_raw_bytes(run):
    Path("k.hsaco").write_bytes(build("k.hip", "gfx942", flags=["-DBIAS=0"]).code.data)
    Path("args.bin").write_bytes(struct.pack("<8xf12xi", 0.5, 7))
    start = "run k.hsaco --kernel scale --grid 1 --block 4"
    for words in ("raw:args.bin", f"hex:{'00' * 28} @8=fp32:0.5 @24=i32:7"):
        result = CliRunner().invoke(main, f"{start} {words} @0=x.npy @0x10=zeros:fp32:4".split())
        assert result.exit_code == 0, result.output
        assert np.load("results/arg0_16.npy").tolist() == [8, 9, 10, 11]
    for words, message in ("@0=x.npy", "must follow raw:"), ("hex:f", "two hexadecimal"), ("-DX", "compiled already"):
        assert message in CliRunner().invoke(main, f"{start} {words}".split()).output


def test_a_failed_save_names_its_file_and_keeps_every_result(run, tmp_path):
    words = f"--kernel copy zeros:i16:4 zeros:i16:{{}} --out {tmp_path}"
    assert run(words.format(4)).exit_code == 0
    (tmp_path / "arg0.npy").write_text("an older result")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 24, limits[1]))
    try:
        result = run(words.format(1 << 24))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (result.exit_code, f"{tmp_path}/arg1.npy: File too large" in result.output) == (1, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
