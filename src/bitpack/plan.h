/* A plan for packing or unpacking bits. */
#ifndef HD_BITPACK_PLAN_H
#define HD_BITPACK_PLAN_H

#include "bitpack/task.h"
#include "plan/plan.h"

/* The `variant` of a solver. */
typedef enum {
    HD_PACK_VECTOR, /* compares in x's own type */
    HD_PACK_EXACT,  /* an element at a time, for a threshold of another type */
    HD_UNPACK,
} hd_bitpack_algorithm;

typedef struct {
    heddle_bitpack_problem problem;
    hd_device device;
} hd_bitpack_request;

typedef struct {
    HD_CANDIDATE;
    hd_bitpack_task task; /* without its pointers */
    hd_launch launch;     /* on a GPU */
    int workers;          /* on a CPU, where each task has an equal share of the bits' bytes */
    int64_t tasks;
} hd_bitpack_candidate;

struct heddle_bitpack_plan {
    hd_plan base;
    hd_bitpack_request request; /* its key in the cache */
    hd_bitpack_candidate chosen;
};

extern const hd_operation hd_bitpack_operation;

/* Those of its hd_operation. */
hd_solvers hd_bitpack_solvers(const hd_plan *base);
const char *hd_bitpack_propose(hd_search *search);
void hd_bitpack_explain_problem(const hd_plan *base, heddle_explanation *explanation);
void hd_bitpack_explain_choice(const hd_plan *base, heddle_explanation *explanation);

void hd_bitpack_run_tasks(const heddle_bitpack_plan *plan, const hd_bitpack_task *task,
                          const heddle_context *context);

#endif
