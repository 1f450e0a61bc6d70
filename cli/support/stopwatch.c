#include "cli/support/stopwatch.h"

#include "check/trial/tensor.h"
#include "common/fail.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MIN_RUNS = 3,
    MAX_RUNS = 100000,
    VECTOR_BYTES = 16,
    LEAST_THREADED_BYTES = 1 << 16,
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

static double time_once(int device, heddle_cuda_work *work, void *argument) {
    double seconds = stopwatch_now();
    if (device != DEVICE_CPU) {
        require(heddle_cuda_time(device, work, argument, &seconds));
        return seconds;
    }
    require(work(argument));
    return stopwatch_now() - seconds;
}

timing stopwatch_time(int device, heddle_cuda_work *work, void *argument, double seconds) {
    double *durations = allocated(calloc(MAX_RUNS, sizeof *durations));
    const double deadline = stopwatch_now() + seconds;
    int runs = 0;
    while (runs < MIN_RUNS || (runs < MAX_RUNS && stopwatch_now() < deadline))
        durations[runs++] = time_once(device, work, argument);
    qsort(durations, (size_t)runs, sizeof *durations, compare_doubles);
    const timing result = {durations[runs / 2], runs};
    free(durations);
    return result;
}

/* From the first half of a tensor of bytes to the second. */
static heddle_status copy_half(void *argument) {
    const tensor *t = argument;
    const int64_t half = t->count / 2;
    if (t->device != DEVICE_CPU)
        return heddle_cuda_copy_kernel(t->data + half, t->data, (size_t)half, NULL);
    const int parts = half < LEAST_THREADED_BYTES ? 1 : heddle_get_num_threads();
#pragma omp parallel for num_threads(parts)
    for (int i = 0; i < parts; i++) {
        const heddle_range part = heddle_split_evenly(half, parts, i);
        memcpy(t->data + half + part.first, t->data + part.first, (size_t)part.count);
    }
    return HEDDLE_OK;
}

timing stopwatch_time_copy(int device, int64_t bytes, double seconds) {
    const int64_t pair = 2 * (int64_t)VECTOR_BYTES;
    tensor both = tensor_create(device, HEDDLE_UINT8, (bytes + pair - 1) / pair * pair, 0, false);
    tensor_upload(&both);
    const timing time = stopwatch_time(device, copy_half, &both, seconds);
    tensor_free(&both);
    return time;
}
