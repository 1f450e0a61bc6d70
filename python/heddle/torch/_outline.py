"""From a run's terms to the description of its sequence."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import fx

from heddle.torch._layouts import order_of, strides_show
from heddle.torch._nodes import step_of, value_of
from heddle.torch._readers.terms import Derived, Known, Op, Term, checked_dtype, dtype_of, ops_in
from heddle.torch._runs import Terms
from heddle.torch._sizes import is_constant, is_fixed_by_sizes
from heddle.torch._steps import Step

NO_VALUE = -1


class Node(NamedTuple):
    kind: str
    operands: list[int]
    settings: dict[str, Any]
    layer: str
    operation: str
    """The model's call that it is made for."""


class Output(NamedTuple):
    value: int
    order: tuple[int, ...] | None
    """Of its axes in eager PyTorch, if anything could tell."""
    dtype: torch.dtype


class Outline(NamedTuple):
    """All that makes a sequence, but for its tensors. Values are numbered in this order."""

    inputs: int
    sized: int
    """Further inputs, which are the same in each call of a size."""
    known: int
    constants: int
    nodes: list[Node]
    outputs: list[Output]

    @property
    def first_constant(self) -> int:
        return self.inputs + self.sized + self.known

    @property
    def first_result(self) -> int:
        return self.first_constant + self.constants


class Leaves(NamedTuple):
    """What a run takes, in the order of the outline."""

    inputs: list[fx.Node]
    sized: list[Derived | fx.Node]
    known: list[Known]
    constants: list[Derived | fx.Node]

    def list_for(self, leaf: Derived | Known | fx.Node) -> list[Any]:
        if isinstance(leaf, Known):
            return self.known
        if all(map(is_constant, nodes_in(leaf))):
            return self.constants
        return self.sized if all(map(is_fixed_by_sizes, nodes_in(leaf))) else self.inputs


def nodes_in(leaf: Derived | fx.Node) -> Sequence[fx.Node]:
    return leaf.arguments if isinstance(leaf, Derived) else (leaf,)


def describe(
    terms: Terms, results: Sequence[fx.Node]
) -> tuple[Outline, Leaves, dict[Step, list[int]]]:
    """Gives the values that each step makes too."""

    def resolved(term: Term) -> Term:
        return resolved(terms[term]) if isinstance(term, fx.Node) and term in terms else term

    seen: set[Op] = set()
    steps = {op: step_of(node) for node, term in terms.items() for op in ops_in([term], seen)}
    used = (x for op in steps for x in op.operands if x is not None)
    leaves = Leaves([], [], [], [])
    for term in dict.fromkeys(map(resolved, (*used, *results))):
        if not isinstance(term, Op):
            leaves.list_for(term).append(term)
    # The library's types may differ from eager's: a number is float32 there, and autocast unknown.
    dtypes: dict[Term, str] = {leaf: dtype_of(leaf) for part in leaves for leaf in part}
    for op in steps:
        dtypes[op] = checked_dtype(op, lambda x: dtypes[resolved(x)])
    stored = {node: resolved(node) for node in results}
    for node, term in stored.items():
        if dtypes[term] != dtype_of(node):
            stored[node] = cast = Op("cast", term, dtype=dtype_of(node))
            steps[cast] = step_of(node)
    values = {
        term: value for value, term in enumerate(x for part in (*leaves, steps) for x in part)
    }

    nodes, made = [], {step_of(node): list[int]() for node in terms}
    for op, step in steps.items():
        operands = [NO_VALUE if x is None else values[resolved(x)] for x in op.operands]
        nodes.append(Node(op.kind, operands, op.settings, step.layer, step.operation))
        made[step].append(values[op])
    outputs = [
        Output(values[stored[node]], order_of(y) if strides_show(node) else None, y.dtype)
        for node, y in zip(results, map(value_of, results), strict=True)
    ]
    inputs, sized, known, constants = map(len, leaves)
    return Outline(inputs, sized, known, constants, nodes, outputs), leaves, made
