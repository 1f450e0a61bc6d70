#include "conv_settings.h"

#include "post_ops.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace {

using Padding = std::vector<std::array<int64_t, 2>>;

// The rank is the length of `stride`. No padding stands for "same".
void construct_settings(ConvSettings *self, const Sizes &stride,
                        const std::optional<Padding> &padding, const Sizes &dilation,
                        int64_t groups, const std::vector<PostOp> &post_ops, std::string algorithm,
                        std::optional<size_t> max_workspace, bool allow_tf32,
                        bool float32_gradients) {
    ConvSettings settings{stride.size(), HEDDLE_CONV_PROBLEM_INIT, !padding, std::move(algorithm),
                          max_workspace.value_or(SIZE_MAX)};
    heddle_conv_problem &problem = settings.problem;
    problem.height = problem.depth; // the one row of a 1-D layer
    for (size_t i = 0; i < settings.rank; i++) {
        const auto [before, after] = padding ? padding->at(i) : Padding::value_type{};
        settings.axis(problem, i) = {0, 0, stride[i], dilation.at(i), before, after};
    }
    problem.groups = groups;
    problem.allow_tf32 = allow_tf32;
    problem.float32_parameters = float32_gradients;
    problem.post_op_count = store_post_ops(post_ops, problem.post_ops);
    new (self) ConvSettings(std::move(settings));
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

const Sizes &within_limit(const char *name, const Sizes &shape) {
    if (*std::max_element(shape.begin(), shape.end()) > HEDDLE_CONV_MAX_SIZE)
        throw_value_error(name, " has the shape ", text_of(shape), ", but no size may pass ",
                          HEDDLE_CONV_MAX_SIZE);
    return shape;
}

void check_algorithm(std::string name) {
    ConvSettings settings;
    settings.algorithm = std::move(name);
    settings.check({1, 1, 1, 1}, cpu_device);
}

nb::list algorithm_names(nb::handle pass_name, bool on_gpu) {
    const heddle_conv_pass pass = conv_pass(pass_name);
    nb::list names;
    while (const char *name = on_gpu ? heddle_conv_gpu_algorithm_name(names.size())
                                     : heddle_conv_algorithm_name(pass, names.size()))
        names.append(name);
    return names;
}

} // namespace

heddle_conv_pass conv_pass(nb::handle name) {
    return heddle_conv_pass(
        choice("pass_", name, {"forward", "backward-data", "backward-weights"}));
}

const Sizes &ConvSettings::image_shape(const char *name, const Sizes &shape) const {
    const char *axes = std::array{"C, L)", "C, H, W)", "C, D, H, W)"}[rank - 1];
    if (shape.size() != rank + 1 && shape.size() != rank + 2)
        throw_value_error(name, " has the shape ", text_of(shape), ", but must be (N, ", axes,
                          " or (", axes);
    return within_limit(name, shape);
}

const Sizes &ConvSettings::weight_shape(const char *name, const Sizes &shape) const {
    if (shape.size() != rank + 2)
        throw_value_error(name, " has the shape ", text_of(shape), ", but must be ", rank + 2,
                          " sizes, with the kernel's last");
    return within_limit(name, shape);
}

heddle_conv_axis &ConvSettings::axis(heddle_conv_problem &of, size_t index) const {
    return *std::array{&of.depth, &of.height, &of.width}.at(3 - rank + index);
}

Sizes ConvSettings::output_shape(const heddle_conv_problem &sized, Sizes x) const {
    std::array<int64_t, 3> outputs{};
    require(heddle_conv_output_sizes(&sized, outputs.data()));
    std::copy_n(outputs.rbegin(), rank, x.rbegin());
    x[channel_axis(x)] = sized.out_channels;
    return x;
}

heddle_conv_problem ConvSettings::describe(heddle_conv_pass pass, const Sizes &x,
                                           const Sizes &weight) const {
    const int64_t *image = &x[channel_axis(x)]; // the channels, then the spatial sizes
    if (image[0] != weight[1] * problem.groups)
        throw_value_error("the input has the shape ", text_of(x), ", but a weight of shape ",
                          text_of(weight), " with groups=", problem.groups, " takes ",
                          weight[1] * problem.groups, " channels");
    heddle_conv_problem sized = problem;
    sized.pass = pass;
    sized.batch = channel_axis(x) ? x[0] : 1;
    sized.in_channels = image[0];
    sized.out_channels = weight[0];
    for (size_t i = 0; i < rank; i++)
        size_axis(axis(sized, i), image[1 + i], weight[2 + i], same_padding);
    return sized;
}

ConvPlan ConvSettings::plan(const heddle_conv_problem &sized, heddle_plan_options options) const {
    options.algorithm = algorithm.c_str();
    options.max_workspace_bytes = max_workspace;
    return {sized, options};
}

void ConvSettings::check(const Sizes &weight, int device) const {
    heddle_conv_problem one_pixel = problem;
    one_pixel.in_channels = weight[1] * problem.groups;
    one_pixel.out_channels = weight[0];
    one_pixel.depth = one_pixel.height = one_pixel.width = {1, 1, 1, 1, 0, 0};
    heddle_tuning untuned = HEDDLE_TUNING_INIT;
    untuned.seconds = 0;
    heddle_plan_options options = options_for(device, algorithm.c_str());
    options.tuning = &untuned;
    heddle_conv_plan *made = nullptr;
    const heddle_status status = heddle_conv_plan_create(&one_pixel, &options, &made);
    heddle_conv_plan_free(made);
    if (status != HEDDLE_UNSUPPORTED || (options.gpu && algorithm == "auto"))
        require(status);
}

void bind_conv_settings(nb::module_ &module) {
    module.attr("CONV_MAX_SIZE") = HEDDLE_CONV_MAX_SIZE;
    module.attr("CONV_GPU_GROUP_CHANNELS") = HEDDLE_CONV_GPU_GROUP_CHANNELS;
    module.attr("CONV_GPU_FEW_CHANNELS") = HEDDLE_CONV_GPU_FEW_CHANNELS;
    nb::class_<ConvSettings>(module, "ConvSettings")
        .def("__init__", construct_settings, "stride"_a, "padding"_a.none(), "dilation"_a,
             "groups"_a, "post_ops"_a, "algorithm"_a, "max_workspace"_a.none(),
             "allow_tf32"_a = false, "float32_gradients"_a = false);
    module.def("check_conv_algorithm", check_algorithm, "name"_a);
    define(module, "conv_algorithms", algorithm_names);
}
