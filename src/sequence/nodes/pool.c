/* Pooling over one to three spatial axes, channels last. Missing axes count as outer ones of size
 * 1. An item is a block of channels in a segment of one row of the result. */
#include "base/memory.h"
#include "base/status.h"
#include "sequence/kind.h"
#include "sequence/nodes/folds.h"
#include "sequence/nodes/reduce.h"
#include "sequence/window.h"

enum {
    DEPTH,
    HEIGHT,
    WIDTH,
    AXES,
};

enum {
    BLOCK = 128,  /* channels, so that threads can share one large window */
    SEGMENT = 32, /* windows */
    MOST_SHORT_TERMS = 9,
    WIDEST_SEPARATED = 64,
};

typedef struct {
    heddle_window window;
    int64_t source, result;           /* sizes */
    int64_t source_step, result_step; /* in floats */
} pool_axis;

typedef struct {
    pool_axis axes[AXES];
    int64_t channels, blocks, segments;
    bool maximum, adaptive, count_padding;

    /* It folds each column's taps once, into a line in scratch memory, and then that line's
     * windows. A 5x5 window then takes 10 loads and not 25. */
    bool separated;
} pool;

/* ---- Run ---- */

/* A window along one axis: its taps inside the source, and what an average divides by. So many
 * windows from this one on are `alike`: they differ only by the stride. */
typedef struct {
    int64_t first, count, divisor, alike;
} taps;

static taps taps_of(const pool *p, int which, int64_t index) {
    const pool_axis *axis = &p->axes[which];
    if (p->adaptive) {
        const int64_t first = index * axis->source / axis->result;
        const int64_t count = hd_divide_up((index + 1) * axis->source, axis->result) - first;
        return (taps){first, count, count, 1};
    }
    const heddle_window *w = &axis->window;
    const int64_t start = index * w->stride - w->pad_before, left = axis->source - start;
    if (start >= 0 && hd_window_span(w) <= left)
        return (taps){start, w->kernel, w->kernel, (left - hd_window_span(w)) / w->stride + 1};
    const int64_t skipped = hd_divide_up(hd_max(-start, 0), w->dilation);
    const int64_t count = hd_min(w->kernel, hd_divide_up(left, w->dilation)) - skipped;
    const int64_t padded = hd_min(w->kernel, left + w->pad_after);
    return (taps){count > 0 ? start + skipped * w->dilation : 0, count,
                  p->count_padding ? padded : count, 1};
}

static hd_run run_of(taps along, const pool_axis *axis, int64_t step) {
    return (hd_run){along.count, along.count > 1 ? axis->window.dilation * step : 0};
}

static void average_in_float64(const hd_fold *fold, const hd_patch *patch, double divisor,
                               float *result) {
    double totals[BLOCK];
    const hd_run *t = patch->taps;
    for (int64_t window = 0; window < patch->windows.count; window++) {
        const float *first = patch->first + window * patch->windows.step;
        fold->start(totals, patch->channels);
        for (int64_t plane = 0; plane < t[DEPTH].count; plane++)
            for (int64_t row = 0; row < t[HEIGHT].count; row++)
                fold->take(first + plane * t[DEPTH].step + row * t[HEIGHT].step, t[WIDTH],
                           (hd_run){patch->channels, 1}, totals);
        fold->finish(totals, (hd_run){1, 0}, patch->channels, divisor,
                     result + window * patch->result_step);
    }
}

/* The source's columns from `first_column` on, with the taps along the other axes. */
typedef struct {
    hd_patch patch;
    int64_t first_column, step;
    double divisor;
} columns;

static void fold_columns(const pool *p, const hd_fold *fold, heddle_range windows, columns *from,
                         float *line) {
    const pool_axis *axis = &p->axes[WIDTH];
    const int64_t start = windows.first * axis->window.stride - axis->window.pad_before;
    const int64_t end =
        start + (windows.count - 1) * axis->window.stride + hd_window_span(&axis->window);
    hd_patch *patch = &from->patch;
    from->first_column = hd_max(start, 0);
    patch->first += from->first_column * from->step;
    patch->windows = (hd_run){hd_min(end, axis->source) - from->first_column, from->step};
    patch->result_step = from->step = hd_round_up(patch->channels, HD_LINE_FLOATS);
    fold->windows(patch, line);
    patch->first = line;
    patch->taps[DEPTH] = patch->taps[HEIGHT] = (hd_run){1, 0};
}

