"""Checking the strides of a graph's fakes, which are the ones that its results will be given.

Some of PyTorch's fake kernels lay a result out otherwise than the real ones do, such as those that
pad by reflection. So the calls that are open to doubt are made once, on zeros.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, fx
from torch.types import py_sym_types
from torch.utils import _pytree as pytree

from heddle.torch._layouts import ANY_LAYOUT, dense_strides, order_by_strides
from heddle.torch._nodes import (
    aliased_operands,
    function_of,
    hints,
    is_plain,
    is_pytorchs,
    operation_of,
    picks_a_result,
    storages_of,
    tensors_of,
    value_of,
    works_in_place,
)

_RELIABLE = "conv2d", "conv_transpose2d", "linear", "matmul", "embedding"


def _is_contiguous(value: Any) -> bool:
    """To the last stride."""
    if not isinstance(value, Tensor):
        return True
    return hints(value.stride()) == dense_strides(hints(value.shape), range(value.dim()))


def _strides_of(value: Any) -> list[tuple[int, ...]]:
    return [hints(x.stride()) for x in pytree.tree_leaves(value) if isinstance(x, Tensor)]


def _as_captured(value: Any) -> Any:
    """Of a number that varies, or of several, such as a shape."""
    if isinstance(value, tuple | list):
        return [*map(_as_captured, value)]
    return value.node.hint if isinstance(value, py_sym_types) else value


def _dtypes_of(value: Any) -> list[torch.dtype]:
    return [x.dtype for x in pytree.tree_leaves(value) if isinstance(x, Tensor)]


def _zeros(value: Tensor, strides: Sequence[int]) -> Tensor:
    shape = hints(value.shape)
    span = 1 + sum(max(size - 1, 0) * step for size, step in zip(shape, strides, strict=True))
    return torch.zeros(span, dtype=value.dtype, device="cpu").as_strided(shape, strides)


class Rehearsal:
    def __init__(self, graph: fx.Graph) -> None:
        self._graph = graph
        self._real: dict[fx.Node, list[tuple[int, ...]]] = {}
        """The strides of each call's tensors, where they are not the fakes'."""
        self._in_doubt: set[int] = set()
        """The storages that are shared otherwise than the fakes say."""
        self._failed: list[fx.Node] = []
        """The calls that could not be tried, though their operands' strides are not the fakes'."""
        self.first_of_another_dtype: fx.Node | None = None
        """Autocast reaches the calls that a real kernel makes in turn. A fake one makes none."""
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            for node in filter(self._needs_a_try, graph.nodes):
                try:
                    self._try(node)
                except Exception:  # it may take no zeros, or more than tensors and sizes
                    if any(x in self._real for x in node.all_input_nodes):
                        self._failed.append(node)

    def _needs_a_try(self, node: fx.Node) -> bool:
        operands, name, tensors = node.all_input_nodes, operation_of(node), tensors_of(node)
        if not (is_pytorchs(node) and tensors and all(is_plain(x) and x.is_cpu for x in tensors)):
            return False
        if any(operand in self._real for operand in operands):
            return True
        if (
            name in _RELIABLE
            or works_in_place(node)
            or not operands
            or not is_plain(value_of(node))
        ):
            return False
        is_usual = name in ANY_LAYOUT or aliased_operands(node)
        return not (is_usual and all(_is_contiguous(value_of(x)) for x in operands))

    def _stand_in(self, operand: fx.Node) -> Any:
        value = value_of(operand)
        if not tensors_of(operand):
            return _as_captured(value)
        strides = iter(self._real.get(operand) or _strides_of(value))
        return pytree.tree_map_only(Tensor, lambda x: _zeros(x, next(strides)), value)

    def _try(self, node: fx.Node) -> None:
        given = {operand: self._stand_in(operand) for operand in node.all_input_nodes}
        args, kwargs = fx.map_arg((node.args, node.kwargs), given.__getitem__)
        result = function_of(node)(*args, **kwargs)
        if (strides := _strides_of(result)) != _strides_of(value_of(node)):
            self._real[node] = strides
        if _dtypes_of(result) != _dtypes_of(value_of(node)):
            self.first_of_another_dtype = self.first_of_another_dtype or node
        if isinstance(result, Tensor) and not picks_a_result(node):
            tensors = (x for x in given.values() if isinstance(x, Tensor))
            is_alias = any(x.untyped_storage() is result.untyped_storage() for x in tensors)
            if is_alias != bool(aliased_operands(node)):
                self._in_doubt.update(storages_of(node), *map(storages_of, given))

    def _differs(self, node: fx.Node) -> bool:
        """Along an axis of more than one element."""
        return any(
            size > 1 and ours != theirs
            for value, real in zip(tensors_of(node), self._real[node], strict=False)
            for size, ours, theirs in zip(
                hints(value.shape), real, hints(value.stride()), strict=True
            )
        )

    def first_difference(self) -> fx.Node | None:
        """The first CPU call whose real result is laid out otherwise than its fake, or may be."""
        return next(filter(self._differs, self._real), next(iter(self._failed), None))

    def orders_of_results(self) -> dict[int, tuple[int, ...]] | None:
        """For a graph of calls that only compute: by its place, the real order of each result whose
        fake has another. None if the differences could show in more than that."""
        results = self._graph.output_node().args[0]
        written = filter(works_in_place, self._graph.nodes)
        seen = (storages_of(x) for node in written for x in (node, *node.all_input_nodes[:1]))
        if self._failed or any(self._in_doubt & x for x in (*seen, *map(storages_of, results))):
            return None
        orders = {}
        held = [*map(storages_of, (*results, *self._graph.find_nodes(op="placeholder")))]
        for place, node in enumerate(results):
            if node not in self._real:
                continue
            shape, strides = hints(value_of(node).shape), self._real[node][0]
            order = order_by_strides(shape, strides)
            is_alone = held.count(storages_of(node)) == 1 and value_of(node)._base is None
            if is_alone and dense_strides(shape, order) == strides:
                orders[place] = order
            elif self._differs(node):
                return None
        return orders
