"""Calling a graph's code without Dynamo, once a snapshot stands for most of its guards."""

import itertools
import types
from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor, nn
from torch._dynamo.convert_frame import input_codes
from torch.utils import _pytree as pytree

from heddle.torch._dynamo import CLASSES_ARE_WATCHED
from heddle.torch._entry import Entry
from heddle.torch._guard_cover import Cover, NoCoverError
from heddle.torch._kept import vouching
from heddle.torch._program import Program
from heddle.torch._segment import Repeat
from heddle.torch._snapshot import Snapshot

# A snapshot costs as much as fifty passes through the guards. The wait for the next one doubles
# each time that the last has not served so many.
_REPAID_AFTER = 64
_LONGEST_WAIT = 4096

_numbers = itertools.count(1)


class Lane:
    """For one graph, while the model stays as it is."""

    def __init__(self, entry: Entry, program: Program, call: dict[str, Any]) -> None:
        """`call` has the entry's arguments in a call that the graph has served."""
        cached = entry.cached(program.compile_id)
        if not (cached and hasattr(cached.guard_manager, "root")):
            raise NoCoverError
        self.program = program
        self._repeat: Repeat | None = None
        self._code, self._named = entry.function.__code__, entry.objects_that_guards_name()
        root, self.snapshot = cached.guard_manager.root, Snapshot(bool(program.segments))
        names = entry.function.__globals__
        self._remaining = Cover(root, call["module"], names, self.snapshot).remaining
        for guard in program.class_guards:
            guard.watch(self.snapshot)
        self.snapshot.finish()
        if not root.check(call):
            raise NoCoverError
        self._function = types.FunctionType(cached.code, names)
        self.number, self.calls = next(_numbers), 0

    def is_current(self) -> bool:
        """torch.compiler.reset() makes Dynamo forget the code that it has seen."""
        return self._code in input_codes and bool(self.snapshot.holds())

    def fits(self, module: nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
        """But for the snapshot."""
        call = {"module": module, "args": args, "kwargs": kwargs, CLASSES_ARE_WATCHED: True}
        is_flat = not kwargs and all(type(x) is Tensor for x in args)
        leaves = args if is_flat else pytree.tree_leaves((args, kwargs))
        return bool(self._remaining.check(call)) and self.snapshot.tensors.isdisjoint(
            map(id, leaves)
        )

    def run(self, module: nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """Where the pass is just one sequence from the arguments to one tensor, later calls go
        straight there. The graph's code would look up each weight, in cold memory."""
        self.calls += 1
        if self._repeat and (results := self._repeat(args, self.number)):
            return results[0]
        vouching.snapshot, vouching.repeat = (self.number, self.snapshot.tensors), None
        try:
            result = self._function(module, args, kwargs)
            if vouching.repeat and self.program.is_one_sequence and not kwargs:
                repeat, inputs, results = vouching.repeat
                is_all = [*map(id, (*inputs, *results))] == [*map(id, (*args, result))]
                is_bare = is_all and len(results) == 1 and not vars(result)  # of attributes
                self._repeat = repeat if is_bare else None
            return result
        finally:
            vouching.snapshot = vouching.repeat = None


class Express:
    """For the graphs of one module that change nothing, or that have no packed weights."""

    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        self._lanes: dict[Program, Lane] = {}
        self._wait, self._waited = 1, 0

    def lane_for(
        self, module: nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Lane | None:
        """None if the full guards must decide."""
        for lane in self._lanes.values():
            if lane.fits(module, args, kwargs) and lane.is_current():
                return lane
        self._drop_stale_lanes()
        return None

    def _drop_stale_lanes(self) -> None:
        """They keep what the model has let go of."""
        for program, lane in self._lanes.items():
            if not lane.is_current():
                self._lanes = {p: other for p, other in self._lanes.items() if p is not program}
                self._back_off(lane.calls)

    def _back_off(self, calls: int) -> None:
        self._wait = 2 if calls >= _REPAID_AFTER else min(2 * self._wait, _LONGEST_WAIT)

    def note(
        self, program: Program, module: nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> None:
        """That the full guards have chosen this program for a call."""
        if (program.segments and not program.is_pure) or program in self._lanes:
            return
        self._waited += 1
        if self._waited >= self._wait:
            self._waited, call = 0, {"module": module, "args": args, "kwargs": kwargs}
            try:
                self._lanes = {program: Lane(self._entry, program, call), **self._lanes}
            except NoCoverError:
                self._back_off(0)
