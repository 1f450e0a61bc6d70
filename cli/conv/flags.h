/* The flags that describe a convolution. */
#ifndef CLI_CONV_FLAGS_H
#define CLI_CONV_FLAGS_H

#include "cli/calls/flags.h"

/* As operation.h describes them. */
void conv_add_flags(command_line *line, call *c, bool with_files);
void conv_add_shape_flags(command_line *line, call *c);
void conv_complete(call *c, const command_line *line);

/* --size, --kernel, --stride, --padding, --dilation and --groups. */
void conv_add_geometry_flags(command_line *line, call *c);

/* Gives the last `rank` axes what those flags say, or fails if one is for another rank. */
void conv_apply_geometry_flags(heddle_conv_problem *p, const command_line *line, int rank);

/* Works out --padding same, once all sizes are known. */
void conv_settle_padding(heddle_conv_problem *p, const command_line *line);

#endif
