#include "tune/saved.h"

#include "tune/store.h"
#include "tune/warning.h"

#include <stdlib.h>
#include <string.h>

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
        hd_warn_of_entry(entry.provenance.path, entry.provenance.line);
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
