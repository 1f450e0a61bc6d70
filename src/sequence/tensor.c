/* A tensor's sizes, and its order in memory. */
#include "sequence/tensor.h"

#include "base/arithmetic.h"
#include "base/status.h"
#include "heddle/conv.h"

#include <stdio.h>
#include <stdlib.h>

/* ---- Sizes ---- */

int64_t hd_size_between(const hd_tensor *tensor, int first, int end) {
    int64_t product = 1;
    for (int axis = first; axis < end; axis++)
        product = hd_times(product, tensor->sizes[axis]);
    return product;
}

int64_t hd_span_bytes(const hd_tensor *tensor) {
    int64_t span = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        span = hd_plus(span, hd_times(hd_max(tensor->sizes[axis] - 1, 0), tensor->strides[axis]));
    return hd_elements(tensor) ? hd_times(span, hd_dtype_bytes(tensor->dtype)) : 0;
}

bool hd_same_sizes(const hd_tensor *a, const hd_tensor *b) {
    return a->rank == b->rank && !memcmp(a->sizes, b->sizes, (size_t)a->rank * sizeof *a->sizes);
}

bool hd_same_strides(const hd_tensor *a, const hd_tensor *b) {
    for (int axis = 0; axis < a->rank; axis++)
        if (a->sizes[axis] > 1 && a->strides[axis] != b->strides[axis])
            return false;
    return true;
}

bool hd_runs_backwards(const hd_tensor *tensor) {
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->strides[axis] < 0)
            return true;
    return false;
}

bool hd_same_view(const hd_tensor *a, const hd_tensor *b) {
    return a->storage == b->storage && a->offset == b->offset && hd_same_sizes(a, b) &&
           hd_same_strides(a, b);
}

heddle_status hd_check_sizes(const hd_tensor *tensor) {
    HD_TRY(hd_check_range("the rank", tensor->rank, 0, HEDDLE_MAX_AXES));
    int64_t elements = 1; /* an empty tensor's other sizes count too, as its strides do */
    for (int axis = 0; axis < tensor->rank; axis++) {
        HD_TRY(hd_check_range("a size", tensor->sizes[axis], 0, HEDDLE_CONV_MAX_ELEMENTS));
        elements = hd_times(elements, hd_max(tensor->sizes[axis], 1));
    }
    return hd_check_range("the element count", elements, 1, HEDDLE_CONV_MAX_ELEMENTS);
}

heddle_status hd_import_tensor(const heddle_tensor *theirs, hd_tensor *tensor) {
    HD_TRY(hd_check_range("the dtype", theirs->dtype, 0, HEDDLE_UINT64));
    *tensor = (hd_tensor){.dtype = theirs->dtype, .rank = theirs->rank};
    memcpy(tensor->sizes, theirs->sizes, sizeof tensor->sizes);
    HD_TRY(hd_check_sizes(tensor));
    for (int axis = 0; axis < tensor->rank; axis++) {
        tensor->strides[axis] = tensor->sizes[axis] > 1 ? theirs->strides[axis] : 0;
        HD_TRY(hd_check_range("a stride", tensor->strides[axis], 0, HEDDLE_CONV_MAX_ELEMENTS));
    }
    return hd_check_range("the span in bytes", hd_span_bytes(tensor), 0, HD_HUGE / 2);
}

heddle_tensor hd_export_tensor(const hd_tensor *tensor) {
    heddle_tensor theirs = {.dtype = tensor->dtype, .rank = tensor->rank};
    for (int axis = 0; axis < tensor->rank; axis++) {
        theirs.sizes[axis] = tensor->sizes[axis];
        theirs.strides[axis] = tensor->strides[axis];
    }
    return theirs;
}

/* Whoever takes the result refuses a rank or a size that is out of range. */
heddle_tensor heddle_dense_tensor(heddle_dtype dtype, int rank, const int64_t *sizes,
                                  const void *data) {
    heddle_tensor tensor = {.dtype = dtype, .rank = sizes || !rank ? rank : -1, .data = data};
    int64_t stride = 1;
    for (int axis = tensor.rank - 1; axis >= 0 && axis < HEDDLE_MAX_AXES; axis--) {
        tensor.sizes[axis] = sizes[axis];
        tensor.strides[axis] = stride;
        stride = hd_times(stride, hd_max(sizes[axis], 1));
    }
    return tensor;
}

hd_sizes_text hd_sizes_of(const hd_tensor *tensor) {
    hd_sizes_text sizes = {"a scalar"};
    for (int axis = 0, length = 0; axis < tensor->rank; axis++)
        length += snprintf(sizes.text + length, sizeof sizes.text - (size_t)length, "%s%" PRId64,
                           axis ? "x" : "", tensor->sizes[axis]);
    return sizes;
}

/* ---- Orders ---- */

hd_order hd_plain_order(void) {
    return (hd_order){{0, 1, 2, 3, 4, 5, 6, 7}};
}

hd_order hd_order_ending_in(int rank, int axis) {
    hd_order order = hd_plain_order();
    for (int i = axis; i < rank; i++)
        order.axes[i] = i < rank - 1 ? i + 1 : axis;
    return order;
}

hd_order hd_order_by(const int64_t *keys, int rank) {
    hd_order order = hd_plain_order();
    for (int axis = 0; axis < rank; axis++) {
        int place = axis;
        for (; place > 0 && keys[order.axes[place - 1]] < keys[axis]; place--)
            order.axes[place] = order.axes[place - 1];
        order.axes[place] = axis;
    }
    return order;
}

hd_order hd_order_of(const hd_tensor *tensor) {
    int64_t keys[HEDDLE_MAX_AXES];
    for (int axis = 0; axis < tensor->rank; axis++)
        keys[axis] = tensor->sizes[axis] == 1 ? HD_HUGE + 1
                     : tensor->strides[axis]  ? llabs(tensor->strides[axis])
                                              : HD_HUGE;
    return hd_order_by(keys, tensor->rank);
}

void hd_lay_out_rows(hd_tensor *tensor, hd_order order, int64_t pitch) {
    int64_t stride = 1;
    for (int i = tensor->rank - 1; i >= 0; i--) {
        const int axis = order.axes[i];
        tensor->strides[axis] = stride;
        stride *= hd_max(i == tensor->rank - 1 && pitch ? pitch : tensor->sizes[axis], 1);
    }
}

void hd_lay_out(hd_tensor *tensor, hd_order order) {
    hd_lay_out_rows(tensor, order, 0);
}

int64_t hd_pitch(const hd_tensor *tensor, hd_order order) {
    for (int i = tensor->rank - 2; i >= 0; i--)
        if (tensor->sizes[order.axes[i]] > 1)
            return tensor->strides[order.axes[i]];
    return tensor->rank ? tensor->sizes[order.axes[tensor->rank - 1]] : 1;
}

bool hd_lies(const hd_tensor *tensor, hd_order order, hd_spacing spacing) {
    if (hd_elements(tensor) <= 1 || spacing == HD_ANY_STRIDES)
        return true;
    const int inner = order.axes[tensor->rank - 1];
    if (spacing == HD_ANY_ROWS)
        return tensor->sizes[inner] == 1 || tensor->strides[inner] == 1;
    const int64_t pitch = spacing == HD_EVEN_ROWS ? hd_pitch(tensor, order) : tensor->sizes[inner];
    if (pitch < tensor->sizes[inner] || hd_times(pitch, hd_elements(tensor)) == HD_HUGE)
        return false;
    hd_tensor wanted = *tensor;
    hd_lay_out_rows(&wanted, order, pitch);
    return hd_same_strides(tensor, &wanted);
}
