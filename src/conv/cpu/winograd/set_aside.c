#include "conv/cpu/winograd/set_aside.h"

#include "layout/transpose.h"

#include <string.h>

enum {
    MAX_PATCH_ROWS = 48,
    MAX_TILES = MAX_PATCH_ROWS,
    MAX_PIXELS = MAX_PATCH_ROWS * HD_MAX_OUTPUTS,
    MAX_GRADIENT_PIXELS = 96,      /* their dy stays in L1 */
    CHANNELS = HD_MAX_PANEL_WIDTH, /* of the destination, that share a copy of the patches */
    PIECE_FLOATS = 9 * 512,        /* of the weights, that stay in L1 while the pixels pass by */
    LEAST_PIECE_SOURCES = 4,       /* fewer would make long sums of pieces */
};

/* Tiles side by side, whose rows are long enough for whole vectors of a channels-first tensor. */
typedef struct {
    const hd_tile *first, *last;
    int64_t columns; /* of outputs */
} strip;

typedef struct {
    const hd_tile_block *block;
    const hd_patch_kernels *kernels;
    hd_tile tiles[MAX_TILES]; /* each in one plane */
    int64_t count, pixels;
    strip strips[MAX_TILES];
    int64_t strip_count;
    float *patches;
    float *outputs; /* CHANNELS floats a pixel: their sums, or dy */
    int32_t windows[MAX_PIXELS];
} batch;

static int64_t most_tiles(hd_tiling tiling) {
    return MAX_PATCH_ROWS / tiling.rows.points;
}

static int64_t patch_floats(hd_tiling tiling) {
    return (int64_t)tiling.rows.points * HD_PATCH_ROW;
}

int64_t hd_batch_floats(hd_tiling tiling, int64_t tiles) {
    const int64_t pixels = (int64_t)tiling.rows.outputs * tiling.columns.outputs;
    return hd_min(tiles, most_tiles(tiling)) * (patch_floats(tiling) + pixels * CHANNELS);
}

static int64_t length_of(hd_span span) {
    return span.end - span.first;
}

static void add_strip(batch *b, const hd_tile *first, const hd_tile *last) {
    const int64_t start = b->pixels;
    int32_t *window = b->windows + start;
    for (int64_t i = first->row.first; i < first->row.end; i++) {
        for (const hd_tile *tile = first; tile <= last; tile++) {
            const int64_t row =
                (tile - b->tiles) * patch_floats(b->block->tiling) + i * HD_PATCH_ROW;
            for (int64_t j = tile->column.first; j < tile->column.end; j++)
                *window++ = (int32_t)(row + j * HD_LINE_FLOATS);
        }
    }
    b->pixels = window - b->windows;
    b->strips[b->strip_count++] = (strip){first, last, (b->pixels - start) / length_of(first->row)};
}

/* A walk through some of the tiles that are set aside, plane by plane. */
typedef struct {
    const hd_tile_list *list;
    heddle_range tiles; /* in the list */
    int64_t plane, next;
    int64_t left; /* how many go direct from here on */
} walk;

static walk walk_through(const hd_tile_list *list, heddle_range aside) {
    walk w = {list, {list->aside.first + aside.first, aside.count}, 0, 0, 0};
    for (int64_t t = 0; t < w.tiles.count; t++)
        w.left += __builtin_popcount(list->tiles[w.tiles.first + t].direct);
    return w;
}

/* Moves on to the next that goes direct, and returns it without taking it. */
static hd_tile peek(walk *w) {
    for (;; w->plane++, w->next = 0) {
        for (; w->next < w->tiles.count; w->next++) {
            hd_tile tile = w->list->tiles[w->tiles.first + w->next];
            tile.plane += w->plane;
            if (tile.direct >> w->plane & 1)
                return tile;
        }
    }
}

/* Takes the first of the fewest even batches of at most `most` tiles. Pixels are numbered through
 * rows and strips. */
static void take_batch(const hd_tile_block *block, walk *w, int64_t most, float *scratch,
                       batch *b) {
    b->block = block;
    b->kernels = HD_KERNELS_FOR(hd_patch, block->job->isa);
    b->count = hd_even_block(w->left, hd_min(most, most_tiles(block->tiling)));
    for (int64_t t = 0; t < b->count; t++, w->next++, w->left--)
        b->tiles[t] = peek(w);
    b->patches = scratch;
    b->outputs = scratch + b->count * patch_floats(block->tiling);
    b->pixels = b->strip_count = 0;
    for (const hd_tile *tile = b->tiles, *end = tile + b->count; tile < end;) {
        const int64_t length = hd_strip_length(tile, end, block->tiling);
        add_strip(b, tile, tile + length - 1);
        tile += length;
    }
}

