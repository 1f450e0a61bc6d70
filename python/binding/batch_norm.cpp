// Batch norm. All passes go through one function, which takes their arrays by name.
#include "call.h"
#include "plan.h"
#include "post_ops.h"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>

namespace {

using BatchNormPlan = PLAN_OF(heddle_batch_norm);

// ---- The arrays ----

enum class Kind {
    tensor,
    mask,
    parameter, // all are of the first one's dtype: the tensors', or float32
    running,   // parameters that the run changes
    statistic,
    conv_bias,
    totals
};

struct Member {
    const char *name;
    size_t offset; // in heddle_batch_norm_args
    Kind kind;
    bool optional;
};

#define AT(member) offsetof(heddle_batch_norm_args, member)
constexpr Member args_members[] = {
    {"x", AT(x), Kind::tensor, false},
    {"y", AT(y), Kind::tensor, false},
    {"dy", AT(dy), Kind::tensor, false},
    {"dx", AT(dx), Kind::tensor, false},
    {"addend", AT(addend), Kind::tensor, true},
    {"daddend", AT(daddend), Kind::tensor, false},
    {"mask", AT(mask), Kind::mask, true},
    {"weight", AT(weight), Kind::parameter, true},
    {"bias", AT(bias), Kind::parameter, true},
    {"dweight", AT(dweight), Kind::parameter, false},
    {"dbias", AT(dbias), Kind::parameter, false},
    {"running_mean", AT(running_mean), Kind::running, true},
    {"running_var", AT(running_var), Kind::running, true},
    {"mean", AT(mean), Kind::statistic, false},
    {"invstd", AT(invstd), Kind::statistic, false},
    {"var", AT(running_var), Kind::parameter, false},
    {"moments", AT(moments), Kind::totals, false},
    {"sums", AT(sums), Kind::totals, false},
    {"conv_weight", AT(x), Kind::tensor, false},
    {"conv_bias", AT(conv_bias), Kind::conv_bias, true},
    {"folded_bias", AT(folded_bias), Kind::conv_bias, false},
};

// The mean that goes with a "var" is a running one.
constexpr Member mean_of_var = {"mean", AT(running_mean), Kind::parameter, false};

const Member &member_named(nb::handle key, heddle_batch_norm_pass pass) {
    const char *name = string("a member", key);
    const bool has_var = pass == HEDDLE_BATCH_NORM_INFERENCE || pass == HEDDLE_BATCH_NORM_FOLD;
    if (has_var && std::strcmp(name, mean_of_var.name) == 0)
        return mean_of_var;
    for (const Member &member : args_members)
        if (std::strcmp(name, member.name) == 0)
            return member;
    throw nb::key_error(name);
}

void store(heddle_batch_norm_args &args, const Member &member, void *data) {
    std::memcpy(reinterpret_cast<char *>(&args) + member.offset, &data, sizeof data);
}

// ---- The problem ----

heddle_batch_norm_pass batch_norm_pass(nb::handle name) {
    static const Names names = names_of(heddle_batch_norm_pass_name);
    return heddle_batch_norm_pass(choice("pass_", name, names));
}

void set_sizes(heddle_batch_norm_problem &problem, const Sizes &shape) {
    if (shape.size() < 2)
        throw_value_error("x has the shape ", text_of(shape), ", but must have (N, C, ...)");
    problem.batch = shape[0];
    problem.channels = shape[1];
    problem.space = product(shape.begin() + 2, shape.end());
}

// Each of these three completes the problem from the pass's first array, and gives that one's form.
Form take_x(heddle_batch_norm_problem &problem, const Array &x) {
    x.require_float();
    set_sizes(problem, x.shape);
    problem.dtype = x.dtype;
    problem.layout = x.layout();
    return {x.shape, x.dtype, order_of(problem.layout, x.rank())};
}

Form take_conv_weight(heddle_batch_norm_problem &problem, const Array &weight) {
    weight.require_float();
    if (weight.rank() == 0)
        throw_value_error("conv_weight has no axis of output channels");
    set_sizes(problem, {1, weight.shape[0], product(weight.shape.begin() + 1, weight.shape.end())});
    problem.dtype = weight.dtype;
    const Order order = weight.own_order();
    return {weight.shape, weight.dtype, order.empty() || order[0] != 0 ? Order() : order};
}

Form take_moments(heddle_batch_norm_problem &problem, const Array &moments, const Array &running) {
    if (moments.rank() != 3 || moments.shape[1] != 3)
        throw_value_error("moments has the shape ", text_of(moments.shape),
                          ", but must have (shares, 3, C)");
    set_sizes(problem, {moments.shape[0], moments.shape[2], 0});
    problem.dtype = running.dtype <= HEDDLE_BFLOAT16 ? running.dtype : HEDDLE_FLOAT32;
    return {moments.shape, HEDDLE_FLOAT64};
}

Form form_of(Kind kind, const heddle_batch_norm_problem &problem, const Form &first) {
    const Sizes channels = {problem.channels};
    switch (kind) {
    case Kind::tensor:
        return first;
    case Kind::mask:
        return {{4 * HEDDLE_BATCH_NORM_MASK_WORDS(product(first.shape))}, HEDDLE_UINT8};
    case Kind::parameter:
    case Kind::running:
        return {channels, problem.float32_parameters ? HEDDLE_FLOAT32 : problem.dtype};
    case Kind::statistic:
        return {channels, HEDDLE_FLOAT32};
    case Kind::conv_bias:
        return {channels, problem.dtype};
    case Kind::totals:
        break;
    }
    return problem.pass == HEDDLE_BATCH_NORM_MERGE ? first
                                                   : Form{{3, problem.channels}, HEDDLE_FLOAT64};
}

// ---- Calls ----

// `results` has the name of each, or None for one that is turned off.
nb::object batch_norm(nb::handle pass, const nb::dict &inputs, const nb::tuple &results, bool relu,
                      nb::handle eps, nb::handle momentum, nb::handle algorithm, nb::handle out,
                      const std::vector<PostOp> &post_ops) {
    heddle_batch_norm_problem problem = HEDDLE_BATCH_NORM_PROBLEM_INIT;
    problem.pass = batch_norm_pass(pass);
    problem.relu = relu;
    problem.post_op_count = store_post_ops(post_ops, problem.post_ops);
    problem.eps = float(number("eps", eps));

    std::vector<std::pair<const Member *, Array>> given;
    given.reserve(inputs.size());
    Array parameter; // the first one
    for (const auto &[name, object] : inputs) {
        const Member &member = member_named(name, problem.pass);
        if (member.optional && object.is_none())
            continue;
        given.emplace_back(&member, Array(member.name, object));
        if (!parameter && (member.kind == Kind::parameter || member.kind == Kind::running))
            parameter = given.back().second;
    }
    const Array first = given.front().second;
    const Form form = problem.pass == HEDDLE_BATCH_NORM_MERGE
                          ? take_moments(problem, first, parameter)
                      : problem.pass == HEDDLE_BATCH_NORM_FOLD ? take_conv_weight(problem, first)
                                                               : take_x(problem, first);
    problem.float32_parameters =
        problem.dtype == HEDDLE_FLOAT32 || parameter.dtype != problem.dtype;
    const BatchNormPlan plan(problem, options_for(first.device, string("algorithm", algorithm)));

    Call call(first, out);
    heddle_batch_norm_args args = HEDDLE_BATCH_NORM_ARGS_INIT;
    args.momentum = number("momentum", momentum);
    for (auto &[member, array] : given) {
        const auto take = member->kind == Kind::running ? &Call::update : &Call::read;
        store(args, *member, (call.*take)(std::move(array), form_of(member->kind, problem, form)));
    }
    if (problem.pass == HEDDLE_BATCH_NORM_BACKWARD_SUMS)
        args.weight = nullptr; // it only tells the gradients' dtype
    for (const nb::handle name : results) {
        if (name.is_none()) {
            call.skip();
        } else {
            const Member &member = member_named(name, problem.pass);
            store(args, member, call.write(form_of(member.kind, problem, form)));
        }
    }
    return call.run(plan, args);
}

nb::object batch_norm_explain(nb::handle shape, nb::handle dtype, nb::handle layout, bool relu,
                              nb::handle pass, nb::handle algorithm, nb::handle device,
                              const std::vector<PostOp> &post_ops) {
    heddle_batch_norm_problem problem = HEDDLE_BATCH_NORM_PROBLEM_INIT;
    problem.pass = batch_norm_pass(pass);
    problem.layout = layout_named(layout);
    problem.dtype = dtype_named(dtype);
    problem.relu = relu;
    problem.post_op_count = store_post_ops(post_ops, problem.post_ops);
    set_sizes(problem, sizes("shape", shape));
    return BatchNormPlan(problem, options_for(device, string("algorithm", algorithm))).explain();
}

// ---- A layer in training on a GPU, for heddle.torch ----

// Its runs take addresses, and check no array. One buffer of floats is *saved* from the forward
// pass for the backward pass: the mean, invstd, any mask, and then a workspace for both.
class Passes {
  public:
    using Address = uintptr_t;

