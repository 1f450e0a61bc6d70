/* The first and last stages of Winograd convolution: leading strips of tiles to their pixels, in
 * both layouts. */
#include "conv/cpu/winograd/winograd.h"

#include "base/memory.h"
#include "epilogue/second_pass.h"
#include "layout/transpose.h"

/* A channels-first tensor is transposed strip by strip, so many channels at a time. */
enum {
    STRIP_CHANNELS = 32
};

/* Rows 4 KiB apart would fall into one set of L1, and so would matrices an even number of lines
 * apart, in fewer sets than they could have. */
hd_matrices hd_matrices_for(int64_t tiles, int64_t channels) {
    int64_t row_lines = hd_divide_up(channels, HD_LINE_FLOATS);
    row_lines += row_lines % 16 == 0;
    return (hd_matrices){NULL, (tiles * row_lines | 1) * HD_LINE_FLOATS,
                         row_lines * HD_LINE_FLOATS};
}

int64_t hd_strip_floats(const hd_conv *conv) {
    return conv->channels_last ? 0 : HD_MAX_POINTS * HD_STRIP_COLUMNS * STRIP_CHANNELS;
}

static heddle_range outputs_of(hd_span first, hd_span last) {
    const int64_t start = first.origin + first.first;
    return (heddle_range){start, last.origin + last.end - start};
}

/* The positions of the source that the tiles from `first` to `last` read along an axis. */
static heddle_range inputs_of(const hd_axis *axis, hd_transform transform, hd_span first,
                              hd_span last) {
    return hd_clipped(first.origin + axis->reach_first,
                      last.origin + axis->reach_first + transform.points, axis->source);
}

static hd_patch patch_in(const hd_view *view, const float *tensor, int64_t image, int64_t plane,
                         heddle_range rows, heddle_range columns) {
    return (hd_patch){rows,
                      columns,
                      tensor + plane * view->plane +
                          hd_offset(view, image, rows.first, columns.first),
                      view->row,
                      view->column,
                      view->channel};
}

hd_patch hd_source_patch(const hd_tile_block *block, hd_strip strip) {
    const hd_conv *conv = block->job->conv;
    const hd_tile *first = strip.tiles, *last = first + strip.count - 1;
    const int64_t plane = first->plane + strip.deeper + conv->planes.reach_first;
    const heddle_range rows = inputs_of(&conv->rows, block->tiling.rows, first->row, first->row);
    const heddle_range columns =
        inputs_of(&conv->columns, block->tiling.columns, first->column, last->column);
    if (!rows.count || !columns.count || !hd_inside(plane, conv->planes.source))
        return (hd_patch){0};
    hd_patch patch =
        patch_in(&conv->source, block->job->source, first->image, plane, rows, columns);
    patch.data += block->group * conv->source_channels * patch.channel;
    patch.rows.first -= first->row.origin + conv->rows.reach_first;
    patch.columns.first -= first->column.origin + conv->columns.reach_first;
    return patch;
}

hd_patch hd_dy_patch(const hd_tile_block *block, hd_strip strip) {
    const hd_conv *conv = block->job->conv;
    const hd_tile *first = strip.tiles, *last = first + strip.count - 1;
    hd_patch patch =
        patch_in(&conv->destination, block->job->dy, first->image, first->plane + strip.deeper,
                 outputs_of(first->row, first->row), outputs_of(first->column, last->column));
    patch.data += block->group * conv->destination_channels * patch.channel;
    patch.rows.first -= first->row.origin;
    patch.columns.first -= first->column.origin;
    return patch;
}

typedef void strip_function(const hd_tile_block *block, hd_strip strip, heddle_range channels,
                            float *scratch);

static void for_each_strip(strip_function *function, const hd_tile_block *block, heddle_range tiles,
                           int64_t planes, heddle_range channels, float *scratch) {
    const hd_tile *first = block->list.tiles + tiles.first, *end = first + tiles.count;
    const int64_t most = block->job->conv->channels_last ? channels.count : STRIP_CHANNELS;
    for (int64_t done = 0; done < channels.count; done += most) {
        const heddle_range some = {channels.first + done, hd_min(most, channels.count - done)};
        for (hd_strip strip = {.tiles = first}; strip.tiles < end; strip.tiles += strip.count) {
            strip.count = hd_strip_length(strip.tiles, end, block->tiling);
            for (strip.deeper = 0; strip.deeper < planes; strip.deeper++)
                function(block, strip, some, scratch);
        }
    }
}

/* ---- Reading ---- */

/* Some of a patch's channels, with those of each pixel adjacent. */
static hd_patch channels_of(const hd_tile_block *block, hd_patch patch, heddle_range channels,
                            float *scratch) {
    if (!patch.data)
        return patch;
    patch.data += channels.first * patch.channel;
    if (block->job->conv->channels_last)
        return patch;
    const int64_t width = patch.columns.count, row = width * STRIP_CHANNELS;
    const int64_t together = width == patch.row ? patch.rows.count : 1; /* rows in one run */
    for (int64_t i = 0; i < patch.rows.count; i += together) {
        const hd_transposition shape = {i * patch.row, patch.channel, together * width,
                                        channels.count, .stride = STRIP_CHANNELS};
        HD_KERNELS_FOR(hd_transpose, block->job->isa)
            ->gather(&shape, patch.data, scratch + i * row);
    }
    return (hd_patch){patch.rows, patch.columns, scratch, row, STRIP_CHANNELS, 1};
}

