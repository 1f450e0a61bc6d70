/* All contenders run once. The slow ones then drop out, round by round, and the quickest few go to
 * a final. The least of many noisy times is too low, so the final's winner then meets the planner's
 * choice in a duel, and only those fresh times count as regret. */
#include "bench/regret/race.h"

#include "check/reference/compare.h"
#include "check/reference/conv.h"

#include <immintrin.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEATS = 4,
    FINALISTS = 3,
    ROUNDS = HEATS + 3,
    SHORT_DUEL = 7,
    LONG_DUEL = 25,
    PAGE_BYTES = 4096,
};

/* Who goes on to the next heat: those within so many times the best, and at most so many. */
static const struct {
    double slowness;
    int count;
} cuts[HEATS - 1] = {{1.9, 32}, {1.45, 16}, {1.25, 8}};

typedef struct {
    const field *field;
    heddle_conv_args args;
    heddle_context context;
    heddle_conv_packed **packed; /* by contender; those that can share theirs */
    bool warms_up;
    double quickest; /* run so far */
    double (*times)[ROUNDS];
    race_result result;
} race;

/* A short period of values is as good as any for timing. */
static float *random_tensor(int64_t count) {
    const int64_t period = hd_min(count, 65521);
    float *values = new_tensor(count);
    reference_fill(values, period, &(uint64_t){1});
#pragma omp parallel for
    for (int64_t at = period; at < count; at += period)
        memcpy(values + at, values, (size_t)hd_min(period, count - at) * sizeof(float));
    return values;
}

static const heddle_conv_plan *plan_of(const race *r, int index) {
    return &r->field->contenders[index].plan;
}

static void pack_weights(race *r) {
    for (int i = 0; plan_of(r, 0)->conv.packed_weights && i < r->field->count; i++) {
        for (int other = 0; other < i && !r->packed[i]; other++)
            if (heddle_conv_packed_fits(r->packed[other], plan_of(r, i)))
                r->packed[i] = r->packed[other];
        if (!r->packed[i])
            require(heddle_conv_pack(plan_of(r, i), r->args.weight, NULL, &r->packed[i]));
    }
}

static race set_up(const field *f) {
    const size_t count = (size_t)f->count;
    race r = {f,
              HEDDLE_CONV_ARGS_INIT,
              HEDDLE_CONTEXT_INIT,
              .packed = allocate(count * sizeof(void *)),
              .quickest = INFINITY,
              .times = allocate(count * sizeof *r.times),
              .result = {allocate(count * sizeof(double)), allocate(count * sizeof(int)), 0, 0}};
    const heddle_conv_plan *plan = plan_of(&r, 0);
    const reference_conv_sizes sizes = reference_conv_measure(&plan->request.problem);
    r.args.x = r.args.dx = random_tensor(sizes.x);
    r.args.dy = r.args.y = random_tensor(sizes.y);
    r.args.weight = r.args.dweight = random_tensor(sizes.weights);
    r.args.bias = plan->conv.pass == HEDDLE_CONV_FORWARD ? random_tensor(sizes.bias) : NULL;
    for (int i = 0; i < f->count; i++)
        if (heddle_conv_plan_workspace_bytes(plan_of(&r, i)) > r.context.workspace_bytes)
            r.context.workspace_bytes = heddle_conv_plan_workspace_bytes(plan_of(&r, i));
    require(hd_allocate("the workspace", r.context.workspace_bytes, &r.context.workspace));
#pragma omp parallel for
    for (size_t at = 0; at < r.context.workspace_bytes; at += PAGE_BYTES)
        ((char *)r.context.workspace)[at] = 0;
    /* Where L2 can hold much of a layer, it matters which core had each part of it last. */
    r.warms_up = (sizes.x + sizes.y + sizes.weights) * (int64_t)sizeof(float) <
                 plan->target.l2 * plan->target.threads;
    pack_weights(&r);
    return r;
}

static void tear_down(race *r) {
    for (int i = 0; i < r->field->count; i++) {
        for (int other = i + 1; other < r->field->count; other++)
            r->packed[other] = r->packed[other] == r->packed[i] ? NULL : r->packed[other];
        heddle_conv_packed_free(r->packed[i]);
    }
    free(r->args.dx);
    free(r->args.y);
    free(r->args.dweight);
    free((void *)r->args.bias);
    free(r->context.workspace);
    free((void *)r->packed);
    free(r->times);
}

