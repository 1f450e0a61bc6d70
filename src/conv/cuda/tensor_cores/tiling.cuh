// The kernels' side of tiling.h: where boxes lie, which of their positions are inside the tensor,
// and a block's walk through its tiles.
#pragma once

#include "conv/cuda/plain_sums.cuh"
#include "conv/cuda/tensor_cores/products.cuh"
#include "conv/cuda/tensor_cores/tiling.h"

// ---- Boxes ----

// A position along each axis of a box.
struct Index {
    int at[HD_BOX_AXES];
};

// Both count from the corner of the box.
struct alignas(8) Slot {
    int offset;
    unsigned coordinates;
};

HD_DEVICE int64_t stride_along(const hd_gpu_strides &strides, int axis) {
    return axis == 0   ? strides.image
           : axis == 1 ? strides.plane
           : axis == 2 ? strides.row
                       : strides.column;
}

// The largest number that an axis's field can hold. No position of the box has it.
HD_DEVICE int field_mask(const hd_box &box, int axis) {
    const unsigned above = box.guards >> box.axes[axis].shift;
    return (above & -above) - 1;
}

HD_DEVICE int coordinate(const hd_box &box, unsigned coordinates, int axis) {
    return coordinates >> box.axes[axis].shift & field_mask(box, axis);
}

HD_DEVICE Slot slot_at(const hd_box &box, const hd_gpu_strides &strides, Index position) {
    Slot slot = {};
#pragma unroll
    for (int i = 0; i < HD_BOX_AXES; i++) {
        slot.offset += position.at[i] * static_cast<int>(stride_along(strides, i));
        slot.coordinates += position.at[i] << box.axes[i].shift;
    }
    return slot;
}

// One that no tensor holds.
HD_DEVICE Slot no_slot(const hd_box &box) {
    return {0, static_cast<unsigned>(field_mask(box, HD_BOX_IMAGES))
                   << box.axes[HD_BOX_IMAGES].shift};
}

// Where a tile's box lies in its tensor. Adding `from` to a word of coordinates sets the guard bit
// of each that is not too low, and taking the word from `to` leaves that of each that is not too
// high.
struct alignas(16) Placement {
    int64_t offset;
    unsigned from, to;

    HD_DEVICE bool holds(const hd_box &box, unsigned coordinates) const {
        return ((coordinates + from) & (to - coordinates) & box.guards) == box.guards;
    }
};

HD_DEVICE int corner_along(const hd_tiling &tiling, const hd_box &box, Index tile, int axis) {
    const int lattice = take_digit(tile.at[axis], tiling.lattices[axis]);
    return tile.at[axis] * box.axes[axis].advance + lattice + box.axes[axis].first;
}

HD_DEVICE Placement place_box(const hd_tiling &tiling, const hd_box &box,
                              const hd_gpu_strides &strides, Index tile) {
    Placement placement = {0, box.guards, box.guards};
#pragma unroll
    for (int i = 0; i < HD_BOX_AXES; i++) {
        const auto &axis = box.axes[i];
        const int corner = corner_along(tiling, box, tile, i), most = field_mask(box, i);
        placement.offset += corner * stride_along(strides, i);
        placement.from -= min(max(-corner, 0), most) << axis.shift;
        placement.to += (min(max(axis.size - corner, 0), most) - 1U) << axis.shift;
    }
    return placement;
}

// ---- The walk ----

// A block takes one tile in each turn.
HD_DEVICE Index tile_index(const hd_tiling &tiling, int turn) {
    const int tile = blockIdx.x / tiling.slabs + turn * tiling.walkers.value;
    const int rows = tile / tiling.tiles[3], planes = rows / tiling.tiles[2];
    return {planes / tiling.tiles[1], planes % tiling.tiles[1], rows % tiling.tiles[2],
            tile % tiling.tiles[3]};
}

struct Placements {
    Placement source, destination;
};

// Placing a tile takes 300 instructions, so a few lanes place half a ring of them for the block.
HD_DEVICE Placements &placed(const hd_tiling &tiling, int turn) {
    return in_shared<Placements>(tiling.ring)[turn & (HD_RING_TILES - 1)];
}

static __device__ __noinline__ void place_tiles(const hd_gpu_conv &p, const hd_tiling &tiling,
                                                int first_turn) {
    const Index tile = tile_index(tiling, first_turn + threadIdx.x);
    placed(tiling, first_turn + threadIdx.x) = {
        place_box(tiling, tiling.source, p.layer.source, tile),
        place_box(tiling, tiling.destination, p.layer.destination, tile)};
}

// One slice of one tile, and the buffer that it passes through.
struct Step {
    int turn, slice, buffer;
};

// Calls fetch(step) and later work(step) for each step of this block, and prepare() while the first
// is on its way. Unless the second buffer is at 0 too, a step is fetched during the work on the one
// before it.
template <class Fetch, class Work, class Prepare>
HD_DEVICE void walk(const hd_gpu_conv &p, const hd_tiling &tiling, int slices, int second_buffer,
                    Fetch fetch, Work work, Prepare prepare) {
    constexpr int BATCH = HD_RING_TILES / 2;
    const int turns =
        (tiling.tile_count - 1 - static_cast<int>(blockIdx.x) / tiling.slabs) / tiling.walkers + 1;
    const bool ahead = second_buffer > 0;
    Step next = {}, step = {-1};
    if (threadIdx.x < BATCH)
        place_tiles(p, tiling, 0);
#pragma unroll 1
    do {
        await_copies();
        __syncthreads();
        if (next.turn < turns)
            fetch(next);
        if (step.turn < 0)
            prepare();
        if ((next.turn & (BATCH - 1)) == BATCH - 1 && next.slice == 0 && threadIdx.x < BATCH)
            place_tiles(p, tiling, next.turn + 1);
        if (!ahead) {
            await_copies();
            __syncthreads();
            step = next;
        }
        if (step.turn >= 0)
            work(step);
        step = next;
        next.buffer = second_buffer - next.buffer;
        if (++next.slice == slices)
            next = {next.turn + 1, 0, next.buffer};
    } while ((ahead ? step.turn : next.turn) < turns);
}

// A sum that came out NaN may have met an infinity or a NaN outside its window or its group. This
// works it out again, with its bias.
template <class T>
HD_DEVICE float sum_again(const hd_gpu_conv &p, const hd_tiling &tiling, int turn,
                          unsigned coordinates, int channel) {
    const hd_box &box = tiling.destination;
    const Index tile = tile_index(tiling, turn);
    const auto along = [&](int axis) {
        return corner_along(tiling, box, tile, axis) + coordinate(box, coordinates, axis);
    };
    return plain_sum<T>(p, along(0), channel, {along(1), along(2), along(3)}) +
           bias_of<T>(p, channel);
}
