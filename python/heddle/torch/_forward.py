"""optimize() and restore(): giving modules a `forward` that runs on Heddle, and taking it away."""

import sys
from collections.abc import Callable
from sys import getrefcount
from typing import Any, TypeVar

import torch
from torch import nn
from torch._C._dynamo.eval_frame import get_eval_frame_callback
from torch._dynamo import trace_rules
from torch.compiler import is_dynamo_compiling

from heddle._conv_settings import integer
from heddle._core import check_conv_algorithm
from heddle.torch._faithful import has_copied_attributes
from heddle.torch._mapped import move_out_of_files
from heddle.torch._routes import pytorch_is_plain
from heddle.torch._routing import is_linear, others_watch_calls, outer_routing, routes_calls
from heddle.torch._runner import Runner
from heddle.torch._settings import DEFAULTS, Settings

Model = TypeVar("Model", bound=nn.Module)

_OWN_ATTRIBUTES = "forward", "__reduce_ex__"
_MODULES_OWN_CODE = vars(nn.modules.module)
_OF_A_FUNCTION = {
    *("__name__", "__qualname__", "__code__", "__globals__"),
    *("__defaults__", "__kwdefaults__", "__annotations__"),
}


def _without_own_attributes(part: Any) -> Any:
    """Of what a module is rebuilt from."""
    if type(part) is not dict or not isinstance(part.get("__reduce_ex__"), _Reducer):
        return part
    return {name: x for name, x in part.items() if not isinstance(x, Forward | _Reducer)}


class _Reducer:
    """A module's own `__reduce_ex__`. Without it, copy.copy() would give the copy a `forward` that
    runs the original."""

    def __init__(self, module: nn.Module) -> None:
        self.owner = module

    def __call__(self, protocol: int) -> tuple[Any, ...]:
        module = self.owner
        kind: Any = type(module)
        create, arguments, *rest = kind.__reduce_ex__(module, max(protocol, 2))
        arguments = tuple(map(_without_own_attributes, arguments))
        rest = list(map(_without_own_attributes, rest))
        if not isinstance(forward := vars(module).get("forward"), Forward):
            return create, arguments, *rest
        return Forward.rebuild, (create, arguments, forward.settings), *rest


class Forward(Runner):
    """Stands in a module's own attributes, where it hides the method of its class.

    Saved models name this class and call it or rebuild(), so their arguments must stay as they are.
    """

    def __init__(self, module: nn.Module, settings: Settings = DEFAULTS) -> None:
        super().__init__(module, settings)
        vars(module)["__reduce_ex__"] = self._reducer = _Reducer(module)

    @classmethod
    def rebuild(
        cls, create: Callable[..., nn.Module], arguments: tuple[Any, ...], settings: Settings
    ) -> nn.Module:
        module = create(*arguments)
        vars(module)["forward"] = cls(module, settings)
        return module

    @property
    def __wrapped__(self) -> Any:
        """For inspect.signature()."""
        return type(self.module).forward.__get__(self.module)

    def __getattr__(self, name: str) -> Any:
        """For tools that read a method, as torch.export and inspect.getfullargspec() do."""
        if name not in _OF_A_FUNCTION:
            raise AttributeError(f"'Forward' object has no attribute '{name}'")
        return getattr(self.__wrapped__, name)

    def __reduce__(self) -> tuple[Any, ...]:
        is_usual = (self.settings.algorithm, self.settings.max_memory) == ("auto", None)
        return Forward, (self.module,) if is_usual else (self.module, self.settings)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling():
            return type(self.module).forward(self.module, *args, **kwargs)
        # Only the caller's frame knows which module was called, and reading it takes 2 us. There is
        # no need unless something else refers to the module's attributes, or to one of them.
        may_be_shared = getrefcount(self._reducer) > 3 or getrefcount(self.module.__dict__) > 2
        caller = sys._getframe().f_back if may_be_shared else None
        if caller and caller.f_globals is _MODULES_OWN_CODE:
            called = caller.f_locals.get("self", self.module)
            if called is not self.module and has_copied_attributes(called):
                return type(called).forward(called, *args, **kwargs)
        if get_eval_frame_callback() or not pytorch_is_plain():
            return type(self.module).forward(self.module, *args, **kwargs)
        if not torch._C._len_torch_function_stack():
            return self.run(args, kwargs)
        if not (outer := outer_routing()):
            return self.forward(*args, **kwargs) if others_watch_calls() else self.run(args, kwargs)
        torch._C._pop_torch_function_stack()
        try:
            return self(*args, **kwargs)
        finally:
            torch._C._push_on_torch_function_stack(outer)


def _attach(module: nn.Module, settings: Settings) -> bool:
    """Whether the module has anything for Heddle to do."""
    if isinstance(module, torch.jit.ScriptModule):
        return False
    inner = [_attach(child, settings) for child in module.children()]
    wanted = any(inner) or is_linear(module) or routes_calls(module)
    usual = "forward" not in vars(module) or isinstance(module.forward, Forward)
    # Dynamo cannot get at the methods of a class that is allow_in_graph(), as in diffusers.
    is_opaque = trace_rules.is_callable_allowed(type(module))
    if wanted and usual and not is_opaque and type(module).forward is not nn.Module.forward:
        vars(module)["forward"] = Forward(module, settings)
    return wanted


def _check_model(model: object) -> None:
    if not isinstance(model, nn.Module):
        raise TypeError(f"model is a {type(model).__name__}, but must be a torch.nn.Module")


def _weight_bytes(model: nn.Module) -> int:
    weights = (p for p in model.parameters() if not nn.parameter.is_lazy(p) and p.dim() > 1)
    return sum(4 * weight.numel() for weight in weights)  # as they are packed in float32


def optimize(model: Model, algorithm: str = "auto", max_memory: int | None = None) -> Model:
    """Makes `model` run on Heddle where it can, for inference and training, and returns it.

    As model.to() does, it changes the model in place. Its modules, parameters and hooks stay the
    same objects. Calling it again drops all that was captured and packed.

    Args:
        algorithm: for its convolutions, as heddle.Conv2d takes it. A layer that this algorithm
            cannot run takes "auto".
        max_memory: a cap in bytes on its packed weights, under which layers take smaller forms.
            Those for which no room is left run unpacked.
    """
    _check_model(model)
    if not isinstance(algorithm, str):
        raise TypeError(f"algorithm is {algorithm!r}, but must be a name such as 'auto'")
    check_conv_algorithm(algorithm)
    if max_memory is not None:
        max_memory = integer("max_memory", max_memory, 0, sys.maxsize)
    move_out_of_files(model)
    _attach(restore(model), Settings(algorithm, max_memory, _weight_bytes(model)))
    return model


def restore(model: Model) -> Model:
    """Undoes optimize(), and returns the model. It frees the packed weights, and the model then
    pickles without Heddle."""
    _check_model(model)
    for module in model.modules():
        for name in _OWN_ATTRIBUTES:
            if isinstance(vars(module).get(name), Forward | _Reducer):
                del vars(module)[name]
    return model