__attribute__((target("clflushopt"))) static void flush_weights(const heddle_conv_plan *plan,
                                                                heddle_conv_packed *packed) {
    const int64_t floats =
        hd_form_bytes(&plan->conv, plan->target.simd, hd_form_of(plan->chosen.packing)) /
        (int64_t)sizeof(float);
#pragma omp parallel
    {
#pragma omp for nowait
        for (int64_t at = 0; at < floats; at += HD_LINE_FLOATS)
            _mm_clflushopt((float *)packed + at);
        _mm_mfence();
    }
}

static double time_once(race *r, int index) {
    const heddle_conv_plan *plan = plan_of(r, index);
    r->args.packed = r->packed[index];
    if (plan->target.cold_weights)
        flush_weights(plan, r->packed[index]);
    const double start = omp_get_wtime();
    require(heddle_conv_run(plan, &r->args, &r->context));
    return omp_get_wtime() - start;
}

/* A short run is repeated, as one interrupt would spoil it. A hopeless one is not. */
static double time_turn(race *r, int index) {
    double times[3] = {time_once(r, index)};
    r->quickest = fmin(r->quickest, times[0]);
    if (!r->warms_up || times[0] > 2.5 * r->quickest + 100e-6)
        return times[0];
    const int count = times[0] < 80e-6 ? 3 : 1;
    for (int i = 0; i < count; i++)
        times[i] = time_once(r, index);
    return median(times, count);
}

/* The contenders in `entrants` take their turns in a new order. Their times are scaled to the pace
 * that the machine had in the earlier rounds. */
static void run_round(race *r, int round, int *entrants, int count, uint64_t *state) {
    for (int i = count - 1; i > 0; i--) {
        const int other = (int)reference_below(state, i + 1), index = entrants[i];
        entrants[i] = entrants[other];
        entrants[other] = index;
    }
    double *paces = allocate((size_t)count * sizeof *paces);
    for (int i = 0; i < count; i++) {
        const double seconds = r->times[entrants[i]][round] = time_turn(r, entrants[i]);
        paces[i] = round ? seconds / r->result.seconds[entrants[i]] : 1;
    }
    const double pace = median(paces, count);
    for (int i = 0; i < count; i++) {
        double *times = r->times[entrants[i]];
        times[round] /= pace;
        const double middle = median(times, round + 1);
        r->result.seconds[entrants[i]] = round == 1 ? times[0] : middle;
        r->result.rounds[entrants[i]]++;
    }
    free(paces);
}

static int by_seconds(const void *a, const void *b, void *seconds) {
    const double first = ((double *)seconds)[*(const int *)a];
    const double second = ((double *)seconds)[*(const int *)b];
    return (first > second) - (first < second);
}

/* Leaves the quickest first. The planner's choice always stays, and so at first do those that it
 * expects to be nearly as quick. */
static int thin_out(const race *r, int round, int *entrants, int count) {
    double *seconds = r->result.seconds;
    qsort_r(entrants, (size_t)count, sizeof *entrants, by_seconds, seconds);
    const double limit = round < HEATS - 1 ? cuts[round].slowness * seconds[entrants[0]] : 0;
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (i < FINALISTS || entrants[i] == 0 ||
            (round == 0 &&
             plan_of(r, entrants[i])->chosen.cycles < 1.03 * plan_of(r, 0)->chosen.cycles &&
             seconds[entrants[i]] > limit) ||
            (seconds[entrants[i]] <= limit && i < cuts[round].count))
            entrants[kept++] = entrants[i];
    return kept;
}

/* One that looks bad goes on for longer, since the worst of hundreds is wanted too. */
static double duel(race *r, int rival) {
    double ratios[LONG_DUEL];
    int rounds = 0;
    while (rounds < SHORT_DUEL || (rounds < LONG_DUEL && median(ratios, rounds) > 1.12)) {
        const double first = time_turn(r, rounds % 2 ? rival : 0);
        const double second = time_turn(r, rounds % 2 ? 0 : rival);
        ratios[rounds] = rounds % 2 ? second / first : first / second;
        rounds++;
    }
    return fmax(median(ratios, rounds) - 1, 0);
}

race_result run_race(const field *f) {
    race r = set_up(f);
    int *entrants = allocate((size_t)f->count * sizeof *entrants), count = f->count;
    for (int i = 0; i < count; i++)
        entrants[i] = i;
    uint64_t state = 1;
    time_once(&r, 0);
    for (int round = 0; round < ROUNDS; round++) {
        run_round(&r, round, entrants, count, &state);
        count = thin_out(&r, round, entrants, count);
    }
    r.result.best = entrants[entrants[0] == 0 && count > 1];
    r.result.regret = r.result.best ? duel(&r, r.result.best) : 0;
    free(entrants);
    tear_down(&r);
    return r.result;
}
