/* Solvers. One turns a problem into costed candidates or declines, and runs and explains those that
 * it made. To add one, write its file and give it a row in solvers.c. */
#ifndef HD_CONV_SOLVER_H
#define HD_CONV_SOLVER_H

#include "conv/cpu/blocking.h"
#include "conv/cuda/solver.h"
#include "conv/reductions/blocking.h"
#include "conv/weight_form.h"
#include "epilogue/sink.h"
#include "plan/solver.h"
#include "plan/words.h"

typedef struct {
    HD_CANDIDATE;
    int workers;
    hd_packing packing;
    bool stream; /* the result is worth storing past the caches */

    /* The workspace is: what all workers share, each worker's own part, and the packed weights if
     * the run has to make them. A blocking's offsets are into one of the first two. */
    int64_t shared_bytes, worker_bytes;

    union {
        hd_direct_blocking direct;
        hd_lanewise_blocking lanewise;
        hd_split_blocking split;
        hd_winograd_blocking winograd;
        hd_gradient_blocking gradient;
        hd_reduction_blocking reduction;
        hd_conv_launch gpu; /* whose solver has a hd_gpu_conv_method, and sets nothing above */
    };
} hd_conv_candidate;

typedef struct {
    const hd_conv *conv;
    const hd_target *target;
    const hd_solver *solver;

    hd_search *base;
    const char **refusal; /* why hd_conv_offer() has let no candidate pass so far, or NULL */
    hd_form_set forms;    /* unless it is empty, the weights must have one of these */
    const hd_conv_candidate *standard; /* see reproducible.h; NULL in other searches */
} hd_conv_search;

/* One run. A reduction may give a channels-last candidate another `conv` than it was made for: with
 * the same batch, kernel and destination, but with another size of the source and other padding.
 * In a 16-bit layer, the source, dy, and the sink's data and addend have that type. */
typedef struct {
    const hd_conv *conv;
    const hd_conv_candidate *plan;
    const hd_target *target;
    heddle_isa isa;
    const heddle_context *context;
    char *workspace;

    const float *source;
    const float *weights; /* packed */
    hd_sink sink;

    /* Backward weights. One of the results may be NULL, and the source with dweight. */
    const float *dy;
    float *dweight, *dbias;
    bool accumulate;
} hd_conv_job;

typedef struct {
    /* Offers candidates and returns NULL, or returns why there are none. */
    const char *(*propose)(const hd_conv_search *search);
    void (*run)(const hd_conv_job *job);
    void (*explain)(const hd_conv *conv, const hd_target *target, const hd_conv_candidate *plan,
                    heddle_explanation *explanation);
    /* As hd_operation's, but for the number of workers. */
    void (*list_settings)(const hd_conv_candidate *plan, hd_words *settings);
    bool takes_16_bits; /* the others are asked only about float32 */
} hd_conv_method;

static inline const hd_conv_method *hd_conv_method_of(const hd_solver *solver) {
    return solver->method;
}

/* The first word of its name. */
typedef enum {
    HD_DIRECT_FAMILY,
    HD_SPLIT_FAMILY,
    HD_WINOGRAD_FAMILY,
} hd_family;

static inline hd_family hd_family_of(const hd_solver *solver) {
    return solver->exact          ? HD_DIRECT_FAMILY
           : *solver->name == 's' ? HD_SPLIT_FAMILY
                                  : HD_WINOGRAD_FAMILY;
}

/* None for a number that is no pass. */
hd_solvers hd_conv_solvers(heddle_conv_pass pass);
hd_solvers hd_gpu_conv_solvers(void);

/* For propose(): adds what every candidate pays for its weights, and offers it if the plan
 * allows their form. */
void hd_conv_offer(const hd_conv_search *search, hd_conv_candidate *candidate);

/* Why the plan does not allow a form, or NULL. */
const char *hd_conv_form_declines(const hd_conv_search *search, hd_form form);

/* Says that a candidate could have this form, for so many cycles in all, without offering it. */
void hd_conv_note_form(const hd_conv_search *search, hd_form form, double cycles);

static inline void *hd_shared_scratch(const hd_conv_job *job, int64_t offset) {
    return job->workspace + offset;
}

static inline void *hd_worker_scratch(const hd_conv_job *job, int worker, int64_t offset) {
    return job->workspace + job->plan->shared_bytes + worker * job->plan->worker_bytes + offset;
}

#endif
