#include "conv/cost.h"

#define FITTED(name, value) .name = (value),

hd_factor_table hd_factors = {HD_FACTORS(FITTED)};

enum {
    CROWD = 32 /* more workers than this are taken to hinder each other no further */
};

double hd_misses(double working_set, int64_t capacity) {
    return hd_miss_rate((hd_miss_curve){hd_factors.miss_start, hd_factors.miss_span}, working_set,
                        capacity);
}

hd_byte_costs hd_byte_costs_of(const hd_target *target, int workers, double working_set) {
    const hd_factor_table *f = &hd_factors;
    const double slowest = 4, rate = target->cpu.l3.bytes_per_cycle,
                 others = (double)hd_min(workers, CROWD) - 1;
    const double l3 = f->l3_latency + f->l3_slowness / (rate > slowest ? rate : slowest);
    const int64_t all_l3 = hd_max(target->shared_l3, target->l3 * workers);
    return (hd_byte_costs){
        .far = l3 + hd_misses(f->l3_crowding * working_set, all_l3) * f->memory,
        .hand_over = l3 * others / (others + 1) * f->hand_over * (1 + f->hand_over_crowd * others),
    };
}

double hd_weight_cycles(const hd_conv *conv, const hd_target *target, hd_byte_costs byte,
                        double weights, double readers, double missing) {
    const double copies = weights * (1 + hd_factors.shared_weights * (readers - 1));
    if (!conv->packed_weights)
        return copies * missing * byte.far +
               weights * (hd_factors.fresh_weights + hd_factors.fresh_readers * (readers - 1)) *
                   byte.hand_over;
    if (target->cold_weights)
        return copies * byte.far + weights * hd_factors.cold_weights;
    /* Few programs run one layer alone, so most of what L2 could keep counts as gone too. */
    return copies * (3 + missing) / 4 * byte.far;
}

double hd_prefetched_cycles(double arithmetic, double transfers) {
    return arithmetic > transfers ? arithmetic + hd_factors.exposed * transfers
                                  : transfers + hd_factors.exposed * arithmetic;
}

/* A team has all the target's threads, however few of them have work. Cores differ in speed from
 * moment to moment, and only small tasks let the quick ones help the others. */
double hd_loop_cycles(const hd_target *target, double cycles, int64_t tasks, double unevenness,
                      int workers) {
    const hd_factor_table *f = &hd_factors;
    const double task = cycles / (double)tasks + f->task;
    if (workers == 1 || tasks == 1)
        return task * (double)tasks;
    const double rounds = (double)hd_divide_up(tasks, workers);
    const double longer = (unevenness - 1) * (rounds > 1 ? f->uneven_tasks : 1);
    const double straggling = f->straggling + f->straggling_crowd * (double)hd_min(workers, CROWD);
    return task * (rounds + longer + straggling + (rounds > 1 ? f->moving_tasks : 0)) + f->team +
           f->member * target->threads;
}