/* To channels last, with so many floats from pixel to pixel and from row to row. */
static void copy_patch(const batch *b, const hd_patch *patch, heddle_range channels, float *to,
                       int64_t pixel, int64_t row) {
    for (int64_t i = 0; i < patch->rows.count; i++, to += row) {
        const float *from = patch->data + i * patch->row + channels.first * patch->channel;
        const hd_transposition shape = {0, patch->channel, patch->columns.count, channels.count,
                                        .stride = pixel};
        if (patch->channel == 1)
            b->kernels->copy_pixels(from, patch->pixel, shape.pixels, shape.channels, to, pixel);
        else
            HD_KERNELS_FOR(hd_transpose, b->block->job->isa)->gather(&shape, from, to);
    }
}

/* For one plane of the kernel. */
static void fill_patches(const batch *b, int64_t tap, heddle_range sources) {
    const hd_tiling tiling = b->block->tiling;
    for (int64_t t = 0; t < b->count; t++) {
        const hd_patch patch = hd_source_patch(b->block, (hd_strip){&b->tiles[t], 1, tap});
        float *to = b->patches + t * patch_floats(tiling);
        if (patch.rows.count < tiling.rows.points || patch.columns.count < tiling.columns.points)
            memset(to, 0, (size_t)patch_floats(tiling) * sizeof *to);
        if (patch.rows.count)
            copy_patch(b, &patch, sources,
                       to + patch.rows.first * HD_PATCH_ROW + patch.columns.first * HD_LINE_FLOATS,
                       HD_LINE_FLOATS, HD_PATCH_ROW);
    }
}

/* The part of a range that begins `done` into it. */
static heddle_range part_of(heddle_range whole, int64_t done, int64_t most) {
    return (heddle_range){whole.first + done, hd_min(most, whole.count - done)};
}

static hd_panel panel_at(const batch *b, int64_t channel) {
    const hd_conv_job *job = b->block->job;
    return hd_panel_at(job->conv, b->block->group, channel);
}

static hd_window_product product_of(const batch *b) {
    return (hd_window_product){.patches = b->patches,
                               .windows = b->windows,
                               .pixels = b->pixels,
                               .tap_rows = b->block->tiling.rows.taps,
                               .tap_columns = b->block->tiling.columns.taps,
                               .source_taps = b->block->job->conv->taps};
}

/* ---- Forward and backward data ---- */

static void multiply_patches(const batch *b, int64_t tap, heddle_range sources,
                             heddle_range channels) {
    const hd_conv_job *job = b->block->job;
    const int64_t width = hd_panel_width(job->conv), taps = job->conv->taps;
    const int64_t in_plane = hd_plane_taps(job->conv);
    const int64_t depth = hd_max(PIECE_FLOATS / in_plane / width, LEAST_PIECE_SOURCES);
    hd_window_product product = product_of(b);
    product.stride = CHANNELS;
    for (int64_t done = 0; done < channels.count; done += width) {
        const hd_panel panel = panel_at(b, channels.first + done);
        product.width = panel.width;
        product.sums = b->outputs + done;
        for (int64_t k = 0; k < sources.count; k += depth) {
            product.patches = b->patches + k;
            product.sources = hd_min(depth, sources.count - k);
            product.panel =
                hd_plain_weights(job, &panel, sources.first + k) + tap * in_plane * panel.width;
            product.accumulate = tap > 0 || sources.first + k > 0;
            const int64_t floats = product.sources * taps * panel.width;
            product.prefetch[HD_NEXT_PANEL] =
                hd_whole_range(product.panel + floats, hd_operand_bytes(job->conv, floats));
            job->conv->matmul->windows->multiply(&product);
        }
    }
}

/* Where row i of a strip's transform begins in the destination. */
static int64_t place_of_row(const batch *b, const strip *s, int i) {
    const hd_tile *tile = s->first;
    const hd_view *view = &b->block->job->conv->destination;
    return tile->plane * view->plane + hd_offset(view, tile->image, tile->row.origin + i,
                                                 tile->column.origin + tile->column.first);
}

/* `channel` counts through the groups. */
static void store_channels_last(const batch *b, int64_t channel, int64_t channels) {
    const int64_t stride = b->block->job->conv->destination.column;
    int64_t places[MAX_PIXELS], *place = places;
    for (const strip *s = b->strips; s < b->strips + b->strip_count; s++) {
        for (int i = s->first->row.first; i < s->first->row.end; i++) {
            const int64_t start = place_of_row(b, s, i);
            for (int64_t j = 0; j < s->columns; j++)
                *place++ = start + j * stride;
        }
    }
    const hd_sink sink = hd_sink_from_channel(b->block->job->sink, channel);
    b->kernels->store(b->outputs, CHANNELS, places, b->pixels, channels, &sink);
}

