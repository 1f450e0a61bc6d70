#include "cli/support/stopwatch.h"

#include "cli/support/fail.h"

#include <stdlib.h>
#include <time.h>

enum {
    MIN_RUNS = 3,
    MAX_RUNS = 100000,
};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int compare_doubles(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

timing stopwatch_time(void (*work)(const void *), const void *argument, double seconds) {
    double *durations = allocated(calloc(MAX_RUNS, sizeof *durations));
    const double deadline = now() + seconds;
    int runs = 0;
    while (runs < MIN_RUNS || (runs < MAX_RUNS && now() < deadline)) {
        const double start = now();
        work(argument);
        durations[runs++] = now() - start;
    }
    qsort(durations, (size_t)runs, sizeof *durations, compare_doubles);
    const timing result = {durations[runs / 2], runs};
    free(durations);
    return result;
}
