/* Reductions, pooling, resizing and padding, each along one axis after another. */
#include "check/reference/nodes/call.h"

#include <math.h>

/* ---- Reductions ---- */

static double reduced(node_line line, int64_t position, const void *settings) {
    (void)position;
    const heddle_node *node = settings;
    double sum = 0, largest = -INFINITY;
    for (int64_t i = 0; i < line.count; i++) {
        sum += line.first[i * line.step];
        largest = reference_larger(largest, line.first[i * line.step]);
    }
    return node->kind == HEDDLE_NODE_REDUCE_MAX    ? largest
           : node->kind == HEDDLE_NODE_REDUCE_MEAN ? sum / (double)line.count
                                                   : sum;
}

reference_verdict reference_node_reduce(const node_call *call) {
    reference_tensor *y = call->y;
    int axes[HEDDLE_MAX_AXES], count = 0;
    REQUIRE(reference_axes(call->node, y->rank, axes, &count));
    unsigned dropped = 0;
    for (int i = 0; i < count; i++) {
        REQUIRE(y->sizes[axes[i]] > 0 || call->node->kind != HEDDLE_NODE_REDUCE_MAX);
        ASSUME(reference_map_lines(call, axes[i], 1, reduced, call->node));
        dropped |= (unsigned)!call->node->keep_axes << axes[i];
    }
    y->rank = 0;
    for (int axis = 0; axis < call->x->rank; axis++)
        if (!(dropped >> axis & 1))
            y->sizes[y->rank++] = y->sizes[axis];
    return REFERENCE_DONE;
}

/* ---- Pooling ---- */

typedef struct {
    const heddle_node *node;
    heddle_window window;
} pooling;

static double pooled(node_line line, int64_t position, const void *settings) {
    const pooling *p = settings;
    const heddle_window *w = &p->window;
    double sum = 0, count = 0, largest = -INFINITY;
    for (int64_t tap = 0; tap < w->kernel; tap++) {
        const int64_t at = position * w->stride - w->pad_before + tap * w->dilation;
        const bool inside = at >= 0 && at < line.count;
        count += inside || (p->node->count_padding && at < line.count + w->pad_after);
        sum += inside ? line.first[at * line.step] : 0;
        largest = inside ? reference_larger(largest, line.first[at * line.step]) : largest;
    }
    return p->node->kind == HEDDLE_NODE_MAX_POOL ? largest : sum / count;
}

reference_verdict reference_node_pool(const node_call *call) {
    REQUIRE(call->x->rank == call->node->window_count + 2);
    for (int axis = 2; axis < call->x->rank; axis++) {
        const int64_t size = call->x->sizes[axis];
        REQUIRE(size > 0);
        const pooling p = {call->node, reference_window(call->node, axis - 2, size)};
        const heddle_window *w = &p.window;
        const int64_t room =
            size + w->pad_before + w->pad_after - (w->kernel - 1) * w->dilation - 1;
        const double steps = (double)room / (double)w->stride;
        const bool counts_padding =
            call->node->kind == HEDDLE_NODE_AVERAGE_POOL && call->node->count_padding;
        const double down = call->node->as_pytorch || counts_padding ? floor(steps) : trunc(steps);
        int64_t windows = 1 + (int64_t)(call->node->ceil_mode ? ceil(steps) : down);
        windows -= (windows - 1) * w->stride >= size + w->pad_before;
        REQUIRE(windows > 0);
        ASSUME(reference_map_lines(call, axis, windows, pooled, &p));
    }
    return REFERENCE_DONE;
}

static double pooled_adaptively(node_line line, int64_t position, const void *settings) {
    const int64_t windows = *(const int64_t *)settings;
    double sum = 0, count = 0;
    for (int64_t at = 0; at < line.count; at++) {
        if ((at + 1) * windows > position * line.count &&
            at * windows < (position + 1) * line.count) {
            sum += line.first[at * line.step];
            count++;
        }
    }
    return sum / count;
}

reference_verdict reference_node_adaptive_pool(const node_call *call) {
    const reference_tensor *x = call->x, *sizes = call->operands[1];
    REQUIRE(x->rank >= 3 && x->rank <= 5 && reference_elements(sizes) == x->rank - 2);
    for (int axis = 2; axis < x->rank; axis++) {
        const int64_t windows = (int64_t)sizes->data[axis - 2];
        REQUIRE(x->sizes[axis] > 0 && windows > 0);
        ASSUME(reference_map_lines(call, axis, windows, pooled_adaptively, &windows));
    }
    return REFERENCE_DONE;
}

/* ---- Resizing ---- */

typedef struct {
    const heddle_node *node;
    double source, size, scale;
} resizing;

static double coordinate_of(const resizing *r, double position) {
    switch (r->node->coordinates) {
    case HEDDLE_HALF_PIXEL:
        return (position + 0.5) / r->scale - 0.5;
    case HEDDLE_PYTORCH_HALF_PIXEL:
        return r->size > 1 ? (position + 0.5) / r->scale - 0.5 : 0;
    case HEDDLE_ALIGN_CORNERS:
        return r->size > 1 ? position * (r->source - 1) / (r->size - 1) : 0;
    case HEDDLE_ASYMMETRIC:
        break;
    }
    return position / r->scale;
}

