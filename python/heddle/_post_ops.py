"""Spells a norm's post-ops out for the extension."""

import functools
from collections.abc import Sequence

from heddle._conv_settings import PostOps, post_op

Chain = Sequence[tuple[int, float, float, float, float]]


def _chain(post_ops: PostOps) -> Chain:
    return tuple(post_op(op) for op in ([post_ops] if isinstance(post_ops, str) else post_ops))


_recent_chains = functools.lru_cache(maxsize=64)(_chain)


def chain(post_ops: PostOps) -> Chain:
    """Remembered if they can be a key: checking takes longer than a GPU's launch."""
    try:
        return _recent_chains(post_ops)
    except TypeError:
        pass
    return _chain(post_ops)
