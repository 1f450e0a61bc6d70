#include "conv/cpu/direct/sparse.h"

#include "conv/cpu/direct/direct.h"
#include "conv/cpu/panels.h"

#include <math.h>

enum {
    LEAST_PIXELS = 24,
    AMPLE_PIXELS = 48,
    LEAST_CHANNELS = 32, /* of the source */
    SAMPLES = 4,         /* pixels, by which a block is judged */
};

/* The share of values that are not zero. On Zen 3, skipping the others is 1.3 times as fast as the
 * dense product at 0.5, and level with it at 0.7. */
static const double most_density = 0.65;

static int64_t panels_of(const hd_conv *conv, int64_t vectors) {
    return vectors / conv->matmul->tile.vectors;
}

/* ---- Planning ---- */

static bool is_large_enough(const hd_conv *conv, int64_t pixels, int64_t panels) {
    return pixels >= LEAST_PIXELS && panels >= panels_of(conv, HD_LEAST_SPARSE_VECTORS);
}

static int64_t whole_panels(const hd_conv *conv) {
    return conv->destination_channels / hd_panel_width(conv);
}

/* A sum that underflows to -0 stays so if the zeros after it are skipped. So a reproducible plan,
 * whose blocks depend on the threads, takes them all. */
static bool suits(const hd_conv *conv, const hd_target *target) {
    return conv->matmul->sparse && !target->reproducible && conv->groups == 1 &&
           conv->source_channels >= LEAST_CHANNELS &&
           is_large_enough(conv, hd_cells(conv), whole_panels(conv));
}

double hd_plan_for_zeros(const hd_conv_search *search, int64_t segments,
                         hd_conv_candidate *candidate) {
    const hd_conv *conv = search->conv;
    hd_direct_blocking *blocking = &candidate->direct;
    const int64_t cells = blocking->cells_per_block;
    if (!suits(conv, search->target))
        return 1;
    blocking->skips_zeros =
        is_large_enough(conv, cells, whole_panels(conv) / blocking->bands.slices);
    if (!blocking->skips_zeros)
        return 1.08;
    const int64_t arrays = segments * conv->source_channels > blocking->depth ? 2 : 1;
    blocking->sums_at = hd_reserve(
        &candidate->worker_bytes,
        arrays * cells * HD_MOST_SPARSE_VECTORS * conv->matmul->tile.lanes, sizeof(float));
    /* Each block fetches the weights into L1 again. */
    return 1 + fmax(0, 1.5 / (double)cells - 1.5 / (double)hd_min(hd_cells(conv), AMPLE_PIXELS));
}

/* ---- Running ---- */

/* A source that no ReLU has made is told by its first sample. */
static bool has_enough_zeros(const hd_sparse_block *block) {
    const hd_conv *conv = block->job->conv;
    const int64_t values = block->segments * conv->source_channels;
    int64_t nonzeros = 0;
    for (int64_t i = 0; i < SAMPLES; i++) {
        const float *const *pixel = block->table + i * block->pixels / SAMPLES;
        for (int64_t segment = 0; segment < block->segments; segment++)
            nonzeros += conv->matmul->sparse->count_nonzeros(
                pixel[segment * block->job->plan->direct.cells_per_block], conv->source_channels);
        if (nonzeros == values * (i + 1))
            return false;
    }
    return (double)nonzeros <= most_density * (double)(values * SAMPLES);
}

/* Takes a few steps at a time, and sums them in the same pieces as the dense product. */
static bool multiply_by_panels(const hd_sparse_block *block, heddle_range panels) {
    const hd_conv *conv = block->job->conv;
    const hd_direct_blocking *blocking = &block->job->plan->direct;
    const int64_t length = conv->source_channels, width = hd_panel_width(conv);
    const hd_pieces pieces = hd_pieces_of(blocking, block->segments, length);
    const int64_t stride = conv->taps * length * width;
    const float *weights =
        block->job->weights + panels.first * stride + block->slot * length * width;
    float *totals = hd_worker_scratch(block->job, block->worker, blocking->sums_at);
    float *running = totals;
    hd_sparse_product product = {.rows = block->pixels,
                                 .panels = panels.count,
                                 .panel_stride = stride,
                                 .places = block->places,
                                 .channel = panels.first * width - block->first_channel};
    bool finite = true;
    for (int64_t segment = 0; segment < block->segments; segment++) {
        for (int64_t at = 0; at < length; at += product.depth) {
            const int64_t piece_end = hd_min(hd_round_up(at + 1, pieces.depth), length);
            const int64_t end = hd_min(at + HD_SPARSE_DEPTH, piece_end);
            const bool last = segment + 1 == block->segments && end == length;
            const bool closes = last || (end == piece_end && (segment + 1) % pieces.segments == 0);
            product.table = block->table + segment * blocking->cells_per_block;
            product.offset = at;
            product.depth = end - at;
            product.panel = weights + (segment * length + at) * width;
            product.earlier = closes && running != totals ? totals : NULL;
            product.sums = closes ? totals : running;
            product.sink = last ? block->sink : NULL;
            product.next_panel =
                last ? weights + panels.count * stride - product.panel : product.depth * width;
            finite = conv->matmul->sparse->multiply(&product);
            product.start = closes ? NULL : running;
            running = closes ? totals + block->pixels * panels.count * width : running;
        }
    }
    return finite;
}

/* The panels go in even sets, as far as those are wide enough. */
static int64_t next_set(const hd_conv *conv, int64_t left) {
    const int64_t most = panels_of(conv, HD_MOST_SPARSE_VECTORS), even = hd_even_block(left, most);
    return left - even >= panels_of(conv, HD_LEAST_SPARSE_VECTORS) ? even : hd_min(left, most);
}

int64_t hd_multiply_without_zeros(const hd_sparse_block *block, heddle_range panels) {
    const hd_conv *conv = block->job->conv;
    const int64_t whole = hd_min(panels.count, whole_panels(conv) - panels.first);
    if (!is_large_enough(conv, block->pixels, whole) ||
        hd_short_chain_length(block->sink) < block->sink->post_op_count || !has_enough_zeros(block))
        return 0;

    int64_t done = 0;
    while (is_large_enough(conv, block->pixels, whole - done)) {
        const heddle_range set = {panels.first + done, next_set(conv, whole - done)};
        if (!multiply_by_panels(block, set))
            break;
        done += set.count;
    }
    return done;
}
