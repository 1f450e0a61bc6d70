/* Timing a piece of work. */
#ifndef CLI_SUPPORT_STOPWATCH_H
#define CLI_SUPPORT_STOPWATCH_H

#include "heddle/cuda.h"

typedef struct {
    double seconds; /* the median */
    int runs;
} timing;

/* Calls work(argument) for about `seconds`, and three times at least. */
timing stopwatch_time(void (*work)(const void *), const void *argument, double seconds);

/* The same median on a device of trial/tensor.h. On a GPU each run starts with a cold L2. */
double stopwatch_time_on(int device, heddle_cuda_work *work, void *argument, double seconds);

/* In seconds, from some fixed moment. */
double stopwatch_now(void);

#endif
