/* The candidates take turns, so that all meet the same drift of the machine's speed. */
#include "tune/contest.h"

#include "base/arithmetic.h"
#include "saved/file.h"
#include "saved/log.h"
#include "saved/store.h"
#include "tune/shortlist.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_ROUNDS = 255,
    FIRST_CUT = 4, /* after so many rounds, and after each doubling, the slower third is out */
    FINALISTS = 4,
    MOST_WARM_UPS = 3,
};

/* The share of the time after which no further candidate is warmed up and let in. */
static const double admission = 0.25;

/* The cost model's choice stands unless another takes at most this share of its time. */
static const double clear_win = 0.97;

/* A measurement sees one moment of a machine whose state drifts, and the model was fitted over
 * many. So a candidate is handicapped by this power of what the model holds against it. */
static const double trust_in_model = 0.25;

/* The caches settle over a few runs, which matters as long as those take no longer than this. */
static const double warm_up_seconds = 0.01;

static const double seconds_between_reports = 0.1;

typedef struct {
    const hd_plan *plan;
    void *prepared;
    double times[MOST_ROUNDS];
    double share; /* of the time of the cost model's choice: the median over the rounds */
    double handicap;
} runner;

typedef struct {
    const heddle_tuning *tuning;
    hd_entry entry;
    hd_shortlist shortlist;
    hd_testbed testbed;
    int64_t start;
    double last_report;
    int admitted, running, rounds;
    runner runners[]; /* the cost model's choice, and then the others from the best on */
} contest;

static double elapsed(const contest *c) {
    return 1e-9 * (double)(hd_nanoseconds() - c->start);
}

