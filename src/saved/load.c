#include "saved/load.h"

#include "saved/file.h"
#include "saved/store.h"
#include "saved/warning.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_WARNINGS = 20 /* about the damaged lines of one file */
};

static heddle_status store_entries(const char *path, hd_plan_file file) {
    for (int warnings = 0; hd_plan_file_next(&file);) {
        hd_entry entry;
        hd_subject subject;
        if (!file.is_entry)
            continue;
        if (hd_read_entry(file.line, file.length, &entry, &subject) == HEDDLE_OK) {
            entry.provenance.path = path;
            entry.provenance.line = file.number;
            HD_TRY(hd_store_put(&entry));
        } else if (warnings++ <= MOST_WARNINGS) {
            if (warnings > MOST_WARNINGS)
                hd_set_message(
                    "it is damaged too; further damaged lines are left out without a warning");
            hd_warn_of_entry(path, file.number);
        }
    }
    return HEDDLE_OK;
}

static heddle_status try_planning(const hd_subject *subject) {
    heddle_tuning off = HEDDLE_TUNING_INIT;
    off.seconds = 0;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.tuning = &off;
    options.threads = subject->threads;
    options.algorithm = subject->algorithm;
    options.cold_weights = subject->cold_weights;
    options.arithmetic = subject->arithmetic;
    if (subject->max_workspace >= 0)
        options.max_workspace_bytes = (size_t)subject->max_workspace;
    if (subject->max_packed >= 0)
        options.max_packed_bytes = (size_t)subject->max_packed;
    HD_TRY(hd_check_range("threads", subject->threads, 1, HEDDLE_MAX_THREADS));
    hd_plan *plan = NULL;
    HD_TRY(hd_plan_create(subject->operation, &subject->problem, &options, (void *)&plan));
    hd_plan_release(plan);
    return HEDDLE_OK;
}

/* Plans this CPU's entries, so that a bad one is warned of now. A GPU's wait for their first use,
 * as asking which GPUs there are would start the driver. */
static heddle_status check_entries(const char *path, hd_plan_file file) {
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    HD_TRY(heddle_cpu_probe(&cpu));
    const hd_words machine = hd_cpu_words(&cpu);
    while (hd_plan_file_next(&file)) {
        hd_entry entry;
        hd_subject subject;
        if (!file.is_entry ||
            hd_read_entry(file.line, file.length, &entry, &subject) != HEDDLE_OK ||
            strcmp(entry.key.machine.text, machine.text) != 0)
            continue;
        const heddle_status status = try_planning(&subject);
        if (status == HEDDLE_OUT_OF_MEMORY)
            return status;
        if (status != HEDDLE_OK)
            hd_warn_of_entry(path, file.number);
    }
    return HEDDLE_OK;
}

/* A failure leaves none of the file's entries, so that the next use reads it again. */
static heddle_status load_entries(const char *path, hd_plan_file file) {
    HD_TRY(hd_store_path(path, &path, NULL));
    hd_store_reset_file(path, true);
    heddle_status status = store_entries(path, file);
    if (status == HEDDLE_OK)
        status = check_entries(path, file);
    if (status != HEDDLE_OK)
        hd_store_reset_file(path, false);
    return status;
}

heddle_status heddle_load_plans(const char *path) {
    HD_REQUIRE(path);
    hd_load_default_plans(); /* first, so that this file's entries win */
    hd_plan_file file;
    HD_TRY(hd_plan_file_open(path, &file));
    const heddle_status status = load_entries(path, file);
    hd_plan_file_close(&file);
    return status;
}

/* No thread waits for another here, as that one's warning handler may need a lock that this one
 * holds. So a plan that is made during the loading can be the cost model's. */
void hd_load_default_plans(void) {
    static atomic_bool begun;
    if (begun || atomic_exchange(&begun, true))
        return;
    const char *path = getenv("HEDDLE_PLANS");
    if (path && *path && heddle_load_plans(path) != HEDDLE_OK)
        hd_warn_unused("HEDDLE_PLANS");
}
