// Moving the copied boxes of tiles.h between their tensors and shared memory, and finding their
// rows.
#pragma once

#include "conv/cuda/depthwise/tiles.cuh"
#include "cuda/copies.cuh"

// A box in one tile. LAST is whether the layout is channels last.
template <class T, bool LAST> struct Box {
    static constexpr int LENGTH = vector_length<T>;
    static constexpr int COLUMN_PITCH = LAST ? HD_COPIED_PIXEL_BYTES / sizeof(T) : 1;

    const hd_tile_box &layout;
    T *start;                  // in shared memory
    int64_t origin;            // in the tensor, of its first element, which may be outside
    int row, column, channels; // the first two, and those from its first on that the tensor has

    HD_DEVICE Box(const hd_gpu_conv &p, const hd_tile_box &box, int stage, int image, int plane,
                  int channel, int first_row, int first_column)
        : layout(box),
          start(reinterpret_cast<T *>(shared) + box.at + stage * tiling_of(p).stage_elements),
          origin(image * box.strides.image +
                 int64_t{first_row} * static_cast<int>(box.strides.row) +
                 int64_t{first_column} * (LAST ? p.layer.groups : 1) +
                 (plane * static_cast<int>(box.strides.plane) +
                  channel * (LAST ? 1 : static_cast<int>(box.strides.channel)))),
          row(first_row), column(first_column),
          channels(plane == OUTSIDE ? 0 : p.layer.groups - channel) {}

    // In the tensor, of a row's first column. Channels and rows count from the box's first.
    HD_DEVICE int64_t offset(int channel, int of_row) const {
        return origin + int64_t{of_row} * static_cast<int>(layout.strides.row) +
               channel * (LAST ? 1 : static_cast<int>(layout.strides.channel));
    }

    HD_DEVICE int lateness(int channel, int line) const {
        return LAST ? 0 : static_cast<int>(offset(channel, line)) & (LENGTH - 1);
    }

    // In shared memory, of the same.
    HD_DEVICE T *row_at(int channel, int of_row, bool joined = false) const {
        return start + channel * (LAST ? 1 : layout.channel_pitch) + of_row * layout.row_pitch +
               lateness(channel, joined ? 0 : of_row);
    }

    // Walks a strip down every so many rows. `early` is its place if the row starts a vector, and
    // `phase` follows the row's offset in the tensor, which says how late it starts.
    struct Cursor {
        const T *early;
        int phase, pitch, stride;

        template <int N> HD_DEVICE Floats<N> next() {
            const T *from = early + (LAST ? 0 : phase & (LENGTH - 1));
            early += pitch;
            phase += stride;
            return values_at<N>(from, COLUMN_PITCH);
        }
    };

    HD_DEVICE Cursor cursor(int channel, int of_row, int of_column, int rows) const {
        return {row_at(channel, of_row) - lateness(channel, of_row) + of_column * COLUMN_PITCH,
                static_cast<int>(offset(channel, of_row)), rows * layout.row_pitch,
                rows * static_cast<int>(layout.strides.row & (LENGTH - 1))};
    }

    HD_DEVICE bool has(int channel, int of_row) const {
        return channel < channels && static_cast<unsigned>(row + of_row) < layout.height;
    }

    // Calls function(whether the tensor has the row, first column, place in shared memory, offset
    // in the tensor) for the block's vectors.
    template <class Function>
    HD_DEVICE void for_vectors(const hd_gpu_conv &p, Function function) const {
        constexpr unsigned PIXEL_VECTORS = HD_COPIED_PIXEL_BYTES / sizeof(Vector);
        const int row_stride = static_cast<int>(layout.strides.row);
#pragma unroll 1
        for (int index = threadIdx.x; index < layout.runs_in_all; index += blockDim.x) {
            int rest = index;
            const unsigned vector = take_digit(rest, layout.by_columns);
            const int first_row =
                (LAST ? rest : take_digit(rest, layout.by_runs)) * layout.run_rows;
            const int channel = LAST ? vector % PIXEL_VECTORS * LENGTH : rest;
            const int first = LAST ? vector / PIXEL_VECTORS : vector * LENGTH;
            const unsigned height = channel < channels ? layout.height : 0;
            T *place = start + (LAST ? 0 : channel * layout.channel_pitch) +
                       first_row * layout.row_pitch + vector * LENGTH;
            int64_t at = offset(channel, first_row) + first * (LAST ? p.layer.groups : 1);
#pragma unroll 2
            for (int i = row + first_row;
                 i < row + min(first_row + layout.run_rows, layout.end_row); i++) {
                const int late = LAST ? 0 : static_cast<int>(at) & (LENGTH - 1);
                function(static_cast<unsigned>(i) < height, first - late, place,
                         LAST ? at : at & -LENGTH);
                place += layout.row_pitch;
                at += row_stride;
            }
        }
    }

    // Starts the copies. All that lies outside the tensor becomes zero, but see clear_left().
    HD_DEVICE void copy_from(const hd_gpu_conv &p, const void *tensor) const {
        for_vectors(p, [&](bool exists, int first, T *place, int64_t at) {
            const T *from = static_cast<const T *>(tensor) + at;
            const int left = column + first;
            if (LAST)
                copy_or_clear(shared_address(place), from,
                              exists && static_cast<unsigned>(left) < layout.width);
            else
                copy_front(shared_address(place), from,
                           exists && left > -LENGTH
                               ? min(max(layout.width - left, 0), LENGTH) * int{sizeof(T)}
                               : 0);
        });
    }

    // For the whole block, once it has met after the copies. A row's first vector may have brought
    // the end of the row before it along.
    HD_DEVICE void clear_left(const hd_gpu_conv &p, int columns) const {
        if (!layout.is_ragged || column >= 0)
            return;
        const hd_divisor &by_channels = tiling_of(p).by_channels;
        for (int index = threadIdx.x; index < by_channels.value * layout.end_row;
             index += blockDim.x) {
            T *first = row_at(index % by_channels, index / by_channels);
#pragma unroll 1
            for (int i = max(-column - LENGTH + 1, 0); i < min(-column, columns); i++)
                first[i] = T(0.0F);
        }
        __syncthreads();
    }

    // In channels first, for the whole block.
    HD_DEVICE void store_to(const hd_gpu_conv &p) const {
        const hd_depthwise_tiling &t = tiling_of(p);
        const int length = layout.joined ? min(t.rows, layout.height - row) * layout.width
                                         : min(t.strips * HD_COPIED_STRIP, layout.width - column);
        for_vectors(p, [&](bool exists, int first, const T *place, int64_t at) {
            T *to = static_cast<T *>(p.destination) + at;
            if (!exists)
                return;
            if (first >= 0 && first + LENGTH <= length)
                *reinterpret_cast<Vector *>(to) = *reinterpret_cast<const Vector *>(place);
            else
#pragma unroll 1
                for (int i = max(-first, 0); i < min(length - first, LENGTH); i++)
                    to[i] = place[i];
        });
    }
};
