/* Timing a piece of work. */
#ifndef CLI_SUPPORT_STOPWATCH_H
#define CLI_SUPPORT_STOPWATCH_H

#include "heddle/cuda.h"

typedef struct {
    double seconds; /* the median */
    int runs;
} timing;

/* Calls work(argument) for about `seconds`, and three times at least, on a device of
 * check/trial/tensor.h. On a GPU each run starts with a cold L2. */
timing stopwatch_time(int device, heddle_cuda_work *work, void *argument, double seconds);

/* The same for a copy that reads and writes so many bytes in all. */
timing stopwatch_time_copy(int device, int64_t bytes, double seconds);

/* In seconds, from some fixed moment. */
double stopwatch_now(void);

#endif
