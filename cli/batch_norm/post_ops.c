#include "cli/batch_norm/post_ops.h"

void post_ops_label(const heddle_post_op *ops, int64_t count, call_label *label) {
    for (int64_t i = 0; i < count; i++)
        TEXT_APPEND(label->shape, " +%s", heddle_post_op_describe(ops[i].kind)->name);
}

json_t *post_ops_names(const heddle_post_op *ops, int64_t count) {
    json_t *names = json_array();
    for (int64_t i = 0; i < count; i++)
        json_array_append_new(names, json_string(heddle_post_op_describe(ops[i].kind)->name));
    return names;
}
