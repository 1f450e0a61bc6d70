#include "saved/log.h"

#include "heddle/log.h"
#include "saved/entry.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static atomic_bool logging;
static _Thread_local bool muted;

__attribute__((constructor)) static void read_variable(void) {
    const char *value = getenv("HEDDLE_VERBOSE");
    logging = value && *value && strcmp(value, "0") != 0;
}

void heddle_set_verbose(bool verbose) {
    logging = verbose;
}

void hd_log_mute(bool mute) {
    muted = mute;
}

int64_t hd_nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

int64_t hd_log_start(void) {
    return logging && !muted ? hd_nanoseconds() : 0;
}

heddle_status hd_log_run(const hd_plan *plan, int64_t start, const char *extras,
                         heddle_status status) {
    if (!start || status != HEDDLE_OK)
        return status;
    const int64_t nanoseconds = hd_nanoseconds() - start;
    hd_words setting = {""}, time = {""};
    hd_add_word(&setting, "%s %s", hd_gpu_of(plan) ? "cuda" : "cpu",
                hd_options_words(plan, true).text);
    if (hd_gpu_of(plan))
        hd_add_word(&time, "launched");
    else
        hd_add_number(&time, "time_ns", nanoseconds);
    if (hd_target_of(plan)->reproducible)
        hd_add_word(&setting, "reproducible=yes");
    if (*extras)
        hd_add_word(&setting, "%s", extras);
    /* One call, so that the lines of several threads do not mix. */
    fprintf(stderr, "heddle_call | %s | %s | %s | %s\n", setting.text,
            hd_write_problem(plan->operation, hd_problem_of(plan), false).text,
            hd_plan_algorithm(plan), time.text);
    return status;
}
