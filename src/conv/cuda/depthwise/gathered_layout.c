#include "conv/cuda/depthwise/tile_layouts.h"

enum {
    STRIP = HD_GATHERED_STRIP,
};

typedef struct {
    const hd_gpu_layer *layer;
    const hd_depthwise_tiling *tiling;
    int threads;
} block;

/* A box's size, and the positions in its tensor of the first tile's first row and column. */
typedef struct {
    int64_t rows, classes, columns;
    int64_t row, column;
    bool has_own_channels; /* those of the destination, one for one */
} box_shape;

/* Pairs must start on even elements in every tile. */
static int spot_length(const block *b, const hd_tile_box *box, const box_shape *shape) {
    const hd_depthwise_tiling *t = b->tiling;
    if (!t->pairs)
        return 1;
    if (b->layer->channels_last)
        return shape->has_own_channels &&
                       (b->layer->groups * b->layer->destination_channels | t->channels) % 2 == 0
                   ? 2
                   : 1;
    const bool adjacent = shape->classes == box->column_step ||
                          (shape->classes | box->column_step | shape->column) % 2 == 0;
    const bool has_one_start = t->by_column_blocks.value == 1 && !box->folded;
    return adjacent && box->width % 2 == 0 &&
                   (has_one_start || t->strips * box->column_step % 2 == 0)
               ? 2
               : 1;
}

/* What the threads move of a box. Where one tile has a whole axis, they leave out its padding. */
static void share_out(const block *b, hd_tile_box *box, const box_shape *shape) {
    const hd_depthwise_tiling *t = b->tiling;
    const int length = box->spot_length, across = b->layer->channels_last ? 1 : length;
    int64_t first = 0, end = shape->classes * shape->columns;
    if (t->by_column_blocks.value == 1 && shape->classes == box->column_step && !box->folded) {
        first = hd_clamp(-shape->column, 0, end - 1);
        end = hd_clamp(box->width - shape->column, first + 1, end);
    }
    first -= (first + shape->column) & (across - 1);
    box->first_column = (int)(first + shape->classes);
    box->first_row = 0;
    box->end_row = (int)shape->rows;
    if (t->by_row_blocks.value * t->by_row_classes.value == 1 && box->row_step.value == 1) {
        box->first_row = (int)hd_clamp(-shape->row, 0, shape->rows - 1);
        box->end_row = (int)hd_clamp(box->height - shape->row, box->first_row + 1, shape->rows);
    }
    box->by_channels = hd_divisor_of(t->channels * across / length);
    box->by_columns = hd_divisor_of(hd_divide_up(end - first, across));
    hd_cut_runs(box, b->threads, HD_GATHERED_BATCH);
}

/* Returns where the box ends. Pairs may reach one column past both ends of a class. */
static int place_box(const block *b, hd_tile_box *box, box_shape shape, int start) {
    const hd_depthwise_tiling *t = b->tiling;
    box->spot_length = spot_length(b, box, &shape);
    const int margin = box->spot_length == 2 && !b->layer->channels_last;
    box->at = start + margin;
    box->by_classes = hd_divisor_of(shape.classes);
    box->class_pitch = (int)shape.columns + 2 * margin;
    box->row_pitch = (int)shape.classes * box->class_pitch;
    /* So that a warp's threads, in the order of tiles.cuh's Seat, read different banks. */
    const int least = (int)shape.rows * box->row_pitch, skew = t->strips * STRIP;
    box->channel_pitch =
        b->layer->channels_last ? least | 1 : hd_pitch_like(least, skew, sizeof(float));
    share_out(b, box, &shape);
    return box->at + t->channels * box->channel_pitch;
}

/* The first position of the source that the destination's first meets. */
static int64_t first_source(const hd_gpu_axis *axis) {
    return axis->pad < 0 ? hd_divide_up(-axis->pad, axis->spread) : -(axis->pad / axis->spread);
}

bool hd_lay_out_gathered(const hd_gpu_layer *l, int threads, hd_depthwise_tiling *t) {
    const block b = {l, t, threads};
    const hd_gpu_axis *rows = &l->rows, *columns = &l->columns;
    const int tap_gap = rows->stride > 1 ? rows->dilation : 1;
    const int64_t taps = hd_taps_read(l, t);
    const box_shape destination = {t->rows, t->classes, (int64_t)t->strips * STRIP,
                                   .has_own_channels = true};
    const box_shape source = {(destination.rows - 1) * rows->stride +
                                  (hd_divide_up(rows->kernel, rows->spread) - 1) * tap_gap + 1,
                              columns->spread > 1 ? 1 : columns->stride * destination.classes,
                              destination.columns + taps - (columns->spread == 1),
                              first_source(rows),
                              first_source(columns),
                              l->source_channels * l->destination_channels == 1};
    if (hd_times(hd_times(source.rows, source.columns), source.classes * t->channels) >
            HD_TILE_MOST_ELEMENTS ||
        destination.rows * destination.classes * destination.columns * t->channels >
            HD_TILE_MOST_ELEMENTS)
        return false;
    const int middle = place_box(&b, &t->source, source, 0);
    t->weights_at = (int)hd_round_up(place_box(&b, &t->destination, destination, middle), 4);
    t->row_pitch = rows->stride * t->source.row_pitch;
    t->tap_row_pitch = tap_gap * t->source.row_pitch;
    return !t->pairs || t->source.spot_length * t->destination.spot_length > 1;
}
