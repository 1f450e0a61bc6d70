/* The files of timings that bench_regret writes and bench_fit reads. A line that begins with "case"
 * gives a problem and its machine. Each line after it gives a candidate's seconds, the rounds that
 * it was timed in, and its name. */
#ifndef BENCH_REGRET_TIMINGS_H
#define BENCH_REGRET_TIMINGS_H

#include "bench/regret/race.h"

#include <stdio.h>

void write_timings(FILE *file, const field *f, const race_result *result);

typedef struct {
    int index; /* among the candidates, in the order that the solvers offer them */
    int rounds;
    double seconds;
} timing;

typedef struct {
    heddle_conv_plan plan; /* for the machine that it was timed on */
    timing *timings;
    int count;
} timed_case;

typedef struct {
    timed_case *cases;
    int count;
} timed_cases;

/* Adds a file's cases. Candidates that the planner no longer offers are left out. */
void read_timings(const char *path, timed_cases *all);

#endif