static int compare_doubles(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double score(const runner *r) {
    return r->share * r->handicap;
}

static int compare_runners(const void *left, const void *right) {
    return compare_doubles(&(double){score(left)}, &(double){score(right)});
}

/* Of times[i] / units[i], or of the times alone. */
static double median(const double *times, const double *units, int count) {
    double sorted[MOST_ROUNDS];
    for (int i = 0; i < count; i++)
        sorted[i] = units ? times[i] / units[i] : times[i];
    qsort(sorted, (size_t)count, sizeof *sorted, compare_doubles);
    return count ? (sorted[(count - 1) / 2] + sorted[count / 2]) / 2 : 0;
}

static void rank(contest *c) {
    for (int i = 0; i < c->running; i++)
        c->runners[i].share =
            c->rounds ? median(c->runners[i].times, c->runners[0].times, c->rounds) : 1;
    qsort(c->runners + 1, (size_t)c->running - 1, sizeof(runner), compare_runners);
}

static const runner *leader(const contest *c) {
    return &c->runners[c->running > 1 && score(&c->runners[1]) <= clear_win];
}

static double model_seconds(const contest *c) {
    return median(c->runners[0].times, NULL, c->rounds);
}

static heddle_status report(const contest *c, bool finished) {
    const heddle_tuning_progress progress = {.problem = c->entry.key.problem.text,
                                             .algorithm = hd_plan_algorithm(leader(c)->plan),
                                             .model_algorithm =
                                                 hd_plan_algorithm(c->runners[0].plan),
                                             .seconds = leader(c)->share * model_seconds(c),
                                             .model_seconds = model_seconds(c),
                                             .elapsed_seconds = elapsed(c),
                                             .candidates = c->admitted,
                                             .finished = finished};
    if (c->tuning->progress && !c->tuning->progress(c->tuning->argument, &progress))
        return HD_FAIL(HEDDLE_CANCELLED, "the progress function has cancelled the tuning");
    return HEDDLE_OK;
}

static heddle_status report_when_due(contest *c) {
    if (elapsed(c) < c->last_report + seconds_between_reports)
        return HEDDLE_OK;
    rank(c);
    HD_TRY(report(c, false));
    c->last_report = elapsed(c);
    return HEDDLE_OK;
}

/* The first run of each is not counted: it faults pages in, and loads kernels. */
static heddle_status admit(contest *c) {
    for (int i = 0; i < c->shortlist.count; i++) {
        if (i >= 2 && elapsed(c) > admission * c->tuning->seconds)
            break;
        const hd_plan *plan = c->shortlist.plans[i];
        hd_trial trial = c->testbed.trial;
        if (plan->operation->prepare)
            HD_TRY(plan->operation->prepare(plan, &trial));
        const double doubt = hd_chosen(plan)->cycles / hd_chosen(c->shortlist.plans[0])->cycles;
        c->runners[i] =
            (runner){plan, trial.prepared, .handicap = pow(fmax(doubt, 1), trust_in_model)};
        c->admitted = c->running = i + 1;
        HD_TRY(hd_testbed_time(&c->testbed, plan, trial.prepared, c->runners[i].times));
        HD_TRY(report_when_due(c));
    }
    return HEDDLE_OK;
}

static int warm_ups(const contest *c, const runner *r) {
    const bool cold = c->testbed.device != HD_CPU || c->testbed.ballast;
    return cold ? 0 : (int)fmin(warm_up_seconds / r->times[0], MOST_WARM_UPS);
}

/* Each round starts one place later, so that none always follows the pause for a report. */
static heddle_status run_round(contest *c) {
    for (int turn = 0; turn < c->running; turn++) {
        runner *r = &c->runners[(c->rounds + turn) % c->running];
        double seconds = 0;
        for (int run = warm_ups(c, r); run >= 0; run--)
            HD_TRY(hd_testbed_time(&c->testbed, r->plan, r->prepared, &seconds));
        r->times[c->rounds] = fmax(seconds, 1e-9);
    }
    c->rounds++;
    return HEDDLE_OK;
}

static heddle_status race(contest *c) {
    double round_seconds = 0;
    for (int cut = FIRST_CUT; c->rounds < (c->running > 1 ? MOST_ROUNDS : FIRST_CUT);) {
        const double before = elapsed(c);
        if (c->rounds && before + round_seconds > c->tuning->seconds)
            break;
        HD_TRY(run_round(c));
        round_seconds = elapsed(c) - before;
        if (c->rounds == cut) {
            rank(c);
            c->running =
                (int)hd_clamp(c->running * 2 / 3, hd_min(c->running, FINALISTS), c->running);
            cut *= 2;
        }
        HD_TRY(report_when_due(c));
    }
    rank(c);
    return HEDDLE_OK;
}

static heddle_status save_winner(contest *c) {
    const double nanoseconds = 1e9 * model_seconds(c);
    c->entry.choice = hd_choice_of(leader(c)->plan);
    c->entry.provenance =
        (hd_provenance){.path = c->tuning->path,
                        .nanoseconds = hd_max(llround(leader(c)->share * nanoseconds), 1),
                        .model_nanoseconds = hd_max(llround(nanoseconds), 1),
                        .fresh = true};
    if (c->tuning->path)
        HD_TRY(hd_plan_file_put(c->tuning->path, &c->entry));
    return hd_store_put(&c->entry);
}

static heddle_status hold(contest *c, const hd_plan *plan, int device) {
    HD_TRY(hd_shortlist_select(plan, c->tuning->candidates, &c->shortlist));
    int64_t workspace_bytes = 0;
    for (int i = 0; i < c->shortlist.count; i++)
        workspace_bytes =
            hd_max(workspace_bytes, hd_chosen(c->shortlist.plans[i])->workspace_bytes);
    HD_TRY(hd_testbed_open(plan, device, (size_t)workspace_bytes, &c->testbed));
    HD_TRY(admit(c));
    HD_TRY(race(c));
    HD_TRY(save_winner(c));
    return report(c, true);
}

heddle_status hd_tune(const hd_plan *plan, int device, const heddle_tuning *tuning) {
    contest *c = calloc(1, sizeof *c + (size_t)tuning->candidates * sizeof(runner));
    if (!c)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate the times of a tuning");
    c->tuning = tuning;
    c->entry.key = hd_key_of(plan, true);
    c->start = hd_nanoseconds();
    c->last_report = -INFINITY;
    const heddle_status status = hold(c, plan, device);
    for (int i = 0; i < c->admitted; i++)
        free(c->runners[i].prepared);
    hd_testbed_close(&c->testbed);
    hd_shortlist_free(&c->shortlist);
    free(c);
    return status;
}
