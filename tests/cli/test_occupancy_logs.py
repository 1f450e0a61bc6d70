"""heddle occupancy on build logs. logs/kernels.cu tells how the recorded ones were made."""

import re
import shutil
import subprocess
from itertools import chain
from pathlib import Path
from xml.etree import ElementTree

import pytest

LOGS = Path(__file__).parent / "logs"
NVCC, CUOBJDUMP, NVLINK = ((LOGS / f"{n}.txt").read_text() for n in ("nvcc", "cuobjdump", "nvlink"))
COMMAND = ("occupancy", "--threads", 256)
TRANSPOSE = "void demo::transpose<float, 32>(float*, float const*)"
SPILLS, CALLS = "spills(float*, int)", "calls(float*, int)"


def entry(name="k", arch="sm_90", spills=0, used="32 registers"):
    return (
        f"ptxas info    : Compiling entry function '{name}' for '{arch}'\n"
        f"ptxas info    : Function properties for {name}\n"
        f"    {spills} bytes stack frame, {spills} bytes spill stores, {spills} bytes spill loads\n"
        f"ptxas info    : Used {used}\n"
    )


def prefixed(prefix, log):
    return [prefix + line for line in log.splitlines(keepends=True)]


def shuffled(a, b):
    return "".join(chain.from_iterable(zip(a, b, strict=True)))


@pytest.fixture
def read(cli):
    """(GPU, name, registers, static shared bytes, bytes of spill stores) for each row."""

    def rows(log, *flags):
        return [
            (
                row["gpu"],
                row["function"]["name"],
                row["kernel"]["registers"],
                row["kernel"]["static_shared_bytes"],
                row["function"]["spill_store_bytes"],
            )
            for row in cli.json(*COMMAND, *flags, input=log)["results"]
        ]

    return rows


def test_a_row_per_kernel_and_architecture(read):
    assert read(NVCC) == [
        row
        for gpu, spilled in [("sm_80", 880), ("sm_90a", 960)]
        for row in [
            (gpu, TRANSPOSE, 14, 4224, 0),
            (gpu, SPILLS, 32, 0, spilled),
            (gpu, CALLS, 40, 0, 0),
            (gpu, "f", 8, 0, 0),
        ]
    ]


def test_the_table_flags_spills_and_gives_advice(cli):
    table = cli(*COMMAND, LOGS / "nvcc.txt").stdout
    assert re.search(r"^sm_80 +256 +32 +0 +SPILLS 880 +8 +100.0% .* spills\(", table, re.M)
    assert re.search(r"^sm_80 .* 75.0% +registers +32 registers: 100% +calls\(", table, re.M)


def test_cuobjdump_agrees_but_cannot_tell_spills_from_other_stack(read):
    assert read(CUOBJDUMP) == [
        (*row[:4], None if row[1] in (SPILLS, CALLS) else 0) for row in read(NVCC)
    ]
    assert read(NVCC + CUOBJDUMP + NVCC) == read(CUOBJDUMP + NVCC) == read(NVCC)


def test_the_linker_has_the_last_word(read):
    assert read(NVLINK) == [
        ("sm_90", TRANSPOSE, 14, 4224, 0),
        ("sm_90", SPILLS, 32, 0, 960),
        ("sm_90", CALLS, 60, 0, 0),
        ("sm_90", "f", 8, 0, 0),
    ]
    linked = (
        "nvlink info    : Function properties for 'k': (target: sm_120)\n"
        "nvlink info    : used 12 registers, 0 stack, 2000 bytes smem (target: sm_120)"
    )
    assert read(linked) == [("sm_120", "k", 12, 2000, 0)]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_the_installed_compiler(read, tmp_path):
    command = ["nvcc", "--resource-usage", "-arch=sm_80", "-cubin", LOGS / "kernels.cu"]
    log = subprocess.check_output(command, cwd=tmp_path, stderr=subprocess.STDOUT, text=True)
    rows = {name: (shared, spilled > 0) for _, name, _, shared, spilled in read(log)}
    assert rows == {TRANSPOSE: (4224, False), SPILLS: (0, True), CALLS: (0, False), "f": (0, False)}


