#include "cli/support/stopwatch.h"

#include "cli/support/fail.h"
#include "cli/trial/tensor.h"

#include <stdlib.h>
#include <time.h>

enum {
    MIN_RUNS = 3,
    MAX_RUNS = 100000,
};

double stopwatch_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int compare_doubles(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static timing median_of(double (*measure)(const void *), const void *argument, double seconds) {
    double *durations = allocated(calloc(MAX_RUNS, sizeof *durations));
    const double deadline = stopwatch_now() + seconds;
    int runs = 0;
    while (runs < MIN_RUNS || (runs < MAX_RUNS && stopwatch_now() < deadline))
        durations[runs++] = measure(argument);
    qsort(durations, (size_t)runs, sizeof *durations, compare_doubles);
    const timing result = {durations[runs / 2], runs};
    free(durations);
    return result;
}

typedef struct {
    void (*work)(const void *);
    const void *argument;
} call;

static double time_call(const void *argument) {
    const call *c = argument;
    const double start = stopwatch_now();
    c->work(c->argument);
    return stopwatch_now() - start;
}

timing stopwatch_time(void (*work)(const void *), const void *argument, double seconds) {
    return median_of(time_call, &(call){work, argument}, seconds);
}

typedef struct {
    int device;
    heddle_cuda_work *run;
    void *argument;
} device_call;

static double time_device_call(const void *argument) {
    const device_call *w = argument;
    double seconds = stopwatch_now();
    if (w->device != DEVICE_CPU) {
        require(heddle_cuda_time(w->device, w->run, w->argument, &seconds));
        return seconds;
    }
    require(w->run(w->argument));
    return stopwatch_now() - seconds;
}

double stopwatch_time_on(int device, heddle_cuda_work *work, void *argument, double seconds) {
    return median_of(time_device_call, &(device_call){device, work, argument}, seconds).seconds;
}
