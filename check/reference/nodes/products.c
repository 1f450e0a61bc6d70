/* Convolutions, linear layers, matrix products and attention. */
#include "check/reference/nodes/call.h"

#include <math.h>
#include <stdlib.h>

/* ---- Convolutions ---- */

static reference_tensor pixels_of(const reference_tensor *image) {
    reference_tensor pixels = *image;
    pixels.sizes[0] = pixels.sizes[1] = 1;
    return pixels;
}

/* The pixel of `image` that a window reads through a tap, or -1 in the padding. */
static int64_t pixel_under(const reference_tensor *image, const heddle_window *windows,
                           const int64_t *window, const int64_t *tap) {
    int64_t pixel = 0;
    for (int axis = 2; axis < image->rank; axis++) {
        const heddle_window *w = &windows[axis - 2];
        const int64_t position = window[axis] * w->stride + tap[axis] * w->dilation - w->pad_before;
        if (position < 0 || position >= image->sizes[axis])
            return -1;
        pixel = pixel * image->sizes[axis] + position;
    }
    return pixel;
}

/* Adds one tap's products of one pixel of x to one pixel of y, in all images and channels. */
static void add_tap(const node_call *call, int64_t tap, int64_t from, int64_t to) {
    const reference_tensor *x = call->x, *y = call->y, *w = call->operands[1];
    const int64_t inputs = x->sizes[1] / call->node->groups;
    const int64_t outputs = y->sizes[1] / call->node->groups;
    const int64_t x_plane = reference_size_between(x, 2, x->rank);
    const int64_t y_plane = reference_size_between(y, 2, y->rank);
    const int64_t taps = reference_size_between(w, 2, w->rank);
    const bool transposed = call->node->kind == HEDDLE_NODE_TRANSPOSED_CONV;
    for (int64_t image = 0; image < x->sizes[0]; image++) {
        for (int64_t o = 0; o < y->sizes[1]; o++) {
            const int64_t first = o / outputs * inputs, within = o % outputs;
            double sum = 0;
            for (int64_t i = 0; i < inputs; i++) {
                const int64_t filter = transposed ? (first + i) * outputs + within : o * inputs + i;
                sum += w->data[filter * taps + tap] *
                       x->data[(image * x->sizes[1] + first + i) * x_plane + from];
            }
            y->data[(image * y->sizes[1] + o) * y_plane + to] += sum;
        }
    }
}

static reference_verdict size_conv(const node_call *call, heddle_window *windows) {
    const reference_tensor *x = call->x, *w = call->operands[1];
    const bool transposed = call->node->kind == HEDDLE_NODE_TRANSPOSED_CONV;
    const int64_t groups = call->node->groups;
    REQUIRE(x->rank == call->node->window_count + 2 && w->rank == x->rank);
    ASSUME(reference_size_between(x, 1, x->rank) > 0 && reference_elements(w) > 0);
    REQUIRE(w->sizes[0] % groups == 0);
    REQUIRE(x->sizes[1] == (transposed ? w->sizes[0] : w->sizes[1] * groups));
    call->y->sizes[1] = transposed ? w->sizes[1] * groups : w->sizes[0];
    heddle_node node = *call->node;
    for (int axis = 2; axis < x->rank; axis++) {
        node.windows[axis - 2].kernel = w->sizes[axis];
        const heddle_window a = windows[axis - 2] =
            reference_window(&node, axis - 2, x->sizes[axis]);
        const int64_t span = (a.kernel - 1) * a.dilation + 1, padding = a.pad_before + a.pad_after;
        ASSUME(node.padding == HEDDLE_PADDING_GIVEN || padding >= 0);
        const int64_t size = x->sizes[axis], grown = (size - 1) * a.stride + span - padding;
        REQUIRE(transposed ? grown > 0 : size + padding >= span);
        call->y->sizes[axis] = transposed ? grown : (size + padding - span) / a.stride + 1;
    }
    return REFERENCE_DONE;
}

/* Gives y its data, with the bias along an axis. */
static reference_verdict start_from_bias(const node_call *call, int axis) {
    const reference_tensor *bias = operand_of(call, 2), *y = call->y;
    ASSUME(!bias || (bias->rank == 1 && bias->sizes[0] == y->sizes[axis]));
    ASSUME(reference_renew(call));
    const int64_t step = reference_size_between(y, axis + 1, y->rank);
    for (int64_t i = 0, count = reference_elements(y); bias && i < count; i++)
        y->data[i] = bias->data[i / step % y->sizes[axis]];
    return REFERENCE_DONE;
}

