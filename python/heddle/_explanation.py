"""Why a plan is as it is."""

from collections.abc import Iterable
from typing import Any, NamedTuple


class Fact(NamedTuple):
    """One number of a plan. The set of facts follows the algorithms, and may change with them."""

    section: str
    name: str
    value: int
    note: str


class Rival(NamedTuple):
    """An algorithm that the planner considered: why it `declined`, or else its costs."""

    algorithm: str
    chosen: bool
    declined: str | None
    cycles: float | None
    workspace_bytes: int | None


class Explanation(str):
    """The text of an explanation, which also holds it as data."""

    algorithm: str
    workspace_bytes: int
    facts: tuple[Fact, ...]
    rivals: tuple[Rival, ...]

    __repr__ = str.__str__  # so that a prompt shows it as lines


def explanation(text: str, facts: Iterable[Any], rivals: Iterable[Any]) -> Explanation:
    result = Explanation(text)
    result.facts = tuple(map(Fact._make, facts))
    result.rivals = tuple(map(Rival._make, rivals))
    chosen = next(rival for rival in result.rivals if rival.chosen)
    result.algorithm = chosen.algorithm
    result.workspace_bytes = chosen.workspace_bytes or 0
    return result