NOISE = "\n[ 40%] Function main: Used 9 registers, 100%\ngcc: warning: \udcff\n"
SAVED_AS = {
    "crlf": lambda log: log.replace("\n", "\r\n"),
    "cr": lambda log: log.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "colours": lambda log: re.sub(r"\w+", "\x1b[01;32m\x1b[K\\g<0>\x1b(B\x1b[m", log),
    "timestamps": lambda log: "".join(prefixed("2026-01-02T03:04:05.678Z #12 3.4 ", log)),
    "msbuild": lambda log: "".join(prefixed("12>", log.replace("ptxas info  ", "ptxas : info"))),
    "tabs": lambda log: log.replace(" ", "\t"),
    "no-break spaces": lambda log: log.replace(" ", "\u00a0"),
    "other tools": lambda log: log.replace("\n", NOISE),
    "a huge line": lambda log: "#" * 3_000_000 + "\n" + log,
}


@pytest.mark.parametrize("log", [NVCC, CUOBJDUMP, NVLINK], ids=["nvcc", "cuobjdump", "nvlink"])
class TestAsPeopleSaveIt:
    @pytest.mark.parametrize("form", SAVED_AS)
    def test_forms(self, read, tmp_path, log, form):
        (tmp_path / "log").write_bytes(SAVED_AS[form](log).encode(errors="surrogateescape"))
        assert read("", tmp_path / "log") == read(log)

    @pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
    def test_encodings(self, read, tmp_path, log, encoding):
        (tmp_path / "log").write_text("\ufeff" + log, encoding=encoding, newline="\r\n")
        assert read("", tmp_path / "log") == read(log)


def test_old_and_filtered_logs(read):
    old = entry(arch="sm_20", used="47 registers, 60+0 bytes lmem, 28+16 bytes smem")
    assert read(old) == [("sm_20", "k", 47, 44, 0)]
    only_ptxas = "".join(line for line in NVCC.splitlines(True) if "ptxas" in line)
    assert read(only_ptxas) == [(*row[:4], None) for row in read(NVCC)]


def test_barriers_and_large_static_memory_count(cli):
    log = entry("a", used="8 registers, used 16 barriers")
    log += entry("b", "sm_90a", used="8 registers, 65536 bytes smem")
    results = cli.json(*COMMAND, "--arch", "H100", input=log)["results"]
    assert [row["occupancy"]["blocks_per_sm"] for row in results] == [4, 3]


def test_kernels_that_only_share_a_name_keep_their_rows(read):
    assert [row[2] for row in read(entry() + entry(used="64 registers") + entry())] == [32, 64]


def test_parallel_jobs_are_told_apart_or_refused(cli, read):
    a, b = entry("a"), entry("b", spills=8, used="64 registers")
    assert read(shuffled(prefixed("1>", a), prefixed("2>", b))) == read(a + b)
    message = cli.refusal(*COMMAND, input=shuffled(prefixed("", a), prefixed("", b)))
    assert "input:1: no register count follows for the kernel a" in message
    assert "make -O" in message


def test_each_gpu_gets_the_code_that_it_would_load(read):
    log = entry("a", "sm_80") + entry("a", "sm_86", used="64 registers") + entry("b", "sm_80")
    assert [row[:3] for row in read(log + entry("c", "sm_130"), "--arch", "A100,L4")] == [
        ("A100", "a", 32),
        ("L4", "a", 64),
        ("A100", "b", 32),
        ("L4", "b", 32),
    ]


def test_a_bare_cubin_needs_an_architecture(cli, read):
    log = " Function k:\n  REG:14 STACK:0 SHARED:1424 LOCAL:0 CONSTANT[0]:536 TEXTURE:0\n"
    log += " Function callee:\n  REG:0 STACK:0 SHARED:0 LOCAL:0 TEXTURE:0\n"
    assert read(log, "--arch", "9.0") == [("sm_90", "k", 14, 400, 0)]
    assert "give one --arch" in cli.refusal(*COMMAND, input=CUOBJDUMP + log)


