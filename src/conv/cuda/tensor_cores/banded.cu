// The forward pass and backward data of banded.h.
#include "conv/cuda/tensor_cores/banded.cuh"

namespace {

constexpr int ROWS = HD_BANDED_STRIP_ROWS, STRIPS = HD_BANDED_STRIPS, COLUMNS = HD_BANDED_COLUMNS;

// By the rows of a strip.
using Sums = float[ROWS][4];

// Each strip's rows begin 16 bytes later than they would, in other banks than the last strip's.
HD_DEVICE int row_place(const hd_banded &b, int image, int row) {
    return image * b.source.image_bytes + row * b.source.row_bytes + row / b.strip_rows * 16;
}

// For each strip: where the rows that it reads are in a sheet, and where those that it gives are in
// the tile.
HD_DEVICE void list_strips(const hd_gpu_conv &p) {
    const hd_banded &b = banded_of(p);
    const auto &rows = b.tiling.source.axes[HD_BOX_ROWS];
#pragma unroll 1
    for (int i = threadIdx.x; i < (p.layer.rows.kernel + ROWS - 1) * STRIPS; i += blockDim.x) {
        const int image = i % STRIPS / b.image_strips;
        const int row = i % STRIPS % b.image_strips * b.strip_rows.value + i / STRIPS;
        const int read = row - p.layer.rows.pad - rows.first;
        const bool used = image < b.choice.images;
        in_shared<int>(b.strip_offsets)[i] = used && read >= 0 && read < rows.extent.value
                                                 ? row_place(b, image, read)
                                                 : b.source.zeros;
        if (i < b.strip_rows.value * STRIPS)
            in_shared<Slot>(b.strip_slots)[i] =
                used ? slot_at(b.tiling.destination, p.layer.destination, {image, 0, row, 0})
                     : no_slot(b.tiling.destination);
    }
}

// A row of taps has two words more than taps. Word i begins with tap i - 1, and the last is zero.
// A row of zeros follows, for the products read one row ahead.
template <class T> HD_DEVICE void load_band(const hd_gpu_conv &p, int channel, int band) {
    const hd_gpu_weight_strides &strides = p.layer.weights;
    const int taps = p.layer.columns.kernel;
#pragma unroll 4
    for (int i = lane_index(); i < (p.layer.rows.kernel + 1) * (taps + 2); i += WARP) {
        const int row = i / banded_of(p).band_words, column = i % banded_of(p).band_words;
        const auto weight = [&](int tap) {
            const int64_t offset =
                strides.first + channel * strides.group + row * strides.row + tap * strides.column;
            return row < p.layer.rows.kernel && tap >= 0 && tap < taps
                       ? parameter_at<T>(p, p.weights, offset)
                       : 0;
        };
        if constexpr (sizeof(T) == 2)
            in_shared<uint32_t>(band)[i] = narrow_pair(weight(column - 1), weight(column), T());
        else
            in_shared<float>(band)[i] = weight(column - 1);
    }
}

// Adds what 32 bytes of each row of the sheet give. Their first column meets the first of the sums
// with the tap `lead`.
template <class Precision>
HD_DEVICE void multiply(const hd_gpu_conv &p, int columns, int band, int lead, Sums &sums) {
    constexpr int HALVES = 4 / sizeof(typename Precision::Type);
    const hd_banded &b = banded_of(p);
    const int lane = lane_index();
    const int *offsets = in_shared<int>(b.strip_offsets) + lane % STRIPS;
    int taps[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const unsigned word =
            lead + 1 + lane % 4 * HALVES - lane / 4 + (i / 2 * 4 * HALVES - i % 2 * 8);
        taps[i] = afresh(4 * min(word, b.band_words.value - 1U));
    }
    Columns<Precision> rows[ROWS];
    const auto load_row = [&](int i) {
        uint32_t words[2];
        load_matrices<2>(words, columns + lane / 8 % 2 * 16 + offsets[i * STRIPS]);
        rows[i % ROWS] = Columns<Precision>(words);
    };
    uint32_t words[4];
    const auto load_taps = [&] {
#pragma unroll
        for (int i = 0; i < 4; i++)
            words[i] = *in_shared<uint32_t>(band + taps[i]);
        band += 4 * b.band_words.value;
    };
    load_taps();
#pragma unroll
    for (int i = 0; i < ROWS - 1; i++)
        load_row(i);
#pragma unroll 1
    for (int left = p.layer.rows.kernel; left > 0; left -= ROWS, offsets += ROWS * STRIPS) {
#pragma unroll
        for (int step = 0; step < ROWS && step < left; step++) {
            const Rows<Precision> a(words);
            load_row(step + ROWS - 1);
            load_taps();
#pragma unroll
            for (int i = 0; i < ROWS; i++)
                if (i < ROWS / 2 || i < b.strip_rows.value)
                    Precision::add_product(sums[i], a, rows[(step + i) % ROWS]);
        }
    }
}

// The sums of all channels meet in the stages. A stage is in the order of the warp's registers, but
// for some swaps by which its readers, who go along the columns, do not meet in a bank.
template <class T> HD_DEVICE int staged(const hd_banded &b, int channel, int line, int column) {
    const int which = line % 2 * 2 + column / 8, lane = line / 2 % 4 * 8 + column % 8;
    const int swap = which * 8 ^ channel / vector_length<T> % 2 * 16;
    return b.stages + channel * b.stage_bytes +
           4 * (line / STRIPS * 128 + which * 32 + (lane ^ swap));
}

// What is in the stages: 16 columns of the slab's channels of a tile.
struct Staged {
    int turn, first_channel, first_column;
    bool whole; // it is stored as vectors
};

// A thread takes a vector of channels of some pixels. For each that is in the tensor, this calls
// function(its offset, its coordinates, its first channel, a function that gives the sum of its
// i-th channel).
template <class T, class Function>
HD_DEVICE void for_pixels(const hd_gpu_conv &p, Staged task, Function function) {
    constexpr int LENGTH = vector_length<T>, RUN = LENGTH * WARP;
    const hd_banded &b = banded_of(p);
    const unsigned thread = afresh(threadIdx.x),
                   pixel = task.whole ? thread >> b.chunks.shift : thread % RUN;
    const int own = (task.whole ? thread & (b.chunks.value - 1) : thread / RUN) * LENGTH;
    const int channel = task.first_channel + own, column = task.first_column + pixel % COLUMNS;
    const int offset = channel * static_cast<int>(p.layer.destination.channel) +
                       column * static_cast<int>(p.layer.destination.column);
    const Placement placement = placed(b.tiling, task.turn).destination;
    int place = staged<T>(b, own, pixel / COLUMNS, pixel % COLUMNS);
#pragma unroll 1
    for (int line = pixel / COLUMNS; line < b.strip_rows.value * STRIPS;
         line += RUN / COLUMNS, place += 4 * RUN) {
        const Slot slot = in_shared<Slot>(b.strip_slots)[line];
        if (channel < p.layer.groups &&
            placement.holds(b.tiling.destination, slot.coordinates + column))
            function(
                placement.offset + (slot.offset + offset), slot.coordinates + column, channel,
                [&](int i) -> float & { return *in_shared<float>(place + i * b.stage_bytes); });
    }
}

template <class T, class Sums> HD_DEVICE Floats<vector_length<T>> collect(Sums sum) {
    Floats<vector_length<T>> values;
#pragma unroll
    for (int i = 0; i < vector_length<T>; i++)
        values.at[i] = sum(i);
    return values;
}

template <class T> __device__ __noinline__ void mend_sums(const hd_gpu_conv &p, Staged task) {
    for_pixels<T>(p, task, [&](int64_t, unsigned coordinates, int channel, auto sum) {
#pragma unroll 1
        for (int i = 0; i < min(p.layer.groups - channel, vector_length<T>); i++)
            if (isnan(sum(i)))
                sum(i) = sum_again<T>(p, banded_of(p).tiling, task.turn, coordinates, channel + i);
    });
}

template <class T> __device__ __noinline__ void finish_sums(const hd_gpu_conv &p, Staged task) {
    for_pixels<T>(p, task, [&](int64_t offset, unsigned, int channel, auto sum) {
        auto values = collect<T>(sum);
        apply_post_ops<T>(p, values, [&](int i) {
            return Place{offset + i * p.layer.destination.channel, channel + i,
                         channel + i < p.layer.groups};
        });
#pragma unroll
        for (int i = 0; i < vector_length<T>; i++)
            sum(i) = values.at[i];
    });
}

template <class T> HD_DEVICE void store_sums(const hd_gpu_conv &p, Staged task) {
    for_pixels<T>(p, task, [&](int64_t offset, unsigned, int channel, auto sum) {
        T *const to = static_cast<T *>(p.destination) + offset;
        const auto values = collect<T>(sum);
        if (task.whole) {
            *reinterpret_cast<Vector *>(to) = narrow<T>(values);
            return;
        }
#pragma unroll
        for (int i = 0; i < vector_length<T>; i++)
            if (channel + i < p.layer.groups)
                to[i * static_cast<int>(p.layer.destination.channel)] = T(values.at[i]);
    });
}

// Leaves 16 columns of a channel in its stage, and returns whether the lane may have a NaN among
// them.
template <class Precision>
HD_DEVICE bool sum_columns(const hd_gpu_conv &p, int warp, int first_column, float bias) {
    using T = typename Precision::Type;
    constexpr int DEPTH = 2 * vector_length<T>;
    const hd_banded &b = banded_of(p);
    const auto &columns = b.tiling.source.axes[HD_BOX_COLUMNS];
    const int start = first_column - p.layer.columns.pad - columns.first;
    const int end =
        min(start + COLUMNS + p.layer.columns.kernel - 1, columns.extent.value * columns.scale);
    Sums sums;
#pragma unroll
    for (int i = 0; i < 4 * ROWS; i++)
        sums[i / 4][i % 4] = bias;
#pragma unroll 1
    for (int column = max(start, 0) / DEPTH * DEPTH; column < end; column += DEPTH)
        multiply<Precision>(p, sheet_of<T>(b.source, warp) + column * sizeof(T),
                            b.bands + warp * b.band_bytes, column - start, sums);
    if (first_column > 0)
        __syncthreads();
    const int lane = afresh(lane_index());
#pragma unroll
    for (int i = 0; i < 4; i++) {
        float *const first =
            in_shared<float>(staged<T>(b, warp, lane % 4 * 2 + i % 2, lane / 4 + i / 2 * 8));
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            if (row < b.strip_rows.value)
                first[row * STRIPS * COLUMNS] = sums[row][i];
    }
    float probe = 0;
#pragma unroll
    for (int i = 0; i < 2 * ROWS; i++)
        probe = fmaf(sums[i / 2][i % 2], sums[i / 2][2 + i % 2], probe);
    return isnan(probe);
}

template <class Precision> HD_DEVICE void convolve(const hd_gpu_conv &p) {
    using T = typename Precision::Type;
    const hd_banded &b = banded_of(p);
    const int first_channel = blockIdx.x % b.tiling.slabs * b.choice.channels, warp = warp_index();
    const int channel = min(first_channel + warp, p.layer.groups - 1);
    const float bias = bias_of<T>(p, channel);
    load_band<T>(p, channel, b.bands + warp * b.band_bytes);
    prepare_sheets<T>(b.tiling.source, b.source, p.layer.source,
                      [&](int image, int row) { return row_place(b, image, row); });
    list_strips(p);
    const auto fetch = [&](Step step) {
        fill_sheets<T, HD_BOX_COLUMNS>(p, b.tiling.source, b.source, p.layer.source, p.source,
                                       placed(b.tiling, step.turn).source, first_channel);
    };
    const auto work = [&](Step step) {
#pragma unroll 1
        for (int column = 0; column < b.choice.columns; column += COLUMNS) {
            const Staged task = {step.turn, first_channel, column,
                                 b.source.vectors && !misalignment(p.destination)};
            if (__syncthreads_or(sum_columns<Precision>(p, warp, column, bias)))
                mend_sums<T>(p, task);
            if (p.post_op_count)
                finish_sums<T>(p, task);
            store_sums<T>(p, task);
        }
    };
    walk(p, b.tiling, 1, 0, fetch, work, [] {});
}

} // namespace

#define DEFINE(NAME, PRECISION)                                                                    \
    extern "C" __global__ void __maxnreg__(                                                        \
        sizeof(PRECISION::Type) == 2 ? HD_BANDED_REGISTERS : HD_BANDED_WIDE_REGISTERS)             \
        banded_##NAME(HD_CONV_PARAMETERS p) {                                                      \
        convolve<PRECISION>(p);                                                                    \
    }
HD_FOR_PRECISIONS(DEFINE)
