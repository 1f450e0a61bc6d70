/* Timing a piece of work. */
#ifndef CLI_SUPPORT_STOPWATCH_H
#define CLI_SUPPORT_STOPWATCH_H

typedef struct {
    double seconds; /* the median */
    int runs;
} timing;

/* Calls work(argument) for about `seconds`, and three times at least. */
timing stopwatch_time(void (*work)(const void *), const void *argument, double seconds);

#endif
