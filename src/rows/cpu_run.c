/* Taking contiguous rows through the tile kernels. Whole rows go through both passes at once. Split
 * ones have their segments summed up, those summaries merged, and then the segments written. */
#include "base/parallel.h"
#include "epilogue/activate_all.h"
#include "layout/convert.h"
#include "rows/problem.h"
#include "rows/solver.h"
#include "rows/tile.h"

#include <math.h>
#include <string.h>

enum {
    SUM_COLUMNS = 256 /* that one task adds up */
};

typedef struct {
    const hd_rows_job *job;
    const hd_tile_passes *passes;
    const hd_convert_kernels *convert;
    const float *weight, *bias;
    bool summarize, write; /* what this round of tasks does */
} task_round;

static int64_t padded_width(const hd_rows_job *job) {
    return hd_round_up(job->problem->width, HD_LINE_FLOATS);
}

/* Part 0 is dweight's, and part 1 dbias's. */
static float *partial_sums(const hd_rows_job *job, int64_t group, int part) {
    return (float *)(job->workspace + job->plan->partial_sums_at) +
           (2 * group + part) * padded_width(job);
}

static hd_summary *summaries_of(const hd_rows_job *job, int64_t row) {
    return (hd_summary *)(job->workspace + job->plan->summaries_at) +
           row * job->plan->tasks.segments;
}

static char *element_at(const hd_rows_job *job, const void *tensor, int64_t index) {
    return tensor ? (char *)tensor + index * hd_element_bytes(job->problem) : NULL;
}

/* ---- Tiles ---- */

/* A part of a tensor as floats: itself if it can be, and else a copy in `scratch`. */
static const float *as_floats(const task_round *r, const void *tensor, const void *addend,
                              int64_t start, int64_t count, char *scratch) {
    const hd_rows_job *job = r->job;
    if (!tensor || (job->problem->dtype == HEDDLE_FLOAT32 && !addend))
        return (const float *)element_at(job, tensor, start);
    r->convert->widen(job->problem->dtype, element_at(job, tensor, start),
                      element_at(job, addend, start), (float *)scratch, count);
    return (const float *)scratch;
}

/* Points a tile that has its size and its columns' parameters to the elements from `start` on. */
static void place_tile(const task_round *r, hd_tile *tile, int64_t start, char *scratch) {
    const hd_rows_job *job = r->job;
    const hd_rows_tensors *tensors = &job->tensors;
    const heddle_dtype dtype = job->problem->dtype;
    const int64_t count = tile->rows * tile->columns, tile_bytes = job->plan->tasks.tile_bytes;
    tile->source = as_floats(r, tensors->source, tensors->residual, start, count, scratch);
    tile->dy = as_floats(r, tensors->dy, NULL, start, count, scratch + tile_bytes);
    tile->dsum = as_floats(r, tensors->dsum, NULL, start, count, scratch + 2 * tile_bytes);
    tile->result =
        (float *)(dtype == HEDDLE_FLOAT32 ? element_at(job, tensors->result, start) : scratch);
    tile->next_source = element_at(job, tensors->source, start + count);
    tile->next_dy = element_at(job, tensors->dy, start + count);
    if (r->summarize && r->write && job->problem->operation == HEDDLE_SOFTMAX && !tensors->dy)
        tile->exponentials = tile->stream ? (float *)scratch : tile->result;
}

/* Takes so many tiles of one size through the passes; more than one only if those may overlap. */
static void run_tiles(const task_round *r, hd_tile *tile, int64_t tiles, int64_t start,
                      char *scratch, hd_summary *summaries) {
    const hd_rows_job *job = r->job;
    const hd_rows_tensors *tensors = &job->tensors;
    const heddle_dtype dtype = job->problem->dtype;
    const int64_t count = tile->rows * tile->columns;
    place_tile(r, tile, start, scratch);
    if (r->summarize)
        r->passes->summarize(tile, summaries);
    if (!r->write)
        return;
    if (tiles > 1) {
        r->passes->overlap(tile, tiles - 1, summaries);
        place_tile(r, tile, start + (tiles - 1) * count, scratch);
    }
    if (tensors->sum)
        r->convert->narrow(dtype, tile->source, element_at(job, tensors->sum, start), count);
    r->passes->write(tile, summaries);
    hd_activate_all(job->device->target.cpu.isa, job->activations, job->activation_count,
                    tile->result, tile->result, count);
    if (dtype != HEDDLE_FLOAT32)
        r->convert->narrow(dtype, tile->result, element_at(job, tensors->result, start), count);
}

static void run_task(const void *argument, int64_t index, int worker) {
    const task_round *r = argument;
    const hd_rows_job *job = r->job;
    const hd_rows_tasks *t = &job->plan->tasks;
    const int64_t width = job->problem->width, group = index / t->segments;
    const int64_t segment = index % t->segments, column = segment * t->segment_width;
    hd_tile tile = {.problem = job->problem,
                    .columns = hd_min(t->segment_width, width - column),
                    .weight = r->weight ? r->weight + column : NULL,
                    .bias = r->bias ? r->bias + column : NULL,
                    .stream = t->stream && job->tensors.result != job->tensors.source &&
                              !job->activation_count};
    if (r->write && (job->tensors.dweight || job->tensors.dbias)) {
        const size_t bytes = (size_t)tile.columns * sizeof(float);
        tile.dweight = memset(partial_sums(job, group, 0) + column, 0, bytes);
        tile.dbias = memset(partial_sums(job, group, 1) + column, 0, bytes);
    }

    char *scratch = job->workspace + t->tiles_at + worker * t->worker_bytes;
    const bool overlaps = t->overlap && !job->tensors.residual && !job->activation_count;
    hd_summary own[HD_MAX_TILE_ROWS];
    const heddle_range rows = heddle_split_evenly(job->problem->outer, t->groups, group);
    for (int64_t row = rows.first, left = rows.count; left > 0;) {
        tile.rows = hd_min(t->tile_rows, left);
        const int64_t tiles = overlaps ? left / tile.rows : 1;
        /* A row's merged summary stands in the place of its first segment's. */
        run_tiles(r, &tile, tiles, row * width + column, scratch,
                  t->segments == 1 ? own : summaries_of(job, row) + (r->write ? 0 : segment));
        row += tiles * tile.rows;
        left -= tiles * tile.rows;
    }
    if (tile.stream)
        r->convert->fence();
}