def test_gates(cli):
    def failures(log, *flags, status=1):
        report = cli.json(*COMMAND, *flags, input=log, status=status)
        assert report["passed"] == (status == 0)
        return report["failures"]

    assert failures(NVCC, "--min-occupancy", "75%", status=0) == []
    assert failures(NVCC, "--no-spills", "--kernel", "demo::", status=0) == []
    assert failures(NVCC, "--min-occupancy", "80%", "--no-spills", "--arch", "A100") == [
        f"{SPILLS} on A100: spills 880 bytes",
        f"{CALLS} on A100: occupancy is 75%, below 80%",
    ]
    assert "may spill" in failures(CUOBJDUMP, "--no-spills")[0]

    callee = "".join(entry("_Z6calleev", spills=8).splitlines(True)[1:3])
    assert failures(entry() + callee, "--no-spills") == ["callee(): spills 8 bytes"]
    assert (
        "SPILLS 8 in the device function callee()" in cli(*COMMAND, input=callee + entry()).stdout
    )


def test_a_gate_asks_for_a_block_size(cli):
    """With 40 KiB of shared memory, blocks of 1,024 fill an SM, and blocks of 128 reach 31%."""
    gate = "occupancy", "--min-occupancy", "75%", "--shared", "40K", "--arch", "9.0"
    assert "--threads N" in cli.refusal(*gate, input=entry())
    assert "--threads N" in cli.refusal(*gate, "--registers", 32)
    for size in "--threads", "--max-threads":
        assert "below 75%" in cli(*gate, size, 128, input=entry(), status=1).stderr
        assert cli.json(*gate, size, 1024, input=entry())["passed"]
    assert cli.json("occupancy", "--no-spills", input=entry())["passed"]


def test_names_stay_text(cli, tmp_path):
    name = '</text><script>&"%s\x07'
    table = cli(*COMMAND, "--svg", tmp_path / "a.svg", input=entry(name)).stdout
    shown = name.replace("\x07", "\\x07")
    assert shown in table
    assert f"sm_90: {shown}" in ElementTree.parse(tmp_path / "a.svg").getroot().itertext()
    assert cli.json(*COMMAND, input=entry(name))["results"][0]["function"]["name"] == name


BAD_LOGS = {
    "empty": ("", [], "nvcc --resource-usage"),
    "no kernel": ("make: Nothing to be done\n", [], "cuobjdump -res-usage"),
    "no end": (entry().rpartition("ptxas")[0], [], "input:1: no register count follows"),
    "no start": ("".join(entry().splitlines(True)[1:]), [], "input:3: this register count"),
    "wrapped name": (entry("a\nb"), [], "input:1: the line is cut short or wrapped"),
    "wrapped figures": (
        entry(used="8 registers, 4224 bytes\nsmem"),
        [],
        "input:4: the line is cut",
    ),
    "huge figure": (entry(used="9" * 30 + " registers"), [], "input:4: a figure"),
    "negative figure": (entry(used="-8 registers"), [], "input:4: a figure"),
    "absurd figure": (entry(used="5000 registers"), [], "k: registers is 5000"),
    "unknown target": (entry(arch="sm_130"), [], "code for sm_130"),
    "other chip": (entry(arch="sm_100a"), ["--arch", "10.3"], "no code that runs on sm_103"),
    "no match": (entry(), ["--kernel", "gemm"], "has 'gemm' in its name"),
    "missing file": ("", ["missing.log"], "cannot read missing.log"),
    "folder": ("", ["."], "cannot read ."),
    "too much to draw": ("".join(map(entry, range(65))), ["--svg", "a.svg"], "at most 64"),
}


@pytest.mark.parametrize("case", BAD_LOGS)
def test_bad_logs(cli, tmp_path, case):
    log, flags, words = BAD_LOGS[case]
    assert words in cli.refusal(*COMMAND, *flags, input=log, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_memory_does_not_grow_with_the_log(cli):
    def peak_kib(pid):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])

    megabyte = (NVCC * (2**20 // len(NVCC) + 1)).encode()
    with subprocess.Popen(
        [cli.path, "occupancy"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={"ASAN_OPTIONS": "quarantine_size_mb=0:thread_local_quarantine_size_kb=0"},
    ) as process:
        peaks = []
        for _ in range(100):
            process.stdin.write(megabyte)
            peaks.append(peak_kib(process.pid))
        table, _ = process.communicate()
    assert len(table.splitlines()) == 1 + 8
    assert peaks[-1] - peaks[0] < 2048
