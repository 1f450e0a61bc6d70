#include "conv_settings.h"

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

const Sizes &checked(const char *name, const Sizes &shape, size_t least_rank, const char *axes) {
    if (shape.size() < least_rank || shape.size() > 4)
        throw_value_error(name, " has the shape ", text_of(shape), ", but must be ", axes);
    if (*std::max_element(shape.begin(), shape.end()) > HEDDLE_CONV_MAX_SIZE)
        throw_value_error(name, " has the shape ", text_of(shape), ", but no size may pass ",
                          HEDDLE_CONV_MAX_SIZE);
    return shape;
}

heddle_conv_pass conv_pass(nb::handle name) {
    return heddle_conv_pass(
        choice("pass_", name, {"forward", "backward-data", "backward-weights"}));
}

nb::object conv_explain(const ConvSettings &settings, nb::handle x, nb::handle weight,
                        nb::handle layout, nb::handle pass, nb::handle device) {
    heddle_conv_problem problem =
        settings.describe(conv_pass(pass), image_shape("the input", sizes("input_shape", x)),
                          weight_shape("the weight", sizes("weight_shape", weight)));
    problem.layout = problem.weight_layout = layout_named(layout);
    return settings.plan(problem, options_for(device, nullptr)).explain();
}

nb::list algorithm_names(nb::handle pass) {
    nb::list names;
    while (const char *name = heddle_conv_algorithm_name(conv_pass(pass), names.size()))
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

const Sizes &image_shape(const char *name, const Sizes &shape) {
    return checked(name, shape, 3, "(N, C, H, W) or (C, H, W)");
}

const Sizes &weight_shape(const char *name, const Sizes &shape) {
    return checked(name, shape, 4, "4 sizes, with the kernel's last");
}

Sizes resized(Sizes image, int64_t channels, int64_t height, int64_t width) {
    image.resize(image.size() - 3);
    image.insert(image.end(), {channels, height, width});
    return image;
}

Sizes output_shape(const heddle_conv_problem &problem, const Sizes &x) {
    int64_t height = 0, width = 0;
    require(heddle_conv_output_size(&problem, &height, &width));
    return resized(x, problem.out_channels, height, width);
}

heddle_conv_problem ConvSettings::describe(heddle_conv_pass pass, const Sizes &x,
                                           const Sizes &weight) const {
    const int64_t *image = &x[x.size() - 3]; // channels, height and width
    if (image[0] != weight[1] * problem.groups)
        throw_value_error("the input has the shape ", text_of(x), ", but a weight of shape ",
                          text_of(weight), " with groups=", problem.groups, " takes ",
                          weight[1] * problem.groups, " channels");
    heddle_conv_problem sized = problem;
    sized.pass = pass;
    sized.batch = x.size() == 4 ? x[0] : 1;
    sized.in_channels = image[0];
    sized.out_channels = weight[0];
    size_axis(sized.height, image[1], weight[2], same_padding);
    size_axis(sized.width, image[2], weight[3], same_padding);
    return sized;
}

ConvPlan ConvSettings::plan(const heddle_conv_problem &sized, heddle_plan_options options) const {
    options.algorithm = algorithm.c_str();
    options.max_workspace_bytes = max_workspace;
    return {sized, options};
}

void ConvSettings::check(const Sizes &weight) const {
    heddle_conv_problem one_pixel = problem;
    one_pixel.in_channels = weight[1] * problem.groups;
    one_pixel.out_channels = weight[0];
    one_pixel.height = one_pixel.width = {1, 1, 1, 1, 0, 0};
    heddle_tuning untuned = HEDDLE_TUNING_INIT;
    untuned.seconds = 0;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.algorithm = algorithm.c_str();
    options.tuning = &untuned;
    heddle_conv_plan *made = nullptr;
    const heddle_status status = heddle_conv_plan_create(&one_pixel, &options, &made);
    heddle_conv_plan_free(made);
    if (status != HEDDLE_UNSUPPORTED)
        require(status);
}

void bind_conv_settings(nb::module_ &module) {
    module.attr("CONV_MAX_SIZE") = HEDDLE_CONV_MAX_SIZE;
    nb::class_<ConvSettings>(module, "ConvSettings")
        .def("__init__", construct_settings, "stride"_a, "padding"_a.none(), "dilation"_a,
             "groups"_a, "post_ops"_a, "algorithm"_a, "max_workspace"_a.none());
    define(module, "conv_explain", conv_explain);
    define(module, "conv_algorithms", algorithm_names);
}
