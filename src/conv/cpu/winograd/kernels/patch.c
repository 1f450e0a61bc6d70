/* Moving the pixels of the tiles that Winograd's guard sets aside. */
#include "conv/cpu/winograd/set_aside.h"

#include "epilogue/kernels/store.h"

enum {
    STORED_PIXELS = 6 /* at a time */
};

static void copy_pixels(const float *from, int64_t from_stride, int64_t pixels, int64_t channels,
                        float *to, int64_t to_stride) {
    for (int64_t channel = 0; channel < channels; channel += LANES) {
        const int64_t lanes = hd_min(LANES, channels - channel);
        for (int64_t pixel = 0; pixel < pixels; pixel++)
            vec_store(to + pixel * to_stride + channel,
                      vec_load_first(from + pixel * from_stride + channel, lanes));
    }
}

HD_INLINE void store_pixels(const float *sums, int64_t stride, const int64_t *places, int64_t rows,
                            int64_t channel, int64_t lanes, const hd_sink *sink) {
    vec tile[STORED_PIXELS];
    HD_UNROLL
    for (int r = 0; r < STORED_PIXELS; r++)
        tile[r] = r < rows ? vec_load(sums + r * stride + channel) : vec_zero();
    store_tile(tile, (tile_shape){STORED_PIXELS, 1, 0, rows, lanes, places, channel}, sink);
}

static void store(const float *sums, int64_t stride, const int64_t *places, int64_t pixels,
                  int64_t channels, const hd_sink *shared_sink) {
    const hd_sink sink = *shared_sink; /* which the stores cannot alias */
    for (int64_t pixel = 0; pixel < pixels; pixel += STORED_PIXELS) {
        const int64_t rows = hd_min(STORED_PIXELS, pixels - pixel);
        const float *from = sums + pixel * stride;
        int64_t channel = 0;
        for (; rows == STORED_PIXELS && channel + LANES <= channels; channel += LANES)
            store_pixels(from, stride, places + pixel, STORED_PIXELS, channel, LANES, &sink);
        for (; channel < channels; channel += LANES)
            store_pixels(from, stride, places + pixel, rows, channel,
                         hd_min(LANES, channels - channel), &sink);
    }
}

const hd_patch_kernels HD_KERNEL(hd_patch) = {copy_pixels, store};
