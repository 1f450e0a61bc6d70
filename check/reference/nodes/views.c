/* The nodes that only move elements about, and those that make known values. */
#include "check/reference/nodes/call.h"

#include <math.h>
#include <string.h>

/* ---- Other sizes for the same elements ---- */

static void take_list(reference_tensor *tensor, const reference_tensor *sizes) {
    for (tensor->rank = 0; tensor->rank < reference_elements(sizes); tensor->rank++)
        tensor->sizes[tensor->rank] = (int64_t)sizes->data[tensor->rank];
}

reference_verdict reference_node_reshape(const node_call *call) {
    reference_tensor *y = call->y;
    REQUIRE(reference_elements(call->operands[1]) <= HEDDLE_MAX_AXES);
    take_list(y, call->operands[1]);
    int64_t *open = NULL;
    for (int axis = 0; axis < y->rank; axis++) {
        if (y->sizes[axis] == 0 && call->node->zero_keeps_size) {
            REQUIRE(axis < call->x->rank);
            y->sizes[axis] = call->x->sizes[axis];
        } else if (y->sizes[axis] < 0) {
            REQUIRE(y->sizes[axis] == -1 && !open);
            open = &y->sizes[axis];
            *open = 1;
        }
    }
    ASSUME(!open || reference_elements(y) > 0);
    if (open)
        *open = reference_elements(call->x) / reference_elements(y);
    REQUIRE(reference_elements(y) == reference_elements(call->x));
    return REFERENCE_DONE;
}

reference_verdict reference_node_flatten(const node_call *call) {
    const reference_tensor *x = call->x;
    int axis = x->rank;
    REQUIRE(call->node->axis == x->rank || reference_axis(call->node->axis, x->rank, &axis));
    call->y->rank = 2;
    call->y->sizes[0] = reference_size_between(x, 0, axis);
    call->y->sizes[1] = reference_size_between(x, axis, x->rank);
    return REFERENCE_DONE;
}

static bool is_among(int axis, const int *axes, int count) {
    for (int i = 0; i < count; i++)
        if (axes[i] == axis)
            return true;
    return false;
}

reference_verdict reference_node_squeeze(const node_call *call) {
    const reference_tensor *x = call->x;
    int axes[HEDDLE_MAX_AXES], count = 0;
    REQUIRE(reference_axes(call->node, x->rank, axes, &count));
    call->y->rank = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        const bool is_listed = is_among(axis, axes, count);
        REQUIRE(!call->node->axis_count || !is_listed || x->sizes[axis] == 1);
        if (!is_listed || x->sizes[axis] != 1)
            call->y->sizes[call->y->rank++] = x->sizes[axis];
    }
    return REFERENCE_DONE;
}

reference_verdict reference_node_unsqueeze(const node_call *call) {
    const int rank = call->x->rank + (int)call->node->axis_count;
    int axes[HEDDLE_MAX_AXES], count = 0;
    ASSUME(call->node->axis_count > 0 && rank <= HEDDLE_MAX_AXES);
    REQUIRE(reference_axes(call->node, rank, axes, &count));
    call->y->rank = rank;
    for (int axis = 0, next = 0; axis < rank; axis++)
        call->y->sizes[axis] = is_among(axis, axes, count) ? 1 : call->x->sizes[next++];
    return REFERENCE_DONE;
}

/* ---- Other orders ---- */

/* Fills y, whose size is x's, with the axes of x in another order. */
static void permute(const reference_tensor *x, const int *axes, reference_tensor *y) {
    y->rank = x->rank;
    for (int axis = 0; axis < x->rank; axis++)
        y->sizes[axis] = x->sizes[axes[axis]];
    int64_t index[HEDDLE_MAX_AXES] = {0}, source[HEDDLE_MAX_AXES] = {0};
    for (int64_t i = 0, count = reference_elements(y); i < count; i++) {
        for (int axis = 0; axis < x->rank; axis++)
            source[axes[axis]] = index[axis];
        y->data[i] = reference_at(x, source, x->rank);
        reference_advance(y, index);
    }
}

