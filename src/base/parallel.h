/* The parallel-for that all operations run on. */
#ifndef HD_BASE_PARALLEL_H
#define HD_BASE_PARALLEL_H

#include "heddle/run.h"

/* No two tasks with the same `worker` run at once, so it can select private scratch memory. A
 * task's result must not depend on it. */
typedef void hd_task(const void *argument, int64_t index, int worker);

/* Runs tasks 0 to count - 1 on up to `workers` threads of the context's pool. Each worker starts on
 * a consecutive range of its own, so that it meets the same data in every run, and then helps the
 * others with theirs. Tasks run in the calling thread's floating-point mode. */
void hd_parallel_for(const heddle_context *context, int workers, int64_t count, hd_task *task,
                     const void *argument);

enum {
    HD_MOST_PARALLEL_STEPS = 3
};

typedef struct {
    int workers;
    int64_t count;
    hd_task *task;
} hd_parallel_step;

/* A parallel-for for each step, one after the other. The default pool starts its team only once. */
void hd_parallel_steps(const heddle_context *context, const hd_parallel_step *steps, int count,
                       const void *argument);

/* If the context has no pool, gives it OpenMP with teams of `*threads`: a plan's own limit. Without
 * this call, a team has as many members as there are workers. */
void hd_default_pool(heddle_context *context, const int *threads);

#endif
