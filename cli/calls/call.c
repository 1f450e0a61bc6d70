#include "cli/calls/call.h"

#include "cli/calls/operation.h"
#include "cli/support/machine.h"

#include <string.h>

static const operation *const operations[] = {&conv_operation,       &batch_norm_operation,
                                              &group_norm_operation, &rows_operation,
                                              &bitpack_operation,    NULL};

call blank_call(const operation *o) {
    call c = {o, .device = DEVICE_CPU, .max_workspace = -1, .max_packed = -1};
    memcpy(&c.problem, o->blank_problem, *(const size_t *)o->blank_problem);
    return c;
}

const operation *operation_named(const char *name, size_t length) {
    for (const operation *const *o = operations; *o; o++)
        if (strlen((*o)->name) == length && strncmp((*o)->name, name, length) == 0)
            return *o;
    return NULL;
}

bool call_named(const char *word, call *c) {
    for (const operation *const *o = operations; *o; o++) {
        const int index = choice_index((*o)->words.names, word);
        if (index < 0)
            continue;
        *c = blank_call(*o);
        if ((*o)->words.offset)
            memcpy((char *)&c->problem + (*o)->words.offset, &index, sizeof index);
        return true;
    }
    return false;
}

const char *operation_words(void) {
    static char words[256];
    *words = '\0';
    for (const operation *const *o = operations; *o; o++)
        TEXT_APPEND(words, "%s%s", *words ? "|" : "", (*o)->words.names);
    return words;
}

static int value_of(const call *c, problem_choice member) {
    int value = 0;
    if (member.offset)
        memcpy(&value, (const char *)&c->problem + member.offset, sizeof value);
    return value;
}

bool call_counts_flops(const call *c) {
    return c->operation->counts_flops && c->device == DEVICE_CPU;
}

int call_word(const call *c) {
    return value_of(c, c->operation->words);
}

int call_pass(const call *c) {
    return value_of(c, c->operation->passes);
}

call_label call_kind_of(const call *c) {
    const operation *o = c->operation;
    call_label label = {0};
    TEXT_APPEND(label.operation, "%s", choice_at(o->words.names, call_word(c)).text);
    if (o->passes.names)
        TEXT_APPEND(label.pass, "%s", choice_at(o->passes.names, call_pass(c)).text);
    return label;
}

call_label call_label_of(const call *c) {
    call_label label = call_kind_of(c);
    c->operation->label_shape(c, &label);
    return label;
}

call_title call_title_of(const call_label *label) {
    call_title title = {""};
    TEXT_APPEND(title.text, "%s%s%s", label->operation, *label->pass ? " " : "", label->pass);
    return title;
}

heddle_status call_plan_create(const call *c, const heddle_tuning *tuning, call_plan *planned) {
    *planned = (call_plan){0};
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.cpu = machine_cpu();
    if (c->device != DEVICE_CPU && !(options.gpu = machine_gpu(c->device)))
        return HEDDLE_UNSUPPORTED;
    options.algorithm = c->algorithm;
    options.threads = c->threads ? c->threads : heddle_get_num_threads();
    options.cold_weights = c->cold_weights;
    options.reproducible = c->reproducible;
    options.arithmetic = (heddle_arithmetic)c->arithmetic;
    options.tuning = tuning;
    if (c->max_workspace >= 0)
        options.max_workspace_bytes = (size_t)c->max_workspace;
    if (c->max_packed >= 0)
        options.max_packed_bytes = (size_t)c->max_packed;
    return c->operation->plan(c, &options, planned);
}

void call_plan_free(const call *c, call_plan *planned) {
    if (planned->plan)
        c->operation->free_plan(planned->plan);
    heddle_explanation_free(planned->explanation);
    *planned = (call_plan){0};
}
