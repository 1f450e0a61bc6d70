"""Input past each limit of docs/limits.md is refused with its cause, within 1 GB of memory.

`pytest tests/cli/test_limits.py --durations=5` shows the slowest refusals.
"""

import resource
import subprocess
from typing import NamedTuple

import pytest

CAP = 10**9
LAYER = "mb1ic4ih8oc4kh3"
OCCUPANCY = "occupancy --threads 256 "
SOFTMAX = "run softmax --output y.npy --input "
CALL = "heddle_call | cpu threads=1 | rows operation=softmax shape=1x%.0fx1 | whole | time_ns=9"
DUMP = "Function k%s:\n REG:%s STACK:0 SHARED:0 LOCAL:0 CONSTANT[0]:8"
OBJECT = '<object type="%s" os_index="0" cpuset="0x1"'


class Case(NamedTuple):
    arguments: str
    cause: str
    pipe: str = "true"  # a shell command whose output is the standard input
    head: bytes = b""  # of the file f, which holes fill up to `size`
    size: int = 0


def npy(*shape):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n"
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode()


def endless(pattern):
    """Lines that differ in a number."""
    return f"seq -f '{pattern}' 1 inf"


def machine(objects):
    return f"<topology>{OBJECT % 'Machine'}>{objects}</object></topology>".encode()


HUGE = {
    "conv": "mb4096ic4096ih1024oc4096kh1",
    "batch-norm": "mb1024ic1024ih1024",
    "softmax": "1048576x1048576",
    "bitpack": "1048576x1048576",
}
TOO_HUGE = {
    "conv mb1ic1ih2147483648oc1kh1": "limit of 2147483647",
    "conv mb4097ic4096ih1024oc1kh1": "limit of 2^44",
    "conv mb1ic1ih2000oc1kh1025": "to 1048576",
    "batch-norm mb1025ic1024ih1024": "limit of 2^40",
    "batch-norm mb1ic1073741825iw2": "to 1073741824",
    "softmax 1048577x1048576": "2^40",
    "bitpack 1048577x1048576": "2^40",
}

CASES = {
    **{problem: Case(f"plan {problem}", cause) for problem, cause in TOO_HUGE.items()},
    **{
        f"{command} {name}": Case(f"{command} {name} {shape}", "of memory, but")
        for command in ("check", "bench", "tune")
        for name, shape in HUGE.items()
    },
    "threads": Case(f"plan {LAYER} --threads 1025", "1024"),
    "post-ops": Case(f"plan {LAYER} --post-ops {'relu,' * 9}", "limit of 8"),
    "a name": Case(f"plan {LAYER}n{'a' * 256}", "limit of 255 bytes"),
    "layers": Case("plan f", "limit of 10000", head=f"{LAYER}\n".encode() * 10001),
    "layers: zeros": Case("plan /dev/zero", "not UTF-8"),
    "layers: a pipe": Case("plan -", "limit of 1048576 bytes", f"yes {LAYER}"),
    "npy: zeros": Case(SOFTMAX + "/dev/zero", "does not begin as a .npy file"),
    "npy: rank": Case(SOFTMAX + "f", "limit of 64", head=npy(*[1] * 65)),
    "npy: header": Case(SOFTMAX + "f", "limit of 65535", head=b"\x93NUMPY\2\0\0\0\0\1", size=2**30),
    "npy: elements": Case(SOFTMAX + "f", "limit of 2^44", head=npy(2**22, 2**22 + 1)),
    "npy: a claim": Case(SOFTMAX + "f", "ends after 0 values", head=npy(2**40)),
    "npy: a piped claim": Case(SOFTMAX + "/dev/stdin", "ends before", "cat f", npy(2 * 10**8)),
    "npy: a pipe": Case(SOFTMAX + "/dev/stdin", "4 TiB of memory", "cat f /dev/zero", npy(2**40)),
    "npy: sparse": Case(SOFTMAX + "f", "1 TiB of memory", head=npy(2**38), size=2**40 + 99),
    "npy: a result": Case(
        "run conv --input f --weight f --padding 1000000 --output y.npy",
        "of memory, but",
        head=npy(1, 1, 1, 1) + bytes(4),
    ),
    "calls": Case("bench -", "more different calls than the limit of 10000", endless(CALL)),
    "calls: sparse": Case("bench f", "64 MiB in a row", head=f"{CALL % 8}\n".encode(), size=2**40),
    "calls: a pipe": Case("bench -", "1000000 lines", f"echo '{CALL % 8}'; yes"),
    "kernels": Case(
        OCCUPANCY + "--arch 9.0", "kernels than the limit of 250000", endless(DUMP % ("%.0f", 8))
    ),
    "kernels: builds": Case(
        OCCUPANCY + "--arch 9.0", "builds than the limit of 1000", endless(DUMP % ("", "%.0f"))
    ),
    "kernels: names": Case(
        OCCUPANCY + "--arch 9.0", "names are past the limit", endless(DUMP % ("%099999.0f", 8))
    ),
    "kernels: zeros": Case(OCCUPANCY + "/dev/zero", "64 MiB in a row"),
    "kernels: a pipe": Case(OCCUPANCY, "1000000 lines", "yes"),
    "plans: zeros": Case(f"plan {LAYER} --plans /dev/zero", "limit of 16777216 bytes"),
    "plans: a pipe": Case(f"plan {LAYER} --plans /dev/stdin", "limit of 16777216 bytes", "yes"),
    "plans: sparse": Case(f"tune {LAYER} --plans f", "limit of 16777216 bytes", size=2**40),
    "machine: zeros": Case("info --machine /dev/zero", "limit of 16777216 bytes"),
    "machine: sparse": Case("info --machine f", "limit of 16777216 bytes", size=2**40),
    "machine: CPUs": Case(
        "info --machine f", "limit of 4096", head=machine(f"{OBJECT % 'PU'}/>" * 4097)
    ),
    "machine: depth": Case(
        "info --machine f", "32 levels", head=machine(f"{OBJECT % 'Group'}>" * 100_000)
    ),
    "machine: infos": Case(
        "info --machine f", "32768 objects", head=machine('<info name="a" value="b"/>' * 32768)
    ),
    "machine: synthetic": Case("info --machine pu:4097", "limit of 4096"),
}


@pytest.fixture(scope="module")
def cap_memory(cli):
    """None under AddressSanitizer, which reserves terabytes."""
    if b"__asan_init" in cli.path.read_bytes():
        return None
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_past_a_limit(cli, cap_memory, tmp_path, case):
    with (tmp_path / "f").open("wb") as file:
        file.truncate(max(case.size, file.write(case.head)))
    with subprocess.Popen(case.pipe, shell=True, cwd=tmp_path, stdout=subprocess.PIPE) as source:
        options = {"stdin": source.stdout, "cwd": tmp_path, "preexec_fn": cap_memory}
        assert case.cause in cli.refusal(*case.arguments.split(), **options)
    (tmp_path / "f").unlink()
    assert not list(tmp_path.iterdir())


def test_the_cap_itself_is_a_limit(cli, cap_memory):
    if not cap_memory:
        pytest.skip("there is no cap")
    message = cli.refusal("check", "mb1024ic64ih56oc64kh3ph1", preexec_fn=cap_memory)
    assert "the limit here is 954 MiB" in message


@pytest.mark.parametrize("name", HUGE)
def test_a_problem_at_the_limit_is_planned(cli, cap_memory, name):
    assert cli.layer("plan", name, HUGE[name], preexec_fn=cap_memory)["algorithm"]
