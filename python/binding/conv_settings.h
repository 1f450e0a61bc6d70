// From the arguments of a convolution to its plan.
#ifndef BINDING_CONV_SETTINGS_H
#define BINDING_CONV_SETTINGS_H

#include "plan.h"

#include <tuple>

using ConvPlan = PLAN_OF(heddle_conv);
using PostOp = std::tuple<int, float, float, float, float>; // as heddle_post_op

// Fills a struct's array of post-ops, and gives their count. Throws if there are too many.
int64_t store_post_ops(const std::vector<PostOp> &post_ops, heddle_post_op *stored);

// Both give `shape`, and throw unless it is (N, C, H, W) or (C, H, W); or a weight's four sizes.
const Sizes &image_shape(const char *name, const Sizes &shape);
const Sizes &weight_shape(const char *name, const Sizes &shape);

// An image's shape with other channels, height and width.
Sizes resized(Sizes image, int64_t channels, int64_t height, int64_t width);

// The shape of y, with as many axes as `x`.
Sizes output_shape(const heddle_conv_problem &problem, const Sizes &x);

// All that a layer has apart from its tensors. heddle/_conv_settings.py has checked the ranges.
struct ConvSettings {
    heddle_conv_problem problem = HEDDLE_CONV_PROBLEM_INIT; // without sizes
    bool same_padding = false;
    std::string algorithm;
    size_t max_workspace = SIZE_MAX;

    // The problem for an x and a weight of these shapes, in NCHW. Throws if they do not fit.
    heddle_conv_problem describe(heddle_conv_pass pass, const Sizes &x, const Sizes &weight) const;

    // `options` name the machine.
    ConvPlan plan(const heddle_conv_problem &sized,
                  heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT) const;

    // Throws for what no input could mend, such as an unknown algorithm or a wrong group count.
    void check(const Sizes &weight) const;
};

#endif
