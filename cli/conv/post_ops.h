/* Post-ops as --post-ops spells them: "sum:0.5,relu" or "clamp:0:6". */
#ifndef CLI_CONV_POST_OPS_H
#define CLI_CONV_POST_OPS_H

#include "heddle/conv.h"

typedef struct {
    heddle_post_op ops[HEDDLE_MAX_POST_OPS];
    int64_t count;
} post_op_chain;

/* Fails unless the text is a chain. An empty text is an empty chain. */
post_op_chain post_ops_parse(const char *text);

bool post_ops_read_addend(const heddle_conv_problem *problem);

#endif