static void fold_across(const pool *p, const hd_fold *fold, heddle_range windows,
                        const columns *from, float *row) {
    const pool_axis *axis = &p->axes[WIDTH];
    hd_patch patch = from->patch;
    patch.result_step = axis->result_step;
    const int64_t end = windows.first + windows.count;
    for (int64_t window = windows.first; window < end; window += patch.windows.count) {
        const taps across = taps_of(p, WIDTH, window);
        const double divisor = from->divisor * (double)across.divisor;
        patch.first = from->patch.first + hd_max(across.first - from->first_column, 0) * from->step;
        patch.taps[WIDTH] = run_of(across, axis, from->step);
        patch.windows.count = hd_min(across.alike, end - window);
        patch.windows.step = across.alike > 1 ? axis->window.stride * from->step : 0;
        patch.divisor = (float)divisor;
        float *result = row + window * axis->result_step;
        if (p->maximum ||
            patch.taps[DEPTH].count * patch.taps[HEIGHT].count * across.count <= MOST_SHORT_TERMS)
            fold->windows(&patch, result);
        else
            average_in_float64(fold, &patch, divisor, result);
    }
}

static void pool_items(const hd_step_job *job, heddle_range items, int worker) {
    const pool *p = job->settings;
    const hd_fold *fold = hd_fold_for(job->target->cpu.isa, p->maximum);
    for (int64_t item = items.first; item < items.first + items.count; item++) {
        const int64_t channel = item % p->blocks * BLOCK;
        const heddle_range windows =
            heddle_split_evenly(p->axes[WIDTH].result, p->segments, item / p->blocks % p->segments);
        columns from = {{(const float *)job->operands[0] + channel, .taps[WIDTH] = {1, 0},
                         .channels = hd_min(BLOCK, p->channels - channel), .divisor = 1},
                        .step = p->axes[WIDTH].source_step,
                        .divisor = 1};
        float *row = (float *)job->result + channel;
        int64_t rest = item / p->blocks / p->segments;
        for (int which = HEIGHT; which >= DEPTH; which--) {
            const pool_axis *axis = &p->axes[which];
            const taps along = taps_of(p, which, rest % axis->result);
            from.patch.first += along.first * axis->source_step;
            from.patch.taps[which] = run_of(along, axis, axis->source_step);
            from.divisor *= (double)along.divisor;
            row += rest % axis->result * axis->result_step;
            rest /= axis->result;
        }
        from.patch.first += rest * job->step->operands[0].strides[0];
        if (p->separated)
            fold_columns(p, fold, windows, &from, hd_own_scratch(job, worker));
        fold_across(p, fold, windows, &from, row + rest * job->step->result.strides[0]);
    }
}

static void run(const hd_step_job *job) {
    const pool *p = job->settings;
    const hd_tensor *result = &job->step->result;
    const int64_t rows = result->sizes[0] * p->axes[DEPTH].result * p->axes[HEIGHT].result;
    const double down = (double)(p->axes[DEPTH].window.kernel * p->axes[HEIGHT].window.kernel);
    const double across = (double)p->axes[WIDTH].window.kernel;
    const int64_t vectors =
        rows * p->axes[WIDTH].result * hd_divide_up(p->channels, job->target->simd.lanes);
    const double loads = (double)vectors * (p->separated ? down + across : down * across);
    hd_share_items(job, rows * p->segments * p->blocks, 2 * loads, pool_items);
}

/* ---- Schedule ---- */

static bool is_adaptive(const hd_value *value) {
    return value->node.kind == HEDDLE_NODE_ADAPTIVE_AVERAGE_POOL;
}

static bool has_one_whole_window(const hd_value *value) {
    const hd_tensor *source = &value->operands[0]->tensor;
    for (int axis = 2; axis < source->rank; axis++) {
        const heddle_window *w = &value->node.windows[axis - 2];
        const bool whole = w->kernel == source->sizes[axis] && w->dilation == 1 && !w->pad_before;
        if (value->tensor.sizes[axis] != 1 || !(whole || is_adaptive(value)))
            return false;
    }
    return true;
}

static bool is_worth_separating(const pool *p) {
    const heddle_window *w = &p->axes[WIDTH].window;
    const int64_t down = p->axes[DEPTH].window.kernel * p->axes[HEIGHT].window.kernel;
    if (p->adaptive || down == 1 || hd_window_span(w) > WIDEST_SEPARATED || w->stride > w->kernel)
        return false;
    if (p->maximum || hd_times(down, w->kernel) <= MOST_SHORT_TERMS)
        return w->kernel > 2 * w->stride;
    return down <= MOST_SHORT_TERMS;
}

static pool describe(const hd_value *value, const hd_tensor *source) {
    const hd_tensor *result = &value->tensor;
    pool p = {.channels = source->sizes[1],
              .maximum = value->node.kind == HEDDLE_NODE_MAX_POOL,
              .adaptive = is_adaptive(value),
              .count_padding = value->node.count_padding};
    for (int which = DEPTH; which < AXES; which++) {
        const int axis = which + source->rank - AXES;
        p.axes[which] = (pool_axis){{1, 1, 1, 0, 0}, 1, 1, 0, 0};
        if (axis >= 2)
            p.axes[which] =
                (pool_axis){p.adaptive ? p.axes[which].window : value->node.windows[axis - 2],
                            source->sizes[axis], result->sizes[axis], source->strides[axis],
                            result->strides[axis]};
    }
    p.blocks = hd_divide_up(p.channels, BLOCK);
    p.segments = hd_divide_up(p.axes[WIDTH].result, SEGMENT);
    p.separated = is_worth_separating(&p);
    return p;
}

