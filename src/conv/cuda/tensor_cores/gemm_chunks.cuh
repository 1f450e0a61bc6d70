// The boxes of gemm.h in shared memory: their slots, and copying their chunks there.
#pragma once

#include "conv/cuda/tensor_cores/gemm.h"
#include "conv/cuda/tensor_cores/tiling.cuh"

// Returns false for a slot that only fills up a run or the box.
HD_DEVICE bool find_index(const hd_box &box, const hd_chunks &held, int slot, Index &index) {
    const int runs = slot / held.run, rows = runs / held.split, planes = rows / box.axes[2].extent;
    index = {planes / box.axes[1].extent, planes % box.axes[1].extent, rows % box.axes[2].extent,
             slot % held.run * held.split.value + runs % held.split};
    return index.at[0] < box.axes[0].extent.value && index.at[3] < box.axes[3].extent.value;
}

constexpr int CHUNK = sizeof(Vector);

// The bits to flip in the places of a slot's chunks, given any of them.
HD_DEVICE int swizzle(const hd_chunks &held, int place) {
    return place >> held.swizzle_shift & held.swizzle_mask;
}

// Where an index is in shared memory.
HD_DEVICE int bytes_to(const hd_box &box, const hd_chunks &held, Index index) {
    const int plane = index.at[0] * box.axes[1].extent.value + index.at[1];
    const int row = plane * box.axes[2].extent.value + index.at[2];
    const int run = row * held.split.value + index.at[3] % held.split;
    return (run * held.run.value + index.at[3] / held.split) * held.slot_bytes;
}

HD_DEVICE void list_slots(const hd_box &box, const hd_chunks &held, const hd_gpu_strides &strides) {
#pragma unroll 1
    for (int slot = threadIdx.x; slot < held.slots.value; slot += blockDim.x) {
        Index index;
        const bool used = find_index(box, held, slot, index);
#pragma unroll
        for (int i = 0; i < HD_BOX_AXES; i++)
            index.at[i] *= box.axes[i].scale;
        in_shared<Slot>(held.table)[slot] = used ? slot_at(box, strides, index) : no_slot(box);
    }
}

// Which channels a box holds: from this bundle on, and from this chunk of each.
struct ChannelRange {
    int bundle, chunk;
};

// The first channel of a chunk, and how many follow in its bundle. That may be 0 or less.
struct Chunk {
    int channel, count;

    HD_DEVICE Chunk(const hd_chunks &held, ChannelRange range, int chunk, int length) {
        const int within = (range.chunk + chunk % held.bundle_chunks) * length;
        channel = (range.bundle + chunk / held.bundle_chunks) * held.bundle_channels + within;
        count = min(held.bundle_channels - within, held.channels - channel);
    }
};

// Each thread keeps to one chunk, and neighbours take those of one pixel.
template <class T>
HD_DEVICE void copy_vectors(const hd_box &box, const hd_chunks &held, const T *corner,
                            const Placement &placement, ChannelRange range, int buffer) {
    const int index = threadIdx.x % held.chunks, pixels = blockDim.x / held.chunks;
    const Chunk chunk(held, range, index, vector_length<T>);
    const int first = threadIdx.x / held.chunks;
    int to = buffer + index * CHUNK + first * held.slot_bytes;
    corner += chunk.channel;
    if (first >= pixels)
        return;
#pragma unroll 2
    for (int i = first; i < held.slots.value; i += pixels, to += pixels * held.slot_bytes) {
        const Slot slot = in_shared<Slot>(held.table)[i];
        start_copy<sizeof(Vector)>(to ^ swizzle(held, to), corner + slot.offset,
                                   (chunk.count > 0) & placement.holds(box, slot.coordinates));
    }
}

// For any layout and alignment. Neighbours take neighbouring slots.
template <class T>
HD_DEVICE void gather_chunks(const hd_box &box, const hd_chunks &held,
                             const hd_gpu_strides &strides, const T *corner,
                             const Placement &placement, ChannelRange range, int buffer) {
    constexpr int LENGTH = vector_length<T>, HALF = LENGTH / 2, AT_ONCE = 4 / sizeof(T);
    const int count = held.slots.value * held.chunks.value, stride = strides.channel;
    const int half_step = held.pairs ? strides.column : HALF * stride;
#pragma unroll 1
    for (int first = threadIdx.x; first < count; first += AT_ONCE * blockDim.x) {
        uint16_t elements[AT_ONCE][LENGTH];
        int places[AT_ONCE];
#pragma unroll
        for (int turn = 0; turn < AT_ONCE; turn++) {
            const int task = first + turn * blockDim.x, i = task % held.slots;
            const Slot slot = in_shared<Slot>(held.table)[i];
            const Chunk chunk(held, range, task / held.slots, LENGTH);
            const T *from = corner + (slot.offset + chunk.channel * stride);
            places[turn] = buffer + task / held.slots * CHUNK + i * held.slot_bytes;
            places[turn] ^= swizzle(held, places[turn]);
#pragma unroll
            for (int half = 0; half < 2; half++) {
                const bool inside =
                    (task < count) & placement.holds(box, slot.coordinates + half * held.pairs);
                const int wanted = !inside      ? 0
                                   : held.pairs ? chunk.count
                                                : chunk.count - half * HALF;
#pragma unroll
                for (int e = 0; e < HALF; e++) {
                    const T *element = from + (half * half_step + e * stride);
                    if constexpr (sizeof(T) == 4)
                        start_copy<4>(places[turn] + 4 * (half * HALF + e), element, e < wanted);
                    else
                        elements[turn][half * HALF + e] =
                            e < wanted ? __ldg(reinterpret_cast<const uint16_t *>(element)) : 0;
                }
            }
        }
        if constexpr (sizeof(T) == 2) {
#pragma unroll
            for (int turn = 0; turn < AT_ONCE; turn++)
                if (first + turn * blockDim.x < count)
                    *in_shared<Vector>(places[turn]) =
                        gather<uint16_t>([&](int e) { return elements[turn][e]; });
        }
    }
}

// Starts to copy a tile's box, with zeros for all that is outside the tensor.
template <class T>
HD_DEVICE void copy_box(const hd_box &box, const hd_chunks &held, const hd_gpu_strides &strides,
                        const void *tensor, Placement placement, ChannelRange range, int buffer) {
    const T *corner = static_cast<const T *>(tensor) + placement.offset;
    if (held.vectors && !misalignment(tensor))
        copy_vectors(box, held, corner, placement, range, buffer);
    else
        gather_chunks(box, held, strides, corner, placement, range, buffer);
}
