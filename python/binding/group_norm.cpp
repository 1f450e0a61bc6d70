// Group norm.
#include "call.h"
#include "plan.h"
#include "post_ops.h"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace {

using GroupNormPlan = PLAN_OF(heddle_group_norm);

heddle_group_norm_problem group_norm_problem(heddle_group_norm_pass pass, const Sizes &shape,
                                             int64_t groups, const std::vector<PostOp> &post_ops) {
    if (shape.size() < 2)
        throw_value_error("x has the shape ", text_of(shape), ", but must have (N, C, ...)");
    heddle_group_norm_problem problem = HEDDLE_GROUP_NORM_PROBLEM_INIT;
    problem.pass = pass;
    problem.batch = shape[0];
    problem.channels = shape[1];
    problem.space = product(shape.begin() + 2, shape.end());
    problem.groups = groups;
    problem.post_op_count = store_post_ops(post_ops, problem.post_ops);
    return problem;
}

// The arrays that both passes read.
struct GroupNormInputs {
    struct Forms {
        Form tensor, parameter, statistic;
    };

    GroupNormInputs(nb::handle given_x, nb::handle given_weight, nb::handle given_bias)
        : x("x", given_x), weight(Array::optional("weight", given_weight)),
          bias(Array::optional("bias", given_bias)) {
        x.require_float();
    }

    Forms complete(heddle_group_norm_problem &problem) const {
        problem.dtype = x.dtype;
        problem.layout = x.layout();
        problem.float32_parameters = (weight ? weight : bias).dtype != x.dtype;
        return {{x.shape, x.dtype, order_of(problem.layout, x.rank())},
                {{problem.channels}, problem.float32_parameters ? HEDDLE_FLOAT32 : x.dtype},
                {{problem.batch, problem.groups}, HEDDLE_FLOAT32}};
    }

    heddle_group_norm_args read(Call &call, const Forms &forms) const {
        heddle_group_norm_args args = HEDDLE_GROUP_NORM_ARGS_INIT;
        args.x = call.read(x, forms.tensor);
        args.weight = call.read(weight, forms.parameter);
        args.bias = call.read(bias, forms.parameter);
        return args;
    }

    Array x, weight, bias;
};

nb::object group_norm(nb::handle x, nb::handle groups, nb::handle weight, nb::handle bias,
                      nb::handle eps, const std::vector<PostOp> &post_ops, bool statistics,
                      nb::handle algorithm, nb::handle out) {
    const GroupNormInputs inputs(x, weight, bias);
    auto problem = group_norm_problem(HEDDLE_GROUP_NORM_FORWARD, inputs.x.shape,
                                      integer("num_groups", groups), post_ops);
    problem.eps = float(number("eps", eps));
    const auto forms = inputs.complete(problem);
    const GroupNormPlan plan(problem, options_for(inputs.x.device, string("algorithm", algorithm)));

    Call call(inputs.x, out);
    heddle_group_norm_args args = inputs.read(call, forms);
    args.y = call.write(forms.tensor);
    if (statistics) {
        args.mean = static_cast<float *>(call.write(forms.statistic));
        args.invstd = static_cast<float *>(call.write(forms.statistic));
    }
    return call.run(plan, args);
}

nb::object group_norm_backward(nb::handle dy, nb::handle x, nb::handle weight, nb::handle bias,
                               nb::handle mean, nb::handle invstd,
                               const std::vector<PostOp> &post_ops, bool parameter_grads,
                               nb::handle algorithm, nb::handle out) {
    const GroupNormInputs inputs(x, weight, bias);
    const Array means("mean", mean);
    if (means.rank() != 2)
        throw_value_error("mean has the shape ", text_of(means.shape),
                          ", but must have (N, num_groups)");
    auto problem =
        group_norm_problem(HEDDLE_GROUP_NORM_BACKWARD, inputs.x.shape, means.shape[1], post_ops);
    const auto forms = inputs.complete(problem);
    const GroupNormPlan plan(problem, options_for(inputs.x.device, string("algorithm", algorithm)));

    Call call(inputs.x, out);
    heddle_group_norm_args args = inputs.read(call, forms);
    args.dy = call.read(Array("dy", dy), forms.tensor);
    args.mean = static_cast<float *>(call.read(means, forms.statistic));
    args.invstd = static_cast<float *>(call.read(Array("invstd", invstd), forms.statistic));
    args.dx = call.write(forms.tensor);
    args.dweight = parameter_grads ? call.write(forms.parameter) : call.skip();
    args.dbias = parameter_grads ? call.write(forms.parameter) : call.skip();
    return call.run(plan, args);
}

nb::object group_norm_explain(nb::handle shape, nb::handle groups, nb::handle dtype,
                              nb::handle layout, const std::vector<PostOp> &post_ops,
                              nb::handle pass, nb::handle algorithm, nb::handle device) {
    auto problem =
        group_norm_problem(heddle_group_norm_pass(choice("pass_", pass, {"forward", "backward"})),
                           sizes("shape", shape), integer("num_groups", groups), post_ops);
    problem.layout = layout_named(layout);
    problem.dtype = dtype_named(dtype);
    return GroupNormPlan(problem, options_for(device, string("algorithm", algorithm))).explain();
}

} // namespace

void bind_group_norm(nb::module_ &module) {
    define(module, "group_norm", group_norm);
    define(module, "group_norm_backward", group_norm_backward);
    define(module, "group_norm_explain", group_norm_explain);
}
