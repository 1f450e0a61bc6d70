// The boxes of banded.h in shared memory, with a sheet for each channel.
#pragma once

#include "conv/cuda/tensor_cores/banded.h"
#include "conv/cuda/tensor_cores/tiling.cuh"

HD_DEVICE const hd_banded &banded_of(const hd_gpu_conv &p) {
    return reinterpret_cast<const hd_banded &>(p.settings);
}

// A row of a box.
struct alignas(16) Line {
    Slot slot;
    int place; // in a sheet
};

// The sheets of every second vector of channels are half of the banks further on.
template <class T> HD_DEVICE int sheet_of(const hd_sheets &sheets, int channel) {
    return sheets.start + channel * sheets.sheet_bytes + channel / vector_length<T> * 64;
}

// A barrier must follow. place_of(image, row) gives a row's place in a sheet.
template <class T, class Places>
HD_DEVICE void prepare_sheets(const hd_box &box, const hd_sheets &sheets,
                              const hd_gpu_strides &strides, Places place_of) {
    const int end = sheet_of<T>(sheets, blockDim.x / WARP);
    for (int at = sheets.start + threadIdx.x * sizeof(Vector); at < end;
         at += blockDim.x * sizeof(Vector))
        *in_shared<Vector>(at) = {};
    const hd_divisor &rows = box.axes[HD_BOX_ROWS].extent;
#pragma unroll 1
    for (int i = threadIdx.x; i < sheets.lines; i += blockDim.x)
        in_shared<Line>(sheets.table)[i] = {
            slot_at(box, strides, {i / rows * box.axes[HD_BOX_IMAGES].scale, 0, i % rows, 0}),
            place_of(i / rows, i % rows)};
}

// A vector of channels of one pixel, with zeros from the count on.
template <class T, bool WHOLE>
HD_DEVICE Vector load_channels(const T *from, int stride, int count) {
    if constexpr (WHOLE)
        return count > 0 ? __ldg(reinterpret_cast<const Vector *>(from)) : Vector{};
    using Bits = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;
    return gather<Bits>([&](int i) {
        return i < count ? __ldg(reinterpret_cast<const Bits *>(from) + i * stride) : 0;
    });
}

// A thread takes a vector of channels of a word, whose halves are neighbours along PAIR_AXIS.
template <class T, int PAIR_AXIS, bool WHOLE>
HD_DEVICE void copy_words(const hd_banded &b, const hd_box &box, const hd_sheets &sheets,
                          const hd_gpu_strides &strides, const T *corner, Placement placement,
                          int channels) {
    constexpr int LENGTH = vector_length<T>, HALVES = 4 / sizeof(T),
                  AT_ONCE = (WHOLE ? 6 : 2) / HALVES;
    const hd_divisor &across = box.axes[HD_BOX_COLUMNS].extent;
    constexpr int RUN = LENGTH * WARP;
    const int scale = box.axes[HD_BOX_COLUMNS].scale;
    const int chunk = WHOLE ? threadIdx.x % b.chunks : threadIdx.x / RUN;
    const int sheet = sheet_of<T>(sheets, chunk * LENGTH), stride = strides.channel;
    corner += chunk * LENGTH * stride;
#pragma unroll 1
    for (int first = WHOLE ? threadIdx.x / b.chunks : threadIdx.x - chunk * RUN;
         first < sheets.words; first += AT_ONCE * RUN) {
        Vector loaded[AT_ONCE][HALVES];
        int places[AT_ONCE];
#pragma unroll
        for (int turn = 0; turn < AT_ONCE; turn++) {
            const int word = min(first + turn * RUN, sheets.words - 1),
                      column = word % across * scale;
            const Line line = in_shared<Line>(sheets.table)[word / across];
            places[turn] = sheet + line.place + word % across * 4;
#pragma unroll
            for (int half = 0; half < HALVES; half++) {
                const int offset = line.slot.offset + column * static_cast<int>(strides.column) +
                                   half * static_cast<int>(stride_along(strides, PAIR_AXIS));
                const bool inside = (first + turn * RUN < sheets.words) &
                                    placement.holds(box, line.slot.coordinates + column +
                                                             (half << box.axes[PAIR_AXIS].shift));
                loaded[turn][half] = load_channels<T, WHOLE>(
                    corner + offset, stride, inside ? channels - chunk * LENGTH : 0);
            }
        }
#pragma unroll
        for (int turn = 0; turn < AT_ONCE && first + turn * RUN < sheets.words; turn++) {
            const Vector &low = loaded[turn][0], &high = loaded[turn][HALVES - 1];
            const uint32_t lows[] = {low.x, low.y, low.z, low.w},
                           highs[] = {high.x, high.y, high.z, high.w};
#pragma unroll
            for (int i = 0; i < LENGTH; i++)
                *in_shared<uint32_t>(places[turn] + i * sheets.sheet_bytes) =
                    HALVES == 1 ? lows[i % 4]
                                : __byte_perm(lows[i / 2], highs[i / 2], i % 2 ? 0x7632 : 0x5410);
        }
    }
}

// Copies a tile's box, with zeros for all that is outside the tensor.
template <class T, int PAIR_AXIS>
HD_DEVICE void fill_sheets(const hd_gpu_conv &p, const hd_box &box, const hd_sheets &sheets,
                           const hd_gpu_strides &strides, const void *tensor, Placement placement,
                           int first_channel) {
    const T *corner =
        static_cast<const T *>(tensor) + (placement.offset + first_channel * strides.channel);
    const int channels = p.layer.groups - first_channel;
    if (sheets.vectors && !misalignment(tensor))
        copy_words<T, PAIR_AXIS, true>(banded_of(p), box, sheets, strides, corner, placement,
                                       channels);
    else
        copy_words<T, PAIR_AXIS, false>(banded_of(p), box, sheets, strides, corner, placement,
                                        channels);
}
