/* A value within one plan: its node, its sizes, what is fused into it, and at last its place. */
#ifndef HD_SEQUENCE_VALUE_H
#define HD_SEQUENCE_VALUE_H

#include "sequence/tensor.h"

/* What a step does to its result on the way out, in the place of the nodes that followed it. */
typedef struct {
    /* Only convolutions and linear layers have these. Each array has a number for each channel. */
    const float *scale, *bias, *slopes;
    int64_t scaled_through; /* the index of the last value that the scale stands for, or 0 */
    struct hd_value *addend;
    hd_order order; /* of the result; its channels are innermost */

    heddle_post_op post_ops[HEDDLE_MAX_POST_OPS];
    int64_t post_op_count;
} hd_tail;

/* One of a run's outputs. */
typedef struct {
    hd_tensor tensor;
    bool any_order; /* the plan chooses its strides */
} hd_output;

typedef struct hd_value {
    const struct hd_kind *kind; /* NULL for inputs, and for all that is constant */
    heddle_node node;           /* its settings; the operands are below */
    struct hd_value **operands; /* as many as the kind has, with NULL for the absent ones */
    int64_t operand_count;
    struct hd_origin *origin; /* where the sequence holds the node */

    hd_tensor tensor;
    bool is_bfloat16; /* to the caller; see nodes/cast.h */
    bool known;       /* it is small, and its numbers can be read now */
    bool fixed;       /* it is constant, and the same in every plan */

    /* From fusion. */
    int64_t readers; /* how many operands, addends and outputs it is; 0 if it needs no step */
    hd_tail tail;
    struct hd_program *program;  /* of a pointwise value that does the work of several */
    struct hd_value *fused_into; /* the value whose step does its work, or NULL */

    /* From scheduling. */
    struct hd_value
        *whole; /* the concatenation in which it may be made, and where along the axis */
    int64_t position;
    hd_output *output;    /* in which it may be made */
    hd_tensor copy;       /* the last one that a reader needed, if any */
    struct hd_step *step; /* that makes it */
} hd_value;

/* It holds every int64 and every double exactly. */
typedef long double hd_number;

/* Element `number` of a known or constant value, counted as in a C array. */
hd_number hd_number_at(const hd_value *value, int64_t number);

/* The same by an index of `rank` positions, to which the value broadcasts. */
hd_number hd_number_in(const hd_value *value, const int64_t *index, int rank);

/* Rounds a number to an array's type. Fails if a whole type cannot hold it. */
heddle_status hd_store_number(hd_number number, heddle_dtype dtype, void *array, int64_t position);

/* Reads a known value as a list of up to `most` whole numbers. Fails, with its `name` in the
 * message, if it has more, or fractions. */
heddle_status hd_read_list(const hd_value *value, const char *name, int64_t most, int64_t *list,
                           int64_t *count);

/* Turns an axis that may be negative into one below `rank`, or fails. */
heddle_status hd_read_axis(int64_t axis, int rank, int *result);

/* The same for a node's axes, none of which may come twice. If it has none, this gives all. */
heddle_status hd_read_axes(const heddle_node *node, int rank, int axes[HEDDLE_MAX_AXES],
                           int *count);

/* Fails with "`what` is `actual`, but must be `expected`". */
heddle_status hd_check_equal(const char *what, int64_t actual, int64_t expected);

static inline bool hd_is_floating(heddle_dtype dtype) {
    return dtype == HEDDLE_FLOAT32 || dtype == HEDDLE_FLOAT64;
}

static inline bool hd_can_be_known(heddle_dtype dtype) {
    return dtype != HEDDLE_FLOAT16;
}

/* The type that a value's tensor has within a plan. */
static inline heddle_dtype hd_held_as(heddle_dtype dtype) {
    return dtype == HEDDLE_BFLOAT16 ? HEDDLE_FLOAT32 : dtype;
}

/* The type that its caller sees. */
static inline heddle_dtype hd_dtype_of(const hd_value *value) {
    return value->is_bfloat16 ? HEDDLE_BFLOAT16 : value->tensor.dtype;
}

/* The first element of a tensor in a constant. */
static inline const void *hd_constant_data(const hd_tensor *tensor) {
    return (const char *)tensor->storage->data + tensor->offset * hd_dtype_bytes(tensor->dtype);
}

/* Whether it is the same in every run: known, or a constant of any size. */
static inline bool hd_is_constant(const hd_value *value) {
    return value->tensor.storage && value->tensor.storage->place == HD_IN_CONSTANT;
}

#endif
