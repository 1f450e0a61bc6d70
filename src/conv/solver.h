/* Solvers. One turns a problem into costed candidates or declines, and runs and explains those that
 * it made. To add one, write its file and give it a row in solvers.c. */
#ifndef HD_CONV_SOLVER_H
#define HD_CONV_SOLVER_H

#include "conv/blocking.h"
#include "conv/geometry.h"
#include "conv/pack.h"
#include "conv/sink.h"
#include "plan/explain.h"
#include "tune/words.h"

typedef struct hd_conv_solver hd_conv_solver;

typedef struct {
    const hd_conv_solver *solver;
    double cycles;
    int workers;
    hd_packing packing;
    bool stream; /* the result is worth storing past the caches */

    /* The workspace is: what all workers share, each worker's own part, and the packed weights if
     * the run has to make them. A blocking's offsets are into one of the first two. */
    int64_t shared_bytes, worker_bytes;
    int64_t workspace_bytes;

    union {
        hd_direct_blocking direct;
        hd_lanewise_blocking lanewise;
        hd_winograd_blocking winograd;
        hd_gradient_blocking gradient;
    };
} hd_conv_candidate;

typedef struct hd_conv_search {
    const hd_conv *conv;
    const hd_target *target;
    const hd_conv_solver *solver;
    void (*visit)(void *visitor, const hd_conv_candidate *candidate);
    void *visitor;
} hd_conv_search;

/* One run. */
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
} hd_conv_method;

struct hd_conv_solver {
    const char *name;
    const hd_conv_method *method;
    int variant; /* the method's own: a form, or a tile size */
};

enum {
    HD_CONV_MAX_SOLVERS = 16
};

/* A pass's solvers, by index; NULL past the last. */
const hd_conv_solver *hd_conv_solver_at(heddle_conv_pass pass, size_t index);

/* For propose(): adds what every candidate pays for its weights, and hands it to the visitor. */
void hd_conv_offer(const hd_conv_search *search, hd_conv_candidate *candidate);

static inline void *hd_shared_scratch(const hd_conv_job *job, int64_t offset) {
    return job->workspace + offset;
}

static inline void *hd_worker_scratch(const hd_conv_job *job, int worker, int64_t offset) {
    return job->workspace + job->plan->shared_bytes + worker * job->plan->worker_bytes + offset;
}

#endif
