"""Printing the Markdown tables of docs/performance.md."""

import heddle


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: object) -> None:
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")


def this_machine() -> str:
    return f"{heddle.Machine().name}, {heddle.get_num_threads()} threads"
