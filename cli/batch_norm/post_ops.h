/* The post-ops of a batch norm or a group norm in a report. */
#ifndef CLI_BATCH_NORM_POST_OPS_H
#define CLI_BATCH_NORM_POST_OPS_H

#include "cli/calls/operation.h"

void post_ops_label(const heddle_post_op *ops, int64_t count, call_label *label);
json_t *post_ops_names(const heddle_post_op *ops, int64_t count);

#endif
