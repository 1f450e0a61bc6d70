#include "tune/shortlist.h"

#include <math.h>
#include <string.h>

/* The model errs more between algorithms than within one, so each candidate that is taken makes the
 * others of its algorithm look this much dearer. */
static const double crowding = 1.1;

/* A candidate that is said to take this many times as long as the choice is never the quickest. */
static const double hopeless = 3;

typedef struct {
    const hd_shortlist *shortlist;
    hd_words choices[HEDDLE_MAX_TUNING_CANDIDATES]; /* of its plans */
    hd_plan *best;
    double least;
} selection;

static void keep_likeliest(void *visitor, const hd_plan *candidate) {
    selection *s = visitor;
    double cost = hd_chosen(candidate)->cycles;
    if (cost > hopeless * hd_chosen(s->shortlist->plans[0])->cycles)
        return;
    for (int i = 0; i < s->shortlist->count; i++)
        if (hd_chosen(s->shortlist->plans[i])->solver == hd_chosen(candidate)->solver)
            cost *= crowding;
    if (cost >= s->least)
        return;
    const hd_words choice = hd_choice_of(candidate);
    for (int i = 0; i < s->shortlist->count; i++)
        if (strcmp(s->choices[i].text, choice.text) == 0)
            return;
    hd_plan_assign(s->best, candidate);
    s->least = cost;
}

heddle_status hd_shortlist_select(const hd_plan *plan, int most, hd_shortlist *shortlist) {
    *shortlist = (hd_shortlist){0};
    for (selection s = {.shortlist = shortlist}; shortlist->count < most; shortlist->count++) {
        HD_TRY(hd_plan_allocate(plan->operation, hd_problem_of(plan), &s.best));
        shortlist->plans[shortlist->count] = s.best;
        s.least = INFINITY;
        /* The first is planned anew, as `plan` may be a saved one. */
        HD_TRY(shortlist->count ? hd_visit_candidates(shortlist->plans[0], keep_likeliest, &s)
                                : plan->operation->make(s.best));
        if (!hd_chosen(s.best)->solver)
            break;
        s.choices[shortlist->count] = hd_choice_of(s.best);
    }
    return HEDDLE_OK;
}

void hd_shortlist_free(hd_shortlist *shortlist) {
    for (int i = 0; i < HEDDLE_MAX_TUNING_CANDIDATES; i++)
        hd_plan_release(shortlist->plans[i]);
}
