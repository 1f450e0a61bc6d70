#include "conv/cpu/split/weights.h"

#include "base/parallel.h"
#include "conv/cost.h"
#include "matmul/split_matrices.h"

#include <string.h>

static int64_t folded_taps(const hd_conv *conv) {
    const int64_t taps = conv->columns.kernel, depth = hd_times(taps, conv->source_channels);
    return conv->pass == HEDDLE_CONV_FORWARD && depth <= HD_MOST_FOLDED_DEPTH &&
                   3 * hd_chunks(depth) <= 2 * taps * hd_chunks(conv->source_channels)
               ? taps
               : 1;
}

hd_split_layer hd_split_layer_of(const hd_conv *conv) {
    const int64_t sources = conv->source_channels, destinations = conv->destination_channels;
    hd_split_layer layer = {0, conv->groups, destinations, .folded = folded_taps(conv)};
    layer.depth = layer.folded * sources;
    if (conv->pass != HEDDLE_CONV_BACKWARD_WEIGHTS && conv->groups > 1 && sources == destinations &&
        HD_TILE_SIDE % sources == 0)
        layer = (hd_split_layer){sources, 1, conv->groups * destinations, 1, .depth = HD_CHUNK};
    layer.slots = conv->taps / layer.folded;
    layer.chunks = hd_chunks(layer.depth);
    layer.panels = hd_divide_up(layer.destinations, HD_SPLIT_WIDTH);
    return layer;
}

typedef struct {
    const hd_conv *conv;
    hd_split_layer layer;
    const hd_split_kernel *kernel;
    const float *plain, *scale;
    char *packed;
} splitting;

/* A task takes one chunk of a panel, in all slots. */
static int64_t task_count(const hd_conv *conv) {
    const hd_split_layer layer = hd_split_layer_of(conv);
    return layer.groups * layer.panels * layer.chunks;
}

int64_t hd_split_weight_bytes(const hd_conv *conv, int pieces) {
    return hd_times(task_count(conv), hd_split_layer_of(conv).slots * hd_step_bytes(pieces));
}

static bool has_lines(const hd_conv *conv) {
    const hd_split_layer layer = hd_split_layer_of(conv);
    return layer.folded == 1 && !layer.diagonal &&
           (conv->weights.source == 1 || conv->weights.destination == 1);
}

static double arithmetic_cycles(const hd_conv *conv, int pieces) {
    const double lines = (double)hd_split_weight_bytes(conv, pieces) / HD_LINE_BYTES;
    return 2 * lines * hd_factors.split_line +
           (has_lines(conv) ? 0 : lines / pieces * HD_CHUNK * hd_factors.split_gather);
}

static int worker_count(const hd_conv *conv, const hd_target *target, int pieces) {
    return (int)hd_min(hd_useful_threads(target, arithmetic_cycles(conv, pieces)),
                       task_count(conv));
}

double hd_weight_splitting_cycles(const hd_conv *conv, const hd_target *target, int pieces) {
    const int workers = worker_count(conv, target, pieces);
    const double moved =
        (double)hd_split_weight_bytes(conv, pieces) + (double)hd_plain_weight_bytes(conv);
    const double transfers = moved * hd_factors.pack_spill * hd_l2_misses(target, moved / workers) *
                             hd_byte_costs_of(target, target->threads, moved).far;
    return hd_loop_cycles(target, arithmetic_cycles(conv, pieces) + transfers, task_count(conv), 1,
                          workers);
}

/* Some of a slot's depth, for the filters of a panel, which are numbered through the groups. */
typedef struct {
    heddle_range filters, depth;
    int64_t tap; /* the slot's first */
} step_weights;

static void split_in_place(const splitting *s, step_weights w, char *step) {
    const hd_weight_view *view = &s->conv->weights;
    const float *first = s->plain + hd_filter_offset(s->conv, w.filters.first) +
                         hd_tap_offset(s->conv, w.tap) + w.depth.first * view->source;
    const hd_matrix weights = {first, w.depth.count, w.filters.count, view->source,
                               view->destination};
    hd_split_right(s->kernel, weights, step, &(hd_split_product){.tap_count = 1});
}

static void split_gathered(const splitting *s, step_weights w, char *step) {
    const hd_conv *conv = s->conv;
    const int64_t group = s->layer.diagonal, count = group ? group : w.depth.count;
    int64_t offsets[HD_CHUNK];
    for (int64_t i = 0, at = w.depth.first; i < count; i++, at++)
        offsets[i] = s->layer.folded == 1
                         ? hd_tap_offset(conv, w.tap) + at * conv->weights.source
                         : hd_tap_offset(conv, w.tap + at / conv->source_channels) +
                               at % conv->source_channels * conv->weights.source;
    float gathered[HD_SPLIT_WIDTH][HD_CHUNK];
    if (group)
        memset(gathered, 0, sizeof gathered);
    for (int64_t n = 0; n < w.filters.count; n++) {
        const float *filter = s->plain + hd_filter_offset(conv, w.filters.first + n);
        const float factor = s->scale ? s->scale[w.filters.first + n] : 1;
        float *to = gathered[n] + (n & -group);
        for (int64_t i = 0; i < count; i++)
            to[i] = filter[offsets[i]] * factor;
    }
    hd_split_right(s->kernel, (hd_matrix){gathered[0], w.depth.count, w.filters.count, 1, HD_CHUNK},
                   step, &(hd_split_product){.tap_count = 1});
}

static void split_chunk(const void *argument, int64_t index, int worker) {
    (void)worker;
    const splitting *s = argument;
    const hd_split_layer *layer = &s->layer;
    const int64_t panel = index / layer->chunks, channel = panel % layer->panels * HD_SPLIT_WIDTH;
    const int64_t at = index % layer->chunks * HD_CHUNK, channels = layer->destinations;
    const heddle_range filters = {panel / layer->panels * channels + channel,
                                  hd_min(HD_SPLIT_WIDTH, channels - channel)};
    step_weights w = {filters, .depth = {at, hd_min(HD_CHUNK, layer->depth - at)}};
    const bool in_place = has_lines(s->conv) && !s->scale;
    for (int64_t i = 0; i < layer->slots; i++, w.tap += layer->folded) {
        const int64_t slot = index * layer->slots + hd_tap_slot(s->conv, i);
        (in_place ? split_in_place
                  : split_gathered)(s, w, s->packed + slot * hd_step_bytes(s->kernel->pieces));
    }
}

void hd_split_weights(const hd_conv *conv, const hd_target *target, int pieces, const float *plain,
                      const float *scale, void *packed, const heddle_context *context) {
    const splitting s = {
        conv,  hd_split_layer_of(conv), hd_split_kernel_for(&target->cpu, pieces), plain, scale,
        packed};
    hd_parallel_for(context, worker_count(conv, target, pieces), task_count(conv), split_chunk, &s);
}