reference_verdict reference_node_permute(const node_call *call) {
    int axes[HEDDLE_MAX_AXES] = {0}, count = 0;
    REQUIRE(reference_axes(call->node, call->x->rank, axes, &count) && count == call->x->rank);
    for (int axis = 0; axis < count && !call->node->axis_count; axis++)
        axes[axis] = count - 1 - axis;
    permute(call->x, axes, call->y);
    return REFERENCE_DONE;
}

reference_verdict reference_node_pixel_shuffle(const node_call *call) {
    const reference_tensor *x = call->x;
    ASSUME(x->rank == 4);
    const int64_t factor = call->node->factor, channels = x->sizes[1] / (factor * factor);
    REQUIRE(x->sizes[1] % (factor * factor) == 0);
    const reference_tensor apart = {
        x->dtype, 5, {x->sizes[0] * channels, factor, factor, x->sizes[2], x->sizes[3]}, x->data};
    permute(&apart, (const int[]){0, 3, 1, 4, 2}, call->y);
    *call->y =
        (reference_tensor){x->dtype,
                           4,
                           {x->sizes[0], channels, x->sizes[2] * factor, x->sizes[3] * factor},
                           call->y->data};
    return REFERENCE_DONE;
}

static double shuffled(node_line line, int64_t position, const void *settings) {
    const int64_t groups = *(const int64_t *)settings;
    return line.first[(position % groups * (line.count / groups) + position / groups) * line.step];
}

reference_verdict reference_node_channel_shuffle(const node_call *call) {
    ASSUME(call->x->rank >= 2 && call->x->rank < HEDDLE_MAX_AXES);
    REQUIRE(call->x->sizes[1] % call->node->groups == 0);
    ASSUME(reference_map_lines(call, 1, call->x->sizes[1], shuffled, &call->node->groups));
    return REFERENCE_DONE;
}

/* ---- Parts ---- */

typedef struct {
    int64_t start, step;
} slicing;

static double sliced(node_line line, int64_t position, const void *settings) {
    const slicing *s = settings;
    return line.first[(s->start + position * s->step) * line.step];
}

/* Where a slice's start or end falls. */
static int64_t bound_of(double given, int64_t size, int64_t step) {
    const double least = step < 0 ? -1 : 0;
    return (int64_t)fmin(fmax(given < 0 ? given + (double)size : given, least),
                         (double)size + least);
}

reference_verdict reference_node_slice(const node_call *call) {
    const reference_tensor *starts = call->operands[1], *ends = call->operands[2];
    const reference_tensor *steps = operand_of(call, 3);
    const int64_t given = reference_elements(starts);
    int axes[HEDDLE_MAX_AXES] = {0}, count = 0;
    REQUIRE(reference_axes(call->node, call->x->rank, axes, &count));
    REQUIRE(call->node->axis_count ? given == count : given <= count);
    REQUIRE(reference_elements(ends) == given && (!steps || reference_elements(steps) == given));
    for (int i = 0; i < given; i++) {
        const int64_t size = call->x->sizes[axes[i]], step = steps ? (int64_t)steps->data[i] : 1;
        REQUIRE(step != 0);
        const slicing s = {bound_of(starts->data[i], size, step), step};
        const double reach = (double)(bound_of(ends->data[i], size, step) - s.start);
        const int64_t length = (int64_t)fmax(ceil(reach / (double)step), 0);
        ASSUME(reference_map_lines(call, axes[i], length, sliced, &s));
    }
    return REFERENCE_DONE;
}

reference_verdict reference_node_split(const node_call *call) {
    const reference_tensor *sizes = operand_of(call, 1);
    const int64_t part = call->node->part, parts = call->node->parts;
    int axis = 0;
    REQUIRE(reference_axis(call->node->axis, call->x->rank, &axis));
    REQUIRE(!sizes || reference_elements(sizes) == parts);
    const int64_t whole = call->x->sizes[axis], even = (whole + parts - 1) / parts;
    slicing s = {0, 1};
    int64_t length = 0, used = 0;
    for (int64_t i = 0; i < parts; i++) {
        const int64_t size = sizes                 ? (int64_t)sizes->data[i]
                             : even < whole - used ? even
                                                   : whole - used;
        REQUIRE(size >= 0);
        s.start = i == part ? used : s.start;
        length = i == part ? size : length;
        used += size;
    }
    REQUIRE(used == whole);
    ASSUME(reference_map_lines(call, axis, length, sliced, &s));
    return REFERENCE_DONE;
}

