/* Post-ops as --post-ops spells them: "sum:0.5,relu" or "clamp:0:6". */
#ifndef CLI_CONV_POST_OPS_H
#define CLI_CONV_POST_OPS_H

#include "cli/refusal.h"
#include "heddle/conv.h"

typedef struct {
    heddle_post_op ops[HEDDLE_MAX_POST_OPS];
    int64_t count;
} post_op_chain;

/* An empty text is an empty chain. */
bool post_ops_parse(const char *text, post_op_chain *chain, refusal *why);

bool post_ops_read_addend(const heddle_conv_problem *problem);

#endif
