"""What optimize() leaves to the module's own Python, though Dynamo would imitate it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch._dynamo.variables import ConstantVariable, UserDefinedObjectVariable
from torch._dynamo.variables.base import AttributeMutationNew, ValueMutationNew
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils import _pytree as pytree

from heddle.torch._code import cached_code, has_except_clause, is_from, models_code
from heddle.torch._dynamo import GLOBAL_HOOKS, HOOKS
from heddle.torch._graph import opens_a_context
from heddle.torch._nodes import value_of
from heddle.torch._reasons import DeclinedError, Reason, require
from heddle.torch._routes import PLAIN_TENSORS
from heddle.torch._steps import name_of

_APART = "Move its layers into a module of their own, which is then captured whole."

_COPIED = Reason("a module in it has the attributes of another", "Call optimize() again.")

_CONSTANTS = (bool, int, float, str, type(None), torch.dtype, torch.device, slice)

# While it is traced, the first takes another path, with other results at padded positions.
_UNTRACEABLE = nn.TransformerEncoder, torch.jit.ScriptModule

_ASK_IF_COMPILING = {"is_compiling", "is_dynamo_compiling", "is_torchdynamo_compiling"}


class SideEffectError(DeclinedError):
    """The pass changes Python objects. It may do that only once, as when it fills a cache."""


def find_hooks(module: nn.Module) -> tuple[dict[int, Any], Reason] | None:
    """Hooks that would run during its pass: a table of them, and what to say while it has any."""
    for hooks in filter(None, GLOBAL_HOOKS):
        return hooks, Reason("all modules have hooks", "Remove the global hooks.")
    for name, inner in list(module.named_modules())[1:]:
        for kind in HOOKS:
            if hooks := getattr(inner, kind):
                return hooks, Reason(
                    f"{name} has hooks", "Remove them once they have done their job."
                )
    return None


def has_copied_attributes(module: nn.Module) -> bool:
    """Whether it has got the `__dict__` of an optimized module, whose `forward` is among them."""
    return getattr(vars(module).get("__reduce_ex__"), "owner", module) is not module


def check_before_tracing(module: nn.Module, arguments: Iterable[Any]) -> None:
    for argument in pytree.tree_leaves(list(arguments)):
        known = type(argument) in PLAIN_TENSORS or isinstance(argument, _CONSTANTS)
        require(known, Reason(f"it takes a {type(argument).__name__}", _APART))
    for inner in module.modules():
        require(not isinstance(inner, _UNTRACEABLE), f"it holds a {type(inner).__name__}")
        require(not has_copied_attributes(inner), _COPIED)


def changed_objects(output: Any) -> list[Any]:
    """Dynamo's variables for those that the pass has not made itself."""
    new = AttributeMutationNew | ValueMutationNew
    return [
        x for x in output.side_effects._get_modified_vars() if not isinstance(x.mutation_type, new)
    ]


def _is_put_back(variable: Any, stored: Mapping[str, Any]) -> bool:
    """Whether the pass leaves each attribute as it was, as transformers do with a flag."""
    if type(variable) is not UserDefinedObjectVariable:
        return False
    before = getattr(variable.value, "__dict__", {})
    return bool(stored) and all(
        isinstance(value, ConstantVariable) and name in before and before[name] is value.value
        for name, value in stored.items()
    )


def _check_side_effects(output: Any) -> None:
    effects = output.side_effects
    for variable in changed_objects(output):
        stored = effects.store_attr_mutations.get(variable, {})
        if _is_put_back(variable, stored):
            continue
        what = f"sets {', '.join(map(str, stored))}" if stored else "changes a list, dict or set"
        raise SideEffectError(Reason(f"its Python code {what}", _APART))
    require(not effects.tensor_hooks, Reason("it puts a hook on a tensor", _APART))
    require(not output.random_calls, Reason("it draws from Python's random numbers", _APART))


def _check_node(node: fx.Node) -> None:
    target = node.target
    if isinstance(target, torch._ops.HigherOrderOperator):
        raise DeclinedError(Reason(f"it uses {name_of(target)}", _APART))
    require(not opens_a_context(node), Reason(f"it calls {name_of(target)}", _APART))
    is_numpy = "numpy" in f"{type(target).__name__} {name_of(target)}".lower()
    is_numpy = is_numpy and name_of(target) != "numpy_T"  # which is Tensor.T
    require(not is_numpy, Reason("it computes with NumPy", _APART))
    for value in pytree.tree_leaves(value_of(node)):
        if isinstance(value, Tensor | torch.SymInt | torch.SymFloat | torch.SymBool):
            require(
                not free_unbacked_symbols(value), Reason("it reads its tensors' values", _APART)
            )


def _check_code(output: Any) -> None:
    """For code that does something else under Dynamo."""
    for code in models_code(output):
        asks = not _ASK_IF_COMPILING.isdisjoint(code.co_names)
        require(not asks, Reason(f"{code.co_name}() asks whether it is being compiled", _APART))
    for code in cached_code(output):
        raise DeclinedError(Reason(f"{code.co_name}() has a cache", _APART))


def check_no_error_is_caught(output: Any) -> None:
    """For a graph with side effects: after an error, the module's code cannot run in its place."""
    for code in set(output.tracing_context.traced_code):
        catches = not is_from(code, "torch") and has_except_clause(code)
        require(not catches, Reason(f"{code.co_name}() has an except clause", _APART))


def check_faithful(output: Any, graph: fx.Graph, inputs: Sequence[Any]) -> None:
    """Declines unless the graph that Dynamo's `output` has made is all that the pass does."""
    _check_side_effects(output)
    _check_code(output)
    for node in graph.nodes:
        _check_node(node)
    for tensor in inputs:
        plain = type(tensor) in PLAIN_TENSORS or not isinstance(tensor, Tensor)
        require(plain, f"it uses a {type(tensor).__name__}")
