// Softmax and the norms.
#include "call.h"
#include "plan.h"

#include <algorithm>

namespace {

using RowsPlan = PLAN_OF(heddle_rows);

// For rows along one axis of a dense tensor.
heddle_rows_problem describe(int operation, bool backward, const Form &form, int64_t axis) {
    const auto rank = int64_t(form.shape.size());
    if (axis < -rank || axis >= rank)
        throw_value_error("axis is ", axis, ", but the shape ", text_of(form.shape),
                          " has no such axis");
    ptrdiff_t place = (axis + rank) % rank;
    Sizes stored = form.shape;
    if (!form.order.empty()) {
        place = std::find(form.order.begin(), form.order.end(), size_t(place)) - form.order.begin();
        std::transform(form.order.begin(), form.order.end(), stored.begin(),
                       [&](size_t each) { return form.shape[each]; });
    }
    heddle_rows_problem problem = HEDDLE_ROWS_PROBLEM_INIT;
    problem.operation = heddle_rows_operation(operation);
    problem.pass = backward ? HEDDLE_ROWS_BACKWARD : HEDDLE_ROWS_FORWARD;
    problem.dtype = form.dtype;
    problem.outer = product(stored.begin(), stored.begin() + place);
    problem.width = stored[place];
    problem.inner = product(stored.begin() + place + 1, stored.end());
    return problem;
}

int operation_named(nb::handle name) {
    static const Names names = names_of(heddle_rows_operation_name);
    return choice("operation", name, names);
}

// ---- Softmax ----

struct Softmax {
    Softmax(nb::handle operation, bool backward, const Array &source, nb::handle axis,
            nb::handle scale)
        : form{source.shape, source.dtype, source.own_order()},
          problem(describe(operation_named(operation), backward, form, integer("axis", axis))) {
        source.require_float();
        problem.scale = float(number("scale", scale));
    }

    Form form;
    heddle_rows_problem problem;
};

nb::object softmax(nb::handle operation, nb::handle x_object, nb::handle axis, nb::handle scale,
                   bool zero_masked_rows, nb::handle algorithm, nb::handle out) {
    const Array x("x", x_object);
    Softmax rows(operation, false, x, axis, scale);
    rows.problem.zero_masked_rows = zero_masked_rows;
    const RowsPlan plan(rows.problem, options_for(x.device, string("algorithm", algorithm)));
    Call call(x, out);
    heddle_rows_args args = HEDDLE_ROWS_ARGS_INIT;
    args.x = call.read(x, rows.form);
    args.y = call.write(rows.form);
    return call.run(plan, args);
}

nb::object softmax_backward(nb::handle operation, nb::handle dy, nb::handle y_object,
                            nb::handle axis, nb::handle scale, nb::handle algorithm,
                            nb::handle out) {
    const Array y("y", y_object);
    const Softmax rows(operation, true, y, axis, scale);
    const RowsPlan plan(rows.problem, options_for(y.device, string("algorithm", algorithm)));
    Call call(y, out);
    heddle_rows_args args = HEDDLE_ROWS_ARGS_INIT;
    args.y = call.read(y, rows.form);
    args.dy = call.read({"dy", dy}, rows.form);
    args.dx = call.write(rows.form);
    return call.run(plan, args);
}

// ---- The norms ----

// They run over as many of the last axes as `parameter` has, or else over one.
struct Norm {
    Norm(nb::handle operation, bool backward, const Array &x, const Array &parameter,
         nb::handle eps)
        : tensor{x.shape, x.dtype, x.own_order()} {
        x.require_float();
        if (x.rank() == 0)
            throw_value_error("x has no axis to normalise over");
        const size_t outer_axes = x.rank() - std::clamp<size_t>(parameter.rank(), 1, x.rank());
        for (size_t axis = outer_axes; axis < tensor.order.size(); axis++)
            if (tensor.order[axis] != axis)
                tensor.order.clear(); // rows must be innermost
        const bool wider = parameter && parameter.dtype == HEDDLE_FLOAT32;
        const auto row_start = x.shape.begin() + ptrdiff_t(outer_axes);
        row = {{row_start, x.shape.end()}, wider ? HEDDLE_FLOAT32 : x.dtype};
        const Form flat = {{product(x.shape.begin(), row_start), product(row.shape)}, x.dtype};
        problem = describe(operation_named(operation), backward, flat, 1);
        problem.float32_parameters = wider;
        problem.eps = float(number("eps", eps));
    }

    Form tensor, row;
    heddle_rows_problem problem;
};

nb::object norm(nb::handle operation, nb::handle x_object, nb::handle weight_object,
                nb::handle bias_object, nb::handle eps, nb::handle residual, nb::handle algorithm,
                nb::handle out) {
    const Array x("x", x_object);
    Array weight = Array::optional("weight", weight_object);
    Array bias = Array::optional("bias", bias_object);
    const Norm rows(operation, false, x, weight ? weight : bias, eps);
    const RowsPlan plan(rows.problem, options_for(x.device, string("algorithm", algorithm)));
    Call call(x, out);
    heddle_rows_args args = HEDDLE_ROWS_ARGS_INIT;
    args.x = call.read(x, rows.tensor);
    args.weight = call.read(std::move(weight), rows.row);
    args.bias = call.read(std::move(bias), rows.row);
    args.residual = call.read(Array::optional("residual", residual), rows.tensor);
    args.y = call.write(rows.tensor);
    args.sum = residual.is_none() ? nullptr : call.write(rows.tensor);
    return call.run(plan, args);
}

nb::object norm_backward(nb::handle operation, nb::handle dy, nb::handle x_object,
                         nb::handle weight_object, nb::handle eps, nb::handle dsum,
                         bool parameter_grads, nb::handle algorithm, nb::handle out) {
    const Array x("x", x_object), weight = Array::optional("weight", weight_object);
    const Norm rows(operation, true, x, weight, eps);
    const RowsPlan plan(rows.problem, options_for(x.device, string("algorithm", algorithm)));
    Call call(x, out);
    heddle_rows_args args = HEDDLE_ROWS_ARGS_INIT;
    args.x = call.read(x, rows.tensor);
    args.dy = call.read({"dy", dy}, rows.tensor);
    args.dsum = call.read(Array::optional("dsum", dsum), rows.tensor);
    args.weight = call.read(weight, rows.row);
    args.dx = call.write(rows.tensor);
    args.dweight = parameter_grads ? call.write(rows.row) : call.skip();
    if (rows.problem.operation == HEDDLE_LAYER_NORM)
        args.dbias = parameter_grads ? call.write(rows.row) : call.skip();
    return call.run(plan, args);
}

nb::object rows_explain(nb::handle operation, nb::handle shape, nb::handle dtype, nb::handle axis,
                        nb::handle pass, nb::handle algorithm, nb::handle device) {
    const heddle_rows_problem problem =
        describe(operation_named(operation), choice("pass_", pass, {"forward", "backward"}),
                 {sizes("shape", shape), dtype_named(dtype)}, integer("axis", axis));
    return RowsPlan(problem, options_for(device, string("algorithm", algorithm))).explain();
}

} // namespace

void bind_rows(nb::module_ &module) {
    define(module, "softmax", softmax);
    define(module, "softmax_backward", softmax_backward);
    define(module, "norm", norm);
    define(module, "norm_backward", norm_backward);
    define(module, "rows_explain", rows_explain);
}
