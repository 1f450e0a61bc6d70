/* Fits the factors of src/conv/factors.h to timings from bench_regret, and prints them.
 *
 * Only ratios within a case decide a choice. So a candidate's residual is the logarithm of its time
 * over its cost, less the mean of that over its case. Those that are quick, or that the model takes
 * for quick, weigh most; a surprising time that few rounds vouch for weighs little.
 * Each case also has its regret as a residual. Levenberg-Marquardt steps then move the logarithms
 * of the factors, each held loosely to the value that it starts from. */
#include "bench/regret/timings.h"
#include "conv/factors.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NAME(name, value) #name,
#define ADDRESS(name, value) &hd_factors.name,

static const char *const names[] = {HD_FACTORS(NAME)};
static double *const factors[] = {HD_FACTORS(ADDRESS)};

enum {
    FACTORS = HD_COUNT(factors),
    STEPS = 10,
    MOST_CANDIDATES = 4096,
};

static const double clock_rate = 3e9; /* only so that costs stay near to real cycles */
static const double scale_weight = 0.03, regret_weight = 8, prior_weight = 0.08;

typedef struct {
    timed_cases all;
    int rows;                    /* one per timing, and two per case: its scale and its regret */
    double *log_costs, *weights; /* by row */
    double start[FACTORS];
} fit;

typedef struct {
    double cycles[MOST_CANDIDATES];
    int count;
} costs;

static void note_cost(void *visitor, const hd_candidate *candidate) {
    costs *c = visitor;
    if (c->count == MOST_CANDIDATES)
        errx(EXIT_FAILURE, "a case has too many candidates");
    c->cycles[c->count++] = candidate->cycles;
}

static void estimate(const timed_case *c, double *log_costs) {
    static costs offered;
    offered.count = 0;
    heddle_conv_plan plan = c->plan;
    const hd_device device = hd_planned_device(&plan.base);
    const hd_solvers solvers = hd_conv_solvers(plan.conv.pass);
    for (size_t i = 0; i < solvers.count; i++)
        hd_conv_propose(&(hd_search){&plan.base, &device, &solvers.first[i], .thorough = true,
                                     .visit = note_cost, .visitor = &offered});
    for (int i = 0; i < c->count; i++)
        log_costs[i] = log(offered.cycles[c->timings[i].index]);
}

/* The mean regret of a planner that takes costs within a few percent for equal. */
static double soft_regret(const timed_case *c, const double *log_costs) {
    const double sharpness = 40;
    double least = INFINITY, best = INFINITY, sum = 0, total = 1e-9;
    for (int i = 0; i < c->count; i++) {
        least = fmin(least, log_costs[i]);
        best = fmin(best, c->timings[i].seconds);
    }
    for (int i = 0; i < c->count; i++) {
        const double share = exp(sharpness * (least - log_costs[i]));
        const double credible = 0.15 * c->timings[i].rounds;
        sum += share * fmin(log(c->timings[i].seconds / best), credible + 0.1);
        total += share;
    }
    return sum / total;
}

/* Returns their sum of squares, with the factors' distance from where they began. */
static double find_residuals(fit *f, double *residuals) {
    double loss = 0;
    int row = 0;
    for (const timed_case *c = f->all.cases; c < f->all.cases + f->all.count;
         row += c++->count + 2) {
        const double *weights = f->weights + row;
        double *own = residuals + row, mean = 0;
        estimate(c, f->log_costs + row);
        for (int i = 0; i < c->count; i++) {
            own[i] = log(c->timings[i].seconds * clock_rate) - f->log_costs[row + i];
            mean += weights[i] * own[i];
        }
        for (int i = 0; i < c->count; i++)
            own[i] = sqrt(weights[i]) * (own[i] - mean);
        own[c->count] = sqrt(scale_weight) * mean;
        own[c->count + 1] = sqrt(regret_weight) * soft_regret(c, f->log_costs + row);
    }
    for (int i = 0; i < f->rows; i++)
        loss += residuals[i] * residuals[i];
    for (int k = 0; k < FACTORS; k++)
        loss += prior_weight * pow(log(*factors[k] / f->start[k]), 2);
    return loss;
}

/* A case's weights add up to 1. Also prints the regret by the saved times, whose noise adds to it.
 */
