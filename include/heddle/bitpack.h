/* Comparing values with a threshold and packing the answers eight to a byte, on the CPU or a GPU;
 * and the inverse, which gives a byte of 0 or 1 for each bit.
 *
 *   x, unpacked   rows x width
 *   bits          rows x ceil(width / 8) bytes; each row is padded with zero bits
 *
 * A bit is 1 where x > threshold in exact arithmetic, whatever the two types are. So a NaN on
 * either side gives 0. Tensors are dense, and need only the alignment of an element. */
#ifndef HEDDLE_BITPACK_H
#define HEDDLE_BITPACK_H

#include "heddle/dtype.h"
#include "heddle/plan.h"
#include "heddle/run.h"

HEDDLE_BEGIN_DECLARATIONS

/* ---- Describe ---- */

/* No size and no tensor may pass this. */
#define HEDDLE_BITPACK_MAX_ELEMENTS (INT64_C(1) << 40)

typedef enum heddle_bitpack_pass {
    HEDDLE_BITPACK_PACK = 0,
    HEDDLE_BITPACK_UNPACK = 1, /* ignores the dtypes and the kind of threshold */
} heddle_bitpack_pass;

typedef enum heddle_bit_order {
    HEDDLE_BIT_ORDER_BIG = 0, /* the first element is a byte's top bit */
    HEDDLE_BIT_ORDER_LITTLE = 1,
} heddle_bit_order;

/* The last two lie where x does, and are at full speed only in x's dtype. */
typedef enum heddle_threshold_kind {
    HEDDLE_THRESHOLD_HOST_SCALAR = 0, /* one value in the host's memory, read during the call */
    HEDDLE_THRESHOLD_SCALAR = 1,
    HEDDLE_THRESHOLD_PER_COLUMN = 2, /* `width` values */
} heddle_threshold_kind;

typedef struct heddle_bitpack_problem {
    size_t struct_size;
    heddle_bitpack_pass pass;
    heddle_bit_order bit_order;
    heddle_dtype dtype, threshold_dtype;
    heddle_threshold_kind threshold_kind;
    int64_t rows, width; /* either may be 0 */
} heddle_bitpack_problem;

/* clang-format off */
#define HEDDLE_BITPACK_PROBLEM_INIT                                                                \
    {sizeof(heddle_bitpack_problem), HEDDLE_BITPACK_PACK, HEDDLE_BIT_ORDER_BIG, HEDDLE_FLOAT32,    \
     HEDDLE_FLOAT32, HEDDLE_THRESHOLD_HOST_SCALAR, 1, 0}
/* clang-format on */

/* ---- Plan ---- */

/* A plan is immutable and holds no tensor: many threads may run it at once. */
typedef struct heddle_bitpack_plan heddle_bitpack_plan;

HEDDLE_API heddle_status heddle_bitpack_plan_create(const heddle_bitpack_problem *problem,
                                                    const heddle_plan_options *options,
                                                    heddle_bitpack_plan **plan);
HEDDLE_API void heddle_bitpack_plan_free(heddle_bitpack_plan *plan);

HEDDLE_API const char *heddle_bitpack_plan_algorithm(const heddle_bitpack_plan *plan);
HEDDLE_API size_t heddle_bitpack_plan_workspace_bytes(const heddle_bitpack_plan *plan); /* 0 */
HEDDLE_API heddle_status heddle_bitpack_plan_explain(const heddle_bitpack_plan *plan,
                                                     heddle_explanation **explanation);

/* ---- Run ---- */

/* Packing reads x and the threshold, and writes bits. Unpacking reads bits, and writes unpacked.
 * What is written may overlap nothing else. */
typedef struct heddle_bitpack_args {
    size_t struct_size;
    const void *x, *threshold;
    uint8_t *bits, *unpacked;
} heddle_bitpack_args;

/* clang-format off */
#define HEDDLE_BITPACK_ARGS_INIT {sizeof(heddle_bitpack_args), NULL, NULL, NULL, NULL}
/* clang-format on */

HEDDLE_API heddle_status heddle_bitpack_run(const heddle_bitpack_plan *plan,
                                            const heddle_bitpack_args *args,
                                            const heddle_context *context);

HEDDLE_END_DECLARATIONS

#endif
