// Backward weights of banded.h. Tiles share out the rows of dy and the columns of x. A slab is also
// a range of the taps, and each walker gives one part of the partial sums.
#include "conv/cuda/tensor_cores/banded.cuh"
#include "cuda/lanes.cuh"

namespace {

// By 16 rows and 8 columns of taps.
using Sums = float[HD_BANDED_TAPS / 16][HD_BANDED_TAPS / 8][4];

// Adds a tile. Each 16 columns of x are two products deep, and the columns of dy that the second
// meets with some taps are those that the first meets with the taps 8 before them.
template <class Precision, int ROW_BLOCKS, int OCTETS>
HD_DEVICE void add_tile(const hd_gpu_conv &p, int warp, Position first_tap, Sums &sums) {
    using T = typename Precision::Type;
    const hd_banded &b = banded_of(p);
    const auto &x_rows = b.tiling.source.axes[HD_BOX_ROWS];
    const auto &dy_columns = b.tiling.destination.axes[HD_BOX_COLUMNS];
    const int lane = lane_index();
    const int first_row = first_tap.row + lane % 16 - p.layer.rows.pad - x_rows.first;
    const int lead =
        lane % 4 - lane / 4 - first_tap.column + p.layer.columns.pad - dy_columns.first;
#pragma unroll 1
    for (int column = 0; column < b.choice.columns; column += HD_BANDED_COLUMNS) {
        const int x = sheet_of<T>(b.source, warp) + 4 * column + lane / 16 * 16;
        int dy = sheet_of<T>(b.dy, warp), words[2 * OCTETS + 2];
#pragma unroll
        for (int i = 0; i < 2 * OCTETS + 2; i++)
            words[i] = 4 * min(static_cast<unsigned>(column + lead + 8 - i / 2 * 8 + i % 2 * 4),
                               static_cast<unsigned>(dy_columns.extent.value));
#pragma unroll(ROW_BLOCKS *OCTETS <= 2 ? 2 : 1)
        for (int row = 0; row < b.choice.rows; row++, dy += b.dy.row_bytes) {
            Columns<Precision> shifted[OCTETS + 1];
#pragma unroll
            for (int i = 0; i <= OCTETS; i++) {
                const uint32_t loaded[] = {*in_shared<uint32_t>(dy + words[2 * i]),
                                           *in_shared<uint32_t>(dy + words[2 * i + 1])};
                shifted[i] = Columns<Precision>(loaded);
            }
#pragma unroll
            for (int block = 0; block < ROW_BLOCKS; block++) {
                const unsigned read = min(static_cast<unsigned>(first_row + row + 16 * block),
                                          static_cast<unsigned>(x_rows.extent.value));
                uint32_t loaded[8];
                load_matrices<4>(loaded, x + read * b.source.row_bytes);
                load_matrices<4>(loaded + 4, x + read * b.source.row_bytes + 32);
                const Rows<Precision> a[] = {Rows<Precision>(loaded), Rows<Precision>(loaded + 4)};
#pragma unroll
                for (int octet = 0; octet < OCTETS; octet++)
                    add_products<Precision>(sums[block][octet], a,
                                            [&](int i) { return shifted[octet + 1 - i]; });
            }
        }
    }
}

template <class Precision, int ROW_BLOCKS>
HD_DEVICE void add_tile(const hd_gpu_conv &p, int warp, Position first_tap, Sums &sums) {
    const int columns = p.layer.columns.kernel - first_tap.column;
    if (columns <= 8)
        add_tile<Precision, ROW_BLOCKS, 1>(p, warp, first_tap, sums);
    else if (columns <= 16)
        add_tile<Precision, ROW_BLOCKS, 2>(p, warp, first_tap, sums);
    else
        add_tile<Precision, ROW_BLOCKS, 4>(p, warp, first_tap, sums);
}

// A lane's share of the sum of dy over the tile's own columns.
template <class T> HD_DEVICE float sum_of_dy(const hd_banded &b, int warp) {
    const auto &columns = b.tiling.destination.axes[HD_BOX_COLUMNS];
    const int end = min(b.choice.columns - columns.first, columns.extent.value);
    float sum = 0;
    for (int column = lane_index() - columns.first; column < end; column += WARP)
        for (int row = 0; row < b.choice.rows; row++)
            sum += sum_of_word<T>(
                *in_shared<uint32_t>(sheet_of<T>(b.dy, warp) + row * b.dy.row_bytes + 4 * column));
    return sum;
}

// The products leave out the columns of padding. What these add is zero, unless dy is not finite.
HD_DEVICE void write_sums(const hd_gpu_conv &p, int part, int channel, Position first_tap,
                          const Sums &sums, float padding) {
#pragma unroll
    for (int i = 0; i < HD_BANDED_TAPS; i++) {
        const int block = i / 16, octet = i / 4 % 4;
        const int row = first_tap.row + 16 * block + i / 2 % 2 * 8 + lane_index() / 4;
        const int column = first_tap.column + 8 * octet + lane_index() % 4 * 2 + i % 2;
        if (row < p.layer.rows.kernel && column < p.layer.columns.kernel)
            partial_sum(p, part, row * p.layer.columns.kernel + column, channel) =
                sums[block][octet][i % 4] + padding;
    }
}

template <class Precision> HD_DEVICE void sum_gradient(const hd_gpu_conv &p) {
    using T = typename Precision::Type;
    const hd_banded &b = banded_of(p);
    const int slab = blockIdx.x % b.tiling.slabs, rest = slab / b.tap_ranges[1],
              warp = warp_index();
    const int first_channel = rest / b.tap_ranges[0] * b.choice.channels;
    const Position first_tap = {0, rest % b.tap_ranges[0] * HD_BANDED_TAPS,
                                slab % b.tap_ranges[1] * HD_BANDED_TAPS};
    const bool with_bias = p.dbias && first_tap.row == 0 && first_tap.column == 0;
    prepare_sheets<T>(b.tiling.source, b.source, p.layer.source,
                      [&](int, int row) { return row * b.source.row_bytes; });
    prepare_sheets<T>(b.tiling.destination, b.dy, p.layer.destination,
                      [&](int, int row) { return row * b.dy.row_bytes; });
    Sums sums = {};
    float bias = 0;
    const auto fetch = [&](Step step) {
        fill_sheets<T, HD_BOX_IMAGES>(p, b.tiling.source, b.source, p.layer.source, p.source,
                                      placed(b.tiling, step.turn).source, first_channel);
        fill_sheets<T, HD_BOX_IMAGES>(p, b.tiling.destination, b.dy, p.layer.destination, p.dy,
                                      placed(b.tiling, step.turn).destination, first_channel);
    };
    const auto work = [&](Step) {
        if (p.layer.rows.kernel - first_tap.row <= 16)
            add_tile<Precision, 1>(p, warp, first_tap, sums);
        else
            add_tile<Precision, 2>(p, warp, first_tap, sums);
        bias += sum_of_dy<T>(b, warp);
    };
    walk(p, b.tiling, 1, 0, fetch, work, [] {});
    admit_next_launch();
    const int part = blockIdx.x / b.tiling.slabs, channel = first_channel + warp;
    Lanes{WARP}.sum(bias);
    if (channel >= p.layer.groups)
        return;
    write_sums(p, part, channel, first_tap, sums, 0 * bias);
    if (with_bias && lane_index() == 0)
        partial_sum(p, part, bias_row(p.layer), channel) = bias;
}

} // namespace

#define DEFINE(NAME, PRECISION)                                                                    \
    extern "C" __global__ void __maxnreg__(HD_BANDED_WIDE_REGISTERS)                               \
        banded_gradient_##NAME(HD_CONV_PARAMETERS p) {                                             \
        sum_gradient<PRECISION>(p);                                                                \
    }
HD_FOR_PRECISIONS(DEFINE)
