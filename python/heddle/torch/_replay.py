"""Turning steps into a Python function. Walking their arguments anew in each pass would cost more
than many of their kernels do."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from torch import Tensor

from heddle.torch._steps import Step, Value, leaves


class Part(Protocol):
    """What stands for several steps. It takes its operands, and gives a list of its results."""

    results: list[Value]

    def operands(self) -> list[Value]: ...
    def run(self, *operands: Tensor) -> list[Tensor]: ...


class _Writer:
    def __init__(self) -> None:
        self.constants: dict[str, Any] = {"leaves": leaves, "Tensor": Tensor}
        self._variables: dict[Value, str] = {}

    def variable(self, value: Value) -> str:
        return self._variables.setdefault(value, f"v{len(self._variables)}")

    def expression(self, thing: Any) -> str:
        if isinstance(thing, Value):
            return self.variable(thing) if thing.stored is None else self.expression(thing.stored)
        if type(thing) in (tuple, list) and any(leaves(Value, thing)):
            items = "".join(f"{self.expression(item)}, " for item in thing)
            return f"({items})" if type(thing) is tuple else f"[{items}]"
        name = f"c{len(self.constants)}"
        self.constants[name] = thing
        return name

    def statements(self, part: Step | Part) -> list[str]:
        results = "".join(f"{self.variable(value)}, " for value in part.results)
        if not isinstance(part, Step):
            return [f"{results} = {self.expression(part.run)}(*{self.expression(part.operands())})"]
        args, lines = list(map(self.expression, part.args)), []
        if part.prepare:
            lines.append(f"first = {self.expression(part.prepare)}({args[0]})")
            args[0] = "first"
        keywords = [f"{name}={self.expression(value)}" for name, value in part.keywords().items()]
        call = f"{self.expression(part.callee())}({', '.join(args + keywords)})"
        if part.in_place:
            lines += call, f"{results} = {args[0]},"
        else:
            lines.append(
                f"{results} = " + (f"leaves(Tensor, {call})" if part.nests else f"{call},")
            )
        return [*lines, "del first"] if part.prepare else lines


def as_function(
    inputs: Sequence[Value], parts: Sequence[Step | Part], outputs: Sequence[Any]
) -> Callable[..., list[Any]]:
    """Runs the parts on tensors for `inputs`, and lets go of each result after its last use."""
    writer, lines = _Writer(), []
    last_uses = {value: part for part in parts for value in part.operands() if value.stored is None}
    for value in leaves(Value, outputs):
        last_uses.pop(value, None)
    for part in parts:
        lines += writer.statements(part)
        spent = {
            writer.variable(value) for value in part.operands() if last_uses.get(value) is part
        }
        lines += [f"del {name}" for name in sorted(spent)]
    lines.append(f"return [{', '.join(map(writer.expression, outputs))}]")
    head = f"def replay({', '.join(map(writer.variable, inputs))}):"
    exec(compile("\n    ".join([head, *lines]), "<heddle.torch>", "exec"), writer.constants)
    return writer.constants.pop("replay")  # type: ignore[no-any-return]
