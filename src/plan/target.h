/* What a plan is made for: the caller's options, checked, with every default filled in. */
#ifndef HD_PLAN_TARGET_H
#define HD_PLAN_TARGET_H

#include "heddle/balance.h"
#include "heddle/plan.h"
#include "heddle/run.h"
#include "simd/shape.h"

typedef struct {
    heddle_cpu cpu;
    hd_simd_shape simd;
    int threads;
    int64_t l1, l2, l3; /* each thread's share, in bytes */
    int64_t shared_l3;  /* what data that all threads read can fill */
    size_t max_workspace_bytes, max_packed_bytes;
    bool reproducible, cold_weights;
    heddle_arithmetic arithmetic;
    char algorithm[48]; /* empty for "auto" */
} hd_target;

/* The options have been through hd_import_struct(). Equal ones give equal bytes, padding included,
 * so a target can be part of a cache key. */
heddle_status hd_target_from_options(const heddle_plan_options *options, hd_target *target);

/* Leaves the target only those of its CPU's features that its plans may use: none unless they
 * multiply matrices, and no AMX if the system refuses it. */
void hd_settle_features(hd_target *target, bool multiplies_matrices);

/* Takes in a caller's context for a run on the target, which must outlive it. Fails if this process
 * cannot run the target's instruction set. */
heddle_status hd_context_for_target(const hd_target *target, const heddle_context *theirs,
                                    heddle_context *context);

/* The algorithm and the caps on memory, in a zeroed target. */
void hd_target_set_limits(hd_target *target, const heddle_plan_options *options);
void hd_target_set_threads(hd_target *target, int threads);

/* The target's cap on packed weights; HD_HUGE if it has none. */
int64_t hd_packed_cap(const hd_target *target);

/* Fails, and names the `least` cap that would do. */
heddle_status hd_refuse_packed_cap(const hd_target *target, int64_t least);

/* Whether the target's algorithm is "auto", or `name`, or the first words of it. */
bool hd_target_allows(const hd_target *target, const char *name);

#endif
