"""Runs clang-tidy once on each of Heddle's files in a CMake build folder.

Kernels are compiled once per instruction set. All are read with the AVX2 flags, and one with each
other set's, which is enough to see that set's header.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Entry = dict[str, str]

# Left alone, the analyzer spends three quarters of the whole run deep in a few functions' loops.
ANALYZER_LIMIT = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=25000"]


def select(entries: list[Entry]) -> list[Entry]:
    chosen: dict[str, Entry] = {}
    for entry in entries:
        isa = re.search(r"-DHD_SIMD_(\w+)", entry["command"])
        if "nanobind-static" not in entry["file"]:
            chosen.setdefault(isa[1] if isa and isa[1] != "AVX2" else entry["file"], entry)
    return list(chosen.values())


def tidy(entry: Entry) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "compile_commands.json").write_text(json.dumps([entry]))
        command = ["clang-tidy", "--quiet", "-p", folder, entry["file"]]
        command += [f"--extra-arg={argument}" for argument in ANALYZER_LIMIT]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    entries = select(json.loads(Path(sys.argv[1], "compile_commands.json").read_text()))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(tidy, entries))
    print(f"clang-tidy: {clean} of {len(entries)} files are clean")
    return clean != len(entries)


if __name__ == "__main__":
    sys.exit(main())
