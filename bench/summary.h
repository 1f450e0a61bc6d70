/* The convolution benchmark's result: a Markdown table with a row for each set of layers and a
 * column for each peer, as in docs/performance.md. */
#ifndef BENCH_SUMMARY_H
#define BENCH_SUMMARY_H

#include "bench/contest.h"

/* Of a peer's time over Heddle's. */
typedef struct {
    double log_sum, least, most;
    int count;
} ratios;

typedef struct {
    const char *name;
    int64_t batches[2]; /* 0 for none */
    ratios against[PEERS];
} set_summary;

void add_ratio(ratios *r, double ratio);

/* The second batch is 0 if there was only one. */
void print_summary(const contest_rules *rules, heddle_conv_pass pass, const set_summary *sets,
                   int count);

#endif
