/* Timing all candidates of a case on a machine whose speed keeps changing. */
#ifndef BENCH_REGRET_RACE_H
#define BENCH_REGRET_RACE_H

#include "bench/regret/case.h"

typedef struct {
    double *seconds; /* of each contender; rough for the slow ones. To free() */
    int *rounds;     /* that each was timed in. To free() */
    int best;        /* the contender to beat, other than the planner's own if there is any */
    double regret;   /* the share by which the planner's choice is slower than that; at least 0 */
} race_result;

race_result run_race(const field *f);

#endif
