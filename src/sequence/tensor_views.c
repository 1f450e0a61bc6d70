/* Other views of a tensor's elements. */
#include "base/arithmetic.h"
#include "sequence/tensor.h"

#include <stdlib.h>

/* The same tensor with axes of size 1 in front. */
static hd_tensor with_rank(const hd_tensor *tensor, int rank) {
    hd_tensor wider = *tensor;
    wider.rank = rank;
    for (int axis = 0, own = tensor->rank - rank; axis < rank; axis++, own++) {
        wider.sizes[axis] = own < 0 ? 1 : tensor->sizes[own];
        wider.strides[axis] = own < 0 ? 0 : tensor->strides[own];
    }
    return wider;
}

bool hd_broadcast_sizes(hd_tensor *result, const hd_tensor *other) {
    const int rank = (int)hd_max(result->rank, other->rank);
    const hd_tensor wider = with_rank(other, rank);
    *result = with_rank(result, rank);
    for (int axis = 0; axis < rank; axis++) {
        if (result->sizes[axis] == 1)
            result->sizes[axis] = wider.sizes[axis];
        else if (wider.sizes[axis] != 1 && wider.sizes[axis] != result->sizes[axis])
            return false;
    }
    return true;
}

hd_tensor hd_broadcast(const hd_tensor *tensor, const hd_tensor *like) {
    hd_tensor view = with_rank(tensor, like->rank);
    for (int axis = 0; axis < view.rank; axis++) {
        view.strides[axis] = view.sizes[axis] == 1 ? 0 : view.strides[axis];
        view.sizes[axis] = like->sizes[axis];
    }
    return view;
}

hd_tensor hd_permuted(const hd_tensor *tensor, hd_order order) {
    hd_tensor view = *tensor;
    for (int axis = 0; axis < view.rank; axis++) {
        view.sizes[axis] = tensor->sizes[order.axes[axis]];
        view.strides[axis] = tensor->strides[order.axes[axis]];
    }
    return view;
}

hd_tensor hd_narrowed(const hd_tensor *tensor, int axis, int64_t first, int64_t count) {
    hd_tensor view = *tensor;
    view.sizes[axis] = count;
    view.offset += count ? first * tensor->strides[axis] : 0;
    return view;
}

/* Both go outwards. The source's axes are joined into runs of evenly spaced elements, as far as the
 * view's axes need that. */
bool hd_reshape(const hd_tensor *tensor, hd_tensor *view) {
    view->storage = tensor->storage;
    view->offset = tensor->offset;
    if (hd_elements(view) == 0) {
        hd_lay_out(view, hd_plain_order());
        return true;
    }
    int64_t left = 1, stride = 1; /* of the run */
    for (int axis = view->rank - 1, from = tensor->rank - 1; axis >= 0; axis--) {
        for (; left % view->sizes[axis]; left *= tensor->sizes[from--]) {
            if (left == 1)
                stride = tensor->strides[from];
            else if (tensor->sizes[from] > 1 && tensor->strides[from] != stride * left)
                return false;
        }
        view->strides[axis] = stride;
        stride *= view->sizes[axis];
        left /= view->sizes[axis];
    }
    return true;
}

/* Whether an axis of the view ends after so many positions of its first axes. */
static bool has_boundary(const hd_tensor *view, int64_t positions) {
    for (int end = 0; end <= view->rank; end++)
        if (hd_size_between(view, 0, end) == positions)
            return true;
    return false;
}

/* The axes between two boundaries that both have must stay together. Such groups are sorted by
 * their largest strides, which keeps the channels last through a shuffle of channels or pixels. */
hd_order hd_order_to_reshape(const hd_tensor *tensor, const hd_tensor *view) {
    int64_t keys[HEDDLE_MAX_AXES], largest = 0;
    for (int axis = 0, first = 0; axis < tensor->rank; axis++) {
        largest = hd_max(largest, tensor->sizes[axis] > 1 ? llabs(tensor->strides[axis]) : 0);
        if (!has_boundary(view, hd_size_between(tensor, 0, axis + 1)))
            continue;
        for (; first <= axis; first++)
            keys[first] = largest ? largest : HD_HUGE;
        largest = 0;
    }
    return hd_order_by(keys, tensor->rank);
}

static bool continues(const hd_tensor *tensors, int count, int outer, int inner) {
    for (const hd_tensor *t = tensors; t < tensors + count; t++)
        if (t->strides[outer] != t->strides[inner] * t->sizes[inner])
            return false;
    return true;
}

void hd_simplify(hd_tensor *tensors, int count) {
    const hd_order order = hd_order_of(tensors);
    for (hd_tensor *t = tensors; t < tensors + count; t++)
        *t = hd_permuted(t, order);
    int rank = 0;
    for (int axis = 0; axis < tensors->rank; axis++) {
        if (tensors->sizes[axis] == 1)
            continue;
        const bool joins = rank && continues(tensors, count, rank - 1, axis);
        rank += !joins;
        for (hd_tensor *t = tensors; t < tensors + count; t++) {
            t->sizes[rank - 1] = (joins ? t->sizes[rank - 1] : 1) * t->sizes[axis];
            t->strides[rank - 1] = t->strides[axis];
        }
    }
    for (hd_tensor *t = tensors; t < tensors + count; t++) {
        t->rank = rank ? rank : 1;
        t->sizes[0] = rank ? t->sizes[0] : 1;
        t->strides[0] = rank ? t->strides[0] : 1;
    }
}

void hd_widen(hd_tensor *tensor, int rank) {
    if (tensor->rank < rank)
        *tensor = with_rank(tensor, rank);
}
