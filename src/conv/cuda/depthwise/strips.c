/* The launches of the kernels of strips.h. */
#include "conv/cuda/depthwise/strips.h"

#include "conv/cuda/depthwise/cost.h"

#include <string.h>

enum {
    WARP = HEDDLE_WARP_THREADS,
    MOST_TERMS = 1 << 13, /* in a thread's sum for a weight, which keeps it accurate */
};

typedef struct {
    const char *role;
    int kernel, stride, spread, columns, slots, registers;
} strip_kernel;

#define KERNEL_OF_ROW(role, ...) {#role, __VA_ARGS__},
static const strip_kernel kernels[] = {HD_STRIP_KERNELS(KERNEL_OF_ROW)};

/* A launch in the making. */
typedef struct {
    const hd_gpu_conv_search *search;
    const hd_gpu_layer *layer;
    const strip_kernel *kernel;
    hd_strip_walk walk;
    hd_conv_launch offer;
} draft;

static bool suits_axis(const strip_kernel *k, const hd_gpu_axis *axis) {
    return axis->kernel == k->kernel && axis->stride == k->stride && axis->spread == k->spread &&
           (axis->dilation == 1 || k->stride * k->spread == 1);
}

static bool suits(const strip_kernel *k, const hd_gpu_layer *l) {
    const hd_gpu_axis *planes = &l->planes;
    const bool flat = hd_gpu_axis_is_absent(planes);
    const char *role = hd_gpu_is_gradient(l) ? "gradient" : flat ? "flat" : "deep";
    return strcmp(k->role, role) == 0 && suits_axis(k, &l->rows) && suits_axis(k, &l->columns) &&
           planes->spread == 1;
}

/* The positions of a sub-image that strips must cover. */
static int64_t extent_of(const hd_gpu_axis *axis) {
    return hd_divide_up(axis->destination + (axis->pad & (axis->spread - 1)), axis->dilation);
}

static int64_t strip_count(const draft *d) {
    const hd_gpu_layer *l = d->layer;
    return hd_times((int64_t)l->batch * l->planes.destination * d->walk.by_rows.value *
                        d->walk.by_columns.value,
                    (int64_t)l->rows.dilation * l->columns.dilation);
}

static int source_columns(const strip_kernel *k) {
    return ((k->columns - 1) * k->stride + k->kernel - 1) / k->spread + 1;
}

/* The pixels in a slot of a ring, whose rows are whole rounds of a warp's copies. */
static int slot_pixels(const draft *d) {
    const strip_kernel *k = d->kernel;
    const int64_t round = HD_VECTOR_BYTES / hd_dtype_bytes(d->layer->dtype);
    return (int)(k->stride * hd_round_up(source_columns(k), round) +
                 (hd_gpu_is_gradient(d->layer) ? hd_round_up(k->columns, round) : 0));
}

/* ---- Launches ---- */

/* Blocks stay for as many turns as it takes to fit them into so many waves. */
static void offer_teams(draft *d, int64_t resident) {
    hd_strip_walk *w = &d->walk;
    const int64_t team_blocks = (int64_t)w->by_channel_blocks.value * w->by_tap_planes.value;
    const int64_t rounds = hd_divide_up(strip_count(d), w->warps);
    const int64_t most_turns =
        hd_gpu_is_gradient(d->layer) ? MOST_TERMS / (w->strip_rows * w->strip_columns) : rounds;
    for (int64_t waves = 1, last_turns = 0; waves <= 16; waves *= 4) {
        const int64_t turns =
            hd_min(hd_divide_up(rounds, hd_max(waves * resident / team_blocks, 1)), most_turns);
        if (turns == last_turns)
            break;
        last_turns = turns;
        w->teams = (int)hd_divide_up(rounds, turns);
        d->offer.parts = hd_gpu_is_gradient(d->layer) ? w->teams : 0;
        d->offer.launch.blocks = w->teams * team_blocks;
        d->offer.cycles = hd_strips_cycles(d->search, w, &d->offer.launch, turns);
        memcpy(d->offer.settings, w, sizeof *w);
        hd_offer_launch(d->search, &d->offer);
    }
}

