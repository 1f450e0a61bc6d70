/* Post-ops as --post-ops spells them: "sum:0.5,relu" or "clamp:0:6". */
#ifndef CLI_CONV_POST_OPS_H
#define CLI_CONV_POST_OPS_H

#include "cli/refusal.h"
#include "heddle/post_ops.h"

typedef struct {
    heddle_post_op ops[HEDDLE_MAX_POST_OPS];
    int64_t count;
} post_op_chain;

/* An empty text is an empty chain. */
bool post_ops_parse(const char *text, post_op_chain *chain, refusal *why);

/* Fills a problem's array, or fails. */
void post_ops_read_flag(const char *text, heddle_post_op *ops, int64_t *count);

typedef struct {
    char text[512];
} post_op_forms;

/* How each kind is spelled, such as "relu[:SLOPE]", in a list with "or". */
post_op_forms post_ops_forms(void);

#endif
