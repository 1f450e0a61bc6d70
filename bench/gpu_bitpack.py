"""Times bit packing on a GPU, beside a comparison in PyTorch that CuPy then packs.

    python bench/gpu_bitpack.py [--per-column] [DTYPE ...]

Figures are shares of a copy, as in rows.py.
"""

import argparse
from statistics import geometric_mean

from tables import print_header, print_row

from rows import PACKED_TYPES, WIDTHS, figures


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("dtypes", nargs="*", default=PACKED_TYPES)
    parser.add_argument("--per-column", action="store_true", help="a threshold for each column")
    parser.set_defaults(device="cuda")
    options = parser.parse_args()

    print_header("dtype", *WIDTHS, "Mean", "Peer")
    for dtype in options.dtypes:
        shares = [figures("bitpack", dtype, 2**26, width, options) for width in WIDTHS]
        ours, peer = ([share[who] for share in shares] for who in ("heddle", "cupy"))
        means = f"**{geometric_mean(ours):.2f}**", f"{geometric_mean(peer):.2f}"
        print_row(dtype, *(f"{share:.2f}" for share in ours), *means)


if __name__ == "__main__":
    main()
