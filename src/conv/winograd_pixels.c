/* The first and last stages of Winograd convolution: leading tiles to their pixels, in both
 * layouts. */
#include "conv/winograd.h"

#include "base/memory.h"
#include "conv/transpose.h"

/* A channels-first tensor is transposed in strips: the pixels of a few tiles side by side. */
enum {
    STRIP_COLUMNS = 64,
    STRIP_CHANNELS = 32,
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
    return conv->channels_last ? 0 : HD_MAX_POINTS * STRIP_COLUMNS * STRIP_CHANNELS;
}

/* A rectangle of pixels of one image, channels last. */
typedef struct {
    heddle_range rows, columns;
    int64_t start, pixel; /* floats to its first pixel, and from one pixel to the next */
} window;

static int64_t place_in(const window *w, int64_t y, int64_t x) {
    return w->start + ((y - w->rows.first) * w->columns.count + x - w->columns.first) * w->pixel;
}

static heddle_range clipped(int64_t first, int64_t end, int64_t size) {
    first = hd_clamp(first, 0, size);
    return (heddle_range){first, hd_clamp(end, first, size) - first};
}

/* How many tiles from `first` on, and before `end`, make one strip. */
static int64_t strip_length(const hd_tile *first, const hd_tile *end, int size) {
    const hd_tile *tile = first + 1;
    while (tile < end && tile->column.origin > tile[-1].column.origin &&
           tile->column.origin - first->column.origin + size + 2 <= STRIP_COLUMNS)
        tile++;
    return tile - first;
}

/* The window's rows are one run of pixels if they are as wide as the image. Returns how many rows
 * the transposition covers from row `i` of the window. */
static int64_t rows_to_transpose(const window *w, int64_t i, int64_t height, int64_t width,
                                 int64_t plane_index, int64_t channels, hd_transposition *shape) {
    const int64_t rows = w->columns.count == width ? w->rows.count : 1;
    *shape = (hd_transposition){
        .start = (plane_index * height + w->rows.first + i) * width + w->columns.first,
        .plane = height * width,
        .pixels = rows * w->columns.count,
        .channels = channels,
        .stride = w->pixel,
    };
    return rows;
}

/* Channel `channel` of an image in a channels-last tensor. */
static window whole_image(int64_t height, int64_t width, int64_t channels, int64_t image,
                          int64_t channel) {
    return (window){{0, height}, {0, width}, image * height * width * channels + channel, channels};
}

static heddle_range outputs_of(hd_span first, hd_span last) {
    const int64_t start = first.origin + first.first;
    return (heddle_range){start, last.origin + last.end - start};
}

/* A tensor that tiles are read from: the source, or dy. */
typedef struct {
    const hd_tile_block *block;
    bool dy;
    const float *data;
    int64_t height, width, channels; /* the channels of a group */
} reader;

/* The positions along an axis that the tiles from `first` to `last` read. */
static heddle_range positions_read(const reader *r, const hd_axis *axis, hd_span first,
                                   hd_span last) {
    if (r->dy)
        return outputs_of(first, last);
    return clipped(first.origin + axis->reach_first,
                   last.origin + axis->reach_first + r->block->size + 2, axis->source);
}

static void read_tile(const reader *r, const hd_tile *tile, const float *data, const window *w,
                      heddle_range channels) {
    const hd_tile_block *block = r->block;
    const hd_conv *conv = block->job->conv;
    const heddle_range rows = positions_read(r, &conv->rows, tile->row, tile->row);
    const heddle_range columns = positions_read(r, &conv->columns, tile->column, tile->column);
    const int64_t top = tile->row.origin + (r->dy ? 0 : conv->rows.reach_first);
    const int64_t left = tile->column.origin + (r->dy ? 0 : conv->columns.reach_first);
    const int points = block->size + 2;
    const float *pixels[HD_MAX_POINTS * HD_MAX_POINTS];
    for (int i = 0; i < points; i++) {
        const bool inside = hd_inside(top + i - rows.first, rows.count);
        const int64_t count = inside ? columns.count : 0;
        const int64_t place = inside ? place_in(w, top + i, left) : 0;
        for (int j = 0; j < points; j++)
            pixels[i * points + j] = hd_inside(left + j - columns.first, count)
                                         ? data + (place + j * w->pixel)
                                         : block->zeros;
    }
    const hd_winograd_kernels *kernels = hd_winograd_kernels_for(block->job->isa, block->size);
    if (r->dy) {
        kernels->transform_dy(block, tile, pixels, channels);
        return;
    }
    hd_matrices inputs = block->inputs;
    inputs.data += channels.first - block->first_source;
    kernels->transform_input(tile, pixels, channels.count, inputs);
}

static void read_strip(const void *argument, const hd_tile *tiles, int64_t count,
                       heddle_range channels, float *strip) {
    const reader *r = argument;
    const hd_conv *conv = r->block->job->conv;
    const window w = {positions_read(r, &conv->rows, tiles->row, tiles->row),
                      positions_read(r, &conv->columns, tiles->column, tiles[count - 1].column), 0,
                      STRIP_CHANNELS};
    const int64_t plane =
        (tiles->image * conv->groups + r->block->group) * r->channels + channels.first;
    for (int64_t i = 0; i < w.rows.count;) {
        hd_transposition shape;
        float *to = strip + i * w.columns.count * w.pixel;
        i += rows_to_transpose(&w, i, r->height, r->width, plane, channels.count, &shape);
        HD_KERNELS_FOR(hd_transpose, r->block->job->isa)->gather(&shape, r->data, to);
    }
    for (int64_t t = 0; t < count; t++)
        read_tile(r, &tiles[t], strip, &w, channels);
}