static void store_channels_first(const batch *b, int64_t channel, int64_t channels) {
    const hd_conv_job *job = b->block->job;
    int64_t places[MAX_PIXELS];
    for (int64_t pixel = 0; pixel < b->pixels; pixel++)
        places[pixel] = pixel * CHANNELS;
    const hd_sink biased = hd_staging_sink(&job->sink, b->outputs, channel);
    if (biased.bias)
        b->kernels->store(b->outputs, CHANNELS, places, b->pixels, channels, &biased);

    const int64_t plane = job->conv->destination.channel;
    const float *from = b->outputs;
    for (const strip *s = b->strips; s < b->strips + b->strip_count; s++) {
        for (int i = s->first->row.first; i < s->first->row.end; i++) {
            const hd_transposition shape = {place_of_row(b, s, i) + channel * plane,
                                            plane,
                                            s->columns,
                                            channels,
                                            CHANNELS,
                                            channel};
            HD_KERNELS_FOR(hd_transpose, job->isa)->scatter(&shape, from, &job->sink);
            from += shape.pixels * CHANNELS;
        }
    }
}

void hd_convolve_directly(const hd_tile_block *block, heddle_range tiles, heddle_range channels,
                          float *scratch) {
    const hd_conv *conv = block->job->conv;
    const heddle_range sources = {0, conv->source_channels};
    for (int64_t done = 0; done < channels.count; done += CHANNELS) {
        const heddle_range some = part_of(channels, done, CHANNELS);
        for (walk w = walk_through(&block->list, tiles); w.left > 0;) {
            batch b;
            take_batch(block, &w, w.left, scratch, &b);
            for (int64_t source = 0; source < sources.count; source += HD_LINE_FLOATS) {
                const heddle_range line = part_of(sources, source, HD_LINE_FLOATS);
                for (int64_t tap = 0; tap < conv->planes.kernel; tap++) {
                    fill_patches(&b, tap, line);
                    multiply_patches(&b, tap, line, some);
                }
            }
            (conv->channels_last ? store_channels_last : store_channels_first)(
                &b, block->group * conv->destination_channels + some.first, some.count);
        }
    }
    if (tiles.count && block->job->sink.stream)
        HD_KERNELS_FOR(hd_transpose, block->job->isa)->fence();
}

/* ---- Backward weights ---- */

static void copy_dy(const batch *b, const hd_panel *panel, float *to) {
    for (const strip *s = b->strips; s < b->strips + b->strip_count; s++) {
        const hd_patch patch =
            hd_dy_patch(b->block, (hd_strip){s->first, s->last - s->first + 1, 0});
        const int64_t row = patch.columns.count * panel->width;
        copy_patch(b, &patch, (heddle_range){panel->channel, panel->channels}, to, panel->width,
                   row);
        to += patch.rows.count * row;
    }
}

static void add_batch(const batch *b, const hd_slice *slice, heddle_range channels) {
    const hd_conv_job *job = b->block->job;
    const int64_t width = hd_panel_width(job->conv);
    for (int64_t done = 0; done < channels.count; done += width) {
        const hd_panel panel = panel_at(b, channels.first + done);
        float *dy = b->outputs + done * b->pixels;
        copy_dy(b, &panel, dy);
        if (slice->bias)
            HD_KERNELS_FOR(hd_gradient, job->isa)
                ->add_rows(dy, panel.width, b->pixels, panel.channels,
                           slice->bias + panel.channel - slice->destinations.first);
    }
    hd_window_product product = product_of(b);
    product.accumulate = true;
    for (int64_t source = 0; source < slice->sources.count; source += HD_LINE_FLOATS) {
        const heddle_range line = part_of(slice->sources, source, HD_LINE_FLOATS);
        product.sources = line.count;
        for (int64_t tap = 0; tap < job->conv->planes.kernel; tap++) {
            const int64_t row = source * job->conv->taps + tap * hd_plane_taps(job->conv);
            fill_patches(b, tap, line);
            for (int64_t done = 0; done < channels.count; done += width) {
                const hd_panel panel = panel_at(b, channels.first + done);
                product.panel = b->outputs + done * b->pixels;
                product.width = product.stride = panel.width;
                product.sums = hd_slice_panel(job->conv, slice, &panel) + row * panel.width;
                job->conv->matmul->windows->multiply_transposed(&product);
            }
        }
    }
}

void hd_add_gradients_directly(const hd_tile_block *block, heddle_range tiles,
                               const hd_slice *slice, float *scratch) {
    for (int64_t done = 0; done < slice->destinations.count; done += CHANNELS) {
        for (walk w = walk_through(&block->list, tiles); w.left > 0;) {
            const hd_tile tile = peek(&w);
            batch b;
            take_batch(block, &w,
                       MAX_GRADIENT_PIXELS / (length_of(tile.row) * length_of(tile.column)),
                       scratch, &b);
            add_batch(&b, slice, part_of(slice->destinations, done, CHANNELS));
            hd_count_additions(&slice->weights, done == 0);
        }
    }
}