static double held(const resizing *r, double coordinate) {
    return fmin(fmax(coordinate, 0), r->source - 1);
}

static int64_t nearest(const resizing *r, double coordinate) {
    const heddle_sampling sampling = r->node->sampling;
    return (int64_t)held(r, sampling == HEDDLE_SAMPLE_CEIL        ? ceil(coordinate)
                            : sampling == HEDDLE_SAMPLE_HALF_DOWN ? ceil(coordinate - 0.5)
                            : sampling == HEDDLE_SAMPLE_HALF_UP   ? floor(coordinate + 0.5)
                                                                  : floor(coordinate));
}

static double resized(node_line line, int64_t position, const void *settings) {
    const resizing *r = settings;
    const double coordinate = held(r, coordinate_of(r, (double)position));
    const int64_t at = nearest(r, coordinate);
    const double beyond = coordinate - (double)at;
    if (r->node->sampling != HEDDLE_SAMPLE_LINEAR || beyond == 0)
        return line.first[at * line.step];
    return (1 - beyond) * line.first[at * line.step] + beyond * line.first[(at + 1) * line.step];
}

static bool is_power_of_two(double number) {
    int exponent = 0;
    return frexp(number, &exponent) == 0.5;
}

/* Whether float32 must come to the same samples, and no framework takes a shortcut past them. */
static bool is_beyond_doubt(const resizing *r) {
    if ((r->size == r->source && r->scale != 1) || (r->size == 2 * r->source && r->scale != 2))
        return false;
    if (r->node->sampling == HEDDLE_SAMPLE_LINEAR)
        return r->source < 200;
    if (is_power_of_two(r->scale) && r->node->coordinates != HEDDLE_ALIGN_CORNERS)
        return true;
    for (int64_t position = 0; position < (int64_t)r->size; position++) {
        const double coordinate = coordinate_of(r, (double)position), doubt = 1e-5 * r->source;
        if ((position > 0 || coordinate != 0) &&
            nearest(r, coordinate - doubt) != nearest(r, coordinate + doubt))
            return false;
    }
    return true;
}

reference_verdict reference_node_resize(const node_call *call) {
    const reference_tensor *sizes = operand_of(call, 1), *scales = operand_of(call, 2);
    const reference_tensor *targets = sizes ? sizes : scales;
    int axes[HEDDLE_MAX_AXES], count = 0;
    REQUIRE(!sizes != !scales && reference_axes(call->node, call->x->rank, axes, &count));
    REQUIRE(reference_elements(targets) == count);
    /* Whether a NaN with a weight of 0 counts. */
    ASSUME(call->node->sampling != HEDDLE_SAMPLE_LINEAR || !reference_has_nan(call->x));
    for (int i = 0; i < count; i++) {
        const double source = (double)call->x->sizes[axes[i]], target = targets->data[i];
        const resizing r = {call->node, source, sizes ? target : floor(source * target),
                            sizes ? target / source : target};
        REQUIRE(r.size >= 0 && (source > 0 || r.size == 0));
        ASSUME(r.size <= (double)call->most_elements && (r.size == 0 || is_beyond_doubt(&r)));
        ASSUME(reference_map_lines(call, axes[i], (int64_t)r.size, resized, &r));
    }
    return REFERENCE_DONE;
}

/* ---- Padding ---- */

typedef struct {
    heddle_fill fill;
    int64_t before;
    double number;
} padding;

static double padded(node_line line, int64_t position, const void *settings) {
    const padding *p = settings;
    int64_t at = position - p->before;
    while (at < 0 || at >= line.count) {
        if (p->fill == HEDDLE_FILL_CONSTANT)
            return p->number;
        const int64_t edge = at < 0 ? 0 : line.count - 1;
        at = p->fill == HEDDLE_FILL_REPLICATE || line.count == 1 ? edge : 2 * edge - at;
    }
    return line.first[at * line.step];
}

reference_verdict reference_node_pad(const node_call *call) {
    const reference_tensor *amounts = call->operands[1], *number = operand_of(call, 2);
    int axes[HEDDLE_MAX_AXES], count = 0;
    REQUIRE(reference_axes(call->node, call->x->rank, axes, &count));
    REQUIRE(reference_elements(amounts) == 2 * (int64_t)count);
    for (int i = 0; i < count; i++) {
        const padding p = {call->node->fill, (int64_t)amounts->data[i], number ? *number->data : 0};
        const int64_t source = call->x->sizes[axes[i]];
        const int64_t size = source + p.before + (int64_t)amounts->data[count + i];
        REQUIRE(size >= 0 && (source > 0 || size == 0 || p.fill == HEDDLE_FILL_CONSTANT));
        ASSUME(reference_map_lines(call, axes[i], size, padded, &p));
    }
    return REFERENCE_DONE;
}
