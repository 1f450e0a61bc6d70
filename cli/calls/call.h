/* A call of any operation: its problem, and how it is to be planned. Flags, descriptors, logs and
 * files all become calls, and the commands know no more of an operation than operation.h tells. */
#ifndef CLI_CALLS_CALL_H
#define CLI_CALLS_CALL_H

#include "check/trial/tensor.h"
#include "common/fail.h"

typedef struct operation operation;

extern const operation conv_operation, batch_norm_operation, group_norm_operation, rows_operation,
    bitpack_operation;

typedef struct {
    const operation *operation;
    union {
        heddle_conv_problem conv;
        heddle_batch_norm_problem norm;
        heddle_group_norm_problem groups;
        heddle_rows_problem rows;
        heddle_bitpack_problem bits;
    } problem;
    bool adds; /* a norm has a residual or an addend */

    int device;
    int64_t threads;                   /* 0 for the command's */
    int64_t max_workspace, max_packed; /* -1 for no limit; only a log gives the second */
    char algorithm[48];                /* empty for "auto" */
    bool cold_weights, reproducible;
    int arithmetic; /* a heddle_arithmetic */
} call;

/* With a blank problem, for the CPU, and without limits. */
call blank_call(const operation *o);

/* By its name in a log; NULL if there is none. */
const operation *operation_named(const char *name, size_t length);

/* Gives a blank call for a word such as "layer-norm". Returns false if that names no operation. */
bool call_named(const char *word, call *c);

/* All such words, written "conv|batch-norm|...". */
const char *operation_words(void);

/* Whether its speed is given in FLOP/s beside the CPU's peak, and not in bytes beside a copy. */
bool call_counts_flops(const call *c);

/* Indices into its operation's `words` and `passes`. */
int call_word(const call *c);
int call_pass(const call *c);

/* Such as "conv", "forward" and "1x64x56x56 -> 64 k3 p1 nhwc". The pass may be empty. */
typedef struct {
    char operation[48], pass[48], shape[256];
} call_label;

call_label call_label_of(const call *c);

/* The same without the shape. */
call_label call_kind_of(const call *c);

/* Such as "conv forward". */
typedef struct {
    char text[96];
} call_title;

call_title call_title_of(const call_label *label);

typedef struct {
    void *plan;
    const char *algorithm;
    size_t workspace_bytes;
    heddle_explanation *explanation;
} call_plan;

/* `tuning` may be NULL. Returns HEDDLE_UNSUPPORTED, with the library's message, if the machine or
 * the call's options leave no plan. */
heddle_status call_plan_create(const call *c, const heddle_tuning *tuning, call_plan *planned);
void call_plan_free(const call *c, call_plan *planned);

#endif
