#include "conv/reductions/boxes.h"

#include "base/parallel.h"
#include "layout/convert.h"
#include "layout/transpose.h"

#include <string.h>

enum {
    LEAST_TASK_FLOATS = 8192
};

/* Some pixels of one row of the copy. */
typedef struct {
    int64_t in_copy, count;
    bool inside;            /* the row is in the tensor; its columns need not be */
    int64_t in_row, column; /* where that row is, and the first pixel's column */
} line;

typedef struct transfer transfer;
struct transfer {
    const hd_conv_job *job;
    hd_box box;
    void (*move)(const transfer *t, const line *l);
    const void *from;
    void *to;
    int64_t pixels, tasks;
};

/* The line that begins at a pixel of the box, with up to `most` of them. */
static line line_at(const hd_box *box, int64_t pixel, int64_t most) {
    int64_t positions[HD_MAX_RANK];
    line l = {.count =
                  hd_min(most, box->sides[HD_WIDTH].count - pixel % box->sides[HD_WIDTH].count)};
    for (int i = HD_MAX_RANK - 1; i >= 0; pixel /= box->sides[i--].count) {
        const hd_box_side *side = &box->sides[i];
        positions[i] = side->first + pixel % side->count * side->step;
        l.in_copy += pixel % side->count * box->copy.axes[i];
    }
    l.in_copy += pixel * box->copy.image;
    for (int i = HD_MAX_RANK - 1; i >= 0; pixel /= box->sides[i--].classes)
        positions[i] += pixel % box->sides[i].classes;
    l.inside = hd_inside(positions[HD_DEPTH], box->sides[HD_DEPTH].size) &&
               hd_inside(positions[HD_HEIGHT], box->sides[HD_HEIGHT].size);
    if (l.inside)
        l.in_row = hd_offset(&box->tensor, box->images.first + pixel, positions[HD_HEIGHT], 0) +
                   positions[HD_DEPTH] * box->tensor.plane;
    l.column = positions[HD_WIDTH];
    return l;
}

/* ---- 16-bit tensors, which are staged and so have a step of 1 ---- */

static hd_planar_pixels planar_pixels(const hd_box *box, int64_t count) {
    return (hd_planar_pixels){box->tensor.dtype, box->tensor.channel, count, box->channels};
}

/* How many of so many channels-last pixels follow each other without a gap. */
static int64_t adjacent_pixels(const hd_box *box, int64_t count) {
    return box->tensor.column == box->channels ? count : 1;
}

static void widen_pixels(const transfer *t, int64_t place, int64_t count, float *to) {
    const hd_box *box = &t->box;
    const hd_convert_kernels *kernels = HD_KERNELS_FOR(hd_convert, t->job->isa);
    const uint16_t *from = (const uint16_t *)t->from + place;
    if (!t->job->conv->channels_last) {
        const hd_planar_pixels shape = planar_pixels(box, count);
        kernels->widen_planes(&shape, from, to);
        return;
    }
    for (int64_t i = 0, run = adjacent_pixels(box, count); i < count; i += run)
        kernels->widen(box->tensor.dtype, from + i * box->tensor.column, NULL,
                       to + i * box->channels, run * box->channels);
}

static void narrow_line(const transfer *t, const line *l) {
    const hd_box *box = &t->box;
    const hd_convert_kernels *kernels = HD_KERNELS_FOR(hd_convert, t->job->isa);
    const float *from = (const float *)t->from + l->in_copy;
    uint16_t *to = (uint16_t *)t->to + l->in_row + l->column * box->tensor.column;
    if (!t->job->conv->channels_last) {
        const hd_planar_pixels shape = planar_pixels(box, l->count);
        kernels->narrow_planes(&shape, from, to);
        return;
    }
    for (int64_t i = 0, run = adjacent_pixels(box, l->count); i < l->count; i += run)
        kernels->narrow(box->tensor.dtype, from + i * box->channels, to + i * box->tensor.column,
                        run * box->channels);
}

/* ---- Lines ---- */

