/* The table of the kinds of node, and the checks that all of them share. */
#include "base/status.h"
#include "sequence/kind.h"

/* A kind without a row does not compile. */
/* clang-format off */
#define KINDS(ROW)                                                                \
    ROW(CONV,                  "conv",                  hd_conv_kind)             \
    ROW(TRANSPOSED_CONV,       "transposed_conv",       hd_conv_kind)             \
    ROW(LINEAR,                "linear",                hd_linear_kind)           \
    ROW(MATMUL,                "matmul",                hd_matmul_kind)           \
    ROW(ATTENTION,             "attention",             hd_attention_kind)        \
    ROW(BATCH_NORM,            "batch_norm",            hd_batch_norm_kind)       \
    ROW(LAYER_NORM,            "layer_norm",            hd_layer_norm_kind)       \
    ROW(RMS_NORM,              "rms_norm",              hd_layer_norm_kind)       \
    ROW(GROUP_NORM,            "group_norm",            hd_group_norm_kind)       \
    ROW(INSTANCE_NORM,         "instance_norm",         hd_group_norm_kind)       \
    ROW(SOFTMAX,               "softmax",               hd_softmax_kind)          \
    ROW(LOG_SOFTMAX,           "log_softmax",           hd_softmax_kind)          \
    ROW(ACTIVATION,            "activation",            hd_activation_kind)       \
    ROW(ADD,                   "add",                   hd_binary_kind)           \
    ROW(SUBTRACT,              "subtract",              hd_binary_kind)           \
    ROW(MULTIPLY,              "multiply",              hd_binary_kind)           \
    ROW(DIVIDE,                "divide",                hd_binary_kind)           \
    ROW(POWER,                 "power",                 hd_binary_kind)           \
    ROW(MAXIMUM,               "maximum",               hd_binary_kind)           \
    ROW(MINIMUM,               "minimum",               hd_binary_kind)           \
    ROW(PRELU,                 "prelu",                 hd_binary_kind)           \
    ROW(NEGATE,                "negate",                hd_unary_kind)            \
    ROW(ABS,                   "abs",                   hd_unary_kind)            \
    ROW(FLOOR,                 "floor",                 hd_unary_kind)            \
    ROW(CEIL,                  "ceil",                  hd_unary_kind)            \
    ROW(SQRT,                  "sqrt",                  hd_unary_kind)            \
    ROW(RECIPROCAL,            "reciprocal",            hd_unary_kind)            \
    ROW(EXP,                   "exp",                   hd_unary_kind)            \
    ROW(LOG,                   "log",                   hd_unary_kind)            \
    ROW(ERF,                   "erf",                   hd_unary_kind)            \
    ROW(REDUCE_SUM,            "reduce_sum",            hd_reduce_kind)           \
    ROW(REDUCE_MEAN,           "reduce_mean",           hd_reduce_kind)           \
    ROW(REDUCE_MAX,            "reduce_max",            hd_reduce_kind)           \
    ROW(MAX_POOL,              "max_pool",              hd_pool_kind)             \
    ROW(AVERAGE_POOL,          "average_pool",          hd_pool_kind)             \
    ROW(ADAPTIVE_AVERAGE_POOL, "adaptive_average_pool", hd_adaptive_pool_kind)    \
    ROW(RESIZE,                "resize",                hd_resize_kind)           \
    ROW(PAD,                   "pad",                   hd_pad_kind)              \
    ROW(CONCAT,                "concat",                hd_concat_kind)           \
    ROW(GATHER,                "gather",                hd_gather_kind)           \
    ROW(PIXEL_SHUFFLE,         "pixel_shuffle",         hd_shuffle_kind)          \
    ROW(CHANNEL_SHUFFLE,       "channel_shuffle",       hd_shuffle_kind)          \
    ROW(RESHAPE,               "reshape",               hd_reshape_kind)          \
    ROW(FLATTEN,               "flatten",               hd_flatten_kind)          \
    ROW(SQUEEZE,               "squeeze",               hd_squeeze_kind)          \
    ROW(UNSQUEEZE,             "unsqueeze",             hd_unsqueeze_kind)        \
    ROW(PERMUTE,               "permute",               hd_permute_kind)          \
    ROW(SLICE,                 "slice",                 hd_slice_kind)            \
    ROW(SPLIT,                 "split",                 hd_split_kind)            \
    ROW(EXPAND,                "expand",                hd_expand_kind)           \
    ROW(SHAPE,                 "shape",                 hd_shape_kind)            \
    ROW(CAST,                  "cast",                  hd_cast_kind)
/* clang-format on */

#define DECLARE(kind, name, description) extern const hd_kind description;
KINDS(DECLARE) /* NOLINT(readability-redundant-declaration) */

#define DESCRIBE(kind, name, description)                                                          \
    case HEDDLE_NODE_##kind:                                                                       \
        return &(description);

const hd_kind *hd_kind_of_node(heddle_node_kind kind) {
    switch (kind) { KINDS(DESCRIBE) } /* NOLINT(bugprone-branch-clone) */
    return NULL;
}

#define NAME(kind, name, description) [HEDDLE_NODE_##kind] = (name),

const char *heddle_node_kind_name(int kind) {
    static const char *const names[] = {KINDS(NAME)};
    return kind >= 0 && (size_t)kind < sizeof names / sizeof *names ? names[kind] : NULL;
}

/* ---- Operands ---- */

