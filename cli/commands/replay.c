#include "cli/commands/replay.h"

#include "cli/calls/report.h"

#include <inttypes.h>

/* Sums over the lines that have a time. */
typedef struct {
    int64_t count;
    double logged, logged_at_best, heddle;
} total;

typedef struct {
    total compared; /* the calls that passed */
    total all;      /* what Heddle has not run keeps its logged time */
} totals;

static double mean_seconds(const logged_call *logged) {
    return logged->seconds / (double)logged->count;
}

static void add_to(total *t, const logged_call *logged, double seconds) {
    if (logged->seconds <= 0)
        return;
    t->count += logged->count;
    t->logged += logged->seconds;
    t->logged_at_best += (double)logged->count * logged->least_seconds;
    t->heddle += (double)logged->count * seconds;
}

static totals add_up(const workload *w) {
    totals sums = {0};
    for (const layer *l = w->layers; l < w->layers + w->count; l++) {
        const measurement *m = &l->measurement;
        add_to(&sums.all, l->logged, m->passed ? m->time.seconds : mean_seconds(l->logged));
        if (m->passed)
            add_to(&sums.compared, l->logged, m->time.seconds);
    }
    for (int i = 0; i < w->log.count; i++)
        if (w->log.calls[i]->foreign)
            add_to(&sums.all, w->log.calls[i], mean_seconds(w->log.calls[i]));
    return sums;
}

/* ---- For people ---- */

static void print_source(const call_log *log) {
    if (!*log->library && !*log->isa)
        return;
    char *library = text_printable(*log->library ? log->library : "oneDNN");
    char *isa = text_printable(log->isa);
    printf("%s%s%s", library, *isa ? ", with " : "", isa);
    if (log->threads > 0)
        printf(" on %" PRId64 " thread%s", log->threads, text_plural(log->threads));
    puts(", beside");
    free(library);
    free(isa);
}

static void add_times(table *t, double heddle, double logged) {
    table_add(t, "%s", text_of_seconds(heddle).text);
    if (logged > 0) {
        table_add(t, "%s", text_of_seconds(logged).text);
        table_add(t, "%.2fx", logged / heddle);
    } else {
        table_skip(t, 2);
    }
}

static void print_compared(const workload *w, const total *compared) {
    table t =
        table_start(LAYER_ALIGNMENTS "rrrrl", (const char *[]){LAYER_HEADINGS, "error", "time",
                                                               "logged", "speedup", "logged as"});
    for (const layer *l = w->layers; l < w->layers + w->count; l++) {
        if (!report_start_row(&t, l))
            continue;
        table_add(&t, "%.1e", l->measurement.error);
        if (l->measurement.passed) {
            add_times(&t, l->measurement.time.seconds, mean_seconds(l->logged));
            table_add(&t, "%s", l->logged->implementation);
        } else {
            table_add(&t, "FAILED");
        }
        table_end_row(&t);
    }
    if (compared->count) {
        report_start_total(&t, compared->count);
        table_skip(&t, 1);
        add_times(&t, compared->heddle, compared->logged);
        table_end_row(&t);
    }
    report_print(w, &t);
}

static void print_foreign(const call_log *log) {
    table t = table_start("lrr", NULL);
    for (int i = 0; i < log->count; i++) {
        const logged_call *logged = log->calls[i];
        if (!logged->foreign)
            continue;
        table_add(&t, "%s", logged->label.operation);
        table_add(&t, "%" PRId64, logged->count);
        table_add(&t, "%s in all", text_of_seconds(logged->seconds).text);
    }
    if (t.count)
        puts("\nOther primitives, which were not run:");
    table_print(&t);
}

static void print_as_table(const workload *w, const totals *sums) {
    const call_log *log = &w->log;
    const total *compared = &sums->compared, *all = &sums->all;
    print_source(log);
    print_compared(w, compared);
    print_foreign(log);
    if (log->damaged_lines)
        printf("\nLeft out %" PRId64 " damaged line%s.\n", log->damaged_lines,
               text_plural(log->damaged_lines));
    if (!compared->count) {
        puts("\nNo call has a time of Heddle's to compare with a logged one.");
        return;
    }
    if (all->count > compared->count)
        printf("\nAll that is logged took %s, and would take %s: %.2fx.\n",
               text_of_seconds(all->logged).text, text_of_seconds(all->heddle).text,
               all->logged / all->heddle);
    puts(
        "\nA logged time is the mean within the program; Heddle's is the median with warm caches.");
    if (compared->logged_at_best < compared->logged)
        printf("Against the quickest logged call of each row, the total's speedup is %.2fx.\n",
               compared->logged_at_best / compared->heddle);
    if (log->threads > 0 && log->threads != report_threads(w))
        puts("The log was made on another number of threads, so its times do not compare.");
}

/* ---- As JSON ---- */

static json_t *replayed_as_json(const void *layers, int index) {
    const layer *l = (const layer *)layers + index;
    json_t *members = measurement_as_json(&l->measurement);
    if (l->measurement.passed)
        json_object_set_new(
            members, "speedup",
            positive_or_null(mean_seconds(l->logged) / l->measurement.time.seconds));
    return members;
}

static json_t *total_as_json(const total *t) {
    return json_pack("{s:I, s:o, s:o, s:o, s:o}", "count", (json_int_t)t->count, "logged_seconds",
                     number_as_json(t->logged), "logged_least_seconds",
                     number_as_json(t->logged_at_best), "seconds", number_as_json(t->heddle),
                     "speedup", number_as_json(t->logged / t->heddle));
}

static void print_as_json(const workload *w, const totals *sums, bool passed) {
    const call_log *log = &w->log;
    json_t *others = json_array();
    for (int i = 0; i < log->count; i++) {
        const logged_call *logged = log->calls[i];
        if (logged->foreign)
            json_array_append_new(others, json_pack("{s:o, s:I, s:o}", "operation",
                                                    text_as_json(logged->label.operation), "count",
                                                    (json_int_t)logged->count, "logged_seconds",
                                                    number_as_json(mean_seconds(logged))));
    }
    json_t *source = json_pack("{s:o, s:o, s:o, s:I}", "library", text_or_null(log->library), "isa",
                               text_or_null(log->isa), "threads",
                               log->threads > 0 ? json_integer(log->threads) : json_null(),
                               "damaged_lines", (json_int_t)log->damaged_lines);
    report_print_json(w, replayed_as_json, w->layers,
                      json_pack("{s:o, s:o, s:o, s:o, s:b}", "log", source, "other_primitives",
                                others, "total", total_as_json(&sums->compared), "whole_log",
                                total_as_json(&sums->all), "passed", passed));
}

void report_replay(const workload *w, bool passed) {
    const totals sums = add_up(w);
    if (w->json)
        print_as_json(w, &sums, passed);
    else
        print_as_table(w, &sums);
}
