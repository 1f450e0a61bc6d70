/* Timing a piece of work. */
#ifndef CLI_SUPPORT_STOPWATCH_H
#define CLI_SUPPORT_STOPWATCH_H

typedef struct {
    double seconds; /* the median */
    int runs;
} timing;

/* Calls work(argument) for about `seconds`, and three times at least. */
timing stopwatch_time(void (*work)(const void *), const void *argument, double seconds);

/* The same for work that times itself, and returns its seconds. */
timing stopwatch_median(double (*measure)(const void *), const void *argument, double seconds);

/* In seconds, from some fixed moment. */
double stopwatch_now(void);

#endif
