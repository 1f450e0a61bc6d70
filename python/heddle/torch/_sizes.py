"""The sizes in a graph for inputs of varying size."""

import functools
import operator
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from typing import Any

import torch
from sympy import preorder_traversal
from torch import Tensor, fx
from torch.fx.experimental.symbolic_shapes import SYMPY_INTERP
from torch.utils._sympy.printers import PythonPrinter

from heddle.torch._nodes import drop_unused, replace_uses, value_of
from heddle.torch._reasons import Reason, require

# In terms and operators. Each strided layer with TensorFlow's "same" padding triples a formula, and
# with five of them, Dynamo takes five minutes.
_LONGEST_FORMULA = 64
_TANGLED = Reason(
    "its layers' sizes depend on the input's in too tangled a way", "Keep to one input size."
)


def is_size(node: fx.Node) -> bool:
    return isinstance(value_of(node), torch.SymInt)


def is_constant(node: fx.Node) -> bool:
    """Whether the model's own tensors decide it, as they do a frozen batch norm's scale."""
    return bool(node.meta.get("is_weight"))


def is_fixed_by_sizes(node: fx.Node) -> bool:
    """Whether those and the sizes of the inputs decide it, as they do a window's mask."""
    return is_constant(node) or "is_sized" in node.meta


def mark_what_sizes_fix(graph: fx.Graph) -> None:
    for node in graph.nodes:
        if node.op not in ("placeholder", "output"):
            node.meta["is_weight"] = all(map(is_constant, node.all_input_nodes))
        is_fixed = all(map(is_fixed_by_sizes, node.all_input_nodes)) and node.op != "output"
        if is_size(node) if node.op == "placeholder" else is_fixed:
            node.meta["is_sized"] = True


def symbols_of(graph: fx.Graph) -> dict[str, fx.Node]:
    """The inputs from which all sizes that vary are computed, by their names in formulas."""
    formulas = {x: value_of(x).node.expr for x in graph.find_nodes(op="placeholder") if is_size(x)}
    return {str(formula): node for node, formula in formulas.items() if formula.is_Symbol}


def formula_of(size: Any) -> Any:
    """Of an integer, a fake's size or a node: an integer, unless it varies. Arithmetic on a formula
    adds no guard."""
    size = value_of(size) if isinstance(size, fx.Node) else size
    formula = size.node.expr if isinstance(size, torch.SymInt) else size
    return formula if getattr(formula, "free_symbols", None) else operator.index(formula)


class Formulas:
    """Numbers and formulas, to be evaluated for the symbols' values."""

    def __init__(self, items: Iterable[Any]) -> None:
        self._items = list(items)
        self.symbols = {str(s) for x in self._items for s in getattr(x, "free_symbols", ())}

    @functools.cached_property
    def _code(self) -> Any:
        return compile(f"[{', '.join(map(PythonPrinter().doprint, self._items))}]", "sizes", "eval")

    def __call__(self, symbols: dict[str, int]) -> list[Any]:
        if not self.symbols:
            return self._items
        return [*map(int, eval(self._code, {**SYMPY_INTERP, **symbols}))]


def _as_function(formula: Any, symbols: list[Any]) -> Any:
    """In the words of Dynamo's own guards."""
    source = f"lambda {', '.join(map(str, symbols))}: int({PythonPrinter().doprint(formula)})"
    function = eval(source, {**SYMPY_INTERP, "__name__": __name__})
    function.__name__ = "size"
    return function


def _led_to_a_size(node: fx.Node) -> bool:
    """As the quotient in ceil(height / 2) does."""
    value = value_of(node)
    is_fraction = isinstance(value, torch.SymFloat) and value.node.hint is not None
    return is_fraction or isinstance(value, torch.Size)


def compute_sizes_first(graph: fx.Graph) -> None:
    """Derives sizes from the inputs' own, so that nothing asks a tensor that may never be stored,
    or whose strides are not eager PyTorch's."""
    sizes = list(filter(is_size, graph.nodes))
    known = {value_of(node).node.expr: node for node in sizes if node.op == "placeholder"}
    first = next(node for node in graph.nodes if node.op != "placeholder" and not is_size(node))
    for node in sizes:
        formula = value_of(node).node.expr
        symbols = sorted(formula.free_symbols, key=str)
        if node.op == "placeholder" or not known.keys() >= {*symbols}:
            continue
        if symbols and formula not in known:
            with graph.inserting_before(first):
                operands = tuple(known[symbol] for symbol in symbols)
                known[formula] = graph.call_function(_as_function(formula, symbols), operands)
            known[formula].meta["val"] = value_of(node)
        replace_uses(node, known[formula] if symbols else int(formula))
        graph.erase_node(node)
    drop_unused(graph, _led_to_a_size)
    for node in graph.find_nodes(op="call_function", target=torch.Size):
        if all(user.args[:1] != (node,) or user.op == "call_function" for user in node.users):
            replace_uses(node, node.args[0])  # as a call of its own, it would end a stretch
            graph.erase_node(node)


def _check_formulas(x: Tensor) -> None:
    formulas = (size.node.expr for size in x.shape if isinstance(size, torch.SymInt))
    lengths = (len([*islice(preorder_traversal(f), _LONGEST_FORMULA + 1)]) for f in formulas)
    require(max(lengths, default=0) <= _LONGEST_FORMULA, _TANGLED)


@contextmanager
def convolutions_of_any_size() -> Iterator[None]:
    """A fake convolution asks which of PyTorch's kernels would run, and so ties its graph to one
    side of a threshold for each layer. On a CPU, the 2-D kernels all give the same strides.

    That is also the place to give up on sizes that would take minutes to trace."""
    select = torch._C._select_conv_backend

    def unguarded(input: Any, weight: Any, *args: Any, **kwargs: Any) -> Any:
        _check_formulas(input)
        sizes: Any = getattr(getattr(input, "fake_mode", None), "shape_env", None)
        is_usual = sizes and input.is_cpu and weight.dim() == 4
        with sizes.suppress_guards() if is_usual else nullcontext():
            return select(input, weight, *args, **kwargs)

    torch._C._select_conv_backend = unguarded
    try:
        yield
    finally:
        torch._C._select_conv_backend = select
