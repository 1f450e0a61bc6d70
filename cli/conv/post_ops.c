#include "cli/conv/post_ops.h"

#include "cli/support/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static void append_form(post_op_forms *forms, const heddle_post_op_info *info) {
    TEXT_APPEND(forms->text, "%s", info->name);
    for (size_t i = 0; info->numbers[i]; i++) {
        TEXT_APPEND(forms->text, "%s", i < info->required ? ":" : "[:");
        for (const char *letter = info->numbers[i]; *letter; letter++)
            TEXT_APPEND(forms->text, "%c", toupper(*letter));
        TEXT_APPEND(forms->text, "%s", i < info->required ? "" : "]");
    }
}

post_op_forms post_ops_forms(void) {
    post_op_forms forms = {""};
    for (int kind = 0; heddle_post_op_describe(kind); kind++) {
        if (kind)
            TEXT_APPEND(forms.text, "%s", heddle_post_op_describe(kind + 1) ? ", " : " or ");
        append_form(&forms, heddle_post_op_describe(kind));
    }
    return forms;
}

static bool parse_op(char *text, heddle_post_op *op) {
    const char *name = strsep(&text, ":");
    float numbers[HEDDLE_POST_OP_MAX_NUMBERS] = {0};
    size_t count = 0;
    for (const char *number = NULL; (number = strsep(&text, ":")); count++) {
        char *end = NULL;
        if (count == HEDDLE_POST_OP_MAX_NUMBERS)
            return false;
        numbers[count] = strtof(number, &end);
        if (end == number || *end)
            return false;
    }
    return heddle_post_op_from_name(name, numbers, count, op) == HEDDLE_OK;
}

bool post_ops_parse(const char *text, post_op_chain *chain, refusal *why) {
    *chain = (post_op_chain){0};
    char *copy = allocated(strdup(text)), *rest = NULL;
    bool good = true;
    for (char *op = strtok_r(copy, ", ", &rest); op && good; op = strtok_r(NULL, ", ", &rest)) {
        if (chain->count == HEDDLE_MAX_POST_OPS)
            good = REFUSE(why, "the chain is longer than the limit of %d post-ops",
                          HEDDLE_MAX_POST_OPS);
        else if (!parse_op(op, &chain->ops[chain->count++]))
            good = REFUSE(why, "each must be %s", post_ops_forms().text);
    }
    free(copy);
    return good;
}

void post_ops_read_flag(const char *text, heddle_post_op *ops, int64_t *count) {
    post_op_chain chain;
    refusal why;
    if (!post_ops_parse(text, &chain, &why))
        fail("--post-ops is '%.200s', but %s", text, why.reason);
    *count = chain.count;
    memcpy(ops, chain.ops, sizeof chain.ops);
}
