"""Reading a functional graph's calls as the nodes of heddle/node.h.

A reader takes a fake of the call's result, and then the call's own arguments, with the graph's
nodes in place of tensors. So an argument that it does not know raises TypeError, and the call is
left as it is. It gives a term, or a list of them with None for each result that it cannot make.
"""

from typing import Any

import torch
from torch import Tensor, fx

from heddle.torch._bfloat16 import DTYPES
from heddle.torch._layouts import is_dense
from heddle.torch._nodes import is_pytorchs, is_view, picks_a_result, tensors_of, value_of
from heddle.torch._readers import attention, layers, moves, pointwise, windows  # noqa: F401
from heddle.torch._readers.terms import READERS, Term, check_tensor, checked_dtype, ops_in
from heddle.torch._reasons import NO_SUCH_OPERATION, DeclinedError, require
from heddle.torch._sizes import is_fixed_by_sizes
from heddle.torch._steps import MULTIPLY_ADDS, name_of

__all__ = ["READERS", "read"]


def _call_reader(node: fx.Node) -> Any:
    reader = READERS.get(name_of(node.target))
    if not (reader and is_pytorchs(node)):
        raise DeclinedError(NO_SUCH_OPERATION)
    others = (x for x in node.all_input_nodes if not isinstance(value_of(x), Tensor))
    require(all(map(is_fixed_by_sizes, others)), "its sizes do not follow from the input's")
    try:
        return reader(value_of(node), *node.args, **node.kwargs)
    except TypeError:
        raise DeclinedError("it has an argument that Heddle does not take") from None


def _may_mix_its_dtypes(node: fx.Node) -> bool:
    """The library takes any mixture, and so do some fake kernels whose real ones raise an error."""
    name, tensors = name_of(node.target), (t for x in node.all_input_nodes for t in tensors_of(x))
    dtypes = [t.dtype for t in tensors if t.dtype in DTYPES]
    if len(set(dtypes)) < 2 or name == "scaled_dot_product_attention":  # whose fake checks them
        return True
    if name in MULTIPLY_ADDS:
        return bool(torch.is_autocast_enabled("cpu"))
    if name.endswith("_norm"):
        return name != "rms_norm" and torch.bfloat16 not in dtypes[1:]
    return name != "_prelu_kernel"


def read(node: fx.Node) -> dict[fx.Node, Term]:
    """The term of the call, or those of the nodes that pick its results. Or declines."""
    made = _call_reader(node)
    require(_may_mix_its_dtypes(node), "its tensors differ in dtype")
    terms = {node: made}
    if isinstance(made, list):
        require(all(map(picks_a_result, node.users)), NO_SUCH_OPERATION)
        terms = {pick: made[pick.args[1]] for pick in node.users if pick.users}
    for result, term in terms.items():
        require(term is not None, "Heddle makes only its first result")
        check_tensor(value_of(result))
        require(is_view(result) or is_dense(value_of(result)), "its result has gaps")
    for op in ops_in(terms.values()):
        checked_dtype(op)
    return terms
