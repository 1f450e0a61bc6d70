"""Counts how many of the cost model's choices `heddle tune` replaces, and what that gains.

python bench/tuning.py [--command PATH] [--seconds S] [NETWORK ...]
"""

import argparse
import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tables import print_header, print_row, this_machine


def gains_of(network: str, command: str, seconds: str) -> list[float]:
    """Each layer's time with the model's choice over that with the winner; 1 where they are one."""
    with TemporaryDirectory() as folder:
        flags = "--seconds", seconds, "--plans", f"{folder}/plans.txt", "--json"
        report = json.loads(subprocess.check_output([command, "tune", network, *flags]))
    return [layer["model_seconds"] / layer["seconds"] for layer in report["layers"]]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("networks", nargs="*", default=["resnet50"])
    parser.add_argument("--command", default=Path(__file__).parents[1] / "build/release/heddle")
    parser.add_argument("--seconds", default="0.2", help="for each layer")
    options = parser.parse_args()

    print_header("Machine", "Network", "Choices that were replaced", "Their gains")
    for network in options.networks:
        gains = gains_of(network, options.command, options.seconds)
        won = [gain for gain in gains if gain > 1]
        span = f"{min(won):.2f} to {max(won):.2f}" if won else ""
        print_row(this_machine(), network, f"{len(won)} of {len(gains)}", span)


if __name__ == "__main__":
    main()