static void read_source(const hd_tile_block *block, hd_strip strip, heddle_range channels,
                        float *scratch) {
    const hd_patch patch = channels_of(block, hd_source_patch(block, strip), channels, scratch);
    HD_KERNELS_FOR(hd_winograd_inputs, block->job->isa)
        ->transform_inputs(block, &strip, &patch, channels);
}

static void read_dy(const hd_tile_block *block, hd_strip strip, heddle_range channels,
                    float *scratch) {
    const hd_patch patch = channels_of(block, hd_dy_patch(block, strip), channels, scratch);
    HD_KERNELS_FOR(hd_winograd_inputs, block->job->isa)
        ->transform_dy(block, &strip, &patch, channels);
}

void hd_transform_inputs(const hd_tile_block *block, heddle_range tiles, heddle_range channels,
                         float *scratch) {
    const int64_t planes = block->list.planes.count + block->job->conv->planes.kernel - 1;
    for_each_strip(read_source, block, tiles, planes, channels, scratch);
}

void hd_transform_dy(const hd_tile_block *block, heddle_range tiles, heddle_range channels,
                     float *scratch) {
    for_each_strip(read_dy, block, tiles, block->list.planes.count, channels, scratch);
}

/* ---- Writing ---- */

static void write_channels_first(const hd_tile_block *block, hd_strip strip, heddle_range channels,
                                 float *scratch) {
    const hd_conv_job *job = block->job;
    const hd_view *view = &job->conv->destination;
    const hd_tile *first = strip.tiles;
    const int64_t channel = block->group * job->conv->destination_channels + channels.first;
    const heddle_range rows = outputs_of(first->row, first->row);
    const heddle_range columns = outputs_of(first->column, first[strip.count - 1].column);
    const int64_t row = columns.count * STRIP_CHANNELS;
    const hd_sink sink = hd_staging_sink(&job->sink, scratch, channel);
    const hd_strip_sink to = {
        &sink, -first->row.first * row - (int64_t)first->column.first * STRIP_CHANNELS, row,
        STRIP_CHANNELS};
    HD_KERNELS_FOR(hd_winograd_outputs, job->isa)->transform_outputs(block, &strip, channels, &to);

    const int64_t together = columns.count == view->row ? rows.count : 1; /* rows in one run */
    for (int64_t i = 0; i < rows.count; i += together) {
        const hd_transposition shape = {
            hd_offset(view, first->image, rows.first + i, columns.first) + channel * view->channel,
            view->channel,
            together * columns.count,
            channels.count,
            STRIP_CHANNELS,
            channel};
        HD_KERNELS_FOR(hd_transpose, job->isa)->scatter(&shape, scratch + i * row, &job->sink);
    }
}

/* A tile's few vectors are not worth the call that such a post-op takes. */
static bool has_costly_post_op(const hd_sink *sink) {
    for (int64_t i = 0; i < sink->post_op_count; i++) {
        const heddle_post_op_kind kind = sink->post_ops[i].kind;
        if (kind != HEDDLE_POST_RELU && kind != HEDDLE_POST_CLAMP && kind != HEDDLE_POST_SUM)
            return true;
    }
    return false;
}

static void write_run(const hd_tile_block *block, hd_strip strip, heddle_range channels) {
    const hd_conv_job *job = block->job;
    const hd_view *view = &job->conv->destination;
    const hd_tile *first = strip.tiles;
    hd_sink sink = hd_sink_from_channel(job->sink, block->group * job->conv->destination_channels +
                                                       channels.first);
    const hd_sink later =
        !sink.stream && has_costly_post_op(&sink) ? hd_defer_post_ops(&sink) : (hd_sink){0};
    const hd_strip_sink to = {
        &sink,
        (first->plane + strip.deeper) * view->plane +
            hd_offset(view, first->image, first->row.origin, first->column.origin),
        view->row, view->column};
    HD_KERNELS_FOR(hd_winograd_outputs, job->isa)->transform_outputs(block, &strip, channels, &to);
    for (int i = first->row.first; later.post_op_count && i < first->row.end; i++)
        hd_run_second_pass(job->isa, &later,
                           to.place + i * to.row + first->column.first * to.column,
                           outputs_of(first->column, first[strip.count - 1].column).count,
                           to.column, channels.count);
}

/* Leaves out the tiles that go direct in this plane. */
static void write_channels_last(const hd_tile_block *block, hd_strip strip, heddle_range channels,
                                float *scratch) { /* NOLINT(readability-non-const-parameter) */
    (void)scratch;
    for (int64_t first = 0, t = 0; t <= strip.count; t++) {
        if (t < strip.count && !(strip.tiles[t].direct >> strip.deeper & 1))
            continue;
        if (t > first)
            write_run(block, (hd_strip){strip.tiles + first, t - first, strip.deeper}, channels);
        first = t + 1;
    }
}

void hd_transform_products(const hd_tile_block *block, heddle_range tiles, heddle_range channels,
                           float *scratch) {
    const hd_conv_job *job = block->job;
    for_each_strip(job->conv->channels_last ? write_channels_last : write_channels_first, block,
                   tiles, block->list.planes.count, channels, scratch);
    if (job->sink.stream)
        HD_KERNELS_FOR(hd_transpose, job->isa)->fence();
}
