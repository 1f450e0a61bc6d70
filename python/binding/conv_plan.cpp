#include "conv_plan.h"

#include "plan.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace {

using Pair = std::array<int64_t, 2>;

void construct_settings(ConvSettings *self, Pair stride, std::optional<std::array<Pair, 2>> padding,
                        Pair dilation, int64_t groups, const std::vector<PostOp> &post_ops,
                        std::string algorithm, std::optional<size_t> max_workspace) {
    heddle_conv_problem problem = HEDDLE_CONV_PROBLEM_INIT;
    const auto [rows, columns] = padding.value_or(std::array<Pair, 2>{});
    problem.height = {0, 0, stride[0], dilation[0], rows[0], rows[1]};
    problem.width = {0, 0, stride[1], dilation[1], columns[0], columns[1]};
    problem.groups = groups;
    problem.post_op_count = store_post_ops(post_ops, problem.post_ops);
    new (self)
        ConvSettings{problem, !padding, std::move(algorithm), max_workspace.value_or(SIZE_MAX)};
}

void size_axis(heddle_conv_axis &axis, int64_t input, int64_t kernel, bool same_padding) {
    axis.input = input;
    axis.kernel = kernel;
    if (same_padding) {
        // The output is the input over the stride, rounded up. An odd pixel of padding goes last.
        const int64_t total =
            std::max<int64_t>((kernel - 1) * axis.dilation - (input - 1) % axis.stride, 0);
        axis.pad_before = total / 2;
        axis.pad_after = total - total / 2;
    }
}

heddle_plan_options options_of(const ConvSettings &settings) {
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.algorithm = settings.algorithm.c_str();
    options.max_workspace_bytes = settings.max_workspace;
    options.cpu = settings.machine;
    return options;
}

Array checked(Array array, size_t least_rank, const char *axes) {
    const Shape &shape = array.shape();
    if (shape.rank < least_rank)
        throw_value_error(array.name(), " has the shape ", shape.text(), ", but must be ", axes);
    if (*std::max_element(shape.sizes.begin(), shape.sizes.end()) > HEDDLE_CONV_MAX_SIZE)
        throw_value_error(array.name(), " has the shape ", shape.text(), ", but no size may pass ",
                          HEDDLE_CONV_MAX_SIZE);
    return array;
}

nb::tuple explain_shapes(ConvSettings settings, int pass, Sizes x, Sizes weight, bool channels_last,
                         const heddle_cpu *machine) {
    settings.machine = machine;
    heddle_conv_problem problem =
        settings.describe(static_cast<heddle_conv_pass>(pass), {x}, {weight});
    problem.layout = problem.weight_layout = channels_last ? HEDDLE_NHWC : HEDDLE_NCHW;
    return explain(settings, problem);
}

nb::list algorithm_names(int pass) {
    nb::list names;
    while (const char *name =
               heddle_conv_algorithm_name(static_cast<heddle_conv_pass>(pass), names.size()))
        names.append(name);
    return names;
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

heddle_conv_problem ConvSettings::describe(heddle_conv_pass pass, const Shape &x,
                                           const Shape &weight) const {
    if (x.sizes[1] != weight.sizes[1] * problem.groups)
        throw_value_error("the input has the shape ", x.text(), ", but a weight of shape ",
                          weight.text(), " with groups=", problem.groups, " takes ",
                          weight.sizes[1] * problem.groups, " channels");
    heddle_conv_problem sized = problem;
    sized.pass = pass;
    sized.batch = x.sizes[0];
    sized.in_channels = x.sizes[1];
    sized.out_channels = weight.sizes[0];
    size_axis(sized.height, x.sizes[2], weight.sizes[2], same_padding);
    size_axis(sized.width, x.sizes[3], weight.sizes[3], same_padding);
    return sized;
}

void ConvSettings::check(const Shape &weight) const {
    heddle_conv_problem one_pixel = problem;
    one_pixel.in_channels = weight.sizes[1] * problem.groups;
    one_pixel.out_channels = weight.sizes[0];
    one_pixel.height = one_pixel.width = {1, 1, 1, 1, 0, 0};
    heddle_tuning untuned = HEDDLE_TUNING_INIT;
    untuned.seconds = 0;
    heddle_plan_options options = options_of(*this);
    options.tuning = &untuned;
    heddle_conv_plan *plan = nullptr;
    const heddle_status status = heddle_conv_plan_create(&one_pixel, &options, &plan);
    heddle_conv_plan_free(plan);
    if (status != HEDDLE_UNSUPPORTED)
        require(status);
}

Array image_input(const char *name, nb::handle object) {
    return checked(Array::input(name, object), 3, "(N, C, H, W) or (C, H, W)");
}

Array weight_input(nb::handle object) {
    return checked(Array::input("weight", object), 4, "4-D, with the kernel's axes last");
}

Shape output_shape(const heddle_conv_problem &problem, const Shape &x) {
    Shape y = {{problem.batch, problem.out_channels}, x.rank};
    require(heddle_conv_output_size(&problem, &y.sizes[2], &y.sizes[3]));
    return y;
}

ConvPlan make_plan(const ConvSettings &settings, const heddle_conv_problem &problem) {
    const heddle_plan_options options = options_of(settings);
    heddle_conv_plan *plan = nullptr;
    require(heddle_conv_plan_create(&problem, &options, &plan));
    return {plan, heddle_conv_plan_free};
}

nb::tuple explain(const ConvSettings &settings, const heddle_conv_problem &problem) {
    heddle_explanation *explanation = nullptr;
    require(heddle_conv_plan_explain(make_plan(settings, problem).get(), &explanation));
    return take_explanation(explanation);
}

void bind_conv_plan(nb::module_ &module) {
    module.attr("CONV_MAX_SIZE") = HEDDLE_CONV_MAX_SIZE;
    nb::class_<ConvSettings>(module, "ConvSettings")
        .def("__init__", construct_settings, "stride"_a, "padding"_a.none(), "dilation"_a,
             "groups"_a, "post_ops"_a, "algorithm"_a, "max_workspace"_a.none());
    module.def("conv_explain", explain_shapes, "settings"_a, "pass"_a, "x"_a, "weight"_a,
               "channels_last"_a, "machine"_a.none());
    module.def("conv_algorithms", algorithm_names);
}