static void weigh(fit *f) {
    double sum = 0, worst = 0;
    int row = 0;
    for (const timed_case *c = f->all.cases; c < f->all.cases + f->all.count;
         row += c++->count + 2) {
        double *log_costs = f->log_costs + row, *weights = f->weights + row, total = 0;
        int best = 0, chosen = 0;
        estimate(c, log_costs);
        for (int i = 0; i < c->count; i++) {
            best = c->timings[i].seconds < c->timings[best].seconds ? i : best;
            chosen = log_costs[i] < log_costs[chosen] ? i : chosen;
        }
        for (int i = 0; i < c->count; i++) {
            const double quick = pow(c->timings[best].seconds / c->timings[i].seconds, 5);
            const double favoured = exp(5 * (log_costs[chosen] - log_costs[i]));
            const double surprise = log(c->timings[i].seconds / c->timings[best].seconds) -
                                    (log_costs[i] - log_costs[best]);
            const double noise = 0.1 * c->timings[i].rounds;
            total += weights[i] = (quick + favoured + 0.01) / (1 + pow(surprise / noise, 2)) *
                                  (c->timings[i].rounds > 1 ? 1 : 0.5);
        }
        for (int i = 0; i < c->count; i++)
            weights[i] /= total;
        const bool known = c->count && c->timings[chosen].rounds > 1;
        const double regret = known ? c->timings[chosen].seconds / c->timings[best].seconds - 1 : 0;
        sum += regret;
        worst = fmax(worst, regret);
    }
    fprintf(stderr, "%d cases: mean regret %.1f%%, worst %.1f%%\n", f->all.count,
            100 * sum / f->all.count, 100 * worst);
}

/* The normal equations, with their right side as the last column. */
typedef struct {
    double at[FACTORS][FACTORS + 1];
} equations;

static equations linearize(fit *f, const double *residuals) {
    const double nudge = 0.03;
    const size_t rows = (size_t)f->rows;
    double *slopes = allocate(FACTORS * rows * sizeof *slopes);
    for (size_t k = 0; k < FACTORS; k++) {
        const double value = *factors[k];
        *factors[k] *= exp(nudge);
        find_residuals(f, slopes + k * rows);
        *factors[k] = value;
        for (size_t i = 0; i < rows; i++)
            slopes[k * rows + i] = (slopes[k * rows + i] - residuals[i]) / nudge;
    }
    equations e = {0};
    for (size_t k = 0; k < FACTORS; k++) {
        for (size_t j = 0; j <= k; j++) {
            double sum = 0;
            for (size_t i = 0; i < rows; i++)
                sum += slopes[k * rows + i] * slopes[j * rows + i];
            e.at[k][j] = e.at[j][k] = sum;
        }
        for (size_t i = 0; i < rows; i++)
            e.at[k][FACTORS] -= slopes[k * rows + i] * residuals[i];
        e.at[k][k] += prior_weight;
        e.at[k][FACTORS] -= prior_weight * log(*factors[k] / f->start[k]);
    }
    free(slopes);
    return e;
}

/* Gauss-Jordan elimination, which a positive definite matrix needs no pivoting for. */
static void move(equations e, double damping, const double *from) {
    for (int k = 0; k < FACTORS; k++)
        e.at[k][k] += damping;
    for (int k = 0; k < FACTORS; k++) {
        for (int row = 0; row < FACTORS; row++) {
            const double ratio = row == k ? 0 : e.at[row][k] / e.at[k][k];
            for (int j = k; j <= FACTORS; j++)
                e.at[row][j] -= ratio * e.at[k][j];
        }
    }
    for (int k = 0; k < FACTORS; k++)
        *factors[k] = from[k] * exp(e.at[k][FACTORS] / e.at[k][k]);
}

static void take_step(fit *f, double *residuals, double *damping) {
    double from[FACTORS];
    for (int k = 0; k < FACTORS; k++)
        from[k] = *factors[k];
    const double loss = find_residuals(f, residuals);
    const equations e = linearize(f, residuals);
    *damping /= 4;
    for (move(e, *damping, from); !(find_residuals(f, residuals) < loss) && *damping < 1e9;
         move(e, *damping, from))
        *damping *= 4;
}

int main(int argc, char **argv) {
    static fit f;
    for (int i = 1; i < argc; i++)
        read_timings(argv[i], &f.all);
    if (!f.all.count)
        errx(2, "usage: bench_fit TIMINGS...");
    for (int i = 0; i < f.all.count; i++)
        f.rows += f.all.cases[i].count + 2;
    f.log_costs = allocate((size_t)f.rows * sizeof(double));
    f.weights = allocate((size_t)f.rows * sizeof(double));
    double *residuals = allocate((size_t)f.rows * sizeof(double)), damping = 1;
    for (int k = 0; k < FACTORS; k++)
        f.start[k] = *factors[k];
    weigh(&f);
    for (int step = 0; step < STEPS; step++) {
        take_step(&f, residuals, &damping);
        weigh(&f);
    }
    for (int k = 0; k < FACTORS; k++)
        printf("X(%s, %.3g)\n", names[k], *factors[k]);
    free(residuals);
    return EXIT_SUCCESS;
}
