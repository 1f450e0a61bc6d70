/* A plan for packing or unpacking bits. */
#ifndef HD_BITPACK_PLAN_H
#define HD_BITPACK_PLAN_H

#include "bitpack/task.h"
#include "tune/operation.h"

typedef enum {
    HD_PACK_VECTOR, /* compares in x's own type */
    HD_PACK_EXACT,  /* an element at a time, for a threshold of another type */
    HD_UNPACK,
    HD_BITPACK_ALGORITHMS,
} hd_bitpack_algorithm;

typedef struct {
    heddle_bitpack_problem problem;
    hd_device device;
} hd_bitpack_request;

struct heddle_bitpack_plan {
    hd_plan base;
    hd_bitpack_request request; /* its key in the cache */
    hd_bitpack_algorithm algorithm;
    heddle_rival rivals[HD_BITPACK_ALGORITHMS];
    hd_bitpack_task task; /* without its pointers */
    hd_launch launch;     /* on a GPU */
    int workers;          /* on a CPU, where each task has an equal share of the bits' bytes */
    int64_t tasks;
};

extern const hd_operation hd_bitpack_operation;

heddle_status hd_bitpack_make_plan(hd_plan *base);

void hd_bitpack_run_tasks(const heddle_bitpack_plan *plan, const hd_bitpack_task *task,
                          const heddle_context *context);

#endif
