/* The report on a replayed log. */
#include "cli/logs/replay.h"
#include "cli/support/json.h"
#include "cli/support/machine.h"
#include "cli/support/table.h"
#include "cli/support/text.h"

#include <inttypes.h>

static double mean_seconds(const logged_call *logged) {
    return logged->seconds / (double)logged->count;
}

/* Of the calls on the CPU. */
static int most_threads(const call_log *log) {
    int64_t most = 0;
    for (int i = 0; i < log->count; i++)
        if (log->calls[i]->call.kind && log->calls[i]->call.threads > most)
            most = log->calls[i]->call.threads;
    return most ? (int)most : heddle_get_num_threads();
}

/* ---- For people ---- */

static void print_title(const call_log *log) {
    char source[256];
    const int length = snprintf(source, sizeof source, "%s%s%s", log->library,
                                *log->library && *log->isa ? " with " : "", log->isa);
    if (length && log->threads > 0)
        snprintf(source + length, sizeof source - (size_t)length, " on %" PRId64 " thread%s",
                 log->threads, log->threads == 1 ? "" : "s");
    const int threads = most_threads(log);
    table t = table_start("ll", NULL);
    if (length) {
        table_add(&t, "Logged:");
        table_add(&t, "%s", source);
    }
    table_add(&t, "Replayed:");
    table_add(&t, "Heddle %s with %s on %d thread%s", heddle_version(),
              heddle_isa_name(machine_cpu()->isa), threads, threads == 1 ? "" : "s");
    table_print(&t);
    if (log->threads > 0 && log->threads != threads)
        printf("The log was made on %" PRId64 " threads, so its times do not compare.\n",
               log->threads);
}

static void add_label(table *t, const replayed_call *r) {
    table_add(t, "%s", r->label.operation);
    table_add(t, "%s%s", r->label.shape,
              r->logged->call.kind && r->logged->call.device != DEVICE_CPU ? " cuda" : "");
    table_add(t, "%" PRId64, r->logged->count);
}

static void add_times(table *t, double logged, double heddle) {
    table_add(t, "%s", logged > 0 ? text_of_seconds(logged).text : "");
    table_add(t, "%s", text_of_seconds(heddle).text);
    if (logged > 0)
        table_add(t, "%.2fx", logged / heddle);
    else
        table_skip(t, 1);
}

static void print_compared(const replay *r) {
    table t =
        table_start("llrrrrll", (const char *[]){"operation", "shape", "calls", "logged", "Heddle",
                                                 "speedup", "algorithm", "logged as"});
    for (const replayed_call *c = r->calls; c < r->calls + r->log->count; c++) {
        if (c->skipped)
            continue;
        add_label(&t, c);
        if (c->measurement.passed) {
            add_times(&t, mean_seconds(c->logged), c->measurement.seconds);
        } else {
            table_skip(&t, 1);
            table_add(&t, "FAILED");
            table_add(&t, "error %.1e", c->measurement.error);
        }
        table_add(&t, "%s", c->algorithm);
        table_add(&t, "%s", c->logged->implementation);
    }
    if (r->compared.count) {
        table_add(&t, "total");
        table_skip(&t, 1);
        table_add(&t, "%" PRId64, r->compared.count);
        add_times(&t, r->compared.logged, r->compared.heddle);
        table_end_row(&t);
    }
    table_print(&t);
}

static void print_skipped(const replay *r, bool foreign) {
    table t = table_start("llrrl", NULL);
    for (const replayed_call *c = r->calls; c < r->calls + r->log->count; c++) {
        if (!c->skipped || c->logged->foreign != foreign)
            continue;
        add_label(&t, c);
        table_add(&t, "%s", c->logged->seconds > 0 ? text_of_seconds(c->logged->seconds).text : "");
        table_add(&t, "%s", c->skipped);
    }
    if (t.count)
        printf("\n%s, with their calls and their logged time in all:\n",
               foreign ? "Other primitives" : "What Heddle could not run");
    table_print(&t);
}

