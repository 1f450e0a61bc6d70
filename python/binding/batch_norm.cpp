// Batch norm's plans, on views that heddle/_call.py has checked, and a shortcut for plain arrays.
#include "plain.h"
#include "plan.h"

#include <nanobind/stl/array.h>

#include <memory>

namespace {

using Plan = std::unique_ptr<heddle_batch_norm_plan, decltype(&heddle_batch_norm_plan_free)>;

Plan create_plan(const heddle_batch_norm_problem &problem, const heddle_plan_options *options) {
    heddle_batch_norm_plan *made = nullptr;
    require(heddle_batch_norm_plan_create(&problem, options, &made));
    return {made, heddle_batch_norm_plan_free};
}

enum class Kind {
    tensor,
    mask,
    parameter,
    statistic,
    other
};

// A pointer of heddle_batch_norm_args.
struct Member {
    const char *name;
    size_t offset;
    Kind kind;

    void set(heddle_batch_norm_args &args, void *data) const {
        std::memcpy(reinterpret_cast<char *>(&args) + offset, &data, sizeof data);
    }
};

#define MEMBER(name, kind)                                                                         \
    { #name, offsetof(heddle_batch_norm_args, name), Kind::kind }
constexpr Member members[] = {
    MEMBER(x, tensor),
    MEMBER(addend, tensor),
    MEMBER(dy, tensor),
    MEMBER(y, tensor),
    MEMBER(dx, tensor),
    MEMBER(daddend, tensor),
    MEMBER(mask, mask),
    MEMBER(weight, parameter),
    MEMBER(bias, parameter),
    MEMBER(dweight, parameter),
    MEMBER(dbias, parameter),
    MEMBER(running_mean, parameter),
    MEMBER(running_var, parameter),
    MEMBER(mean, statistic),
    MEMBER(invstd, statistic),
    MEMBER(conv_bias, other),
    MEMBER(folded_bias, other),
    MEMBER(moments, other),
    MEMBER(sums, other),
};

const Member &member_named(nb::handle key) {
    const char *name = nb::cast<const char *>(key);
    for (const Member &member : members)
        if (std::strcmp(member.name, name) == 0)
            return member;
    throw nb::key_error(name);
}

struct BatchNormPlan {
    Plan plan{nullptr, heddle_batch_norm_plan_free};

    BatchNormPlan(nb::handle device, const char *algorithm, int pass, bool channels_last,
                  const char *dtype, bool float32_parameters, bool relu,
                  std::array<int64_t, 3> sizes, double eps) {
        heddle_batch_norm_problem problem = HEDDLE_BATCH_NORM_PROBLEM_INIT;
        problem.pass = heddle_batch_norm_pass(pass);
        problem.layout = channels_last ? HEDDLE_NHWC : HEDDLE_NCHW;
        problem.dtype = dtype_named(dtype);
        problem.float32_parameters = float32_parameters;
        problem.relu = relu;
        problem.batch = sizes[0];
        problem.channels = sizes[1];
        problem.space = sizes[2];
        problem.eps = float(eps);
        heddle_gpu gpu;
        const heddle_plan_options options = options_for(device, algorithm, gpu);
        plan = create_plan(problem, &options);
    }

    // `views` holds the members of the arguments that are given, by name.
    void run(uintptr_t stream, const View *workspace, const nb::dict &views,
             double momentum) const {
        heddle_batch_norm_args args = HEDDLE_BATCH_NORM_ARGS_INIT;
        args.momentum = momentum;
        for (const auto &[key, value] : views)
            member_named(key).set(args, nb::cast<const View &>(value).data);
        const heddle_context context = context_of(stream, workspace);
        const nb::gil_scoped_release release;
        require(heddle_batch_norm_run(plan.get(), &args, &context));
    }

    nb::tuple explain() const {
        heddle_explanation *explanation = nullptr;
        require(heddle_batch_norm_plan_explain(plan.get(), &explanation));
        return take_explanation(explanation);
    }
};

// ---- The shortcut ----

// Gathers the arguments of a call. Its functions return false for an array that is not plain, or
// not what its member needs.
class PlainArguments {
  public:
    heddle_batch_norm_args args = HEDDLE_BATCH_NORM_ARGS_INIT;
    std::optional<heddle_dtype> parameter_dtype;

    PlainArguments(nb::handle allocator, nb::handle array, const PlainCall &call)
        : allocator_(allocator), empty_like_(allocator.attr("empty_like")), array_(array),
          call_(call) {}

    bool take(const Member &member, nb::handle array, bool written) {
        std::optional<Plain> &taken = taken_[&member - members];
        if (!call_.borrow(array, taken) || (written && taken->is_read_only()))
            return false;
        member.set(args, taken->data);
        if (member.kind == Kind::tensor)
            return taken->dtype == call_.x.dtype && taken->shape == call_.x.shape &&
                   taken->channels_last == call_.x.channels_last;
        if (member.kind == Kind::parameter && !parameter_dtype)
            parameter_dtype = taken->dtype == call_.x.dtype ? taken->dtype : HEDDLE_FLOAT32;
        if (member.kind != Kind::mask && taken->dtype == HEDDLE_FLOAT32)
            floats_ = array;
        return taken->dtype == dtype_of(member) && taken->shape.size() == 1 &&
               taken->size == length_of(member);
    }

    nb::object allocate(const Member &member) const {
        const nb::handle like = member.kind == Kind::tensor          ? array_
                                : dtype_of(member) == HEDDLE_FLOAT32 ? floats_
                                                                     : nb::handle();
        if (like && !empty_like_.is_none())
            return empty_like_(like);
        if (member.kind == Kind::tensor)
            return allocator_.attr("empty")(array_, array_.attr("shape"),
                                            heddle_dtype_name(call_.x.dtype));
        return allocator_.attr("empty")(array_, nb::make_tuple(length_of(member)),
                                        heddle_dtype_name(dtype_of(member)));
    }

  private:
    // Both are for members that are no tensors.
    heddle_dtype dtype_of(const Member &member) const {
        return member.kind == Kind::mask        ? HEDDLE_UINT8
               : member.kind == Kind::parameter ? parameter_dtype.value_or(HEDDLE_FLOAT32)
                                                : HEDDLE_FLOAT32;
    }
    int64_t length_of(const Member &member) const {
        return member.kind == Kind::mask ? 4 * HEDDLE_BATCH_NORM_MASK_WORDS(call_.x.size)
                                         : call_.x.shape[1];
    }

    nb::handle allocator_;
    nb::object empty_like_;
    nb::handle array_, floats_; // x, and some float32 array with a value for each channel
    const PlainCall &call_;
    std::optional<Plain> taken_[std::size(members)];
};

// On a GPU the workspace comes from the framework's pool.
void run_plain(nb::handle allocator, nb::handle array, const PlainCall &call, const Plan &plan,
               const heddle_batch_norm_args &args) {
    heddle_context context = HEDDLE_CONTEXT_INIT;
    nb::object workspace;
    std::optional<Plain> memory;
    const size_t bytes = heddle_batch_norm_plan_workspace_bytes(plan.get());
    if (call.x.device != cpu_device) {
        context.stream = call.stream();
        workspace =
            bytes ? allocator.attr("empty")(array, nb::make_tuple(bytes), "uint8") : nb::none();
        context.workspace = call.borrow(workspace, memory) ? memory->data : nullptr;
        context.workspace_bytes = bytes;
    }
    const nb::gil_scoped_release release;
    require(heddle_batch_norm_run(plan.get(), &args, &context));
}

// Inputs that are None are left out, and outputs that are None are allocated. Gives the outputs; or
// None, and leaves it to the general path to run or refuse.
nb::object plain_batch_norm(nb::handle allocator, nb::handle is_writable, const char *algorithm,
                            int pass, bool relu, double eps, double momentum,
                            const nb::dict &inputs, const nb::dict &outputs) {
    const nb::object array = inputs["x"];
    const PlainCall call(allocator, array);
    const Plain &x = call.x;
    if (!call.is_plain() || x.shape.size() < 2 || x.dtype > HEDDLE_BFLOAT16)
        return nb::none();
    const auto may_write = [&](nb::handle a) {
        return is_writable.is_none() || is_writable(a).is(Py_True);
    };
    PlainArguments arguments(allocator, array, call);
    for (const auto &[key, input] : inputs) {
        const Member &member = member_named(key);
        const bool updated =
            pass == HEDDLE_BATCH_NORM_TRAINING && std::strncmp(member.name, "running", 7) == 0;
        if (!input.is_none() &&
            (!arguments.take(member, input, updated) || (updated && !may_write(input))))
            return nb::none();
    }
    nb::list results;
    for (const auto &[key, out] : outputs) {
        const Member &member = member_named(key);
        const nb::object result = out.is_none() ? arguments.allocate(member) : nb::borrow(out);
        if (!arguments.take(member, result, true) || !(out.is_none() || may_write(out)))
            return nb::none();
        results.append(result);
    }

    heddle_batch_norm_problem problem = HEDDLE_BATCH_NORM_PROBLEM_INIT;
    problem.pass = heddle_batch_norm_pass(pass);
    problem.layout = x.channels_last ? HEDDLE_NHWC : HEDDLE_NCHW;
    problem.dtype = x.dtype;
    problem.float32_parameters = arguments.parameter_dtype != x.dtype;
    problem.relu = relu;
    problem.batch = x.shape[0];
    problem.channels = x.shape[1];
    problem.space = x.size / (x.shape[0] * x.shape[1]);
    problem.eps = float(eps);
    arguments.args.momentum = momentum;
    heddle_gpu gpu;
    const heddle_plan_options options = options_for(nb::int_(x.device), algorithm, gpu);
    run_plain(allocator, array, call, create_plan(problem, &options), arguments.args);
    return nb::tuple(results);
}

} // namespace

void bind_batch_norm(nb::module_ &module) {
    module.def("plain_batch_norm", plain_batch_norm, "allocator"_a, "is_writable"_a.none(),
               "algorithm"_a, "pass_"_a, "relu"_a, "eps"_a, "momentum"_a, "inputs"_a, "outputs"_a);
    nb::class_<BatchNormPlan>(module, "BatchNormPlan")
        .def(nb::init<nb::handle, const char *, int, bool, const char *, bool, bool,
                      std::array<int64_t, 3>, double>())
        .def_prop_ro("workspace_bytes",
                     [](const BatchNormPlan &p) {
                         return heddle_batch_norm_plan_workspace_bytes(p.plan.get());
                     })
        .def("run", &BatchNormPlan::run, "stream"_a, "workspace"_a.none(), "views"_a, "momentum"_a)
        .def("explain", &BatchNormPlan::explain);
}
