#include "conv/cuda/depthwise/tile_layouts.h"

/* A box's size, and the column at which it starts in the first tile. */
typedef struct {
    int64_t rows, columns;
    int first;
} box_shape;

/* Both return the pitch from one of the box's outermost parts to the next. */

static int *size_channels_last(const hd_depthwise_tiling *t, hd_tile_box *box, box_shape shape) {
    box->row_pitch = (int)shape.columns * t->channels;
    box->channel_pitch = 1;
    box->by_columns = hd_divisor_of(shape.columns * HD_COPIED_PIXEL_BYTES / HD_VECTOR_BYTES);
    box->by_channels = hd_divisor_of(1);
    box->end_row = (int)shape.rows;
    return &box->row_pitch;
}

/* A vector has `length` elements. */
static int *size_channels_first(const hd_depthwise_tiling *t, hd_tile_box *box, box_shape shape,
                                int length) {
    const int step = t->by_column_blocks.value > 1 ? t->strips * t->strip_columns : 0;
    box->is_ragged = box->width % length;
    const int lateness = box->is_ragged || step % length ? length - 1 : shape.first & (length - 1);
    const int line = (int)hd_round_up(
        (box->joined ? shape.rows * box->width : shape.columns) + lateness, length);
    box->row_pitch = box->joined ? box->width : line;
    box->by_columns = hd_divisor_of(line / length);
    box->by_channels = hd_divisor_of(t->channels);
    box->end_row = box->joined ? 1 : (int)shape.rows;
    box->channel_pitch = box->end_row * line;
    return &box->channel_pitch;
}

/* Returns the box's elements. The destination's meets the banks as the source's does. */
static int64_t size_box(const hd_gpu_layer *l, const hd_depthwise_tiling *t, int threads,
                        hd_tile_box *box, box_shape shape) {
    const int element_bytes = (int)hd_dtype_bytes(l->dtype),
              length = HD_VECTOR_BYTES / element_bytes;
    int *pitch = l->channels_last ? size_channels_last(t, box, shape)
                                  : size_channels_first(t, box, shape, length);
    if (box == &t->source)
        hd_skew_pitch(l, t, element_bytes, pitch, length);
    else
        *pitch =
            hd_pitch_like(*pitch, l->channels_last ? t->source.row_pitch : t->source.channel_pitch,
                          element_bytes);
    hd_cut_runs(box, threads, 1);
    return *pitch * (l->channels_last ? shape.rows : t->channels);
}

/* What is copied in is there twice. Results need a box only in channels first. */
bool hd_lay_out_copied(const hd_gpu_layer *l, int threads, hd_depthwise_tiling *t) {
    const bool gradient = hd_gpu_is_gradient(l);
    const box_shape results = {t->rows, (int64_t)t->strips * t->strip_columns, 0};
    const box_shape patch = {results.rows + l->rows.kernel - 1,
                             results.columns + hd_taps_read(l, t) - 1, -l->columns.pad};
    if (patch.rows * patch.columns * t->channels > HD_TILE_MOST_ELEMENTS)
        return false;
    hd_tile_box *box = &t->destination;
    box->joined = !gradient && t->by_column_blocks.value == 1 && box->strides.row == box->width;
    const int64_t source = size_box(l, t, threads, &t->source, patch);
    const int64_t destination =
        gradient || !l->channels_last ? size_box(l, t, threads, box, results) : 0;
    t->stage_elements = (int)(gradient ? source + destination : source);
    box->at = (int)(gradient ? source : 2 * source);
    const int64_t elements = 2 * (int64_t)t->stage_elements + (gradient ? 0 : destination);
    t->weights_at = (int)(elements * hd_dtype_bytes(l->dtype) / (int64_t)sizeof(float));
    return true;
}
