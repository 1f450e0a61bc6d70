#include "conv/reductions/boxes.h"

#include "epilogue/kernels/store.h"

enum {
    PIXELS = 8
};

static void store(const float *pixels, int64_t count, int64_t channels, const hd_sink *sink,
                  int64_t place, int64_t step) {
    for (int64_t first = 0; first < count; first += PIXELS) {
        const int64_t rows = hd_min(PIXELS, count - first);
        int64_t places[PIXELS];
        const float *from[PIXELS];
        HD_UNROLL
        for (int r = 0; r < PIXELS; r++) {
            const int64_t pixel = first + hd_min(r, rows - 1);
            places[r] = place + pixel * step;
            from[r] = pixels + pixel * channels;
        }
        for (int64_t channel = 0; channel < channels; channel += LANES) {
            const int64_t lanes = hd_min(LANES, channels - channel);
            vec tile[PIXELS];
            HD_UNROLL
            for (int r = 0; r < PIXELS; r++)
                tile[r] = vec_load_first(from[r] + channel, lanes);
            store_tile(tile, (tile_shape){PIXELS, 1, 0, rows, lanes, places, channel}, sink);
        }
    }
}

const hd_box_kernels HD_KERNEL(hd_boxes) = {store};
