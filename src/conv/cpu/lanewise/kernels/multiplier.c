/* Depthwise layers with a channel multiplier. Vectors run along the destination channels, and a
 * shuffle gives each lane the source channel of its group. */
#include "conv/cpu/lanewise/lanewise.h"

#include "epilogue/kernels/store.h"

enum {
    PIXELS = HD_LANEWISE_MAX_TILE
};

/* The source channels of one vector of results, and which of them each lane takes. */
typedef struct {
    heddle_range channels;
    vec_bits order;
} lane_sources;

HD_INLINE lane_sources sources_of(int64_t channel, int64_t lanes, int64_t multiplier) {
    lane_sources sources = {.channels = {channel / multiplier, 0}};
    int64_t copy = channel % multiplier;
    for (int lane = 0, source = 0; lane < lanes; lane++) {
        sources.order[lane] = source;
        sources.channels.count = source + 1;
        if (++copy == multiplier) {
            copy = 0;
            source++;
        }
    }
    return sources;
}

HD_INLINE vec load_repeated(const float *pixel, lane_sources sources) {
    const vec values = vec_load_first(pixel + sources.channels.first, sources.channels.count);
#ifdef __clang__ /* which lacks the builtin */
    vec repeated = values;
    HD_UNROLL
    for (int lane = 0; lane < LANES; lane++)
        repeated[lane] = values[sources.order[lane]];
    return repeated;
#else
    return __builtin_shuffle(values, sources.order);
#endif
}

HD_INLINE void sum_taps(vec sums[PIXELS], const hd_tap_table *table, int64_t cell,
                        const float *weights, lane_sources sources) {
    for (int64_t p = 0; p < table->row_taps; p++) {
        const float **row = table->entries + p * table->row_stride + cell * table->cell_stride;
        for (int64_t q = 0; q < table->column_taps; q++, weights += LANES) {
            const float **entries = row + q * table->tap_stride;
            const vec weight = vec_load(weights);
            HD_UNROLL
            for (int i = 0; i < PIXELS; i++)
                vec_accumulate(&sums[i], load_repeated(entries[i * table->cell_stride], sources),
                               weight);
        }
    }
}

static void convolve(const hd_lanewise_run *run) {
    const hd_tap_table table = run->table;
    const hd_sink sink = *run->sink;
    const int64_t end = run->channels.first + run->channels.count;
    for (int64_t channel = run->channels.first; channel < end; channel += LANES) {
        const int64_t lanes = hd_min(LANES, end - channel);
        const lane_sources sources = sources_of(channel, lanes, run->multiplier);
        for (int64_t cell = 0; cell < table.cells; cell += PIXELS) {
            vec sums[PIXELS];
            int64_t places[PIXELS];
            HD_UNROLL
            for (int i = 0; i < PIXELS; i++) {
                sums[i] = vec_zero();
                places[i] = run->place + (cell + i) * run->place_step;
            }
            sum_taps(sums, &table, cell, run->weights + channel * run->weight_stride, sources);
            const int64_t left = hd_min(table.cells - cell, PIXELS);
            store_tile(sums, (tile_shape){PIXELS, 1, 0, left, lanes, places, channel}, &sink);
        }
    }
}

const hd_lanewise_kernels HD_KERNEL(hd_multiplier) = {convolve};