static double gathered(node_line line, int64_t position, const void *settings) {
    const int64_t at = (int64_t)((const double *)settings)[position];
    return line.first[(at < 0 ? at + line.count : at) * line.step];
}

reference_verdict reference_node_gather(const node_call *call) {
    const reference_tensor *x = call->x, *indices = call->operands[1];
    int axis = 0;
    REQUIRE(reference_axis(call->node->axis, x->rank, &axis));
    ASSUME(x->rank - 1 + indices->rank <= HEDDLE_MAX_AXES);
    const double size = (double)x->sizes[axis];
    for (int64_t i = 0; i < reference_elements(indices); i++)
        REQUIRE(indices->data[i] >= -size && indices->data[i] < size);
    ASSUME(reference_map_lines(call, axis, reference_elements(indices), gathered, indices->data));
    call->y->rank = axis;
    for (int i = 0; i < indices->rank; i++)
        call->y->sizes[call->y->rank++] = indices->sizes[i];
    for (int i = axis + 1; i < x->rank; i++)
        call->y->sizes[call->y->rank++] = x->sizes[i];
    return REFERENCE_DONE;
}

/* ---- Larger tensors ---- */

reference_verdict reference_node_concat(const node_call *call) {
    reference_tensor *y = call->y;
    int axis = 0;
    REQUIRE(reference_axis(call->node->axis, y->rank, &axis));
    for (int i = 1; i < call->node->operand_count; i++) {
        const reference_tensor *part = call->operands[i];
        REQUIRE(part->rank == y->rank);
        for (int other = 0; other < y->rank; other++)
            REQUIRE(other == axis || part->sizes[other] == y->sizes[other]);
        y->sizes[axis] += part->sizes[axis];
    }
    ASSUME(reference_renew(call));
    double *next = y->data;
    for (int64_t outer = 0; outer < reference_size_between(y, 0, axis); outer++) {
        for (int i = 0; i < call->node->operand_count; i++) {
            const int64_t count = reference_size_between(call->operands[i], axis, y->rank);
            memcpy(next, call->operands[i]->data + outer * count, (size_t)count * sizeof(double));
            next += count;
        }
    }
    return REFERENCE_DONE;
}

reference_verdict reference_node_expand(const node_call *call) {
    reference_tensor other = {0}, *y = call->y;
    REQUIRE(reference_elements(call->operands[1]) <= HEDDLE_MAX_AXES);
    take_list(&other, call->operands[1]);
    for (int axis = 0; axis < other.rank; axis++)
        ASSUME(other.sizes[axis] >= 0);
    REQUIRE(reference_broadcast(y, &other));
    ASSUME(reference_renew(call));
    int64_t index[HEDDLE_MAX_AXES] = {0};
    for (int64_t i = 0; i < reference_elements(y); i++, reference_advance(y, index))
        y->data[i] = reference_at(call->x, index, y->rank);
    return REFERENCE_DONE;
}

/* ---- Known values ---- */

reference_verdict reference_node_shape(const node_call *call) {
    *call->y = (reference_tensor){HEDDLE_INT64, 1, {call->x->rank}, call->y->data};
    ASSUME(reference_renew(call));
    for (int axis = 0; axis < call->x->rank; axis++)
        call->y->data[axis] = (double)call->x->sizes[axis];
    return REFERENCE_DONE;
}

reference_verdict reference_node_cast(const node_call *call) {
    reference_tensor *y = call->y;
    y->dtype = call->node->dtype;
    for (int64_t i = 0; i < reference_elements(y); i++)
        y->data[i] = y->dtype == HEDDLE_BOOL  ? y->data[i] != 0
                     : y->dtype > HEDDLE_BOOL ? trunc(y->data[i])
                                              : y->data[i];
    return REFERENCE_DONE;
}
