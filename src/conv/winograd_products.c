/* The middle stage of Winograd convolution: one matrix product per position. */
#include "conv/winograd.h"

#include "conv/product.h"

/* The transformed weights of some source channels: panel by panel, `positions` matrices each. */
typedef struct {
    const float *data;
    int64_t first_start; /* hd_panel.start of the panel at `data` */
    int64_t first_position, positions;
    heddle_range sources;
    int64_t rows; /* from one matrix to the next */
} weight_view;

static const float *weights_of(const weight_view *view, const hd_panel *panel, int64_t position) {
    return view->data + ((panel->start - view->first_start) * view->positions +
                         (position - view->first_position) * panel->width) *
                            view->rows;
}

/* The next position that any tile uses, or `end`. */
static int64_t next_position(const hd_tile_block *block, int64_t position, int64_t end) {
    do
        position++;
    while (position < end && !hd_rows_at(block, position));
    return position;
}

/* Multiplies one position, and meanwhile fetches `later` and the weights that come next: in the
 * end those of position `next`. */
static void multiply_position(const hd_tile_block *block, const weight_view *view, int64_t position,
                              int64_t next, heddle_range channels, hd_prefetch later,
                              hd_prefetch tensor) {
    const hd_conv_job *job = block->job;
    const hd_simd_shape simd = job->target->simd;
    const int64_t depth = job->plan->winograd.depth, end = channels.first + channels.count;
    const int64_t sources = view->sources.count;
    int64_t calls =
        hd_divide_up(channels.count, hd_panel_width(simd)) * hd_divide_up(sources, depth);
    hd_product product = {.rows = hd_rows_at(block, position),
                          .stride = block->inputs.row,
                          .sums_stride = block->products.row};
    for (int64_t channel = channels.first; channel < end; channel += hd_panel_width(simd)) {
        const hd_panel panel = hd_panel_at(job->conv, simd, block->group, channel);
        const bool last = channel + panel.channels >= end;
        const hd_panel following = hd_panel_at(job->conv, simd, block->group,
                                               last ? channels.first : channel + panel.channels);
        product.width = panel.width;
        product.sums = block->products.data + position * block->products.plane + channel -
                       block->first_channel;
        for (int64_t k = 0; k < sources; k += depth) {
            const int64_t source = view->sources.first + k;
            product.matrix = block->inputs.data + position * block->inputs.plane + source;
            product.depth = hd_min(depth, sources - k);
            product.panel = weights_of(view, &panel, position) + k * panel.width;
            product.accumulate = source > 0;
            product.prefetch[HD_NEXT_PANEL] = hd_whole_range(
                k + depth < sources ? product.panel + depth * panel.width
                                    : weights_of(view, &following, last ? next : position),
                hd_min(depth, sources) * panel.width * (int64_t)sizeof(float));
            product.prefetch[HD_NEXT_TENSOR] = hd_next_part(&tensor, calls);
            product.prefetch[HD_NEXT_MATRIX] = hd_next_part(&later, calls--);
            HD_KERNELS_FOR(hd_product, job->isa)->multiply(&product);
        }
    }
}

static void multiply_stored(const hd_tile_block *block, heddle_range rows, heddle_range channels) {
    const hd_conv *conv = block->job->conv;
    const int64_t points = block->size + 2, end = (rows.first + rows.count) * points;
    const weight_view view = {.data = block->job->weights +
                                      hd_winograd_weights_at(conv, block->job->target->simd),
                              .positions = points * points,
                              .sources = {0, conv->source_channels},
                              .rows = conv->source_channels};
    hd_prefetch tensor = block->ahead;
    for (int64_t position = next_position(block, rows.first * points - 1, end); position < end;) {
        const int64_t next = next_position(block, position, end);
        const int64_t ahead = next < end ? next : position;
        const hd_prefetch inputs =
            hd_whole_range(block->inputs.data + ahead * block->inputs.plane,
                           hd_rows_at(block, ahead) * block->inputs.row * sizeof(float));
        multiply_position(block, &view, position, ahead, channels, inputs,
                          hd_next_part(&tensor, end - position));
        position = next;
    }
}

/* The plain weights of a panel from source channel `source` on. */
static const float *plain_weights(const hd_conv_job *job, const hd_panel *panel, int64_t source) {
    return job->weights +
           (panel->start * job->conv->source_channels + source * panel->width) * job->conv->taps;
}

/* For one panel: transforms a row of positions of a block of source channels, and uses it at once.
 */
static void multiply_late(const hd_tile_block *block, heddle_range rows, const hd_panel *panel,
                          float *scratch) {
    const hd_conv_job *job = block->job;
    const int64_t points = block->size + 2, depth = job->plan->winograd.depth;
    const int64_t sources = job->conv->source_channels;
    for (int64_t source = 0; source < sources; source += depth) {
        const int64_t count = hd_min(depth, sources - source);
        hd_prefetch later =
            hd_whole_range(plain_weights(job, panel, source + count),
                           count * panel->width * job->conv->taps * (int64_t)sizeof(float));
        for (int64_t row = rows.first; row < rows.first + rows.count; row++) {
            const int64_t end = (row + 1) * points;
            int64_t position = next_position(block, row * points - 1, end);
            if (position < end)
                hd_winograd_kernels_for(job->isa, block->size)
                    ->transform_weights((int)row, plain_weights(job, panel, source), count,
                                        panel->width, scratch, (count | 1) * panel->width);
            const weight_view view = {scratch, panel->start,    row * points,
                                      points,  {source, count}, count | 1};
            for (; position < end; position = next_position(block, position, end))
                multiply_position(
                    block, &view, position, position,
                    (heddle_range){panel->channel, panel->channels},
                    hd_next_part(&later, (rows.first + rows.count) * points - position),
                    (hd_prefetch){0});
        }
    }
}

void hd_multiply_positions(const hd_tile_block *block, heddle_range rows, heddle_range channels,
                           float *scratch) {
    const hd_conv_job *job = block->job;
    const hd_simd_shape simd = job->target->simd;
    if (!job->plan->winograd.late_weights) {
        multiply_stored(block, rows, channels);
        return;
    }
    for (int64_t done = 0; done < channels.count; done += hd_panel_width(simd)) {
        const hd_panel panel = hd_panel_at(job->conv, simd, block->group, channels.first + done);
        multiply_late(block, rows, &panel, scratch);
    }
}
