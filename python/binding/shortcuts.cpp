// The commonest calls of the row operations and of bit packing, on plain arrays. For any other
// these return None, and leave it to the general path to run or refuse.
#include "plain.h"

#include <memory>

namespace {

// `number` is a softmax's scale, or a norm's eps.
nb::object plain_rows(nb::handle allocator, int operation, nb::handle array, nb::handle weight,
                      nb::handle bias, double number) {
    const PlainCall call(allocator, array);
    const Plain &x = call.x;
    std::optional<Plain> w, b;
    if (!call.has_plain_rows() || x.dtype > HEDDLE_BFLOAT16 || !call.take(weight, w) ||
        !call.take(bias, b))
        return nb::none();
    heddle_rows_problem problem = HEDDLE_ROWS_PROBLEM_INIT;
    problem.operation = heddle_rows_operation(operation);
    problem.dtype = x.dtype;
    problem.outer = x.size / x.width();
    problem.width = x.width();
    problem.scale = problem.eps = float(number);
    heddle_rows_plan *made = nullptr;
    require(heddle_rows_plan_create(&problem, nullptr, &made));
    const std::unique_ptr<heddle_rows_plan, decltype(&heddle_rows_plan_free)> plan(
        made, heddle_rows_plan_free);

    return call.result(x.width(), x.dtype, [&](void *y) {
        heddle_rows_args args = HEDDLE_ROWS_ARGS_INIT;
        args.x = x.data;
        args.weight = w ? w->data : nullptr;
        args.bias = b ? b->data : nullptr;
        args.y = y;
        return heddle_rows_run(plan.get(), &args, nullptr);
    });
}

// `as_array(number, dtype)` gives the threshold, as an array of NumPy's.
nb::object plain_bitpack(nb::handle allocator, nb::handle array, nb::handle number,
                         nb::handle as_array, bool little) {
    const PlainCall call(allocator, array);
    const Plain &x = call.x;
    if (!call.has_plain_rows())
        return nb::none();
    const Plain threshold(as_array(number, heddle_dtype_name(x.dtype)), nullptr);
    heddle_bitpack_problem problem = HEDDLE_BITPACK_PROBLEM_INIT;
    problem.bit_order = little ? HEDDLE_BIT_ORDER_LITTLE : HEDDLE_BIT_ORDER_BIG;
    problem.dtype = x.dtype;
    problem.threshold_dtype = threshold.dtype;
    problem.threshold_kind = HEDDLE_THRESHOLD_HOST_SCALAR;
    problem.rows = x.size / x.width();
    problem.width = x.width();
    heddle_bitpack_plan *made = nullptr;
    require(heddle_bitpack_plan_create(&problem, nullptr, &made));
    const std::unique_ptr<heddle_bitpack_plan, decltype(&heddle_bitpack_plan_free)> plan(
        made, heddle_bitpack_plan_free);

    return call.result((x.width() + 7) / 8, HEDDLE_UINT8, [&](void *bits) {
        const heddle_bitpack_args args = {sizeof args, x.data, threshold.data,
                                          static_cast<uint8_t *>(bits), nullptr};
        return heddle_bitpack_run(plan.get(), &args, nullptr);
    });
}

} // namespace

void bind_shortcuts(nb::module_ &module) {
    module.def("plain_rows", plain_rows, "allocator"_a, "operation"_a, "x"_a.none(),
               "weight"_a.none(), "bias"_a.none(), "number"_a);
    module.def("plain_bitpack", plain_bitpack, "allocator"_a, "x"_a.none(), "number"_a,
               "as_array"_a, "little"_a);
}