/* ---- Between the passes of split rows ---- */

/* There may be millions of segments, so these few sums are in double. */
static hd_summary merge_exponentials(const hd_summary *parts, int64_t count, bool backward) {
    float top = 0;
    double sum = 0;
    for (int64_t i = 0; i < count && !backward; i++)
        top = i == 0 || parts[i].anchor > top ? parts[i].anchor : top;
    for (int64_t i = 0; i < count; i++)
        sum += backward ? parts[i].first : parts[i].first * expf(parts[i].anchor - top);
    return (hd_summary){.anchor = top, .first = (float)sum};
}

static hd_summary merge_moments(const hd_rows_job *job, const hd_summary *parts) {
    const hd_rows_tasks *t = &job->plan->tasks;
    const int64_t width = job->problem->width;
    double total = 0, first = 0, second = 0, g = 0, g_times_d = 0;
    for (int64_t i = 0; i < t->segments; i++)
        total += (double)hd_min(t->segment_width, width - i * t->segment_width) * parts[i].anchor +
                 parts[i].first;
    const float anchor = (float)(total / (double)width);
    for (int64_t i = 0; i < t->segments; i++) {
        const double count = (double)hd_min(t->segment_width, width - i * t->segment_width);
        const double shift = (double)parts[i].anchor - anchor;
        first += parts[i].first + count * shift;
        second += parts[i].second + shift * (2 * parts[i].first + count * shift);
        if (hd_is_backward(job->problem)) {
            g += parts[i].g;
            g_times_d += parts[i].g_times_d + shift * parts[i].g;
        }
    }
    return (hd_summary){anchor, (float)first, (float)second, (float)g, (float)g_times_d};
}

static void merge_summaries(const hd_rows_job *job) {
    for (int64_t row = 0; row < job->problem->outer; row++) {
        hd_summary *parts = summaries_of(job, row);
        parts[0] = hd_is_norm(job->problem) ? merge_moments(job, parts)
                                            : merge_exponentials(parts, job->plan->tasks.segments,
                                                                 hd_is_backward(job->problem));
    }
}

/* ---- Parameters and their gradients ---- */

static const float *parameter_floats(const task_round *r, const void *parameter, int part) {
    const hd_rows_job *job = r->job;
    if (!parameter || job->problem->float32_parameters)
        return parameter;
    float *floats =
        (float *)(job->workspace + job->plan->tasks.parameters_at) + part * padded_width(job);
    r->convert->widen(job->problem->dtype, parameter, NULL, floats, job->problem->width);
    return floats;
}

static void add_partial_sums(const void *argument, int64_t index, int worker) {
    (void)worker;
    const task_round *r = argument;
    const hd_rows_job *job = r->job;
    const heddle_dtype dtype = hd_parameter_dtype(job->problem);
    const int64_t first = index * SUM_COLUMNS,
                  count = hd_min(SUM_COLUMNS, job->problem->width - first);
    char *const gradients[] = {job->tensors.dweight, job->tensors.dbias};
    for (int part = 0; part < 2; part++) {
        if (!gradients[part])
            continue;
        float *sums = partial_sums(job, 0, part) + first;
        for (int64_t group = 1; group < job->plan->tasks.groups; group++)
            r->convert->widen(HEDDLE_FLOAT32, sums, partial_sums(job, group, part) + first, sums,
                              count);
        r->convert->narrow(dtype, sums, gradients[part] + (size_t)first * heddle_dtype_bytes(dtype),
                           count);
    }
}

heddle_status hd_rows_run_tasks(const hd_rows_job *job) {
    const hd_rows_tasks *t = &job->plan->tasks;
    const heddle_isa isa = job->device->target.cpu.isa;
    const hd_tile_kernels *kernels =
        hd_is_norm(job->problem) ? HD_KERNELS_FOR(hd_norm, isa) : HD_KERNELS_FOR(hd_softmax, isa);
    task_round r = {job, hd_is_backward(job->problem) ? &kernels->backward : &kernels->forward,
                    HD_KERNELS_FOR(hd_convert, isa), .summarize = true, .write = t->segments == 1};
    r.weight = parameter_floats(&r, job->tensors.weight, 0);
    r.bias = parameter_floats(&r, job->tensors.bias, 1);

    hd_parallel_for(job->context, t->workers, t->groups * t->segments, run_task, &r);
    if (t->segments > 1) {
        merge_summaries(job);
        r.summarize = false;
        r.write = true;
        hd_parallel_for(job->context, t->workers, t->groups * t->segments, run_task, &r);
    }
    if (job->tensors.dweight || job->tensors.dbias)
        hd_parallel_for(job->context, t->workers, hd_divide_up(job->problem->width, SUM_COLUMNS),
                        add_partial_sums, &r);
    return HEDDLE_OK;
}
