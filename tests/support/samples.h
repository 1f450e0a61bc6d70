/* Small problems of all operations behind one interface, for the tests of what they all promise.
 * Any thread may call it, and only the library allocates. */
#ifndef TESTS_SUPPORT_SAMPLES_H
#define TESTS_SUPPORT_SAMPLES_H

#include "plan/plan.h"
#include "support/test.h"

/* As the log spells them, and "sequence". The last is NULL. */
extern const char *const samples[];

/* The first whose text begins so. */
const char *sample_named(const char *start);

/* Has either `plan` or the other two. */
typedef struct {
    hd_plan *plan;
    heddle_sequence *sequence;
    heddle_sequence_plan *sequence_plan;
} sample_plan;

/* Free it even if this fails. */
heddle_status sample_plan_create(const char *sample, const heddle_plan_options *options,
                                 sample_plan *plan);
void sample_plan_free(sample_plan *plan);

/* For the samples' sequence, once more. */
heddle_status sample_plan_sequence(heddle_sequence *sequence, const heddle_plan_options *options,
                                   heddle_sequence_plan **plan);

size_t sample_workspace_bytes(const sample_plan *plan);
heddle_status sample_explain(const sample_plan *plan, heddle_explanation **explanation);

/* Visits the plan, and a few other candidates of each of its algorithms. */
typedef void sample_visitor(void *visitor, const sample_plan *candidate);
void sample_visit_candidates(const sample_plan *plan, sample_visitor *visit, void *visitor);

/* A run's inputs and results. */
typedef struct {
    _Alignas(64) char bytes[1 << 20];
    size_t starts[HD_MAX_TENSORS + 1];
    bool rounds; /* differently from plan to plan */
} sample_tensors;

/* Fills the tensors, always alike, and runs. Weights are packed first if the problem says so. */
heddle_status sample_run(const sample_plan *plan, const heddle_context *context,
                         sample_tensors *tensors);

bool sample_agrees(const sample_tensors *actual, const sample_tensors *expected);

/* This machine with four threads and tiny caches, on which the samples have many tasks. */
heddle_plan_options cramped_options(void);

/* What a sample gives on one thread of this machine. The main thread must ask first. */
const sample_tensors *sample_result(const char *sample);

/* Plans with the options, runs, and compares with sample_result(). */
bool sample_is_right(const char *sample, const heddle_plan_options *options,
                     const heddle_context *context, sample_tensors *tensors);

#endif