    Passes(nb::handle shape, nb::handle dtype, nb::handle layout, bool float32_parameters,
           double momentum, float eps, bool relu, const std::vector<PostOp> &post_ops, int device)
        : options_(options_for(device, nullptr)), momentum_(momentum) {
        problem_.layout = layout_named(layout);
        problem_.dtype = dtype_named(dtype);
        problem_.float32_parameters = float32_parameters;
        problem_.eps = eps;
        problem_.relu = relu;
        problem_.post_op_count = store_post_ops(post_ops, problem_.post_ops);
        set_sizes(problem_, sizes("shape", shape));
        workspace_bytes_ = std::max(plan(HEDDLE_BATCH_NORM_TRAINING).workspace_bytes(),
                                    plan(HEDDLE_BATCH_NORM_BACKWARD).workspace_bytes());
        const int64_t elements = problem_.batch * problem_.channels * problem_.space;
        workspace_at_ = 2 * problem_.channels + (relu ? HEDDLE_BATCH_NORM_MASK_WORDS(elements) : 0);
    }

    size_t saved_floats() const {
        return workspace_at_ + (workspace_bytes_ + sizeof(float) - 1) / sizeof(float);
    }

    void forward(Address stream, Address saved, Address x, Address weight, Address bias,
                 Address addend, Address running_mean, Address running_var, Address y) const {
        heddle_batch_norm_args args = common_args(saved, x, weight, bias);
        args.addend = at(addend);
        args.running_mean = at(running_mean);
        args.running_var = at(running_var);
        args.y = at(y);
        run(HEDDLE_BATCH_NORM_TRAINING, args, stream);
    }

