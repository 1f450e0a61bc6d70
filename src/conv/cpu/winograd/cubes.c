#include "conv/cpu/winograd/cubes.h"

/* One position's matrices, one for each point of the depth. Their rows go cube by cube. */
typedef struct {
    const hd_tile_block *block;
    heddle_range channels;
    hd_matrices inputs, products;
    const float *weights;
    int64_t calls; /* for each position */
} cube_product;

static cube_product shape_product(const hd_conv *conv, const hd_winograd_blocking *blocking) {
    const int64_t rows = hd_product_rows(&blocking->blocks) / HD_CUBE_PLANES;
    return (cube_product){.inputs = hd_matrices_for(rows, conv->source_channels),
                          .products = hd_matrices_for(rows, blocking->width)};
}

int64_t hd_cube_floats(const hd_conv *conv, const hd_winograd_blocking *blocking) {
    const cube_product c = shape_product(conv, blocking);
    return HD_CUBE_POINTS * (c.inputs.plane + c.products.plane);
}

static const float *weights_at(const cube_product *c, const hd_panel *panel, int64_t position,
                               int64_t point, int64_t source) {
    const int64_t sources = c->block->job->conv->source_channels;
    const int64_t matrix = panel->start * hd_positions(c->block->tiling) + position * panel->width;
    return c->weights + matrix * HD_CUBE_POINTS * sources +
           (point * sources + source) * panel->width;
}

/* A panel's weights for all points follow each other. After them, `following` is fetched. */
static void multiply_panel(const cube_product *c, int64_t position, const hd_panel *panel,
                           const float *following, hd_prefetch *inputs, int64_t *calls_left) {
    const hd_tile_block *block = c->block;
    const hd_conv *conv = block->job->conv;
    const int64_t depth = block->job->plan->winograd.depth, sources = conv->source_channels;
    hd_strided_product product = {.rows = hd_divide_up(block->list.planes.count, HD_CUBE_PLANES) *
                                          hd_rows_at(block, position),
                                  .stride = c->inputs.row,
                                  .width = panel->width,
                                  .sums_stride = c->products.row};
    for (int64_t point = 0; point < HD_CUBE_POINTS; point++) {
        for (int64_t source = 0; source < sources; source += depth, --*calls_left) {
            const bool last = point == HD_CUBE_POINTS - 1 && source + depth >= sources;
            product.matrix = c->inputs.data + point * c->inputs.plane + source;
            product.depth = hd_min(depth, sources - source);
            product.panel = weights_at(c, panel, position, point, source);
            product.sums = c->products.data + point * c->products.plane + panel->channel -
                           block->first_channel;
            product.accumulate = source > 0;
            product.prefetch[HD_NEXT_PANEL] =
                hd_whole_range(last ? following : product.panel + product.depth * panel->width,
                               hd_operand_bytes(conv, depth * panel->width));
            product.prefetch[HD_NEXT_MATRIX] =
                hd_next_part(inputs, (*calls_left - 1) % c->calls + 1);
            product.prefetch[HD_NEXT_TENSOR] = hd_take_ahead(block->ahead, *calls_left);
            conv->matmul->strided->multiply(&product);
        }
    }
}

static void multiply_position(const cube_product *c, int64_t position, int64_t next,
                              int64_t *calls_left) {
    const hd_tile_block *block = c->block;
    const hd_conv *conv = block->job->conv;
    const hd_cube_kernels *kernels = HD_KERNELS_FOR(hd_winograd_cubes, block->job->isa);
    const int64_t planes = block->list.planes.count, tiles = hd_rows_at(block, position);
    const int64_t inputs = tiles * c->inputs.row,
                  products = tiles * c->products.row; /* a plane's */
    for (int64_t plane = 0; plane < planes; plane += HD_CUBE_PLANES)
        kernels->transform_inputs(&(hd_depth_runs){
            block->inputs.data + position * block->inputs.plane + plane * inputs, inputs,
            planes + 2 - plane, c->inputs.data + plane / HD_CUBE_PLANES * inputs, c->inputs.plane,
            HD_CUBE_POINTS, inputs});

    hd_prefetch next_inputs = hd_inputs_at(block, next);
    const int64_t first = c->channels.first, end = first + c->channels.count;
    for (int64_t channel = first; channel < end; channel += hd_panel_width(conv)) {
        const hd_panel panel = hd_panel_at(conv, block->group, channel);
        const bool last = channel + panel.channels >= end;
        const hd_panel other =
            hd_panel_at(conv, block->group, last ? first : channel + panel.channels);
        multiply_panel(c, position, &panel, weights_at(c, &other, last ? next : position, 0, 0),
                       &next_inputs, calls_left);
    }

    for (int64_t plane = 0; plane < planes; plane += HD_CUBE_PLANES)
        kernels->transform_outputs(&(hd_depth_runs){
            c->products.data + plane / HD_CUBE_PLANES * products, c->products.plane, HD_CUBE_POINTS,
            block->products.data + position * block->products.plane + plane * products, products,
            planes - plane, products});
}

void hd_multiply_cubes(const hd_tile_block *block, heddle_range channels, float *scratch) {
    const hd_conv_job *job = block->job;
    const hd_conv *conv = job->conv;
    cube_product c = shape_product(conv, &job->plan->winograd);
    c.block = block;
    c.channels = channels;
    c.inputs.data = scratch;
    c.products.data = scratch + HD_CUBE_POINTS * c.inputs.plane;
    c.weights = job->weights + hd_winograd_weights_at(conv, job->target->simd);
    c.calls = hd_divide_up(channels.count, hd_panel_width(conv)) * HD_CUBE_POINTS *
              hd_divide_up(conv->source_channels, job->plan->winograd.depth);
    const int64_t end = hd_positions(block->tiling);
    int64_t calls_left = c.calls * hd_positions_in_use(block, (heddle_range){0, end});
    for (int64_t position = hd_next_position(block, -1, end); position < end;) {
        const int64_t next = hd_next_position(block, position, end);
        multiply_position(&c, position, next < end ? next : position, &calls_left);
        position = next;
    }
}
