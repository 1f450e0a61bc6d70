"""Choosing plans by measurement, and loading saved ones."""

import contextlib
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from heddle import _core


class TuningProgress(NamedTuple):
    """The quickest candidate of one problem so far, beside the cost model's choice.

    The times are of one run, and 0 until they are known.
    """

    problem: str
    algorithm: str
    seconds: float
    model_algorithm: str
    model_seconds: float
    candidates: int
    elapsed_seconds: float
    finished: bool


_open_blocks: list[tuple[Any, ...]] = []  # the arguments of each; the last one is in force


def _print_result(result: TuningProgress) -> None:
    if result.finished:
        print(
            f"Tuned {result.problem}: {result.algorithm}, {result.seconds * 1e3:.3g} ms, "
            f"{result.model_seconds / result.seconds:.2f}x the cost model's choice",
            file=sys.stderr,
        )


@contextlib.contextmanager
def tuning(
    path: str | os.PathLike[str] | None = None,
    *,
    seconds: float = 1.0,
    candidates: int = 12,
    again: bool = False,
    progress: bool | Callable[[TuningProgress], object] = False,
) -> Iterator[list[TuningProgress]]:
    """Within the block, in all threads, each new problem is first measured for up to `seconds`.

    The winners serve until the process ends, and go into the plan file at `path`, which is created
    or loaded first. What that has already is measured only with `again`. `progress` is True for a
    line on stderr for each problem, or a function to call about ten times a second. The block gets
    a list that receives the results.
    """
    results: list[TuningProgress] = []
    show = progress if callable(progress) else _print_result if progress else None

    def report(*values: Any) -> None:
        state = TuningProgress(*values)
        if state.finished:
            results.append(state)
        if show:
            show(state)

    arguments = (
        None if path is None else Path(path).absolute(),
        seconds,
        candidates,
        again,
        report,
    )
    complaints = _core.start_tuning(*arguments)
    _open_blocks.append(arguments)
    try:
        for complaint in complaints:
            warnings.warn(complaint, RuntimeWarning, stacklevel=3)
        yield results
    finally:
        _open_blocks.remove(arguments)
        _core.stop_tuning()
        if _open_blocks:
            _core.start_tuning(*_open_blocks[-1])


def load_plans(path: str | os.PathLike[str]) -> None:
    """Uses a plan file's entries from now on. Each bad one gives a RuntimeWarning with its line."""
    for complaint in _core.load_plans(Path(path).absolute()):
        warnings.warn(complaint, RuntimeWarning, stacklevel=2)
