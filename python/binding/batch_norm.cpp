// Batch norm's plans, on views that heddle/_call.py has checked.
#include "plan.h"
#include "view.h"

#include <nanobind/stl/array.h>

#include <memory>

namespace {

struct BatchNormPlan {
    std::unique_ptr<heddle_batch_norm_plan, decltype(&heddle_batch_norm_plan_free)> plan{
        nullptr, heddle_batch_norm_plan_free};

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
        heddle_batch_norm_plan *made = nullptr;
        require(heddle_batch_norm_plan_create(&problem, &options, &made));
        plan.reset(made);
    }

    // `views` holds the members of the arguments that are given, by name.
    void run(uintptr_t stream, const View *workspace, const nb::dict &views,
             double momentum) const {
        heddle_batch_norm_args args = HEDDLE_BATCH_NORM_ARGS_INIT;
        args.momentum = momentum;
        for (const auto &[key, value] : views) {
            const std::string_view name = nb::cast<const char *>(key);
            void *data = nb::cast<const View &>(value).data;
#define MEMBER(member)                                                                             \
    if (name == #member)                                                                           \
    args.member = static_cast<decltype(args.member)>(data)
            MEMBER(x);
            MEMBER(addend);
            MEMBER(dy);
            MEMBER(y);
            MEMBER(dx);
            MEMBER(daddend);
            MEMBER(mask);
            MEMBER(weight);
            MEMBER(bias);
            MEMBER(dweight);
            MEMBER(dbias);
            MEMBER(mean);
            MEMBER(invstd);
            MEMBER(conv_bias);
            MEMBER(folded_bias);
            MEMBER(running_mean);
            MEMBER(running_var);
            MEMBER(moments);
            MEMBER(sums);
#undef MEMBER
        }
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

} // namespace

void bind_batch_norm(nb::module_ &module) {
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