/* Strips get shorter until there are plenty. */
static void offer_rows(draft *d) {
    const int64_t rows = extent_of(&d->layer->rows);
    const int64_t resident = hd_resident_blocks(d->search->gpu, &d->offer.launch);
    hd_strip_walk *w = &d->walk;
    w->strip_rows = 0;
    for (int64_t pieces = hd_divide_up(rows, 128); resident; pieces += hd_divide_up(pieces, 2)) {
        const int strip_rows = (int)hd_round_up(hd_divide_up(rows, pieces), d->kernel->spread);
        if (strip_rows == w->strip_rows)
            continue;
        w->strip_rows = strip_rows;
        w->by_rows = hd_divisor_of(hd_divide_up(rows, strip_rows));
        if (strip_count(d) > INT32_MAX / 4)
            break;
        offer_teams(d, resident);
        if (strip_rows <= 2 ||
            strip_count(d) * w->by_channel_blocks.value > 6 * resident * w->warps)
            break;
    }
}

static void offer_blocks(draft *d) {
    const hd_gpu_layer *l = d->layer;
    const int64_t all_chunks = hd_divide_up(l->groups, WARP), row_bytes = WARP * sizeof(float);
    hd_strip_walk *w = &d->walk;
    hd_launch *launch = &d->offer.launch;
    for (w->chunks = 1; w->chunks <= hd_min(all_chunks, 5); w->chunks++) {
        if (hd_round_up(all_chunks, w->chunks) * 8 > all_chunks * 9)
            continue;
        w->by_chunks = hd_divisor_of(w->chunks);
        w->by_channel_blocks = hd_divisor_of(hd_divide_up(all_chunks, w->chunks));
        for (w->warps = w->chunks > 2 ? 1 : 4 / w->chunks; w->warps * w->chunks <= 16;
             w->warps *= 2) {
            const int64_t seats = (int64_t)w->warps * w->chunks, rings = seats * w->ring_bytes;
            const int64_t sums = seats * (l->rows.kernel * l->columns.kernel + 1) * row_bytes;
            const int64_t weights = (int64_t)w->chunks * (l->taps | 1) * row_bytes;
            launch->threads = (int)seats * WARP;
            launch->shared_bytes =
                (int)(hd_gpu_is_gradient(l) ? hd_max(rings, sums) : rings + weights);
            offer_rows(d);
        }
    }
}

static void offer_kernel(const hd_gpu_conv_search *search, const strip_kernel *k) {
    const hd_gpu_layer *l = search->layer;
    const int64_t element_bytes = hd_dtype_bytes(l->dtype);
    draft d = {
        search, l, k,
        .walk = {.strip_columns = k->columns,
                 .by_tap_planes = hd_divisor_of(hd_gpu_is_gradient(l) ? l->planes.kernel : 1),
                 .by_column_dilation = hd_divisor_of(l->columns.dilation),
                 .by_columns = hd_divisor_of(hd_divide_up(extent_of(&l->columns), k->columns)),
                 .by_planes = hd_divisor_of(l->planes.destination),
                 .by_row_dilation = hd_divisor_of(l->rows.dilation),
                 .by_taps = hd_divisor_of(l->taps),
                 .column_bytes = (unsigned)(element_bytes * l->groups * l->columns.dilation)},
        .offer = {{"conv/cuda/depthwise/strips.cu", .registers = k->registers},
                  .alignment = HD_VECTOR_BYTES}};
    d.walk.ring_bytes = (int)(k->slots * element_bytes * WARP * slot_pixels(&d));
    hd_name_kernel(&d.offer.launch, l->dtype, "strips_%s_%d_%d_%d_%d", k->role, k->kernel,
                   k->stride, k->spread, k->columns);
    offer_blocks(&d);
}

static const char *propose(const hd_gpu_conv_search *search) {
    const hd_gpu_layer *l = search->layer;
    if (l->source_channels > 1 || l->destination_channels > 1)
        return "needs one input and one output channel in a group";
    if (!l->channels_last || (int64_t)l->groups * hd_dtype_bytes(l->dtype) % HD_VECTOR_BYTES)
        return "needs channels last, and a multiple of 16 bytes in a pixel";
    const char *declined = hd_gpu_far_reach_declines(l);
    if (declined)
        return declined;
    declined = "needs 3x3, 5x5 or 7x7 taps in a plane, with a stride of 1, or in 2-D of 2";
    for (const strip_kernel *k = kernels; k < kernels + HD_COUNT(kernels); k++) {
        if (suits(k, l)) {
            offer_kernel(search, k);
            declined = NULL;
        }
    }
    return declined;
}

const hd_gpu_conv_method hd_gpu_strips_method = {
    propose, .settings = {"chunks", "warps", "teams", "strip_rows", "strip_columns"}};
