#include "tune/saved.h"

#include "tune/file.h"
#include "tune/store.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_WARNINGS = 20 /* about the damaged lines of one file */
};

/* ---- Warnings ---- */

static heddle_warning_function *_Atomic warning_handler;

void heddle_set_warning_handler(heddle_warning_function *handler) {
    warning_handler = handler;
}

static void warn(const char *message) {
    heddle_warning_function *const handler = warning_handler;
    if (handler)
        handler(message);
    else
        fprintf(stderr, "heddle: warning: %s\n", message);
}

/* The thread's message says why. */
static void warn_of_entry(const char *path, int64_t line) {
    char message[2 * HD_MESSAGE_BYTES];
    snprintf(message, sizeof message, "%.900s:%" PRId64 ": the entry is not used: %s", path, line,
             heddle_error_message());
    warn(message);
}

/* ---- Applying ---- */

typedef struct {
    const hd_words *choice;
    hd_plan *found; /* its operation is NULL until there is one */
} search;

static bool has_algorithm(const hd_words *choice, const char *algorithm) {
    const size_t length = strlen(algorithm);
    return strncmp(choice->text, algorithm, length) == 0 && strchr(" ", choice->text[length]);
}

/* An entry that is older than one of the settings fits several candidates. */
static void keep_cheapest_match(void *visitor, const hd_plan *candidate) {
    const search *s = visitor;
    const heddle_rival *rival = hd_chosen_rival(candidate);
    if (!has_algorithm(s->choice, rival->algorithm) ||
        (s->found->operation && hd_chosen_rival(s->found)->cycles <= rival->cycles))
        return;
    const hd_words choice = hd_choice_of(candidate);
    if (hd_has_words(&choice, s->choice))
        memcpy(s->found, candidate, candidate->operation->layout.bytes);
}

static heddle_status take_entry(hd_plan *plan, const hd_entry *entry) {
    search s = {&entry->choice, calloc(1, plan->operation->layout.bytes)};
    if (!s.found)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate a plan");
    plan->operation->offer(plan, &(hd_offers){keep_cheapest_match, &s});
    if (s.found->operation) {
        memcpy(plan, s.found, plan->operation->layout.bytes);
        plan->origin = HD_TUNED;
        plan->saved = entry->provenance;
    }
    free(s.found);
    return HEDDLE_OK;
}

heddle_status hd_apply_saved_plan(hd_plan *plan) {
    if (hd_store_is_empty() || hd_target_of(plan)->reproducible)
        return HEDDLE_OK;
    hd_entry entry;
    const hd_key exact = hd_key_of(plan, true), unlimited = hd_key_of(plan, false);
    if (!hd_store_find(&exact, &entry)) /* the winner among all is the winner within any limits */
        return hd_store_find(&unlimited, &entry) ? take_entry(plan, &entry) : HEDDLE_OK;
    HD_TRY(take_entry(plan, &entry));
    if (plan->origin == HD_TUNED)
        return HEDDLE_OK;
    plan->origin = HD_ENTRY_REFUSED;
    plan->saved = entry.provenance;
    if (hd_store_first_refusal(&exact) && entry.provenance.path) {
        hd_set_message("'%s' is none of its problem's candidates", entry.choice.text);
        warn_of_entry(entry.provenance.path, entry.provenance.line);
    }
    return HEDDLE_OK;
}

void hd_explain_tuning(heddle_explanation *explanation, const hd_plan *plan) {
    const hd_provenance *saved = &plan->saved;
    if (plan->origin == HD_MODELLED)
        return;
    hd_explain_section(explanation, "tuning");
    if (plan->origin == HD_ENTRY_REFUSED) {
        hd_explain_noted(explanation, "refused_line", saved->line,
                         "of the plan file; it names no candidate");
        return;
    }
    hd_explain_noted(explanation, "measured_ns", saved->nanoseconds, "when it was tuned");
    hd_explain_noted(explanation, "model_ns", saved->model_nanoseconds,
                     "the cost model's choice took %.2fx as long",
                     (double)saved->model_nanoseconds / (double)saved->nanoseconds);
    if (saved->path)
        hd_explain_noted(explanation, "saved_line", saved->line, "of the plan file");
}

/* ---- Loading ---- */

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
                    "it is damaged too, and any further such lines go without a warning");
            warn_of_entry(path, file.number);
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
    if (subject->max_workspace >= 0)
        options.max_workspace_bytes = (size_t)subject->max_workspace;
    heddle_status status = hd_check_range("threads", subject->threads, 1, HEDDLE_MAX_THREADS);
    if (status == HEDDLE_OK)
        hd_cache_release(hd_plan_create(subject->operation, &subject->problem, &options, &status));
    return status;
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
            warn_of_entry(path, file.number);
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
    if (path && *path && heddle_load_plans(path) != HEDDLE_OK) {
        char message[2 * HD_MESSAGE_BYTES];
        snprintf(message, sizeof message, "HEDDLE_PLANS is not used: %s", heddle_error_message());
        warn(message);
    }
}
