/* The plain terms of a CPU's cost model, and rules for sharing work among threads. All costs are in
 * clock cycles of one core. */
#ifndef HD_PLAN_COST_H
#define HD_PLAN_COST_H

#include "plan/target.h"

enum {
    HD_WRITE = 2 /* what writing a byte beyond L2 costs, in reads: its line is read first */
};

/* A working set starts to miss well before it fills a cache, and is gone only well after. Both
 * figures are in units of the cache's size. */
typedef struct {
    double start, span;
} hd_miss_curve;

/* The share of a working set that has left a cache when it is next read. */
static inline double hd_miss_rate(hd_miss_curve curve, double working_set, int64_t capacity) {
    const double share = (working_set / (double)capacity - curve.start) / curve.span;
    return share < 0 ? 0 : share > 1 ? 1 : share;
}

/* Cycles per byte to read again data from beyond L2, which lies in a working set of so many bytes
 * that all threads share. */
double hd_shared_byte_cycles(const hd_target *target, double working_set);

/* The same for a thread's private working set: nothing as far as it fits L2. */
double hd_private_byte_cycles(const hd_target *target, double working_set);

/* Arithmetic, and transfers that are prefetched during it. */
double hd_overlapped_cycles(double arithmetic, double transfers);

/* How many threads so much work is worth waking. */
int hd_useful_threads(const hd_target *target, double cycles);

/* The same, for a planner that compares costs: the most threads that may pay for so much work.
 * Then, given that number, 1 if a single thread may be as quick; and at last 0. */
int hd_most_workers(const hd_target *target, double cycles);
int hd_fewer_workers(int workers, double cycles);

/* Into how many tasks to cut so much work. More than one per worker lets a quick core relieve a
 * slow one, but short tasks lose more than that by moving their data from core to core. */
int64_t hd_useful_tasks(double cycles, int workers);

/* Into how many parts, `most` at most, to cut each of `tasks` tasks so that all workers get the
 * same number, and more than one: then a quick core can relieve a slow one. */
int64_t hd_balancing_parts(int64_t tasks, int workers, int64_t most);

/* One parallel-for of `tasks` equal tasks that take `cycles` in all. */
double hd_parallel_cycles(double cycles, int64_t tasks, int workers);

/* Whether so many bytes outgrow every cache that is much quicker than memory. Such a result is best
 * written past the caches, and such a source fetched ahead. */
bool hd_outgrows_caches(const hd_target *target, double bytes);

#endif