reference_verdict reference_node_conv(const node_call *call) {
    heddle_window windows[3] = {0};
    const reference_verdict verdict = size_conv(call, windows);
    if (verdict != REFERENCE_DONE)
        return verdict;
    ASSUME(start_from_bias(call, 1) == REFERENCE_DONE);
    const bool transposed = call->node->kind == HEDDLE_NODE_TRANSPOSED_CONV;
    const reference_tensor places = pixels_of(transposed ? call->x : call->y);
    const reference_tensor kernel = pixels_of(call->operands[1]);
    int64_t window[HEDDLE_MAX_AXES] = {0}, tap[HEDDLE_MAX_AXES] = {0};
    for (int64_t w = 0; w < reference_elements(&places); w++, reference_advance(&places, window)) {
        for (int64_t t = 0; t < reference_elements(&kernel); t++, reference_advance(&kernel, tap)) {
            const int64_t pixel = pixel_under(transposed ? call->y : call->x, windows, window, tap);
            if (pixel >= 0)
                add_tap(call, t, transposed ? w : pixel, transposed ? pixel : w);
        }
    }
    return REFERENCE_DONE;
}

/* ---- Matrices ---- */

static double dot(const double *a, const double *b, int64_t b_step, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i * b_step];
    return sum;
}

reference_verdict reference_node_linear(const node_call *call) {
    const reference_tensor *x = call->x, *w = call->operands[1];
    REQUIRE(x->rank >= 1 && w->rank == 2 && w->sizes[1] == x->sizes[x->rank - 1]);
    ASSUME(reference_elements(w) > 0);
    const int64_t outputs = call->y->sizes[x->rank - 1] = w->sizes[0], inputs = w->sizes[1];
    ASSUME(start_from_bias(call, x->rank - 1) == REFERENCE_DONE);
    for (int64_t i = 0; i < reference_elements(call->y); i++)
        call->y->data[i] +=
            dot(x->data + i / outputs * inputs, w->data + i % outputs * inputs, 1, inputs);
    return REFERENCE_DONE;
}

/* A stack of matrices. */
typedef struct {
    reference_tensor stack;
    int64_t rows, columns;
} matrices;

static matrices matrices_of(const reference_tensor *tensor) {
    matrices m = {*tensor, tensor->sizes[tensor->rank - 2], tensor->sizes[tensor->rank - 1]};
    m.stack.rank -= 2;
    return m;
}

/* The one at an index of a `stack` whose sizes are multiples of its own. */
static const double *matrix_at(const matrices *m, const reference_tensor *stack,
                               const int64_t *index) {
    int64_t number = 0;
    for (int axis = 0; axis < m->stack.rank; axis++) {
        const int other = axis + stack->rank - m->stack.rank;
        const int64_t size = m->stack.sizes[axis];
        number = number * size + index[other] / (stack->sizes[other] / size);
    }
    return m->stack.data + number * m->rows * m->columns;
}

static void take_sizes(reference_tensor *y, const reference_tensor *stack) {
    for (y->rank = 0; y->rank < stack->rank; y->rank++)
        y->sizes[y->rank] = stack->sizes[y->rank];
}

reference_verdict reference_node_matmul(const node_call *call) {
    const reference_tensor *left = call->x, *right = call->operands[1];
    REQUIRE(left->rank >= 1 && right->rank >= 1);
    const matrices a =
        left->rank > 1 ? matrices_of(left) : (matrices){{.data = left->data}, 1, left->sizes[0]};
    const matrices b = right->rank > 1 ? matrices_of(right)
                                       : (matrices){{.data = right->data}, right->sizes[0], 1};
    reference_tensor stack = a.stack, *y = call->y;
    REQUIRE(a.columns == b.rows && reference_broadcast(&stack, &b.stack));
    take_sizes(y, &stack);
    if (left->rank > 1)
        y->sizes[y->rank++] = a.rows;
    if (right->rank > 1)
        y->sizes[y->rank++] = b.columns;
    ASSUME(reference_renew(call));
    int64_t index[HEDDLE_MAX_AXES] = {0};
    double *next = y->data;
    for (int64_t i = 0; i < reference_elements(&stack); i++, reference_advance(&stack, index)) {
        const double *p = matrix_at(&a, &stack, index), *q = matrix_at(&b, &stack, index);
        for (int64_t row = 0; row < a.rows; row++)
            for (int64_t column = 0; column < b.columns; column++)
                *next++ = dot(p + row * a.columns, q + column, b.columns, a.columns);
    }
    return REFERENCE_DONE;
}

