"""Times softmax and the norms on a GPU at widths of every kind, and prints the manual's table.

    python bench/row_widths.py [--seed N] [--each] [OPERATION ...]

The widths are 40 that are drawn from 32 to 200,000, evenly in the logarithm, and the hidden sizes
and vocabularies of well-known models. Figures are shares of a copy, as in rows.py.
"""

import argparse
import random
from statistics import geometric_mean

from tables import print_header, print_row

from rows import figures

OPERATIONS = {
    "softmax": "Softmax",
    "layer_norm": "Layer norm",
    "rms_norm": "RMS norm",
    "softmax_backward": "Softmax backward",
    "layer_norm_backward": "Layer norm backward",
    "rms_norm_backward": "RMS norm backward",
}
MODELS = (
    *(384, 576, 768, 896, 1024, 1152, 1280, 1536, 2048, 2560),  # hidden sizes
    *(2880, 3072, 3584, 4096, 5120, 7168, 8192, 12288, 16384),
    *(30522, 32000, 49152, 50257, 51865, 100352, 128256, 129280),  # vocabularies
    *(151936, 201088, 262144),
)


def draw_widths(seed: int) -> list[int]:
    generator = random.Random(seed)
    return sorted(round(32 * (200_000 / 32) ** generator.random()) for _ in range(40))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("operations", nargs="*", default=list(OPERATIONS))
    parser.add_argument("--seed", type=int, default=0, help="of the draw")
    parser.add_argument("--each", action="store_true", help="also print each width's figure")
    parser.set_defaults(device="cuda", compile=False)
    options = parser.parse_args()
    drawn = draw_widths(options.seed)

    print_header("Operation", "dtype", "Drawn", "Models", "Mean", "Least", "At width", "PyTorch")
    for name in options.operations:
        for dtype in ("float32", "bfloat16"):
            shares = {w: figures(name, dtype, 2**26, w, options) for w in (*drawn, *MODELS)}
            ours = {width: share["heddle"] for width, share in shares.items()}
            worst = min(ours, key=ours.__getitem__)
            print_row(
                OPERATIONS[name],
                dtype,
                *(f"{geometric_mean(ours[w] for w in widths):.2f}" for widths in (drawn, MODELS)),
                f"**{geometric_mean(ours.values()):.2f}**",
                f"{ours[worst]:.2f}",
                worst,
                f"{geometric_mean(share['torch'] for share in shares.values()):.2f}",
            )
            if options.each:
                print(*(f"{width}: {ours[width]:.2f}" for width in sorted(ours)), sep=", ")


if __name__ == "__main__":
    main()
