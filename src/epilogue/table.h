/* The table of post-ops. Their names, their checks and the kernels' dispatch all come from it. */
#ifndef HD_EPILOGUE_TABLE_H
#define HD_EPILOGUE_TABLE_H

#include "heddle/post_ops.h"

/* What a post-op reads beside its value and its numbers. */
typedef enum {
    HD_READS_NOTHING,
    HD_READS_ADDEND,
    HD_READS_SLOPES,
} hd_post_op_tensor;

/* One row for each kind, in their order; a kind without a row does not compile. After the kind come
 * its name, the tensor that it reads, how many numbers it requires, and their names or NULL. It is
 * computed by post_<name>() of kernels/post_ops.h or kernels/curves.h. */
/* clang-format off */
#define HD_POST_OPS(ROW)                                                          \
    ROW(HEDDLE_POST_RELU,        relu,        HD_READS_NOTHING, 0, "slope")       \
    ROW(HEDDLE_POST_CLAMP,       clamp,       HD_READS_NOTHING, 2, "low", "high") \
    ROW(HEDDLE_POST_SUM,         sum,         HD_READS_ADDEND,  0, "scale")       \
    ROW(HEDDLE_POST_SILU,        silu,        HD_READS_NOTHING, 0, NULL)          \
    ROW(HEDDLE_POST_SIGMOID,     sigmoid,     HD_READS_NOTHING, 0, NULL)          \
    ROW(HEDDLE_POST_TANH,        tanh,        HD_READS_NOTHING, 0, NULL)          \
    ROW(HEDDLE_POST_GELU,        gelu,        HD_READS_NOTHING, 0, NULL)          \
    ROW(HEDDLE_POST_GELU_TANH,   gelu_tanh,   HD_READS_NOTHING, 0, NULL)          \
    ROW(HEDDLE_POST_HARDSWISH,   hardswish,   HD_READS_NOTHING, 0, NULL)          \
    ROW(HEDDLE_POST_HARDSIGMOID, hardsigmoid, HD_READS_NOTHING, 0, "high")        \
    ROW(HEDDLE_POST_ELU,         elu,         HD_READS_NOTHING, 0, "scale")       \
    ROW(HEDDLE_POST_SOFTPLUS,    softplus,    HD_READS_NOTHING, 0, "scale")       \
    ROW(HEDDLE_POST_MISH,        mish,        HD_READS_NOTHING, 0, NULL)          \
    ROW(HEDDLE_POST_PRELU,       prelu,       HD_READS_SLOPES,  0, NULL)          \
    ROW(HEDDLE_POST_LINEAR,      linear,      HD_READS_NOTHING, 0, "scale", "low") \
    ROW(HEDDLE_POST_PRODUCT,     product,     HD_READS_ADDEND,  0, NULL)
/* clang-format on */

#define HD_TENSOR_OF_ROW(kind, name, tensor, ...) [kind] = (tensor),

static inline hd_post_op_tensor hd_tensor_read_by(heddle_post_op_kind kind) {
    static const hd_post_op_tensor tensors[] = {HD_POST_OPS(HD_TENSOR_OF_ROW)};
    return (size_t)kind < sizeof tensors / sizeof *tensors ? tensors[kind] : HD_READS_NOTHING;
}

#endif