const hd_operand *hd_operand_of(const hd_kind *kind, int64_t index) {
    return &kind->operands[kind->repeats ? 0 : index];
}

int64_t hd_operand_count(const heddle_node *node) {
    const hd_kind *kind = hd_kind_of_node(node->kind);
    int64_t count = 0;
    while (count < HD_MAX_KIND_OPERANDS && kind->operands[count].name)
        count++;
    return kind->repeats ? node->operand_count : count;
}

static bool is_present(const heddle_node *node, int64_t index) {
    return index < node->operand_count && node->operands[index] != HEDDLE_NO_VALUE;
}

heddle_status hd_import_node(const heddle_node *theirs, heddle_node *node) {
    *node = (heddle_node)HEDDLE_NODE_INIT;
    HD_TRY(hd_import_struct("node", node, theirs));
    const hd_kind *kind = hd_kind_of_node(node->kind);
    if (!kind)
        return HD_FAIL(HEDDLE_INVALID, "kind is %d, which is no kind of node", (int)node->kind);
    HD_REQUIRE(node->operands);
    HD_TRY(hd_check_range("axis_count", node->axis_count, 0, HEDDLE_MAX_AXES));
    const int64_t most = kind->repeats ? HEDDLE_SEQUENCE_MAX_ENTRIES : hd_operand_count(node);
    HD_TRY(hd_check_range("operand_count", node->operand_count, 1, most));
    for (int64_t i = 0; i < hd_operand_count(node); i++)
        if (!is_present(node, i) && !hd_operand_of(kind, i)->optional)
            return HD_FAIL(HEDDLE_INVALID, "%s needs its operand `%s`",
                           heddle_node_kind_name((int)node->kind), hd_operand_of(kind, i)->name);
    return kind->check ? kind->check(node) : HEDDLE_OK;
}

heddle_status hd_check_operand(const heddle_node *node, int64_t index, heddle_operand given,
                               heddle_dtype first, bool all_known) {
    const hd_operand *operand = hd_operand_of(hd_kind_of_node(node->kind), index);
    const heddle_dtype held = hd_held_as(given.dtype);
    const char *lacks = NULL;
    switch (operand->role) {
    case HD_FLOATS:
        lacks = held == HEDDLE_FLOAT32 ? NULL : "float32 or bfloat16";
        break;
    case HD_NUMBERS:
        lacks = held != hd_held_as(first) ? "of the first operand's type"
                : held == HEDDLE_BOOL     ? "of a type of numbers"
                : held == HEDDLE_FLOAT32 || all_known
                    ? NULL
                    : "float32 or bfloat16, unless the result is known";
        break;
    case HD_ANY_TYPE:
        lacks = held == hd_held_as(first) ? NULL : "of the first operand's type";
        break;
    case HD_MASK:
        lacks = held == HEDDLE_FLOAT32 || held == HEDDLE_BOOL ? NULL : "float32, bfloat16 or bool";
        break;
    case HD_KNOWN:
        lacks = given.known ? NULL : "known when a plan is made";
        break;
    case HD_CASTABLE:
        lacks = given.known || (held == HEDDLE_FLOAT32 && held == hd_held_as(node->dtype))
                    ? NULL
                    : "known when a plan is made, unless the cast is between float32 and bfloat16";
        break;
    case HD_SIZES_ONLY:
        break;
    }
    if (!lacks)
        return HEDDLE_OK;
    return HD_FAIL(HEDDLE_UNSUPPORTED, "`%s` is %s, and must be %s", operand->name,
                   heddle_dtype_name(given.dtype), lacks);
}

heddle_dtype hd_result_dtype(const heddle_node *node, int64_t index, heddle_dtype given,
                             heddle_dtype so_far) {
    switch (hd_operand_of(hd_kind_of_node(node->kind), index)->role) {
    case HD_NUMBERS:
    case HD_ANY_TYPE:
        return given == so_far ? so_far : hd_held_as(so_far);
    case HD_CASTABLE:
        return node->dtype;
    case HD_SIZES_ONLY:
        return HEDDLE_INT64;
    case HD_FLOATS:
    case HD_MASK:
    case HD_KNOWN:
        break;
    }
    return so_far;
}

heddle_status heddle_node_supported(const heddle_node *node, const heddle_operand *operands,
                                    heddle_operand *result) {
    HD_REQUIRE(node);
    HD_REQUIRE(operands);
    HD_REQUIRE(result);
    heddle_node own;
    HD_TRY(hd_import_node(node, &own));
    const hd_kind *kind = hd_kind_of_node(own.kind);
    bool known = hd_folds(kind);
    for (int64_t i = 0; i < own.operand_count; i++)
        known &= !is_present(&own, i) || operands[i].known ||
                 hd_operand_of(kind, i)->role == HD_SIZES_ONLY;
    heddle_dtype dtype = operands->dtype;
    for (int64_t i = 0; i < own.operand_count; i++) {
        if (!is_present(&own, i))
            continue;
        HD_TRY(hd_check_range("an operand's dtype", operands[i].dtype, 0, HEDDLE_UINT64));
        HD_TRY(hd_check_operand(&own, i, operands[i], operands->dtype, known));
        dtype = hd_result_dtype(&own, i, operands[i].dtype, dtype);
    }
    *result = (heddle_operand){dtype, known && hd_can_be_known(dtype)};
    return HEDDLE_OK;
}
