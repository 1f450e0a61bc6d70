"""CPUs that lack one feature, as under some hypervisors. qemu stops at what they cannot run."""

import json
import platform
import shutil

import pytest

from programs import output_of


@pytest.fixture
def emulated(cli):
    if platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"):
        pytest.skip("it needs qemu-user on x86-64")
    if b"__asan_init" in cli.path.read_bytes():
        pytest.skip("qemu cannot map AddressSanitizer's memory")

    def run(cpu, *arguments):
        command = "qemu-x86_64", "-cpu", cpu, cli.path, *arguments, "--json"
        return json.loads(output_of(*command, may_warn=True))

    return run


def check_halves(emulated, cpu):
    report = emulated(cpu, "check", "softmax", "4x100", "--dtype", "float16")
    assert report["passed"]
    return report["isa"]


def test_a_cpu_with_every_feature_runs_avx2(emulated):
    assert check_halves(emulated, "Haswell") == "avx2"


# qemu's name for SSE3 is pni. Without SSSE3, the C library itself stops.
@pytest.mark.parametrize(
    "feature", ["f16c", "fma", "avx2", "avx", "xsave", "popcnt", "sse4.2", "sse4.1", "pni"]
)
def test_a_cpu_that_lacks_a_feature_runs_the_portable_kernels(emulated, feature):
    assert check_halves(emulated, f"Haswell,-{feature}") == "portable"
