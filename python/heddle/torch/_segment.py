"""The call that takes the place of a run in a graph. It keeps the packed weights in step with the
model's, and makes the run's calls one by one where there can be no sequence."""

import weakref
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, fx

from heddle.torch._calls import route_calls
from heddle.torch._kept import Keeper, Kept, vouching
from heddle.torch._layouts import in_order
from heddle.torch._nodes import (
    as_function,
    operands_of,
    replace_by_call,
    results_of,
    subgraph,
    with_ancestors,
)
from heddle.torch._outline import describe, nodes_in
from heddle.torch._readers.terms import Derived
from heddle.torch._reasons import DeclinedError, reason_for, require
from heddle.torch._runs import Run, Terms
from heddle.torch._sequence import Array, BuiltSequence, arrays_of, plan_key, sequence_for
from heddle.torch._settings import Settings
from heddle.torch._sizes import is_fixed_by_sizes, is_size, symbols_of


def _maker(
    leaves: Sequence[Derived | fx.Node], operands: list[fx.Node], module: fx.GraphModule
) -> Callable[..., list[Tensor]]:
    """From weights and sizes to the tensors of these leaves."""
    wanted = [nodes_in(leaf) for leaf in leaves]
    computed = [
        x for x in with_ancestors(x for each in wanted for x in each) if x.op != "placeholder"
    ]
    arguments_from = as_function(subgraph(operands, computed, wanted), module)
    functions = [x.function if isinstance(x, Derived) else Tensor.detach for x in leaves]

    def make(*operands: Any) -> list[Tensor]:
        both = zip(functions, arguments_from(*operands), strict=True)
        return [function(*arguments) for function, arguments in both]

    return make


class Segment(Keeper[BuiltSequence]):
    """It is called with the sequence's inputs, then the weights, then the sizes, and then whatever
    else the calls take when they run one by one."""

    def __init__(self, run: Run, terms: Terms, module: fx.GraphModule, settings: Settings) -> None:
        """It takes the run's place in the graph."""
        super().__init__(settings)
        self.__name__ = "sequence"
        self.last: Kept[BuiltSequence] | str = ""
        """What the last call ran on, or why it made the calls one by one."""

        terms = {node: terms[node] for node in run if node in terms}
        results = results_of(run) or [*terms][-1:]
        self.outline, leaves, self.steps = describe(terms, results)

        taken, symbols = operands_of(run), symbols_of(module.graph)
        fixed = with_ancestors([*filter(is_fixed_by_sizes, taken), *symbols.values()])
        given = [node for node in fixed if node.op == "placeholder"]
        weights, sizes = [x for x in given if not is_size(x)], [*filter(is_size, given)]
        operands = list(dict.fromkeys([*leaves.inputs, *weights, *sizes, *taken]))
        operands = [x for x in operands if x.op == "placeholder" or not is_fixed_by_sizes(x)]
        first = len(leaves.inputs)
        self._weights = slice(first, first + len(weights))
        self._sizes = slice(self._weights.stop, self._weights.stop + len(sizes))

        self._symbols = {name: sizes.index(node) for name, node in symbols.items()}
        self._known = leaves.known
        needed = {name for each in leaves.known for name in each.formulas.symbols}
        require(needed <= symbols.keys(), "its sizes do not follow from the input's")
        self._constants = _maker(leaves.constants, weights, module)
        self._sized = _maker(leaves.sized, [*weights, *sizes], module)

        computed = [node for node in fixed if node.op != "placeholder"]
        one_by_one = subgraph(operands, [*computed, *run], results)
        route_calls(one_by_one, settings)
        self._one_by_one = as_function(one_by_one, module)
        replace_by_call(run, self, operands, results)

    def make(self, weights: Sequence[Tensor]) -> BuiltSequence:
        constants = arrays_of(self._constants(*weights), weights)
        return sequence_for(self.outline, constants, self.settings)

    def release(self, kept: Kept[BuiltSequence]) -> None:
        if self.last is kept:
            self.last = ""
        kept.made.release()

    def _further_inputs(self, weights: Sequence[Tensor], sizes: Sequence[int]) -> list[Array]:
        symbols = {name: sizes[place] for name, place in self._symbols.items()}
        known = [
            torch.tensor(x.formulas(symbols), dtype=x.dtype, device="cpu") for x in self._known
        ]
        return arrays_of([*self._sized(*weights, *sizes), *known], weights)

    def __call__(self, *operands: Any) -> Sequence[Tensor]:
        weights, sizes = operands[self._weights], operands[self._sizes]
        try:
            kept = self.kept_for(weights)
            further = partial(self._further_inputs, weights, sizes)
            inputs, case = operands[: self.outline.inputs], (kept.number, sizes)
            results = kept.made.run(kept.made.plan_for(inputs, case, further), inputs)
        except (DeclinedError, ValueError) as error:
            self.last = reason_for(error)
        else:
            self.last = kept
            if vouching.snapshot:
                vouching.repeat = Repeat(self, weakref.ref(kept), case), inputs, results
            return results
        both = zip(self._one_by_one(*operands), self.outline.outputs, strict=True)
        return [y if output.order is None else in_order(y, output.order) for y, output in both]


class Repeat(NamedTuple):
    """A segment's run once more, without its weights and sizes being passed again."""

    segment: Segment
    kept: weakref.ref[Kept[BuiltSequence]]
    case: Hashable

    def __call__(self, inputs: Sequence[Tensor], snapshot: int) -> list[Tensor] | None:
        """For a model whose snapshot of that number holds, and whose sizes all follow from these
        inputs. None unless there is a plan for them, with the sizes of that run."""
        kept = self.kept()
        if not (kept and self.segment.is_vouched_for(kept, snapshot)):
            return None
        if not (planned := kept.made.plans.get(plan_key(inputs, self.case))):
            return None
        kept.calls += 1
        self.segment.last = kept
        return kept.made.run(planned, inputs)
