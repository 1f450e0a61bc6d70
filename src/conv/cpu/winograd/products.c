/* The middle stage of Winograd convolution: one matrix product per position.
 *
 * With a depth, the product also sums over the kernel's planes. The inputs' rows go plane by plane,
 * so each plane of the kernel meets the same matrix from a later row on. */
#include "conv/cpu/winograd/split.h"

/* What is summed in registers: some source channels, in one plane of the kernel or in all. */
typedef struct {
    heddle_range sources, taps;
    bool first;
} portion;

static bool takes_all_taps(const hd_conv_job *job) {
    return job->plan->winograd.depth > job->conv->source_channels;
}

/* Later portions skip padding. So the middle tap comes first, as it is the last to meet any. */
static portion portion_from(const hd_conv_job *job, int64_t source) {
    const int64_t taps = job->conv->planes.kernel;
    return (portion){
        {source, hd_min(job->plan->winograd.depth, job->conv->source_channels - source)},
        takes_all_taps(job) ? (heddle_range){0, taps} : (heddle_range){taps / 2, 1},
        source == 0};
}

/* Past the last, it has no sources. */
static portion portion_after(const hd_conv_job *job, portion p) {
    const int64_t taps = job->conv->planes.kernel;
    p.taps.first = p.taps.first + 1 < taps ? p.taps.first + 1 : 0;
    p.first = false;
    return p.taps.count == taps || p.taps.first == taps / 2
               ? portion_from(job, p.sources.first + p.sources.count)
               : p;
}

static int64_t portion_count(const hd_conv_job *job) {
    return hd_divide_up(job->conv->source_channels, job->plan->winograd.depth) *
           (takes_all_taps(job) ? 1 : job->conv->planes.kernel);
}

/* A position's matrices, from where a portion begins in them. */
typedef struct {
    hd_matrices inputs, products;
    int64_t planes; /* of the block, that it is multiplied for */
} operands;

static operands operands_of(const hd_tile_block *block, int64_t position, const hd_panel *panel,
                            const portion *p) {
    const int64_t tiles = hd_rows_at(block, position);
    const heddle_range planes = p->first ? (heddle_range){0, block->list.planes.count}
                                         : hd_planes_for_tap(block, p->taps.first);
    operands o = {block->inputs, block->products, planes.count};
    o.inputs.data += position * o.inputs.plane +
                     (planes.first + p->taps.first) * tiles * o.inputs.row + p->sources.first;
    o.products.data += position * o.products.plane + planes.first * tiles * o.products.row +
                       panel->channel - block->first_channel;
    return o;
}

/* The product has its panel and its prefetches. */
static void multiply(const hd_tile_block *block, int64_t position, const hd_panel *panel,
                     const portion *p, hd_strided_product *product) {
    const int64_t tiles = hd_rows_at(block, position);
    const operands o = operands_of(block, position, panel, p);
    product->matrix = o.inputs.data;
    product->rows = o.planes * tiles;
    product->depth = p->sources.count;
    product->stride = o.inputs.row;
    product->more_segments = p->taps.count - 1;
    product->segment_stride = tiles * o.inputs.row;
    product->width = panel->width;
    product->sums = o.products.data;
    product->sums_stride = o.products.row;
    product->accumulate = !p->first;
    if (product->rows)
        block->job->conv->matmul->strided->multiply(product);
}

/* ---- Weights that were transformed when they were packed ---- */

typedef struct {
    const hd_tile_block *block;
    const float *weights;
    heddle_range channels;
    int64_t calls; /* for each position */
} stored_product;

static const float *stored_weights(const stored_product *s, const hd_panel *panel, int64_t position,
                                   const portion *p) {
    const hd_conv *conv = s->block->job->conv;
    const int64_t sources = conv->source_channels;
    return s->weights +
           (panel->start * hd_positions(s->block->tiling) + position * panel->width) *
               conv->planes.kernel * sources +
           (p->taps.first * sources + p->sources.first) * panel->width;
}

/* Multiplies one position, and meanwhile fetches the weights that come next, and the inputs of
 * position `next`. `later_calls` follow those of this position. */
static void multiply_position(const stored_product *s, int64_t position, int64_t next,
                              int64_t later_calls) {
    const hd_tile_block *block = s->block;
    const hd_conv_job *job = block->job;
    const hd_conv *conv = job->conv;
    const int64_t end = s->channels.first + s->channels.count;
    const portion first = portion_from(job, 0);
    hd_prefetch inputs = hd_inputs_at(block, next);
    hd_panel panel = hd_panel_at(conv, block->group, s->channels.first);
    portion p = first;
    for (int64_t calls = s->calls; calls > 0; calls--) {
        hd_panel next_panel = panel;
        portion following = portion_after(job, p);
        if (!following.sources.count) {
            const int64_t channel = panel.channel + panel.channels;
            following = first;
            next_panel =
                hd_panel_at(conv, block->group, channel < end ? channel : s->channels.first);
        }
        hd_strided_product product;
        product.panel = stored_weights(s, &panel, position, &p);
        product.prefetch[HD_NEXT_PANEL] =
            hd_whole_range(stored_weights(s, &next_panel, calls > 1 ? position : next, &following),
                           hd_operand_bytes(conv, following.sources.count * following.taps.count *
                                                      next_panel.width));
        product.prefetch[HD_NEXT_MATRIX] = hd_next_part(&inputs, calls);
        product.prefetch[HD_NEXT_TENSOR] = hd_take_ahead(block->ahead, calls + later_calls);
        multiply(block, position, &panel, &p, &product);
        panel = next_panel;
        p = following;
    }
}

