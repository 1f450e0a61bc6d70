/* The flags that describe a convolution and how to plan it. */
#ifndef CLI_CONV_SETTINGS_H
#define CLI_CONV_SETTINGS_H

#include "cli/conv/post_ops.h"
#include "cli/support/flags.h"

typedef struct {
    int64_t batch, in_channels, out_channels, groups;
    int64_t size[2], kernel[2], stride[2], dilation[2]; /* height, then width */
    int64_t padding[2][2];                              /* of each, before and after */
    bool same_padding;

    post_op_chain post_ops;
    int pass, layout; /* a heddle_conv_pass and a heddle_layout */
    const char *algorithm;
    int64_t max_workspace; /* -1 for no limit */
    bool cold_weights;
} conv_settings;

conv_settings conv_default_settings(heddle_layout layout);

/* Skips the name of the operation, which is argv[1] if it is there. Returns whether it was. */
bool conv_take_name(int *argc, char ***argv);

/* --size, --kernel, --stride, --padding, --dilation and --groups. */
void conv_add_geometry_flags(command_line *line, conv_settings *settings);

/* --pass, --post-ops, --layout, --algorithm, --threads and --max-workspace. */
void conv_add_plan_flags(command_line *line, conv_settings *settings, const char *layout_help);

/* The shapes that the settings give. They have not been checked. */
heddle_conv_problem conv_shapes(const conv_settings *settings);

/* A problem with the shapes of `shapes`, and all else from the settings. */
heddle_conv_problem conv_problem(const conv_settings *settings, const heddle_conv_problem *shapes);

heddle_plan_options conv_plan_options(const conv_settings *settings);

const char *conv_pass_name(heddle_conv_pass pass);
const char *conv_layout_name(heddle_layout layout);

#endif