static heddle_status schedule_pool(hd_schedule *schedule, hd_value *value) {
    const bool maximum = value->node.kind == HEDDLE_NODE_MAX_POOL;
    if (has_one_whole_window(value))
        return hd_schedule_reduction(
            schedule, value, maximum ? HEDDLE_NODE_REDUCE_MAX : HEDDLE_NODE_REDUCE_MEAN, ~3U);
    const hd_order channels_last = hd_order_ending_in(value->tensor.rank, 1);
    hd_step step = {.algorithm = "pool", .run = run};
    HD_TRY(hd_arrange(schedule, value->operands[0], channels_last, HD_ANY_ROWS, &step.operands[0]));
    HD_TRY(hd_place_value(schedule, value, channels_last, HD_ANY_ROWS));
    step.result = value->tensor;
    const pool p = describe(value, &step.operands[0]);
    const pool_axis *width = &p.axes[WIDTH];
    const int64_t line = (SEGMENT - 1) * width->window.stride + hd_window_span(&width->window);
    if (p.separated)
        hd_reserve(&step.worker_bytes, hd_min(line, width->source),
                   hd_round_up(hd_min(p.channels, BLOCK), HD_LINE_FLOATS) * (int64_t)sizeof(float));
    return hd_add_step(schedule, &step, &p, sizeof p);
}

/* ---- Settings and sizes ---- */

static heddle_status check(const heddle_node *node) {
    HD_TRY(hd_check_windows(node));
    for (int64_t i = 0; i < node->window_count; i++) {
        const heddle_window *w = &node->windows[i];
        if (node->kind == HEDDLE_NODE_AVERAGE_POOL)
            HD_TRY(hd_check_range("a window's dilation", w->dilation, 1, 1));
        HD_TRY(hd_check_range("pad_before", w->pad_before, 0, hd_window_span(w) - 1));
        HD_TRY(hd_check_range("pad_after", w->pad_after, 0, hd_window_span(w) - 1));
    }
    return HEDDLE_OK;
}

static heddle_status check_spatial_sizes(const hd_tensor *image) {
    static const char *const names[] = {"the depth", "the height", "the width"};
    for (int axis = 2; axis < image->rank; axis++)
        HD_TRY(hd_check_range(names[axis + AXES - image->rank], image->sizes[axis], 1,
                              HEDDLE_CONV_MAX_SIZE));
    return HEDDLE_OK;
}

/* No window starts in the padding after the source. ONNX Runtime's division rounds towards zero, so
 * it keeps one window that overhangs by less than a stride; PP-OCR needs that on low images. Its
 * kernels disagree on how much of that window is padding, so such an average stays an error. */
static int64_t pooled_size(const heddle_node *node, const heddle_window *w, int64_t size) {
    const int64_t room =
        size + w->pad_before + w->pad_after - hd_window_span(w) + node->ceil_mode * (w->stride - 1);
    const bool counts_padding = node->kind == HEDDLE_NODE_AVERAGE_POOL && node->count_padding;
    if (room < 0)
        return !node->as_pytorch && !node->ceil_mode && !counts_padding && room > -w->stride;
    return hd_min(room / w->stride + 1, hd_divide_up(size + w->pad_before, w->stride));
}

static heddle_status shape(hd_value *value) {
    hd_tensor *tensor = &value->tensor;
    HD_TRY(hd_check_equal("the source's rank", tensor->rank, value->node.window_count + 2));
    HD_TRY(check_spatial_sizes(tensor));
    hd_resolve_padding(&value->node, tensor, false);
    for (int axis = 2; axis < tensor->rank; axis++)
        tensor->sizes[axis] =
            pooled_size(&value->node, &value->node.windows[axis - 2], tensor->sizes[axis]);
    return check_spatial_sizes(tensor);
}

static heddle_status adaptive_shape(hd_value *value) {
    hd_tensor *tensor = &value->tensor;
    HD_TRY(hd_check_range("the source's rank", tensor->rank, 3, 2 + AXES));
    HD_TRY(check_spatial_sizes(tensor));
    int64_t count = 0;
    HD_TRY(hd_read_list(value->operands[1], "sizes", AXES, &tensor->sizes[2], &count));
    HD_TRY(hd_check_equal("the number of sizes", count, tensor->rank - 2));
    return check_spatial_sizes(tensor);
}

const hd_kind hd_pool_kind = {
    {{"x", HD_FLOATS, false}}, .check = check, .shape = shape, .schedule = schedule_pool};

const hd_kind hd_adaptive_pool_kind = {{{"x", HD_FLOATS, false}, {"sizes", HD_KNOWN, false}},
                                       .shape = adaptive_shape,
                                       .schedule = schedule_pool};