/* ---- Attention ---- */

typedef struct {
    matrices query, key, value;
    reference_tensor stack;
} attention;

/* `index` goes through the stack and then the queries. */
static double score_of(const node_call *call, const attention *a, int64_t *index, int64_t key) {
    const int64_t query = index[a->stack.rank], depth = a->query.columns;
    const double scale = call->node->scale != 0 ? call->node->scale : 1 / sqrt((double)depth);
    const double score = scale * dot(matrix_at(&a->query, &a->stack, index) + query * depth,
                                     matrix_at(&a->key, &a->stack, index) + key * depth, 1, depth);
    const reference_tensor *mask = operand_of(call, 3);
    if (call->node->causal && key > query)
        return -INFINITY;
    if (!mask)
        return score;
    index[a->stack.rank + 1] = key;
    const double number = reference_at(mask, index, a->stack.rank + 2);
    return mask->dtype != HEDDLE_BOOL ? score + number : number != 0 ? score : -INFINITY;
}

static void attend(const node_call *call, const attention *a, int64_t *index, double *row) {
    double *weights = calloc((size_t)a->key.rows, sizeof(double)), largest = -INFINITY, sum = 0;
    for (int64_t key = 0; key < a->key.rows; key++)
        largest = reference_larger(largest, weights[key] = score_of(call, a, index, key));
    for (int64_t key = 0; key < a->key.rows; key++)
        sum += weights[key] = exp(weights[key] - largest);
    const double *values = matrix_at(&a->value, &a->stack, index);
    if (largest != -INFINITY || !call->node->empty_rows_are_zero)
        for (int64_t i = 0; i < a->value.columns; i++)
            row[i] = dot(weights, values + i, a->value.columns, a->key.rows) / sum;
    free(weights);
}

/* Heads that divide the query's count as those. */
static bool join_stack(attention *a, reference_tensor other) {
    const reference_tensor *own = &a->query.stack;
    if (own->rank && other.rank && other.sizes[other.rank - 1] && own->sizes[own->rank - 1] &&
        own->sizes[own->rank - 1] % other.sizes[other.rank - 1] == 0)
        other.sizes[other.rank - 1] = 1;
    return reference_broadcast(&a->stack, &other);
}

reference_verdict reference_node_attention(const node_call *call) {
    const reference_tensor *const *operands = call->operands, *mask = operand_of(call, 3);
    REQUIRE(operands[0]->rank >= 2 && operands[1]->rank >= 2 && operands[2]->rank >= 2);
    attention a = {matrices_of(operands[0]), matrices_of(operands[1]), matrices_of(operands[2]),
                   matrices_of(operands[0]).stack};
    REQUIRE(a.query.columns == a.key.columns && a.key.rows == a.value.rows);
    REQUIRE(join_stack(&a, a.key.stack) && join_stack(&a, a.value.stack));
    ASSUME(a.key.rows > 0 && a.key.columns > 0);
    for (int i = 0; i < 3 && (mask || call->node->causal); i++) /* Whether a masked NaN counts. */
        ASSUME(!reference_has_nan(operands[i]));
    reference_tensor queries = a.stack, *y = call->y;
    queries.sizes[queries.rank++] = a.query.rows;
    reference_tensor scores = queries;
    scores.sizes[scores.rank++] = a.key.rows;
    reference_tensor masked = scores;
    REQUIRE(!mask || reference_broadcast(&masked, mask));
    ASSUME(masked.rank == scores.rank &&
           reference_elements(&masked) == reference_elements(&scores));
    ASSUME(reference_elements(&scores) <= call->most_elements);
    take_sizes(y, &queries);
    y->sizes[y->rank++] = a.value.columns;
    ASSUME(reference_renew(call));
    int64_t index[HEDDLE_MAX_AXES] = {0};
    for (int64_t i = 0; i < reference_elements(&queries); i++, reference_advance(&queries, index))
        attend(call, &a, index, y->data + i * a.value.columns);
    return REFERENCE_DONE;
}
