/* The sizes of the weights, which the guard needs. They are measured while the weights are packed.
 * Each group has its hd_weight_sizes, and after that the sums that it was made from:
 * [panel][source channel][kernel's plane][hd_weight_sums()]. */
#include "conv/cpu/winograd/guard.h"

#include <math.h>
#include <string.h>

static int64_t plane_sums(const hd_conv *conv) {
    return hd_weight_sums(hd_plane_taps(conv));
}

static int64_t channel_sums(const hd_conv *conv) {
    return conv->planes.kernel * plane_sums(conv);
}

/* Where a panel's sums begin, within its group's floats. */
static int64_t sums_at(const hd_conv *conv, int64_t panel) {
    return (int64_t)(sizeof(hd_weight_sizes) / sizeof(float)) + hd_taps_at(conv) +
           hd_round_up(conv->taps, HD_LINE_FLOATS) +
           panel * channel_sums(conv) * hd_round_up(conv->source_channels, HD_LINE_FLOATS);
}

int64_t hd_weight_size_floats(const hd_conv *conv) {
    /* The line more lets them begin on one. */
    return conv->groups * sums_at(conv, hd_panels_per_group(conv)) + HD_LINE_FLOATS;
}

static int64_t group_at(const hd_conv *conv, hd_simd_shape simd, int64_t group) {
    const int64_t plain = hd_winograd_weights_at(conv, simd) - hd_weight_size_floats(conv);
    return hd_round_up(plain, HD_LINE_FLOATS) + group * sums_at(conv, hd_panels_per_group(conv));
}

const hd_weight_sizes *hd_weight_sizes_of(const hd_conv_job *job, int64_t group) {
    return (const void *)(job->weights + group_at(job->conv, job->target->simd, group));
}

void hd_measure_piece(const hd_panel_piece *piece, const hd_target *target, const float *rows,
                      float *packed) {
    const hd_panel *panel = &piece->panel;
    float *sums = packed + group_at(piece->conv, target->simd, panel->group) +
                  sums_at(piece->conv, panel->channel / hd_panel_width(piece->conv));
    HD_KERNELS_FOR(hd_guard, target->cpu.isa)
        ->sum_weights(rows, piece->sources.count, piece->conv->planes.kernel,
                      hd_plane_taps(piece->conv), panel->width,
                      sums + piece->sources.first * channel_sums(piece->conv));
}

/* `taps` is the shape that the channels' kernels have on the whole, with 1 at its highest. */
static void find_shape(const hd_conv *conv, const float *sums, hd_weight_sizes *sizes) {
    const int64_t in_plane = hd_plane_taps(conv);
    float *taps = sizes->values + hd_taps_at(conv), repeated = 0, middles = 0, top = 0;
    memset(taps, 0, (size_t)conv->taps * sizeof *taps);
    for (int64_t c = 0; c < conv->source_channels; c++) {
        for (int64_t first = 0; first < conv->taps; first += in_plane, sums += plane_sums(conv)) {
            repeated += sums[HD_REPEATED];
            middles += sums[HD_TAP_SUMS + in_plane / 2];
            for (int64_t tap = 0; tap < in_plane; tap++)
                taps[first + tap] += sums[HD_TAP_SUMS + tap];
        }
    }
    sizes->repeat = repeated > 0.6F * middles;
    for (int64_t tap = 0; tap < conv->taps; tap++)
        top = taps[tap] > top ? taps[tap] : top;
    for (int64_t tap = 0; tap < conv->taps; tap++)
        taps[tap] = taps[tap] > top / HD_SIZE_SCALE ? taps[tap] / top : 0;
}

/* The square of a mean is near the mean of the squares only if the values are nearly equal. For
 * uniform noise it is 0.75 of that. */
static bool filters_are_alike(const hd_conv *conv, const float *sums) {
    double squares = 0, total = 0;
    const int64_t planes = conv->source_channels * conv->planes.kernel;
    for (int64_t i = 0; i < planes; i++, sums += plane_sums(conv)) {
        double of_sums = 0;
        for (int64_t tap = 0; tap < hd_plane_taps(conv); tap++)
            of_sums += (double)sums[HD_TAP_SUMS + tap] * sums[HD_TAP_SUMS + tap];
        total += of_sums;
        squares += sums[HD_SQUARES];
    }
    return total > 0.9 * squares * (double)conv->destination_channels;
}

/* `high` is no less than any one tap's mean, as G passes some taps on more strongly than others.
 * Squares that underflow are covered by its least value, and those that overflow make it infinite.
 */
static void size_channels(const hd_conv *conv, const float *sums, hd_weight_sizes *sizes) {
    const float share = 1 / (float)conv->destination_channels;
    const float *taps = sizes->values + hd_taps_at(conv);
    float *high = sizes->values, *low = high + hd_low_at(conv), inverses[HD_MAX_KERNEL_TAPS];
    for (int64_t tap = 0; tap < conv->taps; tap++)
        inverses[tap] = taps[tap] > 0 ? 1 / taps[tap] : NAN;
    const int64_t in_plane = hd_plane_taps(conv);
    double total = 0;
    for (int64_t c = 0; c < conv->source_channels; c++) {
        float most = 0, least = INFINITY, squares = 0;
        for (int64_t first = 0; first < conv->taps; first += in_plane, sums += plane_sums(conv)) {
            squares =
                sums[HD_SQUARES] > squares || isnan(sums[HD_SQUARES]) ? sums[HD_SQUARES] : squares;
            for (int64_t tap = 0; tap < in_plane; tap++) {
                const float sum = sums[HD_TAP_SUMS + tap], height = sum * inverses[first + tap];
                most = sum > most ? sum : most;
                least = height < least ? height : least;
            }
        }
        least = least < most ? least : most;
        most = most * share > 1 / HD_SIZE_SCALE ? most * share : 1 / HD_SIZE_SCALE;
        const float root = sqrtf(squares * share / (float)in_plane);
        high[c] = (root < most ? most : root) * HD_SIZE_SCALE; /* keeps a NaN */
        low[c] = least * HD_SIZE_SCALE * share;
        total += high[c] + HD_SIZE_SCALE;
    }
    for (int64_t c = conv->source_channels; c < hd_low_at(conv); c++)
        high[c] = low[c] = 0;
    sizes->floor = (float)(total * (double)conv->planes.kernel * HD_UNDERFLOW);
}

void hd_finish_weight_sizes(const hd_conv *conv, const hd_target *target, float *packed) {
    const int64_t floats = conv->source_channels * channel_sums(conv);
    for (int64_t group = 0; group < conv->groups; group++) {
        float *start = packed + group_at(conv, target->simd, group);
        float *sums = start + sums_at(conv, 0);
        for (int64_t panel = 1; panel < hd_panels_per_group(conv); panel++) {
            const float *more = start + sums_at(conv, panel);
            for (int64_t i = 0; i < floats; i++)
                sums[i] += more[i];
        }
        hd_weight_sizes *sizes = (void *)start;
        sizes->alike = filters_are_alike(conv, sums);
        find_shape(conv, sums, sizes);
        size_channels(conv, sums, sizes);
    }
}
