"""Cutting a functional graph into runs: calls in a row that one sequence can make."""

from collections.abc import Iterator

from torch import fx

from heddle._core import SEQUENCE_MAX_ENTRIES
from heddle.torch._nodes import is_view, picks_a_result, step_of
from heddle.torch._readers import read
from heddle.torch._readers.terms import Term, ops_in
from heddle.torch._reasons import DeclinedError, Reason, reason_for
from heddle.torch._sizes import is_fixed_by_sizes

_VIEW = Reason("it is a view, which costs nothing")

Run = list[fx.Node]
Terms = dict[fx.Node, Term]


def read_all(graph: fx.Graph) -> Terms:
    """Of each node that a sequence can make, but for views that only PyTorch's calls take. The
    steps of the others get the reason."""
    terms: Terms = {}
    for node in graph.nodes:
        if "step" in node.meta and not (is_fixed_by_sizes(node) or picks_a_result(node)):
            try:
                terms |= read(node)
            except DeclinedError as error:
                step_of(node).placement = reason_for(error)
    for node in reversed(graph.nodes):
        is_taken = any(pick in terms for user in node.users for pick in _with_picks(user))
        if node in terms and not is_taken and is_view(node) and not picks_a_result(node):
            del terms[node]
            step_of(node).placement = _VIEW
    return terms


def _with_picks(node: fx.Node) -> list[fx.Node]:
    return [node, *filter(picks_a_result, node.users)]


def _move_before(place: fx.Node, nodes: list[fx.Node]) -> None:
    for node in nodes:
        place.prepend(node)


def find_runs(graph: fx.Graph, terms: Terms) -> Iterator[Run]:
    """It reorders the graph. A call that stays with PyTorch goes ahead of the run if it can, and
    otherwise waits behind it until the next call of a run needs its result."""
    run: Run = []
    waiting: Run = []
    inside: set[fx.Node] = set()
    behind: set[fx.Node] = set()
    entries = 0
    calls = [n for n in graph.nodes if n.op not in ("placeholder", "output")]
    for nodes in [_with_picks(node) for node in calls if not picks_a_result(node)]:
        operands, own = nodes[0].all_input_nodes, [terms[n] for n in nodes if n in terms]
        needed = len(own) + sum(1 + 2 * len(op.operands) for op in ops_in(own))
        if own and (behind.intersection(operands) or entries + needed > SEQUENCE_MAX_ENTRIES):
            _move_before(graph.output_node(), run + waiting)
            yield run
            run, waiting, inside, behind, entries = [], [], set(), set(), 0
        if own:
            run += nodes
            inside.update(nodes)
            entries += needed
        elif inside.intersection(operands) or behind.intersection(operands):
            waiting += nodes
            behind.update(nodes)
        else:
            _move_before(graph.output_node(), nodes)
    _move_before(graph.output_node(), run + waiting)
    yield run


def leave_views_outside(run: Run) -> Run:
    """A sequence's results have memory of their own. So a view that the rest of the graph takes is
    made there, of a result. Gives what is left of the run."""
    graph, inside, end = run[-1].graph, set(run), run[-1].next
    for node in reversed(run):
        if is_view(node) and not inside.issuperset(node.users):
            with graph.inserting_before(end):
                end = graph.node_copy(node)
            node.replace_all_uses_with(end, lambda user: user not in inside)
            step_of(end).placement = _VIEW
        if not node.users and (is_view(node) or picks_a_result(node)):
            inside.remove(node)
            graph.erase_node(node)
    return [node for node in run if node in inside]
