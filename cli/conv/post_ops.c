#include "cli/conv/post_ops.h"

#include "cli/support/fail.h"

#include <stdlib.h>
#include <string.h>

static bool parse_op(char *text, heddle_post_op *op) {
    const char *name = strsep(&text, ":");
    float numbers[2];
    int count = 0;
    for (const char *number = NULL; (number = strsep(&text, ":")); count++) {
        char *end = NULL;
        if (count == 2)
            return false;
        numbers[count] = strtof(number, &end);
        if (end == number || *end)
            return false;
    }
    if (strcmp(name, "relu") == 0 && count <= 1)
        *op = (heddle_post_op){HEDDLE_POST_RELU, .slope = count ? numbers[0] : 0};
    else if (strcmp(name, "clamp") == 0 && count == 2)
        *op = (heddle_post_op){HEDDLE_POST_CLAMP, .low = numbers[0], .high = numbers[1]};
    else if (strcmp(name, "sum") == 0 && count <= 1)
        *op = (heddle_post_op){HEDDLE_POST_SUM, .scale = count ? numbers[0] : 1};
    else
        return false;
    return true;
}

bool post_ops_parse(const char *text, post_op_chain *chain, refusal *why) {
    *chain = (post_op_chain){0};
    char *copy = allocated(strdup(text)), *rest = NULL;
    bool good = true;
    for (char *op = strtok_r(copy, ", ", &rest); op && good; op = strtok_r(NULL, ", ", &rest)) {
        if (chain->count == HEDDLE_MAX_POST_OPS)
            good = REFUSE(why, "they are more than the limit of %d", HEDDLE_MAX_POST_OPS);
        else if (!parse_op(op, &chain->ops[chain->count++]))
            good = REFUSE(why, "each must be relu[:SLOPE], clamp:LOW:HIGH or sum[:SCALE]");
    }
    free(copy);
    return good;
}

bool post_ops_read_addend(const heddle_conv_problem *problem) {
    for (int64_t i = 0; i < problem->post_op_count; i++)
        if (problem->post_ops[i].kind == HEDDLE_POST_SUM)
            return true;
    return false;
}
