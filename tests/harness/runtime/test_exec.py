"""`opusgen exec`, on whole programs that are built on HIP's own headers and check themselves."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from opusgen.harness import build_program, build_source
from opusgen.harness.runtime import api
from opusgen.harness.runtime.api.functions import resident_workgroups
from opusgen.harness.runtime.library import build_library
from opusgen.harness.runtime.process import Device
from tests.support.cli import write
from tests.support.kernels import build_kernels, needs_rocm
from tests.support.paths import ROOT

CALLS = Path(__file__).with_name("calls.hip")
MINIMAL = "#include <opus/hip_minimal.hpp>\n#include <opus/opus.hpp>\n"

pytestmark = needs_rocm


def execute(*words, arch="gfx942", **options):
    command = [sys.executable, "-m", "opusgen", "exec", "--arch", arch, *map(str, words)]
    done = subprocess.run(command, text=True, capture_output=True, timeout=300, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def passes(*words, **options):
    done = execute(*words, **options)
    assert done.returncode == 0, done.stderr
    return done


def line(mark):
    """The place in calls.hip that ends in this comment."""
    (number,) = (n for n, text in enumerate(CALLS.read_text().splitlines(), 1) if text.endswith(f"// {mark}"))
    return f"calls.hip:{number}"


@pytest.mark.parametrize(
    "arch", ["gfx1100", *(pytest.param(a, marks=pytest.mark.exhaustive) for a in ("gfx908", "gfx1250"))]
)
def test_the_example_passes_its_own_check(arch):
    assert passes(ROOT / "examples/program.hip", arch=arch).stdout == f"{arch}: 0 of 64000 values are wrong\n"


def test_calls_do_what_hip_documents_and_event_times_are_disowned_once():
    assert passes(CALLS, "calls").stderr.count("event times are the emulator's") == 1


def test_the_device_is_the_archs():
    assert passes("--compute-units", 7, CALLS, "device").stdout == "gfx942 9.4 64 65536 7\n"


def test_threads_and_forked_children_launch_kernels():
    passes(CALLS, "threads")


def test_a_module_is_loaded_from_the_programs_own_folder(tmp_path):
    source = '__device__ int bias; extern "C" __global__ void k(int* x, int amount) { *x += amount + bias; }'
    write(tmp_path / "k.co", build_source(source, "gfx942").code.data)
    passes(CALLS, "module", "k.co", cwd=tmp_path)


def test_the_status_is_the_programs():
    assert execute(CALLS, 42).returncode == 42
    done = execute(CALLS, "crash")
    assert done.returncode == 139 and "device memory" in done.stderr


def test_printf_keeps_its_place_among_the_hosts_lines():
    assert passes(CALLS, "speak", 2).stdout == "host\nthread 0 of two\nthread 1 of two\nhost again\n"


def test_a_failed_assert_names_its_line_and_expression():
    done = execute(CALLS, "speak", 1)
    assert done.returncode and line("assertion") in done.stderr and "int(threadIdx.x) < limit" in done.stderr


def test_a_fault_stops_the_program_and_names_the_line_and_the_launch():
    done = execute(CALLS, "fault", "race", cwd=ROOT)
    assert (done.returncode, done.stdout) == (1, "before\n")
    assert (
        line("race") in done.stderr
        and f"in race, launched at {CALLS.parent.relative_to(ROOT)}/{line('race launch')}" in done.stderr
    )


@pytest.fixture(scope="module")
def every_fault():
    done = execute("--keep-going", CALLS, "fault", "all", cwd=ROOT)
    assert (done.returncode, done.stdout) == (1, "before\nafter\n")
    return re.split(r"^(?=\S)", done.stderr, flags=re.MULTILINE)


@pytest.mark.parametrize(
    ("case", "kind", "words"),
    [
        ("past_the_end", "out-of-bounds", ["offset 1024 of allocation 2", line("add"), line("allocation")]),
        ("long_copy", "out-of-bounds", ["1024 bytes are written at offset 4", "in hipMemcpy"]),
        ("long_set", "out-of-bounds", ["1025 bytes", "has 1024"]),
        ("long_symbol", "out-of-bounds", ["of table, which has 16"]),
        ("wild_host", "out-of-bounds", ["at 0x1000"]),
        ("freed_in_copy", "use-after-free", [f"freed at {CALLS.parent.relative_to(ROOT)}/{line('free')}"]),
        ("freed_in_kernel", "use-after-free", [line("add"), line("free")]),
        ("freed_twice", "use-after-free", ["second time"]),
    ],
)
def test_misused_memory_is_a_fault(every_fault, case, kind, words):
    fault = next(fault for fault in every_fault if f"{line(case)}\n" in fault)
    assert fault.startswith(kind) and all(word in fault for word in words), fault


def test_a_kernel_cannot_reach_the_hosts_stack():
    assert "in no argument or allocation" in execute(CALLS, "fault", "host_pointer").stderr


def test_a_waived_line_of_the_host_lets_the_program_pass():
    assert passes("--waive", line("long_set"), CALLS, "fault", "long_set").stdout == "before\nafter\n"


def test_a_call_that_is_lacking_stops_the_program_by_name():
    done = execute(CALLS, "graph")
    assert done.returncode and "lacks hipGraphCreate" in done.stderr and line("graph") in done.stderr


def test_repeats_are_skipped_only_on_request_and_a_loss_is_told():
    done = passes("--skip-repeats", CALLS, "benchmark")
    assert (done.stdout, done.stderr) == ("3 4\n", "opusgen: skipped 97 launches that repeated\n")
    done = passes("--skip-repeats", CALLS, "accumulate")
    assert done.stdout == "2\n" and "results differ" in done.stderr and "add" in done.stderr
    assert passes(CALLS, "accumulate").stdout == "10\n"


def test_a_broken_contract_is_a_fault(tmp_path):
    source = f"""{MINIMAL}
        __global__ void k(float* x, int size) {{ *x = opus::make_gmem(x, size).load<1>(1)[0]; }}
        int main() {{ float* x; (void)hipMalloc(&x, 8); k<<<1, 1>>>(x, -8); }}"""
    done = execute(write(tmp_path / "k.hip", source))
    assert done.returncode and done.stderr.startswith("contract") and "k.hip:4" in done.stderr


@pytest.mark.parametrize("major", [5, 7])
def test_python_drives_a_library_that_was_linked_against_another_runtime(tmp_path, major):
    """The library asks for versioned symbols of a runtime that its run path finds, and that must not be used."""
    names = "__hipRegisterFatBinary __hipRegisterFunction __hipUnregisterFatBinary __hipPushCallConfiguration"
    names += " __hipPopCallConfiguration hipLaunchKernel"
    write(tmp_path / "real.c", "".join(f"void {name}(void) {{ __builtin_trap(); }}" for name in names.split()))
    write(tmp_path / "versions", "hip_4.2 { global: *; };")
    real = tmp_path / f"libamdhip64.so.{major}"
    link = ["cc", "-shared", "-fPIC", "real.c", f"-Wl,-soname,{real.name},--version-script=versions", "-o", real]
    subprocess.run(link, cwd=tmp_path, check=True)
    source = f"""{MINIMAL} __global__ void twice(int* x) {{ x[opus::thread_id_x()] *= 2; }}
        extern "C" void run(int* x) {{ twice<<<1, 3>>>(x); }}"""
    link = [real, "-shared", f"-Wl,--disable-new-dtags,-rpath,{tmp_path}"]
    library = build_program(write(tmp_path / "k.hip", source), "gfx942", flags=["-fPIC"], link=link).path
    script = f"""if True:
        import ctypes
        library, hip = ctypes.CDLL({str(library)!r}), ctypes.CDLL("libamdhip64.so")
        x, values, version = ctypes.c_void_p(), (ctypes.c_int * 3)(1, 2, 3), ctypes.c_int()
        assert not hip.hipMalloc(ctypes.byref(x), 12) and not hip.hipMemcpy(x, values, 12, 1)
        library.run(x)
        assert not hip.hipMemcpy(values, x, 12, 2) and not hip.hipRuntimeGetVersion(ctypes.byref(version))
        print(*values, version.value // 10**7)"""
    assert passes(sys.executable, "-c", script).stdout == f"2 4 6 {major}\n"


def test_a_program_for_another_arch_is_refused():
    program = build_program(CALLS, "gfx942", link=[build_library()]).path
    done = execute(program, "accumulate", arch="gfx950")
    assert done.returncode and "gfx942" in done.stderr and "gfx950" in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent"], "no program called absent"),
        (["absent.hip"], "cannot read"),
        ([__file__], "python "),
        (["-DX", "true"], "for a source file"),
        (["--waive", "lds-rase", "true"], "lds-race"),
    ],
)
def test_a_mistake_gets_a_message(words, message):
    done = execute(*words)
    assert done.returncode and message in done.stderr


