/* The terms that the estimates of all convolution solvers are made of. They are finer than those of
 * plan/cost.h, as here hundreds of candidates differ by a few percent. All costs are in clock
 * cycles of one core, and sizes in bytes. */
#ifndef HD_CONV_COST_H
#define HD_CONV_COST_H

#include "conv/factors.h"
#include "conv/geometry.h"
#include "plan/cost.h"

/* hd_miss_rate(), on the curve that was fitted to convolutions. */
double hd_misses(double working_set, int64_t capacity);

static inline double hd_l2_misses(const hd_target *target, double working_set) {
    return hd_misses(working_set, target->l2);
}

/* What a byte costs in a run of so many workers, whose data is `working_set` in all. */
typedef struct {
    double far;       /* from L3 or from memory */
    double hand_over; /* that one worker writes and any of them reads */
} hd_byte_costs;

hd_byte_costs hd_byte_costs_of(const hd_target *target, int workers, double working_set);

/* A run's first reading of its weights, each of which `readers` workers need. The share `missing`
 * of them would leave L2 from one run to the next; cold or freshly packed ones were never there. */
double hd_weight_cycles(const hd_conv *conv, const hd_target *target, hd_byte_costs byte,
                        double weights, double readers, double missing);

/* The share that it costs more to take only `count` of each pixel's `all` channels. Memory is quick
 * only in long runs, so each run counts as `penalty` bytes longer. */
static inline double hd_scattering(double penalty, int64_t count, int64_t all) {
    return count < all ? penalty / (double)(count * (int64_t)sizeof(float)) : 0;
}

/* The largest of `parts` parts of `total`, against their mean. */
static inline double hd_unevenness(int64_t largest, int64_t parts, int64_t total) {
    return (double)hd_min(largest, total) * (double)parts / (double)total;
}

/* Arithmetic, and transfers that are prefetched during it. */
double hd_prefetched_cycles(double arithmetic, double transfers);

/* One parallel-for whose tasks take `cycles` in all, the largest `unevenness` times the mean. */
double hd_loop_cycles(const hd_target *target, double cycles, int64_t tasks, double unevenness,
                      int workers);

#endif
