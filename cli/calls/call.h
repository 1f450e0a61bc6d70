/* A call of any operation: its problem, and how it is to be planned. Logs are lists of these, and
 * so is what heddle tune works through. */
#ifndef CLI_CALLS_CALL_H
#define CLI_CALLS_CALL_H

#include "cli/conv/verdict.h"
#include "cli/support/memory.h"
#include "cli/trial/tensor.h"

typedef struct call_kind call_kind;

typedef struct {
    const call_kind *kind;
    union {
        heddle_conv_problem conv;
        heddle_batch_norm_problem norm;
        heddle_rows_problem rows;
        heddle_bitpack_problem bits;
    } problem;
    bool adds; /* a norm has a residual or an addend */

    int device;
    int64_t threads;       /* 0 for the command's */
    int64_t max_workspace; /* -1 for no limit */
    char algorithm[48];    /* empty for "auto" */
    bool cold_weights, reproducible;
} call;

/* For a table's row. */
typedef struct {
    char operation[48], shape[256];
} call_label;

typedef struct {
    void *plan;
    const char *algorithm;
    heddle_explanation *explanation;
} call_plan;

typedef struct {
    double error; /* as heddle check gives it */
    bool passed;
    double seconds;      /* only if it passed */
    const char *skipped; /* why it was not run at all, or NULL */
} call_measurement;

#define TOO_LARGE_TO_MEASURE                                                                       \
    ((call_measurement){.skipped = "its tensors do not fit in this machine's memory"})

struct call_kind {
    const char *name;          /* as heddle_parse_problem() takes it */
    const void *blank_problem; /* its _INIT value */
    call_label (*label)(const call *c);
    heddle_status (*plan)(const call *c, const heddle_plan_options *options, call_plan *planned);
    void (*free_plan)(void *plan);
    call_measurement (*measure)(const call *c, const void *plan, const check_settings *settings,
                                double seconds);
};

extern const call_kind conv_calls, batch_norm_calls, rows_calls, bitpack_calls;

/* NULL if there is none. */
const call_kind *call_kind_named(const char *name, size_t length);

/* With a blank problem, for the CPU, and without limits. */
call call_of_kind(const call_kind *kind);

/* `tuning` may be NULL. Returns false, with the library's message, if this machine or the call's
 * options leave no plan. Any other failure ends the command. */
bool call_plan_create(const call *c, const heddle_tuning *tuning, call_plan *planned);
void call_plan_free(const call *c, call_plan *planned);

#endif
