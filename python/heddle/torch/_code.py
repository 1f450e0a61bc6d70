"""Questions about the Python code that Dynamo has traced."""

import dis
import inspect
import sys
from collections.abc import Iterable, Iterator
from itertools import pairwise
from types import CodeType
from typing import Any

from torch._dynamo.guards import _get_closure_vars

MADE_FOR_DYNAMO = "heddle", "torch", "torchvision", "transformers", "diffusers", "einops"
"""Packages that cache results, probe for features and ask whether they are being compiled only
where it makes no difference to what a model computes."""

_LOOK_UP_ERRORS = {"AttributeError", "KeyError", "LookupError", "NameError", "Exception"}


def is_from(code: CodeType, *packages: str) -> bool:
    modules = filter(None, map(sys.modules.get, packages))
    return any(code.co_filename.startswith(f"{module.__path__[0]}/") for module in modules)


def _is_pythons(code: CodeType) -> bool:
    starts = "<frozen ", dis.__file__.removesuffix("dis.py")
    return code.co_filename.startswith(starts) and "site-packages" not in code.co_filename


def has_except_clause(code: CodeType, errors: set[str] | None = None) -> bool:
    """One that may catch one of these `errors`, if they are given."""
    names = [instruction.opname for instruction in dis.get_instructions(code)]
    is_bare = ("PUSH_EXC_INFO", "POP_TOP") in pairwise(names)
    is_named = errors is None or not errors.isdisjoint(code.co_names)
    return is_bare or (is_named and any(name.endswith("EXC_MATCH") for name in names))


def names_in(codes: Iterable[CodeType]) -> set[str]:
    """With their strings, which getattr() may take."""
    return {x for code in codes for x in (*code.co_names, *code.co_consts) if type(x) is str}


def models_code(output: Any) -> set[CodeType]:
    """All that Dynamo's `output` has traced, but for Python's own and MADE_FOR_DYNAMO's."""
    codes = set(output.tracing_context.traced_code)
    return {code for code in codes if not (_is_pythons(code) or is_from(code, *MADE_FOR_DYNAMO))}


def names_tried(output: Any) -> set[str]:
    """Those in code that may catch the error of a look-up."""
    codes = (code for code in models_code(output) if has_except_clause(code, _LOOK_UP_ERRORS))
    return {name for code in codes for name in code.co_names}


def value_named(output: Any, name: str) -> Any:
    """By a guard. None if the name is more than an expression."""
    try:
        return eval(
            name, {"L": output.local_scope, "G": output.global_scope, **_get_closure_vars()}
        )
    except Exception:
        return None


def cached_code(output: Any) -> Iterator[CodeType]:
    """Dynamo goes past functools.lru_cache, to the function in it. None of MADE_FOR_DYNAMO's."""
    names = (guard.name.partition(".__wrapped__") for guard in output.guards)
    for wrapper in {before for before, found, _ in names if found}:
        if hasattr(value := value_named(output, wrapper), "cache_info"):
            code = inspect.unwrap(value).__code__
            if not is_from(code, *MADE_FOR_DYNAMO):
                yield code
