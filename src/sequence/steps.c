/* Each step is a row of items that the threads split evenly. The items go by pixels, as the tasks
 * of most convolutions do, so a thread tends to meet the pixels that it made. */
#include "sequence/steps.h"

#include "base/arithmetic.h"
#include "base/parallel.h"
#include "plan/cost.h"
#include "sequence/layer.h"
#include "sequence/pixels.h"

#include <string.h>

enum {
    POOLED_CHANNELS = 128,  /* to an item, so that threads can share one large window */
    TRANSPOSED_PIXELS = 128 /* to an item */
};

typedef struct step_job {
    const hd_step *step;
    const hd_pixel_kernels *kernels;
    const float *source, *addend;
    float *result;
    void (*run)(const struct step_job *job, heddle_range items);
    int64_t items, tasks;
} step_job;

static void run_pointwise(const step_job *job, heddle_range pixels) {
    const heddle_layer *layer = &job->step->layer;
    const hd_sink sink = {job->result,     layer->bias,          job->addend,
                          layer->post_ops, layer->post_op_count, false};
    job->kernels->pointwise(job->source, pixels.first, pixels.count,
                            job->step->result->shape.channels, layer->scale, &sink);
}

static void run_copy(const step_job *job, heddle_range pixels) {
    const int64_t from = job->step->source->shape.channels, to = job->step->result->shape.channels;
    for (int64_t pixel = pixels.first; pixel < pixels.first + pixels.count; pixel++)
        memcpy(job->result + pixel * to + job->step->first_channel, job->source + pixel * from,
               (size_t)from * sizeof(float));
}

static int64_t strips_per_image(const heddle_shape *shape) {
    return hd_divide_up(shape->height * shape->width, TRANSPOSED_PIXELS);
}

static void run_transposition(const step_job *job, heddle_range strips) {
    const heddle_shape *shape = &job->step->source->shape;
    const int64_t plane = shape->height * shape->width, channels = shape->channels;
    for (int64_t strip = strips.first; strip < strips.first + strips.count; strip++) {
        const int64_t image = strip / strips_per_image(shape) * plane * channels;
        const int64_t first = strip % strips_per_image(shape) * TRANSPOSED_PIXELS;
        const int64_t pixels = hd_min(TRANSPOSED_PIXELS, plane - first);
        const int64_t planar = image + first, interleaved = image + first * channels;
        if (job->step->kind == HD_STEP_TO_CHANNELS_LAST)
            job->kernels->transpose(job->source + planar, plane, channels, pixels,
                                    job->result + interleaved, channels);
        else
            job->kernels->transpose(job->source + interleaved, channels, pixels, channels,
                                    job->result + planar, plane);
    }
}

/* A pooling window along one axis: its taps inside the source, and what an average divides by. */
typedef struct {
    int64_t first, count, step, divisor;
} taps;

static taps taps_of(const heddle_layer *layer, const heddle_window *window, int64_t index,
                    int64_t source, int64_t result) {
    if (layer->kind == HEDDLE_LAYER_ADAPTIVE_AVERAGE_POOL) {
        const int64_t first = index * source / result;
        const int64_t count = hd_divide_up((index + 1) * source, result) - first;
        return (taps){first, count, 1, count};
    }
    const int64_t start = index * window->stride - window->pad_before, step = window->dilation;
    if (start >= 0 && start + (window->kernel - 1) * step < source)
        return (taps){start, window->kernel, step, window->kernel};
    const int64_t skipped = hd_divide_up(hd_max(-start, 0), step);
    const int64_t count = hd_min(window->kernel, hd_divide_up(source - start, step)) - skipped;
    const int64_t padded = hd_min(window->kernel, source + window->pad_after - start);
    return (taps){count > 0 ? start + skipped * step : 0, count, step,
                  layer->count_padding ? padded : count};
}

static int64_t pooled_blocks(const heddle_shape *shape) {
    return hd_divide_up(shape->channels, POOLED_CHANNELS);
}

/* An item is a block of channels in one row of the result. */
static void run_pool(const step_job *job, heddle_range items) {
    const heddle_layer *layer = &job->step->layer;
    const heddle_shape *from = &job->step->source->shape, *to = &job->step->result->shape;
    const int64_t channels = to->channels, row_floats = from->width * channels;
    for (int64_t item = items.first; item < items.first + items.count; item++) {
        const int64_t row = item / pooled_blocks(to);
        const int64_t channel = item % pooled_blocks(to) * POOLED_CHANNELS;
        const taps down =
            taps_of(layer, &layer->height, row % to->height, from->height, to->height);
        const float *top =
            job->source + (row / to->height * from->height + down.first) * row_floats;
        for (int64_t column = 0; column < to->width; column++) {
            const taps across = taps_of(layer, &layer->width, column, from->width, to->width);
            const hd_patch patch = {.first = top + across.first * channels + channel,
                                    .rows = down.count,
                                    .columns = across.count,
                                    .channels = hd_min(POOLED_CHANNELS, channels - channel),
                                    .row_step = (down.count > 1) * down.step * row_floats,
                                    .column_step = across.step * channels};
            float *result = job->result + (row * to->width + column) * channels + channel;
            if (layer->kind == HEDDLE_LAYER_MAX_POOL)
                job->kernels->maximum(&patch, result);
            else
                job->kernels->average(&patch, (float)(down.divisor * across.divisor), result);
        }
    }
}

static void run_task(const void *argument, int64_t index, int worker) {
    (void)worker;
    const step_job *job = argument;
    job->run(job, heddle_split_evenly(job->items, job->tasks, index));
}

void hd_run_step(const hd_step *step, const float *source, const float *addend, float *result,
                 const hd_target *target, const heddle_context *context) {
    const heddle_shape *from = &step->source->shape, *to = &step->result->shape;
    step_job job = {step, HD_KERNELS_FOR(hd_pixels, target->cpu.isa), source, addend,
                    .items = hd_shape_pixels(from)};
    job.result = result;
    if (step->kind == HD_STEP_POINTWISE) {
        job.run = run_pointwise;
    } else if (step->kind == HD_STEP_POOL) {
        job.run = run_pool;
        job.items = to->batch * to->height * pooled_blocks(to);
    } else if (step->kind == HD_STEP_COPY) {
        job.run = run_copy;
    } else {
        job.run = run_transposition;
        job.items = from->batch * strips_per_image(from);
    }
    const double bytes = (double)hd_shape_bytes(from);
    const double cycles = (1 + HD_WRITE) * bytes * hd_shared_byte_cycles(target, bytes);
    const int workers = hd_useful_threads(target, cycles);
    job.tasks = hd_min(job.items, hd_useful_tasks(cycles, workers));
    hd_parallel_for(context, workers, job.tasks, run_task, &job);
}