def test_a_fault_in_a_child_process_fails_the_run():
    program = build_program(CALLS, "gfx942", link=[build_library()]).path
    done = execute("sh", "-c", f"{program} fault long_set; true")
    assert done.returncode == 1 and "1025 bytes" in done.stderr


def test_calls_with_random_arguments_give_an_error_or_a_fault_and_no_traceback():
    """It leaves out the compiler's own calls, and those that take code or may ask for something that is lacking."""
    calls = {
        name: sum(call.words)
        for name, call in api.CALLS.items()
        if not re.search("^_|Callback|HostFunc|cpy3D|Param2D|Unal|^hip(Ext|Hcc)Module", name)
    }
    script = f"""if True:
        import ctypes, mmap, random
        hip, pages, device = ctypes.CDLL("libamdhip64.so"), mmap.mmap(-1, 1 << 16), ctypes.c_uint64()
        choices = random.Random(1)
        host = ctypes.addressof(ctypes.c_char.from_buffer(pages))
        for name, count in [*{calls}.items()] * 20:
            hip.hipMalloc(ctypes.byref(device), 256)
            pool = [0, 0, 1, 4, 64, 1 << 40, 2**64 - 1, host, host, device.value, device.value]
            getattr(hip, name)(*(ctypes.c_uint64(choices.choice(pool)) for _ in range(count)))
        print("done")"""
    done = execute("--keep-going", sys.executable, "-c", script)
    assert done.stdout == "done\n", done.stderr


