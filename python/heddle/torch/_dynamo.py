"""The guards that Dynamo leaves out, put back for Heddle's graphs alone."""

import inspect
import weakref
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from types import FunctionType, MethodType
from typing import Any

import torch._dynamo
from torch import fx, nn
from torch._dynamo.callback import callback_handler
from torch._dynamo.exc import SkipFrame
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.source import GlobalStateSource
from torch._dynamo.symbolic_convert import InstructionTranslator
from torch._dynamo.variables.torch import tracing_state_functions
from torch._subclasses import FakeTensor

from heddle.torch._bindings import Binding, beneath, hiding_built_ins, is_patched, of_enum_members
from heddle.torch._code import cached_code, names_in, names_tried
from heddle.torch._lookups import (
    class_in,
    guard_absences,
    guard_abstract_classes,
    guard_answers,
    guard_defaults,
    guard_signs_of_zeros,
)
from heddle.torch._snapshot import Snapshot
from heddle.torch._spare_guards import drop_spare_guards

HOOKS = "_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks"
GLOBAL_HOOKS = [getattr(nn.modules.module, f"_global{kind}") for kind in HOOKS]

# As they are by default, each of these assumes that some part of a model never changes.
_ALL_GUARDS = {
    "skip_nnmodule_hook_guards": False,
    "skip_tensor_guards_with_matching_dict_tags": False,
    "use_recursive_dict_tags_for_guards": False,
    "skip_guards_on_constant_func_defaults": False,
    "assume_dunder_attributes_remain_unchanged": False,
}

# Python looks these up in a class, though no code names them.
_IMPLICIT = {"__call__", "forward", "__getattr__", "__getitem__", "__iter__", "__len__"}

# These decide an object's truth, even by their absence.
_OF_TRUTH = {"__bool__", "__len__"}

_CACHES_OF_CLASSES = [
    ("base", "_tp_type"),
    ("base", "_compute_slotdefs"),
    ("object_protocol", "_get_cached_slots"),
]

_FIXED_MODULES = "builtins", "collections", "torch"

CLASSES_ARE_WATCHED = "classes are watched"
"""Among the locals that guards are checked on, it says that a snapshot does each Watcher's work."""

_while_compiling = ExitStack()


def all_guards() -> Any:
    """A context in which Dynamo skips none."""
    return torch._dynamo.config.patch(_ALL_GUARDS)


@contextmanager
def attention_as_in_eager() -> Iterator[None]:
    """Dynamo keeps nn.MultiheadAttention from its fast path. In PyTorch 2.10, the other path then
    gives other strides. The caller holds Dynamo's lock."""
    answers, question = tracing_state_functions(), nn.modules.activation._is_make_fx_tracing
    names = inspect.unwrap(nn.MultiheadAttention.forward).__code__.co_varnames
    before = answers[question]
    answers[question] = before and "fast_path_blocked_by_tracing" in names
    try:
        yield
    finally:
        answers[question] = before


def forget_special_methods() -> None:
    """After PyTorch 2.10, Dynamo remembers for good which of them a class has."""
    for module, name in _CACHES_OF_CLASSES:
        if cached := getattr(getattr(torch._dynamo.variables, module, None), name, None):
            cached.cache_clear()


def current_output() -> Any:
    """For a backend: Dynamo's record of the frame that it is compiling."""
    return InstructionTranslator.current_tx().output


def _member(kind: Any, name: str) -> Any:
    value = getattr(kind, name, None)
    return value.__func__ if type(value) is MethodType else value


class ClassGuard:
    """Whether classes still have the attributes that a trace may have read, and the hooks on all
    modules are the same. It keeps no class alive: a parametrized module's own leads back to it."""

    def __init__(self, kinds: Iterable[type], names: set[str], tried: set[str]) -> None:
        """It notes the `tried` names even in a class that has no such attribute."""
        self._places, self._kept = [], []
        for kind in kinds:
            bases = (base for base in kind.__mro__ if base not in (nn.Module, object))
            read = names & {name for base in bases for name in vars(base)} | tried
            for name in read | {"__call__", "_call_impl"} if issubclass(kind, nn.Module) else read:
                value = _member(kind, name)
                if value is _member(kind, name) and not isinstance(value, property):
                    self._places.append((weakref.ref(kind), name))
                    self._kept.append(None if type(value) is FunctionType else value)  # and its id
        self._before = self._state()

    def _state(self) -> Any:
        values = [_member(kind(), name) for kind, name in self._places]
        codes = [value.__code__ for value in values if type(value) is FunctionType]
        return [*map(id, values)], codes, [*map(list, GLOBAL_HOOKS)]

    def __call__(self) -> bool:
        return bool(self._state() == self._before)

    def watch(self, snapshot: Snapshot) -> None:
        """Notes all that it looks at."""
        for reference, name in self._places:
            if kind := reference():
                snapshot.members_of(kind)
                if type(value := _member(kind, name)) is FunctionType:
                    snapshot.attribute(value, "__code__")
        for hooks in GLOBAL_HOOKS:
            snapshot.keys_of(hooks)


