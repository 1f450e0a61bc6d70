#include "epilogue/post_ops.h"

#include "base/status.h"
#include "epilogue/table.h"

#include <math.h>
#include <string.h>

/* ---- From the table ---- */

#define NUMBER_ROW(kind, name, ...) ROW_OF_##name,
enum {
    HD_POST_OPS(NUMBER_ROW)
};

#define ASSERT_ORDER(kind, name, ...)                                                              \
    _Static_assert(ROW_OF_##name == (int)(kind), "the row of " #name " is out of order");
HD_POST_OPS(ASSERT_ORDER)

#define BAR_AND_NAME(kind, name, ...) "|" #name
const char *const hd_post_op_names = &HD_POST_OPS(BAR_AND_NAME)[1];

#define RETURN_INFO(kind, name, tensor, required, ...)                                             \
    case kind: {                                                                                   \
        static const heddle_post_op_info info = {#name,                                            \
                                                 {__VA_ARGS__},                                    \
                                                 required,                                         \
                                                 (tensor) == HD_READS_ADDEND,                      \
                                                 (tensor) == HD_READS_SLOPES};                     \
        return &info;                                                                              \
    }

const heddle_post_op_info *heddle_post_op_describe(int kind) {
    switch ((heddle_post_op_kind)kind) { HD_POST_OPS(RETURN_INFO) }
    return NULL;
}

static bool any_reads(hd_post_op_tensor tensor, const heddle_post_op *ops, int64_t count) {
    for (int64_t i = 0; ops && i < count; i++)
        if (hd_tensor_read_by(ops[i].kind) == tensor)
            return true;
    return false;
}

bool heddle_post_ops_read_addend(const heddle_post_op *ops, int64_t count) {
    return any_reads(HD_READS_ADDEND, ops, count);
}

bool heddle_post_ops_read_slopes(const heddle_post_op *ops, int64_t count) {
    return any_reads(HD_READS_SLOPES, ops, count);
}

/* ---- Numbers ---- */

static float *number_named(heddle_post_op *op, const char *name) {
    return strcmp(name, "slope") == 0  ? &op->slope
           : strcmp(name, "low") == 0  ? &op->low
           : strcmp(name, "high") == 0 ? &op->high
                                       : &op->scale;
}

heddle_post_op hd_default_post_op(heddle_post_op_kind kind) {
    return (heddle_post_op)HEDDLE_POST_OP_INIT(kind);
}

static heddle_status make_post_op(heddle_post_op_kind kind, const float *numbers, size_t count,
                                  heddle_post_op *op) {
    const heddle_post_op_info *info = heddle_post_op_describe(kind);
    size_t most = 0;
    while (info->numbers[most])
        most++;
    if (count < info->required || count > most)
        return HD_FAIL(HEDDLE_INVALID, "count is %zu, but %s takes from %zu to %zu numbers", count,
                       info->name, info->required, most);
    *op = hd_default_post_op(kind);
    for (size_t i = 0; i < count; i++)
        *number_named(op, info->numbers[i]) = numbers[i];
    return HEDDLE_OK;
}

heddle_status heddle_post_op_from_name(const char *name, const float *numbers, size_t count,
                                       heddle_post_op *op) {
    HD_REQUIRE(name);
    HD_REQUIRE(op);
    if (count)
        HD_REQUIRE(numbers);
    const heddle_post_op_info *info = NULL;
    for (heddle_post_op_kind kind = 0; (info = heddle_post_op_describe(kind)); kind++)
        if (strcmp(name, info->name) == 0)
            return make_post_op(kind, numbers, count, op);
    return HD_FAIL(HEDDLE_INVALID, "the post-op's name is \"%.60s\", but must be one of %s", name,
                   hd_post_op_names);
}

/* A clamp's bounds must make a range, which may be open. All other numbers must be finite. */
static heddle_status check_post_op(int index, heddle_post_op op) {
    const heddle_post_op_info *info = heddle_post_op_describe(op.kind);
    if (!info)
        return HD_FAIL(HEDDLE_INVALID, "post_ops[%d].kind is %d, which is unknown", index, op.kind);
    for (const char *const *name = info->numbers; *name; name++) {
        const float *number = number_named(&op, *name);
        const bool is_bound = op.kind == HEDDLE_POST_CLAMP;
        if (is_bound && !(op.low <= op.high))
            return HD_FAIL(HEDDLE_INVALID, "post_ops[%d] clamps from %g to %g, which is no range",
                           index, op.low, op.high);
        if (!is_bound && !isfinite(*number))
            return HD_FAIL(HEDDLE_INVALID, "post_ops[%d] is a %s of %s %g, which must be finite",
                           index, info->name, *name, *number);
    }
    if (op.kind == HEDDLE_POST_HARDSIGMOID && op.high <= 0)
        return HD_FAIL(HEDDLE_INVALID,
                       "post_ops[%d] is a hardsigmoid of high %g, which is its ramp's width and "
                       "must be positive",
                       index, op.high);
    if (op.kind == HEDDLE_POST_SOFTPLUS && op.scale == 0)
        return HD_FAIL(HEDDLE_INVALID,
                       "post_ops[%d] is a softplus of scale 0, by which it would divide", index);
    return HEDDLE_OK;
}

heddle_status hd_check_post_ops(const heddle_post_op *ops, int64_t count) {
    HD_TRY(hd_check_range("post_op_count", count, 0, HEDDLE_MAX_POST_OPS));
    for (int i = 0; i < count; i++)
        HD_TRY(check_post_op(i, ops[i]));
    return HEDDLE_OK;
}

void hd_spell_post_ops(hd_speller *speller, heddle_post_op *ops, int64_t *count) {
    unsigned kinds[HEDDLE_MAX_POST_OPS];
    for (int64_t i = 0; i < *count; i++)
        kinds[i] = ops[i].kind;
    hd_spell_choices(speller, "post_ops", hd_post_op_names, kinds, count, HEDDLE_MAX_POST_OPS);
    for (int64_t i = 0; i < *count; i++)
        ops[i] = hd_default_post_op(kinds[i]);
}
