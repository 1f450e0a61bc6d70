#include "plan/cost.h"

#include "base/arithmetic.h"

/* What one core draws from memory, and all cores together, in bytes per cycle. */
static const double memory_bandwidth = 5, total_memory_bandwidth = 80;

/* Starting and joining a team of spinning threads: a fixed part, and a part per thread. */
static const double team_cycles = 3000, member_cycles = 550;

static const hd_miss_curve misses = {.start = 0.25, .span = 1.5};

static double beyond_l2(const hd_target *target, double working_set, int64_t l3_capacity) {
    const double crowding = 3; /* other layers and other programs keep their data in L3 too */
    const double missing = hd_miss_rate(misses, crowding * working_set, l3_capacity);
    const double share = total_memory_bandwidth / target->threads;
    const double memory = share < memory_bandwidth ? share : memory_bandwidth;
    const double l3 = target->cpu.l3.bytes_per_cycle;
    return (1 - missing) / (l3 > memory ? l3 : memory) + missing / memory;
}

double hd_shared_byte_cycles(const hd_target *target, double working_set) {
    return beyond_l2(target, working_set, target->shared_l3);
}

double hd_private_byte_cycles(const hd_target *target, double working_set) {
    return hd_miss_rate(misses, working_set, target->l2) *
           beyond_l2(target, working_set, target->l3);
}

double hd_overlapped_cycles(double arithmetic, double transfers) {
    const double exposed = 0.3; /* of the shorter one */
    return arithmetic > transfers ? arithmetic + exposed * transfers
                                  : transfers + exposed * arithmetic;
}

int hd_useful_threads(const hd_target *target, double cycles) {
    const double worth = cycles / (2 * team_cycles);
    return worth >= target->threads ? target->threads : worth < 1 ? 1 : (int)worth;
}

int hd_most_workers(const hd_target *target, double cycles) {
    return hd_useful_threads(target, 3 * cycles);
}

int hd_fewer_workers(int workers, double cycles) {
    return workers > 1 && cycles < 16 * team_cycles;
}

int64_t hd_useful_tasks(double cycles, int workers) {
    const double shortest = 150e3, most_per_worker = 12;
    const double per_worker = cycles / workers / shortest;
    if (workers == 1 || per_worker < 1)
        return workers;
    return workers * (int64_t)(per_worker < most_per_worker ? per_worker : most_per_worker);
}

int64_t hd_balancing_parts(int64_t tasks, int workers, int64_t most) {
    if (workers == 1 || tasks >= 4 * (int64_t)workers)
        return 1;
    int64_t parts = hd_divide_up(2 * (int64_t)workers, tasks);
    while (parts * tasks % workers && parts * tasks < 4 * (int64_t)workers)
        parts++;
    return hd_clamp(parts, 1, hd_max(most, 1));
}

double hd_parallel_cycles(double cycles, int64_t tasks, int workers) {
    if (workers == 1 || tasks <= 1)
        return cycles;
    /* Cores differ in speed from moment to moment, and only small tasks let the quick ones help. */
    const double straggling = 0.07;
    const double rounds = (double)hd_divide_up(tasks, workers) + straggling;
    return cycles / (double)tasks * rounds + team_cycles + member_cycles * workers;
}

bool hd_outgrows_caches(const hd_target *target, double bytes) {
    const bool l3_pays = target->cpu.l3.bytes_per_cycle > 2 * memory_bandwidth;
    const int64_t kept = l3_pays ? hd_max(target->l2, target->l3 / 3) : target->l2;
    return bytes > (double)kept * target->threads;
}