class BindingGuard:
    """Whether names still stand for the same objects, or are still undefined."""

    def __init__(self, bindings: Iterable[Binding]) -> None:
        each_once = {
            (id(space), name): (space, name, space.get(name, self)) for space, name in bindings
        }
        self._bindings = list(each_once.values())

    def __call__(self) -> bool:
        return all(space.get(name, self) is value for space, name, value in self._bindings)

    def watch(self, snapshot: Snapshot) -> None:
        for space, name, _ in self._bindings:
            if name in space:
                snapshot.item(space, name)
            else:
                snapshot.keys_of(space)


Watcher = ClassGuard | BindingGuard


def _guard_classes(output: Any, bindings: list[Binding]) -> list[Watcher]:
    """Dynamo goes straight to a module's forward(), past a __call__() or a global hook that comes
    later. In PyTorch 2.10 it also takes a class's attributes and its methods' code to be fixed.

    Gives a list that gets the guards once Dynamo has built them."""
    built: list[Watcher] = []
    codes = output.tracing_context.traced_code
    names, tried = names_in(codes) | {code.co_name for code in codes}, names_tried(output)
    by_identity = GuardBuilder.CLASS_MATCH, GuardBuilder.ID_MATCH
    objects = output.side_effects.keepalive
    met = {*map(type, objects), *filter(None, map(class_in, objects))}

    def add(builder: Any, _: object) -> None:
        named = [builder.get(guard) for guard in output.guards if guard.create_fn in by_identity]
        kinds = met | {x for x in named if isinstance(x, type)}
        mutable = (kind for kind in kinds if kind.__module__ not in _FIXED_MODULES)
        guards: dict[str, Watcher] = {
            "classes_are_unchanged": ClassGuard(mutable, names | _IMPLICIT, tried | _OF_TRUTH),
            "names_are_unchanged": BindingGuard([*bindings, *of_enum_members(named, names)]),
        }
        built.extend(guards.values())
        text = [
            f"({CLASSES_ARE_WATCHED!r} in L or classes_are_unchanged() and names_are_unchanged())"
        ]
        builder.add_python_lambda_leaf_guard_to_root(text, text, guards)

    install_guard(GlobalStateSource().make_guard(add))
    return built


def _guard_orders(output: Any) -> None:
    """PyTorch 2.10 reads an OrderedDict's keys as a dict's, and so misses move_to_end()."""

    def add(builder: Any, _: object) -> None:
        for source in output.guard_on_key_order:
            values = builder.get(source)
            is_ordered = isinstance(values, OrderedDict) and len(values) > 1
            if is_ordered and all(type(key) in (str, int) for key in values):
                text = [f"list({source.name}) == {list(values)!r}"]
                builder.add_python_lambda_leaf_guard_to_root(text, text)

    install_guard(GlobalStateSource().make_guard(add))


def _drop_weak_references(output: Any) -> None:
    """Dynamo's, to the weights. torch.utils.swap_tensors() refuses a tensor that has any."""
    output.tracing_context.tensor_to_context.clear()
    for mode in {x.fake.fake_mode for x in output.tracked_fakes if isinstance(x.fake, FakeTensor)}:
        mode.fake_tensor_converter.meta_converter.describer.lookup_tensor.clear()


def _on_compiled(_: object) -> None:
    _while_compiling.close()


def guard_everything(graph: fx.Graph) -> list[Watcher]:
    """For a backend to call. Dynamo builds a graph's guards after that has returned, so the
    settings hold until this one frame is compiled."""
    output = current_output()
    if any(type(x) is deque and x.maxlen for x in output.side_effects.keepalive):
        raise SkipFrame("it uses a deque with a maxlen, which PyTorch 2.10 would not keep to")
    if "NameError" in names_tried(output):
        raise SkipFrame("it catches a NameError, and Dynamo would not see that name being defined")
    for code in cached_code(output):
        raise SkipFrame(f"{code.co_name}() has a cache, which Dynamo would go past")
    operations = beneath(graph)
    for space, name in operations:
        if is_patched(space, name):
            raise SkipFrame(f"PyTorch's {name}() is patched")
    if torch._dynamo.config.skip_guards_on_constant_func_defaults:  # as it was during the trace
        guard_defaults(output)
    if _on_compiled not in callback_handler.end_callbacks:
        callback_handler.register_end_callback(_on_compiled)
    _while_compiling.enter_context(all_guards())
    _while_compiling.callback(forget_special_methods)
    _while_compiling.callback(_drop_weak_references, output)
    switches = graph.find_nodes(op="call_function", target=torch._C._set_grad_enabled)
    drop_spare_guards(output, autograd_is_off=not (torch.is_grad_enabled() or switches))
    _guard_orders(output)
    guard_answers(output, graph)
    guard_absences(output)
    guard_abstract_classes(output)
    guard_signs_of_zeros(output)
    return _guard_classes(output, [*operations, *hiding_built_ins(output)])
