#include "conv/cpu/winograd/split.h"

#include "conv/cpu/winograd/cubes.h"

enum {
    /* So many are summed from zero. That rounds about as often as HD_MAX_WINOGRAD_DEPTH does. */
    BLOCK_STEPS = 16,
};

const hd_split_kernel *hd_winograd_split_kernel(const hd_conv_search *search) {
    const hd_conv *conv = search->conv;
    const int tile = search->solver->variant;
    return (tile == 4 || tile == 6) &&
                   hd_min(conv->source_channels, conv->destination_channels) > HD_TILE_SIDE
               ? hd_split_kernel_for(&search->target->cpu, HD_MOST_PIECES)
               : NULL;
}

static int64_t panel_bytes(const hd_conv *conv) {
    return conv->planes.kernel *
           hd_split_panels_bytes(HD_MOST_PIECES, conv->source_channels, HD_SPLIT_WIDTH);
}

/* Where the weights of a destination channel begin. */
static int64_t weights_at(const hd_conv *conv, hd_tiling tiling, int64_t group, int64_t position,
                          int64_t channel) {
    return (group * hd_positions(tiling) + position) * hd_split_position_bytes(conv) +
           channel / HD_SPLIT_WIDTH * panel_bytes(conv);
}

/* One row of positions, for a chunk of source channels in one plane of the kernel. */
static void split_row(const hd_panel_piece *piece, const hd_target *target,
                      const hd_weight_row *row, const float *plain, char *steps) {
    const hd_panel *panel = &piece->panel;
    const hd_split_kernel *kernel = hd_split_kernel_for(&target->cpu, HD_MOST_PIECES);
    _Alignas(HD_LINE_BYTES) float transformed[HD_MAX_POINTS * HD_CHUNK * HD_MAX_PANEL_WIDTH];
    HD_KERNELS_FOR(hd_winograd_weights, target->cpu.isa)
        ->transform_weights(row, plain, transformed);
    const int64_t points = row->tiling.columns.points;
    for (int64_t point = 0; point < points; point++) {
        for (int64_t done = 0; done < panel->channels; done += HD_SPLIT_WIDTH) {
            const hd_lines lines = {
                HEDDLE_FLOAT32, row->channels, hd_min(HD_SPLIT_WIDTH, panel->channels - done),
                transformed + point * row->plane + done, .stride = panel->width};
            kernel->operands->split_right(HD_MOST_PIECES, &lines,
                                          steps + weights_at(piece->conv, row->tiling, panel->group,
                                                             row->row * points + point,
                                                             panel->channel + done));
        }
    }
}

void hd_split_transformed_weights(const hd_panel_piece *piece, const hd_target *target,
                                  hd_tiling tiling, const float *rows, void *transformed) {
    const hd_conv *conv = piece->conv;
    const int64_t width = piece->panel.width, planes = conv->planes.kernel;
    for (int64_t done = 0; done < piece->sources.count; done += HD_CHUNK) {
        hd_weight_row row = {tiling,
                             0,
                             hd_min(HD_CHUNK, piece->sources.count - done),
                             width,
                             conv->taps * width,
                             HD_CHUNK * width};
        const int64_t step = (piece->sources.first + done) / HD_CHUNK * planes;
        for (int64_t plane = 0; plane < planes; plane++)
            for (row.row = 0; row.row < tiling.rows.points; row.row++)
                split_row(piece, target, &row,
                          rows + (done * conv->taps + plane * hd_plane_taps(conv)) * width,
                          (char *)transformed + (step + plane) * hd_step_bytes(HD_MOST_PIECES));
    }
}

void hd_multiply_split_positions(const hd_tile_block *block, heddle_range positions,
                                 heddle_range channels, float *scratch) {
    const hd_conv_job *job = block->job;
    const hd_conv *conv = job->conv;
    const hd_split_kernel *kernel = hd_split_kernel_for(&job->target->cpu, HD_MOST_PIECES);
    const char *weights =
        (const char *)(job->weights + hd_winograd_weights_at(conv, job->target->simd)) +
        weights_at(conv, block->tiling, block->group, 0, channels.first);
    const int64_t end = positions.first + positions.count, planes = block->list.planes.count;
    int64_t left = hd_positions_in_use(block, positions) * (1 + block->later_passes);
    int64_t taps[HD_MAX_TAPS];
    hd_split_product product = hd_empty_split_product(kernel);
    product.taps = taps;
    product.tap_count = conv->planes.kernel;
    product.block_chunks =
        hd_even_block(hd_chunks(conv->source_channels), BLOCK_STEPS / product.tap_count);
    for (int64_t position = hd_next_position(block, positions.first - 1, end), next = 0;
         position < end; position = next) {
        const int64_t tiles = hd_rows_at(block, position);
        const hd_matrix inputs = {block->inputs.data + position * block->inputs.plane,
                                  (planes + product.tap_count - 1) * tiles, conv->source_channels,
                                  block->inputs.row, 1};
        for (int64_t tap = 0; tap < product.tap_count; tap++)
            taps[tap] = tap * tiles * HD_LINE_BYTES;
        hd_split_left(kernel, inputs, scratch, &product);
        hd_use_split_right(kernel, weights + position * hd_split_position_bytes(conv),
                           conv->source_channels, hd_padded_channels(conv->matmul, channels.count),
                           &product);
        next = hd_next_position(block, position, end);
        product.rows = planes * tiles;
        product.far_right = job->target->cold_weights ||
                            hd_block_weight_bytes(conv, block->tiling, &job->plan->winograd) >
                                (double)job->target->l2 / 4;
        product.next_right = next < end ? weights + next * hd_split_position_bytes(conv) : NULL;
        product.ahead = hd_take_ahead(block->ahead, left--);
        hd_multiply_split(kernel, product,
                          block->products.data + position * block->products.plane + channels.first -
                              block->first_channel,
                          block->products.row, false);
    }
}