static void multiply_stored(const hd_tile_block *block, heddle_range positions,
                            heddle_range channels) {
    const hd_conv_job *job = block->job;
    const stored_product s = {
        block, job->weights + hd_winograd_weights_at(job->conv, job->target->simd), channels,
        hd_divide_up(channels.count, hd_panel_width(job->conv)) * portion_count(job)};
    const int64_t end = positions.first + positions.count;
    int64_t position = hd_next_position(block, positions.first - 1, end);
    int64_t left = hd_positions_in_use(block, positions);
    const int64_t later = left * block->later_passes;
    while (position < end) {
        const int64_t next = hd_next_position(block, position, end);
        multiply_position(&s, position, next < end ? next : position, (--left + later) * s.calls);
        position = next;
    }
}

/* ---- Late weights ---- */

/* One portion of one panel. */
typedef struct {
    const hd_tile_block *block;
    const hd_panel *panel;
    portion portion;
    hd_weight_row row;
    const float *plain;
} late_product;

/* Some positions of the row. `later` is fetched meanwhile. */
static void multiply_from_scratch(const late_product *l, heddle_range positions, hd_prefetch later,
                                  float *scratch) {
    const hd_conv_job *job = l->block->job;
    const int64_t width = l->panel->width, end = positions.first + positions.count;
    for (int64_t tap = 0; tap < l->portion.taps.count; tap++)
        HD_KERNELS_FOR(hd_winograd_weights, job->isa)
            ->transform_weights(&l->row, l->plain + tap * hd_plane_taps(job->conv) * width,
                                scratch + tap * l->row.channels * width);
    for (int64_t position = positions.first; position < end; position++) {
        const int64_t column = position - (int64_t)l->row.row * l->row.tiling.columns.points;
        hd_strided_product product = {.panel = scratch + column * l->row.plane};
        product.prefetch[HD_NEXT_PANEL] = hd_next_part(&later, end - position);
        multiply(l->block, position, l->panel, &l->portion, &product);
    }
}

/* The whole row. Its tiles use the same positions in each plane, or there is only one plane. */
static void multiply_in_registers(const late_product *l, hd_prefetch later) {
    const int64_t first = (int64_t)l->row.row * HD_REGISTER_POINTS;
    operands o = operands_of(l->block, first + 1, l->panel, &l->portion);
    o.inputs.data -= o.inputs.plane;
    o.products.data -= o.products.plane;
    const hd_register_product product = {
        l->row,
        l->plain,
        o.inputs,
        o.products,
        {o.planes * hd_rows_at(l->block, first), o.planes * hd_rows_at(l->block, first + 1),
         o.planes * hd_rows_at(l->block, first + HD_REGISTER_POINTS - 1)},
        !l->portion.first,
        later};
    if (product.tiles[1])
        HD_KERNELS_FOR(hd_winograd_weights, l->block->job->isa)->multiply_in_registers(&product);
}

/* Transforms a row of positions at a time, and uses it at once. */
static void multiply_late(const hd_tile_block *block, heddle_range positions, const hd_panel *panel,
                          portion p, hd_prefetch later, float *scratch) {
    const hd_conv_job *job = block->job;
    const int64_t points = block->tiling.columns.points, end = positions.first + positions.count;
    late_product l = {block,
                      panel,
                      p,
                      {block->tiling, 0, p.sources.count, panel->width,
                       job->conv->taps * panel->width,
                       (p.sources.count * p.taps.count | 1) * panel->width},
                      hd_plain_weights(job, panel, p.sources.first) +
                          p.taps.first * hd_plane_taps(job->conv) * panel->width};
    for (int64_t first = hd_next_position(block, positions.first - 1, end); first < end;) {
        l.row.row = (int)(first / points);
        const int64_t row_end = hd_min(end, (l.row.row + 1) * points);
        const int64_t next = hd_next_position(block, row_end - 1, end);
        const hd_prefetch some = hd_next_part(&later, 1 + hd_divide_up(end - next, points));
        if (job->plan->winograd.in_registers)
            multiply_in_registers(&l, some);
        else
            multiply_from_scratch(&l, (heddle_range){first, row_end - first}, some, scratch);
        first = next;
    }
}

static void multiply_panel_late(const hd_tile_block *block, heddle_range positions,
                                const hd_panel *panel, float *scratch) {
    const hd_conv_job *job = block->job;
    const int64_t portions = takes_all_taps(job) ? 1 : job->conv->planes.kernel; /* of a source */
    for (portion p = portion_from(job, 0); p.sources.count;) {
        hd_prefetch later = hd_whole_range(
            hd_plain_weights(job, panel, p.sources.first + p.sources.count),
            hd_operand_bytes(job->conv, p.sources.count * panel->width * job->conv->taps));
        for (int64_t left = portions; left > 0; left--, p = portion_after(job, p))
            multiply_late(block, positions, panel, p, hd_next_part(&later, left), scratch);
    }
}

void hd_multiply_positions(const hd_tile_block *block, heddle_range parts, heddle_range channels,
                           float *scratch) {
    const hd_conv_job *job = block->job;
    const hd_conv *conv = job->conv;
    const int64_t part = hd_positions(block->tiling) / hd_position_parts(block->tiling);
    const heddle_range positions = {parts.first * part, parts.count * part};
    if (job->plan->winograd.on_tiles) {
        hd_multiply_split_positions(block, positions, channels, scratch);
        return;
    }
    if (!job->plan->winograd.late_weights) {
        multiply_stored(block, positions, channels);
        return;
    }
    for (int64_t done = 0; done < channels.count; done += hd_panel_width(conv)) {
        const hd_panel panel = hd_panel_at(conv, block->group, channels.first + done);
        multiply_panel_late(block, positions, &panel, scratch);
    }
}
