#include "conv/cpu/lanewise/lanewise.h"

#include "simd/simd.h"

enum {
    MAX_GRADIENT_TAPS = 9
};

/* Where the prefetches of a gradient run stand, and their steps per cell, in floats. */
typedef struct {
    const float *source, *dy;
    int64_t source_step, dy_step;
} cursor;

/* Adds `taps` taps from `first` on, for one vector of channels and the accumulators from `first_j`
 * on that fit the registers. Taps past the last are dropped. */
HD_INLINE void add_taps(const hd_lanewise_gradient_run *run, int size, int taps,
                        const int64_t *entries, int64_t first, int first_j, int64_t channel,
                        int64_t lanes, cursor *ahead) {
    const hd_tap_table *table = &run->table;
    const int held = HD_LANEWISE_HELD(REGISTERS, size);
    const int64_t all_taps = table->row_taps * table->column_taps;
    vec sums[REGISTERS];
    HD_UNROLL
    for (int i = 0; i < taps * held; i++)
        sums[i] = vec_zero();
    for (int64_t cell = 0; cell < table->cells; cell++) {
        prefetch_to_l2(ahead->source += ahead->source_step);
        prefetch_to_l2(ahead->dy += ahead->dy_step);
        vec pixels[MAX_GRADIENT_TAPS];
        HD_UNROLL
        for (int t = 0; t < taps; t++)
            pixels[t] = vec_load_first(
                table->entries[entries[t] + cell * table->cell_stride] + channel, lanes);
        /* In the order of a Gray code, one swap leads from each j to the next. */
        vec dy = vec_load_first(run->dy + cell * run->dy_stride + channel, lanes);
        dy = first_j ? vec_swap(dy, first_j) : dy;
        HD_UNROLL
        for (int step = 0; step < held; step++) {
            dy = step ? vec_swap(dy, step & -step) : dy;
            HD_UNROLL
            for (int t = 0; t < taps; t++)
                vec_accumulate(&sums[t * held + (step ^ step >> 1)], pixels[t], dy);
        }
    }
    float *to = run->sums + (channel * all_taps + first * LANES) * size;
    HD_UNROLL
    for (int i = 0; i < taps * held; i++) {
        float *sum = to + (int64_t)(i / held * size + first_j + i % held) * LANES;
        if (first + i / held < all_taps)
            vec_store(sum, vec_load(sum) + sums[i]);
    }
}

HD_INLINE void add_vector(const hd_lanewise_gradient_run *run, int size, int taps,
                          const int64_t *entries, int64_t first, int64_t channel, int64_t lanes,
                          cursor *ahead) {
    const int held = HD_LANEWISE_HELD(REGISTERS, size);
    add_taps(run, size, taps, entries, first, 0, channel, lanes, ahead);
    if (held < size)
        add_taps(run, size, taps, entries, first, held, channel, lanes, ahead);
}

HD_INLINE void add_gradient_as(const hd_lanewise_gradient_run *run, int size) {
    const hd_tap_table *table = &run->table;
    const int taps = size == 1 ? MAX_GRADIENT_TAPS : 3;
    const int64_t all_taps = table->row_taps * table->column_taps;
    const int64_t passes = hd_divide_up(all_taps, taps) * size / HD_LANEWISE_HELD(REGISTERS, size);
    cursor ahead = {run->dy, run->dy, 0, 0};
    if (run->next_source)
        ahead = (cursor){run->next_source, run->next_dy,
                         hd_divide_up(LANES * run->source_per_cell, passes),
                         hd_divide_up(LANES, passes)};
    for (int64_t first = 0; first < all_taps; first += taps) {
        int64_t entries[MAX_GRADIENT_TAPS];
        for (int t = 0; t < taps; t++) {
            const int64_t tap = hd_min(first + t, all_taps - 1);
            entries[t] = tap / table->column_taps * table->row_stride +
                         tap % table->column_taps * table->tap_stride;
        }
        int64_t channel = 0;
        for (; channel + LANES <= run->channels; channel += LANES)
            add_vector(run, size, taps, entries, first, channel, LANES, &ahead);
        if (channel < run->channels)
            add_vector(run, size, taps, entries, first, channel, run->channels - channel, &ahead);
    }
}

static void add_gradient(const hd_lanewise_gradient_run *run) {
    if (run->group_size == 8 && LANES >= 8)
        add_gradient_as(run, 8);
    else if (run->group_size == 4)
        add_gradient_as(run, 4);
    else if (run->group_size == 2)
        add_gradient_as(run, 2);
    else
        add_gradient_as(run, 1);
}

const hd_lanewise_gradient_kernels HD_KERNEL(hd_lanewise_gradient) = {add_gradient};
