"""What a forward pass did, as a list of calls that can be run again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from heddle.torch._routes import ROUTES, Placement, dispatch


@dataclass(eq=False)
class Value:
    """A tensor in one state: changing it in place makes another value."""

    shape: tuple[int, ...]
    dtype: torch.dtype
    order: tuple[int, ...] | None
    """Its axes from the outermost in memory, if it was dense."""
    is_plain: bool
    """Whether it was float32 on the CPU, and autograd did not follow it."""
    stored: Tensor | None = None
    """The tensor itself, if the model holds it: a parameter, a buffer or an attribute."""
    maker: "Step | None" = None


@dataclass(eq=False)
class Step:
    func: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    results: list[Value] = field(default_factory=list)
    in_place: bool = False
    """Whether it changes its first argument."""
    nests: bool = False
    """Whether it returns its results in a tuple or a list."""
    module: nn.Module | None = None
    placement: Placement = "Heddle has no such operation"
    extras: dict[str, Any] = field(default_factory=dict)
    """Keywords for its route."""
    prepare: Callable[[Tensor], Tensor] | None = None
    """What its first argument goes through."""

    @property
    def name(self) -> str:
        """Without the marks of a method, or of working in place: `x += y` is "add"."""
        name = name_of(self.func)
        return name[3:-2] if self.in_place and name.startswith("__i") else name.strip("_")

    def operands(self) -> list[Value]:
        return list(leaves(Value, (self.args, self.kwargs, self.extras)))

    def keywords(self) -> dict[str, Any]:
        return {**self.kwargs, **self.extras}

    def callee(self) -> Callable[..., Any]:
        return self._route if self.func in ROUTES else self.func

    def _route(self, *args: Any, **kwargs: Any) -> Tensor:
        extras = {name: kwargs.pop(name) for name in self.extras}
        result, self.placement = dispatch(self.func, args, kwargs, **extras)
        return result


def name_of(func: Any) -> str:
    name: str = getattr(func, "__name__", "")
    return func.__self__.__name__ if name == "__get__" else name


def leaves(kind: type, tree: Any) -> Iterator[Any]:
    """The objects of a kind in nested arguments."""
    if isinstance(tree, tuple | list):
        for branch in tree:
            yield from leaves(kind, branch)
    elif isinstance(tree, dict):
        yield from leaves(kind, list(tree.values()))
    elif isinstance(tree, kind):
        yield tree


def replace(kind: type, replacement: Callable[[Any], Any], tree: Any) -> Any:
    """Nested arguments with others in place of the objects of a kind."""
    if isinstance(tree, kind):
        return replacement(tree)
    if type(tree) in (tuple, list):
        return type(tree)([replace(kind, replacement, branch) for branch in tree])
    if type(tree) is dict:
        return {key: replace(kind, replacement, branch) for key, branch in tree.items()}
    return tree


def needed_for(wanted: Sequence[Value], steps: Sequence[Step]) -> list[Step]:
    """Those of the steps that the wanted values come from."""
    needed, kept = set(wanted), []
    for step in reversed(steps):
        if not needed.isdisjoint(step.results):
            needed.update(step.operands())
            kept.append(step)
    return kept[::-1]
