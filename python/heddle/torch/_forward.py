"""optimize(): giving modules a `forward` that runs on Heddle."""

import functools
import inspect
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from heddle.torch._layers import linear_gains
from heddle.torch._recorder import Trace
from heddle.torch._routes import LEAST_ELEMENTS_ON_GPU, ROUTES, TOO_SMALL
from heddle.torch._runner import RECORDING_COST, Runner
from heddle.torch._watch import StateWatch, has_hooks

Model = TypeVar("Model", bound=nn.Module)

_ROUTED_LAYERS = (
    *(nn.Conv2d, nn.ConvTranspose2d, nn.modules.batchnorm._BatchNorm),
    *(nn.LayerNorm, nn.RMSNorm, nn.Softmax, nn.LogSoftmax, nn.Softmax2d),
)
_ROUTED_NAMES = {func.__name__ for func in ROUTES}

# While it is watched, this takes another path with other results at padded positions.
_UNTRACEABLE = (nn.TransformerEncoder, torch.jit.ScriptModule)


@functools.lru_cache(maxsize=1024)
def _routed_names_in(forward: Any) -> set[str]:
    code = getattr(inspect.unwrap(forward), "__code__", None)
    return _ROUTED_NAMES.intersection(code.co_names if code else ())


def _routes_calls(module: nn.Module) -> bool:
    """Watching for calls slows all others a little, so only some modules' passes are watched."""
    names = _routed_names_in(type(module).forward)
    return isinstance(module, _ROUTED_LAYERS) or not names <= module._modules.keys()


class Forward(Runner):
    """Stands in a module's own attributes, where it hides the method of its class.

    Saved models name this class and pass it their module, so both must stay as they are.
    """

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.__wrapped__ = type(module).forward.__get__(module)  # for inspect.signature()
        self._module = module

    @property
    def __code__(self) -> Any:
        """torch.export asks for it."""
        return self.__wrapped__.__code__

    def __reduce__(self) -> tuple[Any, ...]:
        return Forward, (self._module,)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return self.forward(*args, **kwargs)
        return self.run(args, kwargs)

    def why_not_worth_it(self, x: Tensor) -> str | None:
        count = x.numel()
        if not x.is_cpu:
            return TOO_SMALL if count < LEAST_ELEMENTS_ON_GPU else None
        if not (x.is_nested or self._has_convolutions) and x.shape[-1:] == (count,):
            return TOO_SMALL  # one row, as when a language model adds a token
        if type(self._module) is not nn.Linear:
            return None
        weight = self._module.weight
        if torch.is_grad_enabled() and (weight.requires_grad or x.requires_grad):
            return "autograd follows it"
        return None if linear_gains(count, weight.shape) else TOO_SMALL

    @functools.cached_property
    def _has_convolutions(self) -> bool:
        return any(isinstance(m, nn.Conv2d | nn.ConvTranspose2d) for m in self._module.modules())

    def routes_calls(self) -> bool:
        return _routes_calls(self._module)

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        return type(self._module).forward(self._module, *args, **kwargs)

    def watch(self) -> StateWatch:
        modules = list(self._module.modules())
        return StateWatch(modules, (inspect.unwrap(type(module).forward) for module in modules))

    def why_untraceable(self) -> str | None:
        modules = list(self._module.modules())
        if has_hooks(modules[1:]):
            return "a module in it has hooks"
        kinds = (type(module).__name__ for module in modules if isinstance(module, _UNTRACEABLE))
        return next((f"it holds a {kind}" for kind in kinds), None)

    def on_new_program(self, trace: Trace) -> None:
        """If sizes keep changing, the parts that ask for them give up together with the whole."""
        for module in list(self._module.modules())[1:]:
            if isinstance(inner := vars(module).get("forward"), Forward):
                inner.forget()
                inner.spend(3 * RECORDING_COST if module in trace.size_readers else 0)


def _attach(module: nn.Module) -> bool:
    """Whether the module has anything for Heddle to do."""
    if isinstance(module, torch.jit.ScriptModule):
        return False
    inner = [_attach(child) for child in module.children()]
    wanted = any(inner) or isinstance(module, nn.Linear) or _routes_calls(module)
    usual = "forward" not in vars(module) or isinstance(module.forward, Forward)
    if wanted and usual and type(module).forward is not nn.Module.forward:
        module.forward = Forward(module)
    return wanted


def optimize(model: Model) -> Model:
    """Makes `model` run on Heddle where it can, for inference and training, and returns it.

    As model.to() does, it changes the model in place. Its modules, parameters and hooks stay the
    same objects. Calling it again drops all that was recorded and packed.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"model is a {type(model).__name__}, but must be a torch.nn.Module")
    _attach(model)
    return model
