/* A plan's tensors: their sizes, and where each element will be. */
#ifndef HD_SEQUENCE_TENSOR_H
#define HD_SEQUENCE_TENSOR_H

#include "base/dtype.h"
#include "heddle/node.h"

typedef enum {
    HD_IN_ARENA,
    HD_IN_INPUT,
    HD_IN_OUTPUT,
    HD_IN_CONSTANT,
} hd_place;

/* A block of memory, of which several tensors may be views. */
typedef struct hd_storage {
    hd_place place;
    int64_t at;       /* the offset in the arena, or the number of the input or output */
    const void *data; /* of a constant */
    int64_t bytes;

    /* While the arena is laid out. */
    bool used;
    int64_t first_step, last_step;
    struct hd_storage *host; /* whose place it takes */
    struct hd_storage *next_tenant;
} hd_storage;

/* Strides and the offset count elements. A stride is 0 along an axis that is broadcast. Along an
 * axis of size 1 it means nothing. */
typedef struct {
    heddle_dtype dtype;
    int rank;
    int64_t sizes[HEDDLE_MAX_AXES], strides[HEDDLE_MAX_AXES];
    hd_storage *storage; /* NULL until the tensor has its place, and in an absent operand */
    int64_t offset;
} hd_tensor;

/* The product of the sizes from axis `first` to before `end`. */
int64_t hd_size_between(const hd_tensor *tensor, int first, int end);

static inline int64_t hd_elements(const hd_tensor *tensor) {
    return hd_size_between(tensor, 0, tensor->rank);
}

static inline int64_t hd_tensor_bytes(const hd_tensor *tensor) {
    return hd_elements(tensor) * hd_dtype_bytes(tensor->dtype);
}

/* From its first element to the end of its last. */
int64_t hd_span_bytes(const hd_tensor *tensor);

bool hd_same_sizes(const hd_tensor *a, const hd_tensor *b);

/* For tensors of the same sizes. */
bool hd_same_strides(const hd_tensor *a, const hd_tensor *b);

bool hd_runs_backwards(const hd_tensor *tensor); /* along any axis */

/* Whether both show the same elements in the same way. */
bool hd_same_view(const hd_tensor *a, const hd_tensor *b);

/* Fails if the rank, a size or the number of elements is past its limit. */
heddle_status hd_check_sizes(const hd_tensor *tensor);

/* Takes in and checks a caller's tensor, but for its data. */
heddle_status hd_import_tensor(const heddle_tensor *theirs, hd_tensor *tensor);
heddle_tensor hd_export_tensor(const hd_tensor *tensor);

/* Such as "1x3x224x224", for messages. */
typedef struct {
    char text[HEDDLE_MAX_AXES * 21];
} hd_sizes_text;

hd_sizes_text hd_sizes_of(const hd_tensor *tensor);

/* ---- Orders ---- */

/* A tensor's axes as they lie in memory, from the outermost. */
typedef struct {
    int axes[HEDDLE_MAX_AXES];
} hd_order;

hd_order hd_plain_order(void);

/* With one axis moved to the innermost place. For axis 1 that is channels last. */
hd_order hd_order_ending_in(int rank, int axis);

/* From the largest key to the smallest. Axes with equal ones keep their order. */
hd_order hd_order_by(const int64_t *keys, int rank);

/* Axes of size 1, and those that are broadcast, come first. */
hd_order hd_order_of(const hd_tensor *tensor);

/* Gives it the strides of a tensor without gaps. */
void hd_lay_out(hd_tensor *tensor, hd_order order);

/* The same, with so many elements from one row to the next. */
void hd_lay_out_rows(hd_tensor *tensor, hd_order order, int64_t pitch);

/* What a kernel can take. A *row* runs along an order's innermost axis. */
typedef enum {
    HD_DENSE,     /* the order's strides exactly */
    HD_EVEN_ROWS, /* the same, but with one gap after each row, as some channels of an image have */
    HD_ANY_ROWS,  /* a row's elements are adjacent, and the other strides are free */
    HD_ANY_STRIDES, /* the order is only a wish */
} hd_spacing;

bool hd_lies(const hd_tensor *tensor, hd_order order, hd_spacing spacing);

/* Elements from one row to the next, of a tensor with even rows. */
int64_t hd_pitch(const hd_tensor *tensor, hd_order order);

/* ---- Views ---- */

/* Grows `result`'s sizes to hold `other`'s too, by NumPy's rule; false if they conflict. */
bool hd_broadcast_sizes(hd_tensor *result, const hd_tensor *other);

/* The view of a tensor with the sizes of `like`, to which it broadcasts. */
hd_tensor hd_broadcast(const hd_tensor *tensor, const hd_tensor *like);

/* The view whose axis i is the tensor's order.axes[i]. */
hd_tensor hd_permuted(const hd_tensor *tensor, hd_order order);

/* The view of some positions along an axis. */
hd_tensor hd_narrowed(const hd_tensor *tensor, int axis, int64_t first, int64_t count);

/* Makes `view`, which has its sizes, show the same elements in the same sequence. False if the
 * strides allow no such view. */
bool hd_reshape(const hd_tensor *tensor, hd_tensor *view);

/* The order in which to copy a tensor so that it can be reshaped like `view`. It is as near to the
 * tensor's own as it can be. */
hd_order hd_order_to_reshape(const hd_tensor *tensor, const hd_tensor *view);

/* Restates tensors of equal sizes with as few axes as they all allow, and at least one, in the
 * first one's order in memory. */
void hd_simplify(hd_tensor *tensors, int count);

/* Puts axes of size 1 in front, until it has at least this rank. */
void hd_widen(hd_tensor *tensor, int rank);

/* Where element `number` is, counting through the first `rank` axes as a C array does. The offset
 * is not included. */
static inline int64_t hd_offset_of(const hd_tensor *tensor, int rank, int64_t number) {
    int64_t offset = 0;
    for (int axis = rank - 1; axis > 0; axis--) {
        offset += number % tensor->sizes[axis] * tensor->strides[axis];
        number /= tensor->sizes[axis];
    }
    return rank ? offset + number * tensor->strides[0] : 0;
}

#endif
