"""heddle occupancy on a kernel that the flags describe."""

import re
import subprocess
from xml.etree import ElementTree

import pytest

KERNEL = ("occupancy", "--threads", 256, "--registers", 72)
SVG = {"": "http://www.w3.org/2000/svg"}


def test_a_few_lines_with_advice(cli):
    assert cli(*KERNEL, "--arch", "sm_90").stdout.splitlines() == [
        "sm_90: 256 threads, 72 registers",
        "Occupancy is 37.5%: 3 blocks and 24 of 64 warps per SM, limited by registers.",
        "Blocks that each limit allows: warps 8, registers 3, shared memory 228, blocks 32, "
        "barriers 64.",
        "With 64 registers, it would reach 50% (4 blocks).",
        "With 896 threads, the best block size, it would reach 43.8% (1 block).",
        "For 37.5%, it can have up to 80 registers and 76800 dynamic shared bytes.",
    ]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--shared 64K", "counts on opting in to more than 48 KiB"),
        ("--shared 64K --no-opt-in", "without opting in (65536, at most 49152).\nWith opting in,"),
        ("--static-shared 64K", "cannot launch: too many bytes of static shared memory"),
        ("--shared 20K --carveout 10", "With a carve-out of 15%, it would reach 37.5%"),
        ("--threads 32 --barriers 16", "With 12 barriers,"),
        ("--threads 100", "leaves 28 lanes of its last warp idle"),
        ("--threads 1024", "cannot launch: too many registers per block (73728, at most 65536)"),
        ("--max-threads 256", "With 224 threads, the best block size"),
        ("--shared-per-thread 1K", "With 908 shared bytes per thread,"),
        ("--target 100%", "For 100%, it can have up to 32 registers."),
        ("--grid 594", "2 waves of 396 blocks, and the last is 50% idle"),
        ("--grid 100", "Too few blocks are the real limit"),
    ],
)
def test_what_it_points_out(cli, flags, words):
    assert words in cli(*KERNEL, "--arch", "H100", *flags.split()).stdout


def test_json(cli):
    [result] = cli.json(*KERNEL, "--arch", "8.0", "--sms", 10, "--grid", 45)["results"]
    assert result["occupancy"] == {
        "blocks_per_sm": 3,
        "warps_per_sm": 24,
        "fraction": 0.375,
        "limits": {
            "warps": 8,
            "registers": 3,
            "shared_memory": 164,
            "blocks": 32,
            "barriers": None,
        },
        "limited_by": ["registers"],
        "allocated_registers": 18432,
        "allocated_shared_bytes": 1024,
        "carveout_bytes": 167936,
        "needs_opt_in": False,
        "reason": None,
    }
    assert result["gain_block"]["kernel"] == {**result["kernel"], "registers": 64}
    assert result["best_block_size"]["better"]
    assert result["target"] == {"fraction": 0.375, "max_registers": 80, "max_shared_bytes": 54912}
    assert (result["grid"]["waves"], result["grid"]["last_wave_idle"]) == (2, 0.5)


def test_several_architectures_give_a_table(cli):
    heading, *rows = cli(*KERNEL, "--arch", "T4,8.6", "--arch", "sm_90a").stdout.splitlines()
    column = heading.split().index("occupancy")
    assert [(row.split()[0], row.split()[column]) for row in rows] == [
        ("T4", "75.0%"),
        ("sm_86", "50.0%"),
        ("sm_90a", "37.5%"),
    ]


def test_without_threads_it_takes_the_best_size(cli):
    [result] = cli.json("occupancy", "--arch", "8.6", "--registers", 32)["results"]
    assert (result["kernel"]["threads"], result["occupancy"]["fraction"]) == (768, 1)


def test_a_chip_that_the_table_lacks(cli):
    limits = ("--limit", "registers_per_sm=131072", "--arch", "9.0")
    assert cli.json(*KERNEL, *limits)["results"][0]["occupancy"]["blocks_per_sm"] == 7
    assert cli.json("occupancy", "--list", *limits)["gpus"][0]["registers_per_sm"] == 131072
    assert re.search(r"registers_per_sm +131072", cli("occupancy", "--list", *limits).stdout)


def test_list(cli):
    text = cli("occupancy", "--list").stdout
    assert re.search(r"^2\.0 +48 +8 +32768 +32768 +63 +48 KiB +48 KiB$", text, re.M)
    assert re.search(r"^H100 +9\.0 +132$", text, re.M)
    assert cli.json("occupancy", "--list")["capabilities"][-1]["name"] == "sm_121"


@pytest.mark.parametrize(
    ("least", "status"), [("37.5%", 0), ("0.375", 0), ("38", 1), ("0.38", 1), ("1%", 0), ("1", 1)]
)
def test_min_occupancy(cli, least, status):
    done = cli(*KERNEL, "--arch", "9.0", "--min-occupancy", least, status=status)
    assert ("on sm_90: occupancy is 37.5%, below" in done.stderr) == bool(status)


def test_svg_marks_the_kernel_on_three_curves(cli, tmp_path):
    cli(*KERNEL, "--arch", "9.0", "--shared", "20K", "--svg", tmp_path / "a.svg")
    panels = ElementTree.parse(tmp_path / "a.svg").findall("g/g", SVG)
    assert [p.findtext("text[@class='mark']", None, SVG) for p in panels] == ["256", "72", "20"]
    for panel in panels:
        mark = panel.find("circle", SVG).attrib
        path = panel.find("path[@class='curve']", SVG).get("d")
        steps = re.findall(r"[ V]([\d.]+)H([\d.]+)", path)
        assert next(y for y, end in steps if float(end) >= float(mark["cx"])) == mark["cy"]
        assert len(steps) >= 3


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--arch sm_95", "11.0, 12.0, 12.1"),
        ("--arch 9.0,", '"" is unknown'),
        ("", "name a GPU"),
        ("--arch 9.0 --threads 0", "from 1 to 16384"),
        ("--arch 9.0 --registers -4", "from 1 to 1024"),
        ("--arch 9.0 --shared 1T", "from 0 to 268435456"),
        ("--arch 9.0 --grid 10", "give --sms"),
        ("--arch 9.0 --min-occupancy nan", "at most 100%"),
        ("--arch 9.0 --target 101", "at most 100%"),
        ("--arch 9.0 --limit warps=3", "warps_per_sm"),
        ("--arch 9.0 --limit partitions=0", "from 1 to 64"),
        ("--arch 9.0 --limit partitions", "NAME=N"),
        ("--arch 9.0 --no-spills", "needs a log"),
        ("--arch 9.0 build.log", "not both"),
        ("--arch 9.0 --svg missing/a.svg", "cannot write missing/a.svg"),
    ],
)
def test_bad_calls(cli, tmp_path, flags, words):
    assert words in cli.refusal(*KERNEL, *flags.split(), cwd=tmp_path, stdin=subprocess.DEVNULL)


def test_without_a_visible_device(cli):
    assert "CUDA driver" in cli.refusal(*KERNEL, "--device", 0, env={"CUDA_VISIBLE_DEVICES": ""})
