// The strips of sliding.h: a warp's place in them, and its rows in shared memory.
#pragma once

#include "conv/cuda/plain_sums.cuh"
#include "conv/cuda/tensor_cores/products.cuh"
#include "conv/cuda/tensor_cores/sliding.h"

HD_DEVICE const hd_sliding &sliding_of(const hd_gpu_conv &p) {
    return reinterpret_cast<const hd_sliding &>(p.settings);
}

// A row of a strip in shared memory: so many pixels, of so many 16-byte chunks. These are in an
// order by which eight neighbouring pixels have any one chunk in different banks.
template <int PIXELS_, int CHUNKS_> struct StripRow {
    static constexpr int PIXELS = PIXELS_, CHUNKS = CHUNKS_, BYTES = PIXELS * CHUNKS * 16;

    static HD_DEVICE int place(unsigned pixel, unsigned chunk) {
        constexpr unsigned ORDERS = CHUNKS & -CHUNKS;
        return 16 * (pixel * CHUNKS + (chunk ^ pixel / (8 / ORDERS) % ORDERS));
    }
};

// The depth of the products with a row of taps goes through their columns, and within each through
// a bundle's chunks. If that is an odd number of chunks, the last product has one with no weights.
template <class T, int BUNDLE_, bool GRADIENT> struct Slab {
    static constexpr int BUNDLE = BUNDLE_, LENGTH = vector_length<T>,
                         BUNDLE_CHUNKS = BUNDLE / LENGTH;
    static constexpr int INPUTS = HD_SLIDING_INPUTS(BUNDLE, sizeof(T)), BUNDLES = INPUTS / BUNDLE;
    static constexpr int OUTPUTS = HD_SLIDING_OUTPUTS(BUNDLE, sizeof(T), GRADIENT),
                         OCTETS = OUTPUTS / 8;
    static constexpr int DEPTH = 3 * BUNDLE_CHUNKS, STEPS = (DEPTH + 1) / 2;
    using Source = StripRow<HD_SLIDING_COLUMNS + 2, INPUTS / LENGTH>;
    using Destination = StripRow<HD_SLIDING_COLUMNS, OUTPUTS / LENGTH>;

    static HD_DEVICE int first_output(const hd_sliding &s) {
        return static_cast<int>(blockIdx.x) % s.slabs * OUTPUTS;
    }
    static HD_DEVICE int first_input(const hd_sliding &s) {
        return first_output(s) / INPUTS * INPUTS;
    }
    static HD_DEVICE constexpr int bundle_of(int octet) {
        return octet * BUNDLES / OCTETS;
    }

    // Of a chunk of the depth, as a pixel of the destination reads it.
    static HD_DEVICE int place(int pixel, int bundle, int chunk) {
        const unsigned used = min(chunk, DEPTH - 1);
        return Source::place(pixel + used / BUNDLE_CHUNKS,
                             bundle * BUNDLE_CHUNKS + used % BUNDLE_CHUNKS);
    }
};

// The first row that this warp gives.
HD_DEVICE int first_row(const hd_sliding &s, int warp) {
    return (static_cast<int>(blockIdx.x) / s.slabs * s.warps + warp) * s.rows;
}

// A lane's chunks of a row of the source or of the destination, as they go down the strips.
template <class T, class Row> class Cursor {
  public:
    static constexpr bool SOURCE = Row::PIXELS > HD_SLIDING_COLUMNS;
    int strip, row;

    HD_DEVICE Cursor(const hd_gpu_conv &p, int first_channel, int start)
        : strip(start / sliding_of(p).height), row(start % sliding_of(p).height), p(p),
          first_channel(first_channel) {
        enter_strip();
    }

    HD_DEVICE void advance() {
        if (++row < sliding_of(p).height.value)
            return;
        row = 0, strip++;
        enter_strip();
    }

    // Calls function(place in a Row, the index of its vector in the tensor, whether it is inside).
    template <class Function> HD_DEVICE void for_chunks(Function function) const {
        const int at = row - (SOURCE ? p.layer.rows.pad : 0);
        const bool inside =
            static_cast<unsigned>(at) < (SOURCE ? p.layer.rows.source : p.layer.rows.destination);
#pragma unroll
        for (int turn = 0; turn < TURNS; turn++) {
            const unsigned i = turn * WARP + lane_index();
            if (i < COUNT)
                function(Row::place(i / Row::CHUNKS, i % Row::CHUNKS),
                         vectors[turn] + at * in_vectors(strides().row),
                         inside & (vectors[turn] >= 0));
        }
    }

    // Starts to copy the row to shared memory, or zeros, and moves on.
    HD_DEVICE void fetch(const void *tensor, int to, bool wanted) {
        for_chunks([&](int place, unsigned vector, bool inside) {
            start_copy<sizeof(Vector)>(to + place, static_cast<const Vector *>(tensor) + vector,
                                       inside & wanted);
        });
        advance();
    }

  private:
    static constexpr int COUNT = Row::PIXELS * Row::CHUNKS, TURNS = (COUNT + WARP - 1) / WARP;
    const hd_gpu_conv &p;
    int first_channel;
    int vectors[TURNS]; // in the image's first row, or -1

    HD_DEVICE const hd_gpu_strides &strides() const {
        return SOURCE ? p.layer.source : p.layer.destination;
    }
    static HD_DEVICE unsigned in_vectors(int64_t elements) {
        return static_cast<unsigned>(elements) / vector_length<T>;
    }

    HD_DEVICE void enter_strip() {
        const hd_gpu_axis &axis = p.layer.columns;
        const unsigned pixel_vectors = in_vectors(strides().column);
#pragma unroll
        for (int turn = 0; turn < TURNS; turn++) {
            const unsigned i = turn * WARP + lane_index(),
                           chunk = in_vectors(first_channel) + i % Row::CHUNKS;
            const int position = strip * HD_SLIDING_COLUMNS + i / Row::CHUNKS,
                      image = position / sliding_of(p).width;
            const unsigned column = position % sliding_of(p).width - (SOURCE ? axis.pad : 0);
            const bool inside = image < p.layer.batch &&
                                column < (SOURCE ? axis.source : axis.destination) &&
                                chunk < pixel_vectors;
            vectors[turn] = inside ? static_cast<int>(image * in_vectors(strides().image) +
                                                      column * pixel_vectors + chunk)
                                   : -1;
        }
    }
};

// A warp's rows in shared memory. All but the one that it works on are on their way.
template <int ROW_BYTES> class Ring {
  public:
    template <class Fetch> HD_DEVICE Ring(int start, Fetch fetch) : start(start), free(start) {
#pragma unroll 1
        for (int i = 0; i < HD_SLIDING_RING_ROWS - 1; i++)
            refill(fetch);
    }

    // Calls fetch(place) for the place of the last row, and returns that of the next.
    template <class Fetch> HD_DEVICE int next(Fetch fetch) {
        await_copies_but<HD_SLIDING_RING_ROWS - 2>();
        __syncwarp();
        refill(fetch);
        return free;
    }

    HD_DEVICE int end() const {
        return start + HD_SLIDING_RING_ROWS * ROW_BYTES;
    }

  private:
    int start, free;

    template <class Fetch> HD_DEVICE void refill(Fetch fetch) {
        fetch(free);
        end_copies();
        free = free + ROW_BYTES == end() ? start : free + ROW_BYTES;
    }
};
