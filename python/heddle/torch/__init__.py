"""Heddle under PyTorch models: `model = heddle.torch.optimize(model)`.

Importing this also registers the operations `torch.ops.heddle.*`.
"""

from heddle.torch._backend import backend
from heddle.torch._forward import optimize, restore
from heddle.torch._inductor import inductor
from heddle.torch._profile import Profile, Timing, profile
from heddle.torch._report import Report, Row, report
from heddle.torch._sync_batch_norm import SyncBatchNorm

__all__ = [
    "Profile",
    "Report",
    "Row",
    "SyncBatchNorm",
    "Timing",
    "backend",
    "inductor",
    "optimize",
    "profile",
    "report",
    "restore",
]
