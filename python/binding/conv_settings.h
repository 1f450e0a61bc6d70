// From the arguments of a convolution to its plan.
#ifndef BINDING_CONV_SETTINGS_H
#define BINDING_CONV_SETTINGS_H

#include "array.h"
#include "plan.h"

using ConvPlan =
    Plan<heddle_conv_plan, heddle_conv_plan_create, heddle_conv_plan_free,
         heddle_conv_plan_workspace_bytes, heddle_conv_plan_explain, heddle_conv_run_tensors>;

heddle_conv_pass conv_pass(nb::handle name);

// All that a layer has apart from its tensors. heddle/_conv_settings.py has checked the ranges.
struct ConvSettings {
    size_t rank = 2;                                        // the number of spatial axes
    heddle_conv_problem problem = HEDDLE_CONV_PROBLEM_INIT; // without sizes
    bool same_padding = false;
    std::string algorithm;
    size_t max_workspace = SIZE_MAX;

    // Both give `shape`, and throw unless it is an image's, with or without a batch; or a weight's.
    const Sizes &image_shape(const char *name, const Sizes &shape) const;
    const Sizes &weight_shape(const char *name, const Sizes &shape) const;

    // Of an image, or of a weight's inputs. The spatial axes follow it.
    size_t channel_axis(const Sizes &shape) const {
        return shape.size() - rank - 1;
    }

    // The layer's spatial axis of that number, from 0.
    heddle_conv_axis &axis(heddle_conv_problem &of, size_t index) const;

    // The shape of y, with as many axes as `x`.
    Sizes output_shape(const heddle_conv_problem &sized, Sizes x) const;

    // The problem for an x and a weight of these shapes, in NCHW. Throws if they do not fit.
    heddle_conv_problem describe(heddle_conv_pass pass, const Sizes &x, const Sizes &weight) const;

    // For the machine that `options` name, or for the device of an array.
    ConvPlan plan(const heddle_conv_problem &sized, heddle_plan_options options) const;
    ConvPlan plan(const heddle_conv_problem &sized, const Array &image) const {
        return plan(sized, options_for(image.device, nullptr));
    }

    // Throws for what no input could mend, such as an unknown algorithm or a wrong group count.
    void check(const Sizes &weight, int device) const;
};

#endif
