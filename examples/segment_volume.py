"""Labels a volume with MONAI's sliding-window inference, on Heddle and on eager PyTorch.

    pip install . monai
    python examples/segment_volume.py [--size 96] [--window 64] [--weights FILE.pt]

The network is nnU-Net's, as MONAI's DynUNet. The volume is a phantom: a noisy body with a denser
organ, on a blank background. Without --weights the network is untrained, so its labels mean
nothing, but they must still be PyTorch's. Exits with 1 if they are not.
"""

import argparse
import copy
import sys
import time

import torch
from torch import Tensor, nn

import heddle

# MONAI 1.6 needs this decorator of TorchScript to be imported, and PyTorch 2.16 lacks it.
vars(torch.jit).setdefault("interface", lambda cls: cls)

from monai.inferers import sliding_window_inference  # noqa: E402
from monai.networks.nets import DynUNet  # noqa: E402

FILTERS = 32, 64, 128, 256, 320
CLASSES = 3
TOLERANCE = 1e-4  # of the largest score


def nnu_net() -> nn.Module:
    halvings = [2] * (len(FILTERS) - 1)
    return DynUNet(3, 1, CLASSES, [3] * len(FILTERS), [1, *halvings], halvings, filters=FILTERS)


def phantom(size: int) -> Tensor:
    z, y, x = torch.meshgrid(*[torch.linspace(-1, 1, size)] * 3, indexing="ij")
    body = (x / 0.8) ** 2 + (y / 0.6) ** 2 + (z / 0.9) ** 2 < 1
    organ = (x - 0.3) ** 2 + y**2 + z**2 < 0.3**2
    return (body * (1 + organ + 0.1 * torch.randn(x.shape)))[None, None]


def scores_and_seconds(model: nn.Module, volume: Tensor, window: int) -> tuple[Tensor, float]:
    model(torch.zeros(1, 1, window, window, window))  # a first call prepares, and is slow
    start = time.perf_counter()
    scores = sliding_window_inference(volume, [window] * 3, 1, model, overlap=0.5, mode="gaussian")
    return scores, time.perf_counter() - start


@torch.no_grad()
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=96, help="voxels along each axis")
    parser.add_argument("--window", type=int, default=64, help="a multiple of 16, from 32")
    parser.add_argument("--weights", help="a state_dict of this network")
    options = parser.parse_args()
    if options.window < 32 or options.window % 16 or options.size < 1:
        parser.error("--window must be a multiple of 16 from 32, and --size positive")
    torch.manual_seed(0)
    eager, volume = nnu_net().eval(), phantom(options.size)
    if options.weights:
        eager.load_state_dict(torch.load(options.weights))

    model = heddle.torch.optimize(copy.deepcopy(eager))

    scores, ours = scores_and_seconds(model, volume, options.window)
    expected, theirs = scores_and_seconds(eager, volume, options.window)

    # Rounding may decide a voxel whose two best scores are all but equal, and no other.
    allowed = TOLERANCE * expected.abs().max()
    best, second = expected.topk(2, dim=1).values.unbind(1)
    differs = scores.argmax(1) != expected.argmax(1)
    wrong = int((differs & (best - second > 2 * allowed)).sum())
    difference = (scores - expected).abs().max()
    ties = int(differs.sum()) - wrong
    print(f"Of {differs.numel():,} labels, {wrong} differ from PyTorch's, and {ties} more at ties.")
    print(f"The scores differ from PyTorch's by at most {difference:.1e}.")
    print(f"Heddle ran {heddle.torch.report(model).share:.0%} of the multiply-adds.")
    print(f"Heddle takes {ours:.2f} s, PyTorch {theirs:.2f} s.")
    return 0 if wrong == 0 and difference <= allowed else 1


if __name__ == "__main__":
    sys.exit(main())