typedef void strip_function(const void *argument, const hd_tile *tiles, int64_t count,
                            heddle_range channels, float *strip);

static void for_each_strip(strip_function *function, const void *argument,
                           const hd_tile_block *block, heddle_range tiles, heddle_range channels,
                           float *strip) {
    const hd_tile *first = block->list.tiles + tiles.first, *end = first + tiles.count;
    for (int64_t done = 0; done < channels.count; done += STRIP_CHANNELS) {
        const heddle_range some = {channels.first + done,
                                   hd_min(STRIP_CHANNELS, channels.count - done)};
        for (const hd_tile *tile = first; tile < end;) {
            const int64_t count = strip_length(tile, end, block->size);
            function(argument, tile, count, some, strip);
            tile += count;
        }
    }
}

static void read_tiles(const reader *r, heddle_range tiles, heddle_range channels, float *strip) {
    const hd_tile_block *block = r->block;
    const hd_conv *conv = block->job->conv;
    if (!conv->channels_last) {
        for_each_strip(read_strip, r, block, tiles, channels, strip);
        return;
    }
    for (int64_t t = tiles.first; t < tiles.first + tiles.count; t++) {
        const hd_tile *tile = &block->list.tiles[t];
        const window w = whole_image(r->height, r->width, conv->groups * r->channels, tile->image,
                                     block->group * r->channels + channels.first);
        read_tile(r, tile, r->data, &w, channels);
    }
}

void hd_transform_inputs(const hd_tile_block *block, heddle_range tiles, heddle_range channels,
                         float *scratch) {
    const hd_conv *conv = block->job->conv;
    const reader source = {block,
                           false,
                           block->job->source,
                           conv->rows.source,
                           conv->columns.source,
                           conv->source_channels};
    read_tiles(&source, tiles, channels, scratch);
}

void hd_transform_dy(const hd_tile_block *block, heddle_range tiles, heddle_range channels,
                     float *scratch) {
    const hd_conv *conv = block->job->conv;
    const reader dy = {block,
                       true,
                       block->job->dy,
                       conv->rows.destination,
                       conv->columns.destination,
                       conv->destination_channels};
    read_tiles(&dy, tiles, channels, scratch);
}

/* Blocks go through a tensor at an even pace, each up to a row of tiles ahead of its share. */
hd_prefetch hd_tiles_after(const hd_tile_block *block, bool dy, heddle_range channels,
                           int64_t number, int64_t blocks) {
    const hd_conv *conv = block->job->conv;
    const int64_t pixels = dy ? hd_destination_pixels(conv) : hd_source_pixels(conv);
    const int64_t width = dy ? conv->columns.destination : conv->columns.source;
    const int64_t per_group = dy ? conv->destination_channels : conv->source_channels;
    const int64_t all = conv->groups * per_group;
    const int64_t first = hd_min((int64_t)((double)(number + 1) / (double)blocks * (double)pixels) +
                                     width * block->size,
                                 pixels);
    const int64_t count = conv->channels_last ? hd_min(pixels / blocks, pixels - first) : 0;
    const hd_prefetch whole =
        hd_whole_range((dy ? block->job->dy : block->job->source) + first * all,
                       count * all * (int64_t)sizeof(float));
    channels.first += block->group * per_group;
    return hd_some_channels(whole, channels, all);
}

static void finish_tile(const hd_tile_block *block, const hd_tile *tile, const hd_sink *sink,
                        const window *w, heddle_range channels) {
    const hd_tile_sink to = {sink, place_in(w, tile->row.origin, tile->column.origin),
                             w->columns.count * w->pixel, w->pixel};
    hd_winograd_kernels_for(block->job->isa, block->size)
        ->transform_output(block, tile, channels, &to);
}

static void finish_strip(const void *argument, const hd_tile *tiles, int64_t count,
                         heddle_range channels, float *strip) {
    const hd_tile_block *block = argument;
    const hd_conv *conv = block->job->conv;
    const int64_t channel = block->group * conv->destination_channels + channels.first;
    const window w = {outputs_of(tiles->row, tiles->row),
                      outputs_of(tiles->column, tiles[count - 1].column), 0, STRIP_CHANNELS};
    const hd_sink sink = hd_staging_sink(&block->job->sink, strip, channel);
    for (int64_t t = 0; t < count; t++)
        finish_tile(block, &tiles[t], &sink, &w, channels);

    const int64_t plane = tiles->image * conv->groups * conv->destination_channels + channel;
    for (int64_t i = 0; i < w.rows.count;) {
        hd_transposition shape;
        const float *from = strip + i * w.columns.count * w.pixel;
        i += rows_to_transpose(&w, i, conv->rows.destination, conv->columns.destination, plane,
                               channels.count, &shape);
        HD_KERNELS_FOR(hd_transpose, block->job->isa)->scatter(&shape, from, &block->job->sink);
    }
}

void hd_transform_products(const hd_tile_block *block, heddle_range tiles, heddle_range channels,
                           float *scratch) {
    const hd_conv *conv = block->job->conv;
    if (!conv->channels_last) {
        for_each_strip(finish_strip, block, block, tiles, channels, scratch);
        return;
    }
    const hd_sink sink = hd_sink_from_channel(
        block->job->sink, block->group * conv->destination_channels + channels.first);
    for (int64_t t = tiles.first; t < tiles.first + tiles.count; t++) {
        const hd_tile *tile = &block->list.tiles[t];
        const window w = whole_image(conv->rows.destination, conv->columns.destination,
                                     conv->groups * conv->destination_channels, tile->image, 0);
        finish_tile(block, tile, &sink, &w, channels);
    }
    if (sink.stream)
        HD_KERNELS_FOR(hd_transpose, block->job->isa)->fence();
}
