"""Heddle under PyTorch models: `model = heddle.torch.optimize(model)`.

Importing this also registers the operations `torch.ops.heddle.*`.
"""

from heddle.torch._backend import backend
from heddle.torch._forward import optimize
from heddle.torch._report import Report, Row, report
from heddle.torch._sync_batch_norm import SyncBatchNorm

__all__ = ["Report", "Row", "SyncBatchNorm", "backend", "optimize", "report"]