def test_occupancy_by_registers_is_clangs(arch):
    counts = (24, 70, 100, 130, 200, 256)
    module = build_kernels(
        "".join(f'KERNEL k{n}() {{ asm volatile("" ::: "v{n - 1}"); }}\n' for n in counts).replace(
            "KERNEL", "KERNEL __launch_bounds__(256)"
        ),
        arch,
    )
    device = Device(module.model.arch(arch), 1, None, None)
    for kernel in module.kernels:
        waves = resident_workgroups(device, kernel, kernel.wave_size, 0)
        assert waves == 4 * min(kernel.occupancy, device.simds.waves), kernel.name


def test_exact_rounds_matrix_instructions_as_the_chip_does(tmp_path):
    source = write(
        tmp_path / "sum.hip",
        """#include <hip/hip_runtime.h>
        #include <cstdio>
        using halves = _Float16 __attribute__((ext_vector_type(16)));
        using floats = float __attribute__((ext_vector_type(8)));
        __global__ void sum(float* out) {
            halves ones{};
            ones[14] = ones[15] = 1;
            out[threadIdx.x] = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(ones, ones, floats(-2))[0];
        }
        int main() {
            float* out;
            if (hipHostMalloc((void**)&out, 32 * sizeof(float), 0)) return 1;
            sum<<<1, 32>>>(out);
            return hipDeviceSynchronize() || std::printf("%a", out[0]) < 0;
        }""",
    )
    assert [passes(*words, source, arch="gfx1100").stdout for words in ([], ["--exact"])] == ["0x0p+0", "0x1p-23"]


def test_a_failed_launch_that_the_program_never_asks_about_is_named(tmp_path):
    main = """__global__ void k() {}
        int main() {
            k<<<0, 1>>>();
            if (!hipGetLastError()) return 1;
            k<<<1, 2048>>>();
            return hipDeviceSynchronize();
        }"""
    notes = passes(write(tmp_path / "k.hip", MINIMAL + main)).stderr
    assert re.findall(r"k\.hip:(\d+) did not run \(invalid configuration", notes) == ["7"]


def test_contracts_are_checked_in_a_static_kernel_of_relocatable_code(tmp_path):
    main = """static __global__ void k(int* out, int by) { *out = opus::mdiv(by).div(6); }
        int main(int count, char**) {
            int* out;
            if (hipMalloc((void**)&out, 4)) return 2;
            k<<<1, 1>>>(out, count - 1);
        }"""
    words = "--flag=-fgpu-rdc", write(tmp_path / "k.hip", MINIMAL + main)
    passes(*words, "one")
    assert "divisor must not be 0" in execute(*words).stderr