static void gather_line(const transfer *t, const line *l) {
    const hd_box *box = &t->box;
    const hd_box_side *side = &box->sides[HD_WIDTH];
    const int64_t channels = box->channels;
    const size_t pixel_bytes = (size_t)channels * sizeof(float);
    const int64_t first = hd_min(hd_divide_up(hd_max(-l->column, 0), side->step), l->count);
    const int64_t reach = l->inside ? hd_max(side->size - l->column, 0) : 0;
    const int64_t end = hd_clamp(hd_divide_up(reach, side->step), first, l->count);
    float *to = (float *)t->to + l->in_copy;
    memset(to, 0, (size_t)first * pixel_bytes);
    memset(to + end * channels, 0, (size_t)(l->count - end) * pixel_bytes);
    if (first == end)
        return;
    const int64_t place = l->in_row + (l->column + first * side->step) * box->tensor.column;
    if (hd_is_narrow(t->job->conv)) {
        widen_pixels(t, place, end - first, to + first * channels);
        return;
    }
    const float *from = (const float *)t->from + place;
    if (!t->job->conv->channels_last) {
        HD_KERNELS_FOR(hd_transpose, t->job->isa)
            ->transpose(from, box->tensor.channel, channels, end - first, to + first * channels,
                        channels);
        return;
    }
    for (int64_t i = first; i < end; i++)
        memcpy(to + i * channels, from + (i - first) * side->step * box->tensor.column,
               pixel_bytes);
}

static void scatter_line(const transfer *t, const line *l) {
    const hd_box *box = &t->box;
    const hd_conv_job *job = t->job;
    const int64_t place = l->in_row + l->column * box->tensor.column;
    const float *from = (const float *)t->from + l->in_copy;
    if (job->conv->channels_last) {
        HD_KERNELS_FOR(hd_boxes, job->isa)
            ->store(from, l->count, box->channels, &job->sink, place,
                    box->sides[HD_WIDTH].step * box->tensor.column);
        return;
    }
    const hd_transposition shape = {place, box->tensor.channel, l->count, box->channels,
                                    .stride = box->channels};
    HD_KERNELS_FOR(hd_transpose, job->isa)->scatter(&shape, from, &job->sink);
}

static void move_pixels(const void *argument, int64_t index, int worker) {
    (void)worker;
    const transfer *t = argument;
    const heddle_range pixels = heddle_split_evenly(t->pixels, t->tasks, index);
    for (int64_t done = 0; done < pixels.count;) {
        const line l = line_at(&t->box, pixels.first + done, pixels.count - done);
        t->move(t, &l);
        done += l.count;
    }
    if (t->job->sink.stream)
        HD_KERNELS_FOR(hd_transpose, t->job->isa)->fence();
}

/* Whole rows that follow each other are one long row. */
static void join_rows(hd_box *box) {
    hd_box_side *rows = &box->sides[HD_HEIGHT], *columns = &box->sides[HD_WIDTH];
    const int64_t width = columns->size;
    if (rows->step > 1 || columns->step > 1 || columns->first || columns->count != width ||
        box->tensor.row != width * box->tensor.column || box->copy.row != width * box->channels)
        return;
    *columns = (hd_box_side){rows->first * width, 1, rows->count * width, 1, rows->size * width};
    *rows = (hd_box_side){0, 1, 1, 1, 1};
}

static void move_box(transfer t, int workers) {
    join_rows(&t.box);
    t.pixels = t.box.images.count;
    for (int i = 0; i < HD_MAX_RANK; i++)
        t.pixels *= t.box.sides[i].classes * t.box.sides[i].count;
    t.tasks = hd_clamp(t.pixels * t.box.channels / LEAST_TASK_FLOATS, 1, workers);
    hd_parallel_for(t.job->context, workers, t.tasks, move_pixels, &t);
}

void hd_gather_box(const hd_conv_job *job, int workers, hd_box box, const void *tensor,
                   float *copy) {
    move_box((transfer){job, box, gather_line, .from = tensor, .to = copy}, workers);
}

void hd_scatter_box(const hd_conv_job *job, int workers, hd_box box, const float *copy) {
    move_box((transfer){job, box, hd_is_narrow(job->conv) ? narrow_line : scatter_line, copy,
                        .to = job->sink.data},
             workers);
}
