// Packing bits, and unpacking them.
#include "call.h"
#include "plan.h"

namespace {

using BitpackPlan = PLAN_OF(heddle_bitpack);

heddle_bitpack_problem describe(const char *name, const Sizes &shape, heddle_dtype dtype) {
    if (shape.empty())
        throw_value_error(name, " must have at least one axis");
    heddle_bitpack_problem problem = HEDDLE_BITPACK_PROBLEM_INIT;
    problem.dtype = problem.threshold_dtype = dtype;
    problem.rows = product(shape.begin(), shape.end() - 1);
    problem.width = shape.back();
    return problem;
}

heddle_bit_order bit_order_named(nb::handle name) {
    static const Names names = {"big", "little"};
    return heddle_bit_order(choice("bitorder", name, names));
}

Form with_width(Sizes shape, int64_t width, heddle_dtype dtype) {
    shape.back() = width;
    return {std::move(shape), dtype};
}

heddle_threshold_kind kind_of(const Array &threshold, int64_t width) {
    const int64_t count = product(threshold.shape);
    if (count == 1)
        return threshold.device == cpu_device ? HEDDLE_THRESHOLD_HOST_SCALAR
                                              : HEDDLE_THRESHOLD_SCALAR;
    if (count != width || threshold.shape.back() != width)
        throw_value_error("threshold has the shape ", text_of(threshold.shape),
                          ", but must be a scalar or (", width, ",)");
    return HEDDLE_THRESHOLD_PER_COLUMN;
}

// `as_array(number, dtype)` makes a threshold of one of Python's numbers.
nb::object pack(nb::handle x_object, nb::handle limit, nb::handle as_array, nb::handle bit_order,
                nb::handle out) {
    const Array x("x", x_object);
    const bool is_number = PyLong_Check(limit.ptr()) || PyFloat_Check(limit.ptr());
    const Array threshold("threshold", is_number ? as_array(limit, heddle_dtype_name(x.dtype))
                                                 : nb::borrow(limit));
    heddle_bitpack_problem problem = describe("x", x.shape, x.dtype);
    problem.bit_order = bit_order_named(bit_order);
    problem.threshold_dtype = threshold.dtype;
    problem.threshold_kind = kind_of(threshold, problem.width);
    const BitpackPlan plan(problem, options_for(x.device, nullptr));

    Call call(x, out), on_host(threshold, nb::none());
    heddle_bitpack_args args = HEDDLE_BITPACK_ARGS_INIT;
    args.x = call.read(x, {x.shape, x.dtype});
    args.threshold = (problem.threshold_kind == HEDDLE_THRESHOLD_HOST_SCALAR ? on_host : call)
                         .read(threshold, {threshold.shape, threshold.dtype});
    const Form bits = with_width(x.shape, (problem.width + 7) / 8, HEDDLE_UINT8);
    args.bits = static_cast<uint8_t *>(call.write(bits));
    return call.run(plan, args);
}

nb::object unpack(nb::handle bits_object, nb::handle count, nb::handle bit_order, nb::handle out) {
    Array bits("bits", bits_object);
    heddle_bitpack_problem problem = describe("bits", bits.shape, HEDDLE_BOOL);
    const int64_t all = product({8, problem.width});
    problem.pass = HEDDLE_BITPACK_UNPACK;
    problem.bit_order = bit_order_named(bit_order);
    problem.width = count.is_none() ? all : integer("count", count);
    if (problem.width < 0 || problem.width > all)
        throw_value_error("count is ", problem.width, ", but must be from 0 to the ", all,
                          " bits of a row");
    const BitpackPlan plan(problem, options_for(bits.device, nullptr));
    if (const int64_t used = (problem.width + 7) / 8; used < bits.shape.back())
        bits = {"bits", bits_object[nb::make_tuple(nb::ellipsis(), nb::slice(used))]};

    Call call(bits, out);
    const heddle_dtype dtype = call.next_out().dtype == HEDDLE_BOOL ? HEDDLE_BOOL : HEDDLE_UINT8;
    heddle_bitpack_args args = HEDDLE_BITPACK_ARGS_INIT;
    args.bits = static_cast<uint8_t *>(call.read(bits, {bits.shape, HEDDLE_UINT8}));
    args.unpacked =
        static_cast<uint8_t *>(call.write(with_width(bits.shape, problem.width, dtype)));
    return call.run(plan, args);
}

nb::object bitpack_explain(nb::handle shape, nb::handle dtype, bool per_column, nb::handle pass,
                           nb::handle device) {
    heddle_bitpack_problem problem = describe("shape", sizes("shape", shape), dtype_named(dtype));
    problem.pass = heddle_bitpack_pass(choice("pass_", pass, {"pack", "unpack"}));
    if (per_column)
        problem.threshold_kind = HEDDLE_THRESHOLD_PER_COLUMN;
    return BitpackPlan(problem, options_for(device, nullptr)).explain();
}

} // namespace

void bind_bitpack(nb::module_ &module) {
    define(module, "pack_bits", pack);
    define(module, "unpack_bits", unpack);
    define(module, "bitpack_explain", bitpack_explain);
}
