// The kernels that take every layer, with a thread for each sum, and the weight gradient's second
// stage.
#include "conv/cuda/plain_sums.cuh"

constexpr int THREADS = HD_GPU_CONV_PLAIN_THREADS;

template <class Function> HD_DEVICE void for_own_indices(int64_t count, Function function) {
    for (int64_t index = int64_t{blockIdx.x} * THREADS + threadIdx.x; index < count;
         index += int64_t{gridDim.x} * THREADS)
        function(index);
}

template <class T> HD_DEVICE void general(const hd_gpu_conv &p) {
    const hd_gpu_layer &l = p.layer;
    const int channels = l.groups * l.destination_channels;
    for_own_indices(l.batch * l.destination.image, [&](int64_t offset) {
        int64_t image = offset;
        int channel = l.channels_last ? take_digit(image, channels) : 0;
        const Position at = take_pixel(image, l);
        if (!l.channels_last)
            channel = take_digit(image, channels);
        Floats<1> value = {plain_sum<T>(p, static_cast<int>(image), channel, at) +
                           bias_of<T>(p, channel)};
        apply_post_ops<T>(p, value, [&](int) { return Place{offset, channel, true}; });
        static_cast<T *>(p.destination)[offset] = static_cast<T>(value.at[0]);
    });
}

// The rows of partial sums that the caller has asked for.
HD_DEVICE int64_t first_row(const hd_gpu_conv &p) {
    return p.dweight ? 0 : bias_row(p.layer);
}

HD_DEVICE int64_t row_count(const hd_gpu_conv &p) {
    return bias_row(p.layer) + (p.dbias != nullptr) - first_row(p);
}

// Neighbouring threads read neighbouring values of dy.
template <class T> HD_DEVICE void general_gradient(const hd_gpu_conv &p) {
    const hd_gpu_layer &l = p.layer;
    const int channels = l.groups * l.destination_channels;
    for_own_indices(row_count(p) * channels * p.parts, [&](int64_t index) {
        const int inner = take_digit(index, l.channels_last ? channels : p.parts);
        const int outer = take_digit(index, l.channels_last ? p.parts : channels);
        const int channel = l.channels_last ? inner : outer, part = l.channels_last ? outer : inner;
        const int64_t row = first_row(p) + index;
        partial_sum(p, part, row, channel) = plain_partial_sum<T>(p, row, channel, part, p.parts);
    });
}

// ---- The second stage ----

template <class T>
HD_DEVICE void store_gradient(const hd_gpu_conv &p, int64_t row, int channel, float total) {
    const hd_gpu_layer &l = p.layer;
    void *tensor = p.dbias;
    int64_t offset = channel;
    if (row < bias_row(l)) {
        const int source_channel = take_digit(row, l.source_channels);
        tensor = p.dweight;
        offset = weight_offset(l, channel, source_channel, tap_of(l, static_cast<int>(row)));
    }
    const auto store = [&](auto *to) {
        *to = p.accumulate ? static_cast<float>(*to) + total : total;
    };
    if (l.float32_parameters)
        store(static_cast<float *>(tensor) + offset);
    else
        store(static_cast<T *>(tensor) + offset);
}

// Threads that are `width` apart add their values up. The first `width` get the totals.
HD_DEVICE double add_across(double value, int width) {
    __shared__ double values[THREADS];
    values[threadIdx.x] = value;
    __syncthreads();
    for (int other = threadIdx.x + width; other < THREADS && threadIdx.x < width; other += width)
        value += values[other];
    return value;
}

// The whole block works out one sum from the tensors, for its first thread.
template <class T> __device__ __noinline__ float sum_again(const hd_gpu_conv &p, int64_t index) {
    const int channel = take_digit(index, p.layer.groups * p.layer.destination_channels);
    return add_across(plain_partial_sum<T>(p, index, channel, threadIdx.x, THREADS), 1);
}

// So many threads as settings[0] says share the parts of each sum.
template <class T> HD_DEVICE void add_parts(const hd_gpu_conv &p) {
    __shared__ float totals[THREADS];
    await_launch_ahead();
    const int channels = p.layer.groups * p.layer.destination_channels;
    const int sharers = p.settings[0], width = THREADS / sharers;
    const int64_t sums = (bias_row(p.layer) + 1) * channels, start = first_row(p) * channels;
    const int64_t end = start + row_count(p) * channels;
    for (int64_t first = start + int64_t{blockIdx.x} * width; first < end;
         first += int64_t{gridDim.x} * width) {
        int64_t index = first + threadIdx.x % width;
        double sum = 0;
#pragma unroll 8
        for (int part = threadIdx.x / width; part < (index < end ? p.parts : 0); part += sharers)
            sum += p.partial_sums[part * sums + index];
        float total = totals[threadIdx.x] = add_across(sum, width);
        if (__syncthreads_or(isnan(total))) {
            for (int i = 0; i < width; i++) {
                if (!isnan(totals[i]))
                    continue;
                const float again = sum_again<T>(p, first + i);
                __syncthreads();
                if (threadIdx.x == 0)
                    totals[i] = again;
            }
            __syncthreads();
            total = totals[threadIdx.x];
        }
        if (threadIdx.x < width && index < end) {
            const int channel = take_digit(index, channels);
            store_gradient<T>(p, index, channel, total);
        }
    }
}

HD_FOR_CONV_TYPES(HD_DEFINE_CONV_KERNEL, general, HD_GPU_CONV_PLAIN_REGISTERS)
HD_FOR_CONV_TYPES(HD_DEFINE_CONV_KERNEL, general_gradient, HD_GPU_CONV_PLAIN_REGISTERS)
HD_FOR_CONV_TYPES(HD_DEFINE_CONV_KERNEL, add_parts, HD_GPU_CONV_PLAIN_REGISTERS)