void replay_print_table(const replay *r) {
    print_title(r->log);
    bool any = false;
    for (int i = 0; i < r->log->count; i++)
        any |= !r->calls[i].skipped;
    puts(any ? "" : "\nThe log has no call that Heddle can run.");
    if (any)
        print_compared(r);
    print_skipped(r, false);
    print_skipped(r, true);
    if (r->log->damaged_lines)
        printf("\n%" PRId64 " damaged line%s left out.\n", r->log->damaged_lines,
               r->log->damaged_lines == 1 ? " was" : "s were");
    if (!r->compared.count)
        return;
    if (r->all.count > r->compared.count)
        printf("\nAll that is logged took %s, and would take %s: %.2fx.\n",
               text_of_seconds(r->all.logged).text, text_of_seconds(r->all.heddle).text,
               r->all.logged / r->all.heddle);
    puts(
        "\nA logged time is the mean within the program; Heddle's is the median with warm caches.");
    if (r->compared.logged_at_best < r->compared.logged)
        printf("Against the quickest logged call of each row, the total's speedup is %.2fx.\n",
               r->compared.logged_at_best / r->compared.heddle);
}

/* ---- As JSON ---- */

static json_t *time_as_json(double seconds) {
    return seconds > 0 ? number_as_json(seconds) : json_null();
}

static json_t *call_as_json(const replayed_call *c) {
    const logged_call *logged = c->logged;
    json_t *entry =
        json_pack("{s:o, s:o, s:I, s:o, s:o, s:o, s:o}", "operation",
                  text_as_json(c->label.operation), "shape", text_as_json(c->label.shape), "count",
                  (json_int_t)logged->count, "logged_as", text_as_json(logged->implementation),
                  "logged_seconds", time_as_json(mean_seconds(logged)), "logged_least_seconds",
                  time_as_json(logged->least_seconds), "skipped", text_as_json(c->skipped));
    if (!c->skipped)
        json_object_update_new(
            entry, json_pack("{s:s, s:s, s:b, s:o, s:o, s:o}", "device",
                             logged->call.device == DEVICE_CPU ? "cpu" : "cuda", "algorithm",
                             c->algorithm, "passed", c->measurement.passed, "error",
                             number_as_json(c->measurement.error), "seconds",
                             time_as_json(c->measurement.seconds), "speedup",
                             time_as_json(mean_seconds(logged) / c->measurement.seconds)));
    return entry;
}

static json_t *total_as_json(const replay_total *total) {
    return json_pack("{s:I, s:o, s:o, s:o, s:o}", "count", (json_int_t)total->count,
                     "logged_seconds", number_as_json(total->logged), "logged_least_seconds",
                     number_as_json(total->logged_at_best), "seconds",
                     number_as_json(total->heddle), "speedup",
                     number_as_json(total->logged / total->heddle));
}

void replay_print_json(const replay *r) {
    const call_log *log = r->log;
    json_t *calls = json_array(), *others = json_array();
    for (const replayed_call *c = r->calls; c < r->calls + log->count; c++) {
        if (c->logged->foreign)
            json_array_append_new(others, json_pack("{s:o, s:I, s:o}", "operation",
                                                    text_as_json(c->label.operation), "count",
                                                    (json_int_t)c->logged->count, "logged_seconds",
                                                    number_as_json(mean_seconds(c->logged))));
        else
            json_array_append_new(calls, call_as_json(c));
    }
    json_t *source = json_pack("{s:o, s:o, s:o, s:I}", "library",
                               text_as_json(*log->library ? log->library : NULL), "isa",
                               text_as_json(*log->isa ? log->isa : NULL), "threads",
                               log->threads > 0 ? json_integer(log->threads) : json_null(),
                               "damaged_lines", (json_int_t)log->damaged_lines);
    print_json(json_pack("{s:o, s:s, s:i, s:o, s:o, s:o, s:o, s:b}", "log", source, "isa",
                         heddle_isa_name(machine_cpu()->isa), "threads", most_threads(log), "calls",
                         calls, "other_primitives", others, "total", total_as_json(&r->compared),
                         "whole_log", total_as_json(&r->all), "passed", r->failures == 0));
}
