// From the arguments of a convolution to its plan.
#ifndef BINDING_CONV_PLAN_H
#define BINDING_CONV_PLAN_H

#include "array.h"

#include <tuple>
#include <vector>

using PostOp = std::tuple<int, float, float, float, float>; // as heddle_post_op

// Fills a struct's array of post-ops, and gives their count. Throws if there are too many.
int64_t store_post_ops(const std::vector<PostOp> &post_ops, heddle_post_op *stored);

// All that a layer has apart from its tensors. heddle/_conv_settings.py has checked the ranges.
struct ConvSettings {
    heddle_conv_problem problem = HEDDLE_CONV_PROBLEM_INIT; // without sizes
    bool same_padding = false;
    std::string algorithm;
    size_t max_workspace = SIZE_MAX;
    const heddle_cpu *machine = nullptr; // only while a plan is explained

    // The problem for an x and weights of these shapes, in NCHW. Throws if they do not fit.
    heddle_conv_problem describe(heddle_conv_pass pass, const Shape &x, const Shape &weight) const;

    // Throws for what no input could mend, such as an unknown algorithm or a wrong group count.
    void check(const Shape &weight) const;
};

// Throws unless the array has the axes N, C, H and W, or C, H and W.
Array image_input(const char *name, nb::handle object);

// Throws unless it has four.
Array weight_input(nb::handle object);

// The shape of y, with as many axes as `x`.
Shape output_shape(const heddle_conv_problem &problem, const Shape &x);

using ConvPlan = std::unique_ptr<heddle_conv_plan, decltype(&heddle_conv_plan_free)>;

ConvPlan make_plan(const ConvSettings &settings, const heddle_conv_problem &problem);

nb::tuple explain(const ConvSettings &settings, const heddle_conv_problem &problem);

#endif
