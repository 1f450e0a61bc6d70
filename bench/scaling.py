"""The time and the peak memory of the command on a usual input, and on 10 and 100 times as much.

    python bench/scaling.py [COMMAND]

Each figure is the least of three whole calls, on one thread. `heddle info` shows what is constant.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).parents[1]
COMMAND = Path(sys.argv[1] if sys.argv[1:] else ROOT / "build/release/heddle").resolve()
LOGS = ROOT / "tests/cli/logs"
CONV = "run conv --input x.npy --weight w.npy --padding 1 --output /dev/null"


def save_zeros(path: str, *shape: int, fortran_order: bool = False) -> None:
    header = f"{{'descr': '<f4', 'fortran_order': {fortran_order}, 'shape': {shape}}}\n"
    with Path(path).open("wb") as file:
        file.write(b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode())
        file.truncate(file.tell() + 4 * shape[0] * shape[1] * shape[2] * shape[3])


def write(texts: list[str]) -> None:
    with Path("input").open("w") as file:
        file.writelines(texts)


def batch(times: int) -> str:
    save_zeros("x.npy", 4 * times, 64, 56, 56)
    return CONV


def image(times: int, fortran_order: bool = False) -> str:
    save_zeros("x.npy", 1, 64, 112 * times, 112, fortran_order=fortran_order)
    return CONV


def call_log(times: int) -> str:
    write([(LOGS / "onednn3.txt").read_text()] * 400 * times)
    return "bench input --seconds 0"


def build_log(times: int) -> str:
    text = (LOGS / "nvcc.txt").read_text()
    write([text.replace("Li32E", f"Li{i}E") for i in range(100 * times)])
    return "occupancy input --threads 256"


def layers(times: int) -> str:
    write([f"mb{1 + i // 100}ic64ih{8 + i % 100}oc64kh3ph1\n" for i in range(20 * times)])
    return "plan input"


def plans(times: int) -> str:
    Path("one").unlink(missing_ok=True)
    run("tune mb1ic64ih14oc64kh3ph1 --plans one --seconds 0.01")
    header, entry = Path("one").read_text().splitlines()
    machine, options, problem, _, measured = entry.split("|")
    entries = [
        f"{machine}|{options}|{problem.replace('batch=1', f'batch={1 + i}')}| direct-general "
        f"|{measured}\n"
        for i in range(100 * times)
    ]
    write([header + "\n", *entries])
    return "plan mb1ic64ih14oc64kh3ph1 --plans input"


CASES: dict[str, Callable[[int], str]] = {
    "A batch of 4 x 64 x 56 x 56": batch,
    "An image of 64 x 112 x 112": image,
    "The same in Fortran order": lambda times: image(times, fortran_order=True),
    "A log of 10,000 calls": call_log,
    "A build log of 200 kernels": build_log,
    "A file of 20 layers": layers,
    "A file of 100 plans": plans,
}


def run(arguments: str) -> tuple[float, float]:
    """Seconds and MiB. GNU time is a small parent, whose memory the command's peak cannot take."""
    start = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "--format=%M", COMMAND, *arguments.split()],
        env={**os.environ, "OMP_NUM_THREADS": "1"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        check=True,
    )
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def figures(arguments: str) -> str:
    seconds, mib = min(run(arguments) for _ in range(3))
    return f"{1000 * seconds:,.0f} ms, {mib:.0f} MiB"


def main() -> None:
    print("| Input | As it is | 10 times | 100 times |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        save_zeros("w.npy", 64, 64, 3, 3)
        for name, prepare in CASES.items():
            cells = [figures(prepare(times)) for times in (1, 10, 100)]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print(f"\n`heddle info` alone takes {figures('info')}.")


if __name__ == "__main__":
    main()
