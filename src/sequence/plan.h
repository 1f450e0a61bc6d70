/* A sequence's plan: its values, and the steps that make them. */
#ifndef HD_SEQUENCE_PLAN_H
#define HD_SEQUENCE_PLAN_H

#include "plan/plan.h"
#include "sequence/graph.h"

struct heddle_sequence_plan {
    hd_plan base; /* never in the cache, as it must go before its sequence */
    struct {
        hd_device device; /* without the algorithm, which is a preference for the layers */
    } request;
    hd_candidate chosen;

    heddle_sequence *sequence;
    hd_target target;
    hd_region region;
    hd_graph graph;
    hd_schedule schedule;
    const hd_step **steps;
    const hd_tensor **inputs; /* NULL for a known one */
    hd_output *outputs;
    int64_t step_count, input_count, output_count;
    int64_t arena_bytes; /* at the start of the workspace; the rest is the running step's */
};

extern const hd_operation hd_sequence_operation;

/* Gives each storage in the arena its offset, and the plan its `arena_bytes`. */
heddle_status hd_lay_out_arena(heddle_sequence_plan *plan);

#endif
