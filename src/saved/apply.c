#include "saved/apply.h"

#include "saved/store.h"
#include "saved/warning.h"

#include <math.h>
#include <string.h>

/* ---- The candidate for a saved choice ---- */

typedef struct {
    const hd_words *choice;
    hd_plan *nearest; /* of those with the choice's algorithm */
    double distance;  /* 0 if the choice names it, and infinite if there is none */
} search;

static bool has_algorithm(const hd_words *choice, const char *algorithm) {
    const size_t length = strlen(algorithm);
    return strncmp(choice->text, algorithm, length) == 0 && strchr(" ", choice->text[length]);
}

/* An entry that is older than one of the settings names several candidates: the cheapest counts. */
static void keep_nearest(void *visitor, const hd_plan *candidate) {
    search *s = visitor;
    const bool is_cheaper = hd_chosen(candidate)->cycles < hd_chosen(s->nearest)->cycles;
    if (!has_algorithm(s->choice, hd_plan_algorithm(candidate)) ||
        (s->distance == 0 && !is_cheaper))
        return;
    const hd_words choice = hd_choice_of(candidate);
    const double distance =
        hd_has_words(&choice, s->choice) ? 0 : 1 + hd_numbers_apart(&choice, s->choice);
    if (distance < s->distance || (distance == s->distance && is_cheaper)) {
        hd_plan_assign(s->nearest, candidate);
        s->distance = distance;
    }
}

/* Without a candidate of the choice's algorithm, `nearest` is the plan itself. */
static heddle_status find_nearest(const hd_plan *plan, search *s) {
    hd_plan_assign(s->nearest, plan);
    s->distance = INFINITY;
    return hd_visit_candidates(plan, keep_nearest, s);
}

/* ---- Migration ---- */

/* A candidate may need more workspace than in the release that tuned it, as Winograd's do for
 * their guard. The winner under a cap is then a candidate only without the cap. */
static heddle_status check_outgrown(const hd_plan *plan, const hd_words *choice, bool *outgrown) {
    search s = {.choice = choice};
    HD_TRY(hd_plan_allocate(plan->operation, hd_problem_of(plan), &s.nearest));
    hd_plan *uncapped = NULL;
    heddle_status status = hd_plan_allocate(plan->operation, hd_problem_of(plan), &uncapped);
    if (status == HEDDLE_OK) {
        ((hd_target *)hd_target_of(uncapped))->max_workspace_bytes = SIZE_MAX;
        status = plan->operation->make(uncapped);
    }
    while (status == HEDDLE_OK) {
        status = find_nearest(uncapped, &s);
        *outgrown = s.distance == 0;
        if (*outgrown || uncapped->threads <= 1)
            break;
        uncapped->threads /= 2; /* as hd_choose() may have, to get under the cap */
    }
    hd_plan_release(uncapped);
    hd_plan_release(s.nearest);
    return status;
}

/* An entry that was not tuned under the plan's limits must meet them with its own algorithm. */
static heddle_status take_entry(hd_plan *plan, const hd_entry *entry, bool has_limits) {
    search s = {.choice = &entry->choice};
    HD_TRY(hd_plan_allocate(plan->operation, hd_problem_of(plan), &s.nearest));
    heddle_status status = find_nearest(plan, &s);
    bool migrates = false;
    if (status == HEDDLE_OK && s.distance > 0) {
        migrates = (has_limits || isfinite(s.distance)) && plan->operation->was_offered &&
                   plan->operation->was_offered(plan, &entry->choice);
        if (!migrates && has_limits && hd_target_of(plan)->max_workspace_bytes != SIZE_MAX)
            status = check_outgrown(plan, &entry->choice, &migrates);
    }
    if (status == HEDDLE_OK && (s.distance == 0 || migrates)) {
        hd_plan_assign(plan, s.nearest);
        plan->origin = HD_TUNED;
        plan->saved = entry->provenance;
        plan->saved.migrated = migrates;
    }
    hd_plan_release(s.nearest);
    return status;
}

heddle_status hd_apply_saved_plan(hd_plan *plan) {
    if (hd_store_is_empty() || hd_target_of(plan)->reproducible)
        return HEDDLE_OK;
    hd_entry entry;
    const hd_key exact = hd_key_of(plan, true), unlimited = hd_key_of(plan, false);
    if (!hd_store_find(&exact, &entry)) /* the winner among all is the winner within any limits */
        return hd_store_find(&unlimited, &entry) ? take_entry(plan, &entry, false) : HEDDLE_OK;
    HD_TRY(take_entry(plan, &entry, true));
    if (plan->origin == HD_TUNED)
        return HEDDLE_OK;
    plan->origin = HD_ENTRY_REFUSED;
    plan->saved = entry.provenance;
    if (hd_store_first_refusal(&exact) && entry.provenance.path) {
        hd_set_message("no solver offers the plan '%s' for its problem", entry.choice.text);
        hd_warn_of_entry(entry.provenance.path, entry.provenance.line);
    }
    return HEDDLE_OK;
}