    void backward(Address stream, Address saved, Address x, Address weight, Address bias,
                  Address dy, Address dx, Address dweight, Address dbias, Address daddend) const {
        heddle_batch_norm_args args = common_args(saved, x, weight, bias);
        args.dy = at(dy);
        args.dx = at(dx);
        args.dweight = at(dweight);
        args.dbias = at(dbias);
        args.daddend = at(daddend);
        run(HEDDLE_BATCH_NORM_BACKWARD, args, stream);
    }

  private:
    static void *at(Address address) {
        return reinterpret_cast<void *>(address); // NOLINT(performance-no-int-to-ptr)
    }

    BatchNormPlan plan(heddle_batch_norm_pass pass) const {
        heddle_batch_norm_problem problem = problem_;
        problem.pass = pass;
        return {problem, options_};
    }

    heddle_batch_norm_args common_args(Address saved, Address x, Address weight,
                                       Address bias) const {
        heddle_batch_norm_args args = HEDDLE_BATCH_NORM_ARGS_INIT;
        args.x = at(x);
        args.weight = at(weight);
        args.bias = at(bias);
        args.momentum = momentum_;
        args.mean = static_cast<float *>(at(saved));
        args.invstd = args.mean + problem_.channels;
        if (problem_.relu)
            args.mask = reinterpret_cast<uint32_t *>(args.invstd + problem_.channels);
        return args;
    }

    // A plan that has been loaded since may need more room, which the library then finds itself.
    void run(heddle_batch_norm_pass pass, const heddle_batch_norm_args &args,
             Address stream) const {
        const BatchNormPlan present = plan(pass);
        heddle_context context = HEDDLE_CONTEXT_INIT;
        context.stream = at(stream);
        if (workspace_bytes_ && present.workspace_bytes() <= workspace_bytes_) {
            context.workspace = args.mean + workspace_at_;
            context.workspace_bytes = workspace_bytes_;
        }
        const nb::gil_scoped_release unlocked;
        present.run(args, context);
    }

    heddle_batch_norm_problem problem_ = HEDDLE_BATCH_NORM_PROBLEM_INIT;
    heddle_plan_options options_;
    double momentum_;
    size_t workspace_at_ = 0, workspace_bytes_ = 0;
};

} // namespace

void bind_batch_norm(nb::module_ &module) {
    define(module, "batch_norm", batch_norm);
    define(module, "batch_norm_explain", batch_norm_explain);
    nb::class_<Passes>(module, "BatchNormPasses")
        .def(nb::init<nb::handle, nb::handle, nb::handle, bool, double, float, bool,
                      const std::vector<PostOp> &, int>(),
             Planning())
        .def("saved_floats", &Passes::saved_floats)
        .def("forward", &Passes::forward, Planning())
        .def("backward", &Passes::backward, Planning());
}
