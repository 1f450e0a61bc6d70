#include "post_ops.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace {

// Each way to write each kind: its name, and those of the numbers that follow it.
std::vector<Names> forms() {
    std::vector<Names> all;
    for (int kind = 0; const auto *info = heddle_post_op_describe(kind); kind++) {
        Names form = {info->name};
        for (size_t count = 0; form.back(); form.push_back(info->numbers[count++]))
            if (count >= info->required)
                all.push_back(form);
    }
    return all;
}

PostOp from_name(const char *name, const std::vector<float> &numbers) {
    heddle_post_op op;
    require(heddle_post_op_from_name(name, numbers.data(), numbers.size(), &op));
    return {op.kind, op.slope, op.low, op.high, op.scale};
}

} // namespace

int64_t store_post_ops(const std::vector<PostOp> &post_ops, heddle_post_op *stored) {
    if (post_ops.size() > HEDDLE_MAX_POST_OPS)
        throw_value_error("there are ", post_ops.size(), " post_ops, but the limit is ",
                          HEDDLE_MAX_POST_OPS);
    for (const auto &[kind, slope, low, high, scale] : post_ops)
        *stored++ = {static_cast<heddle_post_op_kind>(kind), slope, low, high, scale};
    return static_cast<int64_t>(post_ops.size());
}

void bind_post_ops(nb::module_ &module) {
    module.attr("MAX_POST_OPS") = HEDDLE_MAX_POST_OPS;
    module.attr("POST_OP_FORMS") = forms();
    module.def("post_op_from_name", from_name, "name"_a, "numbers"_a);
}
